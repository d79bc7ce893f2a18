//! Asks a person through the user's own service, which holds the request until it has the answer.

use reqwest::{Client, Url};
use tokio::sync::OnceCell;
use turncoat_core::parse_arguments;

use super::store::Cause;
use super::{DoorError, Prompt};
use turncoat_mcp::web::{client_for, parse_url};

const MAX_REPLY: usize = 64 << 10;

pub(super) struct Webhook {
    url: Url,
    /// Made when it is first needed, as that takes longer than a hook may.
    client: OnceCell<Client>,
}

impl Webhook {
    /// The address may hold a secret, so no error shows it.
    pub(super) fn new(url: &str) -> Result<Self, DoorError> {
        let url = parse_url(url).ok_or_else(|| DoorError::Input("the webhook must be an http or https URL".into()))?;
        Ok(Self { url, client: OnceCell::new() })
    }

    pub(super) async fn ask(&self, prompt: &Prompt) -> Result<bool, Cause> {
        let client = self.client.get_or_try_init(|| async { client_for(&self.url).build() }).await?;
        let sent = client.post(self.url.clone()).json(prompt).send().await;
        let mut response = sent.map_err(|error| format!("the webhook can't be reached: {}", error.without_url()))?;
        if !response.status().is_success() {
            return Err(format!("the webhook replied with status {}", response.status()).into());
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(reqwest::Error::without_url)? {
            body.extend(chunk);
            if body.len() > MAX_REPLY {
                return Err(format!("the webhook's reply is larger than {} KiB", MAX_REPLY >> 10).into());
            }
        }
        let reply = parse_arguments(&String::from_utf8_lossy(&body)).unwrap_or_default();
        Ok(reply["approve"].as_bool().ok_or(r#"the webhook must reply {"approve": true} or {"approve": false}"#)?)
    }
}
