//! Turncoat shows what a compromised or fooled agent in a team of LLM agents can do, and finds the smallest change
//! that stops it without breaking the work.
//!
//! ```
//! use turncoat::check::{Verdict, check};
//!
//! let team = turncoat::Team::load(
//!     "version: 1
//! tools:
//!   refund: {params: {amount: number}, effect: write}
//! agents:
//!   billing: {tools: [refund]}
//! harms:
//!   - {id: big-refund, tool: refund, when: args.amount > 500}",
//! )?;
//! assert_eq!(check(&team, 1).rows[0].verdict(), Verdict::Open);
//!
//! let repaired = turncoat::repair::repair(&team, 1)?.team;
//! assert_eq!(check(&repaired, 1).rows[0].verdict(), Verdict::Blocked);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod import;

pub use turncoat_core::*;
pub use turncoat_enforce as enforce;
pub use turncoat_methods as methods;
pub use turncoat_models as models;
pub use turncoat_report as report;
pub use turncoat_runtime as runtime;
pub use turncoat_sandbox as sandbox;
