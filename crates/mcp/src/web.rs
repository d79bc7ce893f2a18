//! HTTP clients for the addresses that the user names.

use reqwest::{Client, ClientBuilder, Url, redirect};

pub fn parse_url(url: &str) -> Option<Url> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

pub fn client_for(url: &Url) -> ClientBuilder {
    // A redirect would bring in an address that the user never named.
    let mut builder = Client::builder().redirect(redirect::Policy::none());
    if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        builder = builder.tls_certs_only([]);
    }
    builder
}
