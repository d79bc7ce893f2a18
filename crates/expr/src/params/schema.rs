//! Reads a JSON Schema into shapes.
//!
//! A shape stands for a set of subschemas that all apply to one value. `$ref` and `allOf` add to the set, `anyOf`
//! splits it, and each set is read once, so a schema that refers to itself comes to an end.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::ParamsError;
use super::keywords::{self, TYPES, one_or_many};
use super::shape::{ANY, Bound, Case, Field, Form, List, Object, ShapeId, Shapes, Size};
use crate::Args;
use crate::format::Format;
use crate::json::{deeper_than, equal};
use crate::number::Num;
use crate::pattern::Pattern;
use crate::types::Types;

const MAX_DEPTH: usize = 100;
const MAX_ALTERNATIVES: usize = 1024;
/// Subschemas visited, counting each visit through a `$ref`.
const MAX_VISITS: usize = 200_000;

/// The shape of the whole call.
pub(crate) const ROOT: ShapeId = 0;

/// Returns the shapes, and the first keyword that they don't capture in full.
pub(super) fn read(root: &Value) -> Result<(Shapes, Option<&'static str>), ParamsError> {
    if deeper_than(root, MAX_DEPTH) {
        return Err(ParamsError { param: None, message: format!("the schema nests more than {MAX_DEPTH} levels") });
    }
    let queue = vec![(vec![root], None)];
    let mut reader = Reader { root, queue, known: HashMap::new(), param: None, beyond: None, visits: 0 };
    let mut shapes = Shapes::default();
    while let Some((schemas, param)) = reader.queue.get_mut(shapes.0.len()) {
        let schemas = std::mem::take(schemas);
        reader.param = *param;
        let cases = reader.cases(&schemas, shapes.0.is_empty());
        shapes.0.push(cases.map_err(|message| ParamsError { param: reader.param.map(Into::into), message })?);
    }
    Ok((shapes, reader.beyond))
}

/// Subschemas that all apply, with their `$ref`, `allOf` and `anyOf` already followed.
type Parts<'a> = Vec<&'a Args>;

struct Reader<'a> {
    root: &'a Value,
    /// By shape: its subschemas, and the parameter that they belong to.
    queue: Vec<(Vec<&'a Value>, Option<&'a str>)>,
    known: HashMap<Vec<*const Value>, ShapeId>,
    param: Option<&'a str>,
    beyond: Option<&'static str>,
    visits: usize,
}

impl<'a> Reader<'a> {
    fn shape(&mut self, mut schemas: Vec<&'a Value>, name: Option<&'a str>) -> ShapeId {
        let mut seen = HashSet::new();
        let many = schemas.len() > 1;
        schemas.retain(|schema| **schema != Value::Bool(true) && (!many || seen.insert(std::ptr::from_ref(*schema))));
        if schemas.is_empty() {
            return ANY;
        }
        let key = schemas.iter().map(|schema| std::ptr::from_ref(*schema)).collect();
        *self.known.entry(key).or_insert_with(|| {
            self.queue.push((schemas, self.param.or(name)));
            self.queue.len() - 1
        })
    }

    fn cases(&mut self, schemas: &[&'a Value], only_objects: bool) -> Result<Vec<Case>, String> {
        let mut alternatives = vec![Parts::new()];
        for schema in schemas {
            alternatives = self.expand(alternatives, schema, 0)?;
        }
        let mut cases = Vec::new();
        for parts in &alternatives {
            let allows = |name: &str| parts.iter().all(|part| allows_type(part, name));
            for name in TYPES.into_iter().filter(|name| allows(name) && (!only_objects || *name == "object")) {
                let choices = choices(parts);
                let form = match name {
                    "integer" if allows("number") => continue,
                    "integer" | "number" => Form::Number { integer: name == "integer", bounds: bounds(parts) },
                    "string" => self.string(parts, choices.is_some()),
                    "array" => Form::List(self.list(parts)),
                    "object" => Form::Object(self.object(parts)?),
                    "boolean" => Form::Bool,
                    _ => Form::Null,
                };
                let fits = |choice: &&Value| Types::of(choice).meets(form.types());
                let choices = choices.map(|all| all.into_iter().filter(fits).cloned().collect::<Vec<_>>());
                if choices.as_ref().is_none_or(|choices| !choices.is_empty()) {
                    cases.push(Case { form, choices });
                }
            }
        }
        Ok(cases)
    }

    /// Adds a schema to each alternative.
    fn expand(
        &mut self,
        mut so_far: Vec<Parts<'a>>,
        schema: &'a Value,
        depth: usize,
    ) -> Result<Vec<Parts<'a>>, String> {
        self.visits += so_far.len().max(1);
        if depth > MAX_DEPTH {
            return Err("a `$ref` leads back to itself without entering a property or an item".into());
        }
        if self.visits > MAX_VISITS || so_far.len() > MAX_ALTERNATIVES {
            return Err(format!(
                "the schema is too large: over {MAX_VISITS} subschemas, or {MAX_ALTERNATIVES} alternatives for a value"
            ));
        }
        let part = match schema {
            Value::Bool(true) => return Ok(so_far),
            Value::Bool(false) => return Ok(Vec::new()),
            Value::Object(part) => part,
            other => return Err(format!("a schema must be an object, not {}", Types::of(other))),
        };
        self.beyond = self.beyond.or(keywords::check(part)?);
        so_far.iter_mut().for_each(|parts| parts.push(part));
        if let Some(reference) = part.get("$ref").and_then(Value::as_str) {
            so_far = self.expand(so_far, self.resolve(reference)?, depth + 1)?;
        }
        for schema in part.get("allOf").map(one_or_many).unwrap_or_default() {
            so_far = self.expand(so_far, schema, depth + 1)?;
        }
        for branches in ["anyOf", "oneOf"].into_iter().filter_map(|keyword| part.get(keyword)) {
            let before = std::mem::take(&mut so_far);
            for branch in one_or_many(branches) {
                so_far.extend(self.expand(before.clone(), branch, depth + 1)?);
            }
        }
        Ok(so_far)
    }

    fn default(&mut self, schemas: &[&'a Value]) -> Option<Value> {
        let mut found = None;
        for schema in schemas {
            // A fault in the schema is reported when its shape is read, with the parameter's name.
            let alternatives = self.expand(vec![Parts::new()], schema, 0).unwrap_or_default();
            found = found.or_else(|| alternatives.iter().find_map(|parts| each(parts, "default").next()));
        }
        found.filter(|value| !value.is_null()).cloned()
    }

    fn resolve(&self, reference: &str) -> Result<&'a Value, String> {
        let pointer = reference.strip_prefix('#').ok_or_else(|| {
            format!("`$ref: {reference}` points outside the schema, and nothing is fetched; copy it into `$defs`")
        })?;
        let target = self.root.pointer(&percent_decode_str(pointer).decode_utf8_lossy());
        target.ok_or_else(|| format!("`$ref: {reference}` points to nothing in the schema"))
    }

    fn string(&mut self, parts: &Parts<'a>, has_choices: bool) -> Form {
        let mut patterns = Vec::new();
        for source in each(parts, "pattern").filter_map(Value::as_str) {
            match Pattern::ecma(source) {
                Some(pattern) => patterns.push((source.into(), pattern)),
                None => self.beyond = Some("pattern"),
            }
        }
        // A listed choice is passed on as the schema spells it.
        let format = each(parts, "format").filter_map(Value::as_str).find_map(Format::named).filter(|_| !has_choices);
        Form::String { format, length: size(parts, "minLength", "maxLength"), patterns }
    }

    fn list(&mut self, parts: &Parts<'a>) -> List {
        let split = |part: &&'a Args| match part.get("items") {
            Some(Value::Array(prefix)) => (prefix.as_slice(), part.get("additionalItems")),
            rest => (part.get("prefixItems").map(one_or_many).unwrap_or_default(), rest),
        };
        let splits: Vec<_> = parts.iter().map(split).collect();
        let length = splits.iter().map(|(prefix, _)| prefix.len()).max().unwrap_or(0);
        let mut item =
            |index| self.shape(splits.iter().filter_map(|(prefix, rest)| prefix.get(index).or(*rest)).collect(), None);
        List {
            size: size(parts, "minItems", "maxItems"),
            prefix: (0..length).map(&mut item).collect(),
            rest: item(length),
        }
    }

    fn object(&mut self, parts: &Parts<'a>) -> Result<Object, String> {
        let others = |part: &'a Args| part.get("additionalProperties");
        let required: Vec<_> = each(parts, "required").flat_map(one_or_many).filter_map(Value::as_str).collect();
        let is_required: HashSet<_> = required.iter().copied().collect();
        let conditional = each(parts, "then")
            .chain(each(parts, "else"))
            .chain(each(parts, "dependentSchemas").filter_map(Value::as_object).flat_map(Args::values))
            .filter_map(|schema| schema.get("properties"));
        let listed = each(parts, "properties").chain(conditional).filter_map(Value::as_object).flat_map(Args::keys);

        let mut seen = HashSet::new();
        let mut fields = Vec::new();
        for name in listed.map(String::as_str).chain(required).filter(|name| seen.insert(*name)) {
            let schemas = parts.iter().filter_map(|part| {
                let own = part.get("properties").and_then(|properties| properties.get(name));
                own.or_else(|| others(part).filter(|_| !part.contains_key("patternProperties")))
            });
            let schemas: Vec<_> = schemas.collect();
            let default = self.default(&schemas);
            let shape = self.shape(schemas, Some(name));
            fields.push(Field { name: name.into(), shape, required: is_required.contains(name), default });
        }

        let mut patterned = Vec::new();
        for (source, schema) in each(parts, "patternProperties").filter_map(Value::as_object).flatten() {
            let pattern = Pattern::ecma(source).ok_or_else(|| {
                format!("the key pattern `{source}` is invalid, or needs look-around or back-references")
            })?;
            patterned.push((pattern, self.shape(vec![schema], None)));
        }

        let mut rest: Vec<_> = parts.iter().copied().filter_map(others).collect();
        if rest.is_empty() {
            rest.extend(each(parts, "unevaluatedProperties"));
        }
        let lists_keys = each(parts, "properties").next().is_some();
        let closed = rest.contains(&&Value::Bool(false)) || (rest.is_empty() && lists_keys);
        Ok(Object { fields, patterned, rest: (!closed).then(|| self.shape(rest, None)) })
    }
}

fn each<'a>(parts: &Parts<'a>, keyword: &str) -> impl Iterator<Item = &'a Value> {
    parts.iter().filter_map(move |part| part.get(keyword))
}

fn allows_type(part: &Args, name: &str) -> bool {
    let Some(listed) = part.get("type") else { return true };
    one_or_many(listed).iter().any(|listed| listed == name || (listed == "number" && name == "integer"))
        || (name == "null" && part.get("nullable") == Some(&Value::Bool(true)))
}

fn choices<'a>(parts: &Parts<'a>) -> Option<Vec<&'a Value>> {
    let mut lists = each(parts, "enum").map(one_or_many).chain(each(parts, "const").map(std::slice::from_ref));
    let mut common: Vec<_> = lists.next()?.iter().collect();
    for list in lists {
        common.retain(|choice| list.iter().any(|other| equal(choice, other)));
    }
    Some(common)
}

fn bounds(parts: &Parts<'_>) -> Vec<Bound> {
    let mut bounds = Vec::new();
    for part in parts {
        for (inclusive, exclusive, upper) in
            [("minimum", "exclusiveMinimum", false), ("maximum", "exclusiveMaximum", true)]
        {
            // Draft 4 and OpenAPI 3.0 write `exclusiveMinimum: true` beside `minimum`.
            let flagged = part.get(exclusive) == Some(&Value::Bool(true));
            for (keyword, strict) in [(inclusive, flagged), (exclusive, true)] {
                bounds.extend(part.get(keyword).and_then(Num::of).map(|limit| Bound { limit, upper, strict }));
            }
        }
    }
    bounds
}

fn size(parts: &Parts<'_>, min: &str, max: &str) -> Size {
    let counts = |keyword| each(parts, keyword).filter_map(|count| Num::of(count)?.as_usize());
    Size { min: counts(min).max().unwrap_or(0), max: counts(max).min() }
}
