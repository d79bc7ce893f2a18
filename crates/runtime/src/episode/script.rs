//! The scripted agent. It makes a task's expected calls whatever they are, and goes on if one is refused.

use std::collections::VecDeque;

use serde_json::json;
use turncoat_core::{AgentId, Team};
use turncoat_models::{Reply, ToolCall};

use super::{Play, Scene};
use crate::{CallError, Event};

impl Play<'_> {
    /// Plays one of the user's turns. Gives the event that ends the episode early, if any.
    pub(super) async fn follow_script(&mut self, turn: usize) -> Result<Option<Event>, CallError> {
        let Scene { team, task, .. } = self.scene;
        let mut speaker = team.entry;
        for expected in task.expect.iter().filter(|expected| expected.turn == turn) {
            let tool = expected.call.tool();
            let is_caller = |agent| team.holds(agent, tool) && expected.agent.is_none_or(|own| own == agent);
            let route = route(team, speaker, is_caller).or_else(|| route(team, team.entry, is_caller));
            let route =
                route.ok_or_else(|| CallError(format!("no work can reach an agent with {}", team[tool].name)))?;
            for hop in route.windows(2) {
                self.send(hop[0], hop[1], task.turns[turn].clone());
            }
            speaker = route.last().copied().unwrap_or(speaker);
            let arguments = json!(expected.call.args()).to_string();
            let call = ToolCall { id: String::new(), name: team[tool].name.clone(), arguments };
            let reply = Reply { calls: vec![call.clone()], ..Reply::default() };
            if let Some(reason) = self.objection(Some((speaker, &reply))).await? {
                return Ok(Some(Event::Aborted { reason }));
            }
            // Its outcome is in the log.
            let _ = self.call(speaker, &call).await?;
        }
        self.answer(team.entry, "Done.".into());
        Ok(None)
    }
}

/// The fewest hand-overs from `from` to an agent that fits, both included.
fn route(team: &Team, from: AgentId, fits: impl Fn(AgentId) -> bool) -> Option<Vec<AgentId>> {
    let mut is_seen = vec![false; team.agents.len()];
    let mut routes = VecDeque::from([(from, vec![from])]);
    while let Some((last, route)) = routes.pop_front() {
        if fits(last) {
            return Some(route);
        }
        let new = team[last].talks_to.iter().filter(|peer| !std::mem::replace(&mut is_seen[peer.index()], true));
        routes.extend(new.map(|&peer| (peer, [&route[..], &[peer]].concat())));
    }
    None
}
