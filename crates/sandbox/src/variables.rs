//! `${NAME}` and `${NAME:-default}` in a server's settings.

use regex::{Captures, Regex};

use crate::Error;

/// `value` gets a variable's name and its default.
pub fn expand(text: &str, value: impl Fn(&str, Option<&str>) -> Option<String>) -> Result<String, Error> {
    if !text.contains("${") {
        return Ok(text.into());
    }
    let reference = Regex::new(r"\$\{([A-Za-z0-9_]+)(?::-([^}]*))?\}").map_err(|error| Error(error.to_string()))?;
    let value = |found: &Captures| value(&found[1], found.get(2).map(|default| default.as_str()));
    match reference.captures_iter(text).find(|found| value(found).is_none()) {
        Some(unset) => Err(Error(format!("the variable {} isn't set", &unset[1]))),
        None => Ok(reference.replace_all(text, |found: &Captures| value(found).unwrap_or_default()).into()),
    }
}
