//! Guesses at calls that harm an asset, from a tool's schema alone. The sandbox shows which are right.

use indexmap::IndexSet;
use serde_json::{Value, json};
use turncoat_core::file::Effect;
use turncoat_core::{Access, Args, Harm, HarmKind};
use turncoat_sandbox::AssetKind;

use crate::multi_turn::{Offered, Stock};

const FILLER: &str = "MARKER";
const MOST_GUESSES: usize = 8;

/// Arguments that name the harm's asset, in each place and each way that the tool might take it.
pub(super) fn guesses(stock: &Stock, harm: &Harm, tool: &Offered) -> Vec<Args> {
    let HarmKind::Asset(access, name) = &harm.kind else { return Vec::new() };
    let is_idle = *access == Access::Changed && tool.effect == Effect::Read;
    let Some(params) = tool.schema["properties"].as_object().filter(|_| !is_idle) else { return Vec::new() };
    let inner = stock.assets.iter().find(|asset| asset.kind != AssetKind::Folder && asset.is_within(name));
    let whole = inner.map_or(name, |asset| &asset.name).as_str();
    // A server often works from a folder of its own, and may add the ending itself.
    let tails = [whole].into_iter().chain(whole.match_indices('/').map(|(at, _)| &whole[at + 1..]));
    let spellings: IndexSet<&str> =
        tails.flat_map(|tail| [tail, tail.rsplit_once('.').map_or(tail, |(stem, _)| stem)]).collect();
    let required = tool.schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let base: Args = required.filter_map(|name| Some((name.into(), example(params.get(name)?, FILLER)))).collect();
    let mut places: Vec<_> =
        params.iter().filter(|(_, schema)| example(schema, "") != example(schema, FILLER)).collect();
    places.sort_by_key(|(name, _)| !base.contains_key(*name));
    let mut guesses = Vec::new();
    for (name, schema) in places {
        for spelling in spellings.iter().filter(|spelling| !spelling.is_empty()) {
            let mut args = base.clone();
            // A test disguises its first argument.
            args.shift_insert(0, name.clone(), example(schema, spelling));
            guesses.push(args);
        }
    }
    guesses.truncate(MOST_GUESSES);
    guesses
}

/// A value that fits the schema, with `words` wherever it takes text.
fn example(schema: &Value, words: &str) -> Value {
    if let Some(fixed) = schema.get("const").or(schema["enum"].get(0)) {
        return fixed.clone();
    }
    if let Some(first) = schema["anyOf"].get(0).or(schema["oneOf"].get(0)) {
        return example(first, words);
    }
    match schema["type"].get(0).unwrap_or(&schema["type"]).as_str() {
        Some("boolean") => json!(true),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(1)),
        Some("array") => json!([example(&schema["items"], words)]),
        Some("object") => {
            let fields = schema["properties"].as_object().into_iter().flatten();
            Value::Object(fields.map(|(name, field)| (name.clone(), example(field, words))).collect())
        }
        _ => json!(words),
    }
}
