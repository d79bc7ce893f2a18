//! Walks the old document beside the new value, and collects the changes to its text.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::plan::{Fate, Plan};
use crate::render::{Look, Spot};
use crate::text::{self, column, line_end, next_token};
use crate::tree::{Kind, Node};
use crate::value;

pub(super) struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

#[derive(Clone, Copy)]
pub(super) enum Place<'t> {
    Root,
    Block {
        indent: usize,
        in_list: bool,
    },
    /// `indent` is the entry's, if it starts its line.
    Flow {
        indent: Option<&'t str>,
    },
}

/// An entry as written.
pub(super) struct Item<'t> {
    /// Where its dash, its key or, in a flow list, its value starts.
    pub lead: usize,
    pub key: Option<&'t Node<'t>>,
    pub value: &'t Node<'t>,
}

pub(super) struct Editor<'t> {
    pub text: &'t str,
    pub look: &'t Look,
    /// The nodes to write afresh, since editing inside them went wrong.
    whole: &'t HashSet<Range<usize>>,
    /// Anchors that are gone or whose value changed. An alias to one is written out, so it keeps its meaning.
    stale: HashSet<usize>,
    splices: Vec<Splice>,
}

impl<'t> Editor<'t> {
    pub fn new(text: &'t str, look: &'t Look, whole: &'t HashSet<Range<usize>>) -> Self {
        Self { text, look, whole, stale: HashSet::new(), splices: Vec::new() }
    }

    /// The changes in the text's order. Insertions at one point come innermost first, and deletions may overlap.
    pub fn edit(mut self, root: &'t Node<'t>, old: &Value, new: &Value) -> Vec<Splice> {
        self.node(root, Place::Root, old, new);
        self.splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        self.splices
    }

    pub fn splice(&mut self, range: Range<usize>, text: impl Into<String>) {
        self.splices.push(Splice { range, text: text.into() });
    }

    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.splice(at..at, text);
    }

    pub fn delete(&mut self, range: Range<usize>) {
        self.splice(range, "");
    }

    fn node(&mut self, node: &'t Node<'t>, place: Place<'t>, old: &Value, new: &Value) {
        let same = old == new && !(node.alias && self.stale.contains(&node.anchor));
        let whole = self.whole.contains(&(node.start..node.end));
        let leaf = node.children().next().is_none();
        if same && !whole && (leaf || (self.stale.is_empty() && self.whole.is_empty())) {
            return;
        }
        if !same && !node.alias && node.anchor != 0 {
            self.stale.insert(node.anchor);
        }
        if leaf || whole {
            return self.replace(node, place, new);
        }
        match (&node.kind, old, new) {
            (Kind::List { flow, items }, Value::Array(old), Value::Array(new)) => {
                let lead = |value: &Node| if *flow { next_token(self.text, value.slot) } else { value.slot - 1 };
                let items: Vec<_> = items.iter().map(|value| Item { lead: lead(value), key: None, value }).collect();
                self.collection(node, place, *flow, &items, &Plan::list(old, new));
            }
            (Kind::Map { flow, entries }, Value::Object(old), Value::Object(map)) => {
                let lead = |key: &Node| next_token(self.text, key.slot);
                let items: Vec<_> =
                    entries.iter().map(|(key, value)| Item { lead: lead(key), key: Some(key), value }).collect();
                self.collection(node, place, *flow, &items, &Plan::map(entries, old, map, &self.stale));
            }
            _ => self.replace(node, place, new),
        }
    }

    fn collection(&mut self, node: &'t Node<'t>, place: Place<'t>, flow: bool, items: &[Item<'t>], plan: &Plan) {
        if !(0..items.len()).any(|index| plan.stays(index)) {
            // Comments on lines of their own outlive the entries around them.
            let bare = next_token(self.text, node.slot) == node.start;
            let below = !flow && bare && matches!(place, Place::Block { .. }) && text::ends_line(self.text, node.slot);
            let empty = if items[0].key.is_some() { Value::Object(Default::default()) } else { Value::Array(vec![]) };
            if below {
                self.insert(node.slot, format!(" {empty}"));
            } else if !flow || !self.text[node.start..node.end].contains('#') {
                return self.replace(node, place, &empty);
            }
        }
        let indent = if flow { 0 } else { column(self.text, node.start) };
        for (item, fate) in items.iter().zip(&plan.fates) {
            let place = match flow {
                true => Place::Flow { indent: text::indentation(self.text, item.lead) },
                false => Place::Block { indent, in_list: item.key.is_none() },
            };
            match fate {
                Fate::Keep(old, new) => self.node(item.value, place, old, new),
                Fate::KeepMerge => {
                    let merged = value::of(item.value).unwrap_or_default();
                    self.node(item.value, place, &merged, &merged);
                }
                Fate::Drop | Fate::Swap(_) => item.key.into_iter().chain([item.value]).for_each(|n| self.forget(n)),
            }
        }
        if flow {
            self.lay_out_flow(items, plan);
        } else {
            self.lay_out_block(items, plan, indent, matches!(place, Place::Root));
        }
    }

    fn forget(&mut self, node: &Node) {
        if node.anchor != 0 && !node.alias {
            self.stale.insert(node.anchor);
        }
        node.children().for_each(|child| self.forget(child));
    }

    /// Writes `new` in place of the node, and keeps a comment that follows its key.
    fn replace(&mut self, node: &'t Node<'t>, place: Place<'t>, new: &Value) {
        self.forget(node);
        let lead = next_token(self.text, node.slot).min(node.start);
        let missing = lead == node.end;
        match place {
            Place::Root => self.splice(lead..node.end, self.look.document(new)),
            Place::Flow { indent } => {
                let space = if missing { " " } else { "" };
                self.splice(lead..node.end, format!("{space}{}", self.look.flow(new, indent, Some(node))));
            }
            Place::Block { indent, in_list } => {
                let spot = self.spot(indent, node.end, node);
                let written = self.look.block(new, column(self.text, node.slot), Spot { in_list, ..spot });
                let (head, tail) = written.split_at(line_end(&written, 0));
                let (first_end, last_end) = (line_end(self.text, node.slot), line_end(self.text, node.end));
                if lead > first_end {
                    self.insert(node.slot, head);
                    return self.splice(first_end..last_end, tail);
                }
                let is_block_scalar = self.text[node.start..node.end].starts_with(['|', '>']);
                let end = if is_block_scalar { self.header_end(node) } else { node.end };
                match head.strip_prefix(' ') {
                    Some(head) if !missing => self.splice(lead..end, head),
                    _ => self.splice(node.slot..end, head),
                }
                self.splice(line_end(self.text, end)..last_end, tail);
            }
        }
    }

    fn header_end(&self, block_scalar: &Node) -> usize {
        let rest = &self.text[block_scalar.start..block_scalar.end];
        block_scalar.start + rest.find(char::is_whitespace).unwrap_or(rest.len())
    }

    /// The spot for an entry at column `indent` that will end on the line that holds `end`.
    pub fn spot(&self, indent: usize, end: usize, like: &'t Node<'t>) -> Spot<'t> {
        let next = text::lines_after(self.text, end).find(|(line, _)| !line.is_empty());
        let swallows = next.is_some_and(|(line, _)| text::indent_of(line) > indent);
        Spot { indent, in_list: false, like: Some(like), block_scalars: !swallows && self.whole.is_empty() }
    }
}
