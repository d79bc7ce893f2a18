//! From our request to genai's.

use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatRequest, JsonSpec, ReasoningEffort, Tool};
use serde_json::{Value, json};

use super::names::Names;
use super::provider::{Provider, Wire};
use super::quirks::Quirks;
use super::{history, schema};
use crate::Request;

pub(super) fn build(
    request: &Request,
    provider: &Provider,
    names: &Names,
    quirks: Quirks,
) -> (ChatRequest, ChatOptions) {
    let mut options = settings(request, provider, quirks);
    let mut system = request.system.clone();
    if let Some(schema) = &request.reply_schema
        && (quirks.no_structured_output || !hold_to_schema(schema, provider.wire, &mut options))
    {
        system.push_str(&format!("\n\nReply with nothing but JSON that matches this JSON Schema:\n{schema}"));
    }
    let tools = request.tools.iter().map(|spec| {
        let mut tool = Tool::new(names.on_wire(&spec.name)).with_schema(schema::for_tool(&spec.schema));
        tool.description = Some(if spec.description.is_empty() { &spec.name } else { &spec.description }.clone());
        // Left unsaid, /responses makes every optional argument required.
        tool.strict = (provider.wire == Wire::Responses).then_some(false);
        tool
    });
    let mut chat = ChatRequest::new(history::messages(&request.messages, provider, names));
    chat.system = Some(system).filter(|system| !system.trim().is_empty());
    chat.tools = (!request.tools.is_empty()).then(|| tools.collect());
    (chat, options)
}

fn settings(request: &Request, provider: &Provider, quirks: Quirks) -> ChatOptions {
    let mut options = ChatOptions::default().with_capture_raw_body(true);
    options.temperature = request.temperature.filter(|_| !quirks.no_temperature);
    // Gemini's seed is a signed 32-bit number.
    options.seed = provider.takes_seed.then_some(request.seed % (1 << 31));
    match request.max_tokens {
        Some(limit) if quirks.max_completion_tokens => set(&mut options, "max_completion_tokens", limit.into()),
        limit => options.max_tokens = limit,
    }
    if provider.wire == Wire::Responses && !quirks.no_encrypted_reasoning {
        set(&mut options, "include", json!(["reasoning.encrypted_content"]));
    }
    // genai would read `qwen3-max` as `qwen3` at the greatest effort. A budget stops that, and isn't sent.
    if matches!(provider.wire, Wire::Chat | Wire::Responses) && provider.model.adapter_kind != AdapterKind::DeepSeek {
        options.reasoning_effort = Some(ReasoningEffort::Budget(0));
    }
    options
}

/// Asks for the provider's structured output. False if the prompt must carry the schema.
fn hold_to_schema(schema: &Value, wire: Wire, options: &mut ChatOptions) -> bool {
    let (schema, closed) = schema::for_reply(schema, wire);
    match wire {
        // genai always asks for strict mode, where an object with free keys can only be empty.
        Wire::Chat if !closed => {
            let spec = json!({"name": "reply", "strict": false, "schema": schema});
            set(options, "response_format", json!({"type": "json_schema", "json_schema": spec}));
        }
        Wire::Responses if !closed => {
            let format = json!({"type": "json_schema", "name": "reply", "strict": false, "schema": schema});
            set(options, "text", json!({"format": format}));
        }
        Wire::Anthropic | Wire::Other if !closed => return false,
        _ => options.response_format = Some(JsonSpec::new("reply", schema).into()),
    }
    wire != Wire::Other
}

fn set(options: &mut ChatOptions, key: &str, value: Value) {
    options.extra_body.get_or_insert_default()[key] = value;
}
