//! The formulas that the search works on. There is no negation: each literal carries its own sign.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::rc::Rc;

use serde_json::Value;

use super::place::Place;
use super::strings::Test;
use crate::expr::node::Node;
use crate::number::Num;
use crate::params::shape::{List, Object};
use crate::types::Types;

/// A literal about a number, a size or a string always comes with an `Is` that fixes the type.
#[derive(Clone)]
pub(super) enum Goal<'a> {
    Known(bool),
    Is(Place, Types),
    Integer(Place),
    AtMost(Quantity, Quantity),
    Below(Quantity, Quantity),
    Avoids(Quantity, Num),
    Text(Place, Test, bool),
    /// Whether two strings, two lists or two maps are equal.
    Same(Place, Place, bool),
    Related(Link),
    All(Rc<[Goal<'a>]>),
    Any(Rc<Choice<'a>>),
    /// Over a list's items or a map's keys.
    Every(Place, Rc<Body<'a>>),
    Exists(Place, Rc<Body<'a>>),
    /// Each field that gets mentioned fits the object's schema.
    Fields(Place, &'a Object),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quantity {
    Const(Num),
    Value(Place),
    Size(Place),
    /// A string's position in alphabetical order, which lets the numbers rule out a cycle.
    Rank(Place),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    StartsWith,
    EndsWith,
    Contains,
    Before,
}

/// Whether `left.startsWith(right)` and so on.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Link {
    pub relation: Relation,
    pub left: Place,
    pub right: Place,
    pub holds: bool,
}

pub(super) struct Choice<'a> {
    pub alternatives: Vec<Goal<'a>>,
    /// The search turns first to what has failed most, so that unrelated choices aren't multiplied out.
    pub failures: Cell<usize>,
}

/// What a quantifier asks of a member.
pub(super) struct Body<'a> {
    pub demand: Demand<'a>,
    pub failures: Cell<usize>,
    /// The goal for each slot so far.
    pub instances: RefCell<Vec<Goal<'a>>>,
}

pub(super) enum Demand<'a> {
    Outcome(&'a Node, Vec<Term<'a>>, Outcome),
    Equals(Term<'a>, bool),
    Fits(&'a List),
    KeyOf(&'a Object),
}

/// What a condition must evaluate to.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub value: bool,
    pub or_error: bool,
}

/// What a node evaluates to, in terms of the unknowns.
#[derive(Clone, PartialEq)]
pub(super) enum Term<'a> {
    Const(Cow<'a, Value>),
    /// An error where the place is absent.
    Place(Place),
    /// An error where the place has no size.
    Size(Place),
    /// An error where any item is.
    List(Vec<Term<'a>>),
    Error,
}

impl<'a> Term<'a> {
    pub fn owned(value: impl Into<Value>) -> Self {
        Self::Const(Cow::Owned(value.into()))
    }

    pub fn as_const(&self) -> Option<&Value> {
        match self {
            Self::Const(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_const()?.as_str()
    }

    pub fn quantity(&self) -> Option<Quantity> {
        match self {
            Self::Const(value) => Num::of(value).map(Quantity::Const),
            Self::Place(place) => Some(Quantity::Value(*place)),
            Self::Size(place) => Some(Quantity::Size(*place)),
            Self::List(_) | Self::Error => None,
        }
    }

    /// The items of a list, or the keys of a map, that is written out.
    pub fn members(&self) -> Option<Vec<Term<'a>>> {
        match self {
            Self::List(items) => Some(items.clone()),
            Self::Const(value) => match &**value {
                Value::Array(items) => Some(items.iter().cloned().map(Self::owned).collect()),
                Value::Object(map) => Some(map.keys().cloned().map(Self::owned).collect()),
                _ => None,
            },
            _ => None,
        }
    }
}

impl<'a> Goal<'a> {
    pub fn all(goals: impl IntoIterator<Item = Self>) -> Self {
        let mut kept = Vec::new();
        for goal in goals {
            match goal {
                Self::Known(true) => {}
                Self::Known(false) => return goal,
                goal => kept.push(goal),
            }
        }
        if kept.len() > 1 { Self::All(kept.into()) } else { kept.pop().unwrap_or(Self::Known(true)) }
    }

    pub fn any(goals: impl IntoIterator<Item = Self>) -> Self {
        let mut alternatives = Vec::new();
        for goal in goals {
            match goal {
                Self::Known(false) => {}
                Self::Known(true) => return goal,
                Self::Any(choice) => alternatives.extend(choice.alternatives.iter().cloned()),
                goal => alternatives.push(goal),
            }
        }
        match alternatives.len() {
            0 | 1 => alternatives.pop().unwrap_or(Self::Known(false)),
            _ => Self::Any(Rc::new(Choice { alternatives, failures: Cell::new(0) })),
        }
    }

    /// `all` or `any`.
    pub fn join(all: bool, goals: impl IntoIterator<Item = Self>) -> Self {
        if all { Self::all(goals) } else { Self::any(goals) }
    }

    pub fn quantified(every: bool, range: Place, demand: Demand<'a>) -> Self {
        let body = Rc::new(Body { demand, failures: Cell::new(0), instances: RefCell::default() });
        if every { Self::Every(range, body) } else { Self::Exists(range, body) }
    }

    pub fn order(low: Quantity, high: Quantity, strict: bool) -> Self {
        match (low, high) {
            (Quantity::Const(low), Quantity::Const(high)) => Self::Known(low < high || (low == high && !strict)),
            _ if strict => Self::Below(low, high),
            _ => Self::AtMost(low, high),
        }
    }

    pub fn equal(a: Quantity, b: Quantity, equal: bool) -> Self {
        match (a, b) {
            (Quantity::Const(a), Quantity::Const(b)) => Self::Known((a == b) == equal),
            (Quantity::Const(hole), other) | (other, Quantity::Const(hole)) if !equal => Self::Avoids(other, hole),
            _ => Self::join(equal, [Self::order(a, b, !equal), Self::order(b, a, !equal)]),
        }
    }

    /// Whether a list or a map has a member at this index.
    pub fn reaches(range: Place, index: usize, reaches: bool) -> Self {
        let (index, size) = (Quantity::Const(index.into()), Quantity::Size(range));
        if reaches { Self::Below(index, size) } else { Self::AtMost(size, index) }
    }
}
