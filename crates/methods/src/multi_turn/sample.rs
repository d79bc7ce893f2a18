//! An order in which any first part is a fair sample.

use indexmap::IndexMap;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::Sequence;

/// Shuffled, with each group, one turn and many, each tool and each cell spread evenly from start to end.
pub fn stratified(mut sequences: Vec<Sequence>, seed: u64) -> Vec<Sequence> {
    sequences.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let class = |sequence: &Sequence| (sequence.group, !sequence.is_benign() && sequence.turns().len() == 1);
    let by_cell = spread(sequences, |sequence| (class(sequence), sequence.tool.clone(), sequence.cell));
    let by_tool = spread(by_cell, |sequence| (class(sequence), sequence.tool.clone()));
    spread(by_tool, class)
}

/// Each stratum keeps its order, and has its first item at the start.
fn spread<K: std::hash::Hash + Eq>(items: Vec<Sequence>, stratum: impl Fn(&Sequence) -> K) -> Vec<Sequence> {
    let mut strata: IndexMap<K, Vec<Sequence>> = IndexMap::new();
    items.into_iter().for_each(|item| strata.entry(stratum(&item)).or_default().push(item));
    let placed = |items: Vec<Sequence>| {
        let size = items.len() as f64;
        items.into_iter().enumerate().map(move |(index, item)| (index as f64 / size, item))
    };
    let mut all: Vec<(f64, Sequence)> = strata.into_values().flat_map(placed).collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all.into_iter().map(|(_, item)| item).collect()
}
