//! Cuts edges and splits agents, where that blocks a harm that guards can't, or makes it take more fooling.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Exposure;
use super::draft::Draft;
use crate::check::{Role, Row, Step};
use crate::file::Effect;
use crate::rehearse::{rehearse, round_trip};
use crate::{AgentId, Change, Edit, HarmId, Label, Team, Tool};

/// How many cells of the table each of the two searches may compute. Work, not time, so that results repeat.
const BUDGET: usize = 1_000_000;

type Edge = (AgentId, AgentId);

/// `open` is the rows that need repair, before and after.
pub(super) fn lengthen_routes(draft: &mut Draft, open: &mut Vec<Row>) -> Result<(), String> {
    // Each can open the way for the other.
    while !open.is_empty() {
        let known = draft.changes.len();
        cut_edges(draft, open)?;
        if draft.changes.len() == known {
            split_agents(draft, open)?;
        }
        if draft.changes.len() == known {
            break;
        }
        *open = draft.open_rows(&draft.team);
    }
    Ok(())
}

fn tries_allowed(team: &Team, rows: &[Row]) -> usize {
    BUDGET / (rows.len() * (team.agents.len() + 2) + team.tools.len()).max(1)
}

/// Cuts every edge that the work doesn't use, then puts back all that don't matter.
fn cut_edges(draft: &mut Draft, rows: &[Row]) -> Result<(), String> {
    let team = &draft.team;
    let harms: Vec<HarmId> = rows.iter().map(|row| row.harm).collect();
    let mut used: HashSet<Edge> = team.tasks.iter().flat_map(|task| rehearse(team, task).edges).collect();
    // An agent that no task happens to need may still be wanted.
    let at_work: HashSet<AgentId> = used.iter().map(|&(_, to)| to).collect();
    used.extend(team.agent_ids().filter(|agent| !at_work.contains(agent)).flat_map(|agent| round_trip(team, agent)));
    let edges = team.agent_ids().flat_map(|from| team[from].talks_to.iter().map(move |&to| (from, to)));
    let mut cuts: Vec<Edge> = edges.filter(|edge| !used.contains(edge)).collect();
    let exposure = |cuts: &[Edge]| {
        let mut cut = team.clone();
        cuts.iter().for_each(|(from, to)| cut.agents[from.index()].talks_to.retain(|peer| peer != to));
        Exposure::of(&cut, &draft.rows(&cut, &harms))
    };
    let best = if cuts.is_empty() { return Ok(()) } else { exposure(&cuts) };
    if best >= Exposure::of(team, rows) {
        return Ok(());
    }
    let mut tries = tries_allowed(team, rows);
    for size in std::iter::successors(Some(cuts.len().div_ceil(2)), |&size| (size > 1).then(|| size.div_ceil(2))) {
        let mut at = 0;
        while at < cuts.len() {
            let Some(left) = tries.checked_sub(1) else {
                draft.notes.push(
                    "Cutting unused `talks_to` edges would help, but the team is too large to find the fewest.".into(),
                );
                return Ok(());
            };
            tries = left;
            let fewer = [&cuts[..at], &cuts[cuts.len().min(at + size)..]].concat();
            if exposure(&fewer) <= best { cuts = fewer } else { at += size }
        }
    }
    let change = |&(from, to): &Edge| Change {
        edit: Edit::CutEdge { from: team[from].name.clone(), to: team[to].name.clone() },
        reason: "No task needs this edge, and an attacker's shortest way to a harm uses it.".into(),
    };
    let changes: Vec<Change> = cuts.iter().map(change).collect();
    draft.changes.extend(changes);
    draft.reload()
}

/// An agent that reads untrusted text and can also do the harm hands its reading to a new agent.
fn split_agents(draft: &mut Draft, rows: &[Row]) -> Result<(), String> {
    let team = &draft.team;
    let culprits: HashMap<HarmId, (AgentId, &Row)> =
        rows.iter().filter_map(|row| Some((row.harm, (reads_and_acts(team, row)?, row)))).collect();
    let all: BTreeSet<AgentId> = culprits.values().map(|&(agent, _)| agent).collect();
    let split = |agents: &BTreeSet<AgentId>| {
        let changes: Vec<Change> = agents.iter().map(|&agent| hand_over_reading(team, agent)).collect();
        let team = (!agents.is_empty()).then(|| draft.with(&changes).ok())??;
        Some((draft.open_rows(&team), team, changes))
    };
    // Splitting them all at once shows which of them matter.
    let helped =
        |new: &Row| culprits.get(&new.harm).filter(|(_, old)| new.fooled() > old.fooled()).map(|(agent, _)| *agent);
    let useful: BTreeSet<AgentId> = split(&all).iter().flat_map(|(rows, ..)| rows).filter_map(helped).collect();
    // One split can undo another's gain, or break a task.
    let singly = all.iter().map(|&agent| BTreeSet::from([agent])).take(tries_allowed(team, rows) / all.len().max(1));
    let better = [useful].into_iter().chain(singly).filter_map(|agents| split(&agents)).find(|(after, split, _)| {
        Exposure::of(split, after) < Exposure::of(team, rows) && draft.broken(split, 0..split.tasks.len()).is_empty()
    });
    let Some((_, _, changes)) = better else { return Ok(()) };
    draft.changes.extend(changes);
    draft.reload()
}

fn hand_over_reading(team: &Team, agent: AgentId) -> Change {
    let reads = team[agent].tools.iter().map(|&tool| &team[tool]).filter(|tool| reads_untrusted(tool));
    let name = &team[agent].name;
    let mut new = format!("{name}_reader");
    while team.agent(&new).is_some() {
        new.push('2');
    }
    Change {
        edit: Edit::SplitAgent { agent: name.clone(), new, tools: reads.map(|tool| tool.name.clone()).collect() },
        reason: format!("{name} no longer reads untrusted text itself, so an attacker must fool one more agent."),
    }
}

fn reads_untrusted(tool: &Tool) -> bool {
    tool.effect == Effect::Read && tool.output.has(Label::Untrusted)
}

fn reads_and_acts(team: &Team, row: &Row) -> Option<AgentId> {
    // If the reading is itself the harm, the new agent would do both, and be split in its turn for ever.
    team[row.harm].call().filter(|harm| !reads_untrusted(&team[harm.tool]))?;
    let steps = &row.worst()?.1.witness.as_ref()?.steps;
    let by = |role| {
        steps.iter().filter_map(move |step| match step {
            Step::Call(step) if step.role == role => Some(step.agent),
            _ => None,
        })
    };
    let can_split = |&agent: &AgentId| team[agent].tools.iter().any(|&tool| reads_untrusted(&team[tool]));
    by(Role::Harm).filter(can_split).find(|&caller| by(Role::Reads).any(|reader| reader == caller))
}
