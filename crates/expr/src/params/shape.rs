//! What a schema allows, in the one form that `admit`, the type checker and the solver all read.

use serde_json::Value;

use crate::format::Format;
use crate::number::Num;
use crate::pattern::Pattern;
use crate::types::Types;

/// An index into [`Shapes`], which lets a schema refer to itself.
pub(crate) type ShapeId = usize;

/// The shape that allows every value.
pub(crate) const ANY: ShapeId = usize::MAX;

/// Each shape is a list of cases, of which a value must fit one.
#[derive(Debug, Default)]
pub(crate) struct Shapes(pub Vec<Vec<Case>>);

impl Shapes {
    /// None for [`ANY`].
    pub fn cases(&self, shape: ShapeId) -> Option<&[Case]> {
        self.0.get(shape).map(Vec::as_slice)
    }

    pub fn types(&self, shape: ShapeId) -> Types {
        self.cases(shape).map_or(Types::ANY, |cases| cases.iter().map(|case| case.form.types()).collect())
    }
}

#[derive(Debug)]
pub(crate) struct Case {
    pub form: Form,
    /// From `enum` or `const`.
    pub choices: Option<Vec<Value>>,
}

#[derive(Debug)]
pub(crate) enum Form {
    Null,
    Bool,
    Number { integer: bool, bounds: Vec<Bound> },
    String { format: Option<Format>, length: Size, patterns: Vec<(String, Pattern)> },
    List(List),
    Object(Object),
}

impl Form {
    pub fn types(&self) -> Types {
        match self {
            Self::Null => Types::NULL,
            Self::Bool => Types::BOOL,
            Self::Number { .. } => Types::NUMBER,
            Self::String { .. } => Types::STRING,
            Self::List(_) => Types::LIST,
            Self::Object(_) => Types::MAP,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Bound {
    pub limit: Num,
    pub upper: bool,
    pub strict: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Size {
    pub min: usize,
    pub max: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct List {
    pub size: Size,
    /// The shapes of a tuple's first items.
    pub prefix: Vec<ShapeId>,
    pub rest: ShapeId,
}

impl List {
    pub fn item(&self, index: usize) -> ShapeId {
        self.prefix.get(index).copied().unwrap_or(self.rest)
    }
}

#[derive(Debug)]
pub(crate) struct Object {
    pub fields: Vec<Field>,
    pub patterned: Vec<(Pattern, ShapeId)>,
    /// The shape of any other key's value. None refuses other keys.
    pub rest: Option<ShapeId>,
}

#[derive(Debug)]
pub(crate) struct Field {
    pub name: String,
    pub shape: ShapeId,
    pub required: bool,
    /// What `admit` fills in. Never null.
    pub default: Option<Value>,
}

impl Field {
    /// Whether every admitted value has it.
    pub fn is_always_there(&self) -> bool {
        self.required || self.default.is_some()
    }
}

impl Object {
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name)
    }

    /// The shape of a key's value, or None if the key is refused.
    pub fn shape_of(&self, name: &str) -> Option<ShapeId> {
        let patterned = || self.patterned.iter().find(|(pattern, _)| pattern.is_match(name)).map(|(_, shape)| *shape);
        self.field(name).map(|field| field.shape).or_else(patterned).or(self.rest)
    }

    pub fn is_open(&self) -> bool {
        self.rest.is_some() || !self.patterned.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }
}
