//! JSON-RPC between clients and one server: batches, ids and cancellation. What may pass is for the [`Policy`] to say.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::http::StatusCode;
use futures::future::{AbortHandle, Abortable, join_all};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Semaphore;
use turncoat_core::Labels;

use super::Proxy;
use super::client::Client;
use super::policy::Policy;
use crate::lock;
use turncoat_mcp::message::{INTERNAL_ERROR, INVALID_REQUEST, Invalid, Message, Packet};
use turncoat_mcp::server::Server;

/// The most requests that one connection to the server has under way.
pub const MAX_RUNNING: usize = 1024;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Reply {
    One(Message),
    Batch(Vec<Message>),
}

pub struct Relay {
    pub policy: Policy,
    room: Semaphore,
    running: Mutex<HashMap<Value, AbortHandle>>,
}

impl Relay {
    pub fn open(proxy: &Arc<Proxy>, shared: bool) -> Result<Self, String> {
        let policy = Policy::new(proxy.clone(), Server::connect(&proxy.target, shared)?);
        Ok(Self { policy, room: Semaphore::new(MAX_RUNNING), running: Mutex::default() })
    }

    pub fn server(&self) -> &Server {
        &self.policy.server
    }

    /// Handles what a client sent. Whatever comes before the reply goes to `client`.
    pub async fn receive(&self, packet: Packet, client: &Client) -> Option<Reply> {
        match packet {
            Packet::One(part) => self.handle(part, client).await.map(Reply::One),
            Packet::Batch(parts) => {
                let replies = join_all(parts.into_iter().map(|part| self.handle(part, client))).await;
                let replies: Vec<Message> = replies.into_iter().flatten().collect();
                (!replies.is_empty()).then_some(Reply::Batch(replies))
            }
        }
    }

    async fn handle(&self, part: Result<Message, Invalid>, client: &Client) -> Option<Message> {
        let message = match part {
            Ok(message) => message,
            Err(invalid) => return Some(invalid.reply()),
        };
        if let Some(id) = message.id.clone().filter(|_| !message.is_response()) {
            return self.run(id, message, client).await;
        }
        if message.method() == "notifications/cancelled" {
            // The server knows the request by another id, and is told when its exchange is dropped.
            lock(&self.running).get(&message.body.get("requestId")?)?.abort();
        } else {
            self.policy.tell(message, client).await;
        }
        None
    }

    async fn run(&self, id: Value, request: Message, client: &Client) -> Option<Message> {
        let Ok(_permit) = self.room.try_acquire() else {
            let why = format!("Turncoat: the limit of {MAX_RUNNING} requests at once is reached.");
            return Some(request.refuse(INTERNAL_ERROR, &why).with_status(StatusCode::TOO_MANY_REQUESTS));
        };
        // Clients that share a connection choose their ids apart, and cancel by closing their streams.
        if self.server().is_shared() {
            return Some(self.policy.request(request, client).await);
        }
        if lock(&self.running).contains_key(&id) {
            return Some(request.refuse(INVALID_REQUEST, "A request with this id is still under way."));
        }
        let (abort, registration) = AbortHandle::new_pair();
        lock(&self.running).insert(id.clone(), abort);
        let reply = Abortable::new(self.policy.request(request, client), registration).await;
        lock(&self.running).remove(&id);
        reply.ok()
    }

    /// Passes on the server's messages that belong to no request, for ever.
    pub async fn listen(&self, client: &Client) {
        let mut messages = self.server().unprompted().await;
        while let Some(message) = messages.recv().await {
            self.policy.pass_on(message, Labels::NONE, client).await;
        }
    }
}
