//! A subagent's file: YAML front matter, and then its prompt.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use turncoat_core::yaml;
use walkdir::WalkDir;

use crate::import::project::files::{self, fault};

/// The keys that decide what a subagent can do.
const DECISIVE: [&str; 5] = ["name", "tools", "disallowedTools", "mcpServers", "memory"];

pub struct Subagent {
    pub path: PathBuf,
    pub text: String,
    pub fields: Value,
    /// The bytes of its `tools` entry, or the empty place at the end of the front matter where one would go.
    pub tools_at: Range<usize>,
    body_at: usize,
}

/// The files with front matter at or under `path`.
pub fn all(path: &Path) -> Result<Vec<Subagent>, String> {
    let mut found = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = match entry {
            // Claude Code can't load a link that leads nowhere either.
            Err(error) if error.io_error().is_none_or(|error| error.kind() == std::io::ErrorKind::NotFound) => continue,
            entry => entry.map_err(|error| error.to_string())?,
        };
        if entry.file_type().is_file() && files::extension(entry.path()) == "md" {
            found.extend(Subagent::read(entry.path())?);
        }
    }
    Ok(found)
}

impl Subagent {
    pub fn read(path: &Path) -> Result<Option<Self>, String> {
        let text = files::text(path)?;
        let mut at = text.len() - text.trim_start_matches(|c: char| c == '\u{feff}' || c.is_whitespace()).len();
        let mut lines = text[at..].split_inclusive('\n');
        let Some(fence) = lines.next().filter(|line| line.trim_end() == "---") else { return Ok(None) };
        at += fence.len();
        let (start, mut entries, mut body_at) = (at, Vec::<(&str, Range<usize>)>::new(), None);
        for line in lines {
            if line.starts_with("---") {
                body_at = Some(at + line.len());
                break;
            }
            match (key(line), entries.last_mut()) {
                (Some(key), _) => entries.push((key, at..at + line.len())),
                (None, Some((_, range))) if !line.trim().is_empty() && !line.starts_with('#') => {
                    range.end = at + line.len()
                }
                (None, _) => {}
            }
            at += line.len();
        }
        let Some(body_at) = body_at else { return Ok(None) };
        let mut fields = yaml::parse(&text[start..at]).ok().filter(Value::is_object);
        if fields.is_none() {
            fields = Some(leniently(&text, &entries).map_err(|why| fault(path, why))?);
        }
        let tools_at = entries.iter().find(|(key, _)| *key == "tools").map_or(at..at, |(_, range)| range.clone());
        Ok(fields.map(|fields| Self { path: path.into(), fields, tools_at, body_at, text }))
    }

    pub fn body(&self) -> &str {
        &self.text[self.body_at..]
    }

    /// The entries of `tools` or `disallowedTools`, as they are written. `None` if it gives no list.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let value = &self.fields[key];
        let entries: Vec<String> = files::strings(value).iter().flat_map(|text| split(text)).collect();
        (!entries.is_empty() || value.as_array().is_some_and(Vec::is_empty)).then_some(entries)
    }
}

fn key(line: &str) -> Option<&str> {
    let key = line.split_once(':')?.0.trim_end().trim_matches(['"', '\'']);
    (key.starts_with(char::is_alphabetic) && key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)))
        .then_some(key)
}

/// Most real descriptions hold `: `, which YAML forbids. So each entry is read by itself, and as plain text if need be.
fn leniently(text: &str, entries: &[(&str, Range<usize>)]) -> Result<Value, String> {
    let mut fields = Map::new();
    for (key, range) in entries {
        let entry = &text[range.clone()];
        let parsed = yaml::parse(entry).ok().and_then(|mut parsed| parsed.get_mut(key).map(Value::take));
        let value = parsed.unwrap_or_else(|| entry.split_once(':').unwrap_or_default().1.trim().into());
        if fields.insert((*key).into(), value).is_some() && DECISIVE.contains(key) {
            let line = text[..range.start].matches('\n').count() + 1;
            return Err(format!("line {line}: the key `{key}` is given twice; remove one"));
        }
    }
    Ok(fields.into())
}

/// At commas and spaces, but not inside the brackets of `Bash(git add, git log)`.
fn split(text: &str) -> Vec<String> {
    let mut depth = 0;
    let parts = text.split(|c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth <= 0 && (c == ',' || c.is_whitespace())
    });
    let entries = parts.map(|part| part.trim_matches(['[', ']', '"', '\'']));
    entries.filter(|entry| !["", "-"].contains(entry)).map(str::to_owned).collect()
}
