//! Finds the files that describe a team.

use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::files::{self, fault};
use super::{Format, Source, autogen, claude, clients};

const MAX_DEPTH: usize = 8;
const MAX_ENTRIES: usize = 200_000;
/// A larger JSON file is looked into only if it is named.
const MAX_SNIFFED: u64 = 2 << 20;
const NOT_OWN: [&str; 8] =
    ["__pycache__", "build", "dist", "node_modules", "site-packages", "target", "vendor", "venv"];
/// The hidden folders that are looked into.
const SETTINGS: [&str; 14] = [
    ".amazonq",
    ".autogenstudio",
    ".claude",
    ".claude-plugin",
    ".codeium",
    ".codex",
    ".config",
    ".copilot",
    ".cursor",
    ".gemini",
    ".kiro",
    ".roo",
    ".vscode",
    ".zed",
];

/// The teams at or under `path`, the likeliest first.
pub fn find(path: &Path) -> Result<Vec<Source>, String> {
    let source = |format, path: &Path| Source { format, path: path.into() };
    if !path.metadata().map_err(|error| fault(path, error))?.is_dir() {
        return Ok(named(path)?.map(|format| source(format, path)).into_iter().collect());
    }
    if claude::is_own_folder(path) {
        return Ok(vec![source(Format::ClaudeCode, path)]);
    }
    let mut found: Vec<(usize, Source)> = Vec::new();
    let mut walk = WalkDir::new(path).max_depth(MAX_DEPTH).sort_by_file_name().into_iter().filter_entry(is_own);
    for seen in 0.. {
        let Some(entry) = walk.next() else { break };
        if seen == MAX_ENTRIES {
            return Err(fault(
                path,
                format_args!("it holds more than {MAX_ENTRIES} files: name the project's own folder"),
            ));
        }
        let Ok(entry) = entry else { continue };
        let (own, name) = (entry.path(), files::name(entry.path()));
        if matches!(name, ".claude" | ".claude-plugin" | ".mcp.json" | "CLAUDE.md") {
            let root = files::folder(own);
            // Instructions for a subfolder don't make it a project, and a marketplace only lists plugins.
            let is_project = match name {
                "CLAUDE.md" => entry.depth() == 1,
                ".claude-plugin" => own.join("plugin.json").exists(),
                _ => true,
            };
            if is_project && !found.iter().any(|(_, other)| other.format == Format::ClaudeCode && other.path == root) {
                found.push((entry.depth(), source(Format::ClaudeCode, &root)));
            }
            if entry.file_type().is_dir() {
                walk.skip_current_dir();
            }
        } else if let Some(format) = own.is_file().then(|| met(own)).flatten() {
            found.push((entry.depth(), source(format, own)));
        }
    }
    if found.is_empty() && claude::holds_subagents(path) {
        return Ok(vec![source(Format::ClaudeCode, path)]);
    }
    // AutoGen Studio saves a team's agents by themselves too.
    let is_part = |source: &Source| {
        source.format == Format::Autogen
            && !files::text(&source.path).is_ok_and(|text| text.contains("\"participants\""))
    };
    found.sort_by_cached_key(|(depth, source)| (source.format, is_part(source), *depth));
    Ok(found.into_iter().map(|(_, source)| source).collect())
}

fn is_own(entry: &DirEntry) -> bool {
    let name = files::name(entry.path());
    let is_hidden = name.starts_with('.') && !SETTINGS.contains(&name);
    entry.depth() == 0 || !entry.file_type().is_dir() || !(is_hidden || NOT_OWN.contains(&name))
}

/// The format of a file that was met on the way. Many tools use these names, so the content must fit too. A broken
/// file that seems to fit is kept, so that its error is shown.
fn met(path: &Path) -> Option<Format> {
    let holds = |words: &[&str]| files::text(path).is_ok_and(|text| words.iter().all(|word| text.contains(word)));
    let is_small = || path.metadata().is_ok_and(|about| about.len() <= MAX_SNIFFED);
    let stem = path.file_stem()?.to_str()?;
    match files::extension(path).as_str() {
        "yaml" | "yml" if stem == "root_agent" => Some(Format::Adk),
        "yaml" | "yml" if stem.contains("agents") && holds(&["role", "goal", "backstory"]) => Some(Format::Crewai),
        "json" | "jsonc" if stem == "crew" && holds(&["\"agents\""]) => Some(Format::Crewai),
        _ if clients::is_settings(path) => {
            files::data(path).map_or(true, |data| clients::has_servers(&data)).then_some(Format::Mcp)
        }
        "json" if is_small() && holds(&["\"autogen_agentchat."]) => {
            files::data(path).map_or(true, |data| !autogen::teams(&data).is_empty()).then_some(Format::Autogen)
        }
        _ => None,
    }
}

/// The format of a file that the user named, whatever it is called.
fn named(path: &Path) -> Result<Option<Format>, String> {
    let is_claudes = files::name(path) == ".mcp.json" || files::real_name(&files::folder(path)) == ".claude";
    if is_claudes || files::extension(path) == "md" {
        return Ok(Some(Format::ClaudeCode));
    }
    let data = files::data(path)?;
    let is_role = |(_, agent): (_, &serde_json::Value)| agent.get("role").is_some();
    let is_adk = ["instruction", "agent_class", "sub_agents"].iter().any(|key| data.get(key).is_some());
    let tests = [
        (Format::Autogen, !autogen::teams(&data).is_empty()),
        (Format::Crewai, files::entries(&data).any(is_role) || data["agents"][0].is_string()),
        (Format::Adk, is_adk),
        (Format::Mcp, clients::has_servers(&data)),
    ];
    Ok(tests.into_iter().find(|(_, fits)| *fits).map(|(format, _)| format).or_else(|| met(path)))
}
