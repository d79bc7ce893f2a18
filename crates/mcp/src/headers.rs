//! The HTTP headers that repeat parts of a request's body. A client's are checked and dropped, and the server's are made
//! from the body that the guard passed, so that nothing behind the proxy can route by another value.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use serde_json::Value;

use crate::message::{HEADER_MISMATCH, Message};

pub const SESSION: HeaderName = HeaderName::from_static("mcp-session-id");
pub const PROTOCOL: HeaderName = HeaderName::from_static("mcp-protocol-version");

/// Headers, and the values that the body has for them. Null stands for a header that must be absent.
pub type Mirrors = Vec<(HeaderName, Value)>;

pub fn standard(request: &Message) -> Mirrors {
    let name = match request.method() {
        "tools/call" | "prompts/get" => request.body.get("name"),
        "resources/read" => request.body.get("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => request.body.get("taskId"),
        _ => None,
    };
    let mut mirrors = vec![(PROTOCOL, request.version().into())];
    mirrors.push((HeaderName::from_static("mcp-method"), request.method().into()));
    mirrors.extend(name.map(|name| (HeaderName::from_static("mcp-name"), name)));
    mirrors
}

/// The arguments that a tool's schema marks with `x-mcp-header`.
pub fn of_arguments(schema: &Value, args: &Value) -> Mirrors {
    let of_property = |(name, property): (&String, &Value)| {
        let header = property["x-mcp-header"].as_str().and_then(|header| format!("mcp-param-{header}").parse().ok());
        let own = header.map(|header| (header, args[name].clone()));
        own.into_iter().chain(of_arguments(property, &args[name]))
    };
    schema["properties"].as_object().into_iter().flatten().flat_map(of_property).collect()
}

pub fn write(mirrors: Mirrors) -> HeaderMap {
    let header = |(name, value): (HeaderName, Value)| {
        let text = match value {
            Value::String(text) => text,
            Value::Number(_) | Value::Bool(_) => value.to_string(),
            _ => return None,
        };
        let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
        let text =
            if is_plain && encoded(&text).is_none() { text } else { format!("=?base64?{}?=", STANDARD.encode(text)) };
        Some((name, HeaderValue::try_from(text).ok()?))
    };
    mirrors.into_iter().filter_map(header).collect()
}

/// The error for a request whose headers disagree with its body.
pub fn mismatch(request: &Message, headers: &HeaderMap, mirrors: &Mirrors) -> Option<Message> {
    let agrees = |name: &HeaderName, value: &Value| match headers.get_all(name).iter().collect::<Vec<_>>()[..] {
        [] => value.is_null(),
        [header] => decode(header).is_some_and(|text| match value {
            Value::String(own) => *own == text,
            _ => serde_json::from_str::<Value>(&text).is_ok_and(|read| read == *value || same_whole(&read, value)),
        }),
        _ => false,
    };
    let (name, _) = mirrors.iter().find(|(name, value)| !agrees(name, value))?;
    let why = format!("The header `{name}` is missing, or disagrees with the body.");
    Some(request.refuse(HEADER_MISMATCH, &why).with_status(StatusCode::BAD_REQUEST))
}

/// `42.0` is `42`.
fn same_whole(a: &Value, b: &Value) -> bool {
    a.is_number() && a.as_f64() == b.as_f64()
}

fn encoded(text: &str) -> Option<&str> {
    text.strip_prefix("=?base64?")?.strip_suffix("?=")
}

fn decode(header: &HeaderValue) -> Option<String> {
    let text = header.to_str().ok()?;
    encoded(text).map_or_else(|| Some(text.into()), |inner| String::from_utf8(STANDARD.decode(inner).ok()?).ok())
}
