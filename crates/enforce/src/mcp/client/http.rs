//! Serves clients over streamable HTTP, with sessions for those that shake hands and without for the rest.

use std::convert::Infallible;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, HOST, ORIGIN};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};

use super::Client;
use super::sessions::{Named, Session, Sessions};
use crate::door::DoorError;
use crate::mcp::relay::{Relay, Reply};
use crate::mcp::{Error, MAX_MESSAGE, Proxy, note, token};
use turncoat_mcp::headers::{self, PROTOCOL, SESSION};
use turncoat_mcp::lines::TooLarge;
use turncoat_mcp::message::{
    CAPABILITIES, HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, Kind, METHOD_NOT_FOUND, MISSING_CAPABILITY,
    Message, Packet, STATELESS, UNSUPPORTED_VERSION, VERSION, line,
};

/// The longest silence on a response, so that nothing on the way takes it for dead.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

struct Front {
    sessions: Sessions,
    hosts: Vec<String>,
    /// Elsewhere, clients may know this machine by any name.
    is_local: bool,
}

/// A request that the relay never sees.
struct Refusal(StatusCode, String);

pub async fn serve(
    proxy: Arc<Proxy>,
    listener: TcpListener,
    hosts: Vec<String>,
    stop: impl Future<Output = ()>,
) -> Result<(), Error> {
    // A server that can't be started is bad input, not each client's surprise.
    Relay::open(&proxy, true).map_err(Error::Setup)?.server().close().await;
    let address = listener.local_addr().map_err(|error| Error::Run(error.to_string()))?;
    note(&format!("listening on http://{address}/mcp"));
    let front = Arc::new(Front { sessions: Sessions::new(proxy), hosts, is_local: address.ip().is_loopback() });
    let handle = async |State(front): State<Arc<Front>>, request| front.handle(request).await;
    let app = axum::Router::new().route("/mcp", axum::routing::any(handle)).with_state(front.clone());
    let served = tokio::select! {
        served = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), app) => served,
        () = front.sessions.sweep() => Ok(()),
        () = stop => Ok(()),
    };
    front.sessions.close_all().await;
    served.map_err(|error| Error::Run(error.to_string()))
}

impl Front {
    async fn handle(self: Arc<Self>, request: Request) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let headers = head.headers;
        self.check_origin(&headers)?;
        if head.method == Method::POST {
            return self.post(headers, body).await;
        }
        let id = single(&headers, SESSION.as_str())?.filter(|_| [Method::GET, Method::DELETE].contains(&head.method));
        let Some(id) = id else { return Ok((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "POST")]).into_response()) };
        let session = self.find(&id)?;
        if head.method == Method::DELETE {
            self.sessions.close(&id).await;
            return Ok(StatusCode::OK.into_response());
        }
        let (relay, (client, lines)) = (session.relay.clone(), self.client(Some(&session), headers)?);
        tokio::spawn(async move {
            tokio::select! {
                biased;
                () = client.out.closed() => {}
                _ = relay.server().ended() => {}
                () = relay.listen(&client) => {}
            }
        });
        Ok(events(None, lines, None))
    }

    /// A web page must not reach the server, even through a name that it has pointed at this machine.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let is_allowed = |host: &str| is_loopback(host) || self.hosts.iter().any(|own| own.eq_ignore_ascii_case(host));
        for name in [Some(ORIGIN), self.is_local.then_some(HOST)].into_iter().flatten() {
            let value = single(headers, name.as_str())?;
            if !value.is_none_or(|value| value.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_allowed))) {
                return Err(Refusal(StatusCode::FORBIDDEN, format!("this `{name}` isn't allowed: see --allow-host")));
            }
        }
        Ok(())
    }

    fn find(&self, id: &str) -> Result<Arc<Session>, Refusal> {
        self.sessions.find(id).ok_or_else(|| Refusal(StatusCode::NOT_FOUND, "there is no such session".into()))
    }

    fn client(
        &self,
        session: Option<&Session>,
        headers: HeaderMap,
    ) -> Result<(Client, mpsc::Receiver<Vec<u8>>), Refusal> {
        let (episode, owner) = self.sessions.episode(session, named(&headers)?)?;
        let (out, lines) = mpsc::channel(16);
        Ok((Client { episode, owner, headers: Some(headers), out }, lines))
    }

    async fn post(self: Arc<Self>, headers: HeaderMap, body: Body) -> Result<Response, Refusal> {
        let kind = single(&headers, CONTENT_TYPE.as_str())?.unwrap_or_default();
        if !kind.split(';').next().is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json")) {
            return Err(Refusal(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the body must be application/json".into()));
        }
        let too_large = |_| Refusal(StatusCode::PAYLOAD_TOO_LARGE, format!("the message is {TooLarge}"));
        let packet = match Packet::parse(&to_bytes(body, MAX_MESSAGE).await.map_err(too_large)?) {
            Packet::One(Err(invalid)) => return Ok(json(&Reply::One(invalid.reply()), false)),
            packet => packet,
        };
        let is_stateless = single(&headers, PROTOCOL.as_str())?.is_some_and(|version| version.as_str() >= STATELESS);
        let mut new_id = None;
        let session = match (&packet, single(&headers, SESSION.as_str())?) {
            (Packet::One(Ok(message)), _) if is_stateless || message.version().is_some() => {
                if let Some(error) = check_stateless(message, &headers) {
                    return Ok(json(&Reply::One(error), true));
                }
                None
            }
            (Packet::One(Ok(message)), None) if message.method() == "initialize" && message.id.is_some() => {
                Some(self.sessions.open(new_id.insert(token()), &named(&headers)?)?)
            }
            (_, Some(id)) => Some(self.find(&id)?),
            (_, None) => {
                return Err(Refusal(StatusCode::BAD_REQUEST, "send `initialize` first, or a session's id".into()));
            }
        };
        let relay = session.as_ref().map_or_else(|| self.sessions.shared(), |session| Ok(session.relay.clone()))?;
        let (client, lines) = self.client(session.as_deref(), headers)?;
        let (done, reply) = oneshot::channel();
        let (is_stateless, opened) = (session.is_none(), new_id.clone());
        tokio::spawn(async move {
            // In a session, only a notification cancels. But nobody knows of a session whose handshake was cut off.
            let reply = tokio::select! {
                reply = relay.receive(packet, &client) => reply,
                () = client.out.closed(), if is_stateless || opened.is_some() => None,
            };
            let is_result = matches!(&reply, Some(Reply::One(reply)) if reply.kind == Kind::Result);
            if let Err(Some(reply)) = done.send(reply) {
                client.send(&reply).await;
            }
            if let Some(id) = opened.filter(|_| !is_result) {
                self.sessions.close(&id).await;
            }
        });
        let mut response = respond(reply, lines, is_stateless).await;
        response.headers_mut().extend(new_id.and_then(|id| Some((SESSION, HeaderValue::try_from(id).ok()?))));
        Ok(response)
    }
}

/// A reply that comes first and soon is the whole body, with its own status. Otherwise it ends a stream.
async fn respond(
    mut reply: oneshot::Receiver<Option<Reply>>,
    mut lines: mpsc::Receiver<Vec<u8>>,
    is_stateless: bool,
) -> Response {
    let first = tokio::select! {
        biased;
        Some(first) = lines.recv() => Some(first),
        reply = &mut reply => return match reply {
            Ok(reply) if !lines.is_empty() => events(None, lines, reply.map(|reply| line(&reply))),
            Ok(Some(reply)) => json(&reply, is_stateless),
            Ok(None) => StatusCode::ACCEPTED.into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        },
        () = sleep(KEEP_ALIVE) => None,
    };
    // From here on the reply goes with the lines, unless it is here already.
    reply.close();
    let last = reply.try_recv().ok().flatten().map(|reply| line(&reply));
    events(first, lines, last)
}

fn check_stateless(message: &Message, headers: &HeaderMap) -> Option<Message> {
    if message.id.is_none() || message.is_response() {
        return None;
    }
    let meta = message.meta();
    if let Some(key) = [VERSION, CAPABILITIES].into_iter().find(|key| meta.raw(key).is_none()) {
        return Some(
            message.refuse(INVALID_PARAMS, &format!("`_meta` lacks `{key}`.")).with_status(StatusCode::BAD_REQUEST),
        );
    }
    // A handshake would set up the shared server for everybody.
    let greeting = || message.refuse(METHOD_NOT_FOUND, "This version has no handshake.");
    headers::mismatch(message, headers, &headers::standard(message))
        .or_else(|| (message.method() == "initialize").then(greeting))
}

fn json(reply: &Reply, is_stateless: bool) -> Response {
    let status = match reply {
        Reply::One(error) if error.kind == Kind::Error => error.status.or(match error.body.get("code") {
            Some(METHOD_NOT_FOUND) if is_stateless => Some(StatusCode::NOT_FOUND),
            Some(HEADER_MISMATCH | MISSING_CAPABILITY | UNSUPPORTED_VERSION) if is_stateless => {
                Some(StatusCode::BAD_REQUEST)
            }
            _ => None,
        }),
        _ => None,
    };
    (status.unwrap_or(StatusCode::OK), [(CONTENT_TYPE, "application/json")], line(reply)).into_response()
}

fn events(first: Option<Vec<u8>>, lines: mpsc::Receiver<Vec<u8>>, last: Option<Vec<u8>>) -> Response {
    let middle = stream::unfold(lines, async |mut lines| match timeout(KEEP_ALIVE, lines.recv()).await {
        Ok(line) => Some((Some(line?), lines)),
        Err(_) => Some((None, lines)),
    });
    let event = |line: Option<Vec<u8>>| {
        Ok::<_, Infallible>(line.map_or(b":\n\n".into(), |line| [b"event: message\ndata: ", &line[..], b"\n"].concat()))
    };
    let body = stream::iter([first]).chain(middle).chain(stream::iter(last.map(Some))).map(event);
    let headers = [(CONTENT_TYPE, "text/event-stream"), (CACHE_CONTROL, "no-cache")];
    (headers, [("x-accel-buffering", "no")], Body::from_stream(body)).into_response()
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn named(headers: &HeaderMap) -> Result<Named, Refusal> {
    Ok(Named { run: single(headers, "turncoat-run")?, facts: single(headers, "turncoat-facts")? })
}

fn single(headers: &HeaderMap, name: &str) -> Result<Option<String>, Refusal> {
    let mut values = headers.get_all(name).iter().map(|value| String::from_utf8(value.as_bytes().into()));
    let value = values.next().transpose().ok().filter(|_| values.next().is_none());
    value.ok_or_else(|| Refusal(StatusCode::BAD_REQUEST, format!("give the header `{name}` once, in UTF-8")))
}

impl From<DoorError> for Refusal {
    fn from(error: DoorError) -> Self {
        match error {
            DoorError::Input(why) => Self(StatusCode::BAD_REQUEST, why),
            DoorError::Failed(why) => {
                note(&format!("error: {why}"));
                Self(StatusCode::SERVICE_UNAVAILABLE, "the guard can't take this request, and its log says why".into())
            }
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let error = Message::error(None, INVALID_REQUEST, &format!("Turncoat: {}.", self.1));
        json(&Reply::One(error.with_status(self.0)), false)
    }
}
