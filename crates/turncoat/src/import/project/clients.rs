//! The MCP settings of editors and chat clients. The client is a team of one.

use std::path::Path;

use serde_json::Value;
use turncoat_core::file::Users;

use super::files::{self, entries, fault};
use super::{Agent, Draft, Server};

/// Each client, and how the path of its settings ends. The first that fits counts.
const CLIENTS: [(&str, &str); 18] = [
    ("amazon-q", ".amazonq/mcp.json"),
    ("claude-desktop", "claude_desktop_config.json"),
    ("cline", "cline_mcp_settings.json"),
    ("codex", ".codex/config.toml"),
    ("copilot", ".copilot/mcp-config.json"),
    ("cursor", ".cursor/mcp.json"),
    ("gemini", ".gemini/settings.json"),
    ("kiro", ".kiro/settings/mcp.json"),
    ("opencode", "opencode.json"),
    ("opencode", "opencode.jsonc"),
    ("roo", ".roo/mcp.json"),
    ("vscode", ".vscode/mcp.json"),
    ("vscode", ".vscode/settings.json"),
    ("windsurf", "windsurf/mcp_config.json"),
    ("zed", ".zed/settings.json"),
    ("zed", "zed/settings.json"),
    ("client", "mcp.json"),
    ("client", "mcp_config.json"),
];
/// Where settings keep their servers.
const KEYS: [&str; 6] = ["/mcpServers", "/servers", "/mcp_servers", "/context_servers", "/mcp/servers", "/mcp"];

fn client(path: &Path) -> Option<(&'static str, &'static str)> {
    CLIENTS.into_iter().find(|(_, end)| path.ends_with(end))
}

pub fn is_settings(path: &Path) -> bool {
    client(path).is_some()
}

pub fn has_servers(settings: &Value) -> bool {
    servers(settings).next().is_some()
}

pub fn servers(settings: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let is_used = |key: &&str| *key != "/mcp" || settings.pointer("/mcp/servers").is_none();
    let lists = KEYS.into_iter().filter(is_used).filter_map(|key| settings.pointer(key));
    lists.flat_map(entries).filter(|(_, entry)| entry.is_object())
}

/// Adds one of them, and gives its name in the draft.
pub fn add(draft: &mut Draft, name: &str, entry: &Value, root: &Path) -> Option<String> {
    if entry["disabled"] == true || entry["enabled"] == false {
        draft.miss(format!("The server {name} is turned off, so it is left out."));
        return None;
    }
    let server = Server::read(entry, root);
    if server.is_none() {
        draft.miss(format!("The server {name} has no command and no URL, so its tools are unknown."));
    }
    Some(draft.add_server(name, server?))
}

pub fn read(path: &Path) -> Result<Draft, String> {
    let settings = files::data(path)?;
    if !has_servers(&settings) {
        return Err(fault(path, "it lists no MCP server"));
    }
    let (client, end) = client(&std::path::absolute(path).unwrap_or(path.into())).unwrap_or(("client", ""));
    let root = end.matches('/').fold(files::folder(path), |folder, _| files::folder(&folder));
    let mut draft = Draft { name: client.into(), users: Users::Trusted, ..Draft::default() };
    let servers = servers(&settings).filter_map(|(name, entry)| add(&mut draft, name, entry, &root)).collect();
    draft.add_agent(client, Agent { servers, unknown: true, ..Agent::default() });
    draft.guess("The client is one agent, and its user is the owner: `users: trusted`.");
    draft.miss("The client's own tools, such as a terminal, and the servers in its other settings.");
    Ok(draft)
}
