//! Results, written for people. Each view adds to a [`Page`].

mod causes;
pub mod check;
pub mod harden;
pub mod learn;
pub mod live;
pub mod multi_turn;
mod page;
pub mod spread;
mod table;

pub use page::{Page, count, printable};
