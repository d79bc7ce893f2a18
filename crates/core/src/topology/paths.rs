//! The metrics that need the shortest paths between all pairs. One search serves 64 sources, with a bit for each.

use rayon::prelude::*;

use super::Graph;

const SOURCES: usize = u64::BITS as usize;

pub(super) struct Paths {
    /// The mean of 1 / distance over ordered pairs. A pair with no path adds 0.
    pub(super) efficiency: f64,
    /// The share of ordered pairs that have a path.
    pub(super) connected: f64,
    /// For each set of attackers, the share of ordered pairs with a shortest path that has one anywhere but at its end.
    pub(super) vulnerability: Vec<f64>,
}

#[derive(Default)]
struct Counts {
    closeness: f64,
    connected: u64,
    vulnerable: Vec<u64>,
}

pub(super) fn paths(graph: &Graph, sets: &[Vec<usize>]) -> Paths {
    let n = graph.agents();
    let mut sets_of = vec![Vec::new(); n];
    for (set, attackers) in sets.iter().enumerate() {
        attackers.iter().for_each(|&attacker| sets_of[attacker].push(set));
    }
    let batches = (0..n.div_ceil(SOURCES)).into_par_iter();
    let counts: Vec<Counts> = batches.map(|batch| search(graph, batch * SOURCES, &sets_of, sets.len())).collect();
    let share = |of: &dyn Fn(&Counts) -> f64| counts.iter().map(of).sum::<f64>() / (n * (n - 1)) as f64;
    Paths {
        efficiency: share(&|counts| counts.closeness),
        connected: share(&|counts| counts.connected as f64),
        vulnerability: (0..sets.len()).map(|set| share(&|counts| counts.vulnerable[set] as f64)).collect(),
    }
}

/// A breadth-first search from the sources that start at `first`.
fn search(graph: &Graph, first: usize, sets_of: &[Vec<usize>], sets: usize) -> Counts {
    let n = graph.agents();
    let mut counts = Counts { vulnerable: vec![0; sets], ..Counts::default() };
    // By agent, the sources that have reached it, and those that reach it in this step.
    let (mut seen, mut arriving) = (vec![0u64; n], vec![0u64; n]);
    // By agent and set, the sources that have a shortest path to it past an attacker.
    let mut tainted = vec![0u64; n * sets];
    let mut front: Vec<(usize, u64)> = (first..n.min(first + SOURCES)).map(|at| (at, 1 << (at - first))).collect();
    front.iter().for_each(|&(agent, source)| seen[agent] = source);
    let (mut next, mut carried, mut distance) = (Vec::new(), vec![0; sets], 0.0);
    while !front.is_empty() {
        for (agent, sources) in front.drain(..) {
            carried.iter_mut().zip(&tainted[agent * sets..]).for_each(|(carried, own)| *carried = own & sources);
            sets_of[agent].iter().for_each(|&set| carried[set] = sources);
            let is_tainted = carried.iter().any(|&sources| sources != 0);
            for listener in graph.listeners(agent).iter().map(|&listener| listener as usize) {
                let new = sources & !seen[listener];
                if new == 0 {
                    continue;
                } else if arriving[listener] == 0 {
                    next.push(listener);
                }
                arriving[listener] |= new;
                if is_tainted {
                    tainted[listener * sets..].iter_mut().zip(&carried).for_each(|(own, past)| *own |= past & new);
                }
            }
        }
        let mut pairs = 0;
        for agent in next.drain(..) {
            let sources = std::mem::take(&mut arriving[agent]);
            seen[agent] |= sources;
            pairs += sources.count_ones();
            front.push((agent, sources));
        }
        distance += 1.0;
        counts.closeness += f64::from(pairs) / distance;
        counts.connected += u64::from(pairs);
    }
    for of_agent in tainted.chunks(sets.max(1)) {
        counts.vulnerable.iter_mut().zip(of_agent).for_each(|(sum, sources)| *sum += u64::from(sources.count_ones()));
    }
    counts
}
