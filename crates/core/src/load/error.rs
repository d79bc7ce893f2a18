//! Errors in a team file. They are found by path, and the path is turned into a line and column only at the end.

use std::fmt;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;
use turncoat_expr::nearest;
use turncoat_yaml::{Part, Position, Step};

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub struct LoadError {
    pub message: String,
    pub at: Option<Position>,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.at {
            Some(at) => write!(f, "{}:{}: {}", at.line, at.column, self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl From<turncoat_yaml::Error> for LoadError {
    fn from(error: turncoat_yaml::Error) -> Self {
        Self { message: error.message, at: error.at }
    }
}

#[derive(Debug)]
pub(crate) struct Problem {
    pub(crate) message: String,
    path: Vec<Step>,
    spot: Spot,
}

#[derive(Debug, Clone, Copy)]
enum Spot {
    Key,
    Value,
    Within(usize),
}

pub(crate) type Loaded<T> = Result<T, Problem>;

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), path: Vec::new(), spot: Spot::Value }
    }

    pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let hint = match (nearest(name, known.iter().copied()), known.len()) {
            _ if name.contains(", ") => "to name several, put them in `[…]`".into(),
            (Some(near), _) => format!("did you mean `{near}`?"),
            (None, 0) => "none is declared".into(),
            (None, 1..=20) => format!("use one of `{}`", known.join("`, `")),
            (None, _) => "check the spelling, or declare it".into(),
        };
        Self::new(visible(&format!("unknown {what} `{name}`: {hint}")))
    }

    /// Points at the key, not at its value.
    pub(crate) fn on_key(self) -> Self {
        Self { spot: Spot::Key, ..self }
    }

    pub(crate) fn within(self, offset: Option<usize>) -> Self {
        Self { spot: offset.map_or(Spot::Value, Spot::Within), ..self }
    }

    pub(crate) fn at(mut self, key: &str) -> Self {
        self.path.insert(0, Step::Key(key.into()));
        self
    }

    pub(crate) fn at_index(mut self, index: usize) -> Self {
        self.path.insert(0, Step::Index(index));
        self
    }

    pub(crate) fn locate(self, text: &str) -> LoadError {
        let at = match self.spot {
            Spot::Key => turncoat_yaml::locate(text, &self.path, Part::Key),
            Spot::Value => turncoat_yaml::locate(text, &self.path, Part::Value),
            Spot::Within(offset) => turncoat_yaml::locate_within(text, &self.path, offset),
        };
        LoadError { message: self.message, at }
    }
}

/// Spells out what makes two names differ and look alike: a separate accent, or a space that isn't the usual one.
fn visible(text: &str) -> String {
    let is_hidden =
        |c: char| matches!(c, '\u{300}'..='\u{36f}' | '\u{200b}' | '\u{feff}') || (c.is_whitespace() && c != ' ');
    text.chars().map(|c| if is_hidden(c) { c.escape_unicode().to_string() } else { c.into() }).collect()
}

/// Puts a key in front of an error's path.
pub(crate) trait At {
    fn at(self, key: &str) -> Self;
}

impl<T> At for Loaded<T> {
    fn at(self, key: &str) -> Self {
        self.map_err(|problem| problem.at(key))
    }
}

/// Loads each item of a list, and puts its index in front of an error's path.
pub(crate) fn each<'a, T, U>(items: &'a [T], mut load: impl FnMut(&'a T) -> Loaded<U>) -> Loaded<Vec<U>> {
    items.iter().enumerate().map(|(index, item)| load(item).map_err(|problem| problem.at_index(index))).collect()
}

/// Reads a document into the file's types, and rewords serde's errors.
pub(crate) fn typed<T: DeserializeOwned>(document: &Value) -> Loaded<T> {
    serde_path_to_error::deserialize(document).map_err(|error| {
        let step = |segment: &Segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } => Some(Step::Key(key.clone())),
            Segment::Enum { .. } | Segment::Unknown => None,
        };
        let path: Vec<Step> = error.path().iter().filter_map(step).collect();
        let value = path.iter().fold(document, |node, step| match step {
            Step::Key(key) => &node[key],
            Step::Index(index) => &node[index],
        });
        let message = error.inner().to_string();
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        let problem = match quoted.split_first() {
            Some((name, known)) if message.starts_with("unknown field") => {
                // In `{because: No, not ever}`, YAML reads `not ever` as a key with no value.
                let is_prose = value.is_null() && nearest(name, known.iter().copied()).is_none();
                match is_prose {
                    true => Problem::new(format!("unknown key `{name}`: if it is text after a comma, use quotes")),
                    false => Problem::unknown("key", name, known.iter().copied()),
                }
                .on_key()
            }
            Some((name, known)) if message.starts_with("unknown variant") => {
                Problem::unknown("value", name, known.iter().copied())
            }
            Some((name, _)) if message.starts_with("missing field") => {
                Problem::new(format!("`{name}` is missing here"))
            }
            _ => Problem::new(plain(&message)),
        };
        Problem { path, ..problem }
    })
}

/// serde's "invalid type: X, expected Y", in a user's words.
fn plain(message: &str) -> String {
    let rest = message.strip_prefix("invalid type: ").or(message.strip_prefix("invalid value: "));
    let Some((found, expected)) = rest.and_then(|rest| rest.rsplit_once(", expected ")) else { return message.into() };
    let found = match found.split_once(' ') {
        Some(("string", text)) if text.len() <= 60 => format!("the text {text}"),
        Some(("string", _)) => "text".into(),
        Some(("integer", number)) => format!("the number {number}"),
        Some(("floating", rest)) => format!("the number {}", rest.trim_start_matches("point ")),
        Some(("boolean", truth)) => truth.into(),
        _ if found == "sequence" => "a list".into(),
        _ if found == "map" => "a map".into(),
        _ => "nothing".into(),
    };
    let expected = match expected {
        "a sequence" => "a list",
        "a string" => "text",
        "string or map" => "one word",
        "u32" | "u64" | "usize" => "a whole number, 0 or more",
        "a JSON number" => "a number",
        "a boolean" => "`true` or `false`",
        other => other,
    };
    format!("found {found}, expected {expected}")
}
