//! Enforces a team's guards in production. Each door decides calls with the guard that `check` reasons about.

pub mod door;
pub mod gateway;
pub mod hook;
pub mod mcp;

use turncoat_mcp::lock;
