//! An MCP server, from its entry in any client's or framework's settings.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::files::{entries, is_set, items, string, strings};
use super::secrets::{Secrets, variable};

/// It holds secrets, so it has no `Debug` and no `Serialize`. References have the form `${NAME}`.
#[derive(Clone, PartialEq, Default)]
pub struct Server {
    /// The program and its arguments. Empty for a remote server.
    pub(super) command: Vec<String>,
    pub(super) env: IndexMap<String, String>,
    pub(super) env_file: Option<PathBuf>,
    /// Where it starts.
    pub(super) folder: PathBuf,
    pub(super) url: String,
    pub(super) headers: IndexMap<String, String>,
    /// The client offers only these of its tools, and none of those.
    pub(super) only: Option<Vec<String>>,
    pub(super) except: Vec<String>,
    /// It has given its list of tools.
    pub(super) is_listed: bool,
    /// The secrets that its references turned out to stand for.
    pub(super) filled_in: Vec<String>,
}

/// A server with references in the place of its secrets.
pub(super) struct Public {
    /// For the team file's `servers`.
    pub entry: Value,
    pub headers: Vec<String>,
    pub secrets: Secrets,
}

impl Server {
    /// `None` if the entry has neither a command nor a URL. `root` is the project's folder.
    pub(super) fn read(entry: &Value, root: &Path) -> Option<Self> {
        let first = |keys: &[&str]| keys.iter().find_map(|key| entry.get(key).filter(|value| !value.is_null()));
        // Zed once kept the arguments and variables inside `command`.
        let inner = entry.get("command").filter(|command| command.is_object());
        let program = inner.map_or(&entry["command"], |inner| &inner["path"]);
        let words = items(program).iter().chain(items(&inner.unwrap_or(entry)["args"]));
        let command = words.map(|word| references(&string(word))).filter(|_| is_set(program)).collect();
        let map = |value: Option<&Value>| -> IndexMap<String, String> {
            value.into_iter().flat_map(entries).map(|(name, value)| (name.clone(), setting(&string(value)))).collect()
        };
        let path = |key: &str| entry[key].as_str().map(|path| root.join(references(path)));
        let mut server = Self {
            command,
            env: map(inner.and_then(|inner| inner.get("env")).or(first(&["env", "environment"]))),
            env_file: path("envFile"),
            folder: path("cwd").unwrap_or(root.into()),
            url: first(&["httpUrl", "url", "serverUrl"]).map(|url| references(&string(url))).unwrap_or_default(),
            headers: map(first(&["headers", "http_headers"])),
            only: first(&["includeTools", "enabled_tools"]).map(strings),
            except: first(&["excludeTools", "disabled_tools", "disabledTools"]).map(strings).unwrap_or_default(),
            ..Self::default()
        };
        // Codex names variables in place of writing references.
        let reference = |name: &Value| format!("${{{}}}", string(name));
        let passed = items(&entry["env_vars"]).iter().map(|name| name.get("name").unwrap_or(name));
        server.env.extend(passed.map(|name| (string(name), format!("${{{}:-}}", string(name)))));
        server
            .headers
            .extend(entries(&entry["env_http_headers"]).map(|(header, name)| (header.clone(), reference(name))));
        let bearer = first(&["bearer_token_env_var"]).map(|name| format!("Bearer {}", reference(name)));
        server.headers.extend(bearer.map(|value| ("Authorization".into(), value)));
        (!server.command.is_empty() || !server.url.is_empty()).then_some(server)
    }

    /// For a server that its settings give no name: that of its host, package or script.
    pub(super) fn likely_name(&self) -> String {
        let is_package =
            |word: &&String| !word.starts_with('-') && ["mcp", "server"].iter().any(|sign| word.contains(sign));
        let words = Secrets::default().words(&self.command);
        let named = words.iter().find(is_package).or(words.first()).and_then(|word| word.rsplit(['/', '\\']).next());
        let url = Secrets::default().text(&self.url);
        let host = url.split('/').nth(2).and_then(|host| host.rsplit('@').next());
        let name = named.and_then(|name| name.split(['@', '.']).next()).or(host).unwrap_or("server");
        name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
    }

    pub(super) fn offers(&self, tool: &str) -> bool {
        let has = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.only.as_ref().is_none_or(has) && !has(&self.except)
    }

    pub(super) fn public(&self, name: &str) -> Public {
        let mut secrets = Secrets::of(name);
        let mut entry = match secrets.words(&self.command).split_first() {
            Some((command, args)) => json!({"command": command, "args": args}),
            None => json!({"url": secrets.text(&self.url)}),
        };
        for (name, value) in self.env.iter().filter(|_| !self.command.is_empty()) {
            entry["env"][name] = secrets.setting(name, value).into();
        }
        let headers =
            self.headers.iter().map(|(name, value)| format!("{name}: {}", secrets.setting(name, value))).collect();
        entry.as_object_mut().into_iter().for_each(|entry| entry.retain(|_, value| *value != json!([])));
        Public { entry, headers, secrets }
    }

    /// What connecting would do, with no secret in it.
    pub fn describe(&self, name: &str) -> String {
        let Public { entry, headers, .. } = self.public(name);
        let quoted = |word: String| {
            if word.is_empty() || word.contains(char::is_whitespace) { format!("{word:?}") } else { word }
        };
        if self.command.is_empty() {
            let headers = headers.into_iter().map(|header| format!(" with {}", quoted(header)));
            return string(&entry["url"]) + &headers.collect::<String>();
        }
        let env = entries(&entry["env"]).map(|(name, value)| format!("{name}={}", string(value)));
        let words = env.chain(strings(&entry["command"])).chain(strings(&entry["args"]));
        let file = self.env_file.as_ref().map(|file| format!(", with the variables in {}", file.display()));
        let line = words.map(quoted).collect::<Vec<_>>().join(" ");
        format!("{line}  (in {}{})", self.folder.display(), file.unwrap_or_default())
    }
}

/// Each client's way to refer to a variable, as `${NAME}`. A server starts in the project's folder, so that is `.`.
fn references(text: &str) -> String {
    static FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let folders = "workspaceFolder|workspaceRoot|CLAUDE_PROJECT_DIR|CLAUDE_PLUGIN_ROOT";
        Regex::new(&format!(r"\$?\{{env:(\w+)\}}|\$\{{input:([^}}]+)\}}|\$\{{(userHome)\}}|\$\{{(?:{folders})\}}")).ok()
    });
    let plain = |found: &Captures| match (found.get(1), found.get(2), found.get(3)) {
        (Some(name), ..) => format!("${{{}}}", name.as_str()),
        (_, Some(input), _) => format!("${{{}}}", variable(input.as_str())),
        (.., Some(_)) => "${HOME}".into(),
        _ => ".".to_owned(),
    };
    FORMS.as_ref().map_or(text.into(), |forms| forms.replace_all(text, plain).into())
}

/// Gemini CLI also takes `$NAME` here. Only a name in capitals counts, since a password may start with `$`.
fn setting(text: &str) -> String {
    let is_name =
        |name: &str| name.starts_with(char::is_uppercase) && name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    match text.split_once('$') {
        Some((before @ ("" | "Bearer "), name)) if is_name(name) => format!("{before}${{{name}}}"),
        _ => references(text),
    }
}
