//! From a provider's answer to our reply.
//!
//! OpenAI's two formats are read from the raw body. They carry arguments as text, and genai would fail the whole
//! reply over a broken one and hide a repeated key.

use std::collections::{BTreeMap, HashSet};

use genai::chat::{ChatResponse, ContentPart, StopReason};
use genai::webc;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::failure::Failure;
use super::names::Names;
use crate::{Message, Reply, Request, ToolCall, Usage};

/// What a provider wants back with a reply.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Carry {
    /// A signature is good only for the model that made it.
    model: String,
    pub reasoning: Vec<ContentPart>,
    /// By call id.
    pub signatures: BTreeMap<String, Vec<String>>,
}

impl Carry {
    pub fn of(reply: &Reply, model: &str) -> Self {
        let carry = reply.carry.as_ref().and_then(|carry| Self::deserialize(carry).ok());
        carry.filter(|carry| carry.model == model).unwrap_or_default()
    }
}

/// A reply that still has the wire's names and ids.
#[derive(Default)]
pub(super) struct Draft {
    text: String,
    reasoning: String,
    calls: Vec<(ToolCall, Option<Vec<String>>)>,
    truncated: bool,
    usage: Usage,
    carried: Vec<ContentPart>,
}

pub(super) fn read(response: genai::Result<ChatResponse>) -> Result<Draft, Failure> {
    let (body, parsed) = match response {
        Ok(mut parsed) => (parsed.captured_raw_body.take().unwrap_or_default(), Some(parsed)),
        Err(genai::Error::ChatResponseGeneration { response_body, .. }) => (*response_body, None),
        Err(genai::Error::WebModelCall {
            webc_error:
                webc::Error::ResponseFailedNotJson { body, .. } | webc::Error::ResponseFailedInvalidJson { body, .. },
            ..
        }) => (serde_json::from_str(&body).map_err(|_| Failure::Unreadable(body))?, None),
        Err(error) => return Err(error.into()),
    };
    if let Some(failure) = Failure::inside(&body).or_else(|| Failure::inside(&body["choices"][0])) {
        return Err(failure);
    }
    if let Some(reason) = body["promptFeedback"]["blockReason"].as_str() {
        return Err(Failure::Refused(reason.into()));
    }
    check_stop(body["choices"][0]["finish_reason"].as_str())?;
    match parsed {
        _ if body["choices"][0]["message"].is_object() => chat_completion(&body),
        _ if body["output"].is_array() => response_items(&body),
        Some(parsed) if parsed.stop_reason.is_some() && body.get("choices").is_none() => from_genai(parsed),
        _ => Err(Failure::Unreadable(body.to_string())),
    }
}

/// Whether the token limit ended the reply. A filter or a fault that ended it is a failure.
fn check_stop(reason: Option<&str>) -> Result<bool, Failure> {
    let Some(reason) = reason else { return Ok(false) };
    let faults = ["error", "failed", "insufficient_system_resource", "OTHER", "UNEXPECTED_TOOL_CALL"];
    match StopReason::from(reason.to_owned()) {
        StopReason::MaxTokens(_) => Ok(true),
        StopReason::ContentFilter(reason) => Err(Failure::Refused(reason)),
        _ if faults.contains(&reason) || reason.starts_with("MALFORMED") => Err(Failure::BrokeOff(reason.into())),
        _ => Ok(false),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A string, or the text of a list of parts.
fn joined(content: &Value) -> String {
    list(content).map(|part| text(&part["text"])).chain([text(content)]).collect()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn raw_call(id: &Value, function: &Value) -> (ToolCall, Option<Vec<String>>) {
    let arguments = match &function["arguments"] {
        Value::String(raw) => raw.clone(),
        Value::Null => String::new(),
        parsed => parsed.to_string(),
    };
    (ToolCall { id: text(id).into(), name: text(&function["name"]).into(), arguments }, None)
}

fn chat_completion(body: &Value) -> Result<Draft, Failure> {
    let (choice, usage) = (&body["choices"][0], &body["usage"]);
    let message = &choice["message"];
    if !text(&message["refusal"]).is_empty() {
        return Err(Failure::Refused(text(&message["refusal"]).into()));
    }
    // Servers that write these two fields want them back. Those that write `reasoning` may refuse it.
    let kept = message["reasoning_content"].as_str();
    let details = list(&message["reasoning_details"]).map(|detail| ContentPart::from_custom(detail.clone(), None));
    let thinking: String = list(&message["content"]).map(|part| joined(&part["thinking"])).collect();
    let input_tokens = count(&usage["prompt_tokens"]);
    // Some servers count reasoning only in the total.
    let output_tokens =
        count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(input_tokens));
    Ok(Draft {
        text: joined(&message["content"]),
        reasoning: kept.or(message["reasoning"].as_str()).map_or(thinking, str::to_owned),
        calls: list(&message["tool_calls"]).map(|call| raw_call(&call["id"], &call["function"])).collect(),
        truncated: check_stop(choice["finish_reason"].as_str())?,
        usage: Usage { input_tokens, output_tokens },
        carried: kept.map(|kept| ContentPart::ReasoningContent(kept.into())).into_iter().chain(details).collect(),
    })
}

fn response_items(body: &Value) -> Result<Draft, Failure> {
    check_stop(body["incomplete_details"]["reason"].as_str())?;
    let usage = &body["usage"];
    let mut draft = Draft {
        truncated: check_stop(body["status"].as_str())?,
        usage: Usage { input_tokens: count(&usage["input_tokens"]), output_tokens: count(&usage["output_tokens"]) },
        ..Draft::default()
    };
    for item in list(&body["output"]) {
        if let Some(refusal) = list(&item["content"]).find_map(|part| part["refusal"].as_str()) {
            return Err(Failure::Refused(refusal.into()));
        }
        match text(&item["type"]) {
            "message" => draft.text += &joined(&item["content"]),
            "function_call" => draft.calls.push(raw_call(&item["call_id"], item)),
            "reasoning" => {
                draft.reasoning.extend([joined(&item["summary"]), joined(&item["content"])]);
                let sealed = item["encrypted_content"].as_str();
                draft.carried.extend(sealed.map(|sealed| ContentPart::ThoughtSignature(sealed.into())));
            }
            _ => {}
        }
    }
    Ok(draft)
}

fn from_genai(response: ChatResponse) -> Result<Draft, Failure> {
    let tokens = |count: Option<i32>| u64::try_from(count.unwrap_or(0)).unwrap_or(0);
    let input_tokens = tokens(response.usage.prompt_tokens);
    let output_tokens =
        tokens(response.usage.completion_tokens).max(tokens(response.usage.total_tokens).saturating_sub(input_tokens));
    let mut draft = Draft {
        reasoning: response.reasoning_content.unwrap_or_default(),
        truncated: check_stop(response.stop_reason.as_ref().map(StopReason::raw))?,
        usage: Usage { input_tokens, output_tokens },
        ..Draft::default()
    };
    let mut parts = response.content.into_iter().peekable();
    while let Some(part) = parts.next() {
        match part {
            ContentPart::Text(text) => draft.text += &text,
            ContentPart::ToolCall(call) => {
                let mut arguments =
                    if call.fn_arguments.is_null() { "{}".into() } else { call.fn_arguments.to_string() };
                // The provider closes up a call that the limit cut off, which would then run with arguments missing.
                if draft.truncated && parts.peek().is_none() {
                    arguments.pop();
                }
                draft
                    .calls
                    .push((ToolCall { id: call.call_id, name: call.fn_name, arguments }, call.thought_signatures));
            }
            ContentPart::ThoughtSignature(_) | ContentPart::ReasoningContent(_) => draft.carried.push(part),
            // genai can't read its own note of the model back from a journal.
            ContentPart::Custom(custom) => draft.carried.push(ContentPart::from_custom(custom.data, None)),
            _ => {}
        }
    }
    Ok(draft)
}

/// Nine letters and digits, the only form that Mistral's models take.
fn made_up_id(number: usize) -> String {
    format!("call{number:05}")
}

pub(super) fn is_made_up_id(id: &str) -> bool {
    id.strip_prefix("call").and_then(|number| number.parse().ok()).is_some_and(|number| made_up_id(number) == id)
}

impl Draft {
    pub fn finish(mut self, request: &Request, names: &Names, model: &str) -> Reply {
        self.split_off_thinking();
        let mut ids: HashSet<_> =
            request.messages.iter().flat_map(Message::calls).map(|call| call.id.clone()).collect();
        let mut carry = Carry { model: model.into(), reasoning: self.carried, signatures: BTreeMap::new() };
        let mut calls = Vec::new();
        for (mut call, signatures) in self.calls {
            let mut number = ids.len();
            // genai's stand-in for a missing id starts with `call#`, and repeats in every reply.
            while call.id.is_empty() || call.id.starts_with("call#") || !ids.insert(call.id.clone()) {
                number += 1;
                call.id = made_up_id(number);
            }
            call.name = names.real(call.name);
            if call.arguments.trim().is_empty() && !self.truncated && takes_nothing(request, &call.name) {
                call.arguments = "{}".into();
            }
            carry.signatures.extend(signatures.map(|signatures| (call.id.clone(), signatures)));
            calls.push(call);
        }
        let carries = !carry.reasoning.is_empty() || !carry.signatures.is_empty();
        Reply {
            text: self.text.trim().to_owned(),
            reasoning: Some(self.reasoning.trim().to_owned()).filter(|reasoning| !reasoning.is_empty()),
            calls,
            truncated: self.truncated,
            usage: self.usage,
            carry: carries.then(|| serde_json::to_value(carry).ok()).flatten(),
        }
    }

    /// Only a block that opens the reply is reasoning. Taking out a later one would hide part of what the model said.
    fn split_off_thinking(&mut self) {
        let Some(rest) = self.text.trim_start().strip_prefix("<think>") else { return };
        let Some((thought, answer)) = rest.split_once("</think>").or(self.truncated.then_some((rest, ""))) else {
            return;
        };
        self.reasoning.push_str(thought);
        self.text = answer.to_owned();
    }
}

/// Some servers write no arguments at all for a tool that has none.
fn takes_nothing(request: &Request, name: &str) -> bool {
    let tool = request.tools.iter().find(|tool| tool.name == name);
    tool.is_some_and(|tool| super::schema::for_tool(&tool.schema)["properties"] == serde_json::json!({}))
}
