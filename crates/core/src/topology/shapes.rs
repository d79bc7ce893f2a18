//! The built-in topologies. Agents are named by number, and agent 0 is the end, the root or the hub.

use std::collections::HashSet;

use indexmap::IndexSet;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::Graph;

/// The share of a small world's edges that lead somewhere far.
const REWIRED: f64 = 0.2;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Chain,
    Cycle,
    /// Binary.
    Tree,
    Star,
    /// A star whose leaves form a cycle.
    Wheel,
    Complete,
    /// Erdős–Rényi, with a fixed number of edges. It may fall into parts.
    Random,
    /// Watts–Strogatz.
    SmallWorld,
    /// Barabási–Albert.
    ScaleFree,
}

#[derive(Debug, Clone, Copy)]
pub struct Recipe {
    pub agents: usize,
    /// The mean number of neighbours in the three seeded shapes. The last two round it down to an even number.
    pub degree: usize,
    pub seed: u64,
    /// Each edge leads one way: along the chain or the ring, away from the root or the hub, from older agents to newer.
    pub directed: bool,
}

type Edges = Vec<(usize, usize)>;

impl Shape {
    pub const ALL: [(&str, Self); 9] = [
        ("chain", Self::Chain),
        ("cycle", Self::Cycle),
        ("tree", Self::Tree),
        ("star", Self::Star),
        ("wheel", Self::Wheel),
        ("complete", Self::Complete),
        ("random", Self::Random),
        ("small-world", Self::SmallWorld),
        ("scale-free", Self::ScaleFree),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].0
    }

    pub fn graph(self, recipe: Recipe) -> Result<Graph, String> {
        let Recipe { agents: n, degree, seed, directed } = recipe;
        Graph::allow(n)?;
        let degree = degree.min(n - 1);
        if matches!(self, Self::Random | Self::SmallWorld | Self::ScaleFree) && n * n * degree > Graph::MOST_WORK {
            return Err(format!("with {n} agents, the degree can be at most {}", Graph::MOST_WORK / (n * n)));
        }
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let spokes = (1..n).map(|leaf| (0, leaf));
        let edges: Box<dyn Iterator<Item = (usize, usize)>> = match self {
            Self::Chain => Box::new((1..n).map(|next| (next - 1, next))),
            Self::Cycle => Box::new((0..n).map(|agent| (agent, (agent + 1) % n))),
            Self::Tree => Box::new((1..n).map(|child| ((child - 1) / 2, child))),
            Self::Star => Box::new(spokes),
            Self::Wheel => Box::new(spokes.chain((1..n).map(|leaf| (leaf, leaf % (n - 1) + 1)))),
            Self::Complete => Box::new((0..n).flat_map(|from| (from + 1..n).map(move |to| (from, to)))),
            Self::Random => Box::new(random(n, n * degree / 2, rng).into_iter()),
            Self::SmallWorld => Box::new(small_world(n, (degree / 2).max(1), rng).into_iter()),
            Self::ScaleFree => Box::new(scale_free(n, (degree / 2).max(1), rng).into_iter()),
        };
        Graph::new((0..n).map(|agent| agent.to_string()).collect(), edges, directed)
    }
}

fn unordered(a: usize, b: usize) -> (usize, usize) {
    (a.min(b), a.max(b))
}

fn random(n: usize, count: usize, rng: &mut ChaCha8Rng) -> Edges {
    let (mut edges, mut seen) = (Vec::new(), HashSet::new());
    while edges.len() < count {
        let (a, b) = (rng.random_range(0..n), rng.random_range(0..n));
        if a != b && seen.insert(unordered(a, b)) {
            edges.push((a, b));
        }
    }
    edges
}

/// A ring in which each agent is joined to the next `reach`.
fn small_world(n: usize, reach: usize, rng: &mut ChaCha8Rng) -> Edges {
    let mut edges: Edges = (1..=reach).flat_map(|step| (0..n).map(move |agent| (agent, (agent + step) % n))).collect();
    let mut seen: HashSet<_> = edges.iter().map(|&(a, b)| unordered(a, b)).collect();
    for (from, to) in &mut edges {
        let far = rng.random_range(0..n);
        if rng.random_bool(REWIRED) && far != *from && seen.insert(unordered(*from, far)) {
            seen.remove(&unordered(*from, *to));
            *to = far;
        }
    }
    edges
}

/// Each new agent joins `links` older ones, and prefers those with many edges.
fn scale_free(n: usize, links: usize, rng: &mut ChaCha8Rng) -> Edges {
    let mut edges: Edges = (1..=links).map(|leaf| (0, leaf)).collect();
    for new in links + 1..n {
        let mut chosen = IndexSet::new();
        while chosen.len() < links {
            let (a, b) = edges[rng.random_range(0..edges.len())];
            chosen.insert(if rng.random() { a } else { b });
        }
        edges.extend(chosen.into_iter().map(|old| (old, new)));
    }
    edges
}
