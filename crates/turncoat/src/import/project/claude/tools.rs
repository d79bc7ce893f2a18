//! Claude Code's tools, and what an entry in one of its lists stands for.

use serde_json::{Value, json};
use turncoat_core::file::Effect;
use turncoat_core::{Label, yaml};

use crate::import::examples;
use crate::import::project::{Draft, Tool};

/// Claude Code gives these to a subagent whatever its file says.
pub const ALWAYS: [&str; 2] = ["SubagentHandback", "StructuredOutput"];
/// Earlier names, and the tools that took their work over.
const RETIRED: [(&str, &str); 9] = [
    ("BashOutput", "TaskOutput"),
    ("KillBash", "TaskStop"),
    ("KillShell", "TaskStop"),
    ("LS", "Glob"),
    ("MultiEdit", "Edit"),
    ("NotebookRead", "Read"),
    ("SlashCommand", "Skill"),
    ("Task", "Agent"),
    ("TodoRead", "TodoWrite"),
];
/// The built-in tools that the example leaves out. One is declared only where a subagent asks for it.
const RARE: [(&str, Effect); 18] = [
    ("Artifact", Effect::Send),
    ("CronCreate", Effect::Write),
    ("CronDelete", Effect::Write),
    ("CronList", Effect::Read),
    ("EnterWorktree", Effect::Write),
    ("ExitWorktree", Effect::Write),
    ("ListAgents", Effect::Read),
    ("ListMcpResourcesTool", Effect::Read),
    ("Monitor", Effect::Exec),
    ("PowerShell", Effect::Exec),
    ("PushNotification", Effect::Send),
    ("ReadMcpResourceTool", Effect::Read),
    ("RemoteTrigger", Effect::Exec),
    ("ReportFindings", Effect::Read),
    ("ScheduleWakeup", Effect::Write),
    ("SendMessage", Effect::Send),
    ("SendUserFile", Effect::Send),
    ("Workflow", Effect::Exec),
];

/// A draft with the tools and harms of the example, which is the one place that labels them.
pub fn built_in() -> Result<Draft, String> {
    let example = examples().find(|example| example.name == "claude-code").ok_or("this build has no examples")?;
    let mut example = yaml::parse(example.team).map_err(|error| error.to_string())?;
    let tools = serde_json::from_value(example["tools"].take()).map_err(|error| error.to_string())?;
    let harms = serde_json::from_value::<Vec<Value>>(example["harms"].take()).map_err(|error| error.to_string())?;
    Ok(Draft { tools, harms, prefixes_tools: true, ..Draft::default() })
}

/// A server's or a tool's name as it stands in `mcp__SERVER__TOOL`.
pub fn spelt(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-', "_")
}

/// `Bash` and `git:*` in `Bash(git:*)`. A bracket that holds only `*` says nothing.
pub fn parts(entry: &str) -> (&str, Option<&str>) {
    match entry.trim().split_once('(') {
        Some((name, rest)) => (name, Some(rest.strip_suffix(')').unwrap_or(rest)).filter(|rest| *rest != "*")),
        None => (entry.trim(), None),
    }
}

/// The name or glob of the tools that an entry gives. In doubt it is more: `Bash(git:*)` gives all of `Bash`.
pub fn given(entry: &str) -> String {
    let name = parts(entry).0;
    RETIRED.iter().find(|(old, _)| *old == name).map_or_else(|| whole_server(name), |(_, new)| (*new).into())
}

/// The same for an entry that takes tools away. In doubt it is less: `Bash(rm:*)` takes nothing.
pub fn taken(entry: &str) -> Option<String> {
    match parts(entry) {
        (_, Some(_)) => None,
        ("Task", None) => Some("Agent".into()),
        (name, None) => Some(whole_server(name)),
    }
}

fn whole_server(name: &str) -> String {
    match name.strip_prefix("mcp__") {
        Some(server) if !server.contains("__") && !server.contains('*') => format!("{name}__*"),
        _ => name.into(),
    }
}

/// Whether a name or a glob can stand for any tool at all.
pub fn may_exist(draft: &Draft, name: &str) -> bool {
    let others = RARE.iter().map(|rare| rare.0).chain(RETIRED.iter().map(|retired| retired.0));
    name.starts_with("mcp__")
        || name.contains('*')
        || draft.tools.keys().map(String::as_str).chain(others).any(|own| own == name)
}

/// Declares the tool of this name, if it can tell that there is one.
pub fn declare(draft: &mut Draft, name: &str) -> bool {
    if draft.tools.contains_key(name) {
        return true;
    }
    let served = name.strip_prefix("mcp__").and_then(|rest| rest.split_once("__")).filter(|_| spelt(name) == name);
    match (served, RARE.iter().find(|(rare, _)| *rare == name)) {
        (Some((server, tool)), _) if draft.servers.contains_key(server) => draft.add_served(server, tool),
        (Some(_), _) => draft.add_tool(name, Tool::guessed()),
        (_, Some(&(_, effect))) => {
            draft.add_tool(name, Tool::known(effect, &[Label::Untrusted, Label::Private], json!({})))
        }
        _ => return false,
    };
    true
}
