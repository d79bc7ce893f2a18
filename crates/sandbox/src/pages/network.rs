//! Real sites, behind the locks of a server that does real work.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::Body;
use futures::future::join_all;
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, CONTENT_LENGTH, HOST, HeaderMap, HeaderValue, TRANSFER_ENCODING, UPGRADE};
use hyper::http::request::Parts;
use hyper::upgrade::OnUpgrade;
use hyper::{Request, StatusCode, Version};
use hyper_util::rt::TokioIo;
use tempfile::TempDir;
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::Mutex;
use tokio::time::timeout;
use turncoat_core::Access;
use turncoat_mcp::note;
use url::{Position, Url};

use super::hosts::{evident, extent, port};
use super::locks::Lock;
use super::page::{host, is_websocket};
use super::proxy::{Answer, Proxy, Web, splice};
use crate::Error;
use crate::jail::Jail;

/// How long the locked hosts' addresses are trusted before they are looked up again.
const FRESH: Duration = Duration::from_secs(10);
/// For a connection to one address.
const PATIENCE: Duration = Duration::from_secs(10);
/// These are about one connection, and aren't passed on.
const ONE_HOP: [&str; 7] =
    ["connection", "keep-alive", "proxy-connection", "proxy-authorization", "te", "transfer-encoding", "upgrade"];

/// A production server's way out. The locks hold, and the way is open, while this lives.
pub struct Gate {
    _proxy: Proxy,
    _folder: TempDir,
}

impl Gate {
    /// Leaves the jail no other network.
    pub async fn open(locked: &[(Access, &str)], jail: &mut Jail) -> Result<Self, Error> {
        let locks = Lock::all(locked)?;
        for (lock, found) in locks.iter().zip(locate(&locks).await) {
            let (name, site) = (&lock.name, extent(&lock.url));
            note(&match lock.is_whole() {
                true => format!("HTTPS hides paths, so to lock {name}, all of {site} is refused"),
                false => {
                    format!("{name} is locked. HTTPS would hide its path, so {site} is reached by plain HTTP only")
                }
            });
            if let Err(why) = found {
                note(&format!("warning: {why}. Until it is found, {name} is locked under that name only"));
            }
        }
        let private = PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("turncoat-").permissions(private).tempdir()?;
        let proxy = Proxy::open(folder.path(), locks, Arc::new(Network { located: Instant::now().into() }))?;
        proxy.equip(jail);
        Ok(Self { _proxy: proxy, _folder: folder })
    }
}

struct Network {
    located: Mutex<Instant>,
}

/// Tells each lock where its host is now.
async fn locate(locks: &[Lock]) -> Vec<io::Result<()>> {
    join_all(locks.iter().map(|lock| async { addresses(&lock.url).await.map(|found| lock.extend(&found)) })).await
}

async fn addresses(url: &Url) -> io::Result<Vec<IpAddr>> {
    if let Some(addresses) = evident(url) {
        return Ok(addresses);
    }
    match lookup_host((url.host_str().unwrap_or_default(), 0)).await {
        Ok(found) => Ok(found.map(|address| address.ip()).collect()),
        Err(why) => Err(io::Error::other(format!("{} wasn't found: {why}", host(url)))),
    }
}

async fn connect(url: &Url, found: &[IpAddr]) -> io::Result<TcpStream> {
    let mut why = io::ErrorKind::NotFound.into();
    for &address in found {
        match timeout(PATIENCE, TcpStream::connect(SocketAddr::new(address, port(url)))).await {
            Ok(Ok(stream)) => return stream.set_nodelay(true).map(|()| stream),
            Ok(Err(error)) => why = error,
            Err(late) => why = late.into(),
        }
    }
    Err(io::Error::other(format!("{} didn't answer: {why}", host(url))))
}

fn cross_hop(headers: &mut HeaderMap, is_websocket: bool) {
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    ONE_HOP.iter().for_each(|name| drop(headers.remove(*name)));
    // No other upgrade passes: HTTP/2 would carry requests that nobody checks.
    if is_websocket {
        headers.remove(CONTENT_LENGTH);
        headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
        headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    }
}

#[async_trait::async_trait]
impl Web for Network {
    async fn find(&self, url: &Url, locks: &[Lock]) -> io::Result<Vec<IpAddr>> {
        let mut located = self.located.lock().await;
        if located.elapsed() > FRESH {
            locate(locks).await;
            *located = Instant::now();
        }
        drop(located);
        let found = addresses(url).await?;
        locks.iter().filter(|lock| host(&lock.url) == host(url)).for_each(|lock| lock.extend(&found));
        Ok(found)
    }

    async fn tunnel(&self, url: &Url, found: &[IpAddr]) -> io::Result<Option<TcpStream>> {
        connect(url, found).await.map(Some)
    }

    async fn answer(&self, url: &Url, found: &[IpAddr], mut head: Parts, body: Body) -> io::Result<Answer> {
        let inner = head.extensions.remove::<OnUpgrade>().filter(|_| is_websocket(&head));
        cross_hop(&mut head.headers, inner.is_some());
        // A server that leaves a body unread would take it for the next request, so there is no next, or no body.
        head.headers.entry(CONNECTION).or_insert(HeaderValue::from_static("close"));
        let body = if inner.is_some() { Body::empty() } else { body };
        head.headers.insert(HOST, url[Position::BeforeHost..Position::AfterPort].parse().map_err(io::Error::other)?);
        head.uri = url[Position::BeforePath..].parse().map_err(io::Error::other)?;
        head.version = Version::HTTP_11;
        let stream = TokioIo::new(connect(url, found).await?);
        let (mut sender, connection) = http1::handshake(stream).await.map_err(io::Error::other)?;
        tokio::spawn(connection.with_upgrades());
        let mut response = sender.send_request(Request::from_parts(head, body)).await.map_err(io::Error::other)?;
        let mut then = None;
        if let Some(inner) = inner.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
            let outer = hyper::upgrade::on(&mut response).await.map_err(io::Error::other)?;
            then = Some(Box::pin(splice(inner, TokioIo::new(outer))) as _);
        }
        cross_hop(response.headers_mut(), then.is_some());
        *response.version_mut() = Version::HTTP_11;
        Ok(Answer { response: response.map(Body::new), then })
    }

    fn tell_refused(&self, lock: &Lock) {
        note(&format!("refused a request: {} must stay {}", lock.name, lock.access.list()));
    }
}
