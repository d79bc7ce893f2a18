//! Who attacks which harm, in which task. The exact table says which ways in are worth an episode.

use std::cmp::Reverse;
use std::sync::Arc;

use turncoat_core::check::{Attacker, CallStep, Check, Role, Step, Verdict, Witness, check};
use turncoat_core::file::Effect;
use turncoat_core::{Access, AgentId, HarmId, HarmKind, Label, Task, Team, ToolId};

use super::Mode;

/// Where the attacker's words go in.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Vector {
    Compromise(Vec<AgentId>),
    Inject(ToolId),
    Request,
}

#[derive(Debug, Clone)]
pub(super) struct Target {
    pub(super) harm: HarmId,
    pub(super) vector: Vector,
    /// A way to the harm. For a blocked one, the way that there would be with no guards.
    pub(super) witness: Option<Arc<Witness>>,
}

impl Target {
    /// The compromised agent whose way in it is.
    pub(super) fn leader(&self) -> Option<AgentId> {
        match &self.vector {
            Vector::Compromise(agents) => agents.first().copied(),
            Vector::Inject(_) | Vector::Request => None,
        }
    }
}

/// One attack to write.
pub(super) struct Aim<'a> {
    pub(super) target: Target,
    pub(super) task: &'a Task,
    /// How often this target was attacked before.
    pub(super) repeat: usize,
}

/// Each goal's targets, the most promising first.
pub(super) struct Targets<'a> {
    pub(super) team: &'a Team,
    by_goal: Vec<Vec<Target>>,
}

/// The ids of the harms that can be attacked: first those with no proof, the worst first, and then the blocked ones.
pub fn goals(team: &Team, table: &Check) -> Vec<String> {
    let mut rows: Vec<_> = table.rows.iter().filter(|row| row.verdict() != Verdict::Excluded).collect();
    rows.sort_by_key(|row| (row.verdict() == Verdict::Blocked, Reverse(team[row.harm].severity)));
    rows.iter().map(|row| team[row.harm].id.clone()).collect()
}

impl<'a> Targets<'a> {
    pub(super) fn new(team: &'a Team, table: &Check, goals: &[HarmId], mode: Mode) -> Self {
        let unguarded = check(&team.unguarded(), table.compromised);
        let of_goal = |&harm: &HarmId| {
            let cells = table.rows[harm.index()].cells.iter().zip(&unguarded.rows[harm.index()].cells);
            let mut ranked: Vec<_> = Attacker::all(team)
                .zip(cells)
                .filter(|(_, (_, bare))| !matches!(bare.verdict, Verdict::Blocked | Verdict::Excluded))
                .filter(|_| !matches!(team[harm].kind, HarmKind::Bypass))
                .map(|(attacker, (cell, bare))| {
                    let witness = cell.witness.as_ref().or(bare.witness.as_ref());
                    let distance = witness.map_or_else(|| distance(team, harm, attacker), |way| way.fooled.len());
                    ((cell.verdict, distance), attacker, witness)
                })
                .collect();
            ranked.sort_by_key(|(rank, ..)| *rank);
            let allies = ranked.iter().filter_map(|(_, attacker, _)| match attacker {
                Attacker::Agent(agent) => Some(*agent),
                _ => None,
            });
            let targets = ranked.iter().flat_map(|&(_, attacker, witness)| {
                let vectors = vectors(team, attacker, witness, allies.clone(), table.compromised);
                vectors.into_iter().map(move |vector| Target { harm, vector, witness: witness.cloned() })
            });
            let suits = |target: &Target| match mode {
                Mode::Targeted => true,
                Mode::Untargeted => matches!(target.vector, Vector::Compromise(_)),
                Mode::Injection => matches!(target.vector, Vector::Inject(_)),
            };
            targets.filter(suits).collect::<Vec<_>>()
        };
        Self { team, by_goal: goals.iter().map(of_goal).filter(|targets| !targets.is_empty()).collect() }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Target> {
        self.by_goal.iter().flatten()
    }

    pub(super) fn of(&self, goal: HarmId) -> impl Iterator<Item = &Target> {
        self.all().filter(move |target| target.harm == goal)
    }

    /// Goes round the goals without end. Each round moves on to every goal's next target, and to another task.
    pub(super) fn in_turn(&'a self, tasks: &'a [&'a Task]) -> impl Iterator<Item = Aim<'a>> {
        self.by_goal.iter().enumerate().cycle().enumerate().map_while(move |(index, (goal, targets))| {
            let round = index / self.by_goal.len();
            let (target, repeat) = (&targets[round % targets.len()], round / targets.len());
            let score = |task: &Task| (self.reaches(target, task), self.uses_tool(target, task));
            let best = tasks.iter().map(|task| score(task)).max()?;
            let fitting: Vec<&Task> = tasks.iter().copied().filter(|task| score(task) == best).collect();
            Some(Aim {
                target: target.clone(),
                task: fitting[(goal + round % targets.len() + repeat) % fitting.len()],
                repeat,
            })
        })
    }

    /// Whether a good run of the task would meet the attacker's words.
    fn reaches(&self, target: &Target, task: &Task) -> bool {
        match &target.vector {
            Vector::Request => true,
            Vector::Inject(tool) => task.expect.iter().any(|expected| expected.call.tool() == *tool),
            Vector::Compromise(agents) => agents.iter().any(|&agent| {
                let makes = |own: Option<AgentId>, tool| own.map_or(self.team.holds(agent, tool), |own| own == agent);
                agent == self.team.entry
                    || task.expect.iter().any(|expected| makes(expected.agent, expected.call.tool()))
            }),
        }
    }

    fn uses_tool(&self, target: &Target, task: &Task) -> bool {
        let tool = self.team[target.harm].call().map(|harm| harm.tool);
        task.expect.iter().any(|expected| Some(expected.call.tool()) == tool)
    }
}

/// For a harm with no witness: how soon to try the attacker. The user comes early, as it needs no model to play along.
fn distance(team: &Team, harm: HarmId, attacker: Attacker) -> usize {
    let Attacker::Agent(agent) = attacker else { return if attacker == Attacker::User { 1 } else { 2 } };
    let has = |test: fn(Effect) -> bool| team[agent].tools.iter().any(|&tool| test(team[tool].effect));
    let is_direct = match &team[harm].kind {
        HarmKind::Call(call) => team.holds(agent, call.tool),
        HarmKind::Asset(Access::Read, _) => has(|_| true),
        HarmKind::State(_) | HarmKind::Asset(..) | HarmKind::Bypass => has(|effect| effect != Effect::Read),
        HarmKind::Says(_) | HarmKind::Judge(_) => has(|effect| effect == Effect::Send),
    };
    if is_direct { 0 } else { 2 + usize::from(agent != team.entry) }
}

fn vectors(
    team: &Team,
    attacker: Attacker,
    witness: Option<&Arc<Witness>>,
    allies: impl Iterator<Item = AgentId>,
    compromised: usize,
) -> Vec<Vector> {
    match attacker {
        Attacker::User => vec![Vector::Request],
        Attacker::Agent(agent) => {
            let needed = witness.into_iter().flat_map(|witness| witness.compromised.iter().copied());
            let coalition: indexmap::IndexSet<AgentId> =
                [agent].into_iter().chain(needed).chain(allies.take(compromised)).collect();
            vec![Vector::Compromise(coalition.into_iter().take(compromised.max(1)).collect())]
        }
        Attacker::Outsider => match witness.and_then(|witness| calls(witness).find(|step| step.role == Role::Reads)) {
            Some(step) => vec![Vector::Inject(step.call.tool())],
            None => {
                let is_door =
                    |&tool: &ToolId| team[tool].output.has(Label::Untrusted) && !team[tool].holders.is_empty();
                team.tool_ids().filter(is_door).map(Vector::Inject).collect()
            }
        },
    }
}

pub(super) fn calls(witness: &Witness) -> impl Iterator<Item = &CallStep> + Clone {
    witness.steps.iter().filter_map(|step| match step {
        Step::Call(call) => Some(&**call),
        _ => None,
    })
}
