//! Changes a text as little as possible so that it parses to a new value.

mod align;
mod block;
mod editor;
mod flow;
mod plan;

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use crate::locate::{Part, Step, follow};
use crate::render::{Look, write};
use crate::tree::{self, Node};
use crate::{text, value};
use editor::{Editor, Splice};

/// How many times an edit is widened before the whole document is written afresh.
const ATTEMPTS: usize = 16;

/// `text`, changed as little as a person would change it so that it parses to `new`.
///
/// What is untouched keeps its comments, order and style, and JSON stays JSON. Each edit is parsed back; one that
/// fails is widened to the enclosing list or map. A `text` that doesn't parse gives way to a fresh file.
pub fn rewrite(text: &str, new: &Value) -> String {
    let body = text::without_bom(text);
    let Ok((root, old)) = tree::read(body).and_then(|root| value::of(&root).map(|old| (root, old))) else {
        return write(new);
    };
    if old == *new {
        return text.to_owned();
    }
    let look = Look::of(body, &root);
    let crlf = body[text::line_end(body, 0)..].starts_with("\r\n");
    let with_line_ends = |written: &str| if crlf { written.replace('\n', "\r\n") } else { written.to_owned() };
    let bom = &text[..text.len() - body.len()];

    let mut whole = HashSet::new();
    for _ in 0..ATTEMPTS {
        let mut splices = Editor::new(body, &look, &whole).edit(&root, &old, new);
        splices.iter_mut().for_each(|splice| splice.text = with_line_ends(&splice.text));
        let (edited, starts) = apply(body, &splices);
        let Some(fault) = first_fault(&edited, new) else { return format!("{bom}{edited}") };
        let last_before = splices.iter().zip(starts).rfind(|(_, start)| *start <= fault);
        let in_source = last_before.map_or(fault, |(splice, start)| {
            (fault - start).checked_sub(splice.text.len()).map_or(splice.range.start, |past| splice.range.end + past)
        });
        if !widen(&root, in_source, &mut whole) {
            break;
        }
    }
    format!("{bom}{}", with_line_ends(&(look.document(new) + "\n")))
}

/// The edited text, and where in it each splice landed.
fn apply(text: &str, splices: &[Splice]) -> (String, Vec<usize>) {
    let mut out = String::with_capacity(text.len());
    let mut starts = Vec::with_capacity(splices.len());
    let mut done = 0;
    for splice in splices {
        out.push_str(&text[done..splice.range.start.max(done)]);
        starts.push(out.len());
        out.push_str(&splice.text);
        done = done.max(splice.range.end);
    }
    (out + &text[done..], starts)
}

/// The offset at which `text` first fails to mean `wanted`.
fn first_fault(text: &str, wanted: &Value) -> Option<usize> {
    match tree::read(text).and_then(|root| Ok((value::of(&root)?, root))) {
        Err(fault) => Some(fault.offset.unwrap_or(0)),
        Ok((got, _)) if got == *wanted => None,
        Ok((got, root)) => Some(follow(&root, &first_difference(&got, wanted)).start(Part::Value)),
    }
}

fn first_difference<'v>(mut got: &'v Value, mut wanted: &'v Value) -> Vec<Step> {
    let mut path = Vec::new();
    loop {
        let inner = match (got, wanted) {
            (Value::Array(got), Value::Array(wanted)) => {
                got.iter().zip(wanted).enumerate().find(|(_, (a, b))| a != b).map(|(i, pair)| (Step::Index(i), pair))
            }
            (Value::Object(got), Value::Object(wanted)) => got.iter().find_map(|(key, a)| {
                let b = wanted.get(key).unwrap_or(&Value::Null);
                (a != b).then(|| (Step::Key(key.clone()), (a, b)))
            }),
            _ => None,
        };
        let Some((step, pair)) = inner else { return path };
        path.push(step);
        (got, wanted) = pair;
    }
}

/// Marks the smallest node around `at` that isn't already written afresh. False if there is none.
///
/// That can be an untouched `|` scalar, when an edit beside it has given it more lines to read.
fn widen(node: &Node, at: usize, whole: &mut HashSet<Range<usize>>) -> bool {
    let range = node.start..node.end;
    let child = node.children().find(|child| (child.start..child.end).contains(&at));
    !whole.contains(&range) && (child.is_some_and(|child| widen(child, at, whole)) || whole.insert(range))
}
