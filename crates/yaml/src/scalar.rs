//! What an unquoted scalar means under YAML 1.2's core schema.

use serde_json::{Number, Value};

/// The null, boolean or number that `text` spells. `None` is a string; an error is a number that JSON can't hold.
pub(crate) fn resolve(text: &str) -> Result<Option<Value>, &'static str> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "true" | "True" | "TRUE" => Some(Value::Bool(true)),
        "false" | "False" | "FALSE" => Some(Value::Bool(false)),
        _ => number(text)?.map(Value::Number),
    })
}

const NOT_FINITE: &str = "this is not a finite number; write one, or put it in quotes if it is text";
const TOO_LONG: &str = "this number has too many digits to keep exactly; put it in quotes if it is text";

fn number(text: &str) -> Result<Option<Number>, &'static str> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
        return Ok(None);
    }
    if matches!(unsigned, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return Err(NOT_FINITE);
    }
    for (prefix, radix) in [("0x", 16), ("0o", 8)] {
        if let Some(digits) = text.strip_prefix(prefix).filter(|digits| is_digits(digits, radix)) {
            return u64::from_str_radix(digits, radix).map(|whole| Some(whole.into())).map_err(|_| TOO_LONG);
        }
    }
    if let Some(whole) = text.parse().ok().and_then(Number::from_i128) {
        return Ok(Some(whole));
    }
    // After a digit or a point, Rust's grammar for a float is the core schema's.
    let Ok(float) = text.parse::<f64>() else { return Ok(None) };
    if is_digits(unsigned, 10) && float.abs().to_string() != unsigned {
        return Err(TOO_LONG);
    }
    Number::from_f64(float).map(Some).ok_or(NOT_FINITE)
}

fn is_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_digit(radix))
}
