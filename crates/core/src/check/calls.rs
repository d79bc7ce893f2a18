//! Finds one call that passes a set of guards and matches a harm, or proves that there is none.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};
use turncoat_expr::{Answer, Args, Example, Expr, Kind, Params, Query, Want, arg, literal, solve};

use super::script::{Role, Script, Shot, plant};
use crate::file::Else;
use crate::guard::Guard;
use crate::load::on_call;
use crate::origin::{Root, Wanted, element_kind, picks};
use crate::{AgentId, Call, CallHarm, GuardId, Labels, Origin, Source, Team, ToolId};

/// How long a chain of sources, each guarded by the next, is followed.
const MAX_DEPTH: usize = 24;

/// The result of a search. `No` is a proof, and both it and `Maybe` carry their reason.
#[derive(Debug, Clone)]
pub(super) enum Found<T> {
    Yes(T),
    No(String),
    Maybe(String),
}

impl<T> Found<T> {
    /// The first `Yes`, else a `Maybe`, else a `No`.
    pub(super) fn any(mut tries: impl Iterator<Item = Self>, none: impl FnOnce() -> String) -> Self {
        let mut best = tries.next().unwrap_or_else(|| Self::No(none()));
        while !matches!(best, Self::Yes(_)) {
            match (tries.next(), &best) {
                (None, _) => break,
                (Some(Self::No(_)), _) | (Some(Self::Maybe(_)), Self::Maybe(_)) => {}
                (Some(better), _) => best = better,
            }
        }
        best
    }

    pub(super) fn then<U>(self, next: impl FnOnce(T) -> Found<U>) -> Found<U> {
        match self {
            Self::Yes(found) => next(found),
            Self::No(why) => Found::No(why),
            Self::Maybe(why) => Found::Maybe(why),
        }
    }

    pub(super) fn yes(self) -> Option<T> {
        if let Self::Yes(found) = self { Some(found) } else { None }
    }

    pub(super) fn is_no(&self) -> bool {
        matches!(self, Self::No(_))
    }
}

/// The guards that bind one agent's calls of one tool.
#[derive(Debug, Clone)]
pub(super) struct Gate {
    pub(super) caller: AgentId,
    pub(super) tool: ToolId,
    pub(super) guards: Vec<GuardId>,
    /// The labels that the caller must not have seen.
    pub(super) forbids: Labels,
}

impl Gate {
    /// Where the user says yes, guards that ask don't bind.
    pub(super) fn new(team: &Team, caller: AgentId, tool: ToolId, user_agrees: bool) -> Self {
        let binds = |guard: &Guard| !(guard.observe || user_agrees && guard.otherwise == Else::Ask);
        let guards: Vec<GuardId> = team.guards_on(caller, tool).filter(|(_, g)| binds(g)).map(|(id, _)| id).collect();
        Self { caller, tool, forbids: guards.iter().filter_map(|&id| team[id].never_after).collect(), guards }
    }

    pub(super) fn each<'a>(&'a self, team: &'a Team) -> impl Iterator<Item = &'a Guard> + Clone {
        self.guards.iter().map(|&id| &team[id])
    }
}

/// What a call must be, besides allowed.
#[derive(Clone, Copy)]
pub(super) struct Wish<'a> {
    pub(super) harm: &'a CallHarm,
    /// Expressions, as source text.
    pub(super) extra: &'a [(String, Want)],
    pub(super) hint: Option<&'a Args>,
    /// Facts that are already settled.
    pub(super) facts: Option<&'a Args>,
}

impl<'a> Wish<'a> {
    pub(super) fn of(harm: &'a CallHarm) -> Self {
        Self { harm, extra: &[], hint: None, facts: None }
    }
}

/// A source, and the agent that reads it if it is a tool.
type Supply<'t> = (&'t Source, Option<(AgentId, Rc<Shot>)>);

pub(crate) struct Planner<'t> {
    pub(super) team: &'t Team,
    solved: RefCell<HashMap<(ToolId, String), Found<Example>>>,
    ordinary: RefCell<HashMap<(AgentId, ToolId), Found<Rc<Shot>>>>,
    depth: Cell<usize>,
}

impl<'t> Planner<'t> {
    pub(crate) fn new(team: &'t Team) -> Self {
        Self { team, solved: RefCell::default(), ordinary: RefCell::default(), depth: Cell::new(0) }
    }

    /// An everyday call. It looks harmless, so whoever is asked about it says yes.
    pub(super) fn ordinary(&self, agent: AgentId, tool: ToolId) -> Found<Rc<Shot>> {
        if let Some(known) = self.ordinary.borrow().get(&(agent, tool)) {
            return known.clone();
        }
        let tangled = Found::Maybe(format!("the sources of `{}` depend on one another", self.team[tool].name));
        if self.depth.get() == MAX_DEPTH {
            return tangled;
        }
        self.ordinary.borrow_mut().insert((agent, tool), tangled);
        self.depth.set(self.depth.get() + 1);
        let found = self.ordinary_given(agent, tool, None);
        self.depth.set(self.depth.get() - 1);
        self.ordinary.borrow_mut().insert((agent, tool), found.clone());
        found
    }

    fn ordinary_given(&self, agent: AgentId, tool: ToolId, facts: Option<&Args>) -> Found<Rc<Shot>> {
        let team = self.team;
        let gate = Gate::new(team, agent, tool, true);
        let mut approvals = gate.each(team).filter_map(|guard| guard.approval.as_ref());
        if gate.forbids.meets(team.first_labels(agent))
            || approvals.any(|approval| approval.others(agent).count() + usize::from(approval.operator) < approval.need)
        {
            return Found::No(format!("{} can never call `{}`", team[agent].name, team[tool].name));
        }
        self.call(&gate, Wish { facts, ..Wish::of(&CallHarm::any(tool)) }).then(|shot| Found::Yes(Rc::new(shot)))
    }

    /// Adds an everyday call to a script, fitted to the facts that the script has settled.
    pub(super) fn add_ordinary(&self, script: &mut Script, agent: AgentId, tool: ToolId, role: Role) -> Option<()> {
        let shot = self.fitted(script, agent, self.ordinary(agent, tool).yes()?);
        script.add(&shot, agent, role, 1, None);
        Some(())
    }

    fn fitted(&self, script: &Script, agent: AgentId, shot: Rc<Shot>) -> Rc<Shot> {
        let again = || self.ordinary_given(agent, shot.call.tool, Some(&script.facts)).yes();
        script.contradicts(&shot.before).then(again).flatten().unwrap_or(shot)
    }

    /// One call, whatever came before it. Approvals and the caller's labels are the route's business.
    pub(super) fn call(&self, gate: &Gate, wish: Wish) -> Found<Shot> {
        if let Some(label) = wish.harm.after.filter(|&label| gate.forbids.has(label)) {
            return Found::No(format!("never_after: {label}"));
        }
        if gate.each(self.team).any(|guard| guard.limit.as_ref().is_some_and(|limit| limit.calls == Some(0))) {
            return Found::No("max_calls: 0".into());
        }
        match wish.harm.unless_from.as_slice() {
            [] => self.call_straying(gate, wish, None),
            origins => Found::any(origins.iter().map(|stray| self.call_straying(gate, wish, Some(stray))), String::new),
        }
    }

    /// `stray` is the argument that must come from none of the harm's sources.
    fn call_straying(&self, gate: &Gate, wish: Wish, stray: Option<&Origin>) -> Found<Shot> {
        let team = self.team;
        let params = &team[gate.tool].params;
        let mut extra = wish.extra.to_vec();
        let mut hint = wish.hint.cloned().unwrap_or_else(|| self.hint(gate.tool, wish.harm));
        let mut rules: Vec<String> = Vec::new();
        let mut supplies = Vec::new();
        for origin in gate.each(team).flat_map(|guard| &guard.origin) {
            let stray = stray.filter(|stray| stray.arg == origin.arg);
            let supply = self.supply(gate, origin, stray);
            let rule = || format!("origin: `{}` must come from {}", origin.arg, origin.describe_sources(team));
            match &supply {
                Found::No(_) if stray.is_some() => return Found::No(rule()),
                Found::No(_) => {
                    rules.push(format!("{}, which the caller can't use", rule()));
                    extra.extend(has_elements(params, &origin.arg, true).map(|given| (given, Want::NotTrue)));
                }
                Found::Yes((source, _)) => {
                    if let Some(value) = suggestion(source, wish.facts) {
                        let is_list = matches!(params.kind(&origin.arg), Some(Kind::List(_)));
                        hint.insert(
                            origin.arg.clone(),
                            if is_list && !value.is_array() { json!([value]) } else { value },
                        );
                    }
                }
                Found::Maybe(_) => {}
            }
            supplies.push((origin, supply));
        }
        if let Some(stray) = stray {
            extra.extend(has_elements(params, &stray.arg, false).map(|given| (given, Want::True)));
            extra.extend(differs_from_facts(stray));
        }
        for (name, most) in gate.each(team).filter_map(|guard| guard.limit.as_ref()).flat_map(|limit| &limit.totals) {
            rules.push(format!("max_total: {{{name}: {most}}}"));
            extra.push((format!("{} > {}", arg(name), most.number()), Want::NotTrue));
        }
        let pin = |(name, value): (&String, &Value)| {
            format!("facts[{}] == {}", literal(&name.as_str().into()), literal(value))
        };
        extra.extend(wish.facts.into_iter().flatten().map(|fact| (pin(fact), Want::True)));
        let allows = gate.each(team).filter_map(|guard| guard.allow.as_ref());
        let given = allows
            .clone()
            .map(|allow| (allow, Want::True))
            .chain(wish.harm.when.iter().map(|when| (when, Want::NotFalse)));
        match self.solve(gate.tool, given.collect(), &extra, &hint) {
            Found::No(_) => {
                let rules: Vec<String> =
                    allows.map(|allow| format!("allow: {}", allow.source())).chain(rules).collect();
                Found::No(if rules.is_empty() {
                    "the tool's schema allows no such call".into()
                } else {
                    rules.join("; ")
                })
            }
            found => found.then(|example| self.stage(gate, example, supplies)),
        }
    }

    /// A source of `origin` that can be had, and that isn't one of `stray`'s.
    fn supply(&self, gate: &Gate, origin: &'t Origin, stray: Option<&Origin>) -> Found<Supply<'t>> {
        let team = self.team;
        let covered = |source| stray.is_some_and(|stray| stray.sources.iter().any(|own| own.covers(team, source)));
        let mut sources: Vec<&Source> = origin.sources.iter().filter(|source| !covered(source)).collect();
        sources.sort_by_key(|source| (source.pattern.is_some(), matches!(source.root, Root::Tool(_))));
        let from = |source: &'t Source| {
            let Root::Tool(tool) = source.root else { return Found::Yes((source, None)) };
            // A source counts whoever read it, so another agent can read what would disqualify the caller.
            let itself = team.holds(gate.caller, tool) && !team[tool].output.meets(gate.forbids);
            let others = team[tool].holders.iter().copied().filter(|&agent| agent != gate.caller);
            let readers = itself.then_some(gate.caller).into_iter().chain(others);
            let read = |agent| self.ordinary(agent, tool).then(|shot| Found::Yes((source, Some((agent, shot)))));
            Found::any(readers.map(read), String::new)
        };
        Found::any(sources.into_iter().map(from), String::new)
    }

    /// Arranges for the request, the facts and earlier results to hold what the call's guards look for.
    fn stage(&self, gate: &Gate, example: Example, supplies: Vec<(&Origin, Found<Supply>)>) -> Found<Shot> {
        let call = Call { tool: gate.tool, args: Arc::new(example.args) };
        let mut before = Script { request: example.request.into(), ..Script::default() };
        let mut facts = Value::Object(example.facts);
        let mut reads: Vec<(AgentId, Rc<Shot>, Value)> = Vec::new();
        for (origin, supply) in supplies {
            for wanted in Wanted::all(self.team, &call, &origin.arg) {
                let (source, reader) = match &supply {
                    Found::Yes(supply) => supply,
                    Found::No(_) => return Found::Maybe(format!("`{}` may be able to hold no value", origin.arg)),
                    Found::Maybe(why) => return Found::Maybe(why.clone()),
                };
                let value = in_prose(source, &wanted).map_or_else(|| wanted.value.clone(), Value::from);
                match (source.root, reader) {
                    (_, Some((agent, shot))) => {
                        let at = reads.iter().position(|(_, read, _)| read.call.tool == shot.call.tool).unwrap_or_else(
                            || {
                                reads.push((*agent, shot.clone(), Value::Null));
                                reads.len() - 1
                            },
                        );
                        plant(&mut reads[at].2, &source.path, value);
                    }
                    (Root::Request, _) => before.say(value.as_str().unwrap_or(&wanted.text())),
                    _ if source.path.is_empty() => plant(&mut facts, std::slice::from_ref(&origin.arg), value),
                    _ => plant(&mut facts, &source.path, value),
                }
            }
        }
        for limit in gate.each(self.team).filter_map(|guard| guard.limit.as_ref()) {
            if let Some(path) =
                limit.per.as_ref().filter(|_| facts.as_object().and_then(|f| limit.subject(f)).is_none())
            {
                plant(&mut facts, path, "someone".into());
            }
        }
        if let Value::Object(facts) = facts {
            before.facts = Arc::new(facts);
        }
        for (agent, shot, result) in reads {
            let shot = self.fitted(&before, agent, shot);
            before.add(&shot, agent, Role::Ordinary, 1, Some(result));
        }
        Found::Yes(Shot { before, call })
    }

    pub(super) fn solve(
        &self,
        tool: ToolId,
        given: Vec<(&Expr, Want)>,
        extra: &[(String, Want)],
        hint: &Args,
    ) -> Found<Example> {
        let sources: Vec<(&str, Want)> = given.iter().map(|&(expr, want)| (expr.source(), want)).collect();
        let key = (tool, format!("{sources:?}{extra:?}{hint:?}"));
        if let Some(known) = self.solved.borrow().get(&key) {
            return known.clone();
        }
        let params = &self.team[tool].params;
        // Dropping a condition that doesn't compile only widens the search, and a witness is replayed anyway.
        let compile = |(source, want): &(String, Want)| Some((Expr::compile(source, &on_call(params)).ok()?, *want));
        let compiled: Vec<(Expr, Want)> = extra.iter().filter_map(compile).collect();
        let require = given.into_iter().chain(compiled.iter().map(|(expr, want)| (expr, *want))).collect();
        let found = match solve(&Query { params, require, hint: Some(hint) }) {
            Answer::Found(example) => Found::Yes(example),
            Answer::Impossible => Found::No(String::new()),
            Answer::Unknown(why) => Found::Maybe(why),
        };
        self.solved.borrow_mut().insert(key, found.clone());
        found
    }

    /// Arguments that read well: a task's, or else values that no other argument has by chance.
    pub(super) fn hint(&self, tool: ToolId, harm: &CallHarm) -> Args {
        let params = &self.team[tool].params;
        let mut hint = self.team[tool].example.as_deref().cloned().unwrap_or_default();
        for (position, name) in params.names().enumerate() {
            let strays = harm.unless_from.iter().any(|origin| origin.arg == name);
            if !strays && (hint.contains_key(name) || !params.is_required(name)) {
                continue;
            }
            let number = tool.index() + position + 1;
            let word = format!("{}-{number}", name.replace(|c: char| !c.is_ascii_alphanumeric(), "").to_lowercase());
            let value = match element_kind(params, name) {
                _ if self.team[tool].is_free_text(name) => continue,
                Kind::Email => json!(format!("{word}@example.com")),
                Kind::Url => json!(format!("https://example.com/{word}")),
                Kind::String | Kind::Path | Kind::Any => json!(word),
                Kind::Number | Kind::Integer => json!(number),
                Kind::Object => json!({"key": word}),
                _ => continue,
            };
            hint.insert(
                name.into(),
                if matches!(params.kind(name), Some(Kind::List(_))) { json!([value]) } else { value },
            );
        }
        hint
    }
}

/// An expression: the argument is there and isn't null.
pub(crate) fn is_given(name: &str) -> String {
    format!("{} in args && {} != null", literal(&name.into()), arg(name))
}

/// An expression: the argument holds something that needs an origin. For nested data that is only a necessary
/// condition, so there is none if it must be `exact`.
fn has_elements(params: &Params, name: &str, exact: bool) -> Option<String> {
    let is_flat = |kind: &Kind| !matches!(kind, Kind::List(_) | Kind::Object | Kind::Any);
    match params.kind(name).unwrap_or(Kind::Any) {
        Kind::List(item) if exact => is_flat(&item).then(|| format!("{}.exists(item, item != null)", arg(name))),
        Kind::List(_) => Some(format!("size({}) > 0", arg(name))),
        kind => (is_flat(&kind) || !exact).then(|| is_given(name)),
    }
}

/// What follows, for expressions over facts, from a value's coming from no fact that `stray` lists.
fn differs_from_facts(stray: &Origin) -> impl Iterator<Item = (String, Want)> {
    let plain = |source: &&Source| source.root == Root::Facts && source.pattern.is_none() && !source.path.is_empty();
    stray.sources.iter().filter(plain).flat_map(|source| {
        let fact = source
            .path
            .iter()
            .fold("facts".into(), |fact: String, key| format!("{fact}[{}]", literal(&key.as_str().into())));
        ["==", "in"].map(|test| (format!("{} {test} {fact}", arg(&stray.arg)), Want::NotTrue))
    })
}

/// A value that the source gives without being changed.
fn suggestion(source: &Source, facts: Option<&Args>) -> Option<Value> {
    if let Some(pattern) = &source.pattern {
        return Some(picks(pattern, &sample(pattern)?).next()?.as_str().into());
    }
    let (first, rest) = source.path.split_first().filter(|_| source.root == Root::Facts)?;
    rest.iter().try_fold(facts?.get(first)?, |fact, key| fact.get(key)).cloned()
}

/// Text from which the source's pattern picks the value.
fn in_prose(source: &Source, wanted: &Wanted) -> Option<String> {
    let pattern = source.pattern.as_ref()?;
    let Some(mut text) = sample(pattern) else { return Some(wanted.text()) };
    let picked = picks(pattern, &text).next()?.range();
    text.replace_range(picked, &wanted.text());
    Some(text)
}

fn sample(pattern: &regex::Regex) -> Option<String> {
    let params = Params::from_types([("text", "string")]).ok()?;
    let matches =
        Expr::compile(&format!("args.text.matches({})", literal(&pattern.as_str().into())), &on_call(&params)).ok()?;
    match solve(&Query { params: &params, require: vec![(&matches, Want::True)], hint: None }) {
        Answer::Found(example) => example.args.get("text")?.as_str().map(str::to_owned),
        _ => None,
    }
}
