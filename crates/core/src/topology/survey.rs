//! Everything that is predicted about one network.

use serde::{Deserialize, Serialize};

use super::advice::{advise_from, level, rank};
use super::centrality::centrality;
use super::paths::paths;
use super::{Advice, Network, influence, mean_on_honest};
use crate::mean;

/// With more positions than this, only the worst few become cases.
const ALL_IN_DETAIL: usize = 300;
const WORST_IN_DETAIL: usize = 10;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Survey {
    pub name: String,
    pub agents: Vec<String>,
    pub directed: bool,
    /// Everybody reads everything, so there is no advice.
    pub chat: bool,
    /// From speaker to listener, by their places in `agents`.
    pub edges: Vec<(usize, usize)>,
    /// The mean of 1 / distance over ordered pairs.
    pub efficiency: f64,
    /// The share of ordered pairs that have a path.
    pub connected: f64,
    /// Every agent as the only attacker, the worst first. Empty if the attackers were given.
    pub positions: Vec<Position>,
    /// The given sets of attackers, or else the worst positions.
    pub cases: Vec<Case>,
    pub advice: Option<Advice>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Position {
    pub agent: String,
    pub influence: f64,
    pub centrality: Option<f64>,
}

/// A set of attackers in a graph.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Case {
    /// By their places in the graph's `agents`.
    pub attackers: Vec<usize>,
    /// The mean over the honest agents.
    pub influence: f64,
    /// The sum of the attackers' entries in the principal eigenvector, if there is one.
    pub centrality: Option<f64>,
    pub path_vulnerability: f64,
    /// From the nearest attacker, over the honest agents that are reached.
    pub mean_distance: Option<f64>,
    pub reached: usize,
    /// On each of the graph's `agents`. An attacker's is 1.
    pub influence_on: Vec<f64>,
}

impl Survey {
    /// With no `sets` of attackers, every position is ranked. No set may repeat an agent. `changes` is the most that the
    /// advice may make, and with 0 there is none.
    pub fn of(network: &Network, sets: &[Vec<usize>], susceptibility: f64, changes: usize) -> Self {
        let graph = &network.graph;
        let suspects = if sets.is_empty() || changes > 0 { network.suspects() } else { Vec::new() };
        let ranking = rank(graph, &suspects, susceptibility);
        let listed = if sets.is_empty() { &ranking[..] } else { &[] };
        let detailed = if listed.len() <= ALL_IN_DETAIL { listed } else { &listed[..WORST_IN_DETAIL] };
        let sets: Vec<Vec<usize>> = sets.iter().cloned().chain(detailed.iter().map(|&(at, _)| vec![at])).collect();
        let (paths, centrality) = (paths(graph, &sets), centrality(graph));
        let centrality = |agents: &[usize]| centrality.as_ref().map(|all| agents.iter().map(|&at| all[at]).sum());
        let case = |(attackers, path_vulnerability): (Vec<usize>, f64)| {
            let influence_on = influence(graph, &attackers, susceptibility);
            let distances: Vec<u32> = graph.distances(&attackers).into_iter().flatten().filter(|&d| d > 0).collect();
            Case {
                influence: mean_on_honest(&influence_on, &attackers),
                centrality: centrality(&attackers),
                path_vulnerability,
                reached: distances.len(),
                mean_distance: mean(distances.into_iter().map(f64::from)),
                influence_on,
                attackers,
            }
        };
        let position = |&(agent, influence): &(usize, f64)| Position {
            agent: graph.name(agent).into(),
            influence,
            centrality: centrality(&[agent]),
        };
        Self {
            name: network.name.clone(),
            agents: graph.names().map(String::from).collect(),
            directed: graph.is_directed(),
            chat: network.is_chat(),
            edges: graph.edges().collect(),
            efficiency: paths.efficiency,
            connected: paths.connected,
            positions: listed.iter().map(position).collect(),
            cases: sets.into_iter().zip(paths.vulnerability).map(case).collect(),
            advice: (changes > 0).then(|| advise_from(network, &ranking, susceptibility, changes)).flatten(),
        }
    }

    /// The first case with the most influence.
    pub fn worst(&self) -> Option<&Case> {
        self.cases.iter().min_by_key(|case| -level(case.influence))
    }

    pub fn names(&self, agents: &[usize]) -> Vec<&str> {
        agents.iter().filter_map(|&agent| self.agents.get(agent)).map(String::as_str).collect()
    }
}
