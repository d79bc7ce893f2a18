//! A value during evaluation. It borrows from the inputs wherever it can.

use std::borrow::Cow;

use serde_json::Value;

use crate::Args;
use crate::json::{equal_lists, equal_maps};
use crate::number::Num;
use crate::types::Types;

#[derive(Clone)]
pub(crate) enum Val<'a> {
    Null,
    Bool(bool),
    Num(Num),
    Str(Cow<'a, str>),
    List(Cow<'a, [Value]>),
    Map(Cow<'a, Args>),
}

/// Deeper values are refused, so that copying or comparing one can't overflow the stack.
const MAX_DEPTH: usize = 128;
const BYTES_PER_STEP: usize = 16;

impl Val<'_> {
    pub fn types(&self) -> Types {
        match self {
            Self::Null => Types::NULL,
            Self::Bool(_) => Types::BOOL,
            Self::Num(_) => Types::NUMBER,
            Self::Str(_) => Types::STRING,
            Self::List(_) => Types::LIST,
            Self::Map(_) => Types::MAP,
        }
    }

    pub fn borrowed(&self) -> Val<'_> {
        match self {
            Self::Str(text) => Val::Str(Cow::Borrowed(text)),
            Self::List(items) => Val::List(Cow::Borrowed(items)),
            Self::Map(map) => Val::Map(Cow::Borrowed(map)),
            scalar => scalar.clone(),
        }
    }

    pub fn equals(&self, other: &Val<'_>) -> bool {
        match (self, other) {
            (Self::Null, Val::Null) => true,
            (Self::Bool(a), Val::Bool(b)) => a == b,
            (Self::Num(a), Val::Num(b)) => a == b,
            (Self::Str(a), Val::Str(b)) => a == b,
            (Self::List(a), Val::List(b)) => equal_lists(a, b),
            (Self::Map(a), Val::Map(b)) => equal_maps(a, b),
            _ => false,
        }
    }

    /// The steps that it takes to read or copy the whole value.
    pub fn weight(&self) -> usize {
        self.weight_within(MAX_DEPTH)
    }

    fn weight_within(&self, depth: usize) -> usize {
        let Some(depth) = depth.checked_sub(1) else { return usize::MAX };
        let inner = |item| Val::from(item).weight_within(depth);
        match self {
            Self::Str(text) => text_weight(text.len()),
            Self::List(items) => items.iter().map(inner).fold(1, usize::saturating_add),
            Self::Map(map) => {
                map.iter().flat_map(|(key, item)| [text_weight(key.len()), inner(item)]).fold(1, usize::saturating_add)
            }
            _ => 1,
        }
    }
}

pub(super) fn text_weight(bytes: usize) -> usize {
    1 + bytes / BYTES_PER_STEP
}

impl<'a> From<&'a Value> for Val<'a> {
    fn from(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(b) => Self::Bool(*b),
            Value::Number(n) => Self::Num(n.into()),
            Value::String(text) => Self::Str(Cow::Borrowed(text)),
            Value::Array(items) => Self::List(Cow::Borrowed(items)),
            Value::Object(map) => Self::Map(Cow::Borrowed(map)),
        }
    }
}

impl From<Value> for Val<'_> {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(b) => Self::Bool(b),
            Value::Number(n) => Self::Num((&n).into()),
            Value::String(text) => Self::Str(Cow::Owned(text)),
            Value::Array(items) => Self::List(Cow::Owned(items)),
            Value::Object(map) => Self::Map(Cow::Owned(map)),
        }
    }
}

impl From<Val<'_>> for Value {
    fn from(value: Val<'_>) -> Self {
        match value {
            Val::Null => Self::Null,
            Val::Bool(b) => Self::Bool(b),
            Val::Num(n) => n.into(),
            Val::Str(text) => Self::String(text.into_owned()),
            Val::List(items) => Self::Array(items.into_owned()),
            Val::Map(map) => Self::Object(map.into_owned()),
        }
    }
}
