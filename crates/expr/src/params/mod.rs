//! A tool's parameters: which calls are admitted, and in what form they are passed on.
//!
//! The common keywords are checked here rather than by the jsonschema crate, so that the solver's proofs and the
//! guard read the very same constraints, and so that loading a tool compiles nothing.

mod admit;
mod anywhere;
mod keywords;
mod schema;
pub(crate) mod shape;

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

pub(crate) use self::admit::admit;
pub use self::anywhere::Spot;
pub(crate) use self::schema::ROOT;
use self::shape::{ANY, Form, Object, ShapeId, Shapes};
use crate::Args;
use crate::format::Format;
use crate::names::{quoted, suggest};

/// The parameters of one tool.
#[derive(Clone, Debug)]
pub struct Params(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    schema: Value,
    shapes: Shapes,
    /// A keyword that the shapes don't capture, and the validator that does.
    beyond: Option<(&'static str, jsonschema::Validator)>,
}

/// Why a tool's parameters could not be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ParamsError {
    /// The parameter at fault, if it is one parameter's fault.
    pub param: Option<String>,
    pub message: String,
}

/// What an argument holds. A nullable type counts as that type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    String,
    Email,
    Url,
    Path,
    /// An `enum` or a `const`.
    Choice,
    Number,
    Integer,
    Boolean,
    List(Box<Kind>),
    Object,
    Any,
}

impl Params {
    /// From names and type names. Every parameter is required.
    pub fn from_types<'a>(types: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self, ParamsError> {
        let mut properties = Args::new();
        for (name, type_name) in types {
            let error = |message| ParamsError { param: Some(name.into()), message };
            if properties.insert(name.into(), schema_for(type_name).map_err(error)?).is_some() {
                return Err(error(format!("the parameter `{name}` is given twice")));
            }
        }
        let required: Value = properties.keys().cloned().collect();
        let mut schema = json!({"type": "object", "properties": null, "required": null, "additionalProperties": false});
        schema["properties"] = properties.into();
        schema["required"] = required;
        Self::load(schema)
    }

    /// From a JSON Schema. A `$ref` must point inside it.
    pub fn from_schema(schema: &Value) -> Result<Self, ParamsError> {
        let (shapes, beyond) = schema::read(schema)?;
        Self::assemble(schema.clone(), shapes, beyond)
    }

    /// For a tool whose arguments are not known: any object is admitted.
    pub fn open() -> Self {
        static OPEN: LazyLock<Params> = LazyLock::new(|| {
            let form = Form::Object(Object { fields: Vec::new(), patterned: Vec::new(), rest: Some(ANY) });
            let shapes = Shapes(vec![vec![shape::Case { form, choices: None }]]);
            Params(Arc::new(Inner { schema: json!({"type": "object"}), shapes, beyond: None }))
        });
        OPEN.clone()
    }

    fn load(schema: Value) -> Result<Self, ParamsError> {
        let (shapes, beyond) = schema::read(&schema)?;
        Self::assemble(schema, shapes, beyond)
    }

    fn assemble(schema: Value, shapes: Shapes, beyond: Option<&'static str>) -> Result<Self, ParamsError> {
        let error = |message| ParamsError { param: None, message };
        if shapes.cases(ROOT).is_none_or(<[_]>::is_empty) {
            return Err(error("a tool's schema must describe an object; write `type: object`".into()));
        }
        let validator = |keyword| {
            let built = jsonschema::options().offline().should_validate_formats(false).build(&schema);
            built.map(|validator| (keyword, validator)).map_err(|e| error(format!("the schema is not valid: {e}")))
        };
        let beyond = beyond.map(validator).transpose()?;
        Ok(Self(Arc::new(Inner { schema, shapes, beyond })))
    }

    /// The JSON Schema, to show to models.
    pub fn schema(&self) -> &Value {
        &self.0.schema
    }

    /// The declared names, in the schema's order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.objects().enumerate().flat_map(move |(index, object)| {
            object.names().filter(move |name| self.objects().take(index).all(|earlier| earlier.field(name).is_none()))
        })
    }

    /// Whether arguments other than those in [`names`](Self::names) are admitted.
    pub fn is_open(&self) -> bool {
        self.objects().any(Object::is_open)
    }

    /// What a declared argument holds. None if it isn't declared, even where the parameters are open.
    pub fn kind(&self, name: &str) -> Option<Kind> {
        let kinds = self.objects().filter_map(|object| object.field(name)).map(|field| self.kind_of(field.shape, 0));
        kinds.reduce(Kind::join)
    }

    /// Whether the schema names this key, at any depth.
    pub fn names_key(&self, key: &str) -> bool {
        let names = |case: &shape::Case| matches!(&case.form, Form::Object(object) if object.field(key).is_some());
        self.shapes().0.iter().flatten().any(names)
    }

    pub fn is_required(&self, name: &str) -> bool {
        self.objects().all(|object| object.field(name).is_some_and(|field| field.required))
    }

    /// Validates and normalises a call's arguments, and fills in defaults. The error is a sentence for the model.
    pub fn admit(&self, args: &Value) -> Result<Args, String> {
        let normal = admit(self.shapes(), ROOT, args).map_err(admit::Refusal::sentence)?;
        if let Some((_, validator)) = &self.0.beyond {
            validator.validate(&normal).map_err(|error| match error.instance_path().as_str().strip_prefix('/') {
                Some(path) => format!("The argument {} is not valid: {}.", quoted(path), error.masked()),
                None => format!("The arguments are not valid: {}.", error.masked()),
            })?;
        }
        match normal {
            Value::Object(args) => Ok(args),
            _ => Err("The arguments must be an object.".into()),
        }
    }

    /// The normal form of one argument's value or, for a list, of one element. None if it doesn't fit.
    pub fn normalise(&self, name: &str, value: &Value) -> Option<Value> {
        let shapes = self.shapes();
        let whole = || self.objects().filter_map(|object| object.shape_of(name));
        let elements = whole().filter_map(|shape| shapes.cases(shape)).flatten().filter_map(|case| match &case.form {
            Form::List(list) => Some(list.prefix.iter().copied().chain([list.rest])),
            _ => None,
        });
        whole().chain(elements.flatten()).find_map(|shape| admit(shapes, shape, value).ok())
    }

    pub(crate) fn shapes(&self) -> &Shapes {
        &self.0.shapes
    }

    /// A keyword that `admit` enforces and the shapes leave out.
    pub(crate) fn beyond(&self) -> Option<&'static str> {
        self.0.beyond.as_ref().map(|(keyword, _)| *keyword)
    }

    fn objects(&self) -> impl Iterator<Item = &Object> {
        self.shapes().cases(ROOT).into_iter().flatten().filter_map(|case| match &case.form {
            Form::Object(object) => Some(object),
            _ => None,
        })
    }

    fn kind_of(&self, shape: ShapeId, depth: usize) -> Kind {
        let cases = self.shapes().cases(shape).filter(|_| depth < MAX_LIST_NESTING).unwrap_or_default();
        let lists = cases.iter().filter(|case| matches!(case.form, Form::List(_))).count();
        let kinds = cases.iter().filter_map(|case| {
            Some(match &case.form {
                Form::Null => return None,
                _ if case.choices.is_some() => Kind::Choice,
                Form::Bool => Kind::Boolean,
                Form::Number { integer: true, .. } => Kind::Integer,
                Form::Number { .. } => Kind::Number,
                Form::String { format: Some(Format::Email), .. } => Kind::Email,
                Form::String { format: Some(Format::Url), .. } => Kind::Url,
                Form::String { format: Some(Format::Path), .. } => Kind::Path,
                Form::String { .. } => Kind::String,
                Form::List(list) if lists == 1 && list.prefix.is_empty() => {
                    Kind::List(self.kind_of(list.rest, depth + 1).into())
                }
                Form::List(_) => Kind::List(Kind::Any.into()),
                Form::Object(_) => Kind::Object,
            })
        });
        kinds.reduce(Kind::join).unwrap_or(Kind::Any)
    }
}

impl Kind {
    fn join(self, other: Self) -> Self {
        use Kind::{Any, Email, Integer, List, Number, Path, String, Url};
        match (self, other) {
            (a, b) if a == b => a,
            (Number | Integer, Number | Integer) => Number,
            (String | Email | Url | Path, String | Email | Url | Path) => String,
            (List(a), List(b)) => List(a.join(*b).into()),
            _ => Any,
        }
    }
}

const MAX_LIST_NESTING: usize = 8;

fn schema_for(type_name: &str) -> Result<Value, String> {
    const NAMES: [&str; 9] = ["string", "number", "integer", "boolean", "email", "url", "path", "object", "array"];
    let name = type_name.trim_end_matches("[]");
    let lists = (type_name.len() - name.len()) / 2;
    let item = match name {
        _ if lists > MAX_LIST_NESTING => return Err(format!("a type may nest at most {MAX_LIST_NESTING} lists")),
        "email" | "path" => json!({"type": "string", "format": name}),
        "url" => json!({"type": "string", "format": "uri"}),
        "array" => json!({"type": "array", "items": {}}),
        "any" => json!({}),
        _ if NAMES.contains(&name) => json!({"type": name}),
        _ => return Err(format!("unknown type `{name}`{}", suggest(name, NAMES.into_iter().chain(["any"])))),
    };
    Ok((0..lists).fold(item, |item, _| json!({"type": "array", "items": item})))
}
