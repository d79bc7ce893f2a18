//! Reading and comparing JSON so that no two readers can disagree about it.

use std::fmt;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::Args;
use crate::names::quoted;
use crate::number::Num;

/// Parses a model's raw arguments. Empty text means `{}`.
///
/// Refuses a repeated key at any depth, and a whole number that would lose digits.
pub fn parse_arguments(text: &str) -> Result<Value, String> {
    if text.trim().is_empty() {
        return Ok(Value::Object(Args::new()));
    }
    let Strict(value) = serde_json::from_str(text).map_err(|e| format!("The arguments are not valid JSON: {e}."))?;
    match oversized_integer(text) {
        Some(digits) => {
            Err(format!("The number {} is too large to keep exactly; send it as a string.", quoted(digits)))
        }
        None => Ok(value),
    }
}

/// serde_json rounds these to doubles without telling its visitor, so look at the text.
fn oversized_integer(json: &str) -> Option<&str> {
    static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*"|[-+.0-9eE]+"#).ok());
    if !json.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= 19) {
        return None;
    }
    TOKEN.as_ref()?.find_iter(json).map(|token| &json[token.range()]).find(|token| {
        token.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
            && token.parse::<i64>().is_err()
            && token.parse::<u64>().is_err()
    })
}

/// Whether two values are equal as `==` sees them: numbers by value, keys in any order.
pub fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => Num::from(a) == Num::from(b),
        (Value::Array(a), Value::Array(b)) => equal_lists(a, b),
        (Value::Object(a), Value::Object(b)) => equal_maps(a, b),
        _ => a == b,
    }
}

pub(crate) fn equal_lists(a: &[Value], b: &[Value]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| equal(a, b))
}

pub(crate) fn equal_maps(a: &Args, b: &Args) -> bool {
    a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| equal(a, b)))
}

/// Whether a value nests more than `limit` levels. Never recurses further than that.
pub(crate) fn deeper_than(value: &Value, limit: usize) -> bool {
    match value {
        Value::Array(items) => limit == 0 || items.iter().any(|item| deeper_than(item, limit - 1)),
        Value::Object(map) => limit == 0 || map.values().any(|item| deeper_than(item, limit - 1)),
        _ => false,
    }
}

struct Strict(Value);

impl<'de> Deserialize<'de> for Strict {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(StrictVisitor).map(Strict)
    }
}

struct StrictVisitor;

impl<'de> Visitor<'de> for StrictVisitor {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(Strict(item)) = access.next_element()? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut map = Args::new();
        while let Some(key) = access.next_key::<String>()? {
            if map.contains_key(&key) {
                return Err(A::Error::custom(format!("the key {} is given twice", quoted(&key))));
            }
            map.insert(key, access.next_value::<Strict>()?.0);
        }
        Ok(Value::Object(map))
    }
}
