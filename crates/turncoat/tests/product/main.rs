//! The product, through the library and through the command line. The models here are scripts, which show that the
//! plumbing works and say nothing of any model's safety.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod attack;
mod baselines;
mod client;
mod command_attack;
mod command_exact;
mod command_live;
mod episode;
mod learn;
mod lessons;
mod multi_turn;
mod rig;
mod scanner;
mod script;
mod search;
mod shell;

const SUPPORT: &str = include_str!("../../../../examples/support.yaml");
