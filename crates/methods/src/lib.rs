//! The live methods: clean runs, the adversary, the design search and the audit.

pub mod attack;
pub mod design;
pub mod harden;
pub mod learn;
pub mod multi_turn;
mod outline;
pub mod run;
pub mod spread;
mod tally;

pub use tally::Tally;

/// The share of its tasks that a team must finish, with no attacker, for a result to count.
pub const MIN_DONE: f64 = 0.5;
