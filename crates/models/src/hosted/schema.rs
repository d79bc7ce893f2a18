//! Restates a JSON Schema in the part of the language that providers accept.
//!
//! The result only guides the model and may be looser: the caller checks what comes back against the original.

use serde_json::{Map, Value, json};

use super::provider::Wire;

type Schema = Map<String, Value>;

/// Bounds the growth of a schema whose definitions each use the next several times.
const MOST_INLINED: usize = 200;
const FORMATS: [&str; 9] = ["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
const UNIONS: [&str; 3] = ["anyOf", "oneOf", "allOf"];
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
/// What every provider's structured output takes, and the bounds that all but Anthropic's do.
const STRUCTURE: [&str; 13] = [
    "type",
    "description",
    "title",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "enum",
    "anyOf",
    "format",
    "$ref",
    "$defs",
    "definitions",
];
const BOUNDS: [&str; 4] = ["minimum", "maximum", "minItems", "maxItems"];

/// Providers want a tool's arguments to be a plain object, with no union at the top.
pub(super) fn for_tool(schema: &Value) -> Value {
    let mut root = portable(schema);
    let mut properties = take_object(&mut root, "properties");
    for keyword in UNIONS {
        let Some(Value::Array(branches)) = root.shift_remove(keyword) else { continue };
        for (name, property) in branches.iter().filter_map(|branch| branch["properties"].as_object()).flatten() {
            match properties.get_mut(name) {
                Some(known) if known != property && keyword != "allOf" => *known = json!({"anyOf": [known, property]}),
                Some(_) => {}
                None => drop(properties.insert(name.clone(), property.clone())),
            }
        }
        note(&mut root, keyword, &branches.into());
    }
    root.retain(|keyword, _| !matches!(keyword.as_str(), "enum" | "not"));
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    root.into()
}

/// The schema for structured output, and whether it is closed: an object with known keys and types all the way down.
pub(super) fn for_reply(schema: &Value, wire: Wire) -> (Value, bool) {
    let mut root = portable(schema);
    if root.get("type") != Some(&json!("object")) || !is_closed(&mut root) {
        return (root.into(), false);
    }
    narrow(&mut root, wire != Wire::Anthropic);
    (root.into(), true)
}

fn portable(schema: &Value) -> Schema {
    let mut root = schema.as_object().cloned().unwrap_or_default();
    root.shift_remove("$schema");
    let definitions = DEFINITIONS.map(|keyword| (keyword, take_object(&mut root, keyword)));
    let mut inliner = Inliner { root: schema, open: vec!["#".into()], budget: MOST_INLINED, references_left: false };
    inliner.restate(&mut root);
    if inliner.references_left {
        inliner.budget = 0;
        for (keyword, mut group) in definitions.into_iter().filter(|(_, group)| !group.is_empty()) {
            group.values_mut().filter_map(Value::as_object_mut).for_each(|definition| inliner.restate(definition));
            root.insert(keyword.into(), group.into());
        }
    }
    root
}

/// Writes out each `$ref` that isn't recursive, since some servers drop the keyword without a word.
struct Inliner<'a> {
    root: &'a Value,
    /// The references being written out.
    open: Vec<String>,
    budget: usize,
    references_left: bool,
}

impl Inliner<'_> {
    fn restate(&mut self, schema: &mut Schema) {
        if let Some(reference) = schema.get("$ref").and_then(Value::as_str).map(str::to_owned) {
            let target = reference.strip_prefix('#').and_then(|pointer| self.root.pointer(pointer)?.as_object());
            if let Some(target) = target.filter(|_| self.budget > 0 && !self.open.contains(&reference)) {
                self.budget -= 1;
                schema.shift_remove("$ref");
                for (keyword, value) in target {
                    schema.entry(keyword).or_insert_with(|| value.clone());
                }
                self.open.push(reference);
                self.restate(schema);
                self.open.pop();
                return;
            }
            self.references_left = true;
        }
        respell(schema);
        children(schema).for_each(|child| self.restate(child));
    }
}

fn respell(schema: &mut Schema) {
    if let Some(only) = schema.shift_remove("const") {
        schema.insert("enum".into(), json!([only]));
    }
    if schema.get("enum").and_then(Value::as_array).is_some_and(|values| values.iter().all(Value::is_string)) {
        schema.entry("type").or_insert("string".into());
    }
    if schema.shift_remove("nullable") == Some(true.into())
        && let Some(kind @ Value::String(_)) = schema.get_mut("type")
    {
        *kind = json!([kind, "null"]);
    }
    if let Some(format) = schema.get("format").filter(|format| !FORMATS.iter().any(|known| format == known)).cloned() {
        schema.shift_remove("format");
        note(schema, "format", &format);
    }
    if let Some(tuple) = schema.get_mut("items").filter(|items| items.is_array()) {
        let tuple = std::mem::replace(tuple, json!({}));
        schema.insert("prefixItems".into(), tuple);
    }
    if has_type(schema, "array") {
        schema.entry("items").or_insert(json!({}));
    }
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    properties.filter(|(_, property)| **property == true).for_each(|(_, property)| *property = json!({}));
}

fn is_closed(schema: &mut Schema) -> bool {
    let extra = schema.get("additionalProperties");
    let free_keys = extra.map_or(!schema.contains_key("properties"), |extra| *extra != false);
    let kinds = ["type", "anyOf", "oneOf"].iter().filter(|keyword| schema.contains_key(**keyword)).count();
    let intricate = ["allOf", "prefixItems", "patternProperties", "$ref"].iter().any(|key| schema.contains_key(*key));
    kinds == 1 && !intricate && !(has_type(schema, "object") && free_keys) && children(schema).all(is_closed)
}

/// Moves what structured output would refuse into the description.
fn narrow(schema: &mut Schema, keep_bounds: bool) {
    if let Some(branches) = schema.shift_remove("oneOf") {
        schema.insert("anyOf".into(), branches);
    }
    let accepted = |keyword: &str| STRUCTURE.contains(&keyword) || (keep_bounds && BOUNDS.contains(&keyword));
    let (kept, refused): (Schema, Schema) = std::mem::take(schema).into_iter().partition(|(key, _)| accepted(key));
    *schema = kept;
    refused.iter().for_each(|(keyword, value)| note(schema, keyword, value));
    children(schema).for_each(|child| narrow(child, keep_bounds));
}

fn children(schema: &mut Schema) -> impl Iterator<Item = &mut Schema> {
    let groups = schema.iter_mut().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions", Value::Object(group)) => {
            group.values_mut().collect()
        }
        ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(group)) => group.iter_mut().collect(),
        ("items" | "additionalProperties" | "propertyNames" | "contains" | "not" | "if" | "then" | "else", child) => {
            vec![child]
        }
        _ => Vec::new(),
    });
    groups.filter_map(Value::as_object_mut)
}

fn has_type(schema: &Schema, name: &str) -> bool {
    schema.get("type").is_some_and(|kind| kind == name || kind.as_array().is_some_and(|all| all.contains(&name.into())))
}

fn take_object(schema: &mut Schema, keyword: &str) -> Schema {
    match schema.shift_remove(keyword) {
        Some(Value::Object(object)) => object,
        _ => Schema::new(),
    }
}

fn note(schema: &mut Schema, keyword: &str, value: &Value) {
    let before = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let description = format!("{before} ({keyword}: {value})");
    schema.insert("description".into(), description.trim_start().into());
}
