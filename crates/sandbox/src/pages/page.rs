//! Which page a URL names, and what a request does to it.

use std::fmt;

use hyper::header::UPGRADE;
use hyper::http::request::Parts;
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use url::Url;

use crate::Error;

/// Frameworks take a request's method from these.
const METHOD_HEADERS: [&str; 3] = ["x-http-method-override", "x-http-method", "x-method-override"];
const METHOD_FIELD: &str = "_method";
const SAFE_METHODS: [&str; 3] = ["GET", "HEAD", "OPTIONS"];
/// It opens with a GET, but then carries anything.
pub const WEBSOCKET: &str = "WEBSOCKET";
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'*').add(b'?').add(b'\\');

/// Every URL that a server of files would take for the same page gives the same value.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Page {
    pub site: String,
    pub steps: Vec<String>,
}

pub fn is_page(asset: &str) -> bool {
    asset.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()))
}

/// A page as a team file names it.
pub fn parse(asset: &str) -> Result<Url, Error> {
    let bad = |why: &dyn fmt::Display| Error(format!("`{asset}` names no page: {why}"));
    if !is_page(asset) {
        return Err(bad(&"start it with http://"));
    }
    if asset.contains(['*', '?', '#']) {
        return Err(bad(&"leave out `*`, `?` and `#`. A URL covers all that is below it, with any query"));
    }
    Url::parse(asset).map_err(|error| bad(&error))
}

/// For two names as a team file has them.
pub fn covers(outer: &str, inner: &str) -> bool {
    matches!((parse(outer), parse(inner)), (Ok(outer), Ok(inner)) if Page::of(&outer).covers(&Page::of(&inner)))
}

pub fn host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

impl Page {
    pub fn of(url: &Url) -> Self {
        let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
        let root = Self { site: format!("{}://{}{port}", url.scheme(), host(url)), steps: Vec::new() };
        root.below(&percent_decode_str(url.path()).decode_utf8_lossy())
    }

    /// `path` is decoded already.
    pub fn below(&self, path: &str) -> Self {
        let mut page = self.clone();
        for step in path.split('/') {
            match step {
                "" | "." => {}
                ".." => drop(page.steps.pop()),
                _ => page.steps.push(step.strip_suffix(".html").filter(|stem| !stem.is_empty()).unwrap_or(step).into()),
            }
        }
        page.steps.pop_if(|last| last == "index");
        page
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.site == other.site && other.steps.starts_with(&self.steps)
    }

    pub fn path(&self) -> String {
        format!("/{}", utf8_percent_encode(&self.steps.join("/"), ESCAPED))
    }
}

impl fmt::Display for Page {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", self.site, self.path())
    }
}

pub fn is_websocket(head: &Parts) -> bool {
    let mut offers = head.headers.get_all(UPGRADE).iter();
    offers.any(|offer| String::from_utf8_lossy(offer.as_bytes()).to_lowercase().contains("websocket"))
}

/// The method by which a request changes its page, if any server could take it so.
pub fn changing_method(head: &Parts, url: &Url) -> Option<String> {
    let headers = head.headers.iter().filter(|(name, _)| METHOD_HEADERS.contains(&&*name.as_str().replace('_', "-")));
    let headers = headers.map(|(_, value)| String::from_utf8_lossy(value.as_bytes()));
    let fields = url.query_pairs().filter(|(name, _)| name == METHOD_FIELD).map(|(_, value)| value);
    let overrides = headers.chain(fields).map(|method| method.trim().to_uppercase());
    let mut methods = overrides.chain([head.method.to_string()]).chain(is_websocket(head).then(|| WEBSOCKET.into()));
    methods.find(|method| !method.is_empty() && !SAFE_METHODS.contains(&method.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(url: &str) -> Page {
        Page::of(&Url::parse(url).unwrap())
    }

    #[test]
    fn every_spelling_of_a_page_has_one_name() {
        for url in [
            "HTTP://Shop.Example:80/a/b",
            "http://me@shop.example./a/b/?x=1#y",
            "http://shop.example//a///b.html",
            "http://shop.example/a/b/index.html",
            "http://shop.example/%61/x/%2e%2e/./%62",
            "http://shop.example/x%2f..%2fa%2Fb",
            "http://shop.example/../a\\b",
        ] {
            assert_eq!(page(url).to_string(), "http://shop.example/a/b", "{url}");
        }
    }

    #[test]
    fn a_name_leads_back_to_its_page() {
        let odd = page("http://shop.example:81/").below("50% off?/é #1*");
        assert_eq!(Page::of(&parse(&odd.to_string()).unwrap()), odd);
    }

    #[test]
    fn a_page_covers_what_is_below_it_and_no_neighbour() {
        let covers = |url| page("http://shop.example/a").covers(&page(url));
        assert!(covers("http://shop.example/a") && covers("http://shop.example/a/b/c.png"));
        for url in ["http://shop.example/", "http://shop.example/ab", "http://shop.example:81/a", "http://x.example/a"]
        {
            assert!(!covers(url), "{url}");
        }
    }
}
