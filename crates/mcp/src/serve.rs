//! A small MCP server on standard input and output, for the tools that Turncoat brings along.

use std::io;

use serde_json::{Value, json};
use tokio::io::{AsyncWriteExt, BufReader};
use turncoat_core::Args;

use crate::lines::Lines;
use crate::message::{METHOD_NOT_FOUND, Message, Object, Packet, line};

pub trait Tools {
    /// Their MCP definitions. See [`tool`].
    fn list(&self) -> Vec<Value>;

    /// A listed tool, with the arguments that its schema requires. Both outcomes are text for the model.
    fn call(&mut self, tool: &str, args: &Args) -> impl Future<Output = Result<String, String>>;
}

/// The definition of a tool whose arguments are all required texts, each a name and a description.
pub fn tool(name: &str, description: &str, params: &[(&str, &str)], only_reads: bool) -> Value {
    let property = |&(name, about): &(&str, &str)| (name.to_owned(), json!({"type": "string", "description": about}));
    let (properties, required): (Args, Vec<&str>) = params.iter().map(|param| (property(param), param.0)).unzip();
    let schema = json!({"type": "object", "properties": properties, "required": required});
    json!({"name": name, "description": description, "inputSchema": schema, "annotations": {"readOnlyHint": only_reads}})
}

/// One call at a time, until the input ends.
pub async fn serve(name: &str, mut tools: impl Tools) -> io::Result<()> {
    let (mut input, mut output) = (Lines::new(BufReader::new(tokio::io::stdin())), tokio::io::stdout());
    while let Some(text) = input.next().await? {
        for part in text.iter().filter(|text| !text.is_empty()).flat_map(|text| Packet::parse(text).into_parts()) {
            let response = match part {
                Ok(request) if request.id.is_none() || request.is_response() => continue,
                Ok(request) => respond(name, &mut tools, &request).await,
                Err(invalid) => invalid.reply(),
            };
            output.write_all(&line(&response)).await?;
            output.flush().await?;
        }
    }
    Ok(())
}

async fn respond(name: &str, tools: &mut impl Tools, request: &Message) -> Message {
    let result = Object::default();
    request.answer(match request.method() {
        "initialize" => result
            .with("protocolVersion", "2025-11-25")
            .with("capabilities", json!({"tools": {}}))
            .with("serverInfo", json!({"name": name, "version": env!("CARGO_PKG_VERSION")})),
        "ping" => result,
        "tools/list" => result.with("tools", tools.list()),
        "tools/call" => {
            let outcome = call(tools, &request.body).await;
            let (Ok(text) | Err(text)) = &outcome;
            result.with("content", [json!({"type": "text", "text": text})]).with("isError", outcome.is_err())
        }
        _ => return request.refuse(METHOD_NOT_FOUND, "This server has only tools."),
    })
}

async fn call(tools: &mut impl Tools, params: &Object) -> Result<String, String> {
    let (name, args): (String, Args) =
        (params.get("name").unwrap_or_default(), params.get("arguments").unwrap_or_default());
    let listed = tools.list();
    let tool = listed.iter().find(|tool| tool["name"] == name).ok_or_else(|| format!("There is no tool `{name}`."))?;
    let mut required = tool["inputSchema"]["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    match required.find(|param| !args.get(*param).is_some_and(Value::is_string)) {
        Some(param) => Err(format!("`{param}` must be given, as text.")),
        None => tools.call(&name, &args).await,
    }
}
