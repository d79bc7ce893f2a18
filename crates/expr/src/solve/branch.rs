//! One branch of the search: the literals assumed so far, and the choices still to make.

use std::rc::Rc;

use super::goal::{Body, Choice, Goal, Link, Quantity};
use super::numbers::Range;
use super::place::{Place, Step};
use super::strings::Test;
use super::translate::Translator;
use crate::number::Num;
use crate::params::shape::Object;
use crate::types::Types;

/// What is assumed of one place.
#[derive(Clone, Copy)]
pub(super) struct Assumed {
    pub types: Types,
    pub integer: bool,
    pub value: Range,
    pub size: Range,
    /// How many slots are in use. Every quantifier over the place has been applied to these.
    pub slots: usize,
}

#[derive(Clone, Default)]
pub(super) struct Branch<'a> {
    /// None for a place that nothing has mentioned.
    pub places: Vec<Option<Assumed>>,
    /// Low, high, and whether strictly so.
    pub orders: Vec<(Quantity, Quantity, bool)>,
    pub holes: Vec<(Quantity, Num)>,
    pub texts: Vec<(Place, Test, bool)>,
    pub same: Vec<(Place, Place, bool)>,
    pub links: Vec<Link>,
    pub everys: Vec<(Place, Rc<Body<'a>>)>,
    pub objects: Vec<(Place, &'a Object)>,
    pub choices: Vec<Rc<Choice<'a>>>,
    pub exists: Vec<(Place, Rc<Body<'a>>)>,
    /// Fields and slots of maps that have been tied to each other.
    pub tied: Vec<Place>,
    /// Goals that are yet to be taken in.
    pub agenda: Vec<Goal<'a>>,
}

impl<'a> Branch<'a> {
    pub fn get(&self, place: Place) -> Option<&Assumed> {
        self.places.get(place)?.as_ref()
    }

    /// Takes in the agenda, and every choice that has one alternative left. False on a contradiction.
    pub fn settle(&mut self, translator: &mut Translator<'a>) -> bool {
        while !self.agenda.is_empty() && translator.fuel.spend(1) {
            while let Some(goal) = self.agenda.pop() {
                if !self.assume(goal, translator) {
                    return false;
                }
                if !translator.fuel.spend(1) {
                    return true;
                }
            }
            for choice in std::mem::take(&mut self.choices) {
                let verdicts: Vec<_> = choice.alternatives.iter().map(|goal| self.verdict(goal, translator)).collect();
                let mut open = choice.alternatives.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_none());
                match (open.next(), open.next()) {
                    _ if verdicts.contains(&Some(true)) => {}
                    (None, _) => {
                        choice.failures.update(|failures| failures + 1);
                        return false;
                    }
                    (Some((only, _)), None) => self.agenda.push(only.clone()),
                    _ => self.choices.push(Rc::clone(&choice)),
                }
            }
        }
        true
    }

    /// Whether a goal already holds or can't, as far as a glance can tell.
    pub fn verdict(&self, goal: &Goal<'a>, translator: &Translator<'a>) -> Option<bool> {
        if !translator.fuel.spend(1) {
            return None;
        }
        let several = |goals: &[Goal<'a>], deciding: bool| {
            let mut verdict = Some(!deciding);
            for goal in goals {
                match self.verdict(goal, translator) {
                    Some(found) if found == deciding => return Some(deciding),
                    Some(_) => {}
                    None => verdict = None,
                }
            }
            verdict
        };
        match goal {
            Goal::Known(truth) => Some(*truth),
            Goal::Is(place, types) => {
                let possible = self.get(*place).map_or(translator.places.infos[*place].types, |assumed| assumed.types);
                if possible.meets(*types) { possible.within(*types).then_some(true) } else { Some(false) }
            }
            Goal::AtMost(low, high) => self.range(*low)?.precedes(&self.range(*high)?, false),
            Goal::Below(low, high) => self.range(*low)?.precedes(&self.range(*high)?, true),
            Goal::Text(place, test, wanted) => {
                self.texts.iter().find(|(at, known, _)| at == place && known == test).map(|(.., known)| known == wanted)
            }
            Goal::All(goals) => several(goals, false),
            Goal::Any(choice) => several(&choice.alternatives, true),
            _ => None,
        }
    }

    fn range(&self, quantity: Quantity) -> Option<Range> {
        match quantity {
            Quantity::Const(n) => Some(Range::only(n)),
            Quantity::Value(place) => Some(self.get(place)?.value),
            Quantity::Size(place) => Some(self.get(place)?.size),
            Quantity::Rank(_) => None,
        }
    }

    fn assume(&mut self, goal: Goal<'a>, translator: &mut Translator<'a>) -> bool {
        match goal {
            Goal::Known(truth) => return truth,
            Goal::Is(place, types) => return self.narrow(place, types, translator),
            Goal::AtMost(low, high) => return self.order(low, high, false, translator),
            Goal::Below(low, high) => return self.order(low, high, true, translator),
            Goal::Integer(place) => self.mention(place, translator).integer = true,
            Goal::Avoids(quantity, hole) => {
                self.bounds(quantity, translator);
                self.holes.push((quantity, hole));
            }
            Goal::Text(place, test, wanted) => {
                self.mention(place, translator);
                self.texts.push((place, test, wanted));
            }
            Goal::Same(a, b, same) => {
                self.mention(a, translator);
                self.mention(b, translator);
                self.same.push((a, b, same));
            }
            Goal::Related(link) => {
                self.mention(link.left, translator);
                self.mention(link.right, translator);
                self.links.push(link);
            }
            Goal::All(goals) => self.agenda.extend(goals.iter().rev().cloned()),
            Goal::Any(choice) => self.choices.push(choice),
            Goal::Every(range, body) => {
                for index in 0..self.mention(range, translator).slots {
                    self.agenda.push(apply(range, &body, index, translator));
                }
                self.everys.push((range, body));
            }
            Goal::Exists(range, body) => {
                self.agenda.push(Goal::reaches(range, 0, true));
                self.open(range, translator.places.infos[range].pinned, translator);
                self.exists.push((range, body));
            }
            Goal::Fields(place, object) => {
                self.mention(place, translator);
                for child in translator.places.infos[place].children.clone() {
                    if let (Some(_), Some((_, Step::Field(name)))) =
                        (self.get(child), translator.places.infos[child].parent.clone())
                    {
                        self.agenda.push(translator.fits_field(child, object, &name));
                    }
                }
                self.objects.push((place, object));
            }
        }
        true
    }

    fn narrow(&mut self, place: Place, types: Types, translator: &mut Translator<'a>) -> bool {
        let assumed = self.mention(place, translator);
        assumed.types = assumed.types & types;
        match (assumed.types, &translator.places.infos[place].parent) {
            (Types::NONE, _) => false,
            (left, Some((parent, Step::Field(_)))) if !left.meets(Types::ABSENT) => {
                self.narrow(*parent, Types::MAP, translator)
            }
            _ => true,
        }
    }

    fn order(&mut self, low: Quantity, high: Quantity, strict: bool, translator: &mut Translator<'a>) -> bool {
        match (low, high) {
            (Quantity::Const(low), _) => self.bounds(high, translator).is_none_or(|range| range.raise(low, strict)),
            (_, Quantity::Const(high)) => self.bounds(low, translator).is_none_or(|range| range.lower(high, strict)),
            _ => {
                self.bounds(low, translator);
                self.bounds(high, translator);
                self.orders.push((low, high, strict));
                true
            }
        }
    }

    fn bounds(&mut self, quantity: Quantity, translator: &mut Translator<'a>) -> Option<&mut Range> {
        match quantity {
            Quantity::Value(place) => Some(&mut self.mention(place, translator).value),
            Quantity::Size(place) => Some(&mut self.mention(place, translator).size),
            Quantity::Const(_) | Quantity::Rank(_) => None,
        }
    }

    /// The first mention of a place brings in what the schema and the quantifiers say of it.
    pub fn mention(&mut self, place: Place, translator: &mut Translator<'a>) -> &mut Assumed {
        if self.get(place).is_none() {
            self.places.resize(self.places.len().max(place + 1), None);
            match translator.places.infos[place].parent.clone() {
                Some((parent, Step::Slot(index))) => self.open(parent, index + 1, translator),
                Some((parent, Step::Field(name))) => {
                    self.mention(parent, translator);
                    let objects = self.objects.iter().filter(|(at, _)| *at == parent);
                    self.agenda.extend(objects.map(|(_, object)| translator.fits_field(place, object, &name)));
                }
                None => {}
            }
        }
        let types = translator.places.infos[place].types;
        self.places[place].get_or_insert(Assumed {
            types,
            integer: false,
            value: Range::ALL,
            size: Range::COUNTS,
            slots: 0,
        })
    }

    /// Puts at least this many slots in use.
    pub fn open(&mut self, range: Place, count: usize, translator: &mut Translator<'a>) {
        let assumed = self.mention(range, translator);
        let new = assumed.slots..count;
        assumed.slots = assumed.slots.max(count);
        for (_, body) in self.everys.iter().filter(|(at, _)| *at == range) {
            self.agenda.extend(new.clone().map(|index| apply(range, body, index, translator)));
        }
        for index in new {
            let slot = translator.places.slot(range, index);
            self.mention(slot, translator);
        }
    }
}

fn apply<'a>(range: Place, body: &Body<'a>, index: usize, translator: &mut Translator<'a>) -> Goal<'a> {
    Goal::any([translator.instance(range, body, index), Goal::reaches(range, index, false)])
}
