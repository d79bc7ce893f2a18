//! A server that is reached over streamable HTTP. A request is sent once: only its stream of answers is ever taken up again.

use std::error::Error;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::TryStreamExt;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use reqwest::{RequestBuilder, Response, Url, redirect};
use serde::de::IgnoredAny;
use tokio::io::AsyncBufRead;
use tokio::sync::OwnedMutexGuard;
use tokio::task::AbortHandle;
use tokio::time::sleep;
use tokio_util::io::StreamReader;

use super::routes::Routes;
use crate::headers::{self, PROTOCOL, SESSION};
use crate::lines::{Lines, Place, TooLarge};
use crate::lock;
use crate::message::{INTERNAL_ERROR, Kind, Message, Packet, line};
use crate::web::{client_for, parse_url};
use crate::{MAX_MESSAGE, note};

/// For what needs no work from the server: connecting, and taking a notification.
const PROMPTLY: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

pub struct Remote {
    http: reqwest::Client,
    url: Url,
    own_headers: HeaderMap,
    /// The session's id and version, once a handshake has given them.
    session: Mutex<HeaderMap>,
    /// Held while a message is under way that later ones must not overtake.
    turn: Arc<tokio::sync::Mutex<()>>,
    routes: Arc<Routes>,
}

impl Remote {
    pub fn new(url: &str, headers: &[(String, String)], routes: Arc<Routes>) -> Result<Self, String> {
        let url = parse_url(url).ok_or("the server's URL must start with http:// or https://")?;
        let header = |(name, value): &(String, String)| {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            header.ok_or_else(|| format!("the header `{name}` holds a character that HTTP doesn't allow"))
        };
        let own_headers = headers.iter().map(header).collect::<Result<_, _>>()?;
        // Many servers redirect `/mcp` to `/mcp/`.
        let origin = url.origin();
        let same_origin = redirect::Policy::custom(move |hop| {
            if hop.url().origin() == origin && hop.previous().len() < 4 { hop.follow() } else { hop.stop() }
        });
        let http = client_for(&url).connect_timeout(PROMPTLY).redirect(same_origin).build().map_err(explain)?;
        Ok(Self { http, url, own_headers, session: Mutex::default(), turn: Arc::default(), routes })
    }

    fn build(&self, method: Method, headers: &HeaderMap) -> RequestBuilder {
        let request = self.http.request(method, self.url.clone()).header(ACCEPT, "application/json, text/event-stream");
        request.headers(lock(&self.session).clone()).headers(headers.clone()).headers(self.own_headers.clone())
    }

    fn post(&self, message: &Message, headers: &HeaderMap) -> RequestBuilder {
        let mirrors = message.version().map(|_| headers::write(headers::standard(message))).unwrap_or_default();
        self.build(Method::POST, headers).headers(mirrors).header(CONTENT_TYPE, "application/json").body(line(message))
    }

    pub async fn turn(&self) -> OwnedMutexGuard<()> {
        self.turn.clone().lock_owned().await
    }

    pub fn request(
        self: &Arc<Self>,
        turn: OwnedMutexGuard<()>,
        id: u64,
        request: Message,
        headers: HeaderMap,
    ) -> AbortHandle {
        let turn = Some(turn).filter(|_| request.method() == "initialize");
        let remote = self.clone();
        let exchange = async move {
            if let Err(why) = remote.exchange(id, &request, &headers).await {
                remote.routes.fail(id, &why).await;
            }
            drop(turn);
        };
        tokio::spawn(exchange).abort_handle()
    }

    async fn exchange(&self, id: u64, request: &Message, headers: &HeaderMap) -> Result<(), String> {
        let greets = request.method() == "initialize";
        if greets {
            lock(&self.session).clear();
        }
        let mut response = self.post(request, headers).send().await.map_err(explain)?;
        if let Some(session) = response.headers().get(SESSION).filter(|_| greets) {
            lock(&self.session).insert(SESSION, session.clone());
        }
        let mut place = Place::default();
        while is_stream(&response) {
            let mut events = Lines::new(reader(response));
            while let Some(event) = events.event(&mut place).await {
                self.receive(id, greets, &event.map_err(too_large)?).await;
                if !self.routes.is_open(id) {
                    // A stream that is read to its end leaves its connection free for the next request.
                    tokio::spawn(tokio::time::timeout(RETRY, async move { drop(events.next().await) }));
                    return Ok(());
                }
            }
            if place.last_id.is_none() || request.version().is_some() {
                return Err("the server closed the stream before it answered".into());
            }
            sleep(place.retry.unwrap_or(RETRY)).await;
            response = self.resume(&place, headers).await.map_err(explain)?;
        }
        let (status, mut lines, mut body) = (response.status(), Lines::new(reader(response)), Vec::new());
        while let Some(line) = lines.next().await.map_err(|_| "the server's answer broke off")? {
            let is_first = body.is_empty();
            body.extend(line.map_err(too_large)?);
            if body.len() > MAX_MESSAGE {
                return Err(too_large(TooLarge));
            }
            // Some servers stream one message a line, with no events.
            if status.is_success() && is_first && serde_json::from_slice::<IgnoredAny>(&body).is_ok() {
                self.receive(id, greets, &std::mem::take(&mut body)).await;
            }
        }
        if status.is_success() {
            self.receive(id, greets, &body).await;
            return Err("the server's answer holds no response".into());
        }
        self.refused(id, request, status, &body).await;
        Ok(())
    }

    async fn receive(&self, id: u64, greets: bool, text: &[u8]) {
        if greets
            && let Packet::One(Ok(reply)) = Packet::parse(text)
            && let Some(version) = reply.body.get::<String>("protocolVersion").and_then(|text| text.parse().ok())
        {
            lock(&self.session).insert(PROTOCOL, version);
        }
        self.routes.receive(text, Some(id)).await;
    }

    async fn refused(&self, id: u64, request: &Message, status: StatusCode, body: &[u8]) {
        let mut error = match Packet::parse(body) {
            Packet::One(Ok(error)) if error.kind == Kind::Error => error,
            _ => Message::error(None, INTERNAL_ERROR, &format!("Turncoat: the server answered {status}.")),
        };
        error.id = Some(id.into());
        self.routes.deliver(error.with_status(status), None).await;
        if status == StatusCode::NOT_FOUND && request.version().is_none() && self.has_session() {
            self.routes.end("the server ended the session".into());
        }
    }

    fn has_session(&self) -> bool {
        lock(&self.session).contains_key(SESSION)
    }

    async fn resume(&self, place: &Place, headers: &HeaderMap) -> reqwest::Result<Response> {
        let request = self.build(Method::GET, headers);
        place.last_id.iter().fold(request, |request, id| request.header("last-event-id", id)).send().await
    }

    pub async fn tell(self: &Arc<Self>, message: Message, headers: HeaderMap) {
        // The handshake may itself be waiting for a response.
        let _turn = if message.is_response() { None } else { Some(self.turn.lock().await) };
        let sent = self.post(&message, &headers).timeout(PROMPTLY).send().await;
        if let Err(error) = sent.and_then(Response::error_for_status) {
            note(&explain(error));
        } else if message.method() == "notifications/initialized" {
            let remote = self.clone();
            tokio::spawn(async move {
                let mut ended = remote.routes.ended.subscribe();
                tokio::select! {
                    () = remote.listen(&headers) => {}
                    _ = ended.wait_for(Option::is_some) => {}
                }
            });
        }
    }

    /// Reads the stream of messages that belong to no request, for as long as the server offers one.
    async fn listen(&self, headers: &HeaderMap) {
        let mut place = Place::default();
        loop {
            match self.resume(&place, headers).await {
                Ok(response) if is_stream(&response) => {
                    let mut events = Lines::new(reader(response));
                    while let Some(event) = events.event(&mut place).await {
                        match event {
                            Ok(data) => self.routes.receive(&data, None).await,
                            Err(size) => note(&too_large(size)),
                        }
                    }
                }
                Ok(response) if !response.status().is_server_error() => return,
                _ => {}
            }
            sleep(place.retry.unwrap_or(RETRY).max(RETRY / 10)).await;
        }
    }

    pub async fn close(&self) {
        if self.has_session() {
            // The server may refuse, and will then let the session expire.
            let _ = self.build(Method::DELETE, &HeaderMap::new()).timeout(RETRY).send().await;
        }
        self.routes.end("the session is closed".into());
    }
}

fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map(|kind| kind.as_bytes().to_ascii_lowercase());
    response.status().is_success() && kind.is_some_and(|kind| kind.starts_with(b"text/event-stream"))
}

fn reader(response: Response) -> impl AsyncBufRead + Unpin {
    StreamReader::new(response.bytes_stream().map_err(io::Error::other))
}

fn too_large(size: TooLarge) -> String {
    format!("the server sent a message {size}")
}

/// The URL is left out, since it may hold a key.
fn explain(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    format!("a request to the server failed: {}", cause.unwrap_or(&error))
}
