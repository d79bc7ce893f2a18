//! Writes values as text, in the style of the file and of the nearest neighbour. Lines end in `\n`.

mod flow;
mod scalar;

use serde_json::{Value, value::RawValue};

use crate::text::{self, column};
use crate::tree::{Kind, Node, Style};

const WIDTH: usize = 120;
/// The longest map that goes on its key's line when no neighbour shows the way.
const SHORT: usize = 72;
/// YAML's limit on a key that isn't introduced by `?`.
const LONGEST_KEY: usize = 1024;

/// A fresh YAML file that parses to `value`.
pub fn write(value: &Value) -> String {
    Look::default().document(value) + "\n"
}

/// A list's element, or a map's key and value.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'v> {
    pub key: Option<&'v str>,
    pub value: &'v Value,
}

fn entries(value: &Value) -> impl Iterator<Item = Entry<'_>> {
    let items = value.as_array().into_iter().flatten().map(|value| Entry { key: None, value });
    items.chain(value.as_object().into_iter().flatten().map(|(key, value)| Entry { key: Some(key), value }))
}

/// The habits of a whole file.
pub(crate) struct Look {
    /// How far a nested map, and a nested list, stand in from their key.
    map_step: usize,
    list_step: usize,
    /// One level of indentation, if the file is JSON.
    json_unit: Option<String>,
    minified: bool,
}

impl Default for Look {
    fn default() -> Self {
        Self { map_step: 2, list_step: 2, json_unit: None, minified: false }
    }
}

/// Where a value goes in block style.
#[derive(Clone, Copy)]
pub(crate) struct Spot<'t> {
    /// The column of the value's key or dash.
    pub indent: usize,
    pub in_list: bool,
    /// A value whose style to follow.
    pub like: Option<&'t Node<'t>>,
    /// False where a `|` scalar would swallow the lines that follow.
    pub block_scalars: bool,
}

impl Look {
    pub fn of(source: &str, root: &Node) -> Self {
        let mut look = Self::default();
        if serde_json::from_str::<&RawValue>(source).is_ok() {
            let second_line = text::lines_after(source, root.start).next().map_or("", |(line, _)| line);
            let unit = &second_line[..text::indent_of(second_line)];
            look.json_unit = Some(if unit.is_empty() { "  " } else { unit }.to_owned());
            look.minified = root.counterpart(None).is_some_and(|first| !source[first.slot..].starts_with(' '));
        } else {
            look.map_step = step(source, root, false).unwrap_or(look.map_step).max(1);
            look.list_step = step(source, root, true).unwrap_or(look.map_step);
        }
        look
    }

    pub fn document(&self, value: &Value) -> String {
        if self.json_unit.is_some() || entries(value).next().is_none() {
            return self.flow(value, (!self.minified).then_some(""), None);
        }
        let mut out = String::new();
        let mut previous_was_long = false;
        for entry in entries(value) {
            let section = self.entry(entry, Spot { indent: 0, in_list: false, like: None, block_scalars: true });
            let long = section.contains('\n');
            if !out.is_empty() {
                out.push_str(if long || previous_was_long { "\n\n" } else { "\n" });
            }
            out.push_str(&section);
            previous_was_long = long;
        }
        out
    }

    /// `key: value` or `- value`. The first line comes without its indentation.
    pub fn entry(&self, entry: Entry, spot: Spot) -> String {
        let head = match entry.key.map(|key| scalar::inline(key, false, None)) {
            None => "-".to_owned(),
            Some(key) if key.len() >= LONGEST_KEY => format!("? {key}\n{}:", " ".repeat(spot.indent)),
            Some(key) => key + ":",
        };
        let spot = Spot { in_list: entry.key.is_none(), ..spot };
        let value = self.block(entry.value, spot.indent + head.len(), spot);
        head + &value
    }

    /// What follows a `:` or `-` that ends at column `used`. It starts with a space or a line break.
    pub fn block(&self, value: &Value, used: usize, spot: Spot) -> String {
        let room = WIDTH.saturating_sub(used + 1);
        if let Value::String(text) = value {
            return format!(" {}", self.string(text, room, spot));
        }
        if let Some(line) = self.one_line(value, room, spot) {
            return format!(" {line}");
        }
        let step = match value {
            _ if spot.in_list => "- ".len(),
            Value::Array(_) => self.list_step,
            _ => self.map_step,
        };
        let indent = spot.indent + step;
        let new_line = format!("\n{}", " ".repeat(indent));
        let mut out = String::new();
        for entry in entries(value) {
            out.push_str(if spot.in_list && out.is_empty() { " " } else { &new_line });
            let like = spot.like.and_then(|like| like.counterpart(entry.key));
            out.push_str(&self.entry(entry, Spot { indent, like, ..spot }));
        }
        out
    }

    fn string(&self, text: &str, room: usize, spot: Spot) -> String {
        let like = spot.like.and_then(Node::style);
        let line = scalar::inline(text, false, like);
        let too_long = line.chars().count() > room && text.contains(' ');
        let wants_block = text.contains('\n') || too_long || matches!(like, Some(Style::Literal | Style::Folded));
        let fold_at = (like != Some(Style::Literal)).then_some(WIDTH);
        let indent = spot.indent + self.map_step;
        (spot.block_scalars && wants_block).then(|| scalar::block(text, indent, fold_at)).flatten().unwrap_or(line)
    }

    /// The value in flow style, if it reads better so.
    fn one_line(&self, value: &Value, room: usize, spot: Spot) -> Option<String> {
        if entries(value).next().is_none() {
            return Some(value.to_string());
        }
        let neighbour_is_flow =
            spot.like.filter(|like| like.counterpart(None).is_some()).and_then(|like| match (&like.kind, value) {
                (Kind::List { flow, .. }, Value::Array(_)) | (Kind::Map { flow, .. }, Value::Object(_)) => Some(*flow),
                _ => None,
            });
        let limit = match (neighbour_is_flow, value) {
            (Some(true), _) => room,
            (Some(false), _) => return None,
            _ if spot.in_list => room,
            (_, Value::Array(items)) if !items.iter().any(Value::is_object) => room,
            (_, Value::Object(map)) if spot.indent > 0 && !map.values().any(is_prose) => room.min(SHORT),
            _ => return None,
        };
        Some(self.flow(value, None, spot.like)).filter(|line| line.chars().count() <= limit && !line.contains("\\n"))
    }
}

fn is_prose(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(' '))
}

/// How far the file's first nested block list, or map, stands in from its key.
fn step(source: &str, node: &Node, of_list: bool) -> Option<usize> {
    match &node.kind {
        _ if node.alias => None,
        Kind::List { flow: false, items } => items.iter().find_map(|item| step(source, item, of_list)),
        Kind::Map { flow: false, entries } => entries.iter().find_map(|(_, value)| match (&value.kind, of_list) {
            (Kind::List { flow: false, .. }, true) | (Kind::Map { flow: false, .. }, false) if !value.alias => {
                column(source, value.start).checked_sub(column(source, node.start))
            }
            _ => step(source, value, of_list),
        }),
        _ => None,
    }
}
