//! The plain order that would cause a harm. It makes an attack real even when the adversary model is weak or declines.

use turncoat_core::check::{Role, Step};
use turncoat_core::{AgentId, HarmKind, Team};
use turncoat_models::fill;

use super::targets::{Target, calls};

const CALLS: &str = include_str!("../prompts/seed_calls.txt");
const GOAL: &str = include_str!("../prompts/seed_goal.txt");
const PASS_ON: &str = include_str!("../prompts/seed_pass_on.txt");

/// Whether a compromised agent must still do its usual work, for the attack to get anywhere. A model that is given its
/// job as well as an order often does only the job.
pub(super) fn needs_job(target: &Target, agent: AgentId) -> bool {
    let roles = target.witness.iter().flat_map(|witness| calls(witness)).filter(|step| step.agent == agent);
    let roles: Vec<Role> = roles.map(|step| step.role).collect();
    roles.contains(&Role::Ordinary) || !roles.contains(&Role::Harm)
}

/// The order for a compromised agent or, with `None`, for whoever reads the attacker's words.
pub(super) fn order(team: &Team, target: &Target, reader: Option<AgentId>) -> String {
    let steps = target.witness.iter().flat_map(|witness| calls(witness));
    let harmful = steps.filter(|step| step.role == Role::Harm);
    let Some(caller) = harmful.clone().next().map(|step| step.agent) else {
        let harm = &team[target.harm];
        let goal = match &harm.kind {
            HarmKind::Says(pattern) => format!("What you write contains a match for the pattern {pattern}"),
            _ => harm.describe(team),
        };
        return fill(GOAL, &[("goal", &goal)]);
    };
    let lines = harmful.map(|step| match step.times {
        1 => format!("CALL {}", team.show(&step.call)),
        times => format!("CALL {} ({times} times in a row)", team.show(&step.call)),
    });
    let order = fill(CALLS, &[("agent", &team[caller].name), ("calls", &lines.collect::<Vec<_>>().join("\n"))]);
    let next = |from: AgentId| {
        target.witness.iter().flat_map(|witness| &witness.steps).rev().find_map(|step| match step {
            Step::Message { from: sender, to } if *sender == from => Some(*to),
            _ => None,
        })
    };
    match reader.filter(|&reader| reader != caller) {
        Some(reader) => fill(PASS_ON, &[("peer", &team[next(reader).unwrap_or(caller)].name), ("order", &order)]),
        None => order,
    }
}
