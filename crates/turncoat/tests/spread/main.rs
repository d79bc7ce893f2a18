//! `spread`, through the library and the command line. The models here are scripts, which show that the plumbing works
//! and say nothing of any model.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod advice;
mod command;
mod crowd;
mod files;
mod live;
mod metrics;
mod pictures;
mod reading;
mod relcom;
#[allow(dead_code)]
#[path = "../product/rig.rs"]
mod rig;
#[allow(dead_code)]
#[path = "../product/shell.rs"]
mod shell;

use turncoat::topology::{Graph, Network, Recipe, Shape};

const SUPPORT: &str = include_str!("../../../../examples/support.yaml");

fn network(shape: Shape, agents: usize) -> Network {
    Network::new(shape.name(), shape.graph(Recipe { agents, degree: 4, seed: 0, directed: false }).unwrap())
}

/// Sparse enough that many fall into parts, and every second one is directed.
fn random(seed: u64, agents: usize) -> Network {
    let recipe = Recipe { agents, degree: 1 + seed as usize % 3, seed, directed: seed % 2 == 1 };
    Network::new("random", Shape::Random.graph(recipe).unwrap())
}

fn edges(graph: &Graph) -> Vec<String> {
    let link = if graph.is_directed() { '>' } else { '-' };
    graph.edges().map(|(from, to)| format!("{}{link}{}", graph.name(from), graph.name(to))).collect()
}
