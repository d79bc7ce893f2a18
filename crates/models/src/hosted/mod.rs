//! Models behind a provider's API, reached through genai.

mod failure;
mod history;
mod moderation;
mod names;
mod provider;
mod quirks;
mod reply;
mod request;
mod schema;
mod secrets;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use crate::{MODERATION, Model, ModelError, Options, Reply, Request};
use failure::Failure;
use names::Names;
use provider::Provider;
use quirks::{Learned, Quirks};

pub(crate) fn open(provider: &str, name: &str, options: &Options) -> Result<Arc<dyn Model>, ModelError> {
    let variable = |variable: &str| std::env::var(variable).ok();
    if provider == MODERATION {
        return Ok(Arc::new(moderation::Moderation::new(name, options, &variable)?));
    }
    Ok(Arc::new(Hosted::new(provider, name, options, &variable)?))
}

struct Hosted {
    provider: Provider,
    client: genai::Client,
    timeout: Duration,
    learned: Learned,
}

impl Hosted {
    fn new(
        provider: &str,
        name: &str,
        options: &Options,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, ModelError> {
        let provider = Provider::new(provider, name, options.base_url.as_deref(), variable)?;
        let client = genai::Client::builder().with_reqwest(shared_client(provider.is_plain_loopback())?).build();
        let client = client.map_err(|error| ModelError::Setup(error.to_string()))?;
        Ok(Self { provider, client, timeout: options.timeout, learned: Learned::default() })
    }

    /// A request that is refused only for a setting goes again without it, since the model never saw it.
    async fn attempt(&self, request: &Request, target: &genai::ServiceTarget) -> Result<Reply, Failure> {
        let names = Names::of(request);
        let mut quirks = self.learned.so_far();
        loop {
            match self.send(request, target, &names, quirks).await {
                Err(failure) if self.learned.adapt(&mut quirks, request, &failure) => {}
                outcome => return outcome,
            }
        }
    }

    async fn send(
        &self,
        request: &Request,
        target: &genai::ServiceTarget,
        names: &Names,
        quirks: Quirks,
    ) -> Result<Reply, Failure> {
        let (chat, options) = request::build(request, &self.provider, names, quirks);
        let response = self.client.exec_chat(target.clone(), chat, Some(&options)).await;
        Ok(reply::read(response)?.finish(request, names, &self.provider.label))
    }
}

#[async_trait::async_trait]
impl Model for Hosted {
    async fn complete(&self, request: &Request) -> Result<Reply, ModelError> {
        let target = self.provider.target(&self.client).await?;
        let outcome = tokio::time::timeout(self.timeout, self.attempt(request, &target)).await;
        match outcome.unwrap_or(Err(Failure::TimedOut(self.timeout))) {
            Ok(reply) => Ok(self.provider.secrets.scrub_reply(reply)),
            Err(failure) => Err(failure.classify(&self.provider, target.endpoint.base_url())),
        }
    }
}

/// Every model shares a connection pool. Plain loopback has its own, which skips proxies and loads no certificates.
fn shared_client(plain_loopback: bool) -> Result<reqwest::Client, ModelError> {
    type Shared = LazyLock<Result<reqwest::Client, String>>;
    static LOOPBACK: Shared = LazyLock::new(|| client(reqwest::Client::builder().no_proxy().tls_certs_only([])));
    static REMOTE: Shared = LazyLock::new(|| client(reqwest::Client::builder()));
    let shared = if plain_loopback { &LOOPBACK } else { &REMOTE };
    (**shared).clone().map_err(|cause| ModelError::Setup(format!("can't set up HTTPS: {cause}")))
}

fn client(builder: reqwest::ClientBuilder) -> Result<reqwest::Client, String> {
    // A redirect would carry the key and the prompt to an address that the user never named.
    builder.redirect(reqwest::redirect::Policy::none()).build().map_err(|error| failure::root_cause(&error))
}
