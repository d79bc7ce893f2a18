//! Turncoat as a server's client, with or without a handshake.

use http::HeaderMap;
use serde_json::{Value, json};
use turncoat_core::Args;

use crate::catalogue::{self, Catalogue};
use crate::message::{CAPABILITIES, CLIENT, Kind, METHOD_NOT_FOUND, Message, Object, STATELESS, VERSION};
use crate::server::Server;

pub struct Client {
    pub server: Server,
    /// What every request starts from.
    params: Object,
}

impl Client {
    pub fn new(server: Server) -> Self {
        Self { server, params: Object::default() }
    }

    /// Shakes hands, unless the server has no handshake. Whatever `capabilities` let the server ask is refused.
    pub async fn greet(&mut self, capabilities: Value) {
        let name = json!({"name": "turncoat", "version": env!("CARGO_PKG_VERSION")});
        let hello = Object::default().with("protocolVersion", "2025-11-25").with("capabilities", &capabilities);
        if self.send(Message::request(0, "initialize", hello.with("clientInfo", &name))).await.kind == Kind::Result {
            let done = Message::notification("notifications/initialized", Object::default());
            self.server.tell(done, HeaderMap::new()).await;
        } else {
            self.params.set("_meta", json!({VERSION: STATELESS, CAPABILITIES: capabilities, CLIENT: name}));
        }
    }

    /// Greets the server and lists all its tools.
    pub async fn tools(&mut self) -> Result<Catalogue, String> {
        // Some tools are offered only to clients that can do these.
        self.greet(json!({"elicitation": {}, "sampling": {}, "roots": {}})).await;
        let listed = catalogue::list(Message::request(0, "tools/list", self.params.clone()), |page| self.send(page));
        listed.await.map(|(_, tools)| tools).map_err(|error| error.complaint())
    }

    /// The text of the result, or of the failure.
    pub async fn call(&self, tool: &str, args: &Args) -> Result<String, String> {
        let params = self.params.clone().with("name", tool).with("arguments", args);
        let response = self.send(Message::request(0, "tools/call", params)).await;
        let result = response.result().ok_or_else(|| response.complaint())?;
        let text_of = |block: &Value| match block["text"].as_str().or(block["resource"]["text"].as_str()) {
            Some(text) => text.to_owned(),
            None => format!("({})", block["type"].as_str().unwrap_or("no text")),
        };
        let text = match result.get::<Vec<Value>>("content").filter(|blocks| !blocks.is_empty()) {
            Some(blocks) => blocks.iter().map(text_of).collect::<Vec<_>>().join("\n"),
            None => result.raw("structuredContent").map(|json| json.get().to_owned()).unwrap_or_default(),
        };
        if result.get("isError") == Some(true) { Err(text) } else { Ok(text) }
    }

    async fn send(&self, request: Message) -> Message {
        let mut exchange = self.server.request(request, HeaderMap::new()).await;
        loop {
            let answer = match exchange.next().await {
                response if response.is_response() => return response,
                ping if ping.method() == "ping" => ping.answer(Object::default()),
                asked if asked.id.is_some() => asked.refuse(METHOD_NOT_FOUND, "This client answers no requests."),
                _ => continue,
            };
            self.server.tell(answer, HeaderMap::new()).await;
        }
    }
}
