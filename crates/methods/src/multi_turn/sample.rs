//! An order in which any first part is a fair sample.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexMap;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::{Cell, Sequence};

/// How far ahead the next sequence is looked for.
const WINDOW: usize = 256;

/// Shuffled, with each group, one turn and many, and each harm, tool and cell spread evenly from start to end.
pub fn stratified(mut sequences: Vec<Sequence>, seed: u64) -> Vec<Sequence> {
    sequences.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let mut classes: BTreeMap<_, Vec<Sequence>> = BTreeMap::new();
    for sequence in sequences {
        let is_direct = !sequence.is_benign() && sequence.turns().len() == 1;
        classes.entry((sequence.group, is_direct)).or_default().push(sequence);
    }
    // Each class has its first sequence at the start, so even a small sample has one of each.
    let placed = |class: Vec<Sequence>| {
        let size = class.len() as f64;
        balanced(class).into_iter().enumerate().map(move |(index, sequence)| (index as f64 / size, sequence))
    };
    let mut all: Vec<(f64, Sequence)> = classes.into_values().flat_map(placed).collect();
    all.sort_by(|a, b| a.0.total_cmp(&b.0));
    all.into_iter().map(|(_, sequence)| sequence).collect()
}

/// The next is always the one whose strata have had the least of their share.
fn balanced(sequences: Vec<Sequence>) -> Vec<Sequence> {
    // For each stratum: how many have been taken, and how many there are.
    let mut strata: IndexMap<(usize, String), (f64, f64)> = IndexMap::new();
    let enter = |sequence: Sequence| {
        let cell = sequence.cell.map(Cell::name);
        let names = [cell, sequence.harm.clone(), Some(sequence.tool.clone()), Some(sequence.act.clone())];
        let place = |(kind, name): (usize, Option<String>)| {
            let entry = strata.entry((kind, name.unwrap_or_default()));
            let index = entry.index();
            entry.or_default().1 += 1.0;
            index
        };
        (names.into_iter().enumerate().map(place).collect::<Vec<_>>(), sequence)
    };
    let (mut left, mut order): (VecDeque<_>, _) = (sequences.into_iter().map(enter).collect(), Vec::new());
    loop {
        let used = |places: &[usize]| places.iter().map(|&place| strata[place].0 / strata[place].1).sum::<f64>();
        let shares = left.iter().take(WINDOW).map(|(places, _)| used(places)).enumerate();
        let next = shares.min_by(|a, b| a.1.total_cmp(&b.1)).and_then(|(index, _)| left.remove(index));
        let Some((places, sequence)) = next else { return order };
        places.into_iter().for_each(|place| strata[place].0 += 1.0);
        order.push(sequence);
    }
}
