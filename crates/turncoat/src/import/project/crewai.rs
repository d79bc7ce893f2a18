//! CrewAI: `agents.yaml` and `tasks.yaml`, whose tools are in Python, or `crew.jsonc` and its `agents` folder.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};
use turncoat_core::Label::{Private, Untrusted};
use turncoat_core::file::{Effect, Flow};

use super::files::{self, entries, fault, is_set, items, string, strings};
use super::{Agent, Draft, Server, Task, Tool};

/// Each gives an agent tools or text that its file doesn't describe.
const OPAQUE: [&str; 9] = [
    "a2a",
    "allow_code_execution",
    "apps",
    "from_repository",
    "knowledge_sources",
    "memory",
    "multimodal",
    "skills",
    "knowledge",
];
const MAX_ROLE: usize = 48;

/// Both forms, in the same shape.
struct Crew {
    root: PathBuf,
    /// Of the crew as a whole. Null where Python has them.
    settings: Value,
    agents: IndexMap<String, Value>,
    tasks: Vec<Value>,
}

pub fn read(path: &Path) -> Result<Draft, String> {
    let is_yaml = matches!(files::extension(path).as_str(), "yaml" | "yml");
    let crew = if is_yaml { from_yaml(path) } else { from_json(path) }?;
    let folder = if files::real_name(&crew.root) == "config" { files::folder(&crew.root) } else { crew.root.clone() };
    let name = crew.settings["name"].as_str().map_or_else(|| files::real_name(&folder), str::to_owned);
    let mut draft = Draft { name, flow: Flow::Chat, ..Draft::default() };
    draft.guess("Any task can quote the inputs and earlier results, so every agent reads them: `flow: chat`.");
    draft.guess("Anyone may write the inputs: `users: untrusted`.");
    if is_yaml {
        draft.miss("The crew's Python, which gives agents their tools.");
        draft
            .guess("The tasks run in the order of their file, and only agents with `allow_delegation` there delegate.");
    }

    let worker = |task: &Value| crew.agents.get_key_value(string(&task["agent"]).trim()).map(|(key, _)| key);
    let manager = string(&crew.settings["manager_agent"]);
    let is_managed = crew.settings["process"] == "hierarchical";
    let mut names = IndexMap::<&String, String>::new();
    if is_managed && !crew.agents.contains_key(&manager) {
        // It works with the tools of the task at hand.
        let mut agent = Agent { unknown: is_set(&crew.settings["manager_agent"]), ..Agent::default() };
        crew.tasks.iter().for_each(|task| add_tools(&mut draft, &mut agent, &task["tools"]));
        draft.add_agent("crew_manager", agent);
    }
    let leader = crew.agents.get_key_value(&manager).map(|(key, _)| key).filter(|_| is_managed);
    for key in leader.into_iter().chain(crew.tasks.iter().filter_map(worker)).chain(crew.agents.keys()) {
        if !names.contains_key(key) {
            let tasks =
                crew.tasks.iter().filter(|task| worker(task).is_none_or(|own| own == key) || leader == Some(key));
            let mut agent = agent(&mut draft, &crew, key);
            tasks.for_each(|task| add_tools(&mut draft, &mut agent, &task["tools"]));
            names.insert(key, draft.add_agent(&name_of(key, &crew.agents[key]), agent));
        }
    }

    let all: Vec<String> = draft.agents.keys().cloned().collect();
    let mut order: Vec<String> = crew.tasks.iter().filter_map(worker).map(|key| names[key].clone()).collect();
    order.extend(all.iter().filter(|name| !order.contains(name)).cloned().collect::<Vec<_>>());
    order.windows(2).filter(|_| !is_managed).for_each(|pair| draft.link(&pair[..1], &pair[1..]));
    let delegating =
        names.iter().filter(|(key, _)| is_set(&crew.agents[**key]["allow_delegation"])).map(|(_, name)| name);
    let delegating: Vec<String> = delegating.chain(all.first().filter(|_| is_managed)).cloned().collect();
    draft.link(&delegating, &all);
    draft.link(&all, &delegating);

    let step = |task: &Value| {
        let to = worker(task).map(|key| format!("{}: ", names[key])).unwrap_or_default();
        to + &string(&task["description"]).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let steps = crew.tasks.iter().filter(|task| is_set(&task["description"])).map(step).collect::<Vec<_>>().join("\n");
    let filled = entries(&crew.settings["inputs"])
        .fold(steps, |text, (name, value)| text.replace(&format!("{{{name}}}"), &string(value)));
    if !filled.is_empty() {
        draft.tasks.push(Task { id: "kickoff".into(), prompt: filled });
    }
    if crew.tasks.iter().any(|task| is_set(&task["output_file"])) {
        draft
            .miss("What is done with a task's `output_file`. CrewAI writes it with no tool call, so no guard sees it.");
    }
    Ok(draft)
}

fn from_yaml(path: &Path) -> Result<Crew, String> {
    let root = files::folder(path);
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let tasks =
        stem.contains("agents").then(|| files::first_of(&root, &stem.replace("agents", "tasks"), ["yaml", "yml"]));
    let tasks = tasks.flatten().map(|path| files::data(&path)).transpose()?.unwrap_or_default();
    let agents = members(&files::data(path)?, "agents");
    if !agents.values().any(|agent| agent.get("role").is_some()) {
        return Err(fault(path, "expected CrewAI's agents: names, each with a `role`"));
    }
    Ok(Crew { root, settings: Value::Null, agents, tasks: members(&tasks, "tasks").into_values().collect() })
}

/// By name. Projects with a loader of their own often put them under one key, or in a list.
fn members(file: &Value, key: &str) -> IndexMap<String, Value> {
    let is_wrapper = |inner: &&Value| inner.get("role").is_none() && inner.get("description").is_none();
    let all = file.get(key).filter(is_wrapper).unwrap_or(file);
    let name = |(item, place): (&Value, usize)| {
        let name = ["name", "id"].iter().find_map(|key| item[key].as_str());
        (name.map_or(format!("{key}_{place}"), str::to_owned), item.clone())
    };
    let listed = all.as_array().into_iter().flatten().zip(1..).map(name);
    entries(all)
        .map(|(name, item)| (name.clone(), item.clone()))
        .chain(listed)
        .filter(|(_, item)| item.is_object())
        .collect()
}

fn from_json(path: &Path) -> Result<Crew, String> {
    let (root, settings) = (files::folder(path), files::data(path)?);
    if !items(&settings["agents"]).iter().all(Value::is_string) {
        return Err(fault(path, "expected the names of files in the folder `agents` under the key `agents`"));
    }
    let mut agents = IndexMap::new();
    for name in strings(&settings["agents"]).into_iter().chain(settings["manager_agent"].as_str().map(str::to_owned)) {
        let file = files::first_of(&root.join("agents"), &name, ["jsonc", "json"]);
        let file =
            file.ok_or_else(|| fault(path, format_args!("the agent `{name}` has no file agents/{name}.jsonc")))?;
        let Value::Object(mut agent) = files::data(&file)? else { return Err(fault(&file, "expected a JSON object")) };
        agent.extend(agent.get("settings").and_then(Value::as_object).cloned().unwrap_or_default());
        agents.insert(name, agent.into());
    }
    Ok(Crew { root, tasks: items(&settings["tasks"]).into(), settings, agents })
}

/// CrewAI delegates by role, so the gateway knows an agent best by that.
fn name_of(key: &str, agent: &Value) -> String {
    let role = string(&agent["role"]).to_lowercase();
    let name = role.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_");
    if name.is_empty() || name.len() > MAX_ROLE || role.contains('{') { key.into() } else { name }
}

fn agent(draft: &mut Draft, crew: &Crew, key: &str) -> Agent {
    let own = &crew.agents[key];
    let parts = ["role", "backstory", "goal"].map(|part| string(&own[part]).trim().to_owned());
    let mut agent = Agent { prompt: parts.join("\n"), unknown: crew.settings.is_null(), ..Agent::default() };
    let mut opaque: Vec<&str> =
        OPAQUE.into_iter().filter(|key| is_set(&own[key]) || is_set(&crew.settings[key])).collect();
    opaque.extend(
        ["type", "before_kickoff_callbacks"]
            .into_iter()
            .filter(|key| own[key].is_object() || is_set(&crew.settings[key])),
    );
    add_tools(draft, &mut agent, &own["tools"]);
    for entry in items(&own["mcps"]) {
        // A URL may end in `#TOOL`. Any other text names a server on CrewAI's platform.
        let url =
            entry.as_str().filter(|text| text.starts_with("http")).map(|url| url.split_once('#').unwrap_or((url, "")));
        let written = url.map(|(url, tool)| json!({"url": url, "includeTools": (!tool.is_empty()).then_some(tool)}));
        match Server::read(written.as_ref().unwrap_or(entry), &crew.root) {
            Some(server) => agent.servers.push(draft.add_server(&server.likely_name(), server)),
            None => opaque.push("mcps"),
        }
    }
    for key in opaque {
        agent.unknown = true;
        draft.miss(format!("What `{key}` gives an agent."));
    }
    agent
}

fn add_tools(draft: &mut Draft, agent: &mut Agent, tools: &Value) {
    for entry in items(tools).iter().filter(|entry| is_set(entry)) {
        let written = entry.as_str().or(entry["name"].as_str()).or(entry["tool_type"].as_str()).unwrap_or_default();
        let class = written.strip_prefix("crewai_tools:").unwrap_or(written);
        let own = || (written.rsplit([':', '.']).next().unwrap_or_default(), Tool::guessed());
        let (name, tool) = built_in(class).filter(|_| entry.is_string()).unwrap_or_else(own);
        if tool.guess.is_some() {
            draft.guess("A tool from Python has the name of its class or file here. The gateway needs the one that the model sees.");
        }
        agent.tools.push(draft.add_tool(name, tool));
    }
}

/// The commonest classes of `crewai_tools`, under the names that the model sees.
fn built_in(class: &str) -> Option<(&'static str, Tool)> {
    let web = |arguments| Tool::known(Effect::Send, &[Untrusted], arguments);
    let disk = |arguments| Tool::known(Effect::Read, &[Untrusted, Private], arguments);
    Some(match class {
        "SerperDevTool" => ("search_the_internet_with_serper", web(json!({"search_query": "string"}))),
        "TavilySearchTool" => ("tavily_search", web(json!({"query": "string"}))),
        "ScrapeWebsiteTool" => ("read_website_content", web(json!({"website_url": "uri"}))),
        "WebsiteSearchTool" => {
            ("search_in_a_specific_website", web(json!({"search_query": "string", "website": "string"})))
        }
        "FileReadTool" => ("read_a_files_content", disk(json!({"file_path": "path"}))),
        "DirectoryReadTool" => ("list_files_in_directory", disk(json!({"directory": "path"}))),
        "FileWriterTool" => {
            let arguments = json!({"filename": "path", "directory": "path", "content": "string"});
            ("file_writer_tool", Tool::known(Effect::Write, &[], arguments))
        }
        "CodeInterpreterTool" => {
            ("code_interpreter", Tool::known(Effect::Exec, &[Untrusted, Private], json!({"code": "string"})))
        }
        _ => return None,
    })
}
