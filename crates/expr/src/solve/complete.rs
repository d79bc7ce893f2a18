//! What an example needs and no expression named: required fields, items, and a map's keys.
//!
//! All of it follows from the branch, so adding it late loses no proof, and most proofs never need it.

use super::Stuck;
use super::branch::Branch;
use super::goal::{Demand, Goal, Quantity, Term};
use super::numbers::Range;
use super::place::{Place, Step};
use super::search::MAX_FREE_SLOTS;
use super::translate::Translator;
use crate::types::Types;

const MAX_DEPTH: usize = 32;

/// Takes each list and map with its type and size. False if the branch lacks nothing.
pub(super) fn complete<'a>(
    branch: &mut Branch<'a>,
    collections: &[(Place, Types, usize)],
    translator: &mut Translator<'a>,
) -> Result<bool, Stuck> {
    let mut opened = false;
    for (place, types, size) in collections.iter().copied() {
        let info = &translator.places.infos[place];
        if info.depth > MAX_DEPTH {
            return Err(Stuck::Unknown);
        }
        // A list's last slot can be repeated, but a map's keys must differ.
        let needed = if types == Types::LIST { info.pinned.max(1) } else { MAX_FREE_SLOTS };
        let pinned = info.pinned;
        let slots = branch.mention(place, translator).slots;
        if slots < size.min(needed) {
            branch.open(place, pinned.max(slots + 1), translator);
            opened = true;
        }
        if types == Types::MAP && keys_matter(branch, place) {
            tie_keys(branch, place, translator);
        }
    }
    for (place, object) in branch.objects.clone() {
        let all = keys_matter(branch, place);
        for field in object.fields.iter().filter(|field| field.is_always_there() || all) {
            let child = translator.places.field(place, &field.name);
            if branch.get(child).is_none() {
                branch.agenda.push(Goal::Is(child, Types::ANY | Types::ABSENT));
            }
        }
    }
    Ok(opened || !branch.agenda.is_empty())
}

/// Whether anything counts a map's keys or loops over them.
fn keys_matter(branch: &Branch<'_>, map: Place) -> bool {
    let size = Quantity::Size(map);
    branch.get(map).is_some_and(|assumed| assumed.slots > 0 || assumed.size != Range::COUNTS)
        || branch.everys.iter().any(|(at, body)| *at == map && !matches!(body.demand, Demand::KeyOf(_)))
        || branch.holes.iter().any(|(quantity, _)| *quantity == size)
        || branch.orders.iter().any(|(low, high, _)| *low == size || *high == size)
}

/// A field is present just when its name is among the keys, and the keys are different strings.
fn tie_keys<'a>(branch: &mut Branch<'a>, map: Place, translator: &mut Translator<'a>) {
    for child in translator.places.infos[map].children.clone() {
        let Some((_, step)) = translator.places.infos[child].parent.clone() else { continue };
        if branch.get(child).is_none() || branch.tied.contains(&child) {
            continue;
        }
        let alternatives = match step {
            Step::Field(name) => [(Types::ABSENT, false), (Types::ANY, true)].map(|(types, present)| {
                let among_keys = Goal::quantified(!present, map, Demand::Equals(Term::owned(name.clone()), present));
                Goal::all([Goal::Is(child, types), among_keys])
            }),
            Step::Slot(index) => {
                let earlier = (0..index).map(|earlier| translator.places.slot(map, earlier));
                let differs = earlier.flat_map(|slot| [Goal::Is(slot, Types::STRING), Goal::Same(slot, child, false)]);
                let key = [Goal::reaches(map, index, true), Goal::Is(child, Types::STRING)];
                [Goal::all(key.into_iter().chain(differs)), Goal::reaches(map, index, false)]
            }
        };
        let tied = Goal::all([Goal::Is(map, Types::MAP), Goal::any(alternatives)]);
        branch.agenda.push(Goal::any([tied, Goal::Is(map, !Types::MAP)]));
        branch.tied.push(child);
    }
}
