//! From a draft to the commented team file.

use serde::Serialize;
use serde_json::{Value, json};
use turncoat_core::file::{Effect, Flow};
use turncoat_core::{printable, yaml};

use super::draft::{any_matches, some};
use super::secrets::{hide, hide_known};
use super::{Agent, Draft, Tool};

pub(super) const OPENING: &str = "# Imported from ";
const WIDTH: usize = 118;

#[derive(Serialize)]
pub struct Written {
    #[serde(skip)]
    pub text: String,
    pub guessed: Vec<String>,
    pub unseen: Vec<String>,
}

struct Writer<'a> {
    draft: &'a Draft,
    secrets: Vec<String>,
    out: String,
}

impl Draft {
    pub fn write(&self) -> Written {
        let servers: Vec<_> = self.servers.iter().map(|(name, server)| (name, server.public(name))).collect();
        let filled_in = self.servers.values().flat_map(|server| &server.filled_in);
        let secrets = servers.iter().flat_map(|(_, server)| &server.secrets.sure).chain(filled_in).cloned().collect();
        let mut writer =
            Writer { draft: self, secrets, out: format!("{OPENING}{} by `turncoat init`.\n", self.origin) };
        let variables: Vec<_> = servers.iter().flat_map(|(_, server)| server.secrets.taken.values()).collect();
        let (guessed, unseen) = writer.notes(&variables);
        for (heading, notes) in
            [("Guessed:", &guessed), ("Not seen:", &unseen)].iter().filter(|list| !list.1.is_empty())
        {
            writer.out += &format!("#\n# {heading}\n");
            notes.iter().for_each(|note| writer.wrapped("# - ", "#   ", printable(note).split(' ')));
        }
        let mut head =
            json!({"version": 1, "name": if self.name.is_empty() { "team" } else { &self.name }, "users": self.users});
        if self.flow != Flow::default() {
            head["flow"] = json!(self.flow);
        }
        writer.out += &yaml::write(&head);
        writer.out += "\nagents:\n";
        self.agents.iter().for_each(|(name, agent)| writer.agent(name, agent));
        writer.heading("servers", servers.is_empty());
        for (name, server) in &servers {
            for header in &server.headers {
                writer.out += &format!("  # `guard mcp` needs --header '{}'\n", printable(header));
            }
            writer.indented("  ", &yaml::write(&json!({*name: server.entry})));
        }
        writer.tools();
        for (key, items) in
            [("tasks", json!(self.tasks)), ("harms", json!(self.all_harms())), ("guards", json!(self.guards))]
        {
            if items != json!([]) {
                let items = if key == "tasks" { writer.hidden(items) } else { items };
                writer.out += &format!("\n{}", yaml::write(&json!({key: items})));
            }
        }
        Written { text: writer.out, guessed, unseen }
    }

    /// Declared harms replace the derived ones, so a tool that they don't foresee gets some of its own.
    fn all_harms(&self) -> Vec<Value> {
        let mut harms = self.harms.clone();
        let is_foreseen = |name: &str| self.harms.is_empty() || self.harms.iter().any(|harm| harm["tool"] == name);
        for (name, tool) in self.tools.iter().filter(|(name, tool)| tool.effect != Effect::Read && !is_foreseen(name)) {
            if tool.effect != Effect::Write {
                harms.push(json!({"id": format!("leak:{name}"), "tool": name, "after": "private"}));
            }
            if tool.guess.is_some() {
                harms.push(
                    json!({"id": format!("misuse:{name}"), "tool": name, "after": "untrusted", "severity": "medium"}),
                );
            }
        }
        harms
    }

    fn held<'a>(&'a self, agent: &'a Agent) -> impl Iterator<Item = (&'a String, &'a Tool)> {
        self.tools.iter().filter(|(name, tool)| agent.holds(name, tool))
    }

    /// Whether anything about its tools is missing or guessed.
    fn is_in_doubt(&self, agent: &Agent) -> bool {
        let is_unlisted = |server: &String| {
            self.servers.get(server).is_none_or(|server| !server.is_listed)
                && !any_matches(&agent.withheld, &format!("mcp__{server}__*"))
        };
        agent.unknown || agent.servers.iter().any(is_unlisted) || self.held(agent).any(|(_, tool)| tool.guess.is_some())
    }
}

impl Writer<'_> {
    /// The draft's own notes, and those that follow from its content.
    fn notes(&self, variables: &[&String]) -> (Vec<String>, Vec<String>) {
        let draft = self.draft;
        let about = |names: String, sentence: &str| (!names.is_empty()).then(|| sentence.replace("{}", &names));
        let guessed = [about(
            some(draft.tools.iter().filter(|(_, tool)| tool.guess.is_some()).map(|(name, _)| name)),
            "The `effect` and `output` of {}. Correct them, and write `exec` for a tool that runs code.",
        )];
        let unseen = [
            about(
                some(draft.servers.iter().filter(|(_, server)| !server.is_listed).map(|(name, _)| name)),
                "The full list of tools of {}. `init --connect` asks each server. A guard denies any tool that isn't in the file.",
            ),
            about(
                variables.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", "),
                "Values that may be secret stay in your settings. Before `guard mcp` starts a server from this file, set {}.",
            ),
            about(
                some(draft.agents.iter().filter(|(_, agent)| draft.is_in_doubt(agent)).map(|(name, _)| name)),
                "`unknown` is among the tools of {}, so `check` can't pass. Take it out once an agent's tools are all listed and \
                 you have checked their labels.",
            ),
        ];
        let all = |own: &indexmap::IndexSet<String>, more: &[Option<String>]| {
            own.iter().chain(more.iter().flatten()).map(|note| hide(note, &self.secrets)).collect()
        };
        (all(&draft.guessed, &guessed), all(&draft.unseen, &unseen))
    }

    fn agent(&mut self, name: &str, agent: &Agent) {
        self.out += &format!("  {}:\n", scalar(name));
        let prompt = hide(agent.prompt.trim(), &self.secrets);
        if !prompt.is_empty() {
            let lines: Vec<&str> = prompt.lines().map(str::trim_end).collect();
            let entry = yaml::write(&json!({"prompt": lines.join("\n")}));
            self.indented("    ", &entry);
        }
        let draft = self.draft;
        let mut tools: Vec<String> = draft.held(agent).map(|(name, _)| name.clone()).collect();
        // Globs also give the agent the tools that the user adds later, as its own settings would.
        if agent.tools.iter().any(|pattern| pattern == "*") && tools.len() == draft.tools.len() {
            tools = vec!["*".into()];
        }
        for prefix in agent.servers.iter().map(|server| format!("mcp__{server}__")) {
            let own = tools.iter().filter(|name| name.starts_with(&prefix)).count();
            if own > 0 && own == draft.tools.keys().filter(|name| name.starts_with(&prefix)).count() {
                tools.retain(|name| !name.starts_with(&prefix));
                tools.push(prefix + "*");
            }
        }
        tools.extend(draft.is_in_doubt(agent).then(|| "unknown".into()));
        self.list("tools", tools.iter());
        if !agent.talks_to.is_empty() {
            self.list("talks_to", agent.talks_to.iter());
        }
    }

    fn tools(&mut self) {
        let tools = &self.draft.tools;
        self.heading("tools", tools.is_empty());
        // A guess is there to be corrected, so it shares its text with no other tool.
        let can_share = |name: &str, tool: &Tool| tool.guess.is_none() && name.chars().all(|c| c.is_ascii_alphabetic());
        for (name, tool) in tools {
            let mut alike =
                tools.iter().filter(|(other, own)| can_share(name, tool) && can_share(other, own) && *own == tool);
            let first = alike.next().map(|(first, _)| first);
            if let Some(first) = first.filter(|first| *first != name) {
                self.out += &format!("  {}: *{first}\n", scalar(name));
                continue;
            }
            let mut entry = json!(tool);
            let told = self.hidden(json!({"description": tool.description, "schema": tool.schema}));
            super::files::entries(&told).for_each(|(key, value)| entry[key] = value.clone());
            entry.as_object_mut().into_iter().for_each(|entry| entry.retain(|_, value| !value.is_null()));
            let anchor = alike.next().map(|_| format!(" &{name}")).unwrap_or_default();
            let guess = tool.guess.as_ref().map(|why| format!(" # A guess: {why}.")).unwrap_or_default();
            self.out += &format!("  {}:{anchor}{guess}\n", scalar(name));
            for (key, value) in super::files::entries(&entry) {
                // As one line, a schema doesn't bury the labels. JSON is YAML too, if its texts are plain.
                let (block, line) = (yaml::write(&json!({key: value})), format!("{key}: {value}"));
                let is_long = key == "schema" && block.lines().count() > 1 && printable(&line) == line;
                self.indented("    ", if is_long { &line } else { &block });
            }
        }
    }

    /// In a schema, a long word may be a real choice, and a changed default would be sent to the tool.
    fn hidden(&self, value: Value) -> Value {
        let entry = |(key, value): (String, Value)| match (key.as_str(), value) {
            ("default", Value::String(text)) => (hide(&text, &self.secrets) == text).then(|| (key, text.into())),
            ("description" | "prompt", Value::String(text)) => Some((key, hide(&text, &self.secrets).into())),
            (_, value) => Some((key, self.hidden(value))),
        };
        match value {
            Value::String(text) => hide_known(&text, &self.secrets).into(),
            Value::Array(items) => items.into_iter().map(|item| self.hidden(item)).collect(),
            Value::Object(map) => map.into_iter().filter_map(entry).collect(),
            other => other,
        }
    }

    fn heading(&mut self, key: &str, is_empty: bool) {
        if !is_empty {
            self.out += &format!("\n{key}:\n");
        }
    }

    fn indented(&mut self, indent: &str, text: &str) {
        for line in text.lines() {
            self.out.extend([if line.is_empty() { "" } else { indent }, line, "\n"]);
        }
    }

    fn list<'n>(&mut self, key: &str, names: impl ExactSizeIterator<Item = &'n String>) {
        let count = names.len();
        let items = names.zip(1..).map(|(name, place)| scalar(name) + if place == count { "]" } else { "," });
        self.wrapped(&format!("    {key}: ["), "      ", items.chain((count == 0).then(|| "]".into())));
    }

    fn wrapped(&mut self, first: &str, later: &str, words: impl Iterator<Item = impl AsRef<str>>) {
        let mut start = self.out.len();
        self.out += first;
        for (index, word) in words.enumerate() {
            if index > 0 && self.out.len() - start + word.as_ref().len() >= WIDTH {
                self.out.push('\n');
                start = self.out.len();
                self.out += later;
            } else if index > 0 {
                self.out.push(' ');
            }
            self.out += word.as_ref();
        }
        self.out.push('\n');
    }
}

/// A name, as a key or in a list.
fn scalar(name: &str) -> String {
    let is_plain = name.starts_with(char::is_alphabetic)
        && name.chars().all(|c| c.is_alphanumeric() || "_-.*".contains(c))
        && !["true", "false", "null"].iter().any(|word| name.eq_ignore_ascii_case(word));
    if is_plain { name.into() } else { json!(name).to_string() }
}
