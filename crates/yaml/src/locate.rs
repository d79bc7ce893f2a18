//! Where a key or value stands in the text.

use crate::tree::{self, Kind, Node, Style};
use crate::{Position, text};

/// One step of a path from the top of a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// Which half of a map entry is meant. A list element has only a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Key,
    Value,
}

/// Where the key or value at `path` starts. If the path runs out, it is the deepest key or element that exists.
///
/// A lone value counts as a list of one.
/// A path through an alias or a merge key leads to the anchored text. `None` means that the text doesn't parse.
pub fn locate(text: &str, path: &[Step], part: Part) -> Option<Position> {
    let text = text::without_bom(text);
    let root = tree::read(text).ok()?;
    Some(Position::of(text, follow(&root, path).start(part)))
}

/// Where byte `offset` of the scalar at `path` stands, or the scalar's start if a line break or escape comes first.
pub fn locate_within(text: &str, path: &[Step], offset: usize) -> Option<Position> {
    let text = text::without_bom(text);
    let root = tree::read(text).ok()?;
    let found = follow(&root, path);
    let inside = found.whole.then(|| within(text, found.value, offset)).flatten();
    Some(Position::of(text, inside.unwrap_or(found.start(Part::Value))))
}

fn within(source: &str, node: &Node, offset: usize) -> Option<usize> {
    let Kind::Scalar { text, style, .. } = &node.kind else { return None };
    let first = match style {
        _ if node.alias => return None,
        Style::Plain => node.start,
        Style::Single | Style::Double => node.start + 1,
        Style::Literal | Style::Folded => {
            source.len() - source[text::line_end(source, node.start)..].trim_start().len()
        }
    };
    let before = text.get(..offset)?;
    let escaped =
        (*style == Style::Double && before.contains('\\')) || (*style == Style::Single && before.contains('\''));
    (!escaped && source.get(first..)?.starts_with(before)).then_some(first + offset)
}

pub(crate) struct Found<'t, 'a> {
    key: Option<&'t Node<'a>>,
    value: &'t Node<'a>,
    /// Whether every step of the path exists.
    whole: bool,
}

impl Found<'_, '_> {
    pub fn start(&self, part: Part) -> usize {
        self.key.filter(|_| part == Part::Key || !self.whole).unwrap_or(self.value).start
    }
}

pub(crate) fn follow<'t, 'a>(root: &'t Node<'a>, path: &[Step]) -> Found<'t, 'a> {
    let mut found = Found { key: None, value: root, whole: true };
    for step in path {
        let next = match (step, &found.value.kind) {
            (Step::Index(index), Kind::List { items, .. }) => items.get(*index).map(|item| (None, item)),
            (Step::Index(0), _) => Some((found.key, found.value)),
            (Step::Key(name), _) => entry(found.value, name).map(|(key, value)| (Some(key), value)),
            _ => None,
        };
        let Some((key, value)) = next else { return Found { whole: false, ..found } };
        found = Found { key, value, whole: true };
    }
    found
}

fn entry<'t, 'a>(map: &'t Node<'a>, name: &str) -> Option<&'t (Node<'a>, Node<'a>)> {
    let Kind::Map { entries, .. } = &map.kind else { return None };
    entries.iter().find(|(key, _)| key.name() == Some(name) && !key.is_merge_key()).or_else(|| {
        let (_, merged) = entries.iter().find(|(key, _)| key.is_merge_key())?;
        merged.merge_sources().iter().find_map(|source| entry(source, name))
    })
}
