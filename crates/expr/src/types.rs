//! Sets of JSON types, shared by the type checker and the solver.

use std::fmt;
use std::ops::{BitAnd, BitOr, Not};

use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Types(u8);

impl Types {
    pub const NONE: Self = Self(0);
    /// No value at all: a missing key, or an expression that fails.
    pub const ABSENT: Self = Self(1);
    pub const NULL: Self = Self(2);
    pub const FALSE: Self = Self(4);
    pub const TRUE: Self = Self(8);
    pub const NUMBER: Self = Self(16);
    pub const STRING: Self = Self(32);
    pub const LIST: Self = Self(64);
    pub const MAP: Self = Self(128);
    pub const BOOL: Self = Self(Self::FALSE.0 | Self::TRUE.0);
    pub const COLLECTION: Self = Self(Self::LIST.0 | Self::MAP.0);
    pub const SIZED: Self = Self(Self::COLLECTION.0 | Self::STRING.0);
    pub const ANY: Self = Self(!Self::ABSENT.0);

    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::NULL,
            Value::Bool(false) => Self::FALSE,
            Value::Bool(true) => Self::TRUE,
            Value::Number(_) => Self::NUMBER,
            Value::String(_) => Self::STRING,
            Value::Array(_) => Self::LIST,
            Value::Object(_) => Self::MAP,
        }
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn within(self, other: Self) -> bool {
        !self.meets(!other)
    }
}

impl BitOr for Types {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Types {
    type Output = Self;
    fn not(self) -> Self {
        Self(!self.0)
    }
}

impl FromIterator<Types> for Types {
    fn from_iter<I: IntoIterator<Item = Types>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}

impl fmt::Display for Types {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [
            (Self::STRING, "a string"),
            (Self::NUMBER, "a number"),
            (Self::BOOL, "a boolean"),
            (Self::LIST, "a list"),
            (Self::MAP, "an object"),
            (Self::NULL, "null"),
        ];
        let held: Vec<_> = names.iter().filter(|(types, _)| self.meets(*types)).map(|(_, name)| *name).collect();
        match held.len() {
            0 => f.write_str("nothing"),
            6 => f.write_str("any value"),
            _ => f.write_str(&held.join(" or ")),
        }
    }
}
