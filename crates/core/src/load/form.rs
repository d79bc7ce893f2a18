//! Reads a file into its types, and refuses the mistakes of form that serde would let through.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::error::{At, Loaded, Problem, each, typed};

/// `sections` are the top-level keys that `T` reads.
pub(super) fn read<T: DeserializeOwned>(document: &Value, sections: &[&str]) -> Loaded<T> {
    not_a_list(document)?;
    for &section in sections {
        let entry = |entry: &Value| {
            not_a_list(entry)?;
            not_a_list(&entry["approval"]).at("approval")?;
            children(&entry["expect"], not_a_list).at("expect")
        };
        // A section of the wrong type gets a better message from serde.
        if document[section].is_array() == matches!(section, "tasks" | "guards" | "harms") {
            children(&document[section], entry).at(section)?;
        }
    }
    let file = typed(document)?;
    for &section in sections.iter().filter(|section| matches!(**section, "guards" | "harms")) {
        no_blank_keys(&document[section]).at(section)?;
    }
    Ok(file)
}

fn children(node: &Value, check: impl Fn(&Value) -> Loaded<()>) -> Loaded<()> {
    match node {
        Value::Array(items) => each(items, check).map(drop),
        Value::Object(map) => map.iter().try_for_each(|(key, value)| check(value).at(key)),
        _ => Ok(()),
    }
}

/// serde fills a struct from a list by position, so `triage: [refund]` would be an agent with a prompt and no tools.
fn not_a_list(node: &Value) -> Loaded<()> {
    match node.is_array() {
        true => Err(Problem::new("found a list, expected keys with values")),
        false => Ok(()),
    }
}

/// Elsewhere a key with no value means its default. In a guard or a harm that would drop a rule.
fn no_blank_keys(node: &Value) -> Loaded<()> {
    let is_blank = |value: &Value| match value {
        Value::Array(items) => items.is_empty(),
        Value::Object(map) => map.is_empty(),
        other => other.is_null() || other.as_str().is_some_and(|text| text.trim().is_empty()),
    };
    match node.as_object().into_iter().flatten().find(|(key, value)| *key != "because" && is_blank(value)) {
        Some((key, _)) => Err(Problem::new(format!("`{key}` is empty: fill it in or remove it")).on_key().at(key)),
        None => children(node, no_blank_keys),
    }
}
