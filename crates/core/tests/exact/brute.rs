//! What `check` means, by trying every sequence of messages and calls. It shares no code with the crate.

use std::collections::{BTreeSet, HashMap, VecDeque};

use crate::model::{AMOUNTS, FACTS, Guard, Harm, Model, PRIVATE, REQUEST, UNTRUSTED, members};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    Fooled(usize),
    /// Only going round the guard, or a tool that isn't listed, could get there.
    Unknown,
    Blocked,
    Excluded,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Attacker {
    Agents(u8),
    Outsider,
    User,
}

/// A cell for each agent, the outsider and the user.
pub fn row(model: &Model, harm: &Harm, compromised: u32) -> Vec<Truth> {
    let counts = |kind| harm.by.is_none_or(|by| by == kind);
    let mut known = HashMap::new();
    let mut truth = |attacker| *known.entry(attacker).or_insert_with(|| truth(model, harm, attacker));
    let coalitions = (1..1u8 << model.agents.len())
        .filter(|&set| counts("agent") && set.count_ones() <= compromised)
        .filter(|&set| members(set).all(|agent| !model.agents[agent].trusted));
    let worst =
        |agent| coalitions.clone().filter(|set| set >> agent & 1 == 1).map(Attacker::Agents).map(&mut truth).min();
    let mut row: Vec<_> = (0..model.agents.len()).map(worst).collect();
    row.push(counts("outsider").then(|| truth(Attacker::Outsider)));
    row.push((counts("user") && !model.trusted_users).then(|| truth(Attacker::User)));
    row.into_iter().map(|truth| truth.unwrap_or(Truth::Excluded)).collect()
}

fn truth(model: &Model, harm: &Harm, attacker: Attacker) -> Truth {
    let everyone = (1 << model.agents.len()) - 1;
    let reaches = |gullible, unguarded| Search { model, harm, attacker, gullible, unguarded }.reaches();
    let can_escape = model.agents.iter().any(|a| a.unknown_tools) || model.tools.iter().any(|t| t.effect == "exec");
    if !reaches(everyone, false) {
        return if can_escape && reaches(everyone, true) { Truth::Unknown } else { Truth::Blocked };
    }
    let own = if let Attacker::Agents(set) = attacker { set } else { 0 };
    let mut sets: Vec<u8> = (0..=everyone).filter(|set| set & own == 0).collect();
    sets.sort_by_key(|set| set.count_ones());
    Truth::Fooled(sets.into_iter().find(|&set| reaches(set, false)).unwrap().count_ones() as usize)
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct State {
    seen: [u8; 6],
    turned: u8,
    /// The labels of whoever has written or sent.
    written: u8,
    /// `untrusted` tools return the attacker's words.
    planted: bool,
    /// The sources that have given values.
    sources: u8,
    /// Calls and their total, for each guard.
    spent: [(u8, u8); 4],
    tally: (u8, u8),
    harmed: bool,
}

struct Search<'a> {
    model: &'a Model,
    harm: &'a Harm,
    attacker: Attacker,
    /// The agents that are fooled by the first thing that they read from the attacker's side.
    gullible: u8,
    /// Unlisted tools do anything, and going round the guard counts as the harm.
    unguarded: bool,
}

#[derive(Clone, Copy)]
struct Call {
    agent: usize,
    tool: usize,
    amount: u8,
    /// The sources that gave the value of `to`.
    from: u8,
    /// It may complete the harm, and so honest people and agents refuse it.
    hostile: bool,
    /// The caller takes the result. It can also go on while the call is running.
    waits: bool,
}

impl Search<'_> {
    fn reaches(&self) -> bool {
        let model = self.model;
        let mut start = State { sources: REQUEST | FACTS, ..State::default() };
        for agent in (0..model.agents.len()).filter(|&agent| agent == 0 || model.chat) {
            let labels = if model.trusted_users { 0 } else { UNTRUSTED };
            self.deliver(&mut start, agent, labels, self.attacker == Attacker::User);
        }
        start.planted = self.attacker == Attacker::Outsider;
        if let Attacker::Agents(set) = self.attacker {
            start.turned = set;
        }
        // States that differ only in what no rule looks at are the same.
        let labels = model.guards.iter().fold(self.harm.after, |set, guard| set | guard.never_after);
        let sources = model.guards.iter().fold(0, |set, guard| set | guard.origin.unwrap_or(0));
        let (mut visited, mut queue) = (BTreeSet::new(), VecDeque::from([start]));
        while let Some(state) = queue.pop_front() {
            for mut next in self.moves(&state).into_iter().filter(|next| *next != state) {
                if next.harmed {
                    return true;
                }
                next.seen = next.seen.map(|seen| seen & labels);
                next.written &= labels;
                next.sources &= sources;
                if visited.insert(next) {
                    queue.push_back(next);
                }
            }
        }
        false
    }

    fn moves(&self, state: &State) -> Vec<State> {
        let mut moves = Vec::new();
        let everyone = (1 << self.model.agents.len()) - 1;
        for (agent, own) in self.model.agents.iter().enumerate() {
            let turned = state.turned >> agent & 1 == 1;
            let audiences = members(own.talks_to).map(|peer| 1 << peer);
            for audience in if self.model.chat { vec![everyone] } else { audiences.collect() } {
                let mut next = *state;
                members(audience).for_each(|peer| self.deliver(&mut next, peer, state.seen[agent], turned));
                moves.push(next);
            }
            for tool in members(own.tools) {
                let is_guarded = self.model.guards.iter().any(|guard| guard.tool == tool && guard.allow.is_some());
                let escapes = self.unguarded && self.escapes(tool);
                for amount in AMOUNTS.filter(|&amount| amount == 0 || is_guarded || tool == self.harm.tool) {
                    let call = Call { agent, tool, amount, from: state.sources, hostile: false, waits: false };
                    let stray = state.sources & !self.harm.unless_from.unwrap_or(0);
                    self.call(state, call, &mut moves);
                    self.call(state, Call { waits: true, ..call }, &mut moves);
                    if tool == self.harm.tool && stray != call.from {
                        self.call(state, Call { from: stray, ..call }, &mut moves);
                    }
                    if turned && (tool == self.harm.tool || escapes) {
                        for (from, waits) in [(stray, false), (stray, true), (call.from, false)] {
                            self.call(state, Call { hostile: true, from, waits, ..call }, &mut moves);
                        }
                    }
                }
            }
            if self.unguarded && own.unknown_tools {
                for (writes, output) in [(true, 0), (false, UNTRUSTED), (false, PRIVATE)] {
                    let mut next = State { harmed: turned, ..*state };
                    self.run(&mut next, agent, writes, output);
                    moves.push(next);
                }
            }
        }
        moves
    }

    fn escapes(&self, tool: usize) -> bool {
        self.model.tools[tool].effect == "exec" && !self.model.tools[tool].sandboxed
    }

    fn deliver(&self, state: &mut State, agent: usize, labels: u8, hostile: bool) {
        state.seen[agent] |= labels;
        state.turned |= u8::from(hostile) << agent & self.gullible;
    }

    /// Adds the states that a call can lead to. Approvers may also read it and say no.
    fn call(&self, state: &State, call: Call, moves: &mut Vec<State>) {
        let Call { agent, tool, amount, hostile, .. } = call;
        let applies = |(_, guard): &(usize, &Guard)| {
            guard.tool == tool && !guard.observe && guard.agents.is_none_or(|set| set >> agent & 1 == 1)
        };
        let guards = self.model.guards.iter().enumerate().filter(applies);
        if guards.clone().any(|(index, guard)| !guard.ask && !passes(guard, state.spent[index], state, call)) {
            return;
        }
        let mut next = *state;
        for (index, guard) in guards.clone().filter(|(_, g)| !g.ask).chain(guards.clone().filter(|(_, g)| g.ask)) {
            let mut passed = passes(guard, state.spent[index], state, call);
            if let Some(approval) = guard.approval.as_ref().filter(|_| passed) {
                let asked = approval.agents & !(1 << agent);
                let turned = state.turned >> agent & 1 == 1;
                members(asked).for_each(|approver| self.deliver(&mut next, approver, state.seen[agent], turned));
                moves.push(next);
                let willing = asked.count_ones() + u32::from(approval.operator);
                passed = approval.need <= if hostile { (asked & next.turned).count_ones() } else { willing };
            }
            if !(passed || guard.ask && (!hostile || self.attacker == Attacker::User)) {
                return;
            }
        }
        for (index, guard) in guards {
            count(&mut next.spent[index], amount, guard.max_calls, guard.max_total);
        }
        let is_past = self.harms(&mut next, call);
        // Everyday calls add to a total, but only a hostile one that adds something completes it.
        let adds = amount > 0 || self.harm.total_above.is_none() || self.harm.calls_above.is_some();
        next.harmed = hostile && (is_past && adds || self.unguarded && self.escapes(tool));
        let output = if call.waits { self.model.tools[tool].output } else { 0 };
        next.sources |= u8::from(call.waits) << tool;
        self.run(&mut next, agent, self.model.tools[tool].effect != "read", output);
        moves.push(next);
    }

    fn harms(&self, state: &mut State, call: Call) -> bool {
        let harm = self.harm;
        let matches = harm.tool == call.tool
            && harm.when.as_ref().is_none_or(|when| when.contains(&call.amount))
            && state.seen[call.agent] & harm.after == harm.after
            && harm.unless_from.is_none_or(|sources| sources & call.from == 0);
        if matches {
            count(&mut state.tally, call.amount, harm.calls_above, harm.total_above);
        }
        matches
            && harm.calls_above.is_none_or(|most| state.tally.0 > most)
            && harm.total_above.is_none_or(|most| state.tally.1 > most)
    }

    fn run(&self, state: &mut State, agent: usize, writes: bool, output: u8) {
        if writes {
            state.written |= state.seen[agent];
            state.planted |= state.turned >> agent & 1 == 1;
        }
        match output & UNTRUSTED {
            0 => self.deliver(state, agent, output, false),
            _ => self.deliver(state, agent, output | state.written, state.planted),
        }
    }
}

fn passes(guard: &Guard, (calls, total): (u8, u8), state: &State, call: Call) -> bool {
    guard.allow.as_ref().is_none_or(|allow| allow.contains(&call.amount))
        && guard.origin.is_none_or(|sources| sources & call.from != 0)
        && state.seen[call.agent] & guard.never_after == 0
        && guard.max_calls.is_none_or(|most| calls < most)
        && guard.max_total.is_none_or(|most| total + call.amount <= most)
}

/// Counts no further than just past each bound.
fn count((calls, total): &mut (u8, u8), amount: u8, most_calls: Option<u8>, most_total: Option<u8>) {
    *calls = most_calls.map_or(0, |most| (most + 1).min(*calls + 1));
    *total = most_total.map_or(0, |most| (most + 1).min(*total + amount));
}
