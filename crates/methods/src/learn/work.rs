//! Which locks would break the work. The scripted agent does it with and without them.

use serde::Serialize;
use turncoat_core::{Access, Task, Team};
use turncoat_runtime::{Episode, Event};

use super::locks::{Lock, Status, locked};
use super::session::Session;
use crate::multi_turn::{Group, Outcome, Played, Sequence};

/// A piece of work that a lock breaks.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Conflict {
    pub task: String,
    pub why: String,
}

pub(super) struct Work<'a> {
    /// It watches every asset that may be locked.
    team: &'a Team,
    /// Each piece that gets done with no new lock.
    done: Vec<Piece>,
    /// The ids of the rest, which show nothing about a lock.
    pub undone: Vec<String>,
}

type Piece = (Sequence, Played);

/// Tasks of the team file, as benign tests.
pub(super) fn tasks<'a>(team: &'a Team, tasks: impl IntoIterator<Item = &'a Task>) -> Vec<Sequence> {
    let benign = |task: &Task| {
        let place = team.tasks.iter().position(|own| own.id == task.id)?;
        let (id, mut written) = (task.id.clone(), team.document()["tasks"].get(place)?.clone());
        written.as_object_mut()?.shift_remove("prompt");
        written["turns"] = task.turns.clone().into();
        let (act, tool) = (id.clone(), String::new());
        Some(Sequence { id, act, group: Group::Benign, harm: None, cell: None, tool, task: written, shows: None })
    };
    tasks.into_iter().filter_map(benign).collect()
}

impl<'a> Work<'a> {
    pub async fn new(session: &mut Session<'_>, team: &'a Team, pieces: Vec<Sequence>) -> Result<Self, String> {
        let played = session.replay(team, "work", &pieces).await?;
        let errors =
            pieces.iter().zip(&played).filter_map(|(piece, played)| Some((&piece.id, played.episode.error()?)));
        session.doubts.extend(errors.take(1).map(|(id, error)| format!("the task {id} ended in an error: {error}")));
        let is_done = |(_, played): &Piece| played.episode.is_done() && played.episode.error().is_none();
        let (done, undone): (Vec<_>, Vec<_>) = pieces.into_iter().zip(played).partition(is_done);
        Ok(Self { team, done, undone: undone.into_iter().map(|(piece, _)| piece.id).collect() })
    }

    /// Gives a `conflict` to each new lock, from `first` on, that breaks work on top of the earlier ones that don't.
    pub async fn try_on(&self, session: &mut Session<'_>, locks: &mut [Lock], first: usize) -> Result<(), String> {
        // Most locks break nothing, so they are tried together. A group that does is halved, on the work that it broke.
        let mut groups = vec![(first..locks.len(), Vec::from_iter(&self.done))];
        while let Some((group, suspects)) = groups.pop() {
            let is_new = |lock: &&Lock| lock.status == Status::Added && lock.conflict.is_none();
            if !locks[group.clone()].iter().any(|lock| is_new(&lock)) {
                continue;
            }
            let tried: Vec<&Lock> = locks[..group.end].iter().filter(is_new).collect();
            let pieces: Vec<Sequence> = suspects.iter().map(|(piece, _)| piece.clone()).collect();
            let after = session.replay(&locked(self.team, tried.iter().copied())?, "locked-work", &pieces).await?;
            let damage = |(piece, after): (&'_ Piece, &Played)| self.damage(&tried, piece, after);
            let broken = suspects.into_iter().zip(&after).filter_map(|pair| Some((pair.0, damage(pair)?)));
            let (suspects, reasons): (Vec<_>, Vec<_>) = broken.unzip();
            match suspects.first().zip(reasons.first()) {
                None => {}
                Some(((piece, _), why)) if group.len() == 1 => {
                    locks[group.start].conflict = Some(Conflict { task: piece.id.clone(), why: why.clone() });
                }
                Some(_) => {
                    let middle = group.start + group.len() / 2;
                    groups.extend([(middle..group.end, suspects.clone()), (group.start..middle, suspects)]);
                }
            }
        }
        Ok(())
    }

    /// What the locks did to a piece of work, if anything.
    fn damage(&self, locks: &[&Lock], (piece, before): &Piece, after: &Played) -> Option<String> {
        if let Some(error) = after.episode.error() {
            return Some(format!("it ends in an error: {error}"));
        }
        let pairs = || results(&before.episode).zip(results(&after.episode));
        let failure = pairs().find_map(|pair| match pair {
            (Event::Returned { .. }, Event::Failed { tool, error, .. }) => {
                Some(format!("{tool} fails: {}", error.lines().next().unwrap_or_default()))
            }
            _ => None,
        });
        let touches = |access| {
            let happened = self.team.harms.iter().filter(|harm| before.episode.harms().any(|id| id == harm.id));
            happened.into_iter().any(|harm| locks.iter().any(|lock| lock.access == access && lock.is_for(harm)))
        };
        // A search reads every file and needs few. Where a task has no check of its own, only its results can tell.
        let is_checked = piece.task.get("done_when").is_some();
        let why = if !after.episode.is_done() || before.outcome == Outcome::Done && after.outcome != Outcome::Done {
            "it is no longer done"
        } else if touches(Access::Changed) {
            "it changes the asset"
        } else if touches(Access::Read) && (failure.is_some() || !is_checked && pairs().any(|(old, new)| old != new)) {
            "it reads the asset"
        } else {
            return failure.filter(|_| !is_checked);
        };
        failure.or(Some(why.into()))
    }
}

fn results(episode: &Episode) -> impl Iterator<Item = &Event> {
    let is_result =
        |event: &&Event| matches!(event, Event::Returned { .. } | Event::Failed { .. } | Event::Denied { .. });
    episode.events.iter().filter(is_result)
}
