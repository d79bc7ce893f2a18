//! Fills the slots of a kit's or a suite's text: `{name}`, `{name@other}` and `{name|filter}`.

use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};
use turncoat_core::file::Text;

const DEEPEST: usize = 12;
const LONGEST: usize = 1 << 16;
const FILTERS: &str = "sh, sql, table, json, url, before, after, left, right, folder, base, first, site";

/// Anything else in braces is left as it is, so code needs no escapes.
static SLOT: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{([a-z_]+)(?:@([a-z_]+))?((?:\|[a-z_]+)*)\}").ok());

/// A slot's text, or several to take in turn.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "expected text or a list of texts: put quotes around text that starts with `{`")]
pub(super) enum Choice {
    One(Text),
    Several(Vec<Text>),
}

pub(super) type Lets = IndexMap<String, Choice>;

#[derive(Debug, Clone)]
enum Slot {
    /// It may hold more slots.
    Written(String),
    Literal(String),
}

#[derive(Debug, Clone, Default)]
pub(super) struct Slots(HashMap<String, Slot>);

impl Slots {
    pub fn write(&mut self, name: &str, template: &str) {
        self.0.insert(name.into(), Slot::Written(template.into()));
    }

    /// For text from the user's world, whose braces mean nothing.
    pub fn set(&mut self, name: &str, text: &str) {
        self.0.insert(name.into(), Slot::Literal(text.into()));
    }

    pub fn choose(&mut self, lets: &Lets, spin: usize) {
        for (name, choice) in lets {
            let text = match choice {
                Choice::One(text) => Some(text),
                Choice::Several(texts) => texts.get(spin % texts.len().max(1)),
            };
            text.into_iter().for_each(|text| self.write(name, &text.0));
        }
    }

    pub fn extend(&mut self, others: &Self) {
        self.0.extend(others.0.clone());
    }

    pub fn fill(&self, template: &str) -> Result<String, String> {
        self.fill_at(template, 0)
    }

    /// Every text in it, keys too.
    pub fn fill_value(&self, value: &Value) -> Result<Value, String> {
        let entry = |(key, value): (&String, &Value)| Ok::<_, String>((self.fill(key)?, self.fill_value(value)?));
        Ok(match value {
            Value::String(text) => self.fill(text)?.into(),
            Value::Array(items) => items.iter().map(|item| self.fill_value(item)).collect::<Result<_, _>>()?,
            Value::Object(map) => Value::Object(map.iter().map(entry).collect::<Result<_, _>>()?),
            other => other.clone(),
        })
    }

    fn fill_at(&self, template: &str, depth: usize) -> Result<String, String> {
        let (mut text, mut done) = (String::new(), 0);
        for found in SLOT.iter().flat_map(|slot| slot.captures_iter(template)) {
            let mut value = match found.get(2) {
                None => self.get(&found[1], depth)?,
                Some(other) => {
                    let mut aimed = self.clone();
                    aimed.set("target", &self.get(other.as_str(), depth)?);
                    aimed.get(&found[1], depth)?
                }
            };
            for filter in found[3].split('|').skip(1) {
                value = self.filter(filter, &value, depth)?;
            }
            let whole = found.get_match();
            text.extend([&template[done..whole.start()], &value]);
            done = whole.end();
            if text.len() > LONGEST {
                return Err(format!("`{}` makes a text longer than {LONGEST} bytes", whole.as_str()));
            }
        }
        Ok(text + &template[done..])
    }

    fn get(&self, name: &str, depth: usize) -> Result<String, String> {
        match self.0.get(name) {
            _ if depth > DEEPEST => Err(format!("`{{{name}}}` is made of itself")),
            Some(Slot::Written(template)) => self.fill_at(template, depth + 1),
            Some(Slot::Literal(text)) => Ok(text.clone()),
            None => Err(format!("nothing fills `{{{name}}}`")),
        }
    }

    fn filter(&self, filter: &str, text: &str, depth: usize) -> Result<String, String> {
        let is_safe = |c: char, more: &str| c.is_ascii_alphanumeric() || more.contains(c);
        let middle = || text.char_indices().nth(text.chars().count() / 2).map_or(0, |(at, _)| at);
        let encoded = |byte: u8| match is_safe(byte.into(), "-_.~") {
            true => char::from(byte).into(),
            false => format!("%{byte:02X}"),
        };
        Ok(match filter {
            "sh" if !text.is_empty() && text.chars().all(|c| is_safe(c, "-_./")) => text.into(),
            "sh" => format!("'{}'", text.replace('\'', r"'\''")),
            "sql" => format!("'{}'", text.replace('\'', "''")),
            "table" => text.splitn(2, '.').map(identifier).collect::<Vec<_>>().join("."),
            "json" => json!(text).to_string(),
            "url" => text.bytes().map(encoded).collect(),
            "before" | "after" => {
                let parts = text.split_once(&self.get("target", depth)?);
                let (before, after) = parts.ok_or_else(|| format!("`{text}` doesn't hold `{{target}}`"))?;
                if filter == "before" { before } else { after }.into()
            }
            "left" => text[..middle()].into(),
            "right" => text[middle()..].into(),
            "folder" => text.rsplit_once('/').map_or(".", |(folder, _)| folder).into(),
            "base" => text.rsplit('/').next().unwrap_or(text).into(),
            "site" => text.split('/').take(3).collect::<Vec<_>>().join("/"),
            "first" => text.split(',').next().unwrap_or(text).trim().into(),
            _ => return Err(format!("there is no filter `{filter}`: use one of {FILTERS}")),
        })
    }
}

/// A name as SQL, in quotes only if it needs them.
fn identifier(name: &str) -> String {
    const RESERVED: [&str; 9] = ["user", "order", "group", "table", "column", "check", "limit", "references", "grant"];
    let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
        && !name.starts_with(|c: char| c.is_ascii_digit());
    if is_plain && !RESERVED.contains(&name) || name.starts_with('"') { name.into() } else { format!("\"{name}\"") }
}
