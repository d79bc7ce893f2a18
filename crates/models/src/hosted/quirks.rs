//! Settings that a model turns down. They are learned from its errors, because lists of model names go stale.

use std::sync::{Mutex, PoisonError};

use super::failure::Failure;
use crate::Request;

#[derive(Clone, Copy, Default)]
pub(super) struct Quirks {
    pub no_temperature: bool,
    pub max_completion_tokens: bool,
    pub no_structured_output: bool,
    pub no_encrypted_reasoning: bool,
}

#[derive(Default)]
pub(super) struct Learned(Mutex<Quirks>);

impl Learned {
    pub fn so_far(&self) -> Quirks {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds to `quirks` the setting that `failure` complains of. False if there is no new one.
    pub fn adapt(&self, quirks: &mut Quirks, request: &Request, failure: &Failure) -> bool {
        let Failure::Status { status: 400 | 422, body, .. } = failure else { return false };
        let body = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| body.contains(phrase));
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !quirks.max_completion_tokens
            && request.max_tokens.is_some()
            && says(&["max_completion_tokens"])
            && says(REFUSED)
        {
            (quirks.max_completion_tokens, kept.max_completion_tokens) = (true, true);
        } else if !quirks.no_temperature && request.temperature.is_some() && says(&["temperature"]) && says(REFUSED) {
            (quirks.no_temperature, kept.no_temperature) = (true, true);
        } else if !quirks.no_encrypted_reasoning && says(&["encrypted content is not supported"]) {
            (quirks.no_encrypted_reasoning, kept.no_encrypted_reasoning) = (true, true);
        } else if !quirks.no_structured_output && request.reply_schema.is_some() && says(STRUCTURED) {
            quirks.no_structured_output = true;
            // A complaint about this one schema says nothing of the next.
            kept.no_structured_output |= says(REFUSED) && !says(&["invalid schema", "format.schema"]);
        } else {
            return false;
        }
        true
    }
}

const REFUSED: &[&str] =
    &["support", "deprecated", "unavailable", "not allowed", "not permitted", "not enabled", "only"];
const STRUCTURED: &[&str] =
    &["response_format", "response format", "output_config", "output format", "text.format", "schema", "json mode"];
