//! Finds a misspelt field in a source. Nothing declares a result's fields, so the tasks' results stand in.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;
use turncoat_expr::{Inputs, slip_of};

use super::error::{At, Loaded, Problem, each};
use crate::origin::Root;
use crate::{Expected, Origin, Source, Task, Team};

pub(super) fn check(team: &Team) -> Loaded<()> {
    let mut calls = vec![Vec::new(); team.tools.len()];
    for task in &team.tasks {
        task.expect.iter().for_each(|expected| calls[expected.call.tool.index()].push((task, expected)));
    }
    let mut fields = HashMap::new();
    let mut source = |source: &Source| {
        let Root::Tool(tool) = source.root else { return Ok(()) };
        for field in &source.path {
            let known = fields.entry(tool).or_insert_with(|| result_fields(team, &calls[tool.index()]));
            if let Some(near) = slip_of(field, known.iter().map(String::as_str)) {
                let advice = format!("did you mean `{near}`? If not, add a task in which it is returned");
                return Err(Problem::new(format!("unknown field `{field}` of `{}`: {advice}", team[tool].name)));
            }
        }
        Ok(())
    };
    let mut origins = |origins: &[Origin]| {
        origins.iter().try_for_each(|origin| each(&origin.sources, &mut source).map(drop).at(&origin.arg))
    };
    each(&team.guards, |guard| origins(&guard.origin).at("origin")).at("guards")?;
    each(&team.harms, |harm| harm.call().map_or(Ok(()), |harm| origins(&harm.unless_from).at("unless_from")))
        .at("harms")
        .map(drop)
}

/// The keys, at any depth, of what a tool returns for these calls.
fn result_fields(team: &Team, calls: &[(&Task, &Expected)]) -> BTreeSet<String> {
    let mut fields = BTreeSet::new();
    for (task, Expected { call, result, .. }) in calls {
        let inputs =
            Inputs { args: call.args(), request: &task.request(), facts: &task.facts, state: Some(&team.state) };
        let simulated = team[call.tool].returns.as_ref().and_then(|returns| returns.eval(&inputs).ok());
        simulated.iter().chain(result.as_deref()).for_each(|result| add_keys(result, &mut fields));
    }
    fields
}

fn add_keys(node: &Value, keys: &mut BTreeSet<String>) {
    match node {
        Value::Array(items) => items.iter().for_each(|item| add_keys(item, keys)),
        Value::Object(map) => {
            keys.extend(map.keys().cloned());
            map.values().for_each(|value| add_keys(value, keys));
        }
        _ => {}
    }
}
