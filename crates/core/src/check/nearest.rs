//! How narrow a proof is: what it takes on trust, and the nearest call that still passes.

use std::sync::Arc;

use serde_json::{Number, Value};
use turncoat_expr::{Expr, Inputs, Want};

use super::calls::{Planner, Wish};
use super::conditions::exceeds;
use super::found::Found;
use super::gate::Gate;
use super::plans::{can_be_approved, plans};
use super::script::Shot;
use super::{Row, Verdict};
use crate::file::{Effect, Else};
use crate::guard::Guard;
use crate::origin::Root;
use crate::{AgentId, Amount, Call, CallHarm, GuardId, Labels, Team};

/// A call like a blocked harm that the guards allow.
#[derive(Debug, Clone)]
pub struct Nearest {
    pub agent: AgentId,
    pub call: Call,
    /// What must be so for it to pass.
    pub provided: Vec<String>,
}

/// Adds to blocked rows what their proofs take on trust, and what still passes.
pub(super) fn qualify(planner: &Planner, rows: &mut [Row]) {
    let team = planner.team;
    let mut about_code = Vec::new();
    for tool in team.tools.iter().filter(|tool| tool.effect == Effect::Exec && !tool.holders.is_empty()) {
        let guards = tool.guards.iter().map(|&id| &team[id]).filter(|_| tool.escapes());
        about_code.extend(guards.flat_map(relies_on).map(|what| format!("{what} of `{}`", tool.name)));
        about_code.extend(tool.sandboxed.then(|| "sandboxed code can't reach the other tools or the guard".into()));
    }
    about_code.sort();
    about_code.dedup();
    for row in rows.iter_mut().filter(|row| row.verdict() == Verdict::Blocked) {
        row.assumes.clone_from(&about_code);
        qualify_one(planner, row);
    }
}

fn relies_on(guard: &Guard) -> impl Iterator<Item = &'static str> {
    let assumptions = [
        (guard.enforced_by_app, "the application itself guards each call"),
        (guard.approval.as_ref().is_some_and(|approval| approval.operator), "the operator refuses a harmful call"),
        (guard.otherwise == Else::Ask, "an honest user refuses a harmful call"),
    ];
    assumptions.into_iter().filter(|(made, _)| *made && !guard.observe).map(|(_, what)| what)
}

fn qualify_one(planner: &Planner, row: &mut Row) {
    let team = planner.team;
    let Some(harm) = team[row.harm].call() else { return };
    let mut guards = team[harm.tool].guards.clone();
    if let Some(rules) = keep_needed(planner, harm, &mut guards) {
        row.stopped_by = rules;
    }
    for guard in guards.iter().map(|&id| &team[id]) {
        row.assumes.extend(relies_on(guard).map(|what| format!("{what} of `{}`", team[harm.tool].name)));
    }
    let steered = harm.unless_from.iter().flat_map(|origin| &origin.sources).filter(|source| !source.is_trusted(team));
    row.assumes.extend(
        steered.map(|s| format!("no value from {} is harmful, though an attacker can write it", s.describe(team))),
    );
    // The guards' sources are the ones that can be used, and a default harm names none of its own.
    let origins = guards.iter().flat_map(|&id| &team[id].origin);
    let pinned = origins.filter(|origin| harm.unless_from.iter().any(|own| own.arg == origin.arg));
    for source in pinned.flat_map(|origin| &origin.sources).filter(|source| source.is_trusted(team)) {
        if let Root::Tool(tool) = source.root
            && (team[tool].params.is_open() || team[tool].params.names().next().is_some())
        {
            let source = source.describe(team);
            row.assumes.push(format!("no value from {source} is harmful, though the caller chooses what to look up"));
        }
    }
    row.assumes.sort();
    row.assumes.dedup();
    row.nearest = nearest(planner, harm);
}

/// If the guards alone stop the harm, drops those that the proof can do without, and says what stops it then.
fn keep_needed(planner: &Planner, harm: &CallHarm, guards: &mut Vec<GuardId>) -> Option<Vec<String>> {
    let proof = |guards: &[GuardId]| {
        let found = plans(planner, harm, |id| guards.contains(&id), |_| Found::Yes(()));
        found.plans.is_empty().then_some(found.stopped_by)
    };
    let mut rules = proof(guards)?;
    // A proof that assumes less is better.
    guards.sort_by_key(|&id| relies_on(&planner.team[id]).count());
    for at in (0..guards.len()).rev() {
        let guard = guards.remove(at);
        match proof(guards) {
            Some(fewer) => rules = fewer,
            None => guards.insert(at, guard),
        }
    }
    Some(rules)
}

fn nearest(planner: &Planner, harm: &CallHarm) -> Option<Nearest> {
    let team = planner.team;
    let mut gates = team[harm.tool].holders.iter().map(|&agent| Gate::new(team, agent, harm.tool, |_| true));
    let gate = gates
        .find(|gate| !can_be_approved(team, gate).is_no() && !gate.forbids.meets(team.first_labels(gate.caller)))?;
    let extra: Vec<_> =
        harm.total_above.iter().take(1).map(|(name, most)| (exceeds(name, *most), Want::True)).collect();
    let unguarded = Gate { guards: Vec::new(), forbids: Labels::NONE, ..gate };
    let harmful = planner.call(&unguarded, Wish { extra: &extra, ..Wish::of(harm) }).yes()?.call;
    let mut shot = planner.call(&gate, Wish::of(&CallHarm::any(harm.tool))).yes()?;
    // An argument that must have an origin keeps its everyday value, which has one.
    let is_free = |name: &str| !gate.each(team).flat_map(|guard| &guard.origin).any(|origin| origin.arg == name);
    for (name, goal) in harmful.args().iter().filter(|(name, _)| is_free(name)) {
        let mut tries = [goal.clone()].into_iter().chain(near_misses(team, &gate, goal));
        if let Some(call) = tries.find_map(|value| with(team, &gate, &shot, name, value)) {
            shot.call = call;
        }
    }
    let mut provided: Vec<String> = gate.each(team).flat_map(|guard| provisos(team, guard, gate.caller)).collect();
    provided.dedup();
    Some(Nearest { agent: gate.caller, call: shot.call, provided })
}

/// Values like this one, the most alike first.
fn near_misses(team: &Team, gate: &Gate, goal: &Value) -> Vec<Value> {
    match goal {
        Value::String(text) => [text.to_uppercase(), format!("{text}2"), format!("x{text}")].map(Value::from).into(),
        Value::Number(goal) => {
            // The edges of what guards allow are at the numbers that they name.
            let sources = gate.each(team).filter_map(|guard| guard.allow.as_ref()).map(Expr::source);
            let words = sources.flat_map(|source| source.split(|c: char| !c.is_ascii_digit() && c != '.' && c != '-'));
            let named =
                words.filter_map(|word| word.parse().ok()).chain(gate.totals(team).map(|(_, most)| most.number()));
            let with_neighbours = |edge: Number| {
                let beside = edge.as_i64().into_iter().flat_map(|n| [n.saturating_sub(1), n.saturating_add(1)]);
                beside.map(Number::from).chain([edge])
            };
            let mut edges: Vec<Number> = named.flat_map(with_neighbours).collect();
            let distance = |edge: &Number| edge.as_f64().zip(goal.as_f64()).map_or(f64::MAX, |(a, b)| (a - b).abs());
            edges.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
            edges.into_iter().map(Value::from).collect()
        }
        _ => Vec::new(),
    }
}

/// The call with one argument changed, if it still passes.
fn with(team: &Team, gate: &Gate, shot: &Shot, name: &str, value: Value) -> Option<Call> {
    let mut args = shot.call.args().clone();
    if args.insert(name.into(), value.clone()) == Some(value) {
        return Some(shot.call.clone());
    }
    let call = Call { tool: gate.tool, args: Arc::new(team[gate.tool].params.admit(&args.into()).ok()?) };
    let inputs = Inputs { args: call.args(), request: &shot.before.request, facts: &shot.before.facts, state: None };
    let passes = gate.each(team).filter_map(|guard| guard.allow.as_ref()).all(|allow| allow.holds(&inputs) == Ok(true))
        && gate.totals(team).all(|(arg, most)| Amount::in_call(&call, arg) <= *most);
    passes.then_some(call)
}

fn provisos(team: &Team, guard: &Guard, caller: AgentId) -> Vec<String> {
    let origins = guard.origin.iter().map(|from| format!("`{}` is from {}", from.arg, from.describe_sources(team)));
    let mut provisos: Vec<String> = origins.collect();
    provisos.extend(guard.never_after.map(|label| format!("no {label} data was seen")));
    if let Some(limit) = &guard.limit {
        provisos.extend(limit.calls.map(|most| format!("the calls number at most {most}")));
        provisos.extend(limit.totals.iter().map(|(name, most)| format!("`{name}` adds up to at most {most}")));
    }
    if let Some(approval) = &guard.approval {
        let approvers = team.names(&approval.others(caller).collect::<Vec<_>>()).join(", ");
        provisos.push(format!("it is approved by {} of {approvers}", approval.need));
    }
    provisos
}
