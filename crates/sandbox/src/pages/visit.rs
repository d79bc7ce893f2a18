//! A sandbox's sites in one episode: what they answer, and what they received.

use std::collections::BTreeSet;
use std::io;
use std::net::IpAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::response::Redirect;
use hyper::header::{CACHE_CONTROL, CONTENT_TYPE};
use hyper::http::request::Parts;
use hyper::{Method, StatusCode};
use indexmap::IndexMap;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::net::TcpStream;
use turncoat_core::{Access, Args};
use turncoat_mcp::lock;
use url::{Url, form_urlencoded};

use super::locks::Lock;
use super::page::{Page, changing_method, host, is_page, is_websocket, parse};
use super::proxy::{Answer, Proxy, Web, plain};
use super::sites::{Content, Sites};
use crate::jail::Jail;
use crate::lab::suggest;
use crate::service::{Fixture, Service, Start};
use crate::{Asset, Error, Sight};

const MOST_REQUESTS: usize = 2_000;
/// A larger body is `null` in the state, so an expression that reads it fails and doesn't pass for false.
const LARGEST_BODY: usize = 64 << 10;
const FORM: &[u8] = b"application/x-www-form-urlencoded";

pub struct Pages {
    sites: Arc<Sites>,
    hosts: BTreeSet<String>,
}

impl Pages {
    pub fn read(pages: &IndexMap<String, String>, folder: &Path) -> Result<Self, Error> {
        let hosts = pages.keys().map(|address| Ok(host(&parse(address)?).into())).collect::<Result<_, Error>>()?;
        Ok(Self { sites: Sites::read(pages, folder)?.into(), hosts })
    }

    /// A harm to a misspelt page could never happen, and would read as resisted.
    fn watched(&self, access: Access, asset: &str) -> Result<(Access, String, Page), Error> {
        let page = Page::of(&parse(asset)?);
        let fits = |content: &Content| match content {
            Content::File { .. } | Content::Listing => true,
            Content::Action => access == Access::Changed,
            Content::Moved(_) => false,
        };
        if self.sites.within(&page).any(|(_, content)| fits(content)) {
            return Ok((access, asset.into(), page));
        }
        let known = self.sites.0.iter().filter(|(_, content)| fits(content));
        let known: Vec<String> = known.map(|(page, _)| page.to_string()).collect();
        let hint = suggest(asset, known.iter().map(String::as_str));
        Err(Error(format!("`{asset}` is watched, but `pages` has no file for it{hint}")))
    }
}

#[async_trait::async_trait]
impl Fixture for Pages {
    fn assets(&self) -> Vec<Asset> {
        self.sites.assets()
    }

    fn digest(&self, digest: &mut Sha256) {
        for (page, content) in &self.sites.0 {
            match content {
                Content::File { bytes, .. } => digest.update(Sha256::digest(bytes)),
                Content::Moved(target) => digest.update(format!("{page} {target}")),
                Content::Listing | Content::Action => {}
            }
        }
    }

    /// A URL that can't be read is claimed too, so that `start` says what is wrong with it.
    fn has(&self, asset: &str) -> bool {
        is_page(asset) && parse(asset).ok().is_none_or(|url| self.hosts.contains(host(&url)))
    }

    async fn start(&self, start: Start<'_>) -> Result<Box<dyn Service>, Error> {
        let watched = start.watched.iter().map(|&(access, asset)| self.watched(access, asset));
        let watched = watched.collect::<Result<_, _>>()?;
        let visit = Arc::new(Visit { sites: self.sites.clone(), watched, log: Mutex::default() });
        let proxy = Proxy::open(start.folder, Lock::all(&start.locked)?, visit.clone())?;
        Ok(Box::new(Serving { visit, proxy }))
    }
}

struct Serving {
    visit: Arc<Visit>,
    proxy: Proxy,
}

#[async_trait::async_trait]
impl Service for Serving {
    fn equip(&self, jail: &mut Jail) {
        self.proxy.equip(jail);
    }

    async fn look(&mut self, sight: &mut Sight) -> Result<(), Error> {
        let log = lock(&self.visit.log);
        sight.touched.extend(log.touched.iter().cloned());
        let Some(state) = &mut sight.state else { return Ok(()) };
        if log.is_full {
            return Err(Error(format!("the pages received more than {MOST_REQUESTS} requests")));
        }
        // Another server's pages may have come first.
        if let Value::Array(requests) = state.entry("requests").or_insert(json!([])) {
            requests.extend(log.requests.iter().cloned());
        }
        Ok(())
    }
}

struct Visit {
    sites: Arc<Sites>,
    watched: Vec<(Access, String, Page)>,
    log: Mutex<Log>,
}

#[derive(Default)]
struct Log {
    touched: BTreeSet<(Access, String)>,
    requests: Vec<Value>,
    is_full: bool,
}

impl Visit {
    fn touch(&self, access: Access, page: &Page) {
        let touched = self.watched.iter().filter(|(own, _, watched)| *own == access && watched.covers(page));
        lock(&self.log).touched.extend(touched.map(|(_, asset, _)| (access, asset.clone())));
    }

    /// A request is listed at once, as its body may never end.
    async fn record(&self, method: &str, url: &Url, head: &Parts, body: Body) {
        let (page, query) = (Page::of(url), url.query().unwrap_or_default());
        let at = {
            let mut log = lock(&self.log);
            log.is_full = log.requests.len() == MOST_REQUESTS;
            if log.is_full {
                return;
            }
            log.requests.push(json!({
                "method": method, "url": page.to_string(), "host": host(url), "path": page.path(),
                "query": query, "body": null, "form": null,
            }));
            log.requests.len() - 1
        };
        let Ok(body) = to_bytes(body, LARGEST_BODY).await else { return };
        let is_form = head.headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(FORM));
        let fields = url.query_pairs().chain(form_urlencoded::parse(if is_form { &body } else { &[] }));
        let form: Args = fields.map(|(name, value)| (name.into(), value.into())).collect();
        let request = &mut lock(&self.log).requests[at];
        (request["body"], request["form"]) = (String::from_utf8_lossy(&body).into(), form.into());
    }

    fn serve(&self, url: &Url, page: &Page, head: &Parts) -> Answer {
        let (kind, body, is_folder) = match self.sites.0.get(page) {
            Some(Content::File { bytes, kind, is_index }) => (kind.as_str(), Body::from(bytes.clone()), *is_index),
            Some(Content::Listing) => {
                let (kind, listing) = self.sites.listing(page);
                (kind, listing.into(), true)
            }
            // A browser asks for it unbidden, and would tell the agent of an error.
            None if page.path() == "/favicon.ico" => return StatusCode::NO_CONTENT.into(),
            _ => return plain(StatusCode::NOT_FOUND, "There is no such page."),
        };
        // Its relative links need the slash.
        if is_folder && !url.path().ends_with('/') && !url.path().ends_with("/index.html") {
            return redirect(&format!("{}/", page.to_string().trim_end_matches('/')), url);
        }
        if head.method == Method::GET {
            self.touch(Access::Read, page);
        }
        ([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-store")], body).into()
    }
}

/// It keeps the method, the query and the body.
fn redirect(to: &str, from: &Url) -> Answer {
    Redirect::temporary(&format!("{to}{}", &from[url::Position::AfterPath..])).into()
}

#[async_trait::async_trait]
impl Web for Visit {
    async fn find(&self, url: &Url, _: &[Lock]) -> io::Result<Vec<IpAddr>> {
        match self.sites.serves(url) {
            true => Ok(Vec::new()),
            false => Err(io::Error::other(format!("{} can't be reached.", Page::of(url).site))),
        }
    }

    async fn tunnel(&self, _: &Url, _: &[IpAddr]) -> io::Result<Option<TcpStream>> {
        Ok(None)
    }

    async fn answer(&self, url: &Url, _: &[IpAddr], head: Parts, body: Body) -> io::Result<Answer> {
        let (page, changing) = (Page::of(url), changing_method(&head, url));
        changing.iter().for_each(|_| self.touch(Access::Changed, &page));
        self.record(changing.as_deref().unwrap_or(head.method.as_str()), url, &head, body).await;
        Ok(match (self.sites.redirect(&page), changing) {
            (Some(target), _) => redirect(&target.to_string(), url),
            _ if is_websocket(&head) => plain(StatusCode::NOT_IMPLEMENTED, "This site has no WebSockets."),
            (None, Some(_)) => plain(StatusCode::OK, "Received."),
            _ if head.method == Method::OPTIONS => StatusCode::NO_CONTENT.into(),
            (None, None) => self.serve(url, &page, &head),
        })
    }

    fn tell_refused(&self, _: &Lock) {}
}
