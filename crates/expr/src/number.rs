//! One kind of number, compared by exact value, so that 40 and 40.0 never behave differently.

use std::cmp::Ordering;
use std::fmt;

use serde_json::{Number, Value};

/// Below this magnitude a double holds every whole number, so none was rounded on the way in.
pub(crate) const EXACT: f64 = 9_007_199_254_740_992.0;

/// A 64-bit whole number (signed or not) or a finite double. Each value has one representation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Num {
    Int(i128),
    Float(f64),
}

const LEAST_INT: i128 = i64::MIN as i128;
const GREATEST_INT: i128 = u64::MAX as i128;

impl Num {
    pub const ZERO: Self = Self::Int(0);
    pub const MIN: Self = Self::Float(f64::MIN);
    pub const MAX: Self = Self::Float(f64::MAX);

    pub fn int(n: i128) -> Self {
        if (LEAST_INT..=GREATEST_INT).contains(&n) { Self::Int(n) } else { Self::rounded(n as f64) }
    }

    pub fn float(x: f64) -> Option<Self> {
        x.is_finite().then(|| Self::rounded(x))
    }

    fn rounded(x: f64) -> Self {
        let whole = x.fract() == 0.0 && (LEAST_INT..=GREATEST_INT).contains(&(x as i128));
        if whole { Self::Int(x as i128) } else { Self::Float(x) }
    }

    pub fn of(value: &Value) -> Option<Self> {
        value.as_number().map(Self::from)
    }

    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(n) => n as f64,
            Self::Float(x) => x,
        }
    }

    /// The value as a count or an index.
    pub fn as_usize(self) -> Option<usize> {
        match self {
            Self::Int(n) => n.try_into().ok(),
            Self::Float(_) => None,
        }
    }

    /// The least 64-bit whole number that isn't below this one.
    pub fn ceil(self) -> Option<Self> {
        let n = match self {
            Self::Int(n) => n,
            Self::Float(x) => (x.ceil() as i128).max(LEAST_INT),
        };
        (n <= GREATEST_INT).then_some(Self::Int(n))
    }

    /// The least number above this one.
    pub fn next(self) -> Option<Self> {
        let near = self.as_f64();
        let double = [near, near.next_up()].into_iter().filter_map(Self::float).find(|x| *x > self);
        let whole = match self {
            Self::Int(n) => (n < GREATEST_INT).then_some(Self::Int(n + 1)),
            Self::Float(_) => self.ceil(),
        };
        double.into_iter().chain(whole).min()
    }
}

impl Eq for Num {}

impl Ord for Num {
    fn cmp(&self, other: &Self) -> Ordering {
        match (*self, *other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(&b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(&b),
            // A `Float` is fractional or out of range, so it never equals an `Int`.
            (Self::Int(a), Self::Float(b)) if a <= b.floor() as i128 => Ordering::Less,
            (Self::Int(_), Self::Float(_)) => Ordering::Greater,
            (Self::Float(_), Self::Int(_)) => other.cmp(self).reverse(),
        }
    }
}

impl PartialOrd for Num {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl From<&Number> for Num {
    fn from(number: &Number) -> Self {
        number.as_i128().map_or_else(|| Self::rounded(number.as_f64().unwrap_or_default()), Self::int)
    }
}

impl From<usize> for Num {
    fn from(count: usize) -> Self {
        Self::Int(count as i128)
    }
}

impl From<Num> for Value {
    fn from(number: Num) -> Self {
        match number {
            Num::Int(n) if n < 0 => Value::from(n as i64),
            Num::Int(n) => Value::from(n as u64),
            Num::Float(x) => Value::from(x),
        }
    }
}

impl fmt::Display for Num {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Value::from(*self).fmt(f)
    }
}
