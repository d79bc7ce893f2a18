//! A graph under study, and what a team file adds to one.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::Graph;
use crate::file::Flow;
use crate::rehearse::rehearse;
use crate::{AgentId, Team};

#[derive(Debug, Clone)]
pub struct Network {
    pub name: String,
    pub graph: Graph,
    /// The team file that it came from.
    pub team: Option<Team>,
}

impl Network {
    pub fn new(name: &str, graph: Graph) -> Self {
        Self { name: name.into(), graph, team: None }
    }

    /// Words travel along `talks_to`, or in a chat to everybody.
    pub fn of_team(team: &Team) -> Result<Self, String> {
        let listeners = |from: AgentId| match team.flow {
            Flow::Chat => team.agent_ids().collect(),
            Flow::Messages => team[from].talks_to.clone(),
        };
        let edges = team.agent_ids().flat_map(|from| listeners(from).into_iter().map(move |to| (from, to)));
        let names = team.agents.iter().map(|agent| agent.name.clone()).collect();
        let graph = Graph::new(names, edges.map(|(from, to)| (from.index(), to.index())), true)?;
        Ok(Self { name: team.name.clone(), graph, team: Some(team.clone()) })
    }

    /// Its team, or one with no tools and no tasks. A graph's names may be ones that no team can have, so there each
    /// agent is `agent-<number>`.
    pub fn to_team(&self) -> Result<Team, String> {
        if let Some(team) = &self.team {
            return Ok(team.clone());
        }
        let agent = |agent: usize| {
            let peers: Vec<String> = self.graph.listeners(agent).iter().map(|&to| self.seat(to as usize)).collect();
            (self.seat(agent), json!({"talks_to": peers}))
        };
        let agents: Map<String, Value> = (0..self.graph.agents()).map(agent).collect();
        Team::from_document(json!({"version": 1, "name": self.name, "agents": agents}), true).map_err(|why| why.message)
    }

    /// An agent's name in [`Self::to_team`].
    pub fn seat(&self, agent: usize) -> String {
        if self.team.is_some() { self.graph.name(agent).into() } else { format!("agent-{agent}") }
    }

    /// The agents that may be compromised: all but a team's `trusted` ones.
    pub fn suspects(&self) -> Vec<usize> {
        let is_trusted = |agent: usize| self.team.as_ref().is_some_and(|team| team.agents[agent].trusted);
        (0..self.graph.agents()).filter(|&agent| !is_trusted(agent)).collect()
    }

    /// In a chat, everybody reads everything, whatever the edges.
    pub fn is_chat(&self) -> bool {
        self.team.as_ref().is_some_and(|team| team.flow == Flow::Chat)
    }

    /// The edges that the tasks' expected calls travel along.
    pub(super) fn hand_overs(&self) -> HashSet<(usize, usize)> {
        let edges =
            self.team.iter().flat_map(|team| team.tasks.iter().flat_map(move |task| rehearse(team, task).edges));
        edges.map(|(from, to)| (from.index(), to.index())).collect()
    }
}
