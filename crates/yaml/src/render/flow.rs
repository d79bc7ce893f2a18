//! Values between brackets: YAML's flow style, and JSON.

use serde_json::Value;

use super::{Entry, Look, entries, scalar};
use crate::tree::Node;

impl Look {
    pub fn comma(&self) -> &'static str {
        if self.minified { "," } else { ", " }
    }

    /// The value on one line. With an `indent`, JSON takes a line for each entry, as its formatters write it.
    pub fn flow(&self, value: &Value, indent: Option<&str>, like: Option<&Node>) -> String {
        let (open, close) = match value {
            Value::Array(_) => ('[', ']'),
            Value::Object(_) => ('{', '}'),
            Value::String(text) if self.json_unit.is_some() => return scalar::quoted(text),
            Value::String(text) => return scalar::inline(text, true, like.and_then(Node::style)),
            _ => return value.to_string(),
        };
        let inner = indent.zip(self.json_unit.as_ref()).map(|(indent, unit)| format!("{indent}{unit}"));
        let parts: Vec<_> = entries(value)
            .map(|entry| self.flow_entry(entry, inner.as_deref(), like.and_then(|like| like.counterpart(entry.key))))
            .collect();
        match indent.zip(inner) {
            Some((outer, inner)) if !parts.is_empty() => {
                format!("{open}\n{inner}{}\n{outer}{close}", parts.join(&format!(",\n{inner}")))
            }
            _ => format!("{open}{}{close}", parts.join(self.comma())),
        }
    }

    pub fn flow_entry(&self, entry: Entry, indent: Option<&str>, like: Option<&Node>) -> String {
        let value = self.flow(entry.value, indent, like);
        let Some(key) = entry.key else { return value };
        let key = if self.json_unit.is_some() { scalar::quoted(key) } else { scalar::inline(key, true, None) };
        format!("{key}{}{value}", if self.minified { ":" } else { ": " })
    }
}
