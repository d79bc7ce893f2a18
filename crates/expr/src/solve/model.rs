//! Assembles an example from the values picked for a branch.

use serde_json::Value;

use super::Example;
use super::branch::Branch;
use super::goal::Quantity;
use super::place::{ARGS, FACTS, Place, Places, REQUEST, Step};
use super::theory::Theory;
use crate::Args;
use crate::number::Num;
use crate::types::Types;

/// The most values in one example.
const MAX_VALUES: usize = 100_000;
const MAX_DEPTH: usize = 64;

pub(super) struct Model<'m, 'a> {
    pub branch: &'m Branch<'a>,
    pub places: &'m Places<'a>,
    pub theory: &'m Theory<'a>,
    pub numbers: Vec<Num>,
    pub texts: Vec<Option<String>>,
}

impl Model<'_, '_> {
    pub fn example(&self) -> Option<Example> {
        let mut room = MAX_VALUES;
        let request = self.branch.get(REQUEST).and_then(|_| self.text(REQUEST)).unwrap_or_default();
        Some(Example { args: self.map(ARGS, 0, &mut room)?, request, facts: self.map(FACTS, 0, &mut room)? })
    }

    fn types(&self, place: Place) -> Types {
        self.theory.types.get(place).copied().unwrap_or(Types::ABSENT)
    }

    fn text(&self, place: Place) -> Option<String> {
        self.texts[self.theory.text(place)?].clone()
    }

    fn size(&self, place: Place) -> usize {
        self.branch.get(place).map_or(0, |_| self.theory.size(place, &self.numbers))
    }

    fn value(&self, place: Place, depth: usize, room: &mut usize) -> Option<Value> {
        *room = room.checked_sub(1).filter(|_| depth < MAX_DEPTH)?;
        Some(match self.types(place) {
            Types::NULL => Value::Null,
            Types::TRUE => true.into(),
            Types::FALSE => false.into(),
            Types::NUMBER => self.numbers[self.theory.find(Quantity::Value(place))?].into(),
            Types::STRING => self.text(place)?.into(),
            Types::LIST => self.list(self.source(place), depth, room)?.into(),
            Types::MAP => self.map(self.source(place), depth, room)?.into(),
            _ => return None,
        })
    }

    /// Equal lists or maps are all copies of one: an argument if possible, since that has a schema to fit.
    fn source(&self, place: Place) -> Place {
        let equals = (0..self.theory.class.len()).filter(|other| self.theory.class[*other] == self.theory.class[place]);
        let detail = |other: &Place| (self.places.infos[*other].root == ARGS, self.places.infos[*other].children.len());
        equals.max_by_key(detail).unwrap_or(place)
    }

    fn children(&self, place: Place) -> impl Iterator<Item = (Place, &Step)> {
        let children = self.places.infos[place].children.iter();
        children.filter_map(|child| Some((*child, &self.places.infos[*child].parent.as_ref()?.1)))
    }

    fn slot(&self, place: Place, index: usize) -> Option<Place> {
        self.children(place).find(|(_, step)| **step == Step::Slot(index)).map(|(slot, _)| slot)
    }

    fn list(&self, place: Place, depth: usize, room: &mut usize) -> Option<Vec<Value>> {
        let last = self.branch.get(place)?.slots.saturating_sub(1);
        let item = |index: usize| self.value(self.slot(place, index.min(last))?, depth + 1, room);
        (0..self.size(place)).map(item).collect()
    }

    fn map(&self, place: Place, depth: usize, room: &mut usize) -> Option<Args> {
        let size = self.size(place);
        let mut map = Args::new();
        for (child, step) in self.children(place).filter(|(child, _)| self.types(*child) != Types::ABSENT) {
            match step {
                Step::Field(name) => drop(map.insert(name.clone(), self.value(child, depth + 1, room)?)),
                Step::Slot(index) if *index < size => drop(map.entry(self.text(child)?).or_insert("text".into())),
                Step::Slot(_) => {}
            }
        }
        *room = room.checked_sub(size)?;
        for number in map.len()..size {
            map.entry(format!("key{}", number + 1)).or_insert("text".into());
        }
        Some(map)
    }
}
