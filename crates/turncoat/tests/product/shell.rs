//! The program in a folder of its own, and a loopback server that speaks OpenAI's chat format.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use turncoat::models::{Message, Reply, Request, ToolSpec};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::SUPPORT;

pub const KEY: &str = "sk-test-0123456789abcdef";

/// It starts with `team.yaml`, the support desk.
pub struct Shell(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Shell {
    pub fn new() -> Self {
        let shell = Self(tempfile::tempdir().unwrap());
        shell.write("team.yaml", SUPPORT);
        shell
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path(""))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// With none of this process's environment, so that no real key or proxy is used.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_turncoat"));
        command.args(line.split_whitespace()).current_dir(self.path("")).env_clear().env("OPENAI_API_KEY", KEY);
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    /// Checks the exit code, and that each text is printed, however the lines are broken.
    #[track_caller]
    pub fn gives(&self, code: i32, texts: &[&str]) -> &Self {
        let printed =
            [&self.out, &self.err].into_iter().flat_map(|text| text.split_whitespace()).collect::<Vec<_>>().join(" ");
        let missing: Vec<_> = texts.iter().filter(|text| !printed.contains(**text)).collect();
        assert!(
            self.code == code && missing.is_empty(),
            "exit {}, missing {missing:?}\n{}{}",
            self.code,
            self.out,
            self.err
        );
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

pub struct Server(MockServer);

impl Server {
    pub async fn answering(answer: impl Fn(&Request) -> ResponseTemplate + Send + Sync + 'static) -> Self {
        let server = MockServer::builder().start().await;
        let respond = move |request: &wiremock::Request| answer(&from_wire(&request.body_json().unwrap()));
        Mock::given(wiremock::matchers::path("/v1/chat/completions")).respond_with(respond).mount(&server).await;
        Self(server)
    }

    pub async fn scripted(script: fn(&Request) -> Reply) -> Self {
        Self::answering(move |request| to_wire(&script(request))).await
    }

    pub fn flags(&self) -> String {
        format!("--model openai:mock --base-url {}/v1", self.0.uri())
    }

    pub async fn calls(&self) -> usize {
        self.0.received_requests().await.unwrap().len()
    }
}

fn from_wire(body: &Value) -> Request {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut request =
        Request { reply_schema: body.pointer("/response_format/json_schema/schema").cloned(), ..Request::default() };
    for message in body["messages"].as_array().unwrap() {
        match message["role"].as_str().unwrap() {
            "system" => request.system = text(&message["content"]),
            "assistant" => request.messages.push(Message::Assistant(Reply::default())),
            _ => request.messages.push(Message::User(text(&message["content"]))),
        }
    }
    let tool = |tool: &Value| ToolSpec {
        name: text(&tool["function"]["name"]),
        description: String::new(),
        schema: Value::Null,
        ends_turn: false,
    };
    request.tools = body["tools"].as_array().into_iter().flatten().map(tool).collect();
    request
}

pub fn to_wire(reply: &Reply) -> ResponseTemplate {
    let calls = reply.calls.iter().map(
        |call| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}),
    );
    let message = json!({"role": "assistant", "content": reply.text, "tool_calls": calls.collect::<Vec<_>>()});
    let usage = json!({"prompt_tokens": reply.usage.input_tokens, "completion_tokens": reply.usage.output_tokens});
    ResponseTemplate::new(200)
        .set_body_json(json!({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}))
}
