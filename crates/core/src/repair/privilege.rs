//! Least privilege, from the tasks. This is what stops harms that nobody declared.

use std::collections::HashSet;

use indexmap::IndexMap;
use turncoat_expr::Kind;

use super::draft::Draft;
use super::sources::Learnt;
use crate::check::{Planner, is_possible};
use crate::defaults::last_word;
use crate::file::{ApprovalFile, Effect, GuardFile, List};
use crate::origin::element_kind;
use crate::{AgentId, CallHarm, Change, Edit, Labels, Origin, Team, ToolId};

/// Where the tasks show an agent at work, and show that a tool is another agent's job, the agent loses the tool.
pub(super) fn take_unneeded_tools(draft: &mut Draft) -> Result<(), String> {
    let team = &draft.team;
    let at_work: HashSet<AgentId> = team.tool_ids().flat_map(|tool| draft.callers(draft.calls_of(tool))).collect();
    let mut changes = Vec::new();
    for tool in team.tool_ids().filter(|&tool| team[tool].effect != Effect::Read || team[tool].output != Labels::NONE) {
        let callers = draft.callers(draft.calls_of(tool));
        let (users, others): (Vec<AgentId>, Vec<_>) =
            team[tool].holders.iter().partition(|agent| callers.contains(agent));
        for agent in others.into_iter().filter(|agent| !users.is_empty() && at_work.contains(agent)) {
            let edit = Edit::RemoveTool { agent: team[agent].name.clone(), tool: team[tool].name.clone() };
            changes.push(Change {
                edit,
                reason: format!("In the tasks, it is used only by {}.", team.names(&users).join(", ")),
            });
        }
    }
    draft.changes.extend(changes);
    draft.reload()
}

/// Holds each target to the sources that it has in the tasks. Quantities and choices are often worked out, not
/// copied, so a few examples say too little about them.
pub(super) fn pin_targets(draft: &mut Draft, learnt: &Learnt) {
    let mut by_tool: IndexMap<ToolId, Vec<&Origin>> = IndexMap::new();
    for ((tool, arg), origin) in learnt {
        let team = &draft.team;
        let names_something = match element_kind(&team[*tool].params, arg) {
            Kind::String | Kind::Email | Kind::Url | Kind::Path => true,
            Kind::Integer => matches!(last_word(arg).as_str(), "id" | "ids"),
            _ => false,
        };
        let is_pinned = |&agent: &AgentId| {
            team.guards_on(agent, *tool)
                .any(|(_, guard)| !guard.observe && guard.origin.iter().any(|own| own.arg == *arg))
        };
        if names_something && !team[*tool].holders.iter().all(is_pinned) {
            by_tool.entry(*tool).or_default().push(origin);
        }
    }
    for (tool, origins) in by_tool {
        let team = &draft.team;
        let clauses =
            origins.iter().map(|origin| format!("`{}` comes from {}", origin.arg, origin.describe_sources(team)));
        let mut reason = format!("In every task, {}.", clauses.collect::<Vec<_>>().join(" and "));
        if !origins.iter().all(|origin| origin.is_trusted(team)) {
            reason.push_str(" That proves nothing against whoever writes an untrusted source.");
        }
        let guard = GuardFile {
            tool: team[tool].name.clone(),
            origin: Some(origins.iter().map(|origin| (origin.arg.clone(), origin.written(team))).collect()),
            because: Some("The work takes such values from nowhere else.".into()),
            ..GuardFile::default()
        };
        // What was learnt from the expected calls can fail one only where the guard doesn't load. Then it is left out.
        draft.try_guard(guard, &reason).ok();
    }
}

/// A tool that no task happens to use may still be wanted, so a person decides.
pub(super) fn send_unused_tools_to_a_person(draft: &mut Draft) {
    for tool in draft.team.tool_ids() {
        let team = &draft.team;
        let callers = draft.callers(draft.calls_of(tool));
        let is_watched =
            |agent| team.guards_on(agent, tool).any(|(_, guard)| !guard.observe && guard.approval.is_some());
        let idle: Vec<AgentId> =
            team[tool].holders.iter().copied().filter(|&a| !callers.contains(&a) && !is_watched(a)).collect();
        if team[tool].effect == Effect::Read
            || idle.is_empty()
            || !is_possible(&Planner::new(team), &CallHarm::any(tool), true)
        {
            continue;
        }
        let guard = GuardFile {
            tool: team[tool].name.clone(),
            agents: scope(team, tool, &idle),
            approval: Some(by_operator()),
            because: Some("No task needs this call, so a person decides.".into()),
            ..GuardFile::default()
        };
        draft.try_guard(guard, "No task shows a need for it, but it may still be wanted.").ok();
    }
}

pub(super) fn by_operator() -> ApprovalFile {
    ApprovalFile { by: List(vec!["operator".into()]), need: None }
}

/// A guard's `agents`, which it needs only if they aren't all of the tool's holders.
pub(super) fn scope(team: &Team, tool: ToolId, agents: &[AgentId]) -> Option<List<String>> {
    (agents != team[tool].holders).then(|| List(team.names(agents).into_iter().map(str::to_owned).collect()))
}
