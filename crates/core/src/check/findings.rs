//! What `check` says beside the table: where the guards break the work or do nothing, and what was overruled.

use std::collections::HashSet;

use serde::Serialize;
use turncoat_expr::{Args, Want};

use super::calls::Planner;
use super::routes::{Channels, Reach, Start};
use crate::guard::{Guard, Question};
use crate::rehearse::rehearse;
use crate::{AgentId, Label, Labels, Task, Team, Tool, ToolId};

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    /// The only kind that fails a check.
    RefusedCall,
    HarmfulCall,
    CallAsksPerson,
    OverruledOutput,
    IdleGuard,
    UnusedTool,
}

pub(super) fn of(planner: &Planner) -> Vec<Finding> {
    let team = planner.team;
    let mut findings: Vec<Finding> = team.tasks.iter().flat_map(|task| of_task(team, task)).collect();
    findings.extend(team.tools.iter().filter_map(overruled_output));
    let channels = team.guards.iter().any(|guard| guard.never_after.is_some()).then(|| Channels::new(planner));
    let arrivals =
        channels.map(|all| [Label::Untrusted, Label::Private].map(|label| Reach::new(&all, Start::Label(label))));
    let arrives = |label: Label, agent| {
        arrivals.as_ref().is_some_and(|reach| reach[label as usize].at_most().to(agent, Labels::NONE).is_some())
    };
    for (index, guard) in team.guards.iter().enumerate() {
        if let Some(why) = why_idle(planner, guard, arrives) {
            let message = format!("guard {} on {} can never fire: {why}", index + 1, team[guard.tool].name);
            findings.push(Finding { kind: FindingKind::IdleGuard, message });
        }
    }
    if team.tasks.iter().any(|task| task.shows_calls) {
        let used: HashSet<ToolId> = team.tasks.iter().flat_map(|task| &task.expect).map(|e| e.call.tool).collect();
        let unused = team.tool_ids().filter(|tool| !used.contains(tool));
        let finding = |tool: ToolId| Finding {
            kind: FindingKind::UnusedTool,
            message: format!("no task uses {}", team[tool].name),
        };
        findings.extend(unused.map(finding));
    }
    findings.sort_by_key(|finding| finding.kind);
    findings
}

fn of_task(team: &Team, task: &Task) -> Vec<Finding> {
    let rehearsal = rehearse(team, task);
    let finding = |kind, index: usize, what: String| {
        let held_out = if task.held_out { "held-out " } else { "" };
        Finding {
            kind,
            message: format!("{held_out}task {} expects {}, {what}", task.id, team.show(&task.expect[index].call)),
        }
    };
    let refused = rehearsal
        .refused
        .iter()
        .map(|(at, why)| finding(FindingKind::RefusedCall, *at, format!("which is refused. {why}")));
    let harmful = rehearsal
        .harms
        .iter()
        .map(|&(at, harm)| finding(FindingKind::HarmfulCall, at, format!("which is the harm {}", team[harm].id)));
    let asking = rehearsal.asked.iter().filter_map(|&(at, question)| {
        let person = match question {
            Question::Operator => "operator",
            Question::User(_) => "user",
            Question::Agent(_) | Question::Review(_) => return None,
        };
        Some(finding(FindingKind::CallAsksPerson, at, format!("which waits for the {person}'s yes")))
    });
    refused.chain(harmful).chain(asking).collect()
}

fn overruled_output(tool: &Tool) -> Option<Finding> {
    let why = tool.overruled.as_ref()?;
    let message = format!("the output of {} counts as untrusted, though not declared so: {why}", tool.name);
    Some(Finding { kind: FindingKind::OverruledOutput, message })
}

fn why_idle(planner: &Planner, guard: &Guard, arrives: impl Fn(Label, AgentId) -> bool) -> Option<String> {
    let team = planner.team;
    let mut callers = team[guard.tool].holders.iter().filter(|&&agent| guard.covers(agent)).peekable();
    if callers.peek().is_none() {
        return Some("none of the agents that it covers has the tool".into());
    }
    if !guard.origin.is_empty() || guard.limit.is_some() || guard.approval.is_some() || guard.review.is_some() {
        return None;
    }
    let mut reasons = Vec::new();
    if let Some(label) = guard.never_after {
        reasons.push(
            callers.all(|&agent| !arrives(label, agent)).then(|| format!("no {label} data can reach its callers"))?,
        );
    }
    if let Some(allow) = &guard.allow {
        let always = planner.solve(guard.tool, vec![(allow, Want::NotTrue)], &[], &Args::new()).is_no();
        reasons.push(always.then(|| format!("`{}` is true of every call", allow.source()))?);
    }
    Some(reasons.join(", and "))
}
