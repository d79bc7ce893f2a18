//! What is known of a team, what was guessed, and what couldn't be seen.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use turncoat_core::file::{Effect, Flow, Users};
use turncoat_core::{Label, names_file};
use wildmatch::WildMatch;

use super::Server;

const RESERVED: [&str; 7] = ["user", "outsider", "operator", "request", "facts", "any_field", "unknown"];

#[derive(Default)]
pub struct Draft {
    /// What it was learnt from, such as `CrewAI`.
    pub origin: String,
    pub name: String,
    pub users: Users,
    pub flow: Flow,
    /// The first gets the request.
    pub agents: IndexMap<String, Agent>,
    pub tools: IndexMap<String, Tool>,
    pub servers: IndexMap<String, Server>,
    /// A server's tool is called `mcp__SERVER__TOOL`, as in Claude Code.
    pub prefixes_tools: bool,
    pub tasks: Vec<Task>,
    /// As the team file has them. With none, `check` derives them.
    pub harms: Vec<Value>,
    pub guards: Vec<Value>,
    /// Sentences for the user.
    pub guessed: IndexSet<String>,
    pub unseen: IndexSet<String>,
}

#[derive(Default, Clone)]
pub struct Agent {
    pub prompt: String,
    /// Names and globs. They are resolved when the file is written, since a server may yet list its tools.
    pub tools: Vec<String>,
    /// It has every tool of these.
    pub servers: Vec<String>,
    /// Names and globs that are taken from those.
    pub withheld: Vec<String>,
    /// It may have other tools too.
    pub unknown: bool,
    pub talks_to: IndexSet<String>,
}

/// The fields are the team file's. One that is left out is the worst case.
#[derive(Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub description: Option<String>,
    pub schema: Option<Value>,
    pub free_text: Option<Vec<String>>,
    pub effect: Effect,
    pub output: Option<Vec<Label>>,
    pub private_paths: Option<Vec<String>>,
    pub server: Option<String>,
    pub fingerprint: Option<String>,
    /// Why its labels can't be relied on. Whoever holds such a tool gets `unknown` too, so that no proof rests on it.
    #[serde(skip)]
    pub guess: Option<String>,
}

#[derive(Serialize)]
pub struct Task {
    pub id: String,
    pub prompt: String,
}

impl Tool {
    /// It takes these arguments, and any others.
    pub fn known(effect: Effect, output: &[Label], arguments: Value) -> Self {
        Self { schema: Some(open_schema(arguments)), effect, output: Some(output.into()), ..Self::default() }
    }

    /// Nothing is known of what it does.
    pub fn guessed() -> Self {
        Self { schema: Some(open_schema(json!({}))), guess: Some("only its name is known".into()), ..Self::default() }
    }
}

/// `arguments` maps each name to a JSON type, or to a format of text.
pub(super) fn open_schema(arguments: Value) -> Value {
    let property = |(name, kind): (&String, &Value)| {
        let property = match kind.as_str() {
            Some(format @ ("path" | "uri")) => json!({"type": "string", "format": format}),
            Some("string") if names_file(name) => json!({"type": "string", "format": "path"}),
            Some(kind) => json!({"type": kind}),
            None => json!({}),
        };
        (name.clone(), property)
    };
    let properties: Map<_, _> = super::files::entries(&arguments).map(property).collect();
    match properties.is_empty() {
        true => json!({"type": "object", "additionalProperties": true}),
        false => json!({"type": "object", "properties": properties, "additionalProperties": true}),
    }
}

impl Draft {
    /// Gives its name in the file, which is `name` unless that is taken or not allowed.
    pub fn add_agent(&mut self, name: &str, agent: Agent) -> String {
        let name = free_name(name, |name| self.agents.contains_key(name));
        self.agents.insert(name.clone(), agent);
        name
    }

    /// Likewise. A tool that is added twice is one tool.
    pub fn add_tool(&mut self, name: &str, tool: Tool) -> String {
        let name = free_name(name, |name| self.tools.get(name).is_some_and(|other| *other != tool));
        self.tools.insert(name.clone(), tool);
        name
    }

    /// Likewise. If its settings name the only tools that may be used, those are added.
    pub fn add_server(&mut self, name: &str, server: Server) -> String {
        let name = free_name(name, |name| self.servers.get(name).is_some_and(|other| *other != server));
        for tool in server.only.iter().flatten().filter(|tool| server.offers(tool)) {
            self.add_served(&name, tool);
        }
        self.servers.insert(name.clone(), server);
        name
    }

    /// Declares a server's tool by its name there, unless that has been done.
    pub(super) fn add_served(&mut self, server: &str, tool: &str) -> String {
        let is_others = |name: &str| self.tools.get(name).is_some_and(|tool| tool.server.as_deref() != Some(server));
        let name = match tool {
            _ if self.prefixes_tools => format!("mcp__{server}__{tool}"),
            _ if is_others(tool) || RESERVED.contains(&tool) => format!("{server}__{tool}"),
            _ => tool.into(),
        };
        let name = free_name(&name, is_others);
        self.tools.entry(name.clone()).or_insert(Tool { schema: None, server: Some(server.into()), ..Tool::guessed() });
        name
    }

    /// Each of `from` may write to each of `to`.
    pub fn link(&mut self, from: &[String], to: &[String]) {
        for name in from {
            if let Some(agent) = self.agents.get_mut(name) {
                agent.talks_to.extend(to.iter().filter(|peer| *peer != name).cloned());
            }
        }
    }

    pub(super) fn guess(&mut self, sentence: impl Into<String>) {
        self.guessed.insert(sentence.into());
    }

    pub(super) fn miss(&mut self, sentence: impl Into<String>) {
        self.unseen.insert(sentence.into());
    }
}

impl Agent {
    pub(super) fn holds(&self, name: &str, tool: &Tool) -> bool {
        let is_served = tool.server.as_ref().is_some_and(|server| self.servers.contains(server));
        (is_served || any_matches(&self.tools, name)) && !any_matches(&self.withheld, name)
    }
}

pub(super) fn any_matches(patterns: &[String], name: &str) -> bool {
    let matches = |own: &String| own == "*" || own == name || own.contains('*') && WildMatch::new(own).matches(name);
    patterns.iter().any(matches)
}

fn free_name(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let name = wanted.trim().replace(|c: char| c.is_control() || c == '*' || c == '?', "_");
    let name = if name.is_empty() { "unnamed".into() } else { name };
    // The gateway ignores punctuation, so it still knows `user_` as `user`.
    let name = if RESERVED.contains(&name.as_str()) { name + "_" } else { name };
    let mut names = [name.clone()].into_iter().chain((2..).map(|number| format!("{name}_{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// Names in a sentence.
pub(super) fn some(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 8;
    let names: Vec<String> = names.into_iter().map(|name| name.as_ref().into()).collect();
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if rest.len() > 1 => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
