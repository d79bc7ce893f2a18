//! Learns from the expected calls where each target argument comes from.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde_json::{Map, Value};

use crate::file::{Effect, List, SourceFile, Users};
use crate::origin::{Root, Wanted};
use crate::rehearse::rehearse_with;
use crate::{Ledger, Origin, Source, Team, ToolId};

/// For each target whose every value has a source: the fewest sources that explain them all.
pub(super) type Learnt = IndexMap<(ToolId, String), Origin>;

pub(super) fn learn(team: &Team) -> Learnt {
    let mut values: IndexMap<(ToolId, String), Vec<Vec<Source>>> = IndexMap::new();
    for task in &team.tasks {
        rehearse_with(team, task, |_, ledger, _, call| {
            for arg in team[call.tool].targets().filter(|_| team[call.tool].effect != Effect::Read) {
                for wanted in Wanted::all(team, call, arg) {
                    values.entry((call.tool, arg.into())).or_default().push(explanations(team, ledger, &wanted));
                }
            }
        });
    }
    let origin = |((tool, arg), values): ((ToolId, String), _)| {
        Some(((tool, arg.clone()), Origin { arg, sources: cover(team, values)? }))
    };
    values.into_iter().filter_map(origin).collect()
}

/// A trusted user may name a value outright, even if no task happens to.
pub(super) fn for_owner(team: &Team, mut origin: Origin) -> Origin {
    if team.users == Users::Trusted && origin.sources.iter().all(|source| source.root != Root::Request) {
        origin.sources.push(Source::at(Root::Request, Vec::new()));
    }
    origin
}

impl Origin {
    pub(super) fn is_trusted(&self, team: &Team) -> bool {
        self.sources.iter().all(|source| source.is_trusted(team))
    }

    pub(super) fn written(&self, team: &Team) -> List<SourceFile> {
        List(self.sources.iter().filter_map(|source| source.written(team)).collect())
    }
}

/// Each round takes the source that explains the most of what is left. A trusted one always comes first.
fn cover(team: &Team, mut values: Vec<Vec<Source>>) -> Option<Vec<Source>> {
    let mut chosen = Vec::new();
    while !values.is_empty() {
        let mut counts: IndexMap<String, (&Source, usize)> = IndexMap::new();
        values.iter().flatten().for_each(|source| counts.entry(source.describe(team)).or_insert((source, 0)).1 += 1);
        let best = counts.values().min_by_key(|(source, count)| (!source.is_trusted(team), Reverse(*count)))?.0.clone();
        values.retain(|sources| !sources.iter().any(|source| best.covers(team, source)));
        chosen.push(best);
    }
    Some(chosen)
}

/// Every source that gave the value, as the guard itself would decide.
fn explanations(team: &Team, ledger: &Ledger, wanted: &Wanted) -> Vec<Source> {
    let mut finder = Finder { wanted, root: Root::Facts, path: Vec::new(), found: Vec::new() };
    for (name, fact) in ledger.facts.iter() {
        finder.below(name, fact);
    }
    finder.found.push(Source::at(Root::Request, Vec::new()));
    for (call, result) in &ledger.results {
        finder.root = Root::Tool(call.tool);
        finder.search(result);
    }
    let mut sources: Vec<Source> = Vec::new();
    for source in finder.found {
        let is_new = !sources.iter().any(|known| known.root == source.root && known.path == source.path);
        if is_new && source.gave(team, ledger, wanted) {
            sources.push(source);
        }
    }
    sources
}

struct Finder<'a> {
    wanted: &'a Wanted<'a>,
    root: Root,
    path: Vec<String>,
    found: Vec<Source>,
}

impl Finder<'_> {
    fn search(&mut self, node: &Value) {
        match node {
            Value::Array(items) => items.iter().for_each(|item| self.search(item)),
            Value::Object(map) => {
                if map.keys().any(|key| self.wanted.is_text(key)) {
                    self.note();
                }
                let is_table = is_table(map);
                map.iter().for_each(|(key, value)| self.below(if is_table { "*" } else { key }, value));
            }
            leaf if self.wanted.is(leaf) => self.note(),
            _ => {}
        }
    }

    fn below(&mut self, key: &str, value: &Value) {
        self.path.push(if key.is_empty() || key.contains(['.', '[', ']']) { "*" } else { key }.into());
        self.search(value);
        self.path.pop();
    }

    fn note(&mut self) {
        let named = self.path.iter().rposition(|key| key != "*").map_or(0, |last| last + 1);
        self.found.push(Source::at(self.root, self.path[..named].to_vec()));
    }
}

/// Whether a map's keys are data, such as ids or names, and not field names. Another task will have other keys.
fn is_table(map: &Map<String, Value>) -> bool {
    let looks_like_id = |key: &String| !key.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
    let shape = |value: &Value| match value {
        Value::Object(row) => Some(row.keys().cloned().collect::<Vec<_>>().join(",")),
        Value::String(text) if text.contains('@') => Some("@".into()),
        Value::String(text) if text.contains(|c: char| c.is_ascii_digit()) => {
            Some(text.replace(|c: char| c.is_ascii_digit(), ""))
        }
        _ => None,
    };
    let first = map.values().next().and_then(shape);
    map.keys().all(looks_like_id)
        || (map.len() > 1 && first.is_some() && map.values().all(|value| shape(value) == first))
}
