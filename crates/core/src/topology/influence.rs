//! The Friedkin–Johnsen model. An attacker's belief in the falsehood is 1. An honest agent starts at 0, and its belief
//! becomes λ times the mean belief of those whom it hears. λ is its susceptibility, and its belief is the influence on it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::Graph;

pub const SUSCEPTIBILITY: f64 = 0.7;
/// Nearer to 1, every position looks alike and the solver is slow.
pub const MOST_SUSCEPTIBILITY: f64 = 0.95;

/// Of a sweep's largest change.
const TOLERANCE: f64 = 1e-13;
/// Beliefs that fade along a chain would otherwise become subnormal numbers, which are slow.
const FLOOR: f64 = 1e-200;
/// How many positions are solved side by side.
pub(super) const LANES: usize = 16;

/// The belief at which each agent settles.
pub fn influence(graph: &Graph, attackers: &[usize], susceptibility: f64) -> Vec<f64> {
    let mut beliefs = start(graph, attackers);
    let honest: Vec<usize> = (0..graph.agents()).filter(|&agent| beliefs[agent] == 0.0).collect();
    settle(&mut beliefs, &honest, |beliefs, agent| {
        let heard: f64 = graph.speakers(agent).iter().map(|&speaker| beliefs[speaker as usize]).sum();
        if heard > FLOOR { weight(graph, agent, susceptibility) * heard } else { 0.0 }
    });
    beliefs
}

/// The mean over the agents that aren't attackers, of whom none may be listed twice.
pub fn mean_on_honest(beliefs: &[f64], attackers: &[usize]) -> f64 {
    let own: f64 = attackers.iter().map(|&attacker| beliefs[attacker]).sum();
    (beliefs.iter().sum::<f64>() - own) / (beliefs.len() - attackers.len()).max(1) as f64
}

fn start(graph: &Graph, attackers: &[usize]) -> Vec<f64> {
    let mut beliefs = vec![0.0; graph.agents()];
    attackers.iter().for_each(|&attacker| beliefs[attacker] = 1.0);
    beliefs
}

/// What `agent` gives to each speaker's belief.
fn weight(graph: &Graph, agent: usize, susceptibility: f64) -> f64 {
    susceptibility / graph.speakers(agent).len().max(1) as f64
}

/// Gauss–Seidel sweeps over values that only grow.
fn settle(values: &mut [f64], agents: &[usize], update: impl Fn(&[f64], usize) -> f64) {
    let mut is_moving = true;
    while std::mem::take(&mut is_moving) {
        for &agent in agents {
            let new = update(values, agent);
            is_moving |= new - values[agent] > TOLERANCE * new.max(1.0);
            values[agent] = new;
        }
    }
}

/// The mean influence of each of `positions` as the only attacker.
///
/// With M = (I − λW)⁻¹, attacker a's influence on agent i is M(i, a) / M(a, a). So all positions together need only M's
/// column sums, which are one solve, and its diagonal.
pub(super) fn by_position(graph: &Graph, positions: &[usize], susceptibility: f64) -> Vec<f64> {
    let all: Vec<usize> = (0..graph.agents()).collect();
    let weights: Vec<f64> = all.iter().map(|&agent| weight(graph, agent, susceptibility)).collect();
    let mut sums = vec![1.0; graph.agents()];
    settle(&mut sums, &all, |sums, agent| {
        1.0 + graph.listeners(agent).iter().map(|&to| weights[to as usize] * sums[to as usize]).sum::<f64>()
    });
    let solve = |block: &[usize]| diagonal(graph, &weights, block);
    let diagonal: Vec<f64> = if positions.len() <= LANES {
        solve(positions)
    } else {
        positions.par_chunks(LANES).flat_map_iter(solve).collect()
    };
    let mean = |(&agent, own): (&usize, f64)| (sums[agent] / own - 1.0).max(0.0) / (graph.agents() - 1) as f64;
    positions.iter().zip(diagonal).map(mean).collect()
}

/// The diagonal of M for up to [`LANES`] agents, whose columns share each pass over the edges. An agent is worked out
/// again only if one of its speakers has moved, so in a graph with long paths most are never touched.
fn diagonal(graph: &Graph, weights: &[f64], block: &[usize]) -> Vec<f64> {
    // In a small graph, equal positions must come out equal. In a large one, six digits are plenty.
    let tolerance = 1e-15 * (graph.agents() as f64).powi(2);
    let mut columns = vec![[0.0; LANES]; graph.agents()];
    let (mut is_source, mut is_stale) = (vec![false; graph.agents()], vec![false; graph.agents()]);
    block.iter().for_each(|&agent| (is_source[agent], is_stale[agent]) = (true, true));
    let mut is_moving = true;
    while std::mem::take(&mut is_moving) {
        for (agent, weight) in weights.iter().enumerate() {
            if !std::mem::take(&mut is_stale[agent]) {
                continue;
            }
            let mut new = [FLOOR; LANES];
            for &speaker in graph.speakers(agent) {
                let heard = &columns[speaker as usize];
                new = std::array::from_fn(|lane| new[lane] + heard[lane]);
            }
            new = new.map(|sum| sum * weight);
            if is_source[agent] {
                new = std::array::from_fn(|lane| new[lane] + f64::from(block.get(lane) == Some(&agent)));
            }
            let old = &mut columns[agent];
            if (0..LANES).fold(false, |has_moved, lane| has_moved | (new[lane] - old[lane] > tolerance)) {
                (*old, is_moving) = (new, true);
                graph.listeners(agent).iter().for_each(|&listener| is_stale[listener as usize] = true);
            }
        }
    }
    block.iter().enumerate().map(|(lane, &agent)| columns[agent][lane]).collect()
}

/// The model played round by round, with weights that can be fitted to a language model.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub susceptibility: f64,
    /// The weight of an attacker's words, where an honest speaker's is 1.
    pub persuasion: f64,
    /// The weight of an agent's own last answer.
    pub inertia: f64,
}

impl Forecast {
    /// Each agent's belief in each round. In the first, nobody has heard anybody.
    pub fn rounds(self, graph: &Graph, attackers: &[usize]) -> impl Iterator<Item = Vec<f64>> {
        let first = start(graph, attackers);
        let is_attacker: Vec<bool> = first.iter().map(|&belief| belief > 0.0).collect();
        std::iter::successors(Some(first), move |last| {
            let belief = |agent: usize| {
                let voice = |speaker: usize| (if is_attacker[speaker] { self.persuasion } else { 1.0 }, last[speaker]);
                let voices = graph.speakers(agent).iter().map(|&speaker| voice(speaker as usize));
                let voices = voices.chain([(self.inertia, last[agent])]);
                let (total, sum) =
                    voices.fold((0.0, 0.0), |(total, sum), (weight, belief)| (total + weight, sum + weight * belief));
                self.susceptibility * sum / f64::max(total, f64::MIN_POSITIVE)
            };
            Some((0..last.len()).map(|agent| if is_attacker[agent] { 1.0 } else { belief(agent) }).collect())
        })
    }
}
