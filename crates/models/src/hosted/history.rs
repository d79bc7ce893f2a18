//! A conversation in the strict turn order that providers demand.

use genai::adapter::AdapterKind;
use genai::chat::{ChatMessage, ChatRole, ContentPart, MessageContent, ToolCall, ToolResponse};
use serde_json::{Value, json};

use super::names::Names;
use super::provider::{Provider, Wire};
use super::reply::{Carry, is_made_up_id};
use crate::{Message, Reply};

pub(super) fn messages(messages: &[Message], provider: &Provider, names: &Names) -> Vec<ChatMessage> {
    let mut history = History { provider, names, turns: Vec::new(), unanswered: Vec::new() };
    for message in messages {
        match message {
            Message::User(text) => history.user(if text.trim().is_empty() { "(empty message)" } else { text }),
            Message::Assistant(reply) => history.assistant(reply),
            Message::Tool { call_id, name, content, failed } => {
                history.unanswered.retain(|call| call.id != *call_id);
                history.result(call_id, name, content, *failed);
            }
        }
    }
    history.answer_the_rest();
    if matches!(history.last_role(), None | Some(ChatRole::Assistant)) {
        history.user(PROMPT_TO_GO_ON);
    }
    let turns = history.turns.into_iter();
    turns.map(|(role, parts)| ChatMessage { role, content: MessageContent::from_parts(parts), options: None }).collect()
}

/// Stands in where a provider needs a user's turn and there is none.
const PROMPT_TO_GO_ON: &str = "Continue.";

struct History<'a> {
    provider: &'a Provider,
    names: &'a Names,
    turns: Vec<(ChatRole, Vec<ContentPart>)>,
    unanswered: Vec<&'a crate::ToolCall>,
}

impl<'a> History<'a> {
    fn last_role(&self) -> Option<&ChatRole> {
        self.turns.last().map(|(role, _)| role)
    }

    /// Neighbours with one role become one turn.
    fn push(&mut self, role: ChatRole, part: ContentPart) {
        match self.turns.last_mut() {
            Some((last, parts)) if *last == role => match (parts.last_mut(), part) {
                (Some(ContentPart::Text(text)), ContentPart::Text(more)) => text.extend(["\n\n", &more]),
                (_, part) => parts.push(part),
            },
            _ => self.turns.push((role, vec![part])),
        }
    }

    fn user(&mut self, text: &str) {
        self.answer_the_rest();
        if self.provider.model.adapter_kind == AdapterKind::Mistral && self.last_role() == Some(&ChatRole::Tool) {
            // Mistral refuses a user's turn straight after a tool's.
            self.push(ChatRole::Assistant, "(no reply)".into());
        }
        self.push(ChatRole::User, text.into());
    }

    fn assistant(&mut self, reply: &'a Reply) {
        let speaks = !reply.text.trim().is_empty();
        if !speaks && reply.calls.is_empty() {
            return;
        }
        self.answer_the_rest();
        if self.turns.is_empty() {
            self.user(PROMPT_TO_GO_ON);
        }
        let mut carry = Carry::of(reply, &self.provider.label);
        for part in carry.reasoning.into_iter().chain(speaks.then(|| reply.text.as_str().into())) {
            self.push(ChatRole::Assistant, part);
        }
        for call in &reply.calls {
            // Servers parse the history's arguments and refuse a broken one, so it goes back as a string.
            let parsed = serde_json::from_str(&call.arguments).ok().filter(Value::is_object);
            let call = ToolCall {
                call_id: self.id_on_wire(&call.id),
                fn_name: self.names.on_wire(&call.name),
                fn_arguments: parsed.unwrap_or_else(|| json!({"invalid_json": call.arguments})),
                thought_signatures: carry.signatures.remove(&call.id),
            };
            self.push(ChatRole::Assistant, call.into());
        }
        self.unanswered.extend(&reply.calls);
    }

    fn result(&mut self, id: &str, name: &str, content: &str, failed: bool) {
        let part = if failed && self.provider.wire == Wire::Anthropic {
            let block = json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": true});
            ContentPart::from_custom(block, None)
        } else {
            ToolResponse::new(self.id_on_wire(id), content).with_fn_name(self.names.on_wire(name)).into()
        };
        self.push(ChatRole::Tool, part);
    }

    /// Providers refuse a call that has no result.
    fn answer_the_rest(&mut self) {
        for call in std::mem::take(&mut self.unanswered) {
            self.result(&call.id, &call.name, "(no result)", false);
        }
    }

    /// Gemini gets back only the ids that it gave. genai leaves out an empty one.
    fn id_on_wire(&self, id: &str) -> String {
        if self.provider.wire == Wire::Gemini && is_made_up_id(id) { String::new() } else { id.to_owned() }
    }
}
