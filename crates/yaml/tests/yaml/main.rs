#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod properties;
mod reading;
mod rewriting;

const SUPPORT: &str = include_str!("../../../../examples/support.yaml");
