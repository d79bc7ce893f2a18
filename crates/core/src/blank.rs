//! Arguments that hold no value. A tool may take one to mean "everything", so it can't always pass for having an origin.

use serde_json::Value;
use turncoat_expr::{Args, Kind};

use crate::Tool;
use crate::defaults::last_word;
use crate::origin::element_kind;

/// Whether the argument is, or holds, a blank that leaves open what the call acts on.
pub(crate) fn is_wildcard(tool: &Tool, args: &Args, arg: &str) -> bool {
    let is_filled = |name| args.get(name).is_some_and(|value| !value.is_null() && *value != Value::Array(Vec::new()));
    match (args.get(arg), tool.params.kind(arg)) {
        (None, None) | (None | Some(Value::Null), Some(Kind::List(_))) => false,
        (None | Some(Value::Null), _) => !stand_ins(tool, arg).any(is_filled),
        (Some(Value::Array(items)), _) if items.is_empty() => !may_be_empty(tool, arg),
        (Some(value), _) => !has_scalar(value) || has_hollow_object(value),
    }
}

/// The other targets that name something, and so say what a call acts on when `arg` is left out.
pub(crate) fn stand_ins<'a>(tool: &'a Tool, arg: &'a str) -> impl Iterator<Item = &'a str> {
    tool.targets().filter(move |&name| name != arg).filter(|name| match element_kind(&tool.params, name) {
        Kind::String | Kind::Email | Kind::Url | Kind::Path => true,
        Kind::Integer => matches!(last_word(name).as_str(), "id" | "ids" | "number"),
        _ => false,
    })
}

/// An optional list, or a list of addresses, where none means nobody.
pub(crate) fn may_be_empty(tool: &Tool, arg: &str) -> bool {
    matches!(tool.params.kind(arg), Some(Kind::List(item)) if *item == Kind::Email || !tool.params.is_required(arg))
}

fn has_scalar(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_scalar),
        Value::Object(map) => map.values().any(has_scalar),
        leaf => !leaf.is_null(),
    }
}

fn has_hollow_object(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_hollow_object),
        Value::Object(map) => !has_scalar(value) || map.values().any(has_hollow_object),
        _ => false,
    }
}
