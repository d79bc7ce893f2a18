//! Starts or reaches a draft's servers, only to list their tools. This runs the project's commands, so ask first.

use std::time::Duration;
use std::{env, fs};

use futures::{StreamExt, stream};
use serde_json::{Value, json};
use turncoat_core::file::Effect;
use turncoat_core::{Params, names_file};
use turncoat_mcp::Client;
use turncoat_mcp::catalogue::{Catalogue, Definition};
use turncoat_mcp::server::{Server as Connection, Target};

use super::secrets::hide;
use super::{Draft, Server, Tool, files};

const AT_ONCE: usize = 8;
const MAX_COMPLAINT: usize = 300;

impl Draft {
    /// Gives the number of servers that listed nothing. Their tools stay unknown, and the draft says why.
    pub async fn connect(&mut self, patience: Duration) -> usize {
        let lists = stream::iter(self.servers.values_mut()).map(|server| list(server, patience)).buffered(AT_ONCE);
        let lists: Vec<_> = lists.collect().await;
        let names: Vec<String> = self.servers.keys().cloned().collect();
        let mut failed = 0;
        for (name, listed) in names.iter().zip(lists) {
            match listed {
                Ok(tools) => self.add_listed(name, tools),
                Err(why) => {
                    failed += 1;
                    self.miss(format!("The server {name} listed no tools: {why}."));
                }
            }
        }
        failed
    }

    fn add_listed(&mut self, server: &str, tools: Catalogue) {
        self.servers[server].is_listed = true;
        for (name, definition) in tools {
            if definition.fingerprint.is_none() {
                self.servers[server].is_listed = false;
                self.miss(format!("The server {server} lists differing tools as {name}, so that one is left out."));
            } else if self.servers[server].offers(&name) {
                // Claude Code's settings may have named it already, with `_` for what it can't spell.
                let spelt = format!("mcp__{server}__{}", super::claude::spelt(&name));
                let own = self.add_served(server, &name);
                if own != spelt && self.tools.get(&spelt).is_some_and(|tool| tool.fingerprint.is_none()) {
                    self.tools.shift_remove(&spelt);
                }
                for agent in self.agents.values_mut().filter(|_| own != spelt) {
                    let patterns = agent.tools.iter_mut().chain(&mut agent.withheld);
                    patterns.filter(|pattern| **pattern == spelt).for_each(|pattern| pattern.clone_from(&own));
                }
                let Definition { value, fingerprint, .. } = definition;
                self.tools[&own] = Tool { fingerprint, server: Some(server.into()), ..self.defined(&own, &value) };
            }
        }
    }

    /// A tool, from its MCP definition.
    pub(super) fn defined(&mut self, name: &str, definition: &Value) -> Tool {
        let hints = &definition["annotations"];
        // By the protocol's defaults, a tool changes things and reaches the outside. Even a read sends its arguments there.
        let (effect, guess) = match (hints["readOnlyHint"] == true, hints["openWorldHint"].as_bool()) {
            (true, Some(true)) => (Effect::Send, "the server claims that it only reads, but from outside"),
            (true, _) => (Effect::Read, "the server claims that it only reads"),
            (false, Some(false)) => (Effect::Write, "the server claims that it reaches nothing outside"),
            (false, _) => (Effect::Send, "nothing says that it is harmless"),
        };
        if hints.is_object() {
            self.guess(
                "An `effect` other than `send` on a server's tool is that server's own claim, which nothing checks.",
            );
        }
        let mut schema = definition["inputSchema"].clone();
        if mark_paths(&mut schema) {
            self.guess("Arguments that are named like paths have `format: path`, so that `..` can't pass a rule.");
        }
        schema.as_object_mut().into_iter().for_each(|schema| drop(schema.shift_remove("$schema")));
        if Params::from_schema(&schema).is_err() {
            self.miss(format!("The schema of {name} can't be used, so it takes any arguments."));
            schema = super::draft::open_schema(json!({}));
        }
        let description = definition["description"].as_str().map(|text| text.trim().into());
        Tool { description, schema: Some(schema), effect, guess: Some(guess.into()), ..Tool::default() }
    }
}

/// Gives the format `path` to each text that is named like one, at any depth. Says if there was any.
fn mark_paths(schema: &mut Value) -> bool {
    let mut marked = false;
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        // A `source` or a `destination` is as often a URL, an account or code, which a path's rules would mangle.
        let about = format!("{name} {}", files::string(&property["description"])).to_lowercase();
        let is_url = ["url", "uri", "http"]
            .iter()
            .any(|word| about.split(|c: char| !c.is_alphabetic()).any(|own| own.starts_with(word)));
        marked |= names_file(name) && !is_url && mark_texts(property);
    }
    let inner: Vec<&mut Value> = match schema {
        Value::Object(map) => {
            let is_data = |key: &str| ["const", "default", "enum", "examples"].contains(&key);
            map.iter_mut().filter(|(key, _)| !is_data(key)).map(|(_, value)| value).collect()
        }
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    inner.into_iter().fold(marked, |marked, inner| mark_paths(inner) | marked)
}

fn mark_texts(schema: &mut Value) -> bool {
    let Some(map) = schema.as_object_mut() else { return false };
    let is_text = map.get("type").is_some_and(|kind| files::items(kind).contains(&json!("string")));
    let mut marked = is_text && ["format", "enum", "const"].iter().all(|key| !map.contains_key(*key));
    if marked {
        map.insert("format".into(), "path".into());
    }
    for (key, inner) in map {
        match (key.as_str(), inner) {
            ("anyOf" | "oneOf" | "allOf", Value::Array(options)) => {
                options.iter_mut().for_each(|option| marked |= mark_texts(option))
            }
            ("items", inner) => marked |= mark_texts(inner),
            _ => {}
        }
    }
    marked
}

async fn list(server: &mut Server, patience: Duration) -> Result<Catalogue, String> {
    let filled = filled_in(server)?;
    let secrets = filled.public("").secrets.sure;
    server.filled_in.clone_from(&secrets);
    // What a server logs may hold its token, so it doesn't go to the terminal.
    let log = tempfile::NamedTempFile::new().map_err(|error| error.to_string())?;
    let listed = async {
        let mut client = Client::new(open(&filled, log.reopen().map_err(|error| error.to_string())?)?);
        let listed = tokio::time::timeout(patience, client.tools()).await;
        client.server.close().await;
        listed.map_err(|_| format!("it gave no answer within {}", humantime::format_duration(patience)))?
    };
    listed.await.map_err(|why| {
        let log = files::text(log.path()).unwrap_or_default();
        let last =
            log.lines().rfind(|line| !line.trim().is_empty()).map(|line| format!("; it last said: {}", line.trim()));
        let why = secrets
            .iter()
            .filter(|secret| secret.len() >= 4)
            .fold(why + &last.unwrap_or_default(), |why, secret| why.replace(secret, "[secret]"));
        hide(&why, &[]).chars().take(MAX_COMPLAINT).collect::<String>().trim_end_matches('.').into()
    })
}

/// With values in the place of its references.
fn filled_in(server: &Server) -> Result<Server, String> {
    let mut filled = server.clone();
    let file = server.env_file.as_deref().map(files::text).transpose()?.unwrap_or_default();
    let texts = filled.command.iter_mut().chain([&mut filled.url]);
    for text in texts.chain(filled.env.values_mut()).chain(filled.headers.values_mut()) {
        let value = |name: &str, default: Option<&str>| env::var(name).ok().or(default.map(str::to_owned));
        *text = turncoat_sandbox::expand(text, value).map_err(|error| error.0)?;
    }
    let lines = file.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    for (name, value) in lines.filter_map(|line| line.trim_start_matches("export ").split_once('=')) {
        filled.env.entry(name.trim().into()).or_insert(value.trim().trim_matches(['"', '\'']).into());
    }
    Ok(filled)
}

fn open(server: &Server, log: fs::File) -> Result<Connection, String> {
    let Some((program, args)) = server.command.split_first() else {
        let headers = server.headers.clone().into_iter().collect();
        return Connection::connect(&Target::Url { url: server.url.clone(), headers }, false);
    };
    let mut command = tokio::process::Command::new(program);
    let inherited = env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("TURNCOAT_"));
    command.args(args).current_dir(&server.folder).env_clear().envs(inherited).envs(&server.env).stderr(log);
    Connection::start(command).map_err(|error| format!("`{program}` can't be started: {error}"))
}
