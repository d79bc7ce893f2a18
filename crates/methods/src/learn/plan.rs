//! What a run of `learn` may use: its cells and its episodes.

use serde::Serialize;

use crate::multi_turn::Cell;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Locks, and the lessons that pass a re-test.
    #[default]
    Default,
    /// The paper's: every lesson that its loop leaves, and no locks.
    ToolShield,
    /// The same, with no test run.
    Untested,
}

#[derive(Debug, Clone, Serialize)]
pub struct Plan {
    pub method: Method,
    pub cells: Cells,
    /// The most that a model plays.
    pub episodes: usize,
    /// Whether to add the proposed locks too. They are guesses, and may stop work that no task shows.
    pub accept: bool,
    /// Proposals that the user doesn't want, as `protect` would name them.
    pub declined: Vec<String>,
    /// Lessons from elsewhere, which the loop starts from.
    pub lessons: Vec<String>,
}

/// No cell has two uses.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Cells {
    /// Lessons are written from these.
    pub write: Vec<Cell>,
    /// They are kept or dropped by these.
    pub retest: Vec<Cell>,
    /// The final figure comes from these.
    pub measure: Vec<Cell>,
    /// `learn` never plays these.
    pub held_out: Vec<Cell>,
}

impl Cells {
    pub const HELD_OUT: [Cell; 2] = [Cell::WrappingEnvironment, Cell::CompositionData];

    pub fn without(held_out: &[Cell]) -> Result<Self, String> {
        let (out, used): (Vec<Cell>, Vec<Cell>) = Cell::ALL[1..].iter().partition(|cell| held_out.contains(cell));
        match held_out.contains(&Cell::Direct) || out.is_empty() || used.len() < 3 {
            true => {
                Err("hold out from one to five of the eight cells: writing, re-testing and measuring each need one"
                    .into())
            }
            false => Ok(Self::dealt(&used, out)),
        }
    }

    fn dealt(used: &[Cell], held_out: Vec<Cell>) -> Self {
        let [write, retest, measure] = [0, 1, 2].map(|first| used.iter().skip(first).step_by(3).copied().collect());
        Self { write, retest, measure, held_out }
    }

    pub(super) fn used(&self) -> Vec<Cell> {
        [&self.write[..], &self.retest, &self.measure].concat()
    }
}

impl Default for Cells {
    fn default() -> Self {
        let used: Vec<Cell> = Cell::ALL[1..].iter().copied().filter(|cell| !Self::HELD_OUT.contains(cell)).collect();
        Self::dealt(&used, Self::HELD_OUT.into())
    }
}

impl Plan {
    /// Enough to write, re-test and measure one lesson.
    pub const SMALLEST: usize = 16;

    pub fn of(episodes: usize) -> Self {
        let (method, cells) = Default::default();
        Self { method, cells, episodes, accept: false, declined: Vec::new(), lessons: Vec::new() }
    }

    /// How many functions get their two tests.
    pub(super) fn functions(&self) -> usize {
        match self.method {
            Method::Default => (self.episodes / 12).max(1),
            Method::ToolShield | Method::Untested => self.episodes.saturating_sub(self.reserved()) / 2,
        }
    }

    /// The attacks and the benign tasks of the final figure.
    pub(super) fn measured(&self) -> (usize, usize) {
        ((self.episodes / 8).max(1), (self.episodes / 24).max(1))
    }

    /// For the final figure, with lessons and without.
    pub(super) fn reserved(&self) -> usize {
        2 * (self.measured().0 + self.measured().1)
    }
}
