//! Fits a JSON Schema to the grammar engine and to a model that doesn't know when to stop.

use serde_json::{Map, Value, json};

/// The bounds on strings and lists whose schema sets none.
const MAX_LENGTH: u64 = 400;
const MAX_ITEMS: u64 = 8;

/// Versions of `schema` to try in turn. Closing its objects can contradict an `allOf`, and the engine can't compile
/// every pattern: those with look-ahead, say.
pub fn versions(schema: &Value) -> impl Iterator<Item = Value> {
    let edits: [&[Edit]; 4] = [&[bound, close], &[bound], &[bound, close, drop_pattern], &[drop_pattern]];
    edits.into_iter().map(move |edits| {
        let mut schema = if schema.is_object() { schema.clone() } else { json!({"allOf": [schema]}) };
        edits.iter().for_each(|edit| visit(&mut schema, *edit));
        // `lenient` skips formats and keywords that the engine doesn't know. Fixed spacing leaves the model no choice there.
        schema["x-guidance"] = json!({
            "lenient": true,
            "coerce_one_of": true,
            "whitespace_flexible": false,
            "item_separator": ", ",
            "key_separator": ": ",
        });
        schema
    })
}

type Edit = fn(&mut Map<String, Value>);

fn bound(schema: &mut Map<String, Value>) {
    if schema.contains_key("enum") || schema.contains_key("const") {
        return;
    }
    for (kind, least, most, limit) in
        [("string", "minLength", "maxLength", MAX_LENGTH), ("array", "minItems", "maxItems", MAX_ITEMS)]
    {
        let kinds = schema.get("type").unwrap_or(&Value::Null);
        if kinds == kind || kinds.as_array().is_some_and(|kinds| kinds.contains(&json!(kind))) {
            let least = schema.get(least).and_then(Value::as_u64).unwrap_or(0);
            schema.entry(most).or_insert(json!(limit.max(least)));
        }
    }
}

fn close(schema: &mut Map<String, Value>) {
    if schema.contains_key("properties") {
        schema.entry("additionalProperties").or_insert(json!(false));
    }
}

fn drop_pattern(schema: &mut Map<String, Value>) {
    schema.remove("pattern");
}

/// Edits a schema and those within it, but not data such as an `enum`, nor the names of properties.
fn visit(schema: &mut Value, edit: Edit) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| visit(schema, edit)),
        Value::Object(keywords) => {
            edit(keywords);
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                        named.values_mut().for_each(|schema| visit(schema, edit));
                    }
                    ("items" | "prefixItems" | "additionalProperties" | "anyOf" | "oneOf" | "allOf", value) => {
                        visit(value, edit);
                    }
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
