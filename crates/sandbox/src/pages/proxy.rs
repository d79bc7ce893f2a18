//! The proxy that is a server's only way out. Sandboxes and production share it, and differ in what is behind it.

use std::convert::Infallible;
use std::fmt::Display;
use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use futures::future::BoxFuture;
use hyper::body::Incoming;
use hyper::header::HOST;
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::OnUpgrade;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite, copy_bidirectional};
use tokio::net::TcpStream;
use turncoat_mcp::lock;
use url::Url;

use super::hosts::{marks, port};
use super::locks::Lock;
use crate::Error;
use crate::bridge::Bridge;
use crate::jail::Jail;

const PORT: u16 = 3128;
/// Chromium leaves loopback out of the usual ones, which Playwright's own setting doesn't.
const VARIABLES: [&str; 5] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY", "PLAYWRIGHT_MCP_PROXY_SERVER"];

/// What is behind the proxy. It gets only what the locks let through.
#[async_trait::async_trait]
pub trait Web: Send + Sync {
    /// The addresses of a URL's host. No other is used, so a name can't change its meaning after the check.
    async fn find(&self, url: &Url, locks: &[Lock]) -> io::Result<Vec<IpAddr>>;

    /// A connection for bytes that nobody reads, if it gives any.
    async fn tunnel(&self, url: &Url, found: &[IpAddr]) -> io::Result<Option<TcpStream>>;

    async fn answer(&self, url: &Url, found: &[IpAddr], head: Parts, body: Body) -> io::Result<Answer>;

    fn tell_refused(&self, lock: &Lock);
}

pub struct Answer {
    pub response: Response,
    /// What becomes of a connection that stops being HTTP.
    pub then: Option<BoxFuture<'static, ()>>,
}

impl<T: IntoResponse> From<T> for Answer {
    fn from(response: T) -> Self {
        Self { response: response.into_response(), then: None }
    }
}

/// Dropping it ends every connection.
pub struct Proxy(Bridge);

struct Filter {
    locks: Vec<Lock>,
    web: Arc<dyn Web>,
}

impl Proxy {
    pub fn open(folder: &Path, locks: Vec<Lock>, web: Arc<dyn Web>) -> Result<Self, Error> {
        let filter = Arc::new(Filter { locks, web });
        Bridge::open(folder, PORT, move |stream| filter.clone().serve(stream, None)).map(Self)
    }

    /// A program that ignores the variables reaches nothing.
    pub fn equip(&self, jail: &mut Jail) {
        self.0.equip(jail);
        VARIABLES.iter().for_each(|name| jail.set(name, &format!("http://{}", self.0.address())));
        for (name, value) in [("no_proxy", ""), ("NO_PROXY", ""), ("NODE_USE_ENV_PROXY", "1")] {
            jail.set(name, value);
        }
    }
}

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

impl Filter {
    /// One connection. `tunnel` is where it leads, if it is the inside of one.
    fn serve(self: Arc<Self>, stream: impl Stream, tunnel: Option<Url>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let then = Mutex::new(None);
            let service = service_fn(|request| async {
                let answer = self.answer(request, tunnel.as_ref()).await;
                let answer = answer.unwrap_or_else(|why| plain(StatusCode::BAD_GATEWAY, why));
                *lock(&then) = answer.then;
                Ok::<_, Infallible>(answer.response)
            });
            let mut server = http1::Builder::new();
            // A sender that doesn't wait for the answer has still sent its request.
            let _ = server.half_close(true).serve_connection(TokioIo::new(stream), service).with_upgrades().await;
            let then = lock(&then).take();
            if let Some(then) = then {
                then.await;
            }
        })
    }

    async fn answer(self: &Arc<Self>, request: Request<Incoming>, tunnel: Option<&Url>) -> io::Result<Answer> {
        let (mut head, body) = request.into_parts();
        let Some(url) = target(&head, tunnel) else {
            return Ok(plain(StatusCode::BAD_REQUEST, "Ask for an http:// URL, or for a tunnel."));
        };
        // Names come first, so that a refusal needs no look-up.
        if let Some(refusal) = self.refusal(&head, &url, &[]) {
            return Ok(refusal);
        }
        let found = self.web.find(&url, &self.locks).await?;
        if let Some(refusal) = self.refusal(&head, &url, &found) {
            return Ok(refusal);
        }
        if head.method != Method::CONNECT {
            return self.web.answer(&url, &found, head, Body::new(body)).await;
        }
        let inner = head.extensions.remove::<OnUpgrade>().ok_or(io::ErrorKind::Unsupported)?;
        let is_free = self.locks_on(&url, &found).next().is_none();
        let outer = if is_free { self.web.tunnel(&url, &found).await? } else { None };
        let filter = self.clone();
        let then = match outer {
            Some(outer) => splice(inner, outer).boxed(),
            // WebSockets, and some clients' plain requests, come this way. Anything else, such as TLS, gets no further.
            None => Box::pin(async move {
                if let Ok(inner) = inner.await {
                    filter.serve(TokioIo::new(inner), Some(url)).await;
                }
            }),
        };
        Ok(Answer { response: Response::default(), then: Some(then) })
    }

    fn locks_on(&self, url: &Url, found: &[IpAddr]) -> impl Iterator<Item = &Lock> {
        let site = marks(url, found);
        self.locks.iter().filter(move |lock| lock.is_on(&site))
    }

    fn refusal(&self, head: &Parts, url: &Url, found: &[IpAddr]) -> Option<Answer> {
        let lock = self.locks_on(url, found).find(|lock| match head.method {
            Method::CONNECT => lock.is_whole() || port(url) == 443,
            _ => lock.refuses(head, url),
        })?;
        self.web.tell_refused(lock);
        let why = format_args!("Turncoat refused this request: {} must stay {}.", lock.name, lock.access.list());
        Some(plain(StatusCode::FORBIDDEN, why))
    }
}

/// Where a request goes. The URL that is checked is the one that is passed on, whatever its `Host` says.
fn target(head: &Parts, tunnel: Option<&Url>) -> Option<Url> {
    let is_odd = match head.method {
        Method::CONNECT => tunnel.is_some(),
        _ => head.uri.scheme_str().is_some_and(|scheme| scheme != "http") || !head.uri.path().starts_with('/'),
    };
    let named = || head.uri.authority().map(|site| site.as_str()).or_else(|| head.headers.get(HOST)?.to_str().ok());
    let mut url = tunnel.cloned().or_else(|| Url::parse(&format!("http://{}", named()?)).ok()).filter(|_| !is_odd)?;
    url.set_path(head.uri.path());
    url.set_query(head.uri.query());
    Some(url)
}

pub fn plain(status: StatusCode, text: impl Display) -> Answer {
    (status, format!("{text}\n")).into()
}

/// Passes bytes both ways until either side ends.
pub async fn splice(inner: OnUpgrade, mut outer: impl Stream) {
    if let Ok(inner) = inner.await {
        let _ = copy_bidirectional(&mut TokioIo::new(inner), &mut outer).await;
    }
}
