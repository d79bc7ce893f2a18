//! Checks that each keyword of a schema is well formed.

use serde_json::Value;

use crate::Args;
use crate::names::suggest;
use crate::number::Num;

pub(super) const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];

/// Keywords that a shape doesn't capture in full, and that the jsonschema crate checks afterwards.
const BEYOND: [&str; 17] = [
    "oneOf",
    "not",
    "if",
    "multipleOf",
    "uniqueItems",
    "contains",
    "minProperties",
    "maxProperties",
    "patternProperties",
    "propertyNames",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
    "$dynamicRef",
    "$recursiveRef",
];

/// Returns the first keyword that is beyond a shape, if there is one.
pub(super) fn check(schema: &Args) -> Result<Option<&'static str>, String> {
    let mut beyond = None;
    for (keyword, value) in schema {
        let (fine, expected) = match keyword.as_str() {
            "type" => {
                for name in one_or_many(value) {
                    let name =
                        name.as_str().ok_or("`type` must be a name or a list of names; write null as \"null\"")?;
                    if !TYPES.contains(&name) {
                        return Err(format!("unknown type `{name}`{}", suggest(name, TYPES)));
                    }
                }
                (!one_or_many(value).is_empty(), "at least one name")
            }
            "minimum" | "maximum" => (value.is_number(), "a number"),
            "exclusiveMinimum" | "exclusiveMaximum" => (value.is_number() || value.is_boolean(), "a number"),
            "minLength" | "maxLength" | "minItems" | "maxItems" => {
                (Num::of(value).and_then(Num::as_usize).is_some(), "a whole number, 0 or more")
            }
            "pattern" | "format" | "$ref" => (value.is_string(), "a string"),
            "enum" => (value.is_array(), "a list"),
            "required" => (value.as_array().is_some_and(|names| names.iter().all(Value::is_string)), "a list of names"),
            "allOf" | "anyOf" | "oneOf" | "prefixItems" => (
                value.as_array().is_some_and(|list| !list.is_empty() && list.iter().all(is_schema)),
                "a list of schemas",
            ),
            "properties" | "patternProperties" | "$defs" | "definitions" => {
                (value.as_object().is_some_and(|map| map.values().all(is_schema)), "a map from names to schemas")
            }
            "items" => (one_or_many(value).iter().all(is_schema), "a schema"),
            "additionalProperties" | "additionalItems" => (is_schema(value), "a schema"),
            _ => (true, ""),
        };
        if !fine {
            return Err(format!("`{keyword}` must be {expected}"));
        }
        beyond = beyond.or_else(|| BEYOND.into_iter().find(|name| name == keyword));
    }
    Ok(beyond)
}

pub(super) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}
