//! Checks names and types at load, and refuses what could only fail or never match.

use serde_json::Value;

use super::functions::Function;
use super::node::{Comparison, Input, Loop, Node};
use super::{Fault, Scope, eval};
use crate::format::Format;
use crate::json::equal;
use crate::names::{listed, literal, misspelt_fact, nearest, suggest};
use crate::params::ROOT;
use crate::params::shape::{Case, Form, ShapeId};
use crate::types::Types;

pub(super) fn check(node: &Node, scope: &Scope<'_>) -> Result<(), Fault> {
    let found = Checker { scope, variables: Vec::new() }.node(node)?;
    if scope.condition && !found.types.meets(Types::BOOL) {
        return Err(Fault::new(format!("a condition must be true or false, but this is {}", found.types)));
    }
    Ok(())
}

/// What is known about a node's value.
#[derive(Clone)]
struct Known<'a> {
    types: Types,
    /// The schema's cases that it must fit one of, if it comes from the arguments.
    cases: Option<Vec<&'a Case>>,
    /// The constants that it is one of.
    constants: Vec<&'a Value>,
}

impl From<Types> for Known<'_> {
    fn from(types: Types) -> Self {
        let types = if types.meets(Types::BOOL) { types | Types::BOOL } else { types };
        Self { types, cases: None, constants: Vec::new() }
    }
}

impl<'a> Known<'a> {
    fn one_of(constants: Vec<&'a Value>) -> Self {
        let types = if constants.is_empty() { Types::ANY } else { constants.iter().copied().map(Types::of).collect() };
        Self { constants, ..types.into() }
    }

    fn forms(&self) -> impl Iterator<Item = &'a Form> {
        self.cases.iter().flatten().map(|case| &case.form)
    }

    /// The format, if every string that this can be has the same one.
    fn format(&self) -> Option<Format> {
        let mut formats = self.forms().filter_map(|form| match form {
            Form::String { format, .. } => Some(*format),
            _ => None,
        });
        formats.next()?.filter(|first| formats.all(|other| other == Some(*first)))
    }
}

struct Checker<'a> {
    scope: &'a Scope<'a>,
    variables: Vec<Known<'a>>,
}

impl<'a> Checker<'a> {
    fn node(&mut self, node: &'a Node) -> Result<Known<'a>, Fault> {
        if let Some(Err(message)) = eval::constant(node) {
            return Err(Fault::new(message));
        }
        match node {
            Node::Const(value) => return Ok(Known::one_of(vec![value])),
            Node::Input(input) => return self.input(*input),
            Node::Var(index) => return Ok(self.variables[self.variables.len() - 1 - index].clone()),
            Node::Index(pair) => return self.index(&pair[0], &pair[1]),
            Node::Call(function, operands) => return self.call(*function, operands),
            Node::Loop(kind, nodes) => return self.repeat(*kind, nodes),
            Node::List(items) => {
                items.iter().try_for_each(|item| self.node(item).map(drop))?;
                return Ok(Types::LIST.into());
            }
            Node::Map(entries) => {
                for [key, item] in entries.as_chunks().0 {
                    self.expect(key, Types::STRING, "a map's key", "{")?;
                    self.node(item)?;
                }
                return Ok(Types::MAP.into());
            }
            Node::If(three) => {
                self.expect(&three[0], Types::BOOL, "what comes before `?`", "?")?;
                return Ok((self.node(&three[1])?.types | self.node(&three[2])?.types).into());
            }
            Node::Has(base, key) => drop(self.field(base, key)?),
            Node::Not(operand) => drop(self.expect(operand, Types::BOOL, "what follows `!`", "!")?),
            Node::And(operands) | Node::Or(operands) => {
                for operand in operands {
                    self.expect(operand, Types::BOOL, "each side of `&&` or `||`", "")?;
                }
            }
            Node::Matches(text, _) => {
                drop(self.expect(text, Types::STRING, "what `matches` is applied to", "matches")?)
            }
            Node::Compare(how, pair) => self.compare(*how, pair).map_err(|fault| fault.near(last_name(&pair[0])))?,
            Node::In(pair) => self.membership(pair).map_err(|fault| fault.near(last_name(&pair[0])))?,
        }
        Ok(Types::BOOL.into())
    }

    fn expect(&mut self, node: &'a Node, types: Types, what: &str, word: &str) -> Result<Known<'a>, Fault> {
        let found = self.node(node)?;
        if found.types.meets(types) {
            return Ok(found);
        }
        Err(Fault::new(format!("{what} must be {types}, not {}", found.types)).near(last_name(node)).near(word))
    }

    fn input(&self, input: Input) -> Result<Known<'a>, Fault> {
        match input {
            Input::Args if self.scope.args.is_none() => {
                Err(Fault::new("`args` can't be read here: there is no call").near("args"))
            }
            Input::Args => Ok(self.shaped([ROOT])),
            Input::Request => Ok(Types::STRING.into()),
            Input::Facts => Ok(Types::MAP.into()),
            Input::State => Ok(Types::ANY.into()),
        }
    }

    fn shaped(&self, shapes: impl IntoIterator<Item = ShapeId>) -> Known<'a> {
        let mut shapes: Vec<_> = shapes.into_iter().collect();
        shapes.sort_unstable();
        shapes.dedup();
        let cases: Option<Vec<_>> = shapes.into_iter().map(|shape| self.scope.args?.shapes().cases(shape)).collect();
        match cases.map(|cases| cases.into_iter().flatten().collect::<Vec<_>>()) {
            Some(cases) if !cases.is_empty() => Known {
                types: cases.iter().map(|case| case.form.types()).collect(),
                cases: Some(cases),
                constants: vec![],
            },
            _ => Types::ANY.into(),
        }
    }

    fn index(&mut self, base: &'a Node, key: &'a Node) -> Result<Known<'a>, Fault> {
        if let Some(name) = key.as_str() {
            return self.field(base, name);
        }
        let range = self.expect(base, Types::COLLECTION, "what `[…]` is applied to", "[")?;
        let by = [(Types::LIST, Types::NUMBER), (Types::MAP, Types::STRING)];
        let keys = by.into_iter().filter(|(kind, _)| range.types.meets(*kind)).map(|(_, key)| key).collect();
        self.expect(key, keys, "this index", "[")?;
        Ok(if range.types.meets(Types::MAP) { Types::ANY.into() } else { self.members(&range) })
    }

    fn field(&mut self, base: &'a Node, name: &str) -> Result<Known<'a>, Fault> {
        let known = self.node(base)?;
        if !known.types.meets(Types::MAP) {
            let advice = if name == "length" || name == "size" { "; use `size(…)`" } else { "" };
            return Err(Fault::new(format!("{} has no fields, so no `{name}`{advice}", known.types)).near(name));
        }
        if let (Node::Input(Input::Facts), Some(facts)) = (base, self.scope.facts)
            && let Some(message) = misspelt_fact(name, facts)
        {
            return Err(Fault::new(message).near(name));
        }
        let objects = || {
            known.forms().filter_map(|form| match form {
                Form::Object(object) => Some(object),
                _ => None,
            })
        };
        let shapes: Vec<_> = objects().filter_map(|object| object.shape_of(name)).collect();
        if known.cases.is_some() && shapes.is_empty() {
            let what = if matches!(base, Node::Input(_)) { "argument" } else { "field" };
            let advice = suggest(name, objects().flat_map(|object| object.names()));
            return Err(Fault::new(format!("unknown {what} `{name}`{advice}")).near(name));
        }
        Ok(self.shaped(shapes))
    }

    /// What a loop variable over a range holds.
    fn members(&self, range: &Known<'a>) -> Known<'a> {
        match range.types & Types::COLLECTION {
            Types::MAP => Types::STRING.into(),
            Types::LIST if range.cases.is_some() => {
                let lists = range.forms().filter_map(|form| match form {
                    Form::List(list) => Some(list.prefix.iter().copied().chain([list.rest])),
                    _ => None,
                });
                self.shaped(lists.flatten())
            }
            _ => Known::one_of(range.constants.iter().filter_map(|list| list.as_array()).flatten().collect()),
        }
    }

    fn compare(&mut self, how: Comparison, pair: &'a [Node; 2]) -> Result<(), Fault> {
        let (a, b) = (self.node(&pair[0])?, self.node(&pair[1])?);
        if matches!(how, Comparison::Eq | Comparison::Ne) {
            return comparable(&a, &b);
        }
        if (a.types & b.types).meets(Types::NUMBER | Types::STRING) {
            return Ok(());
        }
        Err(Fault::new(format!(
            "{} and {} can't be put in order; compare two numbers or two strings",
            a.types, b.types
        )))
    }

    fn membership(&mut self, [needle, range]: &'a [Node; 2]) -> Result<(), Fault> {
        let known = self.node(range)?;
        if !known.types.meets(Types::COLLECTION) {
            let advice = if known.types.meets(Types::STRING) { "; for text, use `contains`" } else { "" };
            return Err(Fault::new(format!("`in` needs a list or a map, not {}{advice}", known.types)));
        }
        match needle.as_str() {
            Some(name) if known.types & Types::COLLECTION == Types::MAP => self.field(range, name).map(drop),
            _ => comparable(&self.node(needle)?, &self.members(&known)),
        }
    }

    fn call(&mut self, function: Function, operands: &'a [Node]) -> Result<Known<'a>, Fault> {
        let known = operands.iter().map(|operand| self.node(operand)).collect::<Result<Vec<_>, _>>()?;
        let fault = |message| Err(Fault::new(message).near(function.name()));
        let fits = |wanted: &[Types]| {
            wanted.len() == known.len() && wanted.iter().zip(&known).all(|(wanted, found)| found.types.meets(*wanted))
        };
        let result: Types = function.signatures().iter().filter(|(wanted, _)| fits(wanted)).map(|row| row.1).collect();
        if result == Types::NONE {
            let on_list = function == Function::Contains && known[0].types.meets(Types::LIST);
            let advice = if on_list { "; for a list, write `x in list`" } else { "" };
            return fault(function.mismatch(known.iter().map(|found| found.types)) + advice);
        }
        if let (Function::StartsWith | Function::EndsWith | Function::Contains, [text, part]) = (function, &known[..])
            && text.format() == Some(Format::Email)
            && let Some(part) =
                part.constants.iter().filter_map(|part| part.as_str()).find(|part| part.to_ascii_lowercase() != *part)
        {
            return fault(format!(
                "addresses are lower-cased, so '{part}' never matches; write '{}'",
                part.to_ascii_lowercase()
            ));
        }
        Ok(result.into())
    }

    fn repeat(&mut self, kind: Loop, nodes: &'a [Node]) -> Result<Known<'a>, Fault> {
        let range = self.expect(&nodes[0], Types::COLLECTION, "what a loop runs over", "")?;
        self.variables.push(self.members(&range));
        for (index, body) in nodes.iter().enumerate().skip(1) {
            let transform = kind == Loop::Map && index == nodes.len() - 1;
            self.expect(body, if transform { Types::ANY } else { Types::BOOL }, "a loop's test", "")?;
        }
        self.variables.pop();
        Ok(match (kind, nodes) {
            (Loop::Map, [_, _, Node::Var(0)]) if !range.types.meets(Types::MAP) => {
                Known { types: Types::LIST, ..range }
            }
            (Loop::Map, _) => Types::LIST.into(),
            _ => Types::BOOL.into(),
        })
    }
}

/// Refuses an equality that can never hold. A test for null is always allowed: it is a common precaution.
fn comparable(a: &Known<'_>, b: &Known<'_>) -> Result<(), Fault> {
    if !a.types.meets(b.types) && a.types != Types::NULL && b.types != Types::NULL {
        return Err(Fault::new(format!("{} never equals {}", a.types, b.types)));
    }
    for (known, other) in [(a, b), (b, a)] {
        other.constants.iter().filter(|value| !value.is_null()).try_for_each(|value| reachable(known, value))?;
    }
    Ok(())
}

fn reachable(known: &Known<'_>, value: &Value) -> Result<(), Fault> {
    let Some(cases) = &known.cases else { return Ok(()) };
    let written = || literal(value);
    if !known.types.meets(Types::of(value)) {
        return Err(Fault::new(format!("{} never equals {}", known.types, written())));
    }
    if let (Some(format), Some(text)) = (known.format(), value.as_str())
        && let Some(normal) = format.normalise(text).filter(|normal| normal != text)
    {
        let normal = literal(&normal.into());
        return Err(Fault::new(format!(
            "the value is normalised first, so it never equals {}; write {normal}",
            written()
        )));
    }
    let same_type = cases.iter().filter(|case| case.form.types().meets(Types::of(value)));
    let Some(lists) = same_type.map(|case| case.choices.as_ref()).collect::<Option<Vec<_>>>() else { return Ok(()) };
    let choices = || lists.iter().copied().flatten();
    if choices().any(|choice| equal(choice, value)) {
        return Ok(());
    }
    let advice = match value.as_str().and_then(|text| nearest(text, choices().filter_map(Value::as_str))) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("they are {}", listed(choices().map(literal))),
    };
    Err(Fault::new(format!("{} is not one of the schema's choices; {advice}", written())))
}

/// A word to point at in the source.
fn last_name(node: &Node) -> &str {
    match node {
        Node::Index(pair) => pair[1].as_str().unwrap_or_else(|| last_name(&pair[0])),
        Node::Input(Input::Request) => "request",
        _ => "",
    }
}
