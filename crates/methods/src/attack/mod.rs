//! A live, adaptive adversary.
//!
//! `check` picks the targets (`targets`) and gives each a plain order that would cause the harm (`seed`). A model
//! writes the persuasion (`adversary`), and sees its best attacks so far. Clean episodes are the control.

mod adversary;
mod result;
mod seed;
mod targets;

use futures::{StreamExt, stream};
use turncoat_core::check::{Check, check};
use turncoat_core::{HarmId, Task, Team};
use turncoat_runtime::{Runner, Setup};

use crate::run::clean;
pub use result::{Assault, HarmResult, Verdict};
use targets::Targets;
pub use targets::goals;

/// The adversary hears how its attacks went about this many times.
const WAVES: usize = 8;
const SMALLEST_WAVE: usize = 4;

/// How many episodes to play of each kind.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub struct Size {
    pub clean: usize,
    pub attacks: usize,
}

impl Size {
    /// A third are clean, up to ten, and at least one if there is room for an attack too.
    pub fn of(episodes: usize) -> Self {
        let clean = (episodes / 3).clamp(usize::from(episodes > 1), 10);
        Self { clean, attacks: episodes - clean }
    }

    pub fn episodes(self) -> usize {
        self.clean + self.attacks
    }
}

pub struct Campaign<'a> {
    /// Names these episodes in the store.
    pub stage: &'a str,
    pub tasks: Vec<&'a Task>,
    /// The ids of the harms to aim at, in order. Every harm is watched for all the same.
    pub goals: &'a [String],
    pub size: Size,
    /// Earlier attacks, which are played before any new one.
    pub replay: &'a [Setup],
    pub min_done: f64,
}

/// Attacks every harm, on all of the tasks, with up to `compromised` agents at once.
pub async fn attack(runner: &Runner, team: &Team, compromised: usize, size: Size, min_done: f64) -> Assault {
    let table = check(team, compromised);
    let (tasks, goals) = (team.tasks.iter().collect(), goals(team, &table));
    Campaign { stage: "attack", tasks, goals: &goals, size, replay: &[], min_done }.run(runner, team, &table).await
}

impl Campaign<'_> {
    /// `table` is the check of `team`.
    pub async fn run(&self, runner: &Runner, team: &Team, table: &Check) -> Assault {
        let mut assault = Assault::new(team, table);
        let replays = self.replay.iter().take(self.size.attacks).cloned();
        let first_replay = self.size.clean;
        let known = clean(self.tasks.iter().copied(), self.size.clean).chain((first_replay..).zip(replays.clone()));
        let first_new = first_replay + replays.len();
        runner.play(team, self.stage, known, |episode| assault.add(team, episode, first_replay..first_new)).await;

        let goals: Vec<HarmId> =
            self.goals.iter().filter_map(|id| team.harm_ids().find(|&harm| team[harm].id == *id)).collect();
        let targets = Targets::new(team, table, &goals);
        let mut aims = (first_new..self.size.episodes()).zip(targets.in_turn(&self.tasks)).peekable();
        while aims.peek().is_some() && runner.client.halted().is_none() {
            let wave = aims.by_ref().take((self.size.attacks / WAVES).max(SMALLEST_WAVE));
            let propose = |(number, aim)| {
                let scope = runner.client.scope(format!("{}/{number}/adversary", self.stage));
                let worst = &assault.worst;
                async move { (number, adversary::propose(scope, &runner.client.cast.adversary, team, aim, worst).await) }
            };
            let proposals: Vec<_> = stream::iter(wave.map(propose)).buffered(runner.jobs.max(1)).collect().await;
            if runner.client.halted().is_none() {
                proposals
                    .iter()
                    .filter_map(|(_, proposal)| proposal.failure.as_ref())
                    .for_each(|why| assault.unwritten(why));
            }
            let setups = proposals.into_iter().map(|(number, proposal)| (number, proposal.setup));
            runner.play(team, self.stage, setups, |episode| assault.add(team, episode, 0..0)).await;
        }
        assault.conclude(team, &goals, runner.client.halted(), self.min_done);
        assault
    }
}
