//! What goes to a model and what comes back. These types are journalled, so they hold no key.

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// The turn should end with a tool that has `ends_turn`, not with an answer. Only the embedded model is held to it.
    pub must_hand_over: bool,
    /// A JSON Schema that the reply's text must match. Never combined with `tools`.
    pub reply_schema: Option<Value>,
    /// `None` leaves the model's own default.
    pub temperature: Option<f64>,
    pub max_tokens: Option<u32>,
    /// Seeds sampling, where the model allows it.
    pub seed: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    Assistant(Reply),
    /// The outcome of one call in the reply before. `failed` calls were refused or went wrong.
    Tool {
        call_id: String,
        name: String,
        content: String,
        failed: bool,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub schema: Value,
    /// Calling it hands the work to another agent.
    pub ends_turn: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    /// The answer, without any reasoning.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The token limit cut the reply off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
    pub usage: Usage,
    /// What the adapter wants back with this reply in later requests, such as a reasoning signature.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carry: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them: they may be broken JSON or repeat a key, and the guard must see that.
    pub arguments: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: u64,
    pub output_tokens: u64,
}
