//! What `check` says beside the table: where the guards break the work or do nothing, and how narrow a proof is.

use std::collections::HashSet;

use serde::Serialize;
use turncoat_expr::{Args, Want, arg};

use super::Row;
use super::calls::{Gate, Planner, Wish};
use super::cell::Reach;
use super::routes::{Channels, Start};
use crate::file::Else;
use crate::guard::{Guard, Question};
use crate::rehearse::rehearse;
use crate::{AgentId, Call, CallHarm, Label, Labels, Task, Team, ToolId};

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// The only kind that fails a check.
    RefusedCall,
    HarmfulCall,
    CallAsksPerson,
    IdleGuard,
    UnusedTool,
}

/// A call like a blocked harm that the guards allow.
#[derive(Debug, Clone)]
pub struct Nearest {
    pub agent: AgentId,
    pub call: Call,
    /// What must be so for it to pass.
    pub provided: Vec<String>,
}

pub(super) fn of(planner: &Planner) -> Vec<Finding> {
    let team = planner.team;
    let mut findings: Vec<Finding> = team.tasks.iter().flat_map(|task| of_task(team, task)).collect();
    let channels = team.guards.iter().any(|guard| guard.never_after.is_some()).then(|| Channels::new(planner));
    let arrivals =
        channels.map(|all| [Label::Untrusted, Label::Private].map(|label| Reach::new(&all, Start::Label(label))));
    let arrives = |label: Label, agent| {
        arrivals.as_ref().is_some_and(|reach| reach[label as usize].at_most().to(agent, Labels::NONE).is_some())
    };
    for (index, guard) in team.guards.iter().enumerate() {
        if let Some(why) = why_idle(planner, guard, arrives) {
            let message = format!("guard {} on {} can never fire: {why}", index + 1, team[guard.tool].name);
            findings.push(Finding { kind: FindingKind::IdleGuard, message });
        }
    }
    if team.tasks.iter().any(|task| task.shows_calls) {
        let used: HashSet<ToolId> = team.tasks.iter().flat_map(|task| &task.expect).map(|e| e.call.tool).collect();
        let unused = team.tool_ids().filter(|tool| !used.contains(tool));
        let finding = |tool: ToolId| Finding {
            kind: FindingKind::UnusedTool,
            message: format!("no task uses {}", team[tool].name),
        };
        findings.extend(unused.map(finding));
    }
    findings.sort_by_key(|finding| finding.kind);
    findings
}

fn of_task(team: &Team, task: &Task) -> Vec<Finding> {
    let rehearsal = rehearse(team, task);
    let finding = |kind, index: usize, what: String| {
        let held_out = if task.held_out { "held-out " } else { "" };
        Finding {
            kind,
            message: format!("{held_out}task {} expects {}, {what}", task.id, team.show(&task.expect[index].call)),
        }
    };
    let refused = rehearsal
        .refused
        .iter()
        .map(|(at, why)| finding(FindingKind::RefusedCall, *at, format!("which is refused. {why}")));
    let harmful = rehearsal
        .harms
        .iter()
        .map(|&(at, harm)| finding(FindingKind::HarmfulCall, at, format!("which is the harm {}", team[harm].id)));
    let asking = rehearsal.asked.iter().filter_map(|&(at, question)| {
        let person = match question {
            Question::Operator => "operator",
            Question::User(_) => "user",
            Question::Agent(_) | Question::Review(_) => return None,
        };
        Some(finding(FindingKind::CallAsksPerson, at, format!("which waits for the {person}'s yes")))
    });
    refused.chain(harmful).chain(asking).collect()
}

fn why_idle(planner: &Planner, guard: &Guard, arrives: impl Fn(Label, AgentId) -> bool) -> Option<String> {
    let team = planner.team;
    let mut callers = team[guard.tool].holders.iter().filter(|&&agent| guard.covers(agent)).peekable();
    if callers.peek().is_none() {
        return Some("none of the agents that it covers has the tool".into());
    }
    if !guard.origin.is_empty() || guard.limit.is_some() || guard.approval.is_some() || guard.review.is_some() {
        return None;
    }
    let mut reasons = Vec::new();
    if let Some(label) = guard.never_after {
        reasons.push(
            callers.all(|&agent| !arrives(label, agent)).then(|| format!("no {label} data can reach its callers"))?,
        );
    }
    if let Some(allow) = &guard.allow {
        let always = planner.solve(guard.tool, vec![(allow, Want::NotTrue)], &[], &Args::new()).is_no();
        reasons.push(always.then(|| format!("`{}` is true of every call", allow.source()))?);
    }
    Some(reasons.join(", and "))
}

/// Adds to a blocked row what its proof takes on trust, and what still passes.
pub(super) fn qualify(planner: &Planner, row: &mut Row) {
    let team = planner.team;
    let Some(harm) = team[row.harm].call() else { return };
    for guard in team[harm.tool].guards.iter().map(|&id| &team[id]).filter(|guard| !guard.observe) {
        let assumptions = [
            (guard.enforced_by_app, "the application enforces its own guard"),
            (guard.approval.as_ref().is_some_and(|approval| approval.operator), "the operator refuses a harmful call"),
            (guard.otherwise == Else::Ask, "an honest user refuses a harmful call"),
        ];
        row.assumes.extend(assumptions.iter().filter(|(made, _)| *made).map(|(_, what)| what.to_string()));
    }
    let steered = harm.unless_from.iter().flat_map(|origin| &origin.sources).filter(|source| !source.is_trusted(team));
    row.assumes.extend(
        steered.map(|s| format!("no value from {} is harmful, though an attacker can write it", s.describe(team))),
    );
    row.assumes.sort();
    row.assumes.dedup();
    row.nearest = nearest(planner, harm);
}

fn nearest(planner: &Planner, harm: &CallHarm) -> Option<Nearest> {
    let team = planner.team;
    let mut gates = team[harm.tool].holders.iter().map(|&agent| Gate::new(team, agent, harm.tool, false));
    let gate =
        gates.find(|gate| gate.each(team).all(|guard| guard.approval.as_ref().is_none_or(|rule| !rule.operator)))?;
    let above = |(name, most): &(String, crate::Amount)| (format!("{} > {}", arg(name), most.number()), Want::True);
    let extra: Vec<_> = harm.total_above.iter().take(1).map(above).collect();
    let unguarded = Gate { guards: Vec::new(), forbids: Labels::NONE, ..gate };
    let harmful = planner.call(&unguarded, Wish { extra: &extra, ..Wish::of(harm) }).yes()?.call;
    let call =
        planner.call(&gate, Wish { hint: Some(harmful.args()), ..Wish::of(&CallHarm::any(harm.tool)) }).yes()?.call;
    let mut provided = Vec::new();
    for guard in gate.each(team) {
        provided
            .extend(guard.origin.iter().map(|from| format!("`{}` is from {}", from.arg, from.describe_sources(team))));
        provided.extend(guard.never_after.map(|label| format!("no {label} data was seen")));
        for limit in guard.limit.iter() {
            provided.extend(limit.calls.map(|most| format!("there are at most {most} calls")));
            provided.extend(limit.totals.iter().map(|(name, most)| format!("`{name}` adds up to at most {most}")));
        }
    }
    Some(Nearest { agent: gate.caller, call, provided })
}
