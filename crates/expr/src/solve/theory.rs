//! Decides whether a branch's literals can all hold, and picks values that make them.

use serde_json::Value;

use super::branch::Branch;
use super::goal::{Link, Quantity, Relation};
use super::numbers::{Range, System, Variable};
use super::place::{ARGS, Place, Places};
use super::predicates::{EACH_TYPE, PLAIN_DEPTH};
use super::strings::{Spec, Strings, Test};
use super::{Fuel, Stuck};
use crate::number::Num;
use crate::types::Types;

/// Fuel for one request to the string solver, which has its own for automata.
const WORD_COST: usize = 16;
/// Further values to try for a string that must start, end or contain another.
const TRIES_FOR_A_LINK: usize = 6;

/// A set of places that hold the same string.
struct Text<'a> {
    place: Place,
    spec: Spec,
    hint: Option<&'a str>,
    /// The variable for its length.
    length: usize,
}

pub(super) struct Theory<'a> {
    /// For each place, the first of those that are equal to it.
    pub class: Vec<Place>,
    /// For each place, the one type that it has in an example.
    pub types: Vec<Types>,
    quantities: Vec<Quantity>,
    system: System,
    texts: Vec<Text<'a>>,
    /// These two refer to `texts` by index.
    different: Vec<(usize, usize)>,
    links: Vec<Link>,
}

impl<'a> Theory<'a> {
    /// Fails only with a proof. What it can't decide comes up again when values are picked.
    pub fn check(branch: &Branch<'a>, places: &Places<'a>, strings: &mut Strings, fuel: &Fuel) -> Result<Self, Stuck> {
        let mut class: Vec<_> = (0..branch.places.len()).collect();
        for (a, b, _) in branch.same.iter().filter(|(.., same)| *same) {
            let (keep, merge) = (class[*a].min(class[*b]), class[*a].max(class[*b]));
            class.iter_mut().filter(|class| **class == merge).for_each(|class| *class = keep);
        }
        if branch.same.iter().any(|(a, b, same)| !same && class[*a] == class[*b]) {
            return Err(Stuck::Impossible);
        }
        let types =
            branch.places.iter().map(|assumed| assumed.map_or(Types::ABSENT, |assumed| plainest(assumed.types)));
        let (quantities, system, texts, different, links) = Default::default();
        let mut theory = Self { class, types: types.collect(), quantities, system, texts, different, links };
        theory.gather_numbers(branch, places)?;
        theory.gather_texts(branch, places);
        theory.follow_links()?;

        let refuted =
            |result: Option<Stuck>| if result == Some(Stuck::Impossible) { Err(Stuck::Impossible) } else { Ok(()) };
        fuel.spend(theory.system.edges.len().pow(2));
        refuted(theory.system.check(&mut |variable, from| theory.least_length(variable, from, strings)).err())?;
        for text in &theory.texts {
            refuted(strings.word(&text.spec, text.hint).err())?;
        }
        if !theory.different.is_empty() {
            let order: Vec<_> = (0..theory.texts.len()).filter(|text| theory.rivals(*text).next().is_some()).collect();
            refuted(theory.assign(&order, &mut vec![None; theory.texts.len()], None, strings, fuel).err())?;
        }
        Ok(theory)
    }

    fn variable(&mut self, quantity: Quantity) -> usize {
        self.find(quantity).unwrap_or_else(|| {
            self.quantities.push(self.canonical(quantity));
            let integer = matches!(quantity, Quantity::Size(_));
            self.system.variables.push(Variable {
                range: Range::ALL,
                integer,
                holes: Vec::new(),
                preferred: Vec::new(),
            });
            self.quantities.len() - 1
        })
    }

    pub fn find(&self, quantity: Quantity) -> Option<usize> {
        let quantity = self.canonical(quantity);
        self.quantities.iter().position(|known| *known == quantity)
    }

    fn canonical(&self, quantity: Quantity) -> Quantity {
        match quantity {
            Quantity::Size(place) => Quantity::Size(self.class[place]),
            Quantity::Rank(place) => Quantity::Rank(self.class[place]),
            other => other,
        }
    }

    fn gather_numbers(&mut self, branch: &Branch<'a>, places: &Places<'a>) -> Result<(), Stuck> {
        // Arguments pick their values first, and facts fit round them.
        let mut mentioned: Vec<_> =
            (0..branch.places.len()).filter_map(|place| Some((place, branch.get(place)?))).collect();
        mentioned.sort_by_key(|(place, _)| places.infos[*place].root != ARGS);
        for (place, assumed) in mentioned {
            let (info, types) = (&places.infos[place], self.types[place]);
            let (quantity, range) = match types {
                Types::NUMBER => (Quantity::Value(place), assumed.value),
                Types::STRING | Types::LIST | Types::MAP => (Quantity::Size(place), assumed.size),
                _ => continue,
            };
            let index = self.variable(quantity);
            let variable = &mut self.system.variables[index];
            variable.integer |= assumed.integer;
            if !variable.range.intersect(&range) {
                return Err(Stuck::Impossible);
            }
            let hinted = info.hint.and_then(|hint| Num::of(hint).or_else(|| Some(hint.as_array()?.len().into())));
            let empty =
                types == Types::MAP || (types == Types::LIST && (info.root != ARGS || info.depth > PLAIN_DEPTH));
            variable.preferred.extend(hinted.into_iter().chain(empty.then_some(Num::ZERO)));
        }
        for (low, high, strict) in &branch.orders {
            let edge = (self.variable(*low), self.variable(*high), *strict);
            self.system.edges.push(edge);
        }
        for (quantity, hole) in &branch.holes {
            let index = self.variable(*quantity);
            self.system.variables[index].holes.push(*hole);
        }
        self.system.variables.iter_mut().for_each(|variable| variable.holes.sort_unstable());
        Ok(())
    }

    fn gather_texts(&mut self, branch: &Branch<'a>, places: &Places<'a>) {
        for (length, quantity) in self.quantities.iter().enumerate() {
            let Quantity::Size(place) = *quantity else { continue };
            if self.types[place] == Types::STRING {
                let variable = &self.system.variables[length];
                let (shortest, longest) = variable.range.counts();
                let skipped_lengths = variable.holes.iter().filter_map(|hole| hole.as_usize()).collect();
                let tests = branch.texts.iter().filter(|(at, ..)| self.class[*at] == place);
                let tests = tests.map(|(_, test, wanted)| (test.clone(), *wanted)).collect();
                let mut members = (place..self.class.len()).filter(|member| self.class[*member] == place);
                let hint = members.find_map(|member| places.infos[member].hint.and_then(Value::as_str));
                self.texts.push(Text { place, spec: Spec { tests, shortest, longest, skipped_lengths }, hint, length });
            }
        }
        let unequal = branch.same.iter().filter(|(.., same)| !same);
        self.different = unequal.filter_map(|(a, b, _)| Some((self.text(*a)?, self.text(*b)?))).collect();
        let link = |link: &Link| Some(Link { left: self.text(link.left)?, right: self.text(link.right)?, ..*link });
        self.links = branch.links.iter().filter_map(link).collect();
    }

    pub fn text(&self, place: Place) -> Option<usize> {
        self.texts.iter().position(|text| text.place == self.class[place])
    }

    /// Draws the simple consequences of one string's starting, ending or containing another.
    fn follow_links(&mut self) -> Result<(), Stuck> {
        for Link { relation, left, right, holds } in self.links.iter().copied() {
            let implies =
                |other: Relation| other == relation || (other == Relation::Contains && relation != Relation::Before);
            let denied =
                |other: &Link| !other.holds && (other.left, other.right) == (left, right) && implies(other.relation);
            if if holds { self.links.iter().any(denied) } else { left == right } {
                return Err(Stuck::Impossible);
            }
            let only = |text: usize| {
                let mut listed = self.texts[text].spec.listed()?;
                listed.next().filter(|_| listed.next().is_none())
            };
            let for_right = only(left).map(|left| (Test::right_of(relation, left), holds));
            let mut for_left: Vec<_> =
                only(right).map(|right| (Test::left_of(relation, right), holds)).into_iter().collect();
            for test in self.texts[right].spec.required().filter(|_| holds && relation != Relation::Before) {
                match (relation, test) {
                    (Relation::StartsWith, Test::StartsWith(_)) | (Relation::EndsWith, Test::EndsWith(_)) => {
                        for_left.push((test.clone(), true));
                    }
                    (_, Test::StartsWith(part) | Test::EndsWith(part) | Test::Contains(part)) => {
                        for_left.push((Test::Contains(part.clone()), true));
                    }
                    _ => {}
                }
            }
            for (text, test) in for_left.into_iter().map(|test| (left, test)).chain(for_right.map(|test| (right, test)))
            {
                if !self.texts[text].spec.tests.contains(&test) {
                    self.texts[text].spec.tests.push(test);
                }
            }
        }
        Ok(())
    }

    /// A length that is compared with another unknown can only be one that its string can have.
    fn least_length(&self, variable: usize, from: Num, strings: &mut Strings) -> Option<Num> {
        match (self.texts.iter().find(|text| text.length == variable), from.as_usize()) {
            (Some(text), Some(from)) if self.system.is_linked(variable) => {
                strings.least_length(&text.spec, from).map(Num::from)
            }
            _ => Some(from),
        }
    }

    /// A value for each variable.
    pub fn numbers(&self, strings: &mut Strings, fuel: &Fuel) -> Result<Vec<Num>, Stuck> {
        let mut system = self.system.clone();
        for text in self.texts.iter().filter(|text| self.system.is_linked(text.length)) {
            let word = strings.word(&text.spec, text.hint).ok();
            system.variables[text.length].preferred.extend(word.map(|word| Num::from(word.chars().count())));
        }
        system
            .plain(&mut |variable, from| if fuel.spend(1) { self.least_length(variable, from, strings) } else { None })
            .map_err(|_| Stuck::Unknown)
    }

    /// Each list and map, with its type and the size that it has in an example.
    pub fn collections(&self, numbers: &[Num]) -> Vec<(Place, Types, usize)> {
        let places = self.types.iter().copied().enumerate().filter(|(_, types)| types.meets(Types::COLLECTION));
        places.map(|(place, types)| (place, types, self.size(place, numbers))).collect()
    }

    pub fn size(&self, place: Place, numbers: &[Num]) -> usize {
        self.find(Quantity::Size(place)).map_or(0, |variable| numbers[variable].as_usize().unwrap_or(usize::MAX))
    }

    /// A value for each string.
    pub fn texts(&self, numbers: &[Num], strings: &mut Strings, fuel: &Fuel) -> Result<Vec<Option<String>>, Stuck> {
        let mut order: Vec<_> = (0..self.texts.len()).collect();
        let mut chosen = vec![None; order.len()];
        for _ in 0..=usize::from(!self.links.is_empty()) {
            if self.assign(&order, &mut chosen, Some(numbers), strings, fuel).is_ok() {
                return Ok(chosen);
            }
            order.reverse();
        }
        Err(Stuck::Unknown)
    }

    fn rivals(&self, text: usize) -> impl Iterator<Item = usize> {
        self.different.iter().filter_map(move |(a, b)| (*a == text).then_some(*b).or((*b == text).then_some(*a)))
    }

    /// Picks strings in order, backtracking.
    ///
    /// Without `numbers` it looks only at inequalities, and its `Impossible` is a proof: a string with n rivals
    /// needs at most n + 1 tries, since the rivals can't take them all.
    fn assign(
        &self,
        order: &[usize],
        chosen: &mut [Option<String>],
        numbers: Option<&[Num]>,
        strings: &mut Strings,
        fuel: &Fuel,
    ) -> Result<(), Stuck> {
        let [index, rest @ ..] = order else { return Ok(()) };
        let text = &self.texts[*index];
        let mut spec = text.spec.clone();
        let mut tries = 1 + self.rivals(*index).count();
        spec.tests.extend(self.rivals(*index).filter_map(|rival| Some((Test::is(chosen[rival].as_ref()?), false))));
        if let Some(numbers) = numbers {
            if let Some(length) = numbers[text.length].as_usize().filter(|_| self.system.is_linked(text.length)) {
                (spec.shortest, spec.longest) = (length, length);
            }
            for link in self.links.iter().filter(|link| link.left == *index || link.right == *index) {
                tries += TRIES_FOR_A_LINK;
                let as_left = chosen[link.right].as_ref().map(|right| Test::left_of(link.relation, right));
                let as_right = chosen[link.left].as_ref().map(|left| Test::right_of(link.relation, left));
                spec.tests.extend(as_left.or(as_right).map(|test| (test, link.holds)));
            }
        }
        let mut stuck = Stuck::Impossible;
        for _ in 0..tries {
            let word = if fuel.spend(WORD_COST) { strings.word(&spec, text.hint) } else { Err(Stuck::Unknown) };
            let word = word.map_err(|now| now.max(stuck))?;
            spec.tests.push((Test::is(&word), false));
            chosen[*index] = Some(word);
            let Err(now) = self.assign(rest, chosen, numbers, strings, fuel) else { return Ok(()) };
            chosen[*index] = None;
            stuck = stuck.max(now);
        }
        Err(stuck)
    }
}

/// Where a place may still have several types, no literal has asked more of it than a size or members.
fn plainest(types: Types) -> Types {
    let list = (types.within(Types::SIZED)).then_some(Types::LIST);
    [Types::ABSENT].into_iter().chain(list).chain(EACH_TYPE).find(|one| types.meets(*one)).unwrap_or(Types::ABSENT)
}
