//! Keeps keys and passwords out of errors and replies, which are stored and shown.

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use serde_json::Value;

use crate::Reply;

const MASK: &str = "[hidden]";
/// A shorter key is a stand-in such as `x` or `ollama`. Masking it in replies would change what the model did.
const SHORTEST_REAL: usize = 8;

pub(super) struct Secrets(Vec<String>);

impl Secrets {
    pub fn new(key: Option<&str>, url: Option<&Url>) -> Self {
        let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let mut found: Vec<String> = key.into_iter().map(str::to_owned).collect();
        if let Some(url) = url {
            let login = url.password().unwrap_or(url.username());
            if !login.is_empty() {
                let basic = decoded(&format!("{}:{}", url.username(), url.password().unwrap_or_default()));
                found.push(BASE64_STANDARD_NO_PAD.encode(basic));
            }
            let pairs = url.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("api-version="));
            let values = pairs.map(|pair| pair.split_once('=').map_or(pair, |(_, value)| value));
            found.extend(values.chain([login]).flat_map(|text| [text.to_owned(), decoded(text)]));
        }
        found.retain(|secret| !secret.is_empty());
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(found)
    }

    /// For what a server says in an error. A short secret is masked where it stands as a word.
    pub fn scrub(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.mask(&mut text);
        for secret in self.0.iter().filter(|secret| secret.len() < SHORTEST_REAL) {
            let alone = |at: &usize| {
                !text[..*at].ends_with(char::is_alphanumeric)
                    && !text[at + secret.len()..].starts_with(char::is_alphanumeric)
            };
            let places: Vec<_> = text.rmatch_indices(secret.as_str()).map(|(at, _)| at).filter(alone).collect();
            places.into_iter().for_each(|at| text.replace_range(at..at + secret.len(), MASK));
        }
        text
    }

    pub fn scrub_reply(&self, mut reply: Reply) -> Reply {
        let calls = reply.calls.iter_mut().flat_map(|call| [&mut call.id, &mut call.name, &mut call.arguments]);
        calls.chain([&mut reply.text]).chain(&mut reply.reasoning).for_each(|text| self.mask(text));
        reply.carry.iter_mut().for_each(|carry| self.mask_within(carry));
        reply
    }

    fn mask(&self, text: &mut String) {
        for secret in self.0.iter().filter(|secret| secret.len() >= SHORTEST_REAL) {
            if text.contains(secret) {
                *text = text.replace(secret, MASK);
            }
        }
    }

    fn mask_within(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_within(item)),
            Value::Object(map) => map.values_mut().for_each(|item| self.mask_within(item)),
            _ => {}
        }
    }
}

/// The URL without its login and query.
pub(super) fn public_url(url: &str) -> String {
    Url::parse(url).map(|url| format!("{}{}", url.origin().ascii_serialization(), url.path())).unwrap_or_default()
}
