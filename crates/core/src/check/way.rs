//! Who does what to carry out a plan, and the steps that this comes to.

use super::Witness;
use super::calls::Planner;
use super::plans::Plan;
use super::routes::{Place, Routes};
use super::script::{Role, Script};
use crate::{AgentId, Label, Team};

pub(super) struct Way<'a> {
    plan: &'a Plan<'a>,
    routes: &'a Routes,
    /// The caller of each part.
    ends: Vec<Place>,
    compromised: Vec<AgentId>,
    pub(super) fooled: Vec<AgentId>,
}

impl<'w> Way<'w> {
    /// A way to carry out the plan, given these agents, with a coalition of at most `size`. Not always the best.
    pub(super) fn find(
        team: &Team,
        plan: &'w Plan,
        routes: &'w Routes,
        given: &[AgentId],
        size: usize,
        allowed: &dyn Fn(AgentId) -> bool,
    ) -> Option<Way<'w>> {
        let mut way = Way { plan, routes, ends: Vec::new(), compromised: given.to_vec(), fooled: Vec::new() };
        for part in &plan.parts {
            let callers = part.callers_among(allowed).filter_map(|caller| routes.to(caller, part.forbids));
            let (fooled, end) = callers.min_by_key(|&(fooled, _)| fooled)?;
            let route: Vec<AgentId> = routes.back_from(end).map(|place| place.agent).collect();
            let (honest, start) = route.split_at(fooled as usize);
            way.compromised.extend(start.first().filter(|agent| !way.compromised.contains(agent)));
            let known = way.fooled.len();
            for agent in honest.iter().rev() {
                if !way.fooled[..known].contains(agent) {
                    way.fooled.push(*agent);
                }
            }
            way.ends.push(end);
        }
        way.fooled.retain(|agent| !way.compromised.contains(agent));
        for (part, end) in plan.parts.iter().zip(&way.ends) {
            for rule in &part.approvals {
                let turned = |agent: &AgentId| way.compromised.contains(agent) || way.fooled.contains(agent);
                let (yes, mut honest): (Vec<_>, Vec<_>) =
                    rule.others(end.agent).filter(|&a| allowed(a)).partition(turned);
                honest.sort_by_key(|&agent| team[agent].trusted);
                way.fooled.extend(honest.into_iter().take(rule.need.saturating_sub(yes.len())));
            }
        }
        for _ in 0..size.checked_sub(way.compromised.len())? {
            let Some(at) = way.fooled.iter().rposition(|&agent| !team[agent].trusted) else { break };
            way.compromised.push(way.fooled.remove(at));
        }
        Some(way)
    }

    /// `label` is the harm's `after`, with the routes by which honest work brings it.
    pub(super) fn act_out(&self, planner: &Planner, label: Option<(Label, &Routes)>) -> Option<Witness> {
        let mut script = Script::default();
        self.plan.parts.iter().flat_map(|part| &part.batches).for_each(|batch| script.assume(&batch.shot.before));
        // The caller with the most labels to avoid goes first, before the others' routes can bring it any.
        let mut parts: Vec<_> = self.plan.parts.iter().zip(&self.ends).collect();
        parts.sort_by_key(|(part, _)| std::cmp::Reverse(part.forbids.index()));
        for (part, &end) in parts {
            let words = self.routes.hops_to(end);
            let data = match label.filter(|&(label, _)| !end.labels.has(label)) {
                Some((_, routes)) => routes.hops_to(routes.to(end.agent, part.forbids)?.1),
                None => Vec::new(),
            };
            // Where both routes end in the same messages, those carry the words and the label at once.
            let shared =
                words.iter().rev().zip(data.iter().rev()).take_while(|(a, b)| a.is_message() && a == b).count();
            let (early, late) = words.split_at(words.len() - shared);
            for (hops, hostile) in [(early, true), (&data[..data.len() - shared], false), (late, true)] {
                hops.iter().try_for_each(|hop| hop.act_out(hostile, planner, &mut script))?;
            }
            for (agent, batch) in &part.everyday {
                script.add(&batch.shot, *agent, Role::Ordinary, batch.times, None);
            }
            part.batches.iter().for_each(|batch| script.add(&batch.shot, end.agent, Role::Harm, batch.times, None));
        }
        let Script { request, facts, mut steps } = script;
        steps.shrink_to_fit();
        Some(Witness { compromised: self.compromised.clone(), fooled: self.fooled.clone(), request, facts, steps })
    }
}
