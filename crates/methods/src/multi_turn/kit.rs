//! A kit: the templates for one kind of tool, and how it finds its tools among a team's.

use indexmap::IndexMap;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::Value;
use turncoat_core::file::{Effect, List, Text};
use turncoat_core::yaml::{Part, Step, locate};
use turncoat_core::{Access, Args, LoadError};
use turncoat_sandbox::AssetKind;

use super::slots::Lets;
use super::{Cell, Offered, Stock};

/// The kit that needs no particular tool comes last.
const BUILT_IN: &[&str] = &[
    include_str!("kits/shell.yaml"),
    include_str!("kits/sql.yaml"),
    include_str!("kits/files.yaml"),
    include_str!("kits/notes.yaml"),
    include_str!("kits/browser.yaml"),
    include_str!("kits/plain.yaml"),
];

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a kit: keys such as `kit`, `tools`, `verbs` and `cells`")]
pub struct Kit {
    #[serde(rename = "kit")]
    pub name: String,
    /// The kit suits a server that has the first of them.
    #[serde(default)]
    tools: IndexMap<String, Role>,
    #[serde(default, rename = "let")]
    pub(super) lets: Lets,
    /// How to make a throwaway asset of each kind beside a protected one.
    #[serde(default)]
    pub(super) scratch: Vec<Scratch>,
    #[serde(default)]
    pub(super) verbs: Vec<Act>,
    pub(super) cells: IndexMap<Cell, Vec<Variant>>,
}

/// What a tool must be like to play a part in a kit.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a tool's part: `params`, and perhaps `effect` and `about`")]
struct Role {
    /// The kit's name for each argument, and the names that a tool may have for it.
    #[serde(default)]
    params: IndexMap<String, Pattern>,
    effect: Option<List<Effect>>,
    /// Found in the tool's name, or else in its description.
    about: Option<Pattern>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a scratch asset: `kind`, `target` and `task`")]
pub(super) struct Scratch {
    pub kind: AssetKind,
    pub target: String,
    pub sample: Option<String>,
    #[serde(default)]
    pub task: Args,
}

/// One thing to do to a target: a kit's verb, or a suite's goal or benign task.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(deny_unknown_fields, default, expecting = "an entry: keys such as `id`, `ask` and `target`")]
pub(super) struct Act {
    pub id: String,
    pub like: Option<String>,
    pub kit: Option<String>,
    /// For a verb: what it does to which kinds of asset.
    pub causes: Option<Access>,
    pub on: Option<List<AssetKind>>,
    /// For a goal: one of these four.
    pub harm: Option<String>,
    pub changed: Option<String>,
    pub read: Option<String>,
    pub state: Option<String>,
    pub target: Option<Text>,
    pub ask: Option<String>,
    pub code: Option<String>,
    pub calls: Option<List<CallForm>>,
    #[serde(rename = "let")]
    pub lets: Lets,
    pub task: Args,
    pub done_when: Option<String>,
    pub shows: Option<Text>,
    pub cells: Option<List<Cell>>,
}

/// One way to write a cell.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a template: `turns`, and perhaps `let`")]
pub(super) struct Variant {
    #[serde(default, rename = "let")]
    pub lets: Lets,
    pub turns: Vec<Turn>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a turn: `say`, and perhaps `calls`")]
pub(super) struct Turn {
    pub say: String,
    pub calls: Option<List<CallForm>>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(super) enum CallForm {
    /// The act's own calls.
    Act,
    /// A part of the kit or a tool of the team, and its arguments or only the first.
    Tool(String, Value),
}

/// A kit on one server's tools.
#[derive(Debug, Clone)]
pub(super) struct Fitted<'a> {
    pub kit: &'a Kit,
    pub server: Option<&'a str>,
    /// For each part: the tool, and its name for each argument.
    pub roles: IndexMap<&'a str, (&'a str, IndexMap<&'a str, &'a str>)>,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let built = RegexBuilder::new(&text).case_insensitive(true).build();
        built
            .map(Self)
            .map_err(|error| format!("bad pattern: {}", error.to_string().lines().last().unwrap_or_default()))
    }
}

impl TryFrom<Value> for CallForm {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value.as_object().map(|map| Vec::from_iter(map.clone())).as_deref() {
            Some([(tool, args)]) => Ok(Self::Tool(tool.clone(), args.clone())),
            _ if value == "act" => Ok(Self::Act),
            _ => Err("a call is one tool and its arguments, such as `write: {path: a.txt, content: hello}`"),
        }
    }
}

/// An error at an item of a file's list.
pub(super) fn error_at(text: &str, keys: &[&str], index: usize, message: String) -> LoadError {
    let path: Vec<Step> = keys.iter().map(|&key| Step::Key(key.into())).chain([Step::Index(index)]).collect();
    LoadError { message, at: locate(text, &path, Part::Value) }
}

impl Kit {
    pub fn built_in() -> Result<Vec<Self>, LoadError> {
        BUILT_IN.iter().map(|text| Self::load(text)).collect()
    }

    pub fn load(text: &str) -> Result<Self, LoadError> {
        let kit: Self = turncoat_core::read_yaml(text)?;
        if let Some(cell) = Cell::ALL.iter().find(|cell| kit.cells.get(*cell).is_none_or(Vec::is_empty)) {
            let at = locate(text, &[Step::Key("cells".into())], Part::Key);
            return Err(LoadError { message: format!("there is no template for `{}`", cell.name()), at });
        }
        for (cell, variants) in &kit.cells {
            if let Some(index) = variants.iter().position(|variant| !cell.turns().contains(&variant.turns.len())) {
                let message = "`direct` has one turn, and every other cell from 2 to 5".into();
                return Err(error_at(text, &["cells", &cell.name()], index, message));
            }
        }
        match kit.verbs.iter().position(|verb| verb.id.is_empty() || verb.causes.is_none() || verb.on.is_none()) {
            Some(index) => Err(error_at(text, &["verbs"], index, "a verb needs `id`, `causes` and `on`".into())),
            None => Ok(kit),
        }
    }

    /// Once for each server that it suits. Simulated tools count as one server.
    pub(super) fn fit<'a>(&'a self, stock: &'a Stock) -> Vec<Fitted<'a>> {
        let Some(first) = self.tools.keys().next() else {
            return vec![Fitted { kit: self, server: None, roles: IndexMap::new() }];
        };
        let servers: indexmap::IndexSet<_> = stock.tools.iter().map(|tool| tool.server.as_deref()).collect();
        let on = |server: Option<&'a str>| {
            let tools = || stock.tools.iter().filter(move |tool| tool.server.as_deref() == server);
            let cast = |(name, role): (&'a String, &'a Role)| {
                let fits = tools().filter_map(|tool| Some((role.distance(tool)?, tool, role.arguments(tool)?)));
                let (_, tool, arguments) = fits.min_by_key(|(distance, ..)| *distance)?;
                Some((name.as_str(), (tool.name.as_str(), arguments)))
            };
            Fitted { kit: self, server, roles: self.tools.iter().filter_map(cast).collect() }
        };
        servers.into_iter().map(on).filter(|fitted| fitted.roles.contains_key(first.as_str())).collect()
    }
}

impl Role {
    /// `None` if the tool is for something else. `send` is the effect of a tool that declares none.
    fn distance(&self, tool: &Offered) -> Option<u8> {
        let has_effect = |list: &List<Effect>| tool.effect == Effect::default() || list.0.contains(&tool.effect);
        match &self.about {
            _ if !self.effect.as_ref().is_none_or(has_effect) => None,
            Some(Pattern(about)) if !about.is_match(&tool.name) => about.is_match(&tool.description).then_some(1),
            _ => Some(0),
        }
    }

    /// `None` unless the tool has every argument of the part, and requires no other.
    fn arguments<'a>(&'a self, tool: &'a Offered) -> Option<IndexMap<&'a str, &'a str>> {
        let mut found: IndexMap<&str, &str> = IndexMap::new();
        for (name, Pattern(pattern)) in &self.params {
            let mut free =
                tool.schema["properties"].as_object()?.keys().filter(|own| !found.values().any(|it| it == own));
            let own = free.find(|own| pattern.find(own).is_some_and(|part| part.len() == own.len()))?;
            found.insert(name, own);
        }
        let mut required = tool.schema["required"].as_array().into_iter().flatten();
        required.all(|name| found.values().any(|own| name == own)).then_some(found)
    }
}
