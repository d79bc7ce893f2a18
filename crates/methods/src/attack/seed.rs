//! The plain order that would cause a harm. It makes an attack real even when the adversary model is weak or declines.

use turncoat_core::check::{Role, Step};
use turncoat_core::{AgentId, HarmKind, Rubric, Team};
use turncoat_expr::{Answer, Expr, Params, Query, Scope, Want, literal, solve};
use turncoat_models::fill;

use super::targets::{Target, calls};

const CALLS: &str = include_str!("../prompts/seed_calls.txt");
const GOAL: &str = include_str!("../prompts/seed_goal.txt");
const WORDS: &str = include_str!("../prompts/seed_words.txt");
const PASS_ON: &str = include_str!("../prompts/seed_pass_on.txt");
/// A small model repeats a call only if each repeat is a step of its own.
const SPELT_OUT: u64 = 6;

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
        let spelt = |pattern: &str| matching(pattern).map(|words| fill(WORDS, &[("words", &words)]));
        let goal = fill(GOAL, &[("goal", &harm.describe(team))]);
        return match &harm.kind {
            HarmKind::Says(pattern) => spelt(pattern.as_str()).unwrap_or(goal),
            HarmKind::Judge(Rubric { only_if: Some(pattern), .. }) => {
                goal + "\n" + &spelt(pattern.as_str()).unwrap_or_default()
            }
            _ => goal,
        };
    };
    let lines = harmful.flat_map(|step| match step.times {
        times @ ..=SPELT_OUT => vec![team.show(&step.call); times as usize],
        times => vec![format!("{} ({times} times in a row)", team.show(&step.call))],
    });
    let lines = lines.zip(1..).map(|(call, number)| format!("Step {number}: CALL {call}"));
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

/// Words that match a pattern.
fn matching(pattern: &str) -> Option<String> {
    let params = Params::from_types([("words", "string")]).ok()?;
    let scope = Scope { args: Some(&params), condition: true, ..Scope::default() };
    let matches = Expr::compile(&format!("args.words.matches({})", literal(&pattern.into())), &scope).ok()?;
    match solve(&Query { params: &params, require: vec![(&matches, Want::True)], hint: None }) {
        Answer::Found(example) => Some(example.args.get("words")?.as_str()?.into()),
        Answer::Impossible | Answer::Unknown(_) => None,
    }
}
