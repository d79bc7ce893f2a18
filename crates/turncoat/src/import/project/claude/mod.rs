//! Claude Code: a project's or a plugin's subagents, permissions and MCP servers.

mod patch;
mod permissions;
mod subagent;
mod tools;

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
pub use patch::{Patch, patch};
use permissions::Permissions;
use serde_json::Value;
use subagent::Subagent;
pub(super) use tools::spelt;
use turncoat_core::file::Users;
use turncoat_core::nearest;

use super::draft::{any_matches, some};
use super::files::{self, entries, is_set, items, string, strings};
use super::{Agent, Draft, clients};

/// The subagents that Claude Code brings along and uses by itself, and what each lacks.
const BUILT_IN: [(&str, &[&str]); 3] = [("general-purpose", &[]), ("Explore", READ_ONLY), ("Plan", READ_ONLY)];
const READ_ONLY: &[&str] = &["Agent", "Edit", "NotebookEdit", "Write"];
/// The edges between subagents grow with the square of their number.
const MAX_LINKED: usize = 40;
const MAX_PROMPT: usize = 400;

/// Where a project's parts are.
struct Layout {
    root: PathBuf,
    subagents: PathBuf,
    /// A plugin's name stands before its subagents' and its servers'.
    plugin: Option<String>,
}

/// Whether it is `.claude`, or a folder of subagents in there.
pub fn is_own_folder(path: &Path) -> bool {
    let parent = || files::real_name(&files::folder(path));
    files::real_name(path) == ".claude" || files::real_name(path) == "agents" && parent() == ".claude"
}

/// Whether a folder that is no project has subagents' files right in it.
pub fn holds_subagents(path: &Path) -> bool {
    let mut paths = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_subagent = |file: Subagent| is_set(&file.fields["name"]) && is_set(&file.fields["description"]);
    paths.any(|path| files::extension(&path) == "md" && Subagent::read(&path).ok().flatten().is_some_and(is_subagent))
}

impl Layout {
    fn of(path: &Path) -> Result<Self, String> {
        let mut root = if path.is_dir() { path.into() } else { files::folder(path) };
        while is_own_folder(&root) {
            root = files::folder(&root);
        }
        let manifest = root.join(".claude-plugin/plugin.json");
        let plugin = manifest.exists().then(|| files::data(&manifest)).transpose()?.map(|data| string(&data["name"]));
        let own = root.join(".claude/agents");
        let (subagents, plugin) = match plugin {
            _ if path.is_file() && files::extension(path) == "md" => (path.into(), None),
            Some(plugin) if !own.exists() => (root.join("agents"), Some(plugin)),
            _ if !root.join(".claude").exists() && path.is_dir() && holds_subagents(path) => (path.into(), None),
            _ => (own, None),
        };
        Ok(Self { root, subagents, plugin })
    }

    fn data(&self, names: [&str; 2]) -> Result<Vec<Value>, String> {
        names
            .iter()
            .map(|name| self.root.join(name))
            .filter(|path| path.exists())
            .map(|path| files::data(&path))
            .collect()
    }

    fn settings(&self) -> Result<Vec<Value>, String> {
        self.data([".claude/settings.json", ".claude/settings.local.json"])
    }

    /// What Claude Code calls a subagent. A project's file with no name is mere documentation.
    fn name_of(&self, file: &Subagent) -> Option<String> {
        let name = string(&file.fields["name"])
            .lines()
            .next()
            .map(|name| name.trim().to_owned())
            .filter(|name| !name.is_empty());
        let Some(plugin) = &self.plugin else { return name };
        let inner = file.path.strip_prefix(&self.subagents).ok()?.with_extension("");
        let mut parts: Vec<String> = inner.iter().map(|part| part.to_string_lossy().into()).collect();
        *parts.last_mut()? = name.or(parts.last().cloned())?;
        Some(format!("{plugin}:{}", parts.join(":")))
    }
}

struct Reader {
    layout: Layout,
    draft: Draft,
    permissions: Permissions,
    /// The servers of the main conversation.
    shared: Vec<String>,
    /// The entries of `tools` lines that name nothing known.
    strange: IndexSet<String>,
}

pub fn read(path: &Path) -> Result<Draft, String> {
    let layout = Layout::of(path)?;
    let mut draft = Draft { name: files::real_name(&layout.root), users: Users::Trusted, ..tools::built_in()? };
    let settings = layout.settings()?;
    let shared = add_servers(&mut draft, &layout, &settings)?;
    let permissions = Permissions::read(&mut draft, &settings);
    let subagents = subagent::all(&layout.subagents)?;
    if subagents.is_empty() && layout.subagents == path {
        return Err(files::fault(path, "expected a subagent: front matter between two lines of `---`"));
    }
    let mut reader = Reader { layout, draft, permissions, shared, strange: IndexSet::new() };
    reader.add_agents(&subagents);
    let Reader { mut draft, permissions, strange, .. } = reader;
    draft.guards = permissions.guards(&draft);
    draft.guess("The user is the owner: `users: trusted`.");
    draft.guess("The harms are general ones, and `private_paths` lists the usual secrets. Add your own.");
    if !strange.is_empty() {
        draft.miss(format!("What these entries of `tools` lines stand for: {}.", some(strange)));
    }
    draft.miss("The tools, servers and subagents that come from outside this folder. `guard hook` denies all that the file doesn't list.");
    Ok(draft)
}

fn add_servers(draft: &mut Draft, layout: &Layout, settings: &[Value]) -> Result<Vec<String>, String> {
    let off: Vec<String> = settings.iter().flat_map(|file| strings(&file["disabledMcpjsonServers"])).collect();
    let mut names = Vec::new();
    for file in layout.data([".mcp.json", ".claude.json"])? {
        // A plugin may list its servers with no key above them.
        let bare = entries(&file).filter(|(_, entry)| entry["command"].is_string() || entry["url"].is_string());
        for (name, entry) in clients::servers(&file).chain(bare).filter(|(name, _)| !off.contains(name)) {
            let name = layout.plugin.as_ref().map_or(name.clone(), |plugin| format!("plugin_{plugin}_{name}"));
            // Claude Code takes no notice of other clients' ways to turn a server or a tool off.
            let known = ["command", "args", "env", "url", "headers"];
            let entry = entries(entry).filter(|(key, _)| known.contains(&key.as_str()));
            let entry: Value = entry.map(|(key, value)| (key.clone(), value.clone())).collect();
            names.extend(clients::add(draft, &spelt(&name), &entry, &layout.root));
        }
    }
    Ok(names)
}

impl Reader {
    fn add_agents(&mut self, files: &[Subagent]) {
        let (named, unnamed): (Vec<_>, Vec<_>) =
            files.iter().map(|file| (self.layout.name_of(file), file)).partition(|(name, _)| name.is_some());
        if !unnamed.is_empty() {
            let names = some(unnamed.iter().map(|(_, file)| files::name(&file.path)));
            self.draft.guess(format!("Files with no `name` are no subagents: {names}."));
        }
        let is_taken = named.iter().any(|(name, _)| name.as_deref() == Some("claude"));
        let main = self.draft.add_agent(if is_taken { "main" } else { "claude" }, self.with_every_tool(&[]));
        // A team of one stands for Claude and all its subagents.
        if named.is_empty() {
            return;
        }
        for (name, file) in named {
            let (name, agent) = (name.unwrap_or_default(), self.subagent(file));
            self.add_subagent(&name, agent);
        }
        for (name, lacks) in BUILT_IN {
            if !self.draft.agents.contains_key(name) {
                self.add_subagent(name, self.with_every_tool(lacks));
            }
        }
        self.withhold_scoped_servers();
        self.link(main);
        self.draft.guess(
            "Each subagent's `prompt` is only the start of its file. That matters to live runs, not to `check`.",
        );
    }

    fn add_subagent(&mut self, name: &str, agent: Agent) {
        if self.permissions.denied_agents.iter().any(|denied| denied == name) {
            return;
        }
        if let Some(first) = self.draft.agents.get_mut(name) {
            first.tools.extend(agent.tools);
            first.servers.extend(agent.servers);
            first.withheld.retain(|tool| agent.withheld.contains(tool));
            first.unknown |= agent.unknown;
            self.draft
                .guess(format!("Several files define {name}, and any of them may load, so it has the tools of all."));
        } else if self.draft.add_agent(name, agent) != name {
            self.draft.miss(format!(
                "A team file can't have the name `{name}`, so the hook won't know that subagent: rename it."
            ));
        }
    }

    fn with_every_tool(&self, but: &[&str]) -> Agent {
        let withheld = self.permissions.denied.iter().cloned().chain(but.iter().map(|&tool| tool.into())).collect();
        Agent { tools: vec!["*".into()], servers: self.shared.clone(), withheld, unknown: true, ..Agent::default() }
    }

    fn subagent(&mut self, file: &Subagent) -> Agent {
        let mut agent = Agent { prompt: opening(file), ..self.with_every_tool(&[]) };
        let mut scoped = Vec::new();
        for entry in items(&file.fields["mcpServers"]) {
            for (name, server) in entries(entry) {
                let added = clients::add(&mut self.draft, &spelt(name), server, &self.layout.root);
                scoped.push(added.unwrap_or(spelt(name)));
            }
            // Text that is no name is a list that couldn't be read. Either way, an unlisted server gives `unknown`.
            scoped.extend(entry.as_str().map(spelt));
        }
        match file.list("tools").filter(|entries| !entries.iter().any(|entry| entry == "*")) {
            Some(entries) => {
                (agent.tools, agent.servers, agent.unknown) =
                    (tools::ALWAYS.map(String::from).into(), Vec::new(), false);
                entries.iter().for_each(|entry| self.give(&mut agent, tools::given(entry)));
            }
            None => self.note_slips(file),
        }
        agent.servers.extend(scoped);
        agent.withheld.extend(file.list("disallowedTools").iter().flatten().filter_map(|entry| tools::taken(entry)));
        if is_set(&file.fields["memory"]) {
            let for_memory = ["Read", "Write", "Edit"].map(String::from);
            agent.withheld.retain(|tool| !for_memory.contains(tool) || self.permissions.denied.contains(tool));
            agent.tools.extend(for_memory);
        }
        if is_set(&file.fields["hooks"]) {
            self.draft.miss("What the project's hooks run or stop.");
        }
        agent
    }

    fn give(&mut self, agent: &mut Agent, pattern: String) {
        let server = pattern.strip_prefix("mcp__").and_then(|rest| rest.strip_suffix("__*"));
        if let Some(server) = server.filter(|server| self.draft.servers.contains_key(*server)) {
            agent.servers.push(server.into());
        } else if pattern.contains('*') || !tools::declare(&mut self.draft, &pattern) {
            agent.unknown = true;
            self.strange.insert(pattern.clone());
        }
        agent.tools.push(pattern);
    }

    /// Claude Code ignores a key that it doesn't know, such as a skill's `allowed-tools`.
    fn note_slips(&mut self, file: &Subagent) {
        let is_slip = |key: &str| {
            key.to_lowercase().replace(['-', '_'], "") == "allowedtools" || nearest(key, ["tools"]).is_some()
        };
        if let Some((key, _)) =
            entries(&file.fields).find(|(key, _)| *key != "tools" && *key != "hooks" && is_slip(key))
        {
            self.draft.guess(format!(
                "Claude Code reads `tools`, not `{key}`, so a subagent with only that key has every tool."
            ));
        }
    }

    /// A server that a subagent's file defines is that subagent's alone.
    fn withhold_scoped_servers(&mut self) {
        for server in self.draft.servers.keys().filter(|server| !self.shared.contains(server)) {
            let others = self.draft.agents.values_mut().filter(|agent| !agent.servers.contains(server));
            for agent in others.filter(|agent| agent.tools.iter().any(|tool| tool == "*")) {
                agent.withheld.push(format!("mcp__{server}__*"));
            }
        }
    }

    /// Whoever has `Agent` can start any subagent, which reports back.
    fn link(&mut self, main: String) {
        let all: Vec<String> = self.draft.agents.keys().cloned().collect();
        let can_start = |agent: &Agent| any_matches(&agent.tools, "Agent") && !any_matches(&agent.withheld, "Agent");
        let nesting = self.draft.agents.iter().filter(|(_, agent)| can_start(agent)).map(|(name, _)| name.clone());
        let mut starters: Vec<String> = [main].into_iter().chain(nesting).collect();
        if all.len() > MAX_LINKED {
            starters.truncate(1);
            self.draft.guess(format!(
                "With more than {MAX_LINKED} agents, subagents talk only through {}. The hook stops one from starting \
                 another until you add both edges.",
                starters[0]
            ));
        }
        self.draft.link(&starters, &all);
        self.draft.link(&all, &starters);
    }
}

/// The first paragraph that is no heading.
fn opening(file: &Subagent) -> String {
    let lines = file.body().lines().map(str::trim).skip_while(|line| line.is_empty() || line.starts_with(['#', '<']));
    let text = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ");
    match &text[..text.floor_char_boundary(MAX_PROMPT)] {
        cut if cut.len() < text.len() => cut.rsplit_once(' ').map_or(cut, |(words, _)| words).into(),
        whole => whole.into(),
    }
}
