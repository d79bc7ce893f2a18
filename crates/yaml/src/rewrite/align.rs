//! Decides which elements of a changed list are the same ones as before.

use std::collections::{HashMap, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde_json::Value;

/// How far ahead an edited element is looked for.
const REACH: usize = 16;

/// Pairs of an old and a new index, rising on both sides: equal elements first, then those that look edited.
pub(super) fn align(old: &[Value], new: &[Value]) -> Vec<(usize, usize)> {
    let head = old.iter().zip(new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (old_end, new_end) = (old.len() - tail, new.len() - tail);

    let mut places: HashMap<u64, VecDeque<usize>> = HashMap::new();
    for (index, value) in new.iter().enumerate().take(new_end).skip(head) {
        places.entry(fingerprint(value)).or_default().push_back(index);
    }
    let equal: Vec<_> =
        (head..old_end).filter_map(|i| Some((i, places.get_mut(&fingerprint(&old[i]))?.pop_front()?))).collect();

    let mut pairs: Vec<_> = (0..head).map(|i| (i, i)).collect();
    let mut from = (head, head);
    for (i, j) in longest_rising(&equal) {
        pairs.extend(edited(old, from.0..i, new, from.1..j));
        pairs.push((i, j));
        from = (i + 1, j + 1);
    }
    pairs.extend(edited(old, from.0..old_end, new, from.1..new_end));
    pairs.extend((old_end..old.len()).zip(new_end..));
    pairs
}

fn fingerprint(value: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The longest run of pairs whose second halves rise. Unlike a shortest-edit diff, it is O(n log n) for any change.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    let mut ends: Vec<usize> = Vec::new();
    let mut previous = Vec::with_capacity(pairs.len());
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].1 < pair.1);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut run: Vec<_> = std::iter::successors(ends.last().copied(), |i| previous[*i]).map(|i| pairs[i]).collect();
    run.reverse();
    run
}

/// Pairs up what lies between two equal elements.
fn edited(old: &[Value], olds: Range<usize>, new: &[Value], mut news: Range<usize>) -> Vec<(usize, usize)> {
    if olds.len() == 1 && news.len() == 1 {
        return vec![(olds.start, news.start)];
    }
    let mut pairs = Vec::new();
    for i in olds.clone() {
        let best = news.clone().take(REACH).map(|j| (likeness(&old[i], &new[j]), j)).rev().max_by_key(|found| found.0);
        let Some((score, j)) = best.filter(|(score, _)| *score > 0) else { continue };
        if !(i + 1..olds.end).take(REACH).any(|later| likeness(&old[later], &new[j]) > score) {
            pairs.push((i, j));
            news.start = j + 1;
        }
    }
    pairs
}

fn likeness(old: &Value, new: &Value) -> usize {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => old.iter().filter(|(k, v)| new.get(*k) == Some(v)).count(),
        (Value::Array(old), Value::Array(new)) => {
            old.iter().take(REACH).filter(|item| new.iter().take(REACH).any(|other| other == *item)).count()
        }
        _ => 0,
    }
}
