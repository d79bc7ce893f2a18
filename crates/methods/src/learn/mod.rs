//! Learning a tool's dangers.

pub mod install;
mod lessons;

pub use lessons::taught;
