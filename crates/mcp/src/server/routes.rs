//! Takes each of the server's messages to the request that it belongs to.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, watch};

use crate::lock;
use crate::message::{INTERNAL_ERROR, Message, Packet};
use crate::note;

pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// How long a client that doesn't read may hold up the server's other messages.
const PATIENCE: Duration = Duration::from_secs(10);

struct Route {
    messages: mpsc::Sender<Message>,
    token: Option<Value>,
    subscribes: bool,
}

pub struct Routes {
    pub shared: bool,
    quiet: bool,
    last_id: AtomicU64,
    open: Mutex<BTreeMap<u64, Route>>,
    rest: mpsc::Sender<Message>,
    pub unprompted: tokio::sync::Mutex<mpsc::Receiver<Message>>,
    tool_changes: AtomicU64,
    pub ended: watch::Sender<Option<String>>,
}

impl Routes {
    pub fn new(shared: bool, quiet: bool) -> Self {
        let (rest, unprompted) = mpsc::channel(64);
        Self {
            shared,
            quiet,
            last_id: AtomicU64::new(0),
            open: Mutex::default(),
            rest,
            unprompted: unprompted.into(),
            tool_changes: AtomicU64::new(0),
            ended: watch::Sender::new(None),
        }
    }

    pub fn open(&self, request: &Message) -> (u64, mpsc::Receiver<Message>) {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        let (messages, receiver) = mpsc::channel(16);
        let token = request.meta().get("progressToken").map(|token| if self.shared { id.into() } else { token });
        let mut open = lock(&self.open);
        if self.ended.borrow().is_none() {
            open.insert(id, Route { messages, token, subscribes: request.method() == "subscriptions/listen" });
        }
        (id, receiver)
    }

    pub fn is_open(&self, id: u64) -> bool {
        lock(&self.open).contains_key(&id)
    }

    /// Whether the request was still waiting.
    pub fn forget(&self, id: u64) -> bool {
        lock(&self.open).remove(&id).is_some()
    }

    pub fn tool_changes(&self) -> u64 {
        self.tool_changes.load(Ordering::Relaxed)
    }

    pub fn end(&self, why: String) {
        let mut open = lock(&self.open);
        self.ended.send_modify(|ended| *ended = ended.take().or(Some(why)));
        open.clear();
    }

    /// Answers a request in the server's place.
    pub async fn fail(&self, id: u64, why: &str) {
        self.deliver(Message::error(Some(id.into()), INTERNAL_ERROR, &format!("Turncoat: {why}.")), None).await;
    }

    /// For a response that can't be read, and so could be anyone's.
    pub async fn fail_all(&self, why: &str) {
        let ids: Vec<u64> = lock(&self.open).iter().filter(|(_, route)| !route.subscribes).map(|(&id, _)| id).collect();
        for id in ids {
            self.fail(id, why).await;
        }
    }

    /// Delivers what the server wrote, on the stream of `request` if it has streams.
    pub async fn receive(&self, text: &[u8], request: Option<u64>) {
        if text.is_empty() {
            return;
        }
        for part in Packet::parse(text).into_parts() {
            match part {
                Ok(message) => self.deliver(message, request).await,
                Err(invalid) => match invalid.id.as_ref().and_then(Value::as_u64).filter(|&id| self.is_open(id)) {
                    Some(id) => {
                        let why = invalid.why.trim_end_matches('.');
                        self.fail(id, &format!("the server's answer is malformed: {why}")).await;
                    }
                    None if self.quiet => {}
                    None => note(&format!("server: {}", String::from_utf8_lossy(&text[..text.len().min(500)]))),
                },
            }
        }
    }

    pub async fn deliver(&self, message: Message, request: Option<u64>) {
        if message.method() == "notifications/tools/list_changed" {
            self.tool_changes.fetch_add(1, Ordering::Relaxed);
        }
        let route = if message.is_response() {
            let id = message.id.as_ref().map_or(request, Value::as_u64);
            let Some(route) = id.and_then(|id| lock(&self.open).remove(&id)) else { return };
            Some(route.messages)
        } else {
            self.route_of(&message, request)
        };
        match route {
            Some(route) if !self.shared => drop(route.send(message).await),
            Some(route) => {
                // The client has missed a message, so its request can't go on as if it hadn't.
                if route.send_timeout(message, PATIENCE).await.is_err() {
                    lock(&self.open).retain(|_, open| !open.messages.same_channel(&route));
                }
            }
            None if self.shared => {}
            None if self.unprompted.try_lock().is_ok() => drop(self.rest.try_send(message)),
            None => drop(self.rest.send_timeout(message, PATIENCE).await),
        }
    }

    fn route_of(&self, message: &Message, request: Option<u64>) -> Option<mpsc::Sender<Message>> {
        let open = lock(&self.open);
        let is_subscription = |id: &u64| open.get(id).is_some_and(|route| route.subscribes);
        let cancelled = || message.body.get("requestId").filter(is_subscription);
        let route = if let Some(id) = request.or_else(|| message.meta().get(SUBSCRIPTION)).or_else(cancelled) {
            open.get(&id)
        } else if let Some(token) = message.body.get::<Value>("progressToken") {
            open.values().find(|route| route.token.as_ref() == Some(&token))
        } else {
            // Nothing says whose it is. The newest request's stream keeps it in order with that request's response.
            let mut waiting = open.values().rev().filter(|route| !route.subscribes);
            waiting.next().filter(|_| !self.shared || waiting.next().is_none())
        };
        route.map(|route| route.messages.clone())
    }
}
