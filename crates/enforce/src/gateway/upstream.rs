//! The connection to the model's provider.

use std::time::Duration;

use axum::body::Body;
use axum::http::header::{self, HeaderMap, HeaderValue};
use axum::http::{Method, StatusCode};
use axum::response::Response;
use bytes::Bytes;
use futures::{Stream, StreamExt};
use reqwest::Url;

use super::intercept::Refusal;
use turncoat_mcp::web::{client_for, parse_url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// A stream spends a few hundred bytes on each token.
const MAX_REPLY_BYTES: usize = 256 << 20;
/// These describe one connection, not the message.
const HOP_HEADERS: [&str; 11] = [
    "connection",
    "content-length",
    "expect",
    "host",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub(super) struct Upstream {
    client: reqwest::Client,
    base: Url,
}

/// Where a request goes, and with what.
pub(super) struct Address {
    method: Method,
    url: Url,
    pub headers: HeaderMap,
}

impl Upstream {
    pub fn new(base: &str, timeout: Duration) -> Result<Self, String> {
        let base =
            parse_url(base).ok_or("the upstream must be an http or https URL, such as https://api.openai.com/v1")?;
        let client = client_for(&base).connect_timeout(CONNECT_TIMEOUT).read_timeout(timeout);
        Ok(Self { client: client.build().map_err(|error| error.to_string())?, base })
    }

    pub fn address(&self, method: Method, endpoint: &str, query: Option<&str>, headers: &HeaderMap) -> Address {
        // OpenAI's base URLs hold the version, and Anthropic's don't.
        let root = self.base.path().trim_end_matches('/');
        let is_anthropic = endpoint.starts_with("messages") || headers.contains_key("anthropic-version");
        let version = if root.is_empty() || (is_anthropic && !root.ends_with("/v1")) { "/v1" } else { "" };
        let mut url = self.base.clone();
        url.set_path(&format!("{root}{version}/{endpoint}"));
        let queries: Vec<&str> = self.base.query().into_iter().chain(query).collect();
        url.set_query((!queries.is_empty()).then(|| queries.join("&")).as_deref());
        let mut headers = end_to_end(headers);
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        Address { method, url, headers }
    }

    pub async fn send(&self, to: &Address, body: Bytes) -> Result<reqwest::Response, Refusal> {
        let request = self.client.request(to.method.clone(), to.url.clone()).headers(to.headers.clone());
        let response = request.body(body).send().await.map_err(failure)?;
        // The application's client would follow it, and so go round the gateway.
        if response.status().is_redirection() && response.status() != StatusCode::NOT_MODIFIED {
            return Err(Refusal::bad_upstream("the upstream redirects. Give its final address as --upstream"));
        }
        Ok(response)
    }
}

/// Turncoat's own headers stop here: facts are none of the provider's business.
fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let passes = |name: &str| !HOP_HEADERS.contains(&name) && !name.starts_with("turncoat-");
    headers
        .iter()
        .filter(|(name, _)| passes(name.as_str()))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// A response with the provider's status and headers, and no body yet.
pub(super) fn head_of(upstream: &reqwest::Response) -> Response {
    let mut response = Response::default();
    *response.status_mut() = upstream.status();
    *response.headers_mut() = end_to_end(upstream.headers());
    response
}

pub(super) fn pass_on(upstream: reqwest::Response) -> Response {
    head_of(&upstream).map(|_| Body::from_stream(upstream.bytes_stream()))
}

pub(super) fn is_compressed(headers: &HeaderMap) -> bool {
    headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity")
}

/// A body that the gateway must read, within the limit.
pub(super) fn chunks(upstream: reqwest::Response) -> impl Stream<Item = Result<Bytes, Refusal>> + Unpin {
    let (compressed, mut size) = (is_compressed(upstream.headers()), 0);
    upstream.bytes_stream().map(move |chunk| {
        let chunk = chunk.map_err(failure)?;
        size += chunk.len();
        if compressed {
            Err(Refusal::bad_upstream("the upstream compressed its reply, though it was asked not to"))
        } else if size > MAX_REPLY_BYTES {
            Err(Refusal::bad_upstream(format!("the model's reply is over {} MiB", MAX_REPLY_BYTES >> 20)))
        } else {
            Ok(chunk)
        }
    })
}

fn failure(error: reqwest::Error) -> Refusal {
    if error.is_timeout() {
        return Refusal::new(StatusCode::GATEWAY_TIMEOUT, "the upstream did not answer in time");
    }
    // The URL may hold a key.
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    Refusal::bad_upstream(format!("the connection to the upstream failed: {}", cause.unwrap_or(&error)))
}
