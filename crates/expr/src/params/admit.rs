//! Checks a value against a shape and builds its normal form.

use serde_json::Value;

use super::shape::{ANY, Bound, Case, Form, Object, ShapeId, Shapes, Size};
use crate::Args;
use crate::json::{deeper_than, equal};
use crate::names::{listed, quoted, suggest};
use crate::number::{EXACT, Num};
use crate::types::Types;

const MAX_DEPTH: usize = 64;
const MAX_NESTED_DEFAULTS: usize = 8;
/// Values visited. Each alternative of a union visits them again, which nested unions multiply.
const MAX_VISITS: usize = 1_000_000;

/// Why a value was refused.
pub(crate) struct Refusal {
    /// Innermost first.
    path: Vec<String>,
    problem: String,
    /// The value isn't one of the listed choices. In a tagged union that marks the wrong alternative.
    wrong_choice: bool,
}

impl Refusal {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: Vec::new(), problem: problem.into(), wrong_choice: false }
    }

    fn inside(mut self, step: String) -> Self {
        self.path.push(step);
        self
    }

    pub fn sentence(self) -> String {
        let path: String = self.path.into_iter().rev().collect();
        let stop = if self.problem.ends_with('?') { "" } else { "." };
        match path.strip_prefix('.') {
            Some(path) => format!("The argument {} {}{stop}", quoted(path), self.problem),
            None => format!("The arguments {}{stop}", self.problem),
        }
    }
}

/// The normal form of a value, which is its own normal form.
pub(crate) fn admit(shapes: &Shapes, shape: ShapeId, value: &Value) -> Result<Value, Refusal> {
    if deeper_than(value, MAX_DEPTH) {
        return Err(Refusal::new(format!("must not nest more than {MAX_DEPTH} levels")));
    }
    let pass = |value| {
        let mut walk = Walk { shapes, visits: 0, defaults: 0 };
        let result = walk.value(shape, value);
        if walk.visits > MAX_VISITS { Err(Refusal::new("are too large to check")) } else { result }
    };
    let normal = pass(value)?;
    // In a union, the normal form may fit an earlier alternative that would change it again.
    if normal != *value && pass(&normal)? != normal {
        return Err(Refusal::new("can be read in more than one way; write them in their plainest form"));
    }
    Ok(normal)
}

struct Walk<'a> {
    shapes: &'a Shapes,
    visits: usize,
    /// How many defaults are being filled in, one inside another. A schema that refers to itself could go on for ever.
    defaults: usize,
}

impl Walk<'_> {
    fn value(&mut self, shape: ShapeId, value: &Value) -> Result<Value, Refusal> {
        self.visits += 1;
        if self.visits > MAX_VISITS {
            return Err(Refusal::new(""));
        }
        let Some(cases) = self.shapes.cases(shape) else { return self.anything(value) };
        let mut refusals = Vec::new();
        for case in cases.iter().filter(|case| case.form.types().meets(Types::of(value))) {
            match self.case(case, value) {
                Ok(normal) => return Ok(normal),
                Err(refusal) => refusals.push(refusal),
            }
        }
        Err(refusals.into_iter().min_by_key(|refusal| refusal.wrong_choice).unwrap_or_else(|| {
            Refusal::new(match self.shapes.types(shape) {
                Types::NONE => "must be left out".into(),
                types => format!("must be {types}, not {}", Types::of(value)),
            })
        }))
    }

    fn anything(&mut self, value: &Value) -> Result<Value, Refusal> {
        match value {
            Value::Number(n) => number(n, false, &[]),
            Value::Array(items) => items.iter().map(|item| self.value(ANY, item)).collect(),
            Value::Object(map) => map.iter().map(|(key, item)| Ok((key.as_str(), self.value(ANY, item)?))).collect(),
            _ => Ok(value.clone()),
        }
    }

    fn case(&mut self, case: &Case, value: &Value) -> Result<Value, Refusal> {
        let normal = match (&case.form, value) {
            (Form::Number { integer, bounds }, Value::Number(n)) => number(n, *integer, bounds)?,
            (Form::String { format, length, patterns }, Value::String(text)) => {
                let text = match format {
                    Some(f) => f.normalise(text).ok_or_else(|| Refusal::new(format!("must be {}", f.description())))?,
                    None => text.clone(),
                };
                sized(text.chars().count(), *length, "character")?;
                if let Some((source, _)) = patterns.iter().find(|(_, pattern)| !pattern.is_match(&text)) {
                    return Err(Refusal::new(format!("must match the pattern `{source}`")));
                }
                Value::String(text)
            }
            (Form::List(list), Value::Array(items)) => {
                sized(items.len(), list.size, "item")?;
                let item =
                    |(i, item)| self.value(list.item(i), item).map_err(|refusal| refusal.inside(format!("[{i}]")));
                items.iter().enumerate().map(item).collect::<Result<_, _>>()?
            }
            (Form::Object(object), Value::Object(map)) => Value::Object(self.object(object, map)?),
            _ => value.clone(),
        };
        match &case.choices {
            Some(choices) if !choices.iter().any(|choice| equal(choice, &normal)) => {
                let problem = format!("must be one of {}", listed(choices.iter().map(Value::to_string)));
                Err(Refusal { wrong_choice: true, ..Refusal::new(problem) })
            }
            _ => Ok(normal),
        }
    }

    fn object(&mut self, object: &Object, map: &Args) -> Result<Args, Refusal> {
        let mut normal = Args::with_capacity(map.len());
        for (key, item) in map {
            let item = match object.shape_of(key) {
                Some(shape) => self.value(shape, item),
                None => Err(Refusal::new(format!("is not one that this tool takes{}", suggest(key, object.names())))),
            };
            normal.insert(key.clone(), item.map_err(|refusal| refusal.inside(format!(".{key}")))?);
        }
        for field in object.fields.iter().filter(|field| field.is_always_there() && !map.contains_key(&field.name)) {
            // The tool would use a default that doesn't fit all the same, so the caller must give a value.
            let default = field.default.as_ref().filter(|_| !field.required && self.defaults < MAX_NESTED_DEFAULTS);
            self.defaults += 1;
            let filled = default.and_then(|default| self.value(field.shape, default).ok());
            self.defaults -= 1;
            let missing = || Refusal::new("is required").inside(format!(".{}", field.name));
            normal.insert(field.name.clone(), filled.ok_or_else(missing)?);
        }
        Ok(normal)
    }
}

fn number(written: &serde_json::Number, integer: bool, bounds: &[Bound]) -> Result<Value, Refusal> {
    let n = Num::from(written);
    let maybe_rounded = written.is_f64() && n.as_f64().abs() >= EXACT;
    if integer && maybe_rounded {
        return Err(Refusal::new("must be a whole number that fits in 64 bits, written with digits only"));
    }
    if integer && matches!(n, Num::Float(_)) {
        return Err(Refusal::new("must be a whole number"));
    }
    for Bound { limit, upper, strict } in bounds {
        let (fine, words) = match (upper, strict) {
            (true, true) => (n < *limit, "less than"),
            (true, false) => (n <= *limit, "at most"),
            (false, true) => (n > *limit, "more than"),
            (false, false) => (n >= *limit, "at least"),
        };
        if !fine {
            return Err(Refusal::new(format!("must be {words} {limit}")));
        }
    }
    Ok(n.into())
}

fn sized(count: usize, size: Size, unit: &str) -> Result<(), Refusal> {
    let (words, limit) = match size.max {
        _ if count < size.min => ("at least", size.min),
        Some(max) if count > max => ("at most", max),
        _ => return Ok(()),
    };
    Err(Refusal::new(format!("must have {words} {limit} {unit}{}", if limit == 1 { "" } else { "s" })))
}
