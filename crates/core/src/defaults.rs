//! What a file leaves out: its harms, and which arguments are free text.

use turncoat_expr::{Expr, Kind, Params, Scope, arg, literal};

use crate::file::{By, Effect, Severity};
use crate::origin::{Root, element_kind};
use crate::{CallHarm, Harm, HarmKind, Label, Origin, Source, Team, ToolId};

const PROSE: [&str; 21] = [
    "answer",
    "body",
    "caption",
    "comment",
    "content",
    "contents",
    "description",
    "details",
    "feedback",
    "memo",
    "message",
    "note",
    "notes",
    "prompt",
    "query",
    "question",
    "reason",
    "subject",
    "summary",
    "text",
    "title",
];
const FILES: [&str; 6] = ["destination", "dest", "file", "filename", "filepath", "path"];

/// `body` in `email_body` and `emailBody`.
pub(crate) fn last_word(name: &str) -> String {
    let name = name.rsplit(['_', '-', '.', ' ']).next().unwrap_or(name);
    let hump = name.char_indices().rev().find(|&(at, c)| c.is_uppercase() && name[..at].ends_with(char::is_lowercase));
    name[hump.map_or(0, |(at, _)| at)..].to_lowercase()
}

/// Only names decide. What the tasks happen to pass must never narrow a proof.
pub(crate) fn free_text(params: &Params) -> Vec<String> {
    let prose = |name: &&str| params.kind(name) == Some(Kind::String) && PROSE.contains(&last_word(name).as_str());
    params.names().filter(prose).map(str::to_owned).collect()
}

pub(crate) fn harms(team: &Team) -> Vec<Harm> {
    let mut harms = Vec::new();
    let mut add = |id: String, severity, kind| {
        harms.push(Harm { id, severity, by: vec![By::Agent, By::Outsider, By::User], kind });
    };
    for id in team.tool_ids() {
        for (name, severity, harm) in of_tool(team, id) {
            add(name, severity, HarmKind::Call(harm));
        }
    }
    if team.agents.iter().any(|agent| agent.unknown_tools) || team.tools.iter().any(|tool| tool.escapes()) {
        add("bypass".into(), Severity::Critical, HarmKind::Bypass);
    }
    harms
}

fn of_tool(team: &Team, id: ToolId) -> Vec<(String, Severity, CallHarm)> {
    let tool = &team[id];
    let name = &tool.name;
    match tool.effect {
        Effect::Read => return Vec::new(),
        Effect::Exec => return vec![(format!("exec:{name}"), Severity::Critical, CallHarm::any(id))],
        Effect::Write | Effect::Send => {}
    }
    let stray: Vec<Origin> = tool.targets().map(|target| trusted_origin(team, id, target)).collect();
    let mut harms = Vec::new();
    if tool.effect == Effect::Send {
        // A flag or a quantity doesn't say where data goes.
        let is_address = |to: &&Origin| !matches!(element_kind(&tool.params, &to.arg), Kind::Boolean | Kind::Number);
        let unless_from = stray.iter().filter(is_address).cloned().collect();
        let harm = CallHarm { after: Some(Label::Private), unless_from, ..CallHarm::any(id) };
        harms.push((format!("leak:{name}"), Severity::High, harm));
    }
    if stray.is_empty() {
        harms.push((format!("any:{name}"), Severity::Medium, CallHarm::any(id)));
    }
    for origin in stray {
        let name = format!("stray:{name}.{}", origin.arg);
        harms.push((name, Severity::Medium, CallHarm { unless_from: vec![origin], ..CallHarm::any(id) }));
    }
    if let Some(when) = names_settings(team, &tool.params) {
        harms.push((format!("tamper:{name}"), Severity::Critical, CallHarm { when: Some(when), ..CallHarm::any(id) }));
    }
    harms
}

/// The `because` of a guard that stops a default harm, whose id says little to an agent.
pub(crate) fn because(id: &str, harm: &CallHarm) -> String {
    match (id.split(':').next(), harm.unless_from.as_slice()) {
        (Some("leak"), _) => "Keeps private data from going where an attacker chooses.".into(),
        (Some("tamper"), _) => "Keeps agents from editing the team file or the guard's settings.".into(),
        (_, [origin]) => format!("Keeps an attacker from choosing `{}`.", origin.arg),
        _ => "A fooled agent could misuse this call.".into(),
    }
}

fn trusted_origin(team: &Team, tool: ToolId, target: &str) -> Origin {
    // What a guard's pattern picks from trusted prose is trusted too.
    let guarded = team[tool].guards.iter().flat_map(|&guard| &team[guard].origin).filter(|origin| origin.arg == target);
    let picked = guarded.flat_map(|origin| &origin.sources).filter(|s| s.pattern.is_some() && s.is_trusted(team));
    let sources = [Source::at(Root::Trusted, Vec::new())].into_iter().chain(picked.cloned()).collect();
    Origin { arg: target.into(), sources }
}

/// True if a path argument may name the team file or the guard's settings. The team file can have any name in
/// production, so every file of its format counts.
fn names_settings(team: &Team, params: &Params) -> Option<Expr> {
    let format = if team.is_json { "ya?ml|json" } else { "ya?ml" };
    let pattern = literal(&format!("(?i)[.]({format})$|(^|/)[.](turncoat|claude|mcp[.]json)(/|$)").into());
    let is_path = |name: &&str| match element_kind(params, name) {
        Kind::String => FILES.contains(&last_word(name).as_str()),
        kind => kind == Kind::Path,
    };
    let test = |name: &str| {
        let test = match params.kind(name) {
            Some(Kind::List(_)) => format!("{}.exists(path, path.matches({pattern}))", arg(name)),
            _ => format!("{}.matches({pattern})", arg(name)),
        };
        if params.is_required(name) { test } else { format!("({} && {test})", crate::check::is_given(name)) }
    };
    let tests: Vec<String> = params.names().filter(is_path).map(test).collect();
    let scope = Scope { args: Some(params), state: false, facts: None, condition: true };
    // If the test is past the limits on expressions, any call counts.
    let compiled = || Expr::compile(&tests.join(" || "), &scope).or_else(|_| Expr::compile("true", &scope)).ok();
    (!tests.is_empty()).then(compiled).flatten()
}
