//! What becomes of each entry of a list or map, before any text is touched.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::align::align;
use crate::render::Entry;
use crate::tree::Node;
use crate::value;

pub(super) enum Fate<'v> {
    /// The entry stays, and its value goes from the first to the second.
    Keep(&'v Value, &'v Value),
    /// A merge key that still brings in the right entries.
    KeepMerge,
    Drop,
    /// New entries take its place.
    Swap(Vec<Entry<'v>>),
}

pub(super) struct Plan<'v> {
    pub fates: Vec<Fate<'v>>,
    /// The new entries that go before each old one and, last, after them all. They never border a dropped one.
    pub added: Vec<Vec<Entry<'v>>>,
}

impl<'v> Plan<'v> {
    fn dropping(count: usize) -> Self {
        Self { fates: (0..count).map(|_| Fate::Drop).collect(), added: vec![Vec::new(); count + 1] }
    }

    pub fn stays(&self, index: usize) -> bool {
        !matches!(self.fates[index], Fate::Drop)
    }

    /// Puts entries after the old one before `index`, in place of the next if that is dropped.
    fn add(&mut self, index: usize, entries: Vec<Entry<'v>>) {
        match self.fates.get_mut(index) {
            _ if entries.is_empty() => {}
            Some(fate @ Fate::Drop) => *fate = Fate::Swap(entries),
            _ => self.added[index] = entries,
        }
    }

    pub fn list(old: &'v [Value], new: &'v [Value]) -> Self {
        let mut plan = Self::dropping(old.len());
        let mut from = (0, 0);
        for (i, j) in align(old, new).into_iter().chain([(old.len(), new.len())]) {
            if let Some(fate) = plan.fates.get_mut(i) {
                *fate = Fate::Keep(&old[i], &new[j]);
            }
            plan.add(from.0, new[from.1..j].iter().map(|value| Entry { key: None, value }).collect());
            from = (i + 1, j + 1);
        }
        plan
    }

    /// `stale` holds the anchors that no longer mean what they did.
    pub fn map(
        entries: &[(Node, Node)],
        old: &'v Map<String, Value>,
        new: &'v Map<String, Value>,
        stale: &HashSet<usize>,
    ) -> Self {
        let mut plan = Self::dropping(entries.len());
        let is_stale = |node: &Node| node.alias && stale.contains(&node.anchor);
        let mut written = HashMap::new();
        let mut merge = None;
        for (index, (key, value)) in entries.iter().enumerate().filter(|(_, (key, _))| !is_stale(key)) {
            if key.is_merge_key() {
                let inherited = value::inherited(value).unwrap_or_default();
                if inherited.keys().all(|name| new.contains_key(name)) && !value.merge_sources().iter().any(is_stale) {
                    plan.fates[index] = Fate::KeepMerge;
                    merge = Some((index, inherited));
                }
            } else if let Some(name) = key.name()
                && let (Some(old), Some(new)) = (old.get(name), new.get(name))
            {
                plan.fates[index] = Fate::Keep(old, new);
                written.insert(name, index);
            }
        }
        let mut groups = vec![Vec::new(); entries.len() + 1];
        let mut place = 0;
        for (name, value) in new {
            if let Some(index) = written.get(name.as_str()) {
                place = index + 1;
                continue;
            }
            let offered = merge.as_ref().and_then(|(index, inherited)| Some((*index, inherited.get(name)?)));
            place = offered.map_or(place, |(index, _)| place.max(index + 1));
            if offered.is_none_or(|(_, inherited)| inherited != value) {
                groups[place].push(Entry { key: Some(name.as_str()), value });
            }
        }
        for (place, group) in groups.into_iter().enumerate() {
            plan.add(place, group);
        }
        plan
    }
}
