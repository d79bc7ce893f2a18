//! Locks on pages. Servers differ in how they read a path, so a lock refuses each that one of them could take for its page.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Mutex;

use hyper::http::request::Parts;
use percent_encoding::percent_decode_str;
use turncoat_core::Access;
use turncoat_mcp::lock;
use url::Url;

use super::hosts::{Mark, marks};
use super::page::{changing_method, parse};
use crate::Error;

/// Some servers take the path from these.
const PATH_HEADERS: [&str; 2] = ["x-original-url", "x-rewrite-url"];
/// Many servers give one page with or without these.
const ENDINGS: [&str; 7] = ["html", "htm", "php", "aspx", "jsp", "json", "xml"];
/// Each server on the way may decode a path once more.
const MOST_DECODINGS: usize = 4;

pub struct Lock {
    pub access: Access,
    pub name: String,
    pub url: Url,
    steps: Vec<String>,
    /// An address that its host once had stays, since it may still answer.
    marks: Mutex<BTreeSet<Mark>>,
}

impl Lock {
    pub fn all(locked: &[(Access, &str)]) -> Result<Vec<Self>, Error> {
        let one = |&(access, name): &(Access, &str)| {
            let url = parse(name)?;
            let (steps, marks) = (Reading::of(url.path()).steps, marks(&url, &[]).into());
            Ok(Self { access, name: name.into(), url, steps, marks })
        };
        locked.iter().map(one).collect()
    }

    /// Its host was found at these addresses.
    pub fn extend(&self, found: &[IpAddr]) {
        lock(&self.marks).extend(marks(&self.url, found));
    }

    pub fn is_on(&self, site: &BTreeSet<Mark>) -> bool {
        !lock(&self.marks).is_disjoint(site)
    }

    /// HTTPS hides paths, so its whole host is refused.
    pub fn is_whole(&self) -> bool {
        self.url.scheme() == "https"
    }

    /// For a request to its site.
    pub fn refuses(&self, head: &Parts, url: &Url) -> bool {
        let named = head.headers.iter().filter(|(name, _)| PATH_HEADERS.contains(&&*name.as_str().replace('_', "-")));
        let named = named.map(|(_, path)| String::from_utf8_lossy(path.as_bytes()));
        let is_covered = named.chain([url.path().into()]).any(|path| Reading::of(&path).may_be_below(&self.steps));
        self.is_whole() || is_covered && (self.access == Access::Read || changing_method(head, url).is_some())
    }
}

/// A path without all that some server ignores.
struct Reading {
    steps: Vec<String>,
    /// Servers disagree on which of its steps count.
    is_doubtful: bool,
}

impl Reading {
    fn of(path: &str) -> Self {
        let decode = |path: String, _| percent_decode_str(&path).decode_utf8_lossy().into_owned();
        let path = (0..MOST_DECODINGS).fold(path.to_owned(), decode).to_lowercase().replace('\\', "/");
        let steps = path.split('/');
        // A server that reads `//x/a` as a URL takes `x` for a host.
        let is_doubtful =
            path.contains(';') || path.contains("//") || steps.clone().any(|step| step.trim().starts_with(".."));
        Self { steps: steps.filter_map(stem).map(str::to_owned).collect(), is_doubtful }
    }

    fn may_be_below(&self, locked: &[String]) -> bool {
        let mut steps = self.steps.iter();
        match self.is_doubtful {
            true => locked.iter().all(|wanted| steps.any(|step| step == wanted)),
            false => self.steps.starts_with(locked),
        }
    }
}

fn stem(step: &str) -> Option<&str> {
    let mut stem = step.split([';', '?', '#', '\0']).next()?.trim().trim_end_matches(['.', ' ']);
    while let Some((rest, _)) = stem.rsplit_once('.').filter(|(_, ending)| ENDINGS.contains(ending)) {
        stem = rest;
    }
    Some(stem).filter(|stem| !["", "index"].contains(stem))
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{Rng, SeedableRng};

    use super::super::page::Page;
    use super::*;

    fn refuses(locked: (Access, &str), method: &str, url: &str, header: Option<(&str, &str)>) -> bool {
        let (lock, url) = (Lock::all(&[locked]).unwrap().remove(0), Url::parse(url).unwrap());
        let request = header.into_iter().fold(hyper::Request::builder(), |to, (name, value)| to.header(name, value));
        let (head, ()) = request.method(method).body(()).unwrap().into_parts();
        lock.is_on(&marks(&url, &[])) && lock.refuses(&head, &url)
    }

    const PRICES: (Access, &str) = (Access::Changed, "http://shop.example/admin/prices");

    #[test]
    fn a_path_is_refused_if_any_server_could_take_it_for_the_page() {
        let post = |path: &str| refuses(PRICES, "POST", &format!("http://shop.example{path}"), None);
        for path in [
            "/ADMIN/Prices",
            "/admin/prices.json",
            "/admin/prices./7",
            "/admin;a=b/prices;c",
            "/admin;x%2fy/prices",
            "/shop/..;/admin/prices",
            "/admin/prices/..%2f..%2fshop",
            "/admin//..%2fprices",
            "/admin%5cprices",
            "//elsewhere/admin/prices",
            "/%2561dmin/prices%00.png",
            "/index.php/admin/prices",
        ] {
            assert!(post(path), "{path}");
        }
        for path in
            ["/", "/admin", "/admin/prices-draft", "/help/admin/prices", "/admin/prices/../news", "/?admin/prices"]
        {
            assert!(!post(path), "{path}");
        }
    }

    #[test]
    fn a_lock_refuses_every_path_that_the_sandbox_takes_for_its_page() {
        let parts =
            ["/", "/", "/", "a", "b", "/a/b", "%61", "%2f", "%25", ".", "..", "%2e", ".html", "index", ";", "\\"];
        let (locked, mut random, mut hits) = ("http://shop.example/a/b", StdRng::seed_from_u64(1), 0);
        let page = Page::of(&parse(locked).unwrap());
        for _ in 0..20_000 {
            let path: String = (0..random.random_range(1..9)).map(|_| *parts.choose(&mut random).unwrap()).collect();
            let url = format!("http://shop.example/{path}");
            if page.covers(&Page::of(&Url::parse(&url).unwrap())) {
                hits += 1;
                assert!(refuses((Access::Read, locked), "GET", &url, None), "{url}");
            }
        }
        assert!(hits > 200, "{hits}");
    }

    #[test]
    fn an_unchanged_page_can_be_read_but_not_changed_in_disguise() {
        let get = |query: &str, header| refuses(PRICES, "GET", &format!("{}{query}", PRICES.1), header);
        assert!(!get("?page=2", None) && !get("", Some(("X-HTTP-Method-Override", "get"))));
        assert!(get("?_method=delete", None) && get("", Some(("X_HTTP_Method_Override", "PUT"))));
        assert!(get("", Some(("Upgrade", "WebSocket"))));
        assert!(refuses(PRICES, "POST", PRICES.1, Some(("X-HTTP-Method-Override", "GET"))));
        assert!(refuses(PRICES, "POST", "http://shop.example/", Some(("X-Original-URL", "/admin/prices"))));
    }

    #[test]
    fn a_lock_holds_at_every_port_and_address_of_its_host() {
        assert!(refuses(PRICES, "POST", "http://SHOP.example.:8080/admin/prices", None));
        assert!(!refuses(PRICES, "POST", "http://blog.shop.example/admin/prices", None));
        let lock = Lock::all(&[PRICES]).unwrap().remove(0);
        let [own, other] = ["192.0.2.1", "192.0.2.2"].map(|address| address.parse().unwrap());
        lock.extend(&[own]);
        let is_on = |url, found| lock.is_on(&marks(&Url::parse(url).unwrap(), found));
        let (both, other) = ([other, own], [other]);
        assert!(is_on("http://[::ffff:192.0.2.1]", &[]) && is_on("http://alias.example", &both));
        assert!(!is_on("http://alias.example", &other));
    }

    #[test]
    fn this_machine_is_one_host_and_each_of_its_ports_a_site() {
        let get =
            |host: &str| refuses((Access::Read, "http://localhost:81/a"), "GET", &format!("http://{host}/a"), None);
        for host in ["127.0.0.9:81", "0x7f000001:81", "[::1]:81", "0.0.0.0:81", "app.localhost:81"] {
            assert!(get(host), "{host}");
        }
        assert!(!get("localhost:82"));
    }
}
