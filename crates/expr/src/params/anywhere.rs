//! A condition on the values of a call, however deep the schema nests them.

use super::shape::{Form, ShapeId};
use super::{Kind, Params, ROOT};
use crate::format::Format;
use crate::names::{arg, literal};

const MAX_DEPTH: usize = 8;
const MAX_VISITS: usize = 10_000;

/// A string, an object with keys of the caller's choice, or a value of any type.
pub struct Spot<'a> {
    /// The nearest key above it.
    pub name: &'a str,
    pub kind: Kind,
    /// How an expression reads it.
    pub source: &'a str,
}

impl Params {
    /// An expression: some spot meets the condition that `test` gives for it. None if `test` gives none. Whatever
    /// lies too deep to follow counts as meeting it.
    pub fn anywhere(&self, test: &dyn Fn(&Spot) -> Option<String>) -> Option<String> {
        let mut walk = Walk { params: self, test, visits: 0 };
        walk.value(ROOT, "", "args", 0)
    }
}

struct Walk<'a> {
    params: &'a Params,
    test: &'a dyn Fn(&Spot) -> Option<String>,
    visits: usize,
}

impl Walk<'_> {
    fn value(&mut self, shape: ShapeId, name: &str, source: &str, depth: usize) -> Option<String> {
        self.visits += 1;
        if depth > MAX_DEPTH || self.visits > MAX_VISITS {
            return Some("true".into());
        }
        let test = self.test;
        let here = |kind| test(&Spot { name, kind, source });
        let Some(cases) = self.params.shapes().cases(shape) else { return here(Kind::Any) };
        let mut tests = Vec::new();
        for case in cases {
            match &case.form {
                Form::String { format: None, .. } => tests.extend(here(Kind::String)),
                Form::String { format: Some(Format::Path), .. } => tests.extend(here(Kind::Path)),
                Form::String { format: Some(Format::Url), .. } => tests.extend(here(Kind::Url)),
                Form::String { format: Some(Format::Email), .. } => tests.extend(here(Kind::Email)),
                Form::List(list) => {
                    let item = if depth == 1 { "item".into() } else { format!("item{depth}") };
                    for &shape in list.prefix.iter().chain([&list.rest]) {
                        let inner = self.value(shape, name, &item, depth + 1);
                        tests.extend(inner.map(|inner| format!("{source}.exists({item}, {inner})")));
                    }
                }
                Form::Object(object) => {
                    for field in &object.fields {
                        let (key, name) = (literal(&field.name.as_str().into()), field.name.as_str());
                        let read = if depth == 0 { arg(name) } else { format!("{source}[{key}]") };
                        let inner = self.value(field.shape, name, &read, depth + 1);
                        let given = |inner| format!("({key} in {source} && {inner})");
                        tests.extend(if field.required { inner } else { inner.map(given) });
                    }
                    tests.extend((depth > 0 && object.is_open()).then(|| here(Kind::Object)).flatten());
                }
                Form::Null | Form::Bool | Form::Number { .. } => {}
            }
        }
        tests.dedup();
        let any = if tests.len() > 1 { format!("({})", tests.join(" || ")) } else { tests.pop()? };
        let nullable = cases.iter().any(|case| matches!(case.form, Form::Null));
        Some(if nullable { format!("({source} != null && {any})") } else { any })
    }
}
