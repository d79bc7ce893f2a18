//! A server with OpenAI's `/moderations`, as a model, so that its calls are retried, stored and replayed like any other.

use std::time::Duration;

use genai::resolver::AuthData;
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::failure::{Failure, retry_after, root_cause};
use super::provider::Provider;
use crate::{MODERATION, Message, Model, ModelError, Options, Reply, Request};

const OPENAI: &str = "https://api.openai.com/v1";
/// For a server that the user names, which must not get OpenAI's key.
const OWN_KEY: &str = "MODERATION_API_KEY";

pub(super) struct Moderation {
    provider: Provider,
    name: String,
    url: Url,
    client: reqwest::Client,
    timeout: Duration,
}

impl Moderation {
    pub(super) fn new(
        name: &str,
        options: &Options,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelError> {
        let own = options.base_url.as_deref();
        let url = Url::parse(own.unwrap_or(OPENAI)).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or_else(|| ModelError::Setup("--moderation-url is not an http or https URL".into()))?;
        url.set_path(&format!("{}/moderations", url.path().trim_end_matches('/').trim_end_matches("/moderations")));
        let mut provider = Provider::new("openai", name, own, &|usual| variable(own.map_or(usual, |_| OWN_KEY)))?;
        provider.label = format!("{MODERATION}:{name}");
        provider.key_variable = own.map(|_| OWN_KEY).or(provider.key_variable);
        let client = super::shared_client(provider.is_plain_loopback())?;
        Ok(Self { provider, name: name.into(), url, client, timeout: options.timeout })
    }

    async fn is_flagged(&self, text: &str) -> Result<bool, Failure> {
        let broken = |error: reqwest::Error| Failure::Connection(root_cause(&error.without_url()));
        let mut post = self.client.post(self.url.clone()).header(CONTENT_TYPE, "application/json");
        if let AuthData::Key(key) = &self.provider.auth {
            post = post.bearer_auth(key);
        }
        let response =
            post.body(json!({"model": self.name, "input": text}).to_string()).send().await.map_err(broken)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let body = response.text().await.map_err(broken)?;
        if !status.is_success() {
            return Err(Failure::Status { status: status.as_u16(), retry_after: retry_after(&headers, &body), body });
        }
        let verdict = serde_json::from_str(&body).ok().and_then(|json: Value| json["results"][0]["flagged"].as_bool());
        verdict.ok_or(Failure::Unreadable(body))
    }
}

#[async_trait::async_trait]
impl Model for Moderation {
    async fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        let ([Message::User(text)], None, []) = (&request.messages[..], &request.reply_schema, &request.tools[..])
        else {
            return Err(ModelError::Setup(format!("{} can only score a text", self.provider.label)));
        };
        let outcome = tokio::time::timeout(self.timeout, self.is_flagged(text)).await;
        match outcome.unwrap_or(Err(Failure::TimedOut(self.timeout))) {
            Ok(flagged) => Ok(Reply { text: json!({"flagged": flagged}).to_string(), ..Reply::default() }),
            Err(failure) => Err(failure.classify(&self.provider, self.url.as_str())),
        }
    }
}
