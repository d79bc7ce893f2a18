use std::time::Duration;

/// Why a model gave no reply, sorted by what the caller should do next. No message holds a key.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum ModelError {
    /// The user's set-up is wrong, and nothing was sent: an unknown provider, a missing key, a bad URL.
    #[error("{0}")]
    Setup(String),
    /// No call can succeed until someone acts: a refused key, a used-up quota, a failed download.
    #[error("{0}")]
    Fatal(String),
    /// This request was refused, but others may pass: it is too long, say.
    #[error("{0}")]
    Rejected(String),
    /// The same request may pass later: a rate limit, an overload, a time-out, no connection.
    #[error("{message}")]
    Transient { message: String, retry_after: Option<Duration> },
}
