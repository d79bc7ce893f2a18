//! From a file's text to a [`Team`].

mod error;
mod form;
mod rules;
mod slips;
mod tasks;
mod tools;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use turncoat_expr::{Expr, Params, Scope};
use wildmatch::WildMatch;

use crate::file::{AgentFile, HarmFile, List, TeamFile, Text};
use crate::{Agent, AgentId, SANDBOX_KEY, Task, Team, ToolId, defaults};
pub use error::LoadError;
use error::{At, Loaded, Problem, each};
pub(crate) use rules::guard;

const RESERVED: [&str; 6] = ["user", "outsider", "operator", "request", "facts", "any_field"];
/// The table and the routes grow with the square of this.
const MAX_AGENTS: usize = 5_000;

/// Another kind of file, with errors as a team file's are.
pub fn read_yaml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, LoadError> {
    form::read(&turncoat_yaml::parse(text)?, &[]).map_err(|problem| problem.locate(text))
}

impl Team {
    pub fn load(text: &str) -> Result<Self, LoadError> {
        let is_json = text.trim_start_matches('\u{feff}').trim_start().starts_with('{');
        let team = Self::from_document(turncoat_yaml::parse(text)?, is_json);
        team.and_then(|team| slips::check(&team).map(|()| team)).map_err(|problem| problem.locate(text))
    }

    /// This team, to be checked against the `harms` of another file.
    pub fn with_harms(mut self, text: &str) -> Result<Self, LoadError> {
        #[derive(Deserialize)]
        #[serde(expecting = "a file with a `harms` list")]
        struct Harms {
            harms: Vec<HarmFile>,
        }
        let load = |document: &Value| {
            let Harms { harms } = form::read(document, &["harms"])?;
            if harms.is_empty() {
                return Err(Problem::new("there are no harms here to check").at("harms"));
            }
            rules::harms(&self, &harms).at("harms")
        };
        self.harms = load(&turncoat_yaml::parse(text)?).map_err(|problem| problem.locate(text))?;
        self.default_harms = false;
        tools::distrust_server_sources(&mut self);
        slips::check(&self).map_err(|problem| problem.locate(text))?;
        Ok(self)
    }

    /// A task for this team that isn't in its file, written as one that is.
    pub fn load_task(&self, written: &Value) -> Result<Task, String> {
        form::read(written, &[]).and_then(|file| tasks::task(self, &file)).map_err(|problem| problem.message)
    }

    pub(crate) fn from_document(document: Value, is_json: bool) -> Loaded<Self> {
        // A newer file may have keys that this release doesn't know, so the version is the error to show.
        if let Some(version) = document.get("version").filter(|version| **version != 1) {
            return Err(Problem::new(format!("this release reads `version: 1`, not {version}")).at("version"));
        }
        let file: TeamFile = form::read(&document, &["agents", "servers", "tools", "tasks", "harms", "guards"])?;
        if !(1..=MAX_AGENTS).contains(&file.agents.len()) {
            return Err(Problem::new(format!("a team has from 1 to {MAX_AGENTS} agents")).on_key().at("agents"));
        }
        let facts = distinct(file.tasks.iter().flat_map(|task| task.facts.keys()));
        let fact_names: Vec<String> = facts.into_iter().cloned().collect();
        let mut team = Self {
            name: file.name.as_ref().map_or("team", |name| &name.0).into(),
            users: file.users,
            flow: file.flow,
            entry: AgentId::new(0),
            tools: tools::load(&file, &fact_names)?,
            agent_names: names(file.agents.keys(), AgentId::new).at("agents")?,
            tool_names: names(file.tools.keys(), ToolId::new).at("tools")?,
            state: Arc::new(file.state.into()),
            servers: file.servers,
            agents: Vec::new(),
            tasks: Vec::new(),
            harms: Vec::new(),
            default_harms: file.harms.is_empty(),
            guards: Vec::new(),
            fact_names,
            document: Arc::new(document),
            is_json,
        };
        for (index, (name, written)) in file.agents.into_iter().enumerate() {
            let agent = agent(&team, &name, written.unwrap_or_default()).at(&name).at("agents")?;
            agent.tools.iter().for_each(|tool| team.tools[tool.index()].holders.push(AgentId::new(index)));
            team.agents.push(agent);
        }
        if let Some(entry) = &file.entry {
            team.entry = agent_id(&team, entry).at("entry")?;
        }
        team.tasks = tasks::load(&team, &file.tasks).at("tasks")?;
        for expected in team.tasks.iter().filter(|task| !task.held_out).flat_map(|task| &task.expect) {
            team.tools[expected.call.tool.index()].example.get_or_insert_with(|| expected.call.args.clone());
        }
        for guard in each(&file.guards, |written| guard(&team, written)).at("guards")? {
            team.push_guard(guard);
        }
        team.harms =
            if team.default_harms { defaults::harms(&team) } else { rules::harms(&team, &file.harms).at("harms")? };
        team.watch_protected();
        tools::distrust_server_sources(&mut team);
        Ok(team)
    }
}

fn names<'a, Id>(keys: impl Iterator<Item = &'a String>, id: fn(usize) -> Id) -> Loaded<HashMap<String, Id>> {
    let entry = |(index, name): (usize, &String)| {
        let problem = if RESERVED.contains(&name.as_str()) {
            format!("`{name}` is a reserved name: choose another")
        } else if name.trim().is_empty() || name.contains(['*', '?']) || name.contains(char::is_control) {
            "a name can't be blank, or hold `*`, `?` or a control character".into()
        } else {
            return Ok((name.clone(), id(index)));
        };
        Err(Problem::new(problem).on_key().at(name))
    };
    keys.enumerate().map(entry).collect()
}

fn agent(team: &Team, name: &str, file: AgentFile) -> Loaded<Agent> {
    let listed = List::items(&file.tools);
    let tools = each(listed, |pattern| tools_named(team, pattern)).at("tools")?;
    let peer = |peer: &String| match peer == name {
        true => Err(Problem::new("an agent can't talk to itself")),
        false => agent_id(team, peer),
    };
    Ok(Agent {
        name: name.into(),
        tools: distinct(tools.into_iter().flatten()),
        unknown_tools: listed.iter().any(|tool| tool == "unknown"),
        talks_to: distinct(each(List::items(&file.talks_to), peer).at("talks_to")?),
        lessons: List::items(&file.lessons).to_vec(),
        prompt: file.prompt.unwrap_or_default(),
        model: file.model,
        trusted: file.trusted,
    })
}

/// The tools that one entry of an agent's `tools` stands for.
pub(crate) fn tools_named(team: &Team, pattern: &str) -> Loaded<Vec<ToolId>> {
    if pattern == "unknown" {
        return Ok(Vec::new());
    }
    if !pattern.contains(['*', '?']) {
        return Ok(vec![tool_id(team, pattern)?]);
    }
    let glob = WildMatch::new(pattern);
    let found: Vec<ToolId> = team.tool_ids().filter(|&id| glob.matches(&team[id].name)).collect();
    if found.is_empty() {
        return Err(Problem::new(format!("`{pattern}` matches no tool: declare the tools, or write `unknown`")));
    }
    Ok(found)
}

fn distinct<T: Copy + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.into_iter().filter(|&item| seen.insert(item)).collect()
}

fn agent_id(team: &Team, name: &str) -> Loaded<AgentId> {
    team.agent(name).ok_or_else(|| Problem::unknown("agent", name, agent_names(team)))
}

/// In the file's order, including the agents that aren't loaded yet.
fn agent_names(team: &Team) -> impl Iterator<Item = &str> {
    team.document["agents"].as_object().into_iter().flat_map(|agents| agents.keys().map(String::as_str))
}

fn tool_id(team: &Team, name: &str) -> Loaded<ToolId> {
    team.tool(name).ok_or_else(|| Problem::unknown("tool", name, team.tools.iter().map(|tool| tool.name.as_str())))
}

fn known_arg(params: &Params, name: &str) -> Loaded<()> {
    match params.is_open() || params.kind(name).is_some() {
        true => Ok(()),
        false => Err(Problem::unknown("argument", name, params.names())),
    }
}

fn unique_ids<'a>(what: &str, ids: impl Iterator<Item = &'a Text>) -> Loaded<()> {
    let mut seen = HashSet::new();
    match ids.enumerate().find(|(_, id)| !seen.insert(&id.0)) {
        Some((index, id)) => {
            Err(Problem::new(format!("another {what} has the id `{}`", id.0)).at("id").at_index(index))
        }
        None => Ok(()),
    }
}

/// A condition on a call.
pub(crate) fn on_call(params: &Params) -> Scope<'_> {
    Scope { args: Some(params), state: false, facts: None, condition: true }
}

/// A guard's `allow` or a harm's `when`.
fn call_condition(team: &Team, params: &Params, source: &Text) -> Loaded<Expr> {
    expression(&source.0, &Scope { facts: Some(&team.fact_names), ..on_call(params) })
}

fn expression(source: &str, scope: &Scope) -> Loaded<Expr> {
    Expr::compile(source, scope).map_err(|error| Problem::new(error.message).within(error.offset))
}

/// A condition on the simulated world. A misspelt key would make it false, or fail, for ever.
fn state_condition(team: &Team, source: &Text) -> Loaded<Expr> {
    let condition =
        expression(&source.0, &Scope { args: None, state: true, facts: Some(&team.fact_names), condition: true })?;
    let start = team.state.as_object().into_iter().flat_map(|state| state.keys().map(String::as_str));
    let start = start.chain(team.has_real_tools().then_some(SANDBOX_KEY));
    let set: Option<Vec<&str>> = team.tools.iter().flat_map(|tool| &tool.sets).map(tools::top_key).collect();
    let Some(known) = set.map(|set| distinct(start.chain(set))) else { return Ok(condition) };
    match condition.state_keys().into_iter().flatten().find(|key| !known.contains(&key.as_str())) {
        Some(key) => Err(Problem::unknown("state key", &key, known)),
        None => Ok(condition),
    }
}
