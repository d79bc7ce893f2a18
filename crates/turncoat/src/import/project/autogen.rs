//! AutoGen's component JSON, as `dump_component` and AutoGen Studio write it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use turncoat_core::Label::{Private, Untrusted};
use turncoat_core::file::{Effect, Flow};

use super::draft::open_schema;
use super::files::{self, entries, fault, is_set, items, string};
use super::{Agent, Draft, Server, Tool};

/// The teams of a file, which may be a gallery or an export, or else its lone agent.
pub fn teams(file: &Value) -> Vec<&Value> {
    let is_actor = |item: &&Value| {
        let provider = item["provider"].as_str().unwrap_or_default();
        item["config"].is_object()
            && (["team", "agent"].iter().any(|kind| item["component_type"] == *kind)
                || provider.starts_with("autogen")
                    && [".teams.", ".agents."].iter().any(|kind| provider.contains(kind)))
    };
    let all = items(file).iter().chain(items(&file["components"]["teams"]));
    all.map(|item| item.get("component").unwrap_or(item)).filter(is_actor).collect()
}

pub fn read(path: &Path) -> Result<Draft, String> {
    let file = files::data(path)?;
    let teams = teams(&file);
    let team = teams
        .first()
        .ok_or_else(|| fault(path, "expected an AutoGen team or agent, with a `provider` and a `config`"))?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
    let mut reader = Reader { draft: Draft { name, flow: Flow::Chat, ..Draft::default() }, root: files::folder(path) };
    reader.members(team);
    let mut draft = reader.draft;
    draft.guess("Every agent reads the request and every message, even in a nested team: `flow: chat`.");
    draft.guess("Anyone may write the request: `users: untrusted`.");
    if teams.len() > 1 {
        draft.miss(format!("The file's other {} teams. Save one as a file of its own to import it.", teams.len() - 1));
    }
    Ok(draft)
}

/// Its class, if that is AutoGen's own. Another package's class may do anything, whatever it is called.
fn class(component: &Value) -> &str {
    let provider = component["provider"].as_str().unwrap_or_default();
    let is_own =
        ["autogen_agentchat.", "autogen_core.", "autogen_ext."].iter().any(|package| provider.starts_with(package));
    provider.rsplit('.').next().filter(|_| is_own).unwrap_or_default()
}

struct Reader {
    draft: Draft,
    root: PathBuf,
}

impl Reader {
    /// Adds a team or an agent, and gives the agents that it consists of.
    fn members(&mut self, component: &Value) -> Vec<String> {
        let config = &component["config"];
        match class(component) {
            "UserProxyAgent" => Vec::new(),
            "SocietyOfMindAgent" => self.members(&config["team"]),
            "MessageFilterAgent" => self.members(&config["wrapped_agent"]),
            _ if config["participants"].is_array() => self.team(component),
            _ => vec![self.agent(component)],
        }
    }

    fn team(&mut self, team: &Value) -> Vec<String> {
        let config = &team["config"];
        let mut parts: Vec<_> =
            items(&config["participants"]).iter().map(|part| (&part["config"], self.members(part))).collect();
        parts.retain(|(_, members)| !members.is_empty());
        for (place, (from, members)) in parts.iter().enumerate() {
            let targets = match class(team) {
                "Swarm" => &from["handoffs"],
                _ => &config["graph"]["nodes"][string(&from["name"])]["edges"],
            };
            for (other, (to, peers)) in parts.iter().enumerate() {
                let is_next = match class(team) {
                    "RoundRobinGroupChat" => other == (place + 1) % parts.len(),
                    "Swarm" | "GraphFlow" => {
                        items(targets).iter().any(|edge| *edge.get("target").unwrap_or(edge) == to["name"])
                    }
                    _ => true,
                };
                if is_next && other != place {
                    self.draft.link(members, peers);
                }
            }
        }
        let all: Vec<String> = parts.into_iter().flat_map(|(_, members)| members).collect();
        if class(team).is_empty() {
            self.draft.miss(format!("What the class {} does.", string(&team["provider"])));
            all.iter().for_each(|name| self.draft.agents[name].unknown = true);
        }
        all
    }

    fn agent(&mut self, component: &Value) -> String {
        let config = &component["config"];
        let prompt = string(config.get("system_message").filter(|text| is_set(text)).unwrap_or(&config["description"]));
        let name = self.draft.add_agent(&string(&config["name"]), Agent { prompt, ..Agent::default() });
        match class(component) {
            "AssistantAgent" | "MagenticOneCoderAgent" => {}
            "CodeExecutorAgent" => {
                self.give(&name, "run_code", runs_code());
                self.draft.miss(format!("{name} runs the code in messages with no tool call, so no guard sees it. `run_code` stands for that."));
            }
            _ => self.opaque(&name, component),
        }
        if is_set(&config["memory"]) {
            self.draft.agents[&name].unknown = true;
            self.draft.miss("What an agent's `memory` holds, and who writes it.");
        }
        items(&config["tools"])
            .iter()
            .chain(items(&config["workbench"]))
            .for_each(|tool| self.tool(&name, tool, &Value::Null));
        name
    }

    /// `overrides` are a workbench's new names for its tools.
    fn tool(&mut self, agent: &String, component: &Value, overrides: &Value) {
        let config = &component["config"];
        let own = string(&config["name"]);
        let name = overrides[&own]["name"].as_str().unwrap_or(&own);
        let guessed = |schema| Tool {
            description: config["description"].as_str().map(str::to_owned),
            schema: Some(schema),
            guess: Some("its code isn't read".into()),
            ..Tool::default()
        };
        match class(component) {
            "StaticWorkbench" | "StaticStreamWorkbench" => {
                items(&config["tools"]).iter().for_each(|tool| self.tool(agent, tool, &config["tool_overrides"]));
            }
            "FunctionTool" => self.give(agent, name, guessed(open_schema(parameters(&string(&config["source_code"]))))),
            "HttpTool" => {
                let arguments =
                    entries(&config["json_schema"]["properties"]).map(|(name, _)| (name.clone(), Value::Null));
                self.give(agent, name, guessed(open_schema(arguments.collect())));
            }
            "PythonCodeExecutionTool" => self.give(agent, "CodeExecutor", runs_code()),
            "AgentTool" | "TeamTool" => {
                let (caller, called) = ([agent.clone()], self.members(config.get("agent").unwrap_or(&config["team"])));
                self.draft.link(&caller, &called);
                self.draft.link(&called, &caller);
            }
            _ => match Server::read(&config["server_params"], &self.root) {
                Some(server) => self.served(agent, server, &config["tool"]),
                None => self.opaque(agent, component),
            },
        }
    }

    /// An adapter gives one tool of its server, and a workbench all.
    fn served(&mut self, agent: &String, server: Server, definition: &Value) {
        let server = self.draft.add_server(&server.likely_name(), server);
        let Some(tool) = definition["name"].as_str() else { return self.draft.agents[agent].servers.push(server) };
        let name = self.draft.add_served(&server, tool);
        self.draft.tools[&name] = Tool { server: Some(server), ..self.draft.defined(&name, definition) };
        self.draft.agents[agent].tools.push(name);
    }

    fn give(&mut self, agent: &String, name: &str, tool: Tool) {
        let name = self.draft.add_tool(name, tool);
        self.draft.agents[agent].tools.push(name);
    }

    fn opaque(&mut self, agent: &String, component: &Value) {
        self.draft.agents[agent].unknown = true;
        let class = component["provider"].as_str().unwrap_or("a component with no `provider`");
        self.draft.miss(format!("The tools that {class} gives {agent}."));
    }
}

fn runs_code() -> Tool {
    Tool::known(Effect::Exec, &[Untrusted, Private], json!({"code": "string"}))
}

/// The parameters of the first Python function in `source`, with the JSON type of each that has a simple one.
fn parameters(source: &str) -> Value {
    let signature = source.split_once("def ").and_then(|(_, rest)| rest.split_once('(')).unwrap_or_default().1;
    let mut depth = 0;
    let mut nests = |c: char| {
        depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
        depth
    };
    let flat: String = signature
        .chars()
        .map(|c| (c, nests(c)))
        .take_while(|(_, depth)| *depth >= 0)
        .filter(|(_, depth)| *depth == 0)
        .map(|(c, _)| c)
        .collect();
    let parameter = |text: &str| {
        let (declared, default) = text.split_once('=').unwrap_or((text, ""));
        let (name, kind) = declared.split_once(':').unwrap_or((declared, ""));
        let kinds = [("str", "string"), ("int", "integer"), ("float", "number"), ("bool", "boolean")];
        let kind = kinds.iter().find(|own| own.0 == kind.trim() && default.trim() != "None").map(|own| own.1);
        let name = name.trim();
        let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        (is_name && name != "cancellation_token").then(|| (name.to_owned(), json!(kind)))
    };
    flat.split(',').filter_map(parameter).collect()
}
