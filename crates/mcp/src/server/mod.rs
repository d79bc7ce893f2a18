//! The connection to the real server. Each request gets an id of the proxy's own, so whatever ids clients choose, a
//! response is never taken for another request's.

mod child;
mod group;
mod remote;
mod routes;

use std::ffi::OsString;
use std::sync::Arc;

use futures::future::Either;
use http::HeaderMap;
use serde_json::Value;
use tokio::sync::{MutexGuard, mpsc};
use tokio::task::AbortHandle;

use crate::message::{INTERNAL_ERROR, Message, line};
use child::Child;
pub use group::Group;
use remote::Remote;
use routes::{Routes, SUBSCRIPTION};

/// How to reach the server.
#[derive(Clone)]
pub enum Target {
    /// A program that speaks MCP on its standard streams, and the whole of its environment.
    Command { program: OsString, args: Vec<OsString>, env: Vec<(OsString, OsString)> },
    /// A streamable HTTP endpoint, and the headers to send it.
    Url { url: String, headers: Vec<(String, String)> },
}

enum Link {
    Child(Child),
    Remote(Arc<Remote>),
}

pub struct Server {
    link: Link,
    routes: Arc<Routes>,
}

impl Server {
    /// A `shared` connection serves clients that must not see each other's messages.
    pub fn connect(target: &Target, shared: bool) -> Result<Self, String> {
        let routes = Arc::new(Routes::new(shared, false));
        let link = match target {
            Target::Command { program, args, env } => {
                let mut command = tokio::process::Command::new(program);
                command.args(args).env_clear().envs(env.iter().cloned());
                let child = Child::start(command, routes.clone());
                Link::Child(child.map_err(|error| format!("`{}` can't be started: {error}", program.display()))?)
            }
            Target::Url { url, headers } => Link::Remote(Arc::new(Remote::new(url, headers, routes.clone())?)),
        };
        Ok(Self { link, routes })
    }

    /// Starts a prepared command. What it writes that isn't MCP is dropped without a word.
    pub fn start(command: tokio::process::Command) -> std::io::Result<Self> {
        let routes = Arc::new(Routes::new(false, true));
        Ok(Self { link: Link::Child(Child::start(command, routes.clone())?), routes })
    }

    pub fn is_remote(&self) -> bool {
        matches!(self.link, Link::Remote(_))
    }

    pub fn is_shared(&self) -> bool {
        self.routes.shared
    }

    /// Sends a request. Only a remote server gets `headers`.
    pub async fn request(&self, mut request: Message, headers: HeaderMap) -> Exchange<'_> {
        // A route that opened before its turn would fill with messages that nobody reads, and stall the server.
        let turn = match &self.link {
            Link::Child(child) => Either::Left(child.turn().await),
            Link::Remote(remote) => Either::Right((remote, remote.turn().await)),
        };
        let (id, messages) = self.routes.open(&request);
        let mut meta = request.meta();
        let token = meta.get::<Value>("progressToken").filter(|_| self.routes.shared);
        if token.is_some() {
            meta.set("progressToken", id);
            request.body.set("_meta", meta);
        }
        let own_id = request.id.replace(id.into());
        let subscribes = request.method() == "subscriptions/listen";
        // Where there is no handshake, closing the HTTP stream is the cancellation.
        let is_cancellable = request.method() != "initialize" && !(self.is_remote() && request.version().is_some());
        let cancel_with = is_cancellable.then(|| headers.clone());
        let mut post = None;
        match turn {
            Either::Left(turn) => turn.into_iter().for_each(|turn| turn.send(line(&request))),
            Either::Right((remote, turn)) => post = Some(remote.request(turn, id, request, headers)),
        }
        Exchange { server: self, id, messages, own_id, token, subscribes, post, cancel_with }
    }

    /// Sends a notification, or a response to a request of the server's.
    pub async fn tell(&self, message: Message, headers: HeaderMap) {
        match &self.link {
            Link::Child(child) => child.send(&message).await,
            Link::Remote(remote) => remote.tell(message, headers).await,
        }
    }

    /// The messages that belong to no request. They have one reader at a time.
    pub async fn unprompted(&self) -> MutexGuard<'_, mpsc::Receiver<Message>> {
        self.routes.unprompted.lock().await
    }

    /// How often the server has said that its tools changed.
    pub fn tool_changes(&self) -> u64 {
        self.routes.tool_changes()
    }

    pub fn has_ended(&self) -> bool {
        self.routes.ended.borrow().is_some()
    }

    /// Waits until the server is gone, and says why.
    pub async fn ended(&self) -> String {
        let mut ended = self.routes.ended.subscribe();
        ended.wait_for(Option::is_some).await.ok().and_then(|why| why.clone()).unwrap_or_default()
    }

    pub async fn close(&self) {
        match &self.link {
            Link::Child(child) => child.stop(),
            Link::Remote(remote) => remote.close().await,
        }
        self.ended().await;
    }
}

/// One request under way. Dropping it before its response cancels it.
pub struct Exchange<'a> {
    server: &'a Server,
    id: u64,
    messages: mpsc::Receiver<Message>,
    /// The client's id and progress token, to put back.
    own_id: Option<Value>,
    token: Option<Value>,
    subscribes: bool,
    post: Option<AbortHandle>,
    cancel_with: Option<HeaderMap>,
}

impl Exchange<'_> {
    /// The server's next message about this request. The last is always a response.
    pub async fn next(&mut self) -> Message {
        let mut message = match self.messages.recv().await {
            Some(message) => message,
            None => {
                let why = self.server.routes.ended.borrow().clone().unwrap_or("the client reads too slowly".into());
                Message::error(None, INTERNAL_ERROR, &format!("Turncoat: {why}."))
            }
        };
        if message.is_response() {
            message.id = self.own_id.clone();
            self.cancel_with = None;
        }
        if let Some(token) = self.token.as_ref().filter(|_| message.method() == "notifications/progress") {
            message.body.set("progressToken", token);
        }
        if self.subscribes {
            if message.meta().raw(SUBSCRIPTION).is_some() {
                message.body.set("_meta", message.meta().with(SUBSCRIPTION, &self.own_id));
            }
            if message.method() == "notifications/cancelled" {
                message.body.set("requestId", &self.own_id);
            }
        }
        message
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        // A stream that has had its response is left to end by itself, so that its connection can be used again.
        if self.server.routes.forget(self.id) {
            self.post.iter().for_each(AbortHandle::abort);
        }
        let (Some(headers), Ok(runtime)) = (self.cancel_with.take(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        let cancellation = Message::cancellation(self.id);
        match &self.server.link {
            Link::Child(child) => drop(runtime.spawn(child.send(&cancellation))),
            Link::Remote(remote) => {
                let remote = remote.clone();
                runtime.spawn(async move { remote.tell(cancellation, headers).await });
            }
        }
    }
}
