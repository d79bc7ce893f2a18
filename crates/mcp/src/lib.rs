//! MCP's messages, and a connection to a server. The proxy and the sandbox share them.
//!
//! | File | Job |
//! |---|---|
//! | `message`, `lines`, `headers` | JSON-RPC, on standard streams and over HTTP |
//! | `server/` | The connection to a real server |
//! | `catalogue` | A server's tools and their fingerprints |
//! | `client` | Turncoat as the client: it lists and calls tools |
//! | `serve` | Turncoat as a small server |

pub mod catalogue;
mod client;
pub mod headers;

pub mod lines;
pub mod message;
pub mod serve;
pub mod server;
pub mod web;

use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use client::Client;
use turncoat_core::printable;

/// The most bytes in one message, either way.
pub const MAX_MESSAGE: usize = 32 << 20;

/// A line for the user, on standard error.
pub fn note(line: &str) {
    let _ = writeln!(std::io::stderr(), "turncoat: {}", printable(line));
}

/// A panic elsewhere doesn't make the data unusable.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The rest of a tool's name, if that starts with its server's.
pub fn without_server<'a>(name: &'a str, server: &str) -> Option<&'a str> {
    [format!("mcp__{server}__"), format!("{server}__"), format!("{server}.")]
        .iter()
        .find_map(|start| name.strip_prefix(start))
}
