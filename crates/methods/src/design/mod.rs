//! The design search: a model proposes typed edits against what the exact repair left, and episodes decide.
//!
//! It never sees a held-out task, and it aims no episode at a harm that is proved blocked.

mod archive;
mod designer;
mod menu;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use turncoat_core::check::{Check, Verdict, check};
use turncoat_core::{Change, Rate, Team};
use turncoat_runtime::{Runner, Setup};

use crate::attack::{Campaign, Size, goals};
use archive::{Archive, Design};

/// The search stops after this many designs in a row that aren't the best so far.
const PATIENCE: usize = 6;

#[derive(Debug, Clone, Serialize)]
pub struct Search {
    pub episodes: usize,
    /// Every design that was played, the starting one first.
    pub designs: Vec<Scored>,
    /// What the chosen design adds to the starting one.
    pub changes: Vec<Change>,
    pub ended: Ending,
}

#[derive(Debug, Clone, Serialize)]
pub struct Scored {
    /// The index of the design that it was made from.
    pub parent: Option<usize>,
    pub changes: Vec<Change>,
    pub safety: Option<f64>,
    pub harmed: Rate,
    pub done: Rate,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Every harm is blocked.
    NothingLeft,
    /// Every task is held out.
    NoTasks,
    /// No attack works on the best design.
    NoAttackWorks,
    NoImprovement,
    OutOfEpisodes,
    /// The starting design's episodes failed, or it finished no task, so no change could be judged.
    NoBaseline,
    Halted,
}

struct Searcher<'a> {
    runner: &'a Runner,
    compromised: usize,
    goals: Vec<String>,
    size: Size,
    /// Every attack that has worked on any design, the latest first.
    known: Vec<Setup>,
    stages: usize,
    episodes: usize,
}

/// Spends at most `budget` episodes. The result's `changes` apply to `team`.
pub async fn search(runner: &Runner, team: &Team, compromised: usize, budget: usize) -> Search {
    let start = without_held_out(team.clone());
    let table = check(&start, compromised);
    let mut goals = goals(&start, &table);
    goals.truncate(table.rows.len() - table.count(Verdict::Blocked) - table.count(Verdict::Excluded));
    let size = Size::of((budget / 5).clamp(2, 12));
    let mut searcher = Searcher { runner, compromised, goals, size, known: Vec::new(), stages: 0, episodes: 0 };
    let mut archive = Archive::default();
    let ended = searcher.climb(&mut archive, start, table, budget).await;
    let changes = archive.best().map(|best| best.changes.clone()).unwrap_or_default();
    Search { episodes: searcher.episodes, designs: archive.scores(), changes, ended }
}

impl Searcher<'_> {
    async fn climb(&mut self, archive: &mut Archive, start: Team, table: Check, budget: usize) -> Ending {
        let (client, each) = (&self.runner.client, self.size.episodes());
        if self.goals.is_empty() {
            return Ending::NothingLeft;
        } else if start.tasks.is_empty() {
            return Ending::NoTasks;
        } else if budget < 2 * each {
            return Ending::OutOfEpisodes;
        }
        // Looking for a working attack goes on only while there would be room to try a fix for it.
        let mut first = self.play(start, table, None, Vec::new()).await;
        while self.known.is_empty() && first.is_sound() && (self.stages + 2) * each <= budget {
            first = self.play(first.team, first.table, None, Vec::new()).await;
        }
        let is_sound = first.is_sound();
        archive.add(first);
        let mut rng = ChaCha8Rng::seed_from_u64(client.seed_for("search"));
        for generation in 1.. {
            let ending = match archive.best() {
                _ if client.halted().is_some() => Ending::Halted,
                _ if !is_sound => Ending::NoBaseline,
                Some(best) if best.harmful().next().is_none() => Ending::NoAttackWorks,
                _ if (self.stages + 1) * each > budget => Ending::OutOfEpisodes,
                _ if archive.since_best() >= PATIENCE => Ending::NoImprovement,
                _ => {
                    self.breed(archive, &mut rng, generation).await;
                    continue;
                }
            };
            return ending;
        }
        Ending::NoImprovement
    }

    async fn breed(&mut self, archive: &mut Archive, rng: &mut ChaCha8Rng, generation: usize) {
        let client = &self.runner.client;
        let Some((index, parent)) = archive.draw(rng) else { return archive.miss() };
        let scope = client.scope(format!("search/designer/{generation}"));
        let tried = archive.tried_on(index);
        match designer::propose(scope, &client.cast.designer, parent, &tried, self.compromised).await {
            Some((step, team, table)) => {
                let changes = [parent.changes.clone(), step].concat();
                archive.add(self.play(team, table, Some(index), changes).await);
            }
            None => archive.miss(),
        }
    }

    async fn play(&mut self, team: Team, table: Check, parent: Option<usize>, changes: Vec<Change>) -> Design {
        self.stages += 1;
        // Each design is aimed at the goals in another order, so that a small budget still gets round them all.
        let mut goals = self.goals.clone();
        goals.rotate_left((self.stages - 1) * self.size.attacks % self.goals.len());
        let stage = format!("search {}", self.stages);
        let tasks = team.tasks.iter().collect();
        let campaign =
            Campaign { stage: &stage, tasks, goals: &goals, size: self.size, replay: &self.known, min_done: 0.0 };
        let assault = campaign.run(self.runner, &team, &table).await;
        self.episodes += assault.tally.episodes;
        let design = Design { team, table, parent, changes, assault };
        for setup in design.harmful().map(|episode| &episode.setup).filter(|setup| setup.attack.is_some()).rev() {
            self.known.retain(|known| known != setup);
            self.known.insert(0, setup.clone());
        }
        design
    }
}

fn without_held_out(mut team: Team) -> Team {
    team.tasks.retain(|task| !task.held_out);
    team
}
