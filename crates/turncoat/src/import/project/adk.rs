//! Google ADK's agent config: `root_agent.yaml` and the files that it refers to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use turncoat_core::Label::{Private, Untrusted};
use turncoat_core::file::{Effect, Flow};

use super::files::{self, entries, fault, is_set, items, string, strings};
use super::{Agent, Draft, Server, Tool};

const MAX_NESTING: usize = 64;
const CONNECTIONS: [&str; 4] = [
    "/stdio_server_params",
    "/stdio_connection_params/server_params",
    "/streamable_http_connection_params",
    "/sse_connection_params",
];

/// An agent, or a workflow of agents, which has no model of its own.
#[derive(Clone, Default)]
struct Part {
    /// The agents that act first in it, and last.
    first: Vec<String>,
    last: Vec<String>,
    to_parent: bool,
    to_peers: bool,
}

struct Reader {
    draft: Draft,
    root: PathBuf,
    read: HashMap<PathBuf, Part>,
}

pub fn read(path: &Path) -> Result<Draft, String> {
    let root = files::folder(path);
    let draft = Draft { name: files::real_name(&root), flow: Flow::Chat, ..Draft::default() };
    let mut reader = Reader { draft, root, read: HashMap::new() };
    reader.file(path, 0)?;
    let mut draft = reader.draft;
    draft.guess("The agents share a session, so each reads the request and every message: `flow: chat`.");
    draft.guess("Anyone may write the request: `users: untrusted`.");
    Ok(draft)
}

impl Reader {
    fn file(&mut self, path: &Path, depth: usize) -> Result<Part, String> {
        let real = path.canonicalize().map_err(|error| fault(path, error))?;
        if let Some(part) = self.read.get(&real) {
            return Ok(part.clone());
        } else if depth > MAX_NESTING {
            return Err(fault(
                path,
                format_args!("agents refer to each other in a circle, or nest more than {MAX_NESTING} deep"),
            ));
        }
        let config = files::data(path)?;
        if !config["name"].is_string() {
            return Err(fault(path, "expected an ADK agent, with a `name` at the top"));
        }
        let class = config["agent_class"].as_str().unwrap_or("LlmAgent");
        let class = class.strip_prefix("google.adk.").and_then(|path| path.rsplit('.').next()).unwrap_or(class);
        let is_workflow = matches!(class, "SequentialAgent" | "ParallelAgent" | "LoopAgent");
        let own = if is_workflow { None } else { Some(self.agent(&config, class, path, depth)?) };
        let parts = items(&config["sub_agents"]).iter().map(|part| self.referred(part, path, depth));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let part = match own {
            Some(own) => self.lead(own, &parts),
            None => self.workflow(class, &parts),
        };
        if entries(&config).any(|(key, value)| key.ends_with("_callbacks") && is_set(value)) {
            self.draft.miss("What callbacks do. They are taken to stop nothing.");
        }
        self.read.insert(real, part.clone());
        Ok(part)
    }

    fn referred(&mut self, reference: &Value, from: &Path, depth: usize) -> Result<Part, String> {
        let file = reference["config_path"].as_str().or(reference.as_str());
        if let Some(path) = file.map(|file| files::folder(from).join(file)).filter(|path| path.is_file()) {
            return self.file(&path, depth + 1);
        }
        let stem = file.and_then(|file| Path::new(file).file_stem()?.to_str());
        let name =
            stem.or(reference["code"].as_str().and_then(|code| code.rsplit('.').next())).or(reference["name"].as_str());
        let name = self.draft.add_agent(name.unwrap_or_default(), Agent { unknown: true, ..Agent::default() });
        self.draft.miss(format!("The agent {name}, which is in Python or in a missing file, and any agents below it."));
        Ok(Part { first: vec![name.clone()], last: vec![name], to_parent: true, to_peers: true })
    }

    fn lead(&mut self, own: Part, parts: &[Part]) -> Part {
        for part in parts {
            self.draft.link(&own.first, &part.first);
            if part.to_parent {
                self.draft.link(&part.last, &own.first);
            }
            parts.iter().filter(|_| part.to_peers).for_each(|peer| self.draft.link(&part.last, &peer.first));
        }
        own
    }

    /// A team takes turns, so parallel agents come one after another too.
    fn workflow(&mut self, class: &str, parts: &[Part]) -> Part {
        parts.windows(2).for_each(|pair| self.draft.link(&pair[0].last, &pair[1].first));
        let (Some(first), Some(last)) = (parts.first(), parts.last()) else { return Part::default() };
        if class == "LoopAgent" {
            self.draft.link(&last.last, &first.first);
        }
        Part { first: first.first.clone(), last: last.last.clone(), ..Part::default() }
    }

    fn agent(&mut self, config: &Value, class: &str, path: &Path, depth: usize) -> Result<Part, String> {
        // The schema requires an instruction, so a file without one is some other loader's.
        let unknown = !matches!(class, "LlmAgent" | "Agent") || config.get("instruction").is_none();
        let agent = Agent { prompt: string(&config["instruction"]), unknown, ..Agent::default() };
        let own = vec![self.draft.add_agent(&string(&config["name"]), agent)];
        if unknown {
            self.draft.miss(format!("What {} does, since it is no plain LlmAgent with an `instruction`.", own[0]));
        }
        // A callback can add tools to a request.
        self.draft.agents[&own[0]].unknown |=
            is_set(&config["before_model_callbacks"]) || is_set(&config["code_executor"]);
        for entry in items(&config["tools"]) {
            let written = entry["name"].as_str().or(entry.as_str()).unwrap_or_default();
            let last = written.rsplit('.').next().unwrap_or_default();
            match if written.starts_with("google.adk.") { last } else { written } {
                "AgentTool" => {
                    let called = self.referred(&entry["args"]["agent"], path, depth)?;
                    self.draft.link(&own, &called.first);
                    self.draft.link(&called.last, &own);
                }
                "McpToolset" | "MCPToolset" => self.toolset(&own[0], &entry["args"]),
                "transfer_to_agent" => {}
                name => {
                    let wrapped = entry["args"]["func"].as_str().and_then(|path| path.rsplit('.').next());
                    let tool = self.built_in(name).unwrap_or_else(Tool::guessed);
                    let name = self.draft.add_tool(wrapped.unwrap_or(last), tool);
                    self.draft.agents[&own[0]].tools.push(name);
                }
            }
        }
        let may = |key: &str| !is_set(&config[key]);
        let (to_parent, to_peers) = (may("disallow_transfer_to_parent"), may("disallow_transfer_to_peers"));
        Ok(Part { first: own.clone(), last: own, to_parent, to_peers })
    }

    fn toolset(&mut self, agent: &String, args: &Value) {
        let server = CONNECTIONS.iter().find_map(|key| Server::read(args.pointer(key)?, &self.root));
        let Some(server) = server else {
            self.draft.agents[agent].unknown = true;
            return self.draft.miss(format!("The server of an McpToolset of {agent}."));
        };
        let only = Some(strings(&args["tool_filter"])).filter(|names| !names.is_empty());
        let name = self.draft.add_server(&server.likely_name(), Server { only, ..server });
        self.draft.agents[agent].servers.push(name);
    }

    fn built_in(&mut self, name: &str) -> Option<Tool> {
        let (effect, output): (_, &[_]) = match name {
            "google_search" | "url_context" | "enterprise_web_search" | "google_maps_grounding" => {
                self.draft
                    .miss(format!("The calls of {name}. The model's provider makes them, so no guard can stop one."));
                return Some(Tool {
                    guess: Some("it runs at the provider".into()),
                    ..Tool::known(Effect::Send, &[Untrusted], json!({}))
                });
            }
            "load_memory" | "preload_memory" | "load_artifacts" => (Effect::Read, &[Untrusted, Private]),
            "get_user_choice" => (Effect::Read, &[Untrusted]),
            "exit_loop" => (Effect::Read, &[]),
            _ => return None,
        };
        Some(Tool::known(effect, output, json!({})))
    }
}
