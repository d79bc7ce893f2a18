//! Each test talks to its own mock on loopback. They live inside the crate so that they can supply keys without
//! touching the environment.

mod faults;
mod schemas;
mod setup;
mod wire;

use serde_json::{Value, json};
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, Respond, ResponseTemplate};

use super::Hosted;
use crate::{Message, Model, ModelError, Options, Reply, Request, ToolSpec};

const KEY: &str = "test-key/0123456789";

struct Rig {
    server: MockServer,
    model: Hosted,
}

fn model(spec: &str, base_url: Option<&str>, key: Option<&str>) -> Result<Hosted, ModelError> {
    let (provider, name) = spec.split_once(':').unwrap();
    let options = Options { base_url: base_url.map(str::to_owned), ..Options::default() };
    Hosted::new(provider, name, &options, &|_| key.map(str::to_owned))
}

impl Rig {
    async fn new(spec: &str, answer: impl Respond + 'static) -> Self {
        // A server from wiremock's pool could meet a pooled connection that another test's runtime is closing.
        let server = MockServer::builder().start().await;
        Mock::given(method("POST")).respond_with(answer).mount(&server).await;
        Self { model: model(spec, Some(&format!("{}/v1", server.uri())), Some(KEY)).unwrap(), server }
    }

    async fn answering(spec: &str, body: Value) -> Self {
        Self::new(spec, ResponseTemplate::new(200).set_body_json(body)).await
    }

    async fn ask(&self, request: &Request) -> Reply {
        self.model.complete(request).await.unwrap()
    }

    async fn error(&self) -> ModelError {
        self.model.complete(&request(&[])).await.unwrap_err()
    }

    async fn requests(&self) -> Vec<wiremock::Request> {
        self.server.received_requests().await.unwrap()
    }

    async fn last_body(&self) -> Value {
        self.requests().await.last().unwrap().body_json().unwrap()
    }

    /// Asks, answers each call with "ok", and asks again. Gives both replies and what was sent the second time.
    async fn round_trip(&self, mut request: Request) -> (Reply, Reply, Value) {
        let first = self.ask(&request).await;
        let journalled = serde_json::from_str(&serde_json::to_string(&first).unwrap()).unwrap();
        request.messages.push(Message::Assistant(journalled));
        request.messages.extend(first.calls.iter().map(|call| Message::Tool {
            call_id: call.id.clone(),
            name: call.name.clone(),
            content: "ok".into(),
            failed: false,
        }));
        let second = self.ask(&request).await;
        (first, second, self.last_body().await)
    }
}

fn request(tools: &[&str]) -> Request {
    let schema = json!({"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]});
    let tool = |name: &&str| ToolSpec {
        name: (*name).into(),
        description: "A tool.".into(),
        schema: schema.clone(),
        ends_turn: false,
    };
    Request {
        system: "Be brief.".into(),
        messages: vec![Message::User("Hello.".into())],
        tools: tools.iter().map(tool).collect(),
        temperature: Some(0.5),
        max_tokens: Some(100),
        seed: (1 << 40) + 7,
        ..Request::default()
    }
}

fn completion(message: Value, finish_reason: &str) -> Value {
    json!({
        "choices": [{"message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 11, "completion_tokens": 5},
    })
}

fn saying(text: &str) -> Value {
    completion(json!({"content": text}), "stop")
}

fn calling(name: &str, arguments: &str) -> Value {
    let call = json!({"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments}});
    completion(json!({"content": null, "tool_calls": [call]}), "tool_calls")
}

fn anthropic(content: Value, stop_reason: &str) -> Value {
    let usage = json!({"input_tokens": 8, "cache_read_input_tokens": 3, "output_tokens": 5});
    json!({"content": content, "stop_reason": stop_reason, "usage": usage})
}

fn gemini(parts: Value, finish_reason: &str) -> Value {
    json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish_reason}],
        "usageMetadata": {"promptTokenCount": 11, "thoughtsTokenCount": 5, "totalTokenCount": 16},
    })
}
