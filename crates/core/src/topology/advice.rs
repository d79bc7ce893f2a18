//! The few edge changes that lower the worst position's influence most. It is a beam search, with a budget of work.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::influence::{LANES, by_position, influence};
use super::{Graph, Network};
use crate::check::check;
use crate::{Edit, Team};

/// Up to this many agents, every change is tried, and scored at every position.
const SMALL: usize = 2 * LANES;
/// In a larger graph, a plan is scored at this many of the worst positions, and at the ends of its edges.
const WATCHED: usize = 10;
/// For each change, in agents and edges of the graphs that are scored. Work, not time, so that results repeat.
const BUDGET: usize = 2_000_000;
const BEAM: usize = 128;
/// A team's plans cost a `check` each. For each change, this many agents are checked in all.
const CHECKED_AGENTS: usize = 400;
const TEAM_BEAM: usize = 8;
/// A change is worth making only if it lowers the worst influence by this factor.
const WORTHWHILE: f64 = 1.02;

type Edge = (usize, usize);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Advice {
    /// Empty if no change is worth making.
    pub changes: Vec<Rewire>,
    pub before: Worst,
    pub after: Worst,
}

/// The agent with the most influence as the only attacker.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Worst {
    pub agent: String,
    pub influence: f64,
}

/// In an undirected graph, it holds both ways.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Rewire {
    Add { from: String, to: String },
    Cut { from: String, to: String },
}

impl Rewire {
    fn new(graph: &Graph, (a, b): Edge) -> Self {
        let (from, to) = (graph.name(a).into(), graph.name(b).into());
        if graph.has_edge(a, b) { Self::Cut { from, to } } else { Self::Add { from, to } }
    }

    pub fn ends(&self) -> (&str, &str) {
        let (Self::Add { from, to } | Self::Cut { from, to }) = self;
        (from, to)
    }

    pub fn edit(&self) -> Edit {
        match self.clone() {
            Self::Add { from, to } => Edit::AddEdge { from, to },
            Self::Cut { from, to } => Edit::CutEdge { from, to },
        }
    }
}

impl Network {
    /// The network with the changes that [`advise`] gave for it.
    pub fn rewired(&self, changes: &[Rewire]) -> Result<Self, String> {
        let agent = |name: &str| self.graph.agent(name).ok_or_else(|| format!("there is no agent {name}"));
        let edges = changes.iter().map(Rewire::ends).map(|(from, to)| Ok((agent(from)?, agent(to)?)));
        let graph = self.graph.toggled(&edges.collect::<Result<Vec<_>, String>>()?);
        let edits: Vec<Edit> = changes.iter().map(Rewire::edit).collect();
        let team = self.team.as_ref().map(|team| team.edited(&edits)).transpose()?;
        Ok(Self { name: format!("{}, rewired", self.name), graph, team })
    }
}

/// At most `most` changes. Whoever could reach another agent still can. A team also keeps its tasks' hand-overs and the
/// agents that answer the user, and no harm gets easier to reach. `None` for a chat, or if every agent is trusted.
pub fn advise(network: &Network, susceptibility: f64, most: usize) -> Option<Advice> {
    advise_from(network, &rank(&network.graph, &network.suspects(), susceptibility), susceptibility, most)
}

/// Positions and their influence, the worst first.
pub(super) type Ranking = Vec<(usize, f64)>;

pub(super) fn rank(graph: &Graph, positions: &[usize], susceptibility: f64) -> Ranking {
    let mut ranking: Ranking = positions.iter().copied().zip(by_position(graph, positions, susceptibility)).collect();
    ranking.sort_by_key(|&(agent, influence)| (-level(influence), agent));
    ranking
}

/// Equal positions differ by the solver's rounding, which must not decide between them.
pub(super) fn level(influence: f64) -> i64 {
    (influence * 1e10).round() as i64
}

pub(super) fn advise_from(network: &Network, ranking: &Ranking, susceptibility: f64, most: usize) -> Option<Advice> {
    let graph = &network.graph;
    let before = *ranking.first().filter(|_| !network.is_chat())?;
    let team = network.team.as_ref().map(|team| (team, defences(team)));
    let search = Search { network, ranking, susceptibility, team, hand_overs: network.hand_overs() };
    let cost = |edges: &[Edge], (_, worst): (usize, f64)| worst * WORTHWHILE.powi(edges.len() as i32);
    let (mut beam, mut best) = (vec![Plan { edges: Vec::new(), scores: ranking.clone() }], (Vec::new(), before));
    for _ in 0..most {
        beam = search.extend(&beam);
        let Some(Plan { edges, scores }) = beam.first() else { break };
        if cost(edges, scores[0]) < cost(&best.0, best.1) {
            best = (edges.clone(), scores[0]);
        }
    }
    // The search watched only some positions.
    if graph.agents() > SMALL && !best.0.is_empty() {
        best.1 = rank(&graph.toggled(&best.0), &network.suspects(), susceptibility)[0];
    }
    let (edges, after) = if cost(&best.0, best.1) < before.1 { best } else { (Vec::new(), before) };
    let worst = |(agent, influence)| Worst { agent: graph.name(agent).into(), influence };
    let changes = edges.into_iter().map(|edge| Rewire::new(graph, edge)).collect();
    Some(Advice { changes, before: worst(before), after: worst(after) })
}

/// Each cell of the team's table, where less is worse.
fn defences(team: &Team) -> Vec<(bool, usize)> {
    let table = check(team, 1);
    let cells = table.rows.iter().flat_map(|row| &row.cells);
    cells.map(|cell| (!cell.verdict.needs_repair(), cell.fooled().unwrap_or(usize::MAX))).collect()
}

struct Search<'a> {
    network: &'a Network,
    ranking: &'a Ranking,
    susceptibility: f64,
    team: Option<(&'a Team, Vec<(bool, usize)>)>,
    hand_overs: HashSet<Edge>,
}

struct Plan {
    /// The edges to cut or add, in ascending order.
    edges: Vec<Edge>,
    scores: Ranking,
}

impl Search<'_> {
    /// The best plans that are one change longer, the best first.
    fn extend(&self, beam: &[Plan]) -> Vec<Plan> {
        let graph = &self.network.graph;
        let affordable = (BUDGET / graph.size()).max(2);
        let mut longer = BTreeSet::new();
        for plan in beam {
            if longer.len() >= affordable / 2 {
                break;
            }
            for edge in self.candidates(plan, affordable).into_iter().filter(|edge| !plan.edges.contains(edge)) {
                longer.insert(Vec::from_iter(BTreeSet::from_iter(plan.edges.iter().copied().chain([edge]))));
            }
        }
        let mut plans: Vec<Plan> =
            Vec::from_iter(longer).into_par_iter().filter_map(|edges| self.score(edges)).collect();
        // Of two plans with the same worst position, the one with the better second worst can go further.
        plans.sort_by_cached_key(|plan| Vec::from_iter(plan.scores.iter().map(|&(_, influence)| level(influence))));
        let mut checks = (CHECKED_AGENTS / graph.agents()).max(2);
        let safe = plans.into_iter().filter(|plan| self.is_safe(&plan.edges, &mut checks));
        safe.take(if self.team.is_some() { TEAM_BEAM } else { BEAM }).collect()
    }

    fn candidates(&self, plan: &Plan, most: usize) -> Vec<Edge> {
        let graph = &self.network.graph;
        let n = graph.agents();
        let edges: Vec<Edge> = if n <= SMALL {
            (0..n).flat_map(|from| (0..n).map(move |to| (from, to))).collect()
        } else {
            self.near_the_worst(plan, most / 2)
        };
        let edges = edges.into_iter().map(|(a, b)| if graph.is_directed() { (a, b) } else { (a.min(b), a.max(b)) });
        // An agent with nobody to write to answers the user, so it can't be given a peer.
        let answers = |agent: usize| self.team.is_some() && graph.listeners(agent).is_empty();
        edges.filter(|&(from, to)| from != to && !answers(from) && !self.hand_overs.contains(&(from, to))).collect()
    }

    /// For each of the worst attacker's most swayed listeners: stop hearing it, or also hear another agent. That is one
    /// whom it hardly sways, or a fellow listener, which in an undirected graph helps both.
    fn near_the_worst(&self, plan: &Plan, most: usize) -> Vec<Edge> {
        let (graph, worst) = (self.network.graph.toggled(&plan.edges), plan.scores[0].0);
        let beliefs = influence(&graph, &[worst], self.susceptibility);
        let mut swayed: Vec<usize> = graph.listeners(worst).iter().map(|&listener| listener as usize).collect();
        swayed.sort_by_key(|&agent| -level(beliefs[agent]));
        let mut sober: Vec<usize> = (0..graph.agents()).filter(|&agent| agent != worst).collect();
        sober.sort_by_key(|&agent| (level(beliefs[agent]), graph.listeners(agent).len()));
        let changes = swayed.iter().enumerate().flat_map(|(at, &listener)| {
            let others = sober.iter().take(2).chain(swayed.get(at + 1));
            [worst].into_iter().chain(others.copied()).map(move |speaker| (speaker, listener))
        });
        changes.take(most).collect()
    }

    /// `None` if a cut parts two agents.
    fn score(&self, edges: Vec<Edge>) -> Option<Plan> {
        let (old, graph) = (&self.network.graph, self.network.graph.toggled(&edges));
        let mut cuts = edges.iter().filter(|&&(from, to)| old.has_edge(from, to));
        if cuts.any(|&(from, to)| graph.distances(&[from])[to].is_none()) {
            return None;
        }
        let is_watched = |at: usize, agent: usize| {
            graph.agents() <= SMALL || at < WATCHED || edges.iter().any(|&(from, to)| agent == from || agent == to)
        };
        let positions = self.ranking.iter().enumerate().filter(|&(at, &(agent, _))| is_watched(at, agent));
        let positions: Vec<usize> = positions.map(|(_, &(agent, _))| agent).collect();
        let mut scores = rank(&graph, &positions, self.susceptibility);
        // The worst of the others is taken to stay as it was.
        if let Some(&other) = self.ranking.iter().find(|(agent, _)| !positions.contains(agent)) {
            scores.insert(scores.partition_point(|&(_, influence)| influence > other.1), other);
        }
        Some(Plan { edges, scores })
    }

    /// A new edge dilutes a liar, but may also be a shorter way to a tool. With no `checks` left, none is safe.
    fn is_safe(&self, edges: &[Edge], checks: &mut usize) -> bool {
        let graph = &self.network.graph;
        let adds = edges.iter().any(|&(from, to)| !graph.has_edge(from, to));
        let Some((team, before)) = self.team.as_ref().filter(|_| adds) else { return true };
        let Some(left) = checks.checked_sub(1) else { return false };
        *checks = left;
        let edits: Vec<Edit> = edges.iter().map(|&edge| Rewire::new(graph, edge).edit()).collect();
        team.edited(&edits).is_ok_and(|edited| defences(&edited).iter().zip(before).all(|(new, old)| new >= old))
    }
}
