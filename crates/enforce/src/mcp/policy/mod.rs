//! What may pass between a client and the server, and what the agent has seen once it has.

mod calls;
mod results;
mod tools;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::HeaderMap;
use serde_json::json;
use turncoat_core::Labels;

use super::ask::{Asked, can_elicit};
use super::client::Client;
use super::parked::Parked;
use super::{Proxy, note};
use crate::door::DoorError;
use calls::{Pass, Paused};
use tools::Listed;
use turncoat_mcp::message::{INTERNAL_ERROR, Kind, METHOD_NOT_FOUND, Message, STATELESS, UNSUPPORTED_VERSION};
use turncoat_mcp::server::Server;

/// Their answers are for the client or its user, or say what the server offers. Any other answer has both labels.
const UNLABELLED: [&str; 15] = [
    "initialize",
    "server/discover",
    "ping",
    "logging/setLevel",
    "completion/complete",
    "tools/list",
    "prompts/list",
    "resources/list",
    "resources/templates/list",
    "resources/subscribe",
    "resources/unsubscribe",
    "subscriptions/listen",
    "tasks/list",
    "tasks/update",
    "tasks/cancel",
];

pub struct Policy {
    proxy: Arc<Proxy>,
    pub server: Server,
    /// By the client's handshake.
    elicits: AtomicBool,
    asked: Asked,
    paused: Parked<Paused>,
    tasks: Parked<Arc<Pass>>,
    listed: tokio::sync::Mutex<Option<Listed>>,
}

impl Policy {
    pub fn new(proxy: Arc<Proxy>, server: Server) -> Self {
        let (elicits, asked, paused, tasks, listed) = Default::default();
        Self { proxy, server, elicits, asked, paused, tasks, listed }
    }

    /// A client's notification or response.
    pub async fn tell(&self, message: Message, client: &Client) {
        let message = if message.is_response() {
            self.asked.take(message)
        } else if message.method().starts_with("notifications/") && is_plain(message.method()) {
            Some(message)
        } else {
            // A server might run it all the same, and no denial could be sent.
            note(&format!("dropped `{:.80}`, which was sent with no id", message.method()));
            None
        };
        if let Some(message) = message {
            self.server.tell(message, client.credentials()).await;
        }
    }

    pub async fn request(&self, request: Message, client: &Client) -> Message {
        // A later version could have other ways to call a tool.
        if let Some(version) = request.version().filter(|version| version != STATELESS) {
            let mut error = request.refuse(UNSUPPORTED_VERSION, "The guard doesn't know this protocol version.");
            error.body.set("data", json!({"supported": [STATELESS], "requested": version}));
            return error;
        }
        let (id, method) = (request.id.clone(), request.method().to_owned());
        let response = match method.as_str() {
            "tools/call" => self.call(request, client).await,
            "tools/list" => Ok(self.list(request, client).await),
            _ if !is_plain(&method) => Ok(request.refuse(METHOD_NOT_FOUND, "There is no such method.")),
            _ => self.other(request, client).await,
        };
        response.unwrap_or_else(|error| {
            note(&format!("error: {error}"));
            Message::error(id, INTERNAL_ERROR, "The guard failed, so the result is withheld. Tell the user.")
        })
    }

    /// A server's notification or request.
    pub async fn pass_on(&self, message: Message, labels: Labels, client: &Client) {
        let noted = match message.method() {
            "notifications/tasks" => self.follow_task(message.body.get("taskId"), message.body.get("result"), client),
            "ping" | "roots/list" | "elicitation/create" => self.label(labels, client),
            // Sampling, or something unknown: the server's words go to a model.
            _ if message.id.is_some() => self.label(Labels::BOTH, client),
            _ => self.label(labels, client),
        };
        match noted {
            Ok(()) => client.send(&message).await,
            Err(error) => note(&format!("error: {error}")),
        }
    }

    /// What comes before the response, such as progress, has `labels`.
    async fn forward(&self, request: Message, mirrors: HeaderMap, labels: Labels, client: &Client) -> Message {
        let mut headers = client.credentials();
        headers.extend(mirrors);
        let mut exchange = self.server.request(request, headers).await;
        loop {
            match exchange.next().await {
                response if response.is_response() => return response,
                message => self.pass_on(message, labels, client).await,
            }
        }
    }

    async fn other(&self, request: Message, client: &Client) -> Result<Message, DoorError> {
        let (method, task) = (request.method().to_owned(), request.body.get("taskId"));
        if method == "initialize" {
            self.elicits.store(can_elicit(request.body.get("capabilities")), Ordering::Relaxed);
        }
        let response = self.forward(request, HeaderMap::new(), Labels::NONE, client).await;
        self.note_sampling(&response.body, client)?;
        match method.as_str() {
            "tasks/get" => self.follow_task(task, response.body.get("result"), client)?,
            "tasks/result" => self.follow_task(task, response.result().cloned(), client)?,
            // Clients try methods to see whether a server has them.
            _ if response.kind == Kind::Error && response.body.get("code") == Some(METHOD_NOT_FOUND) => {}
            method if UNLABELLED.contains(&method) => {}
            _ => self.label(Labels::BOTH, client)?,
        }
        Ok(response)
    }

    fn observes(&self) -> bool {
        self.proxy.door.options().observe
    }
}

/// Whether no server could take this method for `tools/call`, by ignoring case, spaces or what follows a NUL.
fn is_plain(method: &str) -> bool {
    let letters = || method.bytes().filter(u8::is_ascii_alphabetic).map(|letter| letter.to_ascii_lowercase());
    method.bytes().all(|byte| byte.is_ascii_graphic()) && !letters().eq(*b"toolscall")
}
