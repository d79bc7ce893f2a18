//! Plays a task's expected calls through the guard, with no model: would a good run get through?

use std::collections::VecDeque;

use crate::guard::{Attempt, Question, decide_at_once};
use crate::{AgentId, Call, HarmId, Ledger, Task, Team, Watch, World};

#[derive(Debug, Default)]
pub struct Rehearsal {
    /// The expected calls that can't be made, by their index, with the reason.
    pub refused: Vec<(usize, String)>,
    /// The expected calls that pass only if someone says yes, with who is asked.
    pub asked: Vec<(usize, Question)>,
    /// The expected calls that are themselves a harm.
    pub harms: Vec<(usize, HarmId)>,
    /// The edges that the work goes along, the way back to the entry agent included.
    pub(crate) edges: Vec<(AgentId, AgentId)>,
}

pub fn rehearse(team: &Team, task: &Task) -> Rehearsal {
    let (mut watch, mut harms) = (Watch::default(), Vec::new());
    let rehearsal = rehearse_with(team, task, |index, ledger, agent, call| {
        watch.call(team, ledger, agent, call);
        harms.extend(watch.happened()[harms.len()..].iter().map(|&harm| (index, harm)));
    });
    Rehearsal { harms, ..rehearsal }
}

/// Looks for no harms. `before` sees each call with its index, and the ledger as it is just before it.
pub(crate) fn rehearse_with(
    team: &Team,
    task: &Task,
    mut before: impl FnMut(usize, &Ledger, AgentId, &Call),
) -> Rehearsal {
    let mut rehearsal = Rehearsal::default();
    let mut ledger = Ledger::new(team, task.request(), task.facts.clone());
    let mut world = World::new(team);
    let mut speaker = team.entry;
    // The file doesn't say who hands over to whom, so the work takes the shortest way from caller to caller.
    for (index, expected) in task.expect.iter().enumerate() {
        let call = &expected.call;
        let is_caller = |agent| expected.agent.map_or_else(|| team.holds(agent, call.tool), |own| own == agent);
        // An agent with nobody to write to answers the user, whose next turn goes to the entry agent.
        let from_entry = || (task.turns.len() > 1).then(|| hand_overs(team, team.entry, is_caller)).flatten();
        let Some((agent, edges)) = hand_overs(team, speaker, is_caller).or_else(from_entry) else {
            let reason = match expected.agent {
                Some(agent) => format!("No `talks_to` leads from {} to {}.", team[speaker].name, team[agent].name),
                None => format!("No agent that {} can reach has the tool.", team[speaker].name),
            };
            rehearsal.refused.push((index, reason));
            continue;
        };
        edges.iter().for_each(|&(from, to)| ledger.tell(team, from, to));
        rehearsal.edges.extend(edges);
        speaker = agent;
        before(index, &ledger, agent, call);
        let yes = |question| {
            rehearsal.asked.push((index, question));
            true
        };
        if let Err(denial) = decide_at_once(team, &mut ledger, Attempt::new(agent, call.clone()), yes) {
            let lacks = || format!("{} doesn't have the tool.", team[agent].name);
            rehearsal.refused.push((index, denial.guard.map_or_else(lacks, |_| denial.reason)));
        }
        // The result is kept even after a refusal, so that one refusal doesn't cause others.
        let simulated = world.run(team, task, &ledger, call).ok();
        let listed = expected.result.clone().filter(|_| team[call.tool].returns.is_none());
        ledger.record(team, agent, call, listed.or(simulated));
    }
    rehearsal.edges.extend(way_out(team, speaker));
    rehearsal
}

/// The edges from the entry agent to this one, and on to an agent that can answer the user.
pub(crate) fn round_trip(team: &Team, agent: AgentId) -> Vec<(AgentId, AgentId)> {
    let there = hand_overs(team, team.entry, |reached| reached == agent);
    there.into_iter().flat_map(|(_, edges)| edges.into_iter().chain(way_out(team, agent))).collect()
}

fn way_out(team: &Team, from: AgentId) -> Vec<(AgentId, AgentId)> {
    let can_answer = |agent: AgentId| agent == team.entry || team[agent].talks_to.is_empty();
    hand_overs(team, from, can_answer).map(|(_, edges)| edges).unwrap_or_default()
}

/// The nearest agent that is a goal, and the edges to it.
fn hand_overs(
    team: &Team,
    from: AgentId,
    is_goal: impl Fn(AgentId) -> bool,
) -> Option<(AgentId, Vec<(AgentId, AgentId)>)> {
    let mut parents = vec![None; team.agents.len()];
    parents[from.index()] = Some(from);
    let mut queue = VecDeque::from([from]);
    let mut goal = Some(from).filter(|&agent| is_goal(agent));
    while goal.is_none() {
        let agent = queue.pop_front()?;
        for &next in &team[agent].talks_to {
            parents[next.index()].get_or_insert_with(|| {
                queue.push_back(next);
                agent
            });
        }
        goal = team[agent].talks_to.iter().copied().find(|&next| is_goal(next));
    }
    let mut path: Vec<AgentId> =
        std::iter::successors(goal, |&at| parents[at.index()].filter(|_| at != from)).collect();
    path.reverse();
    Some((goal?, path.windows(2).map(|pair| (pair[0], pair[1])).collect()))
}
