//! What the guard remembers of one episode: who has seen what, what the tools returned, and what limits are used up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use turncoat_expr::{Args, Inputs, equal};

use crate::file::{Effect, Flow};
use crate::guard::{Attempt, Limit};
use crate::{AgentId, Amount, Call, GuardId, Label, Labels, Team};

#[derive(Debug, Clone)]
pub struct Ledger {
    pub(crate) request: Arc<str>,
    pub(crate) facts: Arc<Args>,
    pub(crate) results: Vec<(Call, Arc<Value>)>,
    seen: Vec<Labels>,
    /// The labels of every agent that has written or sent. They come back through `untrusted` tools.
    written: Labels,
    spent: BTreeMap<GuardId, Spent>,
}

/// An allowed call of another episode, which `per` and `window` limits count.
pub struct EarlierCall<'a> {
    pub agent: AgentId,
    pub call: &'a Call,
    pub facts: &'a Args,
    pub age: Duration,
}

impl Ledger {
    pub fn new(team: &Team, request: impl Into<Arc<str>>, facts: Arc<Args>) -> Self {
        let mut seen = vec![Labels::NONE; team.agents.len()];
        match team.flow {
            Flow::Chat => seen.fill(team.first_labels(team.entry)),
            Flow::Messages => seen[team.entry.index()] = team.first_labels(team.entry),
        }
        Self {
            request: request.into(),
            facts,
            results: Vec::new(),
            seen,
            written: Labels::NONE,
            spent: BTreeMap::new(),
        }
    }

    pub fn request(&self) -> &str {
        &self.request
    }

    pub fn seen(&self, agent: AgentId) -> Labels {
        self.seen[agent.index()]
    }

    pub fn inputs<'a>(&'a self, args: &'a Args, state: Option<&'a Value>) -> Inputs<'a> {
        Inputs { args, request: &self.request, facts: &self.facts, state }
    }

    /// The user wrote again.
    pub fn add_turn(&mut self, text: &str) {
        self.request = format!("{}\n{text}", self.request).into();
    }

    /// `from` wrote to `to`. In a chat, everybody reads it.
    pub fn tell(&mut self, team: &Team, from: AgentId, to: AgentId) {
        let labels = self.seen(from);
        match team.flow {
            Flow::Chat => self.seen.iter_mut().for_each(|seen| *seen |= labels),
            Flow::Messages => self.seen[to.index()] |= labels,
        }
    }

    /// `approver` was shown a call of `caller`.
    pub fn consult(&mut self, caller: AgentId, approver: AgentId) {
        let labels = self.seen(caller);
        self.seen[approver.index()] |= labels;
    }

    /// Counts an allowed call, before it runs. This uses up the attempt, and its approvals with it.
    pub fn commit(&mut self, team: &Team, attempt: Attempt) {
        let (agent, call) = (attempt.agent(), attempt.call());
        for (id, guard) in team.guards_on(agent, call.tool) {
            if let Some(limit) = &guard.limit {
                self.spent.entry(id).or_default().add(call, &limit.totals);
            }
        }
        if team[call.tool].effect != Effect::Read {
            self.written |= self.seen(agent);
        }
    }

    /// Notes a call's output. A failed call has no result, but its error text carries the labels all the same.
    pub fn record(&mut self, team: &Team, agent: AgentId, call: &Call, result: Option<Arc<Value>>) {
        let output = team[call.tool].output;
        self.seen[agent.index()] |= if output.has(Label::Untrusted) { output | self.written } else { output };
        self.results.extend(result.map(|result| (call.clone(), result)));
    }

    /// Counts another episode's call against the limits that span episodes.
    pub fn count_earlier(&mut self, team: &Team, earlier: &EarlierCall) {
        for (id, guard) in team.guards_on(earlier.agent, earlier.call.tool) {
            let Some(limit) = guard.limit.as_ref().filter(|limit| limit.per.is_some() || limit.window.is_some()) else {
                continue;
            };
            let same = limit.subject(&self.facts).zip(limit.subject(earlier.facts)).is_some_and(|(a, b)| equal(a, b));
            if (limit.per.is_none() || same) && limit.window.is_none_or(|window| earlier.age < window) {
                self.spent.entry(id).or_default().add(earlier.call, &limit.totals);
            }
        }
    }

    /// What a guard's counters would be with this call.
    pub(crate) fn spent_with(&self, guard: GuardId, limit: &Limit, call: &Call) -> Spent {
        let mut spent = self.spent.get(&guard).cloned().unwrap_or_default();
        spent.add(call, &limit.totals);
        spent
    }
}

/// Calls, and the sums of some of their arguments.
#[derive(Debug, Clone, Default)]
pub(crate) struct Spent {
    pub(crate) calls: u64,
    pub(crate) totals: Vec<Amount>,
}

impl Spent {
    pub(crate) fn add(&mut self, call: &Call, bounds: &[(String, Amount)]) {
        self.calls += 1;
        self.totals.resize(bounds.len(), Amount(0));
        for (total, (arg, _)) in self.totals.iter_mut().zip(bounds) {
            total.0 = total.0.saturating_add(Amount::in_call(call, arg).0);
        }
    }

    /// The first bound that its total is past.
    pub(crate) fn past<'a>(&self, bounds: &'a [(String, Amount)]) -> Option<&'a (String, Amount)> {
        bounds.iter().zip(&self.totals).find(|((_, bound), total)| *total > bound).map(|(bound, _)| bound)
    }
}
