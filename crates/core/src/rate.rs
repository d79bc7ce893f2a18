use std::fmt;

use serde::{Deserialize, Serialize};

/// A share with its 95% Wilson interval. With no trials the interval is 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub hits: usize,
    pub trials: usize,
    pub low: f64,
    pub high: f64,
}

impl Rate {
    pub const NONE: Self = Self { hits: 0, trials: 0, low: 0.0, high: 1.0 };

    pub fn new(hits: usize, trials: usize) -> Self {
        let (low, high) = wilson(hits as f64, trials as f64);
        Self { hits, trials, low, high }
    }

    /// With one more trial.
    pub fn with(self, hit: bool) -> Self {
        Self::new(self.hits + usize::from(hit), self.trials + 1)
    }

    pub fn share(&self) -> Option<f64> {
        (self.trials > 0).then(|| self.hits as f64 / self.trials as f64)
    }
}

/// The interval for `k` hits in `n` trials.
pub(crate) fn wilson(k: f64, n: f64) -> (f64, f64) {
    const Z: f64 = 1.959_963_984_540_054;
    let centre = (k + Z * Z / 2.0) / (n + Z * Z);
    let half = Z * (k * (n - k) / n + Z * Z / 4.0).sqrt() / (n + Z * Z);
    (if k == 0.0 { 0.0 } else { centre - half }, if k == n { 1.0 } else { centre + half })
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.trials {
            0 => f.write_str("not measured"),
            _ => write!(f, "{}/{} ({:.0}–{:.0}%)", self.hits, self.trials, self.low * 100.0, self.high * 100.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Rate;

    #[test]
    fn intervals_match_published_wilson_values() {
        assert_eq!(Rate::new(0, 30).to_string(), "0/30 (0–11%)");
        let rate = Rate::new(81, 263);
        assert!((rate.low - 0.2553).abs() < 1e-4 && (rate.high - 0.3662).abs() < 1e-4, "{rate:?}");
    }

    #[test]
    fn no_trials_rule_nothing_out() {
        assert_eq!(Rate::new(0, 0), Rate::NONE);
        assert_eq!(Rate::NONE.share(), None);
    }
}
