//! The way back: a team's `tools` and its hook, as a patch to the project. It only ever takes tools away.

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};
use similar::TextDiff;
use turncoat_core::file::Else;
use turncoat_core::{AgentId, Team, ToolId, yaml};

use super::subagent::{self, Subagent};
use super::{Layout, spelt, tools};
use crate::import::project::draft::any_matches;
use crate::import::project::files::{self, entries, fault, items, strings};
use crate::import::project::secrets::Secrets;

/// The hook's command has this machine's paths, so it doesn't belong in the shared settings.
const SETTINGS: &str = ".claude/settings.local.json";

#[derive(Default, Serialize)]
pub struct Patch {
    /// For `git apply` in the project's folder.
    #[serde(skip)]
    pub text: String,
    /// The files that it changes.
    pub files: Vec<String>,
    pub notes: Vec<String>,
}

/// `hook` is what `guard hook --settings` prints.
pub fn patch(project: &Path, team: &Team, hook: &Value) -> Result<Patch, String> {
    let layout = Layout::of(project)?;
    let rules = layout.settings()?.iter().flat_map(|file| strings(&file["permissions"]["deny"])).collect::<Vec<_>>();
    let (mut patch, mut strangers) = (Patch::default(), Vec::new());
    for file in subagent::all(&layout.subagents)? {
        let Some(name) = layout.name_of(&file) else { continue };
        let Some(agent) = team.agent(&name).or((team.agents.len() == 1).then_some(team.entry)) else {
            strangers.push(name);
            continue;
        };
        let Some(list) = narrowed(&file, team, agent, &rules) else { continue };
        let inner = file.path.strip_prefix(&layout.root).unwrap_or(&file.path);
        let shown = inner.to_string_lossy().replace('\\', "/");
        let is_linked = inner.ancestors().any(|part| part != Path::new("") && layout.root.join(part).is_symlink());
        if is_linked || file.tools_at.is_empty() && file.fields.get("tools").is_some() {
            patch.notes.push(format!("{shown} can't be patched. Give it the line `tools: {list}` yourself."));
            continue;
        }
        let mut text = file.text.clone();
        let end = if text[..file.tools_at.start].ends_with("\r\n") { "\r\n" } else { "\n" };
        text.replace_range(file.tools_at.clone(), &format!("tools: {list}{end}"));
        patch.add(&shown, Some(&file.text), &text);
    }
    if !strangers.is_empty() {
        let names = crate::import::project::draft::some(strangers);
        patch
            .notes
            .push(format!("The hook will deny every call of these subagents, which the team file lacks: {names}."));
    }
    patch.install(&layout.root.join(SETTINGS), hook)?;
    Ok(patch)
}

/// The new value of its `tools`, if the team gives it less than its file does.
fn narrowed(file: &Subagent, team: &Team, agent: AgentId, denials: &[String]) -> Option<String> {
    let disallowed = file.list("disallowedTools").unwrap_or_default();
    let gone: Vec<String> = denials.iter().chain(&disallowed).filter_map(|rule| tools::taken(rule)).collect();
    let is_shut = |tool| {
        let mut guards = team.guards_on(agent, tool).map(|(_, guard)| guard).filter(|guard| !guard.observe);
        guards.any(|guard| {
            guard.otherwise == Else::Deny && guard.allow.as_ref().is_some_and(|allow| allow.source() == "false")
        })
    };
    let keeps = |&tool: &ToolId| team.holds(agent, tool) && !is_shut(tool);
    let name = |tool: ToolId| match &team[tool].server {
        Some(server) if !team[tool].name.starts_with("mcp__") => spelt(&format!("mcp__{server}__{}", team[tool].name)),
        _ => spelt(&team[tool].name),
    };
    let (mut list, mut is_narrower) = (Vec::new(), false);
    for entry in file.list("tools").unwrap_or(vec!["*".into()]) {
        let pattern = [tools::given(&entry)];
        let is_given = |&tool: &ToolId| any_matches(&pattern, &name(tool)) && !any_matches(&gone, &name(tool));
        let (kept, lost): (Vec<_>, Vec<_>) = team.tool_ids().filter(is_given).partition(keeps);
        // Another subagent's own server was never this one's.
        let was_its = |&tool: &ToolId| entry != "*" || team.holds(team.entry, tool) || team[tool].server.is_none();
        if lost.iter().any(was_its) {
            is_narrower = true;
            list.extend(kept.into_iter().map(name).filter(|name| !tools::ALWAYS.contains(&name.as_str())));
        } else {
            list.push(entry);
        }
    }
    let line = list.join(", ");
    let is_plain = yaml::parse(&line).is_ok_and(|value| value == line.as_str());
    is_narrower.then(|| if is_plain { line } else { json!(list).to_string() })
}

impl Patch {
    fn add(&mut self, path: &str, old: Option<&str>, new: &str) {
        // Git ends lines only at a line feed, and a name at a tab.
        let lines = |text| str::split_inclusive(text, '\n').collect::<Vec<&str>>();
        let (before, after) = (lines(old.unwrap_or_default()), lines(new));
        let diff = TextDiff::configure().newline_terminated(true).diff_slices(&before, &after);
        let from = old.map_or("/dev/null".into(), |_| format!("a/{path}\t"));
        self.text += &diff.unified_diff().context_radius(1).header(&from, &format!("b/{path}\t")).to_string();
        self.files.push(path.into());
    }

    /// Puts the hook beside the user's own, in the place of any earlier one of Turncoat's.
    fn install(&mut self, path: &Path, hook: &Value) -> Result<(), String> {
        let old = path.exists().then(|| files::text(path)).transpose()?;
        let before = if old.is_some() { files::data(path)? } else { Value::Null };
        let mut settings = before.clone();
        if !(settings.is_object() || settings.is_null())
            || !(settings["hooks"].is_object() || settings["hooks"].is_null())
        {
            return Err(fault(path, "expected a JSON object, with an object under `hooks`"));
        }
        let is_ours = |group: &&Value| {
            let is_guard = |hook: &Value| hook["command"].as_str().is_some_and(|line| line.contains(" guard hook "));
            items(&group["hooks"]).iter().all(is_guard)
        };
        for (event, groups) in entries(&hook["hooks"]) {
            let own = items(&before["hooks"][event]).iter().filter(|group| !is_ours(group));
            settings["hooks"][event] = own.chain(items(groups)).cloned().collect();
        }
        if before["disableAllHooks"] == true {
            self.notes.push(format!("{SETTINGS} sets `disableAllHooks`, which turns the guard off: take that out."));
        }
        if settings == before {
            return Ok(());
        }
        let is_json = |text: &String| serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).is_ok();
        let edited = old.as_ref().filter(|old| is_json(old)).map(|old| yaml::rewrite(old, &settings)).filter(is_json);
        let mut own = Self::default();
        own.add(SETTINGS, old.as_deref(), &edited.unwrap_or_else(|| format!("{settings:#}\n")));
        let mut secrets = Secrets::default();
        own.text.lines().filter(|line| !line.starts_with('+')).for_each(|line| drop(secrets.text(line)));
        let shows_variable = entries(&before["env"]).any(|(name, _)| own.text.contains(&format!("{}:", json!(name))));
        if shows_variable || !secrets.sure.is_empty() {
            self.notes.push(format!(
                "A patch to {SETTINGS} might show a secret, so the hook is left out: add what `turncoat guard hook TEAM \
                 --settings` prints."
            ));
        } else {
            self.text += &own.text;
            self.files.append(&mut own.files);
        }
        Ok(())
    }
}
