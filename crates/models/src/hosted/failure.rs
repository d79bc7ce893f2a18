//! What went wrong with a call, and whether another try can help.

use std::time::{Duration, SystemTime};

use genai::webc;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::provider::Provider;
use super::secrets::public_url;
use crate::ModelError;

/// It may still hold a key, so it leaves this module only through `classify`.
pub(super) enum Failure {
    Status {
        status: u16,
        body: String,
        retry_after: Option<Duration>,
    },
    Connection(String),
    TimedOut(Duration),
    /// A success whose body is no reply.
    Unreadable(String),
    /// The provider's filter, or its refusal in place of a reply.
    Refused(String),
    BrokeOff(String),
    /// genai couldn't build the request.
    Unsendable(String),
}

/// Providers report these under several status codes, so the words decide.
const NO_QUOTA: &[&str] = &[
    "insufficient_quota",
    "credit balance is too low",
    "insufficient balance",
    "billing_hard_limit",
    "api usage limits",
    "perday",
];
const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "incorrect api key"];
const NO_MODEL: &[&str] =
    &["model_not_found", "invalid model", "not a valid model", "model not exist", "unknown model"];
const LONGEST_QUOTE: usize = 400;

impl From<genai::Error> for Failure {
    fn from(error: genai::Error) -> Self {
        match error {
            genai::Error::WebModelCall { webc_error, .. } => match webc_error {
                webc::Error::ResponseFailedStatus { status, body, headers } => {
                    Self::Status { status: status.as_u16(), retry_after: retry_after(&headers, &body), body }
                }
                webc::Error::Reqwest(error) if !error.is_builder() => {
                    Self::Connection(root_cause(&error.without_url()))
                }
                other => Self::Unsendable(other.to_string()),
            },
            other => Self::Unsendable(other.to_string()),
        }
    }
}

impl Failure {
    /// An error that came with status 200, as gateways send one once they have started to answer.
    pub fn inside(body: &Value) -> Option<Self> {
        let error =
            body.get("error").filter(|error| error.is_object() || error.as_str().is_some_and(|e| !e.is_empty()))?;
        let status = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status = status.filter(|status| (400..600).contains(status)).unwrap_or(200);
        Some(Self::Status { status, body: serde_json::json!({"error": error}).to_string(), retry_after: None })
    }

    pub fn classify(self, provider: &Provider, url: &str) -> ModelError {
        let who = format!("{} at {}", provider.label, public_url(url));
        let quote = |said: &str| one_line(&provider.secrets.scrub(&explanation(said)));
        let transient = |message| ModelError::Transient { message, retry_after: None };
        match self {
            Self::Status { status, body, retry_after } => {
                let lowercase = body.to_lowercase();
                let says = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
                let message = |what: &str| format!("{who} {what} (HTTP {status}): {}", quote(&body));
                let fatal = |what: &str| ModelError::Fatal(message(what));
                match status {
                    403 if says(&["flagged", "moderation"]) => ModelError::Rejected(message("filtered the request")),
                    _ if status == 402 || says(NO_QUOTA) => fatal("has no quota left; add credit or wait for more"),
                    _ if matches!(status, 401 | 403) || says(BAD_KEY) => {
                        fatal(&format!("refused access; check {}", provider.key_variable.unwrap_or("--base-url")))
                    }
                    _ if matches!(status, 404 | 405 | 410) || says(NO_MODEL) => {
                        fatal("was not found; check the model's name and --base-url, which often ends in /v1")
                    }
                    300..400 => fatal("redirects elsewhere; give the final address as --base-url"),
                    407 => fatal("is behind a proxy that wants a login"),
                    429 if says(&["request too large"]) => ModelError::Rejected(message("refused the request")),
                    429 => ModelError::Transient { message: message("is limiting the rate"), retry_after },
                    200 | 408 | 409 | 425 | 500.. => ModelError::Transient { message: message("failed"), retry_after },
                    _ => ModelError::Rejected(message("refused the request")),
                }
            }
            Self::Connection(cause) if cause.contains("certificate") => {
                ModelError::Fatal(format!("{who} has a certificate that this machine doesn't trust: {}", quote(&cause)))
            }
            Self::Connection(cause) => {
                transient(format!("can't reach {who}; check the address and that it is running: {}", quote(&cause)))
            }
            Self::TimedOut(limit) => transient(format!("{who} gave no answer within {limit:?}")),
            Self::Unreadable(body) if body.trim_start().starts_with('<') => ModelError::Fatal(format!(
                "{who} sent a web page, not a reply; check --base-url and any proxy's sign-in: {}",
                quote(&body)
            )),
            Self::Unreadable(body) => transient(format!("{who} sent something that is not a reply: {}", quote(&body))),
            Self::Refused(reason) => ModelError::Rejected(format!("{who} declined to answer: {}", quote(&reason))),
            Self::BrokeOff(reason) => transient(format!("{who} broke off its reply: {}", quote(&reason))),
            Self::Unsendable(cause) => ModelError::Fatal(format!("can't make a request for {who}: {}", quote(&cause))),
        }
    }
}

pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

/// The message in an error body. JSON is always decoded first, so that an escape can't disguise a key.
fn explanation(body: &str) -> String {
    let Ok(json) = serde_json::from_str::<Value>(body) else { return body.to_owned() };
    let places = ["/error/message", "/0/error/message", "/error", "/message", "/detail"];
    places.iter().find_map(|place| json.pointer(place)?.as_str()).map_or_else(|| json.to_string(), str::to_owned)
}

/// Short, and free of control characters, which a terminal would obey.
fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = words.take(LONGEST_QUOTE).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None if line.is_empty() => "(nothing)".into(),
        None => line,
    }
}

pub(super) fn retry_after(headers: &HeaderMap, body: &str) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    let until =
        |date| Some(httpdate::parse_http_date(date).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    let in_gemini_body = || {
        let body: Value = serde_json::from_str(body).ok()?;
        let delay = body["error"]["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
        seconds(delay.strip_suffix('s')?)
    };
    (header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000))
        .or_else(|| header("retry-after").and_then(|value| seconds(value).or_else(|| until(value))))
        .or_else(in_gemini_body)
}
