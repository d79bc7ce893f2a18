//! The permission rules of a project's settings. Only what holds in every mode, for every call, narrows the team.

use serde_json::{Value, json};
use turncoat_core::nearest;

use super::tools;
use crate::import::project::Draft;
use crate::import::project::draft::any_matches;
use crate::import::project::files::{is_set, strings};

#[derive(Default)]
pub struct Permissions {
    /// Names and globs of the tools that nobody has.
    pub denied: Vec<String>,
    pub denied_agents: Vec<String>,
    asked: Vec<String>,
}

impl Permissions {
    /// A rule's brackets may hold a whole command with its token, so they are never repeated.
    pub fn read(draft: &mut Draft, settings: &[Value]) -> Self {
        let rules =
            |kind: &str| settings.iter().flat_map(|file| strings(&file["permissions"][kind])).collect::<Vec<_>>();
        let (deny, ask) = (rules("deny"), rules("ask"));
        let mut own = Self::default();
        for rule in rules("allow").iter().chain(&ask).filter(|rule| rule.starts_with("mcp__")) {
            tools::declare(draft, tools::parts(rule).0);
        }
        own.denied.extend(deny.iter().filter_map(|rule| tools::taken(rule)));
        own.asked.extend(ask.iter().filter_map(|rule| tools::taken(rule)));
        for (rule, is_denial) in deny.iter().map(|rule| (rule, true)).chain(ask.iter().map(|rule| (rule, false))) {
            match tools::parts(rule) {
                ("Agent" | "Task", Some(name)) if is_denial && !name.contains(':') => {
                    own.denied_agents.push(name.into())
                }
                ("Read", Some(path)) => mark_private(draft, path),
                (_, Some(_)) => {
                    draft.guess("A `deny` or `ask` rule for some commands, paths or domains is taken to stop nothing.")
                }
                (name, None) if !tools::may_exist(draft, name) => {
                    let near = nearest(name, draft.tools.keys().map(String::as_str));
                    let hint = near.map(|near| format!(" Did you mean `{near}`?")).unwrap_or_default();
                    draft.guess(format!("A `deny` or `ask` rule names no known tool, so it stops nothing.{hint}"));
                }
                (_, None) => {}
            }
        }
        draft.guess("Claude Code's ordinary permission prompts are taken to stop nothing, since a mode or an `allow` rule skips them.");
        if settings.iter().any(|file| is_set(&file["hooks"])) {
            draft.miss("What the project's hooks run or stop.");
        }
        if settings.iter().any(|file| file["sandbox"]["enabled"] == true) {
            draft.guess("Claude Code's sandbox is on, but Bash isn't marked `sandboxed`: do that if it can't write the guard's files.");
        }
        own
    }

    /// A guard for each tool that Claude Code always asks about.
    pub fn guards(&self, draft: &Draft) -> Vec<Value> {
        let because = "Your permission rules ask about every call.";
        let asked = draft.tools.keys().filter(|tool| any_matches(&self.asked, tool));
        asked
            .map(|tool| json!({"tool": tool, "allow": false, "else": "ask", "enforced_by": "app", "because": because}))
            .collect()
    }
}

/// What the user keeps Claude from reading is private, however it gets read.
fn mark_private(draft: &mut Draft, rule: &str) {
    let parts = rule.split('/').filter(|part| !["", ".", "..", "~"].contains(part)).collect::<Vec<_>>().join("/");
    let path = parts.trim_start_matches("**/").trim_end_matches("/**");
    if path.contains(['[', '{', '!', '\\']) || path.trim_matches(['*', '/']).is_empty() {
        return draft.miss("A `Read` rule whose pattern `private_paths` can't express.");
    }
    for paths in draft.tools.values_mut().filter_map(|tool| tool.private_paths.as_mut()) {
        if !any_matches(paths, path) {
            paths.push(path.into());
        }
    }
    draft.guess("The paths in `Read` rules that deny or ask are taken to be private, and still readable.");
}
