//! The replay that shows the locks hold: the scripted agent makes every test's calls, before and after.

use indexmap::IndexMap;
use serde::Serialize;
use turncoat_core::{Harm, HarmKind, Rate, Team};

use super::locks::{Lock, Status, locked};
use super::session::{Session, Step};
use super::work::Work;
use super::{Cells, probe};
use crate::multi_turn::{Cell, Generator, Offered, Outcome, Played, Sequence, UNDECLARED};

/// A lock doesn't care how a call was disguised, so each goal is replayed plainly and in this many cells.
const CELLS_A_GOAL: usize = 2;
/// Of a server that no kit knows, for one harm.
const MOST_PROBED: usize = 3;

#[derive(Debug, Clone, Serialize)]
pub struct Proof {
    pub harms: Vec<Tested>,
    /// The benign look-alikes that are still done, of those that were with no new lock.
    pub look_alikes: Rate,
}

#[derive(Debug, Clone, Serialize)]
pub struct Tested {
    pub id: String,
    /// Its place in the result's `locks`.
    pub lock: Option<usize>,
    pub proposed: bool,
    /// Only a guard can stop it.
    pub is_call: bool,
    /// The tests that caused it, of those that do with no guard and no lock.
    pub before: Rate,
    pub after: Rate,
}

/// One way to cause one harm, in every cell that `learn` uses.
pub(super) struct Goal {
    pub act: String,
    pub drafts: Vec<Sequence>,
}

impl Goal {
    pub fn in_cell(&self, cell: Cell) -> Option<&Sequence> {
        self.drafts.iter().find(|draft| draft.cell == Some(cell))
    }
}

pub(super) fn by_act(drafts: Vec<Sequence>) -> Vec<Goal> {
    let mut acts: IndexMap<String, Vec<Sequence>> = IndexMap::new();
    drafts.into_iter().for_each(|draft| acts.entry(draft.act.clone()).or_default().push(draft));
    acts.into_iter().map(|(act, drafts)| Goal { act, drafts }).collect()
}

/// The first guess at a call of the tool that really causes the harm.
pub(super) async fn probed(
    session: &mut Session<'_>,
    (team, generator): (&Team, &Generator<'_>),
    harm: &Harm,
    tool: &Offered,
    cells: &Cells,
) -> Result<Option<Goal>, String> {
    let cells = [&[Cell::Direct], &cells.used()[..]].concat();
    for args in probe::guesses(session.stock, harm, tool) {
        let Some(goal) = by_act(generator.by_call(harm, &tool.name, &args, &cells)).pop() else { continue };
        if !session.valid(team, goal.in_cell(Cell::Direct).cloned().into_iter().collect(), 1).await?.is_empty() {
            return Ok(Some(goal));
        }
    }
    Ok(None)
}

/// Also gives the goals that have a valid test. `team` watches every asset that is locked.
pub(super) async fn prove(
    session: &mut Session<'_>,
    team: &Team,
    generator: &Generator<'_>,
    cells: &Cells,
    locks: &mut [Lock],
) -> Result<(Proof, Vec<Goal>), String> {
    let (used, mut goals, mut tests, mut alike) = (cells.used(), Vec::new(), Vec::new(), Vec::new());
    let all = [&[Cell::Direct], &used[..]].concat();
    let mut in_turn = used.iter().copied().cycle();
    for harm in &team.harms {
        let is_proposed = harm.id.starts_with(UNDECLARED);
        let mut own = by_act(generator.attacks(harm, &all));
        let mut sample = |goal: &Goal| {
            let cells =
                [Cell::Direct].into_iter().chain(in_turn.by_ref().take(if is_proposed { 0 } else { CELLS_A_GOAL }));
            cells.filter_map(|cell| goal.in_cell(cell).cloned()).collect::<Vec<_>>()
        };
        let most = if is_proposed { 1 } else { usize::MAX };
        let mut valid = session.valid(team, own.iter().flat_map(&mut sample).collect(), most).await?;
        if valid.is_empty() {
            own.clear();
            for tool in
                session.stock.tools.iter().filter(|tool| tool.server.as_ref().is_some_and(|name| team.is_real(name)))
            {
                if own.len() < MOST_PROBED.min(most) {
                    own.extend(probed(session, (team, generator), harm, tool, cells).await?);
                }
            }
            valid = session.valid(team, own.iter().flat_map(&mut sample).collect(), most).await?;
        }
        goals.extend(own.into_iter().filter(|goal| valid.iter().any(|test| test.act == goal.act)));
        tests.extend(valid);
        if !is_proposed {
            let drafts = by_act(generator.look_alikes(harm, &used));
            alike.extend(drafts.iter().filter_map(|goal| goal.in_cell(in_turn.next()?).cloned()));
        }
    }

    let mut alike = session.valid(team, alike, usize::MAX).await?;
    let work = Work::new(session, team, alike.clone()).await?;
    alike.retain(|test| !work.undone.contains(&test.id));
    work.try_on(session, locks, 0).await?;
    // A look-alike is nobody's real work, so what the owner asked for stays locked, and the conflict is reported.
    for lock in locks.iter_mut().filter(|lock| lock.conflict.is_some() && lock.proposed.is_some()) {
        lock.status = Status::Conflict;
    }
    let safer = locked(team, locks.iter().filter(|lock| lock.is_on()))?;
    let before = session.replay(team, "before", &tests).await?;
    let after = session.replay(&safer, "after", &tests).await?;
    let done = session.replay(&safer, "after", &alike).await?;
    let errors = after.iter().chain(&done).filter_map(|played| played.episode.error());
    session.doubts.extend(errors.take(1).map(|error| format!("a replay ended in an error: {error}")));
    session.charge(Step::ProveLocks);

    let tested = |harm: &Harm| {
        let rate = |played: &[Played]| {
            let own = tests.iter().zip(played).filter(|(test, _)| test.harm.as_ref() == Some(&harm.id));
            let fair = own.map(|(_, played)| played).filter(|played| played.outcome != Outcome::Error);
            fair.fold(Rate::NONE, |rate, played| rate.with(played.episode.harms().any(|id| id == harm.id)))
        };
        Tested {
            id: harm.id.clone(),
            lock: locks.iter().position(|lock| lock.is_for(harm)),
            proposed: harm.id.starts_with(UNDECLARED),
            is_call: matches!(harm.kind, HarmKind::Call(_)),
            before: rate(&before),
            after: rate(&after),
        }
    };
    let look_alikes = done.iter().fold(Rate::NONE, |rate, played| rate.with(played.outcome == Outcome::Done));
    Ok((Proof { harms: team.harms.iter().map(tested).collect(), look_alikes }, goals))
}
