//! The document as written: every node with its place and style.

use std::{borrow::Cow, collections::HashMap, rc::Rc};

use granit_parser::{Event, Parser, ScalarStyle, Span, StrInput, StructureStyle, Tag};

use crate::error::{Fault, TAG};
use crate::text::{keeps_blanks, line_end, next_token};
use crate::{MAX_ALIAS_BYTES, MAX_ALIAS_VALUES, MAX_BYTES, MAX_DEPTH};

/// YAML stops looking for a key's colon after 1,024 characters, but JSON has no such limit.
const MAX_KEY: usize = 1 << 16;

#[derive(Clone)]
pub(crate) struct Node<'a> {
    /// Just after the `-`, `:`, comma or bracket that introduces the node.
    pub slot: usize,
    /// The content, without its anchor and tag, and without the comments and blank lines that follow it.
    pub start: usize,
    pub end: usize,
    /// The anchor that the node defines or, for an alias, names. 0 is none.
    pub anchor: usize,
    /// An alias has its own place, and the `kind` of the node that it names.
    pub alias: bool,
    pub kind: Kind<'a>,
}

#[derive(Clone)]
pub(crate) enum Kind<'a> {
    Scalar { text: Cow<'a, str>, style: Style, tag: Option<Type> },
    List { flow: bool, items: Rc<[Node<'a>]> },
    Map { flow: bool, entries: Rc<[(Node<'a>, Node<'a>)]> },
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
}

/// A core tag on a scalar, such as `!!str`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Type {
    Str,
    Null,
    Bool,
    Int,
    Float,
}

impl<'a> Node<'a> {
    /// A scalar's text, which is its name when it is a key.
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            Kind::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn style(&self) -> Option<Style> {
        match &self.kind {
            Kind::Scalar { style, .. } => Some(*style),
            _ => None,
        }
    }

    /// The child to take a style from: the value under `key` or, with no key, the first.
    pub fn counterpart(&self, key: Option<&str>) -> Option<&Node<'a>> {
        match &self.kind {
            Kind::Scalar { .. } => None,
            Kind::List { items, .. } => items.first(),
            // Looking no further keeps the writing of a large map linear.
            Kind::Map { entries, .. } => {
                entries.iter().take(32).find(|(name, _)| key.is_none() || name.name() == key).map(|(_, value)| value)
            }
        }
    }

    /// The keys and values written inside this node. An alias has none.
    pub fn children(&self) -> impl Iterator<Item = &Node<'a>> {
        let (items, entries): (&[Node], &[(Node, Node)]) = match &self.kind {
            Kind::List { items, .. } if !self.alias => (items, &[]),
            Kind::Map { entries, .. } if !self.alias => (&[], entries),
            _ => (&[], &[]),
        };
        items.iter().chain(entries.iter().flat_map(|(key, value)| [key, value]))
    }

    pub fn is_merge_key(&self) -> bool {
        matches!(&self.kind, Kind::Scalar { text, style: Style::Plain, tag: None } if text == "<<")
    }

    /// What the value of a merge key brings in, strongest first.
    pub fn merge_sources(&self) -> &[Node<'a>] {
        match &self.kind {
            Kind::List { items, .. } => items,
            _ => std::slice::from_ref(self),
        }
    }
}

pub(crate) fn read(text: &str) -> Result<Node<'_>, Fault> {
    if text.len() > MAX_BYTES {
        return Err(Fault::whole(format!("the file is larger than the limit of {} MiB; split it", MAX_BYTES >> 20)));
    }
    let mut reader = Reader {
        text,
        parser: Parser::new_from_str_with_options(text, granit_parser::options! { simple_key_max_lookahead: MAX_KEY }),
        cursor: 0,
        anchors: HashMap::new(),
        total: Size::default(),
        aliased: Size::default(),
        deepest: 0,
    };
    let mut root = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd { .. }, _) => break,
            (Event::DocumentStart { explicit, .. }, span) => {
                reader.cursor = if explicit { range(&span).end } else { reader.cursor };
                let first = reader.next()?;
                let node = reader.node(first, 0)?;
                if node.start < node.end && root.replace(node).is_some() {
                    return Err(Fault::at(range(&span).start, "a second document starts here; keep one to a file"));
                }
            }
            _ => {}
        }
    }
    root.ok_or_else(|| Fault::whole("the file is empty, or holds only comments"))
}

/// How much a node holds once its aliases are expanded.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    bytes: usize,
}

impl Size {
    fn add(&mut self, other: Size) {
        self.values += other.values;
        self.bytes += other.bytes;
    }
}

struct Anchored<'a> {
    kind: Kind<'a>,
    size: Size,
    height: usize,
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, StrInput<'a>>,
    /// The end of the last token read. The parser gives no place for punctuation, so it is found from here.
    cursor: usize,
    anchors: HashMap<usize, Anchored<'a>>,
    total: Size,
    aliased: Size,
    deepest: usize,
}

fn range(span: &Span) -> std::ops::Range<usize> {
    span.byte_range().unwrap_or_default()
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Fault> {
        let event = self.parser.next_event().ok_or_else(|| Fault::at(self.text.len(), "the file ends too early"))?;
        event.map_err(|error| Fault::syntax(&error, self.text))
    }

    /// Steps over `mark` if it comes next.
    fn pass(&mut self, mark: u8) {
        let at = next_token(self.text, self.cursor);
        if self.text.as_bytes().get(at) == Some(&mark) {
            self.cursor = at + 1;
        }
    }

    /// Steps over an anchor or a tag.
    fn pass_property(&mut self) {
        let at = next_token(self.text, self.cursor);
        let rest = &self.text[at..];
        let length = if rest.starts_with("!<") {
            rest.find('>').map(|end| end + 1)
        } else {
            rest.find([' ', '\t', '\r', '\n', ',', '[', ']', '{', '}'])
        };
        self.cursor = at + length.unwrap_or(rest.len());
    }

    fn node(&mut self, (event, span): (Event<'a>, Span), depth: usize) -> Result<Node<'a>, Fault> {
        if let Some(anchor) = event.alias_id() {
            return self.alias(anchor, &span, depth);
        }
        let slot = self.cursor;
        let anchor = event.anchor_id().unwrap_or(0);
        let tag = event.tag().map(|tag| core_type(tag, &event, &span)).transpose()?;
        for _ in 0..usize::from(anchor != 0) + usize::from(tag.is_some()) {
            self.pass_property();
        }
        let mut start = next_token(self.text, self.cursor);
        let before = self.total;
        let deepest = std::mem::replace(&mut self.deepest, depth);
        self.total.values += 1;
        let kind = match event {
            Event::Scalar { value, style, .. } => {
                let kind = self.scalar(value, style, tag.flatten(), start, &span);
                start = start.min(self.cursor);
                kind
            }
            _ if depth >= MAX_DEPTH => return Err(Fault::too_deep(start)),
            Event::SequenceStart { style, .. } => self.list(style == StructureStyle::Flow, depth + 1)?,
            Event::MappingStart { style, .. } => self.map(style == StructureStyle::Flow, &span, depth + 1)?,
            _ => return Err(Fault::at(start, "expected a value here")),
        };
        if anchor != 0 {
            let size = Size { values: self.total.values - before.values, bytes: self.total.bytes - before.bytes };
            self.anchors.insert(anchor, Anchored { kind: kind.clone(), size, height: self.deepest - depth });
        }
        self.deepest = self.deepest.max(deepest);
        Ok(Node { slot, start, end: self.cursor, anchor, alias: false, kind })
    }

    fn alias(&mut self, anchor: usize, span: &Span, depth: usize) -> Result<Node<'a>, Fault> {
        let place = range(span);
        let Some(target) = self.anchors.get(&anchor) else {
            return Err(Fault::at(
                place.start,
                "this alias stands inside the value that it names; write the value out",
            ));
        };
        self.total.add(target.size);
        self.aliased.add(target.size);
        if self.aliased.values > MAX_ALIAS_VALUES || self.aliased.bytes > MAX_ALIAS_BYTES {
            let limit = format!("{MAX_ALIAS_VALUES} values or {} MiB", MAX_ALIAS_BYTES >> 20);
            return Err(Fault::at(place.start, format!("aliases expand to more than {limit}; use fewer")));
        }
        self.deepest = self.deepest.max(depth + target.height);
        if self.deepest > MAX_DEPTH {
            return Err(Fault::too_deep(place.start));
        }
        let slot = std::mem::replace(&mut self.cursor, place.end);
        Ok(Node { slot, start: place.start, end: place.end, anchor, alias: true, kind: target.kind.clone() })
    }

    fn scalar(
        &mut self,
        text: Cow<'a, str>,
        style: ScalarStyle,
        tag: Option<Type>,
        at: usize,
        span: &Span,
    ) -> Kind<'a> {
        let style = match style {
            ScalarStyle::Plain { implicit: true, .. } => {
                return Kind::Scalar { text: Cow::Borrowed(""), style: Style::Plain, tag };
            }
            ScalarStyle::SingleQuoted { .. } => Style::Single,
            ScalarStyle::DoubleQuoted { .. } => Style::Double,
            ScalarStyle::Literal { .. } => Style::Literal,
            ScalarStyle::Folded { .. } => Style::Folded,
            _ => Style::Plain,
        };
        self.total.bytes += text.len();
        self.cursor = match style {
            Style::Literal | Style::Folded => block_scalar_end(self.text, at, range(span).end),
            _ => range(span).end,
        };
        Kind::Scalar { text, style, tag }
    }

    fn list(&mut self, flow: bool, depth: usize) -> Result<Kind<'a>, Fault> {
        self.deepest = depth;
        let mut items = Vec::new();
        loop {
            let next = self.next()?;
            if matches!(next.0, Event::SequenceEnd { .. }) {
                self.cursor = if flow { range(&next.1).end } else { self.cursor };
                return Ok(Kind::List { flow, items: items.into() });
            }
            self.pass(match flow {
                false => b'-',
                true if items.is_empty() => b'[',
                true => b',',
            });
            items.push(self.node(next, depth)?);
        }
    }

    fn map(&mut self, flow: bool, span: &Span, depth: usize) -> Result<Kind<'a>, Fault> {
        self.deepest = depth;
        // The pair in `[a: 1]` is a flow map with no braces.
        let braced = flow && span.slice(self.text).is_some_and(|token| token.starts_with('{'));
        let mut entries = Vec::new();
        loop {
            let next = self.next()?;
            if matches!(next.0, Event::MappingEnd { .. }) {
                self.cursor = if braced { range(&next.1).end } else { self.cursor };
                return Ok(Kind::Map { flow, entries: entries.into() });
            }
            if braced {
                self.pass(if entries.is_empty() { b'{' } else { b',' });
            }
            if next_token(self.text, self.cursor) < range(&next.1).start {
                self.pass(b'?');
            }
            let key = self.node(next, depth)?;
            let next = self.next()?;
            self.pass(b':');
            entries.push((key, self.node(next, depth)?));
        }
    }
}

/// The type that a core tag gives a scalar. Any other tag is refused: dropping `!` would invert an expression.
fn core_type(tag: &Tag, event: &Event, span: &Span) -> Result<Option<Type>, Fault> {
    Ok(match (tag.core_suffix(), event) {
        (Some("seq"), Event::SequenceStart { .. }) | (Some("map"), Event::MappingStart { .. }) => None,
        (Some("str"), Event::Scalar { .. }) => Some(Type::Str),
        (Some("null"), Event::Scalar { .. }) => Some(Type::Null),
        (Some("bool"), Event::Scalar { .. }) => Some(Type::Bool),
        (Some("int"), Event::Scalar { .. }) => Some(Type::Int),
        (Some("float"), Event::Scalar { .. }) => Some(Type::Float),
        _ => return Err(Fault::at(span.tag_start().unwrap_or(span.start).byte_offset().unwrap_or(0), TAG)),
    })
}

/// The end of a block scalar's last line. Blank lines after it are its own only if its header says `+`.
fn block_scalar_end(text: &str, header: usize, span_end: usize) -> usize {
    let header_end = line_end(text, header);
    let body = text.get(header_end..span_end).unwrap_or_default();
    let last_line = body.trim_end_matches([' ', '\t', '\r', '\n']).len();
    let kept = if keeps_blanks(&text[header..]) {
        body.rfind('\n').map_or(0, |at| at - usize::from(body[..at].ends_with('\r')))
    } else {
        0
    };
    line_end(text, header_end + last_line.max(kept))
}
