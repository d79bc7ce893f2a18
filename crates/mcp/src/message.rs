//! JSON-RPC messages. Only the envelope and the first level of its body are parsed; the rest travels as it was written.
//!
//! A message is always written anew from what was parsed, so the next reader can't find in it a method, an id or a
//! second message that the guard didn't see.

use std::fmt;

use http::StatusCode;
use indexmap::IndexMap;
use serde::de::{self, DeserializeOwned, MapAccess, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

pub const PARSE_ERROR: i64 = -32700;
pub const INVALID_REQUEST: i64 = -32600;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;
pub const INTERNAL_ERROR: i64 = -32603;
pub const HEADER_MISMATCH: i64 = -32020;
pub const MISSING_CAPABILITY: i64 = -32021;
pub const UNSUPPORTED_VERSION: i64 = -32022;

/// The first version with no handshake.
pub const STATELESS: &str = "2026-07-28";
pub const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const CLIENT: &str = "io.modelcontextprotocol/clientInfo";

/// A JSON object with no repeated key, whose values are still text.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Object(IndexMap<String, Box<RawValue>>);

impl Object {
    pub fn raw(&self, key: &str) -> Option<&RawValue> {
        self.0.get(key).map(AsRef::as_ref).filter(|raw| raw.get() != "null")
    }

    /// `None` if it is absent, null or of another type.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?.get()).ok()
    }

    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.0.insert(key.into(), to_raw_value(&value).unwrap_or_default());
    }

    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.set(key, value);
        self
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) {
        self.0.retain(|key, _| keep(key));
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = access.next_entry()? {
            if self.0.insert(key, value).is_some() {
                return Err(de::Error::custom("a key is given twice"));
            }
        }
        Ok(self)
    }
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// A request, or with no id a notification.
    Method(String),
    Result,
    Error,
}

#[derive(Debug, Clone)]
pub struct Message {
    pub id: Option<Value>,
    pub kind: Kind,
    /// Its `params`, `result` or `error`.
    pub body: Object,
    /// It was written with no `params`.
    bare: bool,
    /// For an error, the HTTP status that goes with it.
    pub status: Option<StatusCode>,
}

/// Why some text is no message.
#[derive(Debug)]
pub struct Invalid {
    pub id: Option<Value>,
    code: i64,
    pub why: String,
}

impl Invalid {
    pub fn reply(self) -> Message {
        Message::error(self.id, self.code, &self.why).with_status(StatusCode::BAD_REQUEST)
    }
}

/// What one line or one HTTP body holds.
pub enum Packet {
    One(Result<Message, Invalid>),
    Batch(Vec<Result<Message, Invalid>>),
}

impl Packet {
    const MAX_BATCH: usize = 100;

    pub fn parse(text: &[u8]) -> Self {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        if !text.trim_ascii_start().starts_with(b"[") {
            return Self::One(Message::parse(text));
        }
        match serde_json::from_slice::<Vec<&RawValue>>(text) {
            Ok(items) if (1..=Self::MAX_BATCH).contains(&items.len()) => {
                Self::Batch(items.iter().map(|item| Message::parse(item.get().as_bytes())).collect())
            }
            Ok(_) => {
                let why = format!("A batch holds 1 to {} messages.", Self::MAX_BATCH);
                Self::One(Err(Invalid { id: None, code: INVALID_REQUEST, why }))
            }
            Err(error) => Self::One(Err(unreadable(&error))),
        }
    }

    pub fn into_parts(self) -> Vec<Result<Message, Invalid>> {
        match self {
            Self::One(part) => vec![part],
            Self::Batch(parts) => parts,
        }
    }
}

fn unreadable(error: &serde_json::Error) -> Invalid {
    let code = if error.is_data() { INVALID_REQUEST } else { PARSE_ERROR };
    Invalid { id: None, code, why: format!("This is no JSON-RPC message: {error}.") }
}

impl Message {
    fn new(id: Option<Value>, kind: Kind, body: Object) -> Self {
        Self { id, kind, body, bare: false, status: None }
    }

    pub fn request(id: impl Into<Value>, method: &str, params: Object) -> Self {
        Self::new(Some(id.into()), Kind::Method(method.into()), params)
    }

    pub fn notification(method: &str, params: Object) -> Self {
        Self::new(None, Kind::Method(method.into()), params)
    }

    pub fn cancellation(id: impl Serialize) -> Self {
        Self::notification("notifications/cancelled", Object::default().with("requestId", id))
    }

    pub fn error(id: Option<Value>, code: i64, text: &str) -> Self {
        Self::new(id, Kind::Error, Object::default().with("code", code).with("message", text))
    }

    /// The error that answers this request.
    pub fn refuse(&self, code: i64, text: &str) -> Self {
        Self::error(self.id.clone(), code, text)
    }

    /// The result that answers this request.
    pub fn answer(&self, result: Object) -> Self {
        Self::new(self.id.clone(), Kind::Result, result)
    }

    pub fn with_status(mut self, status: StatusCode) -> Self {
        self.status = Some(status);
        self
    }

    fn parse(text: &[u8]) -> Result<Self, Invalid> {
        let envelope: Object = serde_json::from_slice(text).map_err(|error| unreadable(&error))?;
        if envelope.get::<String>("jsonrpc").as_deref() != Some("2.0") {
            return Err(Invalid { id: None, code: INVALID_REQUEST, why: "`jsonrpc` must be \"2.0\".".into() });
        }
        let id = envelope.get::<Value>("id").filter(|id| id.is_string() || id.is_number());
        let invalid = |why: &str| Invalid { id: id.clone(), code: INVALID_REQUEST, why: why.into() };
        let (kind, key) = match ["method", "result", "error"].map(|key| envelope.raw(key).is_some()) {
            [true, false, false] => {
                let method = envelope.get("method").ok_or_else(|| invalid("`method` must be a string."))?;
                (Kind::Method(method), "params")
            }
            [false, true, false] => (Kind::Result, "result"),
            [false, false, true] => (Kind::Error, "error"),
            _ => return Err(invalid("A message has exactly one of `method`, `result` and `error`.")),
        };
        if id.is_none() && kind != Kind::Error && envelope.0.contains_key("id") {
            return Err(invalid("`id` must be a string or a number."));
        }
        let body = envelope.raw(key).map(|body| serde_json::from_str(body.get())).transpose();
        let body: Option<Object> = body.map_err(|error| invalid(&format!("`{key}` can't be read: {error}.")))?;
        Ok(Self { bare: body.is_none(), ..Self::new(id, kind, body.unwrap_or_default()) })
    }

    /// Empty for a response.
    pub fn method(&self) -> &str {
        match &self.kind {
            Kind::Method(method) => method,
            _ => "",
        }
    }

    pub fn is_response(&self) -> bool {
        !matches!(self.kind, Kind::Method(_))
    }

    pub fn result(&self) -> Option<&Object> {
        (self.kind == Kind::Result).then_some(&self.body)
    }

    pub fn meta(&self) -> Object {
        self.body.get("_meta").unwrap_or_default()
    }

    /// The protocol version, which a request names only where there is no handshake.
    pub fn version(&self) -> Option<String> {
        self.meta().get(VERSION)
    }

    /// What an error says.
    pub fn complaint(&self) -> String {
        self.body.get("message").unwrap_or_default()
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("jsonrpc", "2.0")?;
        if self.id.is_some() || self.is_response() {
            map.serialize_entry("id", &self.id)?;
        }
        match &self.kind {
            Kind::Method(method) => {
                map.serialize_entry("method", method)?;
                if !(self.bare && self.body.0.is_empty()) {
                    map.serialize_entry("params", &self.body)?;
                }
            }
            Kind::Result => map.serialize_entry("result", &self.body)?,
            Kind::Error => map.serialize_entry("error", &self.body)?,
        }
        map.end()
    }
}

/// One line, with its end. A line break between tokens, even a lone CR, would start a new message for some readers.
pub fn line(json: &impl Serialize) -> Vec<u8> {
    let mut bytes = serde_json::to_vec(json).unwrap_or_default();
    for byte in &mut bytes {
        *byte = if matches!(*byte, b'\r' | b'\n') { b' ' } else { *byte };
    }
    bytes.push(b'\n');
    bytes
}
