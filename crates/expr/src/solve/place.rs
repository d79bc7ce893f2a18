//! The unknowns: each part of a call, the request or the facts that an expression mentions.

use std::collections::HashMap;

use serde_json::Value;

use super::Query;
use super::goal::Term;
use crate::expr::node::Node;
use crate::params::ROOT;
use crate::params::shape::{ANY, Form, ShapeId, Shapes};
use crate::types::Types;

pub(super) type Place = usize;

pub(super) const ARGS: Place = 0;
pub(super) const FACTS: Place = 1;
pub(super) const REQUEST: Place = 2;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Step {
    Field(String),
    /// A list's item or a map's key. It means something only where the size is above the index.
    Slot(usize),
}

pub(super) struct Info<'a> {
    pub parent: Option<(Place, Step)>,
    pub children: Vec<Place>,
    pub root: Place,
    pub depth: usize,
    /// Every type that the schema leaves possible, before any requirement.
    pub types: Types,
    pub hint: Option<&'a Value>,
    /// How many leading slots something refers to by position. The others are interchangeable.
    pub pinned: usize,
    shapes: Vec<ShapeId>,
}

pub(super) struct Places<'a> {
    query: &'a Query<'a>,
    pub infos: Vec<Info<'a>>,
    children: HashMap<(Place, Step), Place>,
    /// Sub-expressions that the solver doesn't look inside, with the loop variables that they read.
    pub opaque: Vec<(&'a Node, Vec<Term<'a>>, Place)>,
    /// A slot was pinned, which voids a search that took it to be interchangeable.
    pub repinned: bool,
}

impl<'a> Places<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        let mut places =
            Self { query, infos: Vec::new(), children: HashMap::new(), opaque: Vec::new(), repinned: false };
        places.root(Types::MAP, ROOT);
        places.root(Types::MAP, ANY);
        places.root(Types::STRING, ANY);
        places
    }

    pub fn shapes(&self) -> &'a Shapes {
        self.query.params.shapes()
    }

    fn root(&mut self, types: Types, shape: ShapeId) -> Place {
        let root = self.infos.len();
        let shapes = vec![shape];
        self.infos.push(Info {
            parent: None,
            children: Vec::new(),
            root,
            depth: 0,
            types,
            hint: None,
            pinned: 0,
            shapes,
        });
        root
    }

    /// A free unknown that stands for a sub-expression. The same text is the same unknown.
    pub fn opaque(&mut self, node: &'a Node, variables: &[Term<'a>]) -> Place {
        let read: Vec<_> = variables
            .iter()
            .rev()
            .enumerate()
            .filter(|(index, _)| reads(node, *index))
            .map(|(_, term)| term.clone())
            .collect();
        if let Some((.., place)) = self.opaque.iter().find(|(known, terms, _)| *known == node && *terms == read) {
            return *place;
        }
        let place = self.root(Types::ANY | Types::ABSENT, ANY);
        self.opaque.push((node, read, place));
        place
    }

    pub fn field(&mut self, parent: Place, name: &str) -> Place {
        self.child(parent, Step::Field(name.into()))
    }

    pub fn slot(&mut self, parent: Place, index: usize) -> Place {
        self.child(parent, Step::Slot(index))
    }

    pub fn pin(&mut self, list: Place, count: usize) {
        if self.infos[list].pinned < count {
            self.infos[list].pinned = count;
            self.repinned = true;
        }
    }

    fn child(&mut self, parent: Place, step: Step) -> Place {
        let key = (parent, step);
        if let Some(place) = self.children.get(&key) {
            return *place;
        }
        let above = &self.infos[parent];
        let (types, shapes) = self.allowed(above, &key.1);
        let hint = match &key.1 {
            Step::Field(name) if parent == ARGS => self.query.hint.and_then(|hint| hint.get(name)),
            Step::Field(name) => above.hint.and_then(|hint| hint.get(name)),
            Step::Slot(index) => above.hint.and_then(|hint| hint.get(index)),
        };
        let (place, root, depth) = (self.infos.len(), above.root, above.depth + 1);
        self.infos.push(Info {
            parent: Some(key.clone()),
            children: Vec::new(),
            root,
            depth,
            types,
            hint,
            pinned: 0,
            shapes,
        });
        self.infos[parent].children.push(place);
        self.children.insert(key, place);
        place
    }

    fn allowed(&self, parent: &Info<'a>, step: &Step) -> (Types, Vec<ShapeId>) {
        let is_field = matches!(step, Step::Field(_));
        let mut optional = is_field && parent.types != Types::MAP;
        let mut keys = Types::NONE;
        let mut shapes = Vec::new();
        for shape in &parent.shapes {
            let Some(cases) = self.shapes().cases(*shape) else {
                optional |= is_field;
                shapes.push(ANY);
                continue;
            };
            for case in cases {
                match (&case.form, step) {
                    (Form::Object(object), Step::Field(name)) => {
                        optional |= !object.field(name).is_some_and(|field| field.is_always_there());
                        shapes.extend(object.shape_of(name));
                    }
                    (Form::Object(_), Step::Slot(_)) => keys = Types::STRING,
                    (Form::List(list), Step::Slot(index)) => shapes.push(list.item(*index)),
                    _ => {}
                }
            }
        }
        shapes.sort_unstable();
        shapes.dedup();
        let absent = if optional { Types::ABSENT } else { Types::NONE };
        (shapes.iter().map(|shape| self.shapes().types(*shape)).chain([keys, absent]).collect(), shapes)
    }
}

/// Whether a node reads the loop variable that has this index outside it.
fn reads(node: &Node, index: usize) -> bool {
    match node {
        Node::Var(found) => *found == index,
        Node::Loop(_, nodes) => reads(&nodes[0], index) || nodes[1..].iter().any(|body| reads(body, index + 1)),
        _ => node.children().iter().any(|child| reads(child, index)),
    }
}
