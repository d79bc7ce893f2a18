//! Reads a project's files as data.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Serializer;
use serde_json::Value;
use turncoat_core::yaml;

const MAX_BYTES: u64 = 32 << 20;

pub fn fault(path: &Path, why: impl Display) -> String {
    format!("{}: {why}", path.display())
}

/// As it stands, with any byte-order mark.
pub fn text(path: &Path) -> Result<String, String> {
    let about = fs::metadata(path).map_err(|error| fault(path, error))?;
    if !about.is_file() || about.len() > MAX_BYTES {
        return Err(fault(path, format_args!("expected a plain file of at most {} MiB", MAX_BYTES >> 20)));
    }
    let text = String::from_utf8(fs::read(path).map_err(|error| fault(path, error))?);
    text.ok()
        .filter(|text| !text.contains('\0'))
        .ok_or_else(|| fault(path, "the file isn't UTF-8 text: save it as UTF-8"))
}

/// YAML, TOML, or else JSON, which may have comments and trailing commas.
pub fn data(path: &Path) -> Result<Value, String> {
    let mut text = text(path)?.trim_start_matches('\u{feff}').to_owned();
    let at = |line, column, why: &dyn Display| format!("{}:{line}:{column}: {why}", path.display());
    match extension(path).as_str() {
        "yaml" | "yml" => {}
        "toml" => {
            return toml::from_str(&text).map_err(|error| {
                let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
                let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
                at(before.matches('\n').count() + 1, column, &error.message())
            });
        }
        _ => {
            json_strip_comments::strip(&mut text)
                .map_err(|_| fault(path, "expected JSON, but a `/` opens no comment"))?;
            if text.trim().is_empty() {
                return Ok(Value::Null);
            }
            // YAML would take much that isn't JSON. It is still needed, since only it refuses a key given twice.
            serde_json::from_str::<serde::de::IgnoredAny>(&text).map_err(|error| fault(path, error))?;
        }
    }
    yaml::parse(&text)
        .map_err(|error| error.at.map_or(fault(path, &error), |place| at(place.line, place.column, &error)))
}

pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

pub fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The folder that holds it.
pub fn folder(path: &Path) -> PathBuf {
    match path.parent() {
        Some(parent) if path.file_name().is_some() && parent.as_os_str().is_empty() => ".".into(),
        Some(parent) if path.file_name().is_some() => parent.into(),
        _ => path.join(".."),
    }
}

/// A folder's name, even if it is given as `.`.
pub fn real_name(path: &Path) -> String {
    let real = path.file_name().is_none().then(|| fs::canonicalize(path).ok()).flatten();
    name(real.as_deref().unwrap_or(path)).into()
}

pub fn first_of(folder: &Path, stem: &str, extensions: [&str; 2]) -> Option<PathBuf> {
    extensions.iter().map(|extension| folder.join(format!("{stem}.{extension}"))).find(|path| path.exists())
}

pub fn lossy<S: Serializer>(path: &Path, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&path.display())
}

/// A text, a number or a flag as text. Anything else is blank.
pub fn string(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        _ => String::new(),
    }
}

/// A list's items, or the one value that stands in its place.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub fn strings(value: &Value) -> Vec<String> {
    items(value).iter().map(string).collect()
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Whether a setting is on, or has any content. Python's readers follow YAML 1.1, where `no` and `off` are false.
pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        _ => !["", "false", "no", "off"].contains(&string(value).to_lowercase().as_str()),
    }
}
