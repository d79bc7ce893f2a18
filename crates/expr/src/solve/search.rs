//! The search: splits on choices until a branch is contradictory or gives an example.
//!
//! A list is a few slots and a size. `exists` is met by a slot in use or by the next one, which stands for all the
//! others; `all` is applied to each slot in use; and a list longer than its slots repeats the last.

use std::cell::Cell;

use super::branch::Branch;
use super::complete::complete;
use super::goal::{Goal, Outcome};
use super::model::Model;
use super::place::{ARGS, Place};
use super::strings::Strings;
use super::theory::Theory;
use super::translate::Translator;
use super::{Example, Fuel, Query, Stuck, Want};
use crate::expr::node::Node;
use crate::params::ROOT;

const MAX_STEPS: usize = 400_000;
const MAX_SPLITS: usize = 256;
pub(super) const MAX_FREE_SLOTS: usize = 16;
/// Examples that the real evaluator turns down, before the search gives up.
const MAX_MISSES: usize = 16;

pub(super) struct Search<'a> {
    query: &'a Query<'a>,
    translator: Translator<'a>,
    strings: Strings,
    /// Examples that meet every goal, but not the real requirements.
    pub misses: Vec<Example>,
}

impl<'a> Search<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        Self {
            query,
            translator: Translator::new(query, Fuel::new(MAX_STEPS)),
            strings: Strings::new(),
            misses: Vec::new(),
        }
    }

    pub fn opaque(&self) -> impl Iterator<Item = &'a Node> {
        self.translator.places.opaque.iter().map(|(node, ..)| *node)
    }

    /// With `errors` off, each requirement must be met by a plain true or false.
    pub fn run(&mut self, errors: bool) -> Result<Example, Stuck> {
        let mut agenda = vec![self.translator.fits(ARGS, ROOT)];
        for (expr, want) in &self.query.require {
            let wanted = Outcome { value: *want != Want::NotTrue, or_error: errors && *want != Want::True };
            agenda.push(self.translator.outcome(expr.node(), &[], wanted));
        }
        agenda.reverse();
        loop {
            self.translator.places.repinned = false;
            match self.explore(Branch { agenda: agenda.clone(), ..Branch::default() }, 0) {
                Err(Stuck::Impossible) if self.translator.places.repinned => {}
                result => return result,
            }
        }
    }

    fn explore(&mut self, mut branch: Branch<'a>, splits: usize) -> Result<Example, Stuck> {
        loop {
            if !branch.settle(&mut self.translator) {
                return Err(Stuck::Impossible);
            }
            let effort = branch.places.len() + branch.texts.len() + branch.holes.len() + branch.orders.len();
            if !self.translator.fuel.spend(effort) || splits > MAX_SPLITS || self.misses.len() >= MAX_MISSES {
                return Err(Stuck::Unknown);
            }
            let theory = Theory::check(&branch, &self.translator.places, &mut self.strings, &self.translator.fuel)?;
            if !branch.choices.is_empty() || !branch.exists.is_empty() {
                return self.split(branch, splits);
            }
            let numbers = theory.numbers(&mut self.strings, &self.translator.fuel)?;
            if !complete(&mut branch, &theory.collections(&numbers), &mut self.translator)? {
                let texts = theory.texts(&numbers, &mut self.strings, &self.translator.fuel)?;
                let model = Model { branch: &branch, places: &self.translator.places, theory: &theory, numbers, texts };
                let example = model.example().ok_or(Stuck::Unknown)?;
                return self.query.confirm(&example).map(|(example, _)| example).ok_or_else(|| {
                    self.misses.push(example);
                    Stuck::Unknown
                });
            }
        }
    }

    fn split(&mut self, mut branch: Branch<'a>, splits: usize) -> Result<Example, Stuck> {
        let slots = |range: Place| branch.get(range).map_or(0, |assumed| assumed.slots);
        let choices = branch.choices.iter().map(|choice| (choice.failures.get(), choice.alternatives.len()));
        let exists = branch.exists.iter().map(|(range, body)| (body.failures.get(), slots(*range) + 1));
        let urgency = |(failures, width): (usize, usize)| std::cmp::Reverse((failures + 1) * 1024 / width);
        let index =
            choices.chain(exists).enumerate().min_by_key(|(_, item)| urgency(*item)).map_or(0, |(index, _)| index);

        let Some(index) = index.checked_sub(branch.choices.len()) else {
            let choice = branch.choices.remove(index);
            return self.try_each(&branch, &choice.alternatives, &choice.failures, splits);
        };
        let used = slots(branch.exists[index].0);
        let (range, body) = branch.exists.remove(index);
        let room = used < self.translator.places.infos[range].pinned + MAX_FREE_SLOTS;
        let alternatives: Vec<_> =
            (0..used + usize::from(room)).map(|slot| self.translator.instance(range, &body, slot)).collect();
        self.try_each(&branch, &alternatives, &body.failures, splits)
            .map_err(|stuck| if room { stuck } else { Stuck::Unknown })
    }

    fn try_each(
        &mut self,
        branch: &Branch<'a>,
        goals: &[Goal<'a>],
        failures: &Cell<usize>,
        splits: usize,
    ) -> Result<Example, Stuck> {
        let mut stuck = Stuck::Impossible;
        let before = self.translator.fuel.left();
        for goal in goals {
            if !self.translator.fuel.spend(1) {
                return Err(Stuck::Unknown);
            }
            if branch.verdict(goal, &self.translator) != Some(false) {
                match self.explore(Branch { agenda: vec![goal.clone()], ..branch.clone() }, splits + 1) {
                    Ok(example) => return Ok(example),
                    Err(Stuck::Unknown) => stuck = Stuck::Unknown,
                    Err(Stuck::Impossible) => {}
                }
            }
        }
        // A quick failure lies close to the cause, and a slow one only inherits it.
        let spent = before - self.translator.fuel.left();
        failures.update(|failures| failures + 1 + 1024 / (spent + 16));
        Err(stuck)
    }
}
