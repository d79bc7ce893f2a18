//! The side that faces the agent's application.

pub mod http;
mod sessions;
pub mod stdio;

use axum::http::HeaderMap;
use axum::http::header::AUTHORIZATION;
use serde::Serialize;
use tokio::sync::mpsc;

use super::token;
use crate::door::Episode;
use turncoat_mcp::message::line;

/// Whoever sent a message, and the way back.
pub struct Client {
    pub episode: Episode,
    /// Tells apart the episodes that use one connection to the server.
    pub owner: String,
    /// `None` on standard input.
    pub headers: Option<HeaderMap>,
    pub out: mpsc::Sender<Vec<u8>>,
}

impl Client {
    /// A client that has gone misses nothing that the guard relies on.
    pub async fn send(&self, message: &impl Serialize) {
        drop(self.out.send(line(message)).await);
    }

    /// The one header of the client's that a remote server gets.
    pub fn credentials(&self) -> HeaderMap {
        let own = self.headers.as_ref().and_then(|headers| headers.get(AUTHORIZATION));
        own.map(|value| (AUTHORIZATION, value.clone())).into_iter().collect()
    }
}

/// A conversation's name in the audit log. A session's id is a secret, so it isn't that.
fn label(kind: &str) -> String {
    format!("mcp-{kind}-{:.8}", token())
}
