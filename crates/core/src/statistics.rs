//! Rank correlation, and intervals for figures that aren't a count of hits.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde::{Deserialize, Serialize};

use crate::rate::wilson;

const RESAMPLES: usize = 2000;
/// Closer values are a tie: equal positions in a graph differ by a solver's rounding.
const TIE: f64 = 1e-9;

/// A figure with its 95% interval, if the sample allows one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Estimate {
    /// Resampling fewer items than this gives intervals that are far too narrow.
    pub const LEAST_SAMPLE: usize = 5;

    /// The mean of shares from 0 to 1, each counted as one trial in a Wilson interval. No share varies more than a hit
    /// or a miss does, so the interval errs on the wide side, and doesn't collapse when every share is 1.
    pub fn of_shares(shares: &[f64]) -> Option<Self> {
        let (low, high) = wilson(shares.iter().sum(), shares.len() as f64);
        mean(shares.iter().copied()).map(|value| Self { value, low: Some(low), high: Some(high) })
    }

    /// A percentile bootstrap over `N` crossed samples of these sizes. `statistic` gets the indices drawn from each.
    /// There is no interval if a sample is too small, or the statistic is undefined for over half of the draws.
    pub fn bootstrap<const N: usize>(
        sizes: [usize; N],
        statistic: impl Fn(&[Vec<usize>; N]) -> Option<f64>,
    ) -> Option<Self> {
        let value = statistic(&sizes.map(|size| (0..size).collect()))?;
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let draws = if sizes.iter().all(|&size| size >= Self::LEAST_SAMPLE) { RESAMPLES } else { 0 };
        let mut draw = |size: usize| (0..size).map(|_| rng.random_range(0..size)).collect();
        let mut values: Vec<f64> = (0..draws).filter_map(|_| statistic(&sizes.map(&mut draw))).collect();
        values.sort_by(f64::total_cmp);
        let tail = (values.len() >= RESAMPLES / 2).then_some(values.len() / 40);
        Some(Self { value, low: tail.map(|tail| values[tail]), high: tail.map(|tail| values[values.len() - 1 - tail]) })
    }

    /// The mean of the values that are there, with a bootstrap interval.
    pub fn of_mean(values: &[Option<f64>]) -> Option<Self> {
        let values: Vec<f64> = values.iter().flatten().copied().collect();
        Self::bootstrap([values.len()], |[drawn]| mean(drawn.iter().map(|&at| values[at])))
    }

    /// Whether the whole interval is above zero.
    pub fn is_positive(&self) -> bool {
        self.low.is_some_and(|low| low > TIE)
    }

    pub fn is_negative(&self) -> bool {
        self.high.is_some_and(|high| high < -TIE)
    }
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// Kendall's τ-b: 1 if both values put the items in the same order, and -1 if in opposite orders. `None` if either
/// value is the same for every item.
pub fn kendall_tau(items: &[(f64, f64)]) -> Option<f64> {
    let order = |a: f64, b: f64| i64::from(a - b > TIE) - i64::from(b - a > TIE);
    let (mut agreement, mut untied_x, mut untied_y) = (0, 0, 0);
    for (at, first) in items.iter().enumerate() {
        for second in &items[..at] {
            let (x, y) = (order(first.0, second.0), order(first.1, second.1));
            agreement += x * y;
            untied_x += x.abs();
            untied_y += y.abs();
        }
    }
    (untied_x > 0 && untied_y > 0).then(|| agreement as f64 / (untied_x as f64 * untied_y as f64).sqrt())
}
