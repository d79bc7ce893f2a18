//! From the document as written to the value that it means.

use serde_json::{Map, Value};

use crate::error::Fault;
use crate::scalar;
use crate::tree::{Kind, Node, Style, Type};

pub(crate) fn of(node: &Node) -> Result<Value, Fault> {
    match &node.kind {
        Kind::Scalar { text, style, tag } => scalar(text, *style, *tag).map_err(|why| Fault::at(node.start, why)),
        Kind::List { items, .. } => items.iter().map(of).collect(),
        Kind::Map { entries, .. } => map(entries).map(Value::Object),
    }
}

fn scalar(text: &str, style: Style, tag: Option<Type>) -> Result<Value, &'static str> {
    match tag {
        None if style == Style::Plain => Ok(scalar::resolve(text)?.unwrap_or_else(|| text.into())),
        None | Some(Type::Str) => Ok(text.into()),
        Some(tag) => match (tag, scalar::resolve(text)?) {
            (Type::Null, Some(value @ Value::Null)) | (Type::Bool, Some(value @ Value::Bool(_))) => Ok(value),
            (Type::Int, Some(Value::Number(number))) if !number.is_f64() => Ok(number.into()),
            (Type::Float, Some(Value::Number(number))) => Ok(number.as_f64().into()),
            _ => Err("this value doesn't fit its tag; remove the tag"),
        },
    }
}

fn map(entries: &[(Node, Node)]) -> Result<Map<String, Value>, Fault> {
    let mut map = Map::with_capacity(entries.len());
    let mut merge = None;
    for (key, value) in entries {
        let Some(name) = key.name() else {
            let message = "a list or map can't be a key; if this is text such as `{{name}}`, put it in quotes";
            return Err(Fault::at(key.start, message));
        };
        let repeated = if key.is_merge_key() {
            merge.replace((map.len(), value)).is_some()
        } else {
            map.insert(name.to_owned(), of(value)?).is_some()
        };
        if repeated {
            let name: String = name.chars().take(80).collect();
            return Err(Fault::at(key.start, format!("the key {name:?} is given twice; remove or rename one")));
        }
    }
    let Some((place, sources)) = merge else { return Ok(map) };
    let mut inherited = inherited(sources)?;
    inherited.retain(|name, _| !map.contains_key(name));
    let mut own = map.into_iter();
    let mut merged: Map<_, _> = own.by_ref().take(place).collect();
    merged.extend(inherited.into_iter().chain(own));
    Ok(merged)
}

/// The entries that a merge key's value offers.
pub(crate) fn inherited(sources: &Node) -> Result<Map<String, Value>, Fault> {
    let mut all = Map::new();
    for source in sources.merge_sources() {
        let Kind::Map { entries, .. } = &source.kind else {
            return Err(Fault::at(source.start, "`<<` merges a map or a list of maps; give it one, such as `*base`"));
        };
        for (name, value) in map(entries)? {
            all.entry(name).or_insert(value);
        }
    }
    Ok(all)
}
