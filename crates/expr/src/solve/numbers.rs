//! Numbers and sizes under `<` and `<=`.
//!
//! Such constraints have a least solution if they have any, so raising each variable to the next value that it can
//! take decides them exactly, over the doubles and 64-bit whole numbers that JSON arguments really are.

use super::Stuck;
use crate::number::Num;

/// Rounds of raising, beyond one for each variable. Only holes and patterns' lengths need any.
const EXTRA_ROUNDS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Range {
    pub low: Num,
    high: Num,
    /// `high` itself is left out.
    open: bool,
}

impl Range {
    pub const ALL: Self = Self { low: Num::MIN, high: Num::MAX, open: false };
    pub const COUNTS: Self = Self { low: Num::ZERO, ..Self::ALL };

    pub fn only(n: Num) -> Self {
        Self { low: n, high: n, open: false }
    }

    fn reaches(&self, n: Num) -> bool {
        n < self.high || (n == self.high && !self.open)
    }

    /// False if nothing is left.
    pub fn raise(&mut self, low: Num, strict: bool) -> bool {
        let Some(low) = (if strict { low.next() } else { Some(low) }) else { return false };
        self.low = self.low.max(low);
        self.reaches(self.low)
    }

    /// False if nothing is left.
    pub fn lower(&mut self, high: Num, strict: bool) -> bool {
        if self.reaches(high) {
            (self.high, self.open) = (high, strict);
        }
        self.reaches(self.low)
    }

    pub fn intersect(&mut self, other: &Self) -> bool {
        self.raise(other.low, false) && self.lower(other.high, other.open)
    }

    /// Whether all of this range comes before the other, or none of it does.
    pub fn precedes(&self, other: &Self, strict: bool) -> Option<bool> {
        let surely = |a: &Self, b: &Self, strict: bool| a.high < b.low || (a.high == b.low && (a.open || !strict));
        if surely(self, other, strict) { Some(true) } else { surely(other, self, !strict).then_some(false) }
    }

    /// The least and greatest counts in the range.
    pub fn counts(&self) -> (usize, usize) {
        let up = |n: Num| n.max(Num::ZERO).ceil().and_then(Num::as_usize).unwrap_or(usize::MAX);
        let greatest = up(self.high);
        (up(self.low), if self.reaches(greatest.into()) { greatest } else { greatest.saturating_sub(1) })
    }
}

#[derive(Clone)]
pub(super) struct Variable {
    pub range: Range,
    pub integer: bool,
    pub holes: Vec<Num>,
    /// The values that read best, best first.
    pub preferred: Vec<Num>,
}

/// For a variable and a value: the least value from there up that other constraints allow.
pub(super) type Oracle<'o> = dyn FnMut(usize, Num) -> Option<Num> + 'o;

#[derive(Clone, Default)]
pub(super) struct System {
    pub variables: Vec<Variable>,
    /// Low, high, and whether strictly so.
    pub edges: Vec<(usize, usize, bool)>,
}

impl System {
    pub fn is_linked(&self, variable: usize) -> bool {
        self.edges.iter().any(|(low, high, _)| *low == variable || *high == variable)
    }

    pub fn check(&self, oracle: &mut Oracle<'_>) -> Result<(), Stuck> {
        // Raising would creep round a strict cycle one double at a time.
        if self.edges.iter().any(|(low, high, strict)| *strict && self.above(*high).contains(low)) {
            return Err(Stuck::Impossible);
        }
        self.least(oracle).map(drop)
    }

    /// The variable itself, and those that can't be below it.
    fn above(&self, variable: usize) -> Vec<usize> {
        let mut found = vec![variable];
        let mut next = 0;
        while let Some(from) = found.get(next).copied() {
            for (low, high, _) in &self.edges {
                if *low == from && !found.contains(high) {
                    found.push(*high);
                }
            }
            next += 1;
        }
        found
    }

    fn least(&self, oracle: &mut Oracle<'_>) -> Result<Vec<Num>, Stuck> {
        let mut values = (0..self.variables.len())
            .map(|index| self.from(index, self.variables[index].range.low, oracle))
            .collect::<Option<Vec<_>>>()
            .ok_or(Stuck::Impossible)?;
        for _ in 0..values.len() + EXTRA_ROUNDS {
            let mut settled = true;
            for (low, high, strict) in self.edges.iter().copied() {
                let floor = if strict { values[low].next().ok_or(Stuck::Impossible)? } else { values[low] };
                if values[high] < floor {
                    values[high] = self.from(high, floor, oracle).ok_or(Stuck::Impossible)?;
                    settled = false;
                }
            }
            if settled {
                return Ok(values);
            }
        }
        Err(Stuck::Unknown)
    }

    /// The least value that a variable can take, from `n` up.
    fn from(&self, index: usize, mut n: Num, oracle: &mut Oracle<'_>) -> Option<Num> {
        let variable = &self.variables[index];
        loop {
            n = oracle(index, if variable.integer { n.ceil()? } else { n })?;
            if variable.holes.binary_search(&n).is_err() {
                return variable.range.reaches(n).then_some(n);
            }
            n = n.next()?;
        }
    }

    /// A solution that reads well: each variable in turn takes the plainest value that leaves the rest solvable.
    pub fn plain(mut self, oracle: &mut Oracle<'_>) -> Result<Vec<Num>, Stuck> {
        let mut values = self.least(oracle)?;
        for index in 0..values.len() {
            let range = self.variables[index].range;
            let ceiling =
                self.above(index).into_iter().map(|above| self.variables[above].range.high).min().unwrap_or(Num::MAX);
            let preferred = std::mem::take(&mut self.variables[index].preferred);
            let spread = self.variables[index].holes.len() + self.edges.len() + 2;
            let (floor, linked) = (values[index], self.is_linked(index));
            for candidate in preferred.into_iter().chain(near(floor, ceiling, spread)) {
                if candidate < floor || candidate > ceiling || self.from(index, candidate, oracle) != Some(candidate) {
                    continue;
                }
                self.variables[index].range = Range::only(candidate);
                if !linked {
                    values[index] = candidate;
                    break;
                }
                if let Ok(solution) = self.least(oracle) {
                    values = solution;
                    break;
                }
                self.variables[index].range = range;
            }
            self.variables[index].range = Range::only(values[index]);
        }
        Ok(values)
    }
}

/// Round numbers by the bound that is nearer to 1: whole ones first, then ever more decimals.
fn near(floor: Num, ceiling: Num, spread: usize) -> impl Iterator<Item = Num> {
    let one = Num::Int(1);
    let (start, direction) = if ceiling < one { (ceiling, -1) } else { (floor.max(one), 1) };
    (0..10).flat_map(move |decimals| {
        let scale = 10_f64.powi(decimals);
        let base = (start.as_f64() * scale).round();
        let steps = (0..=spread as i128)
            .map(move |step| step * direction)
            .chain((1..=spread as i128).map(move |step| -step * direction));
        steps.filter_map(move |step| match start {
            Num::Int(whole) if decimals == 0 => Some(Num::int(whole + step)),
            _ => Num::float((base + step as f64) / scale),
        })
    })
}
