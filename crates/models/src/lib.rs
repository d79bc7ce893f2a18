//! One trait for language models: hosted providers and the embedded model.

mod chat;
mod error;
#[cfg(feature = "hosted")]
mod hosted;
#[cfg(feature = "local")]
mod local;
mod spec;
mod template;

use std::sync::Arc;
use std::time::Duration;

pub use chat::{Message, Reply, Request, ToolCall, ToolSpec, Usage};
pub use error::ModelError;
pub use spec::Spec;
pub use template::fill;

/// The provider of a model that only scores text, behind OpenAI's `/moderations`. It takes one message,
/// and its reply is `{"flagged": true}` or `{"flagged": false}`.
pub const MODERATION: &str = "moderation";

/// A language model. One call is one attempt: retries, budgets and the journal belong to the runtime's client.
#[async_trait::async_trait]
pub trait Model: Send + Sync {
    async fn complete(&self, request: &Request) -> Result<Reply, ModelError>;
}

/// How far a slow step of opening a model has come.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    /// For example "Downloading HuggingFaceTB/SmolLM2-1.7B-Instruct".
    pub step: &'a str,
    pub done_bytes: u64,
    pub total_bytes: u64,
}

#[derive(Clone)]
pub struct Options {
    /// Replaces a hosted provider's usual address.
    pub base_url: Option<String>,
    /// The longest wait for one hosted reply.
    pub timeout: Duration,
    pub progress: Arc<dyn Fn(Progress<'_>) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self { base_url: None, timeout: Duration::from_secs(120), progress: Arc::new(|_| ()) }
    }
}

/// Opens a model. The embedded one is downloaded and quantised on first use.
pub async fn open(spec: &Spec, options: &Options) -> Result<Arc<dyn Model>, ModelError> {
    match spec {
        Spec::Scripted => Err(ModelError::Setup("`scripted` is no model: it can only play agents".into())),
        #[cfg(feature = "local")]
        Spec::Local { source } => local::open(source, options).await,
        #[cfg(feature = "hosted")]
        Spec::Hosted { provider, name } => hosted::open(provider, name, options),
        #[cfg(not(all(feature = "local", feature = "hosted")))]
        _ => {
            let _ = options;
            Err(ModelError::Setup(format!("this build leaves out support for `{spec}`; build with default features")))
        }
    }
}
