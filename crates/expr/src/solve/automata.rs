//! Breadth-first search of the product of several patterns' automata.

use std::collections::{BTreeSet, HashMap, HashSet};

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::util::start;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::strings::Spec;
use super::{Fuel, Stuck};
use crate::pattern::Pattern;

/// Fuel for working out a transition of one automaton, and for setting one up. Following a known transition costs 1.
const STEP_COST: usize = 8;
const SETUP_COST: usize = 2000;

/// A shortest string of an allowed length that each pattern matches or doesn't, as wanted.
pub(super) fn shortest(patterns: &[(Pattern, bool)], spec: &Spec, fuel: &Fuel) -> Result<String, Stuck> {
    if spec.shortest > spec.longest {
        return Err(Stuck::Impossible);
    }
    if !fuel.spend(SETUP_COST * (patterns.len() + 1)) {
        return Err(Stuck::Unknown);
    }
    let mut product = Product::new(patterns, fuel).ok_or(Stuck::Unknown)?;
    // Up to here, reaching a state again at a greater length may open new possibilities.
    let horizon = spec.skipped_lengths.iter().map(|length| length.saturating_add(1)).fold(spec.shortest, usize::max);
    // Each state reached, with the entry that it came from and the character between them.
    let mut trail = vec![(0, 0, ' ')];
    let mut layer = 0..1;
    let mut seen_at = vec![Some(0)];
    for length in 0..=spec.longest {
        let accepting = |entry: &usize| product.accepting[trail[*entry].0];
        if let Some(last) = layer.clone().find(accepting).filter(|_| spec.allows_length(length)) {
            let entries = std::iter::successors(Some(last), |entry| Some(trail[*entry].1)).take(length);
            let reversed: Vec<_> = entries.map(|entry| trail[entry].2).collect();
            return Ok(reversed.into_iter().rev().collect());
        }
        let stamp = Some((length + 1).min(horizon));
        for entry in layer.clone() {
            for (c, next) in product.edges(trail[entry].0).ok_or(Stuck::Unknown)? {
                seen_at.resize(seen_at.len().max(next + 1), None);
                if std::mem::replace(&mut seen_at[*next], stamp) != stamp {
                    trail.push((*next, entry, *c));
                }
            }
        }
        layer = layer.end..trail.len();
        if layer.is_empty() {
            break;
        }
    }
    Err(Stuck::Impossible)
}

/// Where one automaton stands: still reading, or certain whether the pattern matches.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Progress {
    At(LazyStateID),
    Matched(bool),
}

struct Product<'a> {
    automata: Vec<(&'a DFA, Cache, bool)>,
    alphabet: Vec<char>,
    states: Vec<Vec<Progress>>,
    numbers: HashMap<Vec<Progress>, usize>,
    accepting: Vec<bool>,
    edges: Vec<Option<Vec<(char, usize)>>>,
    fuel: &'a Fuel,
}

impl<'a> Product<'a> {
    fn new(patterns: &'a [(Pattern, bool)], fuel: &'a Fuel) -> Option<Self> {
        let mut automata = Vec::new();
        let mut first = Vec::new();
        for (pattern, wanted) in patterns {
            let dfa = pattern.dfa()?;
            let mut cache = dfa.create_cache();
            first.push(Progress::At(dfa.start_state(&mut cache, &start::Config::new()).ok()?));
            automata.push((dfa, cache, *wanted));
        }
        let alphabet = alphabet(patterns.iter().map(|(pattern, _)| pattern.hir()));
        let (states, accepting, edges) = Default::default();
        let mut product = Self { automata, alphabet, states, numbers: HashMap::new(), accepting, edges, fuel };
        product.number(&first)?;
        Some(product)
    }

    fn number(&mut self, state: &[Progress]) -> Option<usize> {
        if let Some(number) = self.numbers.get(state) {
            return Some(*number);
        }
        let mut accepting = true;
        for ((dfa, cache, wanted), progress) in self.automata.iter_mut().zip(state) {
            if let Progress::At(at) = progress {
                accepting &= dfa.next_eoi_state(cache, *at).ok()?.is_match() == *wanted;
            }
        }
        self.numbers.insert(state.into(), self.states.len());
        self.states.push(state.into());
        self.accepting.push(accepting);
        self.edges.push(None);
        Some(self.states.len() - 1)
    }

    /// The states that follow this one and may yet accept, each by its plainest character.
    fn edges(&mut self, from: usize) -> Option<&[(char, usize)]> {
        if self.edges[from].is_none() {
            self.fuel.spend(STEP_COST * self.alphabet.len() * self.automata.len()).then_some(())?;
            let mut edges: Vec<(char, usize)> = Vec::new();
            let mut next = Vec::new();
            for index in 0..self.alphabet.len() {
                let c = self.alphabet[index];
                next.clone_from(&self.states[from]);
                if self.advance(&mut next, c)? {
                    let to = self.number(&next)?;
                    if edges.iter().all(|(_, known)| *known != to) {
                        edges.push((c, to));
                    }
                }
            }
            self.edges[from] = Some(edges);
        }
        self.edges[from].as_deref().filter(|edges| self.fuel.spend(edges.len() + 4))
    }

    /// False if some pattern is now certain to come out the wrong way.
    fn advance(&mut self, state: &mut [Progress], c: char) -> Option<bool> {
        for ((dfa, cache, wanted), progress) in self.automata.iter_mut().zip(state) {
            for (index, byte) in c.encode_utf8(&mut [0; 4]).bytes().enumerate() {
                let Progress::At(at) = *progress else { break };
                let next = dfa.next_state(cache, at, byte).ok()?;
                // A match shows one byte late, and one that ends inside a character doesn't count.
                *progress = match next {
                    _ if index == 0 && next.is_match() => Progress::Matched(true),
                    _ if next.is_dead() => Progress::Matched(false),
                    _ => Progress::At(next),
                };
            }
            if *progress == Progress::Matched(!*wanted) {
                return Some(false);
            }
        }
        Some(true)
    }
}

/// One character from each set that the patterns can't tell apart, plainest first.
fn alphabet<'a>(patterns: impl Iterator<Item = &'a Hir>) -> Vec<char> {
    let mut literals = BTreeSet::new();
    let mut classes = BTreeSet::new();
    let mut pending: Vec<_> = patterns.collect();
    while let Some(hir) = pending.pop() {
        match hir.kind() {
            HirKind::Literal(literal) => literals.extend(String::from_utf8_lossy(&literal.0).chars()),
            HirKind::Class(Class::Unicode(class)) => {
                classes.insert(class.iter().map(|r| (r.start(), r.end())).collect());
            }
            HirKind::Class(Class::Bytes(class)) => {
                classes.insert(class.iter().map(|r| (r.start().into(), r.end().into())).collect());
            }
            HirKind::Look(regex_syntax::hir::Look::Start | regex_syntax::hir::Look::End) => {}
            HirKind::Look(_) => {
                literals.extend(['\n', '\r']);
                classes.insert(vec![('0', '9'), ('A', 'Z'), ('_', '_'), ('a', 'z')]);
            }
            kind => pending.extend(kind.subs()),
        }
    }
    let after = |c: char| (c..=char::MAX).nth(1);
    let edges = classes.iter().flatten().copied().chain(literals.iter().map(|c| (*c, *c)));
    let beyond_ascii = edges.flat_map(|(first, last)| [Some(first), after(last)]).flatten().filter(|c| !c.is_ascii());
    let plainest = ('a'..='z').chain('0'..='9').chain('A'..='Z').chain(".-_/".chars()).chain(' '..='~');
    let mut seen = HashSet::new();
    let is_new = |c: &char| {
        let within = |class: &Vec<(char, char)>| {
            class.get(class.partition_point(|range| range.1 < *c)).is_some_and(|range| range.0 <= *c)
        };
        literals.contains(c) && seen.insert((Some(*c), Vec::new()))
            || !literals.contains(c) && seen.insert((None, classes.iter().map(within).collect()))
    };
    plainest.chain(['é', '\n']).chain('\0'..' ').chain(['\x7f', '\u{80}']).chain(beyond_ascii).filter(is_new).collect()
}
