//! Goals for what can be said of terms: their types, equality, order, membership, and fitting the schema.

use std::borrow::Cow;

use serde_json::Value;

use super::goal::{Demand, Goal, Link, Quantity, Relation, Term};
use super::place::Place;
use super::strings::Test;
use super::translate::Translator;
use crate::format::{Format, MAX_EMAIL_LENGTH};
use crate::json::equal;
use crate::params::shape::{Case, Form, Object, ShapeId, Size};
use crate::types::Types;

/// In the order that reads best in an example.
pub(super) const EACH_TYPE: [Types; 7] =
    [Types::STRING, Types::NUMBER, Types::TRUE, Types::FALSE, Types::LIST, Types::MAP, Types::NULL];

/// Below this depth an example avoids lists and objects where it can, so that a recursive schema ends.
pub(super) const PLAIN_DEPTH: usize = 3;

impl<'a> Translator<'a> {
    /// The term has one of these types, where `ABSENT` means that it is an error.
    pub fn is(&self, term: &Term<'a>, types: Types) -> Goal<'a> {
        let fails = types.meets(Types::ABSENT);
        match term {
            Term::Const(value) => Goal::Known(types.meets(Types::of(value))),
            Term::Error => Goal::Known(fails),
            Term::Place(place) => match self.places.infos[*place].types {
                possible if !possible.meets(types) => Goal::Known(false),
                possible if possible.within(types) => Goal::Known(true),
                _ => Goal::Is(*place, types),
            },
            Term::Size(place) => {
                let sides = [(types.meets(Types::NUMBER), Types::SIZED), (fails, !Types::SIZED)];
                self.is(&Term::Place(*place), sides.into_iter().filter(|side| side.0).map(|side| side.1).collect())
            }
            Term::List(items) => {
                let each = |types| items.iter().map(move |item| self.is(item, types));
                match (types.meets(Types::LIST), fails) {
                    (true, false) => Goal::all(each(Types::ANY)),
                    (false, true) => Goal::any(each(Types::ABSENT)),
                    (either, _) => Goal::Known(either),
                }
            }
        }
    }

    /// Both terms have this type, and `then` holds.
    fn both(&self, a: &Term<'a>, b: &Term<'a>, types: Types, then: impl FnOnce() -> Option<Goal<'a>>) -> Goal<'a> {
        match Goal::all([self.is(a, types), self.is(b, types)]) {
            Goal::Known(false) => Goal::Known(false),
            typed => Goal::all([typed, then().unwrap_or(Goal::Known(false))]),
        }
    }

    /// Neither term is an error, and they are or aren't equal.
    pub fn equals(&mut self, a: &Term<'a>, b: &Term<'a>, wanted: bool) -> Goal<'a> {
        if !self.fuel.spend(1) {
            return Goal::Known(true);
        }
        if let (Term::Const(a), Term::Const(b)) = (a, b) {
            return Goal::Known(equal(a, b) == wanted);
        }
        for (written, other) in [(a, b), (b, a)] {
            if let Some(goal) = self.equals_written(written, other, wanted) {
                return Goal::all([self.is(a, Types::ANY), self.is(b, Types::ANY), goal]);
            }
        }
        let alike = EACH_TYPE.map(|types| {
            self.both(a, b, types, || match (types, a, b) {
                (Types::NUMBER, ..) => Some(Goal::equal(a.quantity()?, b.quantity()?, wanted)),
                (Types::STRING, ..) => Self::same_text(a, b, wanted),
                (Types::LIST | Types::MAP, Term::Place(a), Term::Place(b)) => Some(Goal::Same(*a, *b, wanted)),
                _ => Some(Goal::Known(wanted)),
            })
        });
        let unlike = EACH_TYPE.iter().filter(|_| !wanted);
        Goal::any(
            alike
                .into_iter()
                .chain(unlike.map(|types| Goal::all([self.is(a, *types), self.is(b, Types::ANY & !*types)]))),
        )
    }

    /// Equality with a list or a map that is written out, member by member.
    fn equals_written(&mut self, written: &Term<'a>, other: &Term<'a>, wanted: bool) -> Option<Goal<'a>> {
        let members = written.members()?;
        let is_list = |term: &Term<'a>| matches!(term, Term::List(_)) || term.as_const().is_some_and(Value::is_array);
        let Term::Place(place) = *other else {
            let others =
                other.members().filter(|others| is_list(written) && is_list(other) && others.len() == members.len());
            let pairs = others.map(|others| members.iter().zip(others));
            return Some(pairs.map_or(Goal::Known(!wanted), |pairs| {
                Goal::join(wanted, pairs.map(|(a, b)| self.equals(a, &b, wanted)))
            }));
        };
        let size = |equal| Goal::equal(Quantity::Size(place), Quantity::Const(members.len().into()), equal);
        let mut parts = Vec::new();
        let types = if let Some(map) = written.as_const().and_then(Value::as_object) {
            for (name, item) in map {
                let field = Term::Place(self.places.field(place, name));
                parts.push(self.equals(&field, &Term::owned(item.clone()), wanted));
                parts.extend((!wanted).then(|| self.is(&field, Types::ABSENT)));
            }
            Types::MAP
        } else {
            self.places.pin(place, members.len());
            for (index, item) in members.iter().enumerate() {
                let slot = Term::Place(self.places.slot(place, index));
                parts.push(Goal::all([size(true), self.equals(&slot, item, wanted)]));
            }
            Types::LIST
        };
        parts.push(size(wanted));
        let unlike = if wanted { Goal::Known(false) } else { self.is(other, !types) };
        Some(Goal::any([Goal::all([self.is(other, types), Goal::join(wanted, parts)]), unlike]))
    }

    fn same_text(a: &Term<'a>, b: &Term<'a>, wanted: bool) -> Option<Goal<'a>> {
        Some(match (a, b) {
            (Term::Place(a), Term::Place(b)) => Goal::Same(*a, *b, wanted),
            (Term::Const(text), other) | (other, Term::Const(text)) => {
                Self::test(other, Test::is(text.as_str()?), wanted)
            }
            _ => return None,
        })
    }

    /// Two numbers or two strings, of which the first is or isn't below the second.
    pub fn below(&self, a: &Term<'a>, b: &Term<'a>, wanted: bool) -> Goal<'a> {
        let (low, high) = if wanted { (a, b) } else { (b, a) };
        let numbers = self.both(a, b, Types::NUMBER, || Some(Goal::order(low.quantity()?, high.quantity()?, wanted)));
        let strings = self.both(a, b, Types::STRING, || {
            let before = Self::related(Relation::Before, low, high, true);
            Some(if wanted { before } else { Goal::any([Self::same_text(a, b, true)?, before]) })
        });
        Goal::any([numbers, strings])
    }

    /// Given that both are strings.
    pub fn related(relation: Relation, left: &Term<'a>, right: &Term<'a>, holds: bool) -> Goal<'a> {
        match (left, right, left.as_str(), right.as_str()) {
            (.., Some(right)) => Self::test(left, Test::left_of(relation, right), holds),
            (.., Some(left), _) => Self::test(right, Test::right_of(relation, left), holds),
            (Term::Place(left), Term::Place(right), ..) => {
                let ranked = (relation == Relation::Before)
                    .then_some(Goal::Below(Quantity::Rank(*left), Quantity::Rank(*right)));
                Goal::all(ranked.into_iter().chain([Goal::Related(Link {
                    relation,
                    left: *left,
                    right: *right,
                    holds,
                })]))
            }
            _ => Goal::Known(false),
        }
    }

    /// Given that the term is a string.
    pub fn test(text: &Term<'a>, test: Test, wanted: bool) -> Goal<'a> {
        match text {
            Term::Place(place) => Goal::Text(*place, test, wanted),
            _ => Goal::Known(text.as_str().is_some_and(|text| test.passes(text) == wanted)),
        }
    }

    /// Given that the base is a map.
    pub fn has(&mut self, base: &Term<'a>, name: &str, wanted: bool) -> Goal<'a> {
        match base {
            Term::Place(base) => {
                let field = Term::Place(self.places.field(*base, name));
                self.is(&field, if wanted { Types::ANY } else { Types::ABSENT })
            }
            _ => Goal::Known(base.as_const().is_some_and(|base| base.get(name).is_some() == wanted)),
        }
    }

    /// Given that the needle is no error, and that the range is a list or a map.
    pub fn member(&mut self, needle: &Term<'a>, range: &Term<'a>, wanted: bool) -> Goal<'a> {
        let Term::Place(place) = range else { return self.among(needle, &range.members().unwrap_or_default(), wanted) };
        let in_slots = Goal::quantified(!wanted, *place, Demand::Equals(needle.clone(), wanted));
        let Some(name) = needle.as_str() else { return in_slots };
        let in_fields = Goal::all([self.is(range, Types::MAP), self.has(range, name, wanted)]);
        Goal::any([Goal::all([self.is(range, Types::LIST), in_slots]), in_fields])
    }

    fn among(&mut self, needle: &Term<'a>, members: &[Term<'a>], wanted: bool) -> Goal<'a> {
        // One test for all the strings keeps a long allow-list from becoming a long choice.
        let texts = Test::OneOf(members.iter().filter_map(Term::as_str).map(String::from).collect());
        let unlike = if wanted { Goal::Known(false) } else { self.is(needle, !Types::STRING) };
        let texts = Goal::any([Goal::all([self.is(needle, Types::STRING), Self::test(needle, texts, wanted)]), unlike]);
        let others = members.iter().filter(|member| member.as_str().is_none());
        Goal::join(!wanted, [texts].into_iter().chain(others.map(|member| self.equals(needle, member, wanted))))
    }

    /// The place holds a value that `admit` could give for this shape.
    pub fn fits(&mut self, place: Place, shape: ShapeId) -> Goal<'a> {
        let Some(cases) = self.places.shapes().cases(shape) else { return Goal::Is(place, Types::ANY) };
        let mut cases: Vec<_> = cases.iter().collect();
        if self.places.infos[place].depth >= PLAIN_DEPTH {
            cases.sort_by_key(|case| case.form.types().meets(Types::COLLECTION));
        }
        Goal::any(cases.into_iter().map(|case| self.fits_case(place, case)))
    }

    pub fn fits_field(&mut self, place: Place, object: &Object, name: &str) -> Goal<'a> {
        let optional = !object.field(name).is_some_and(|field| field.is_always_there());
        let absent = optional.then_some(Goal::Is(place, Types::ABSENT));
        Goal::any(absent.into_iter().chain(object.shape_of(name).map(|shape| self.fits(place, shape))))
    }

    fn fits_case(&mut self, place: Place, case: &'a Case) -> Goal<'a> {
        let sized = |Size { min, max }: Size| {
            let at_most = max.map(|max| Goal::reaches(place, max, false));
            at_most.into_iter().chain(min.checked_sub(1).map(|last| Goal::reaches(place, last, true)))
        };
        let mut goals = vec![Goal::Is(place, case.form.types())];
        match &case.form {
            Form::Null | Form::Bool => {}
            Form::Number { integer, bounds } => {
                goals.extend(integer.then_some(Goal::Integer(place)));
                goals.extend(bounds.iter().map(|bound| {
                    let (value, limit) = (Quantity::Value(place), Quantity::Const(bound.limit));
                    if bound.upper {
                        Goal::order(value, limit, bound.strict)
                    } else {
                        Goal::order(limit, value, bound.strict)
                    }
                }));
            }
            Form::String { format, length, patterns } => {
                goals.extend(sized(*length));
                goals.extend((*format == Some(Format::Email)).then(|| Goal::reaches(place, MAX_EMAIL_LENGTH, false)));
                let patterns = patterns.iter().map(|(_, pattern)| Test::Matches(pattern.clone()));
                goals.extend(
                    format.map(Test::Normal).into_iter().chain(patterns).map(|test| Goal::Text(place, test, true)),
                );
            }
            Form::List(list) => {
                if !list.prefix.is_empty() {
                    self.places.pin(place, list.prefix.len() + 1);
                }
                goals.extend(sized(list.size));
                goals.push(Goal::quantified(true, place, Demand::Fits(list)));
            }
            Form::Object(object) => {
                goals.extend([Goal::Fields(place, object), Goal::quantified(true, place, Demand::KeyOf(object))])
            }
        }
        if let Some(choices) = &case.choices {
            let choices: Vec<_> = choices.iter().map(|choice| Term::Const(Cow::Borrowed(choice))).collect();
            goals.push(self.among(&Term::Place(place), &choices, true));
        }
        Goal::all(goals)
    }
}
