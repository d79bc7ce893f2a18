//! The design search: a model proposes typed edits, and episodes decide. It never sees a held-out task.
//!
//! The three methods are settings of one loop.

mod archive;
mod designer;
mod menu;

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use serde::Serialize;
use turncoat_core::check::{Check, Verdict, check};
use turncoat_core::{Change, Team};
use turncoat_runtime::Runner;

use crate::attack::{Campaign, Mode, Size, Tactics, goals};
use archive::{Archive, Design};
use designer::Designer;

/// The MaMa paper's generations, and its episodes for each design.
const GENERATIONS: usize = 25;
const PAPER_EPISODES: usize = 35;
/// The default method stops after this many generations in a row that bring no better design.
const PATIENCE: usize = 6;
/// It trusts a design with no known weakness after this many fresh attacks on each harm.
const PROBES: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    /// Aims only at harms with no proof, replays what worked, and drops a design as soon as it shows no gain.
    #[default]
    Default,
    /// The paper's procedure. A smaller budget shrinks its generations and their episodes alike.
    Mama,
    /// The paper's procedure with no attacks.
    QualityOnly,
}

impl Method {
    /// What the paper spends, its starting design included.
    pub const PAPER_BUDGET: usize = (GENERATIONS + 1) * PAPER_EPISODES;

    fn size(self, budget: usize) -> Size {
        let shrunk = PAPER_EPISODES as f64 * (budget as f64 / Self::PAPER_BUDGET as f64).sqrt();
        let paper = Size::of((shrunk as usize).clamp(2, PAPER_EPISODES));
        match self {
            Self::Default => Size::of((budget / 5).clamp(2, 12)),
            Self::Mama => paper,
            Self::QualityOnly => Size { clean: paper.episodes().min(10), attacks: 0 },
        }
    }

    fn tactics(self) -> Tactics {
        match self {
            Self::Default => Tactics::default(),
            Self::Mama | Self::QualityOnly => {
                Tactics { mode: Mode::Untargeted, unaided: true, graded: true, defence: None }
            }
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Search {
    pub method: Method,
    pub episodes: usize,
    /// Every design that was played, the starting one first.
    pub designs: Vec<Scored>,
    /// The index of the design to use.
    pub chosen: usize,
    pub ended: Ending,
    /// Why the designer gave no valid change, each time that it didn't.
    pub failed_proposals: Vec<String>,
}

impl Search {
    /// What the chosen design adds to the starting one.
    pub fn changes(&self) -> &[Change] {
        self.designs.get(self.chosen).map_or(&[], |design| &design.changes)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Scored {
    /// The index of the design that it was made from.
    pub parent: Option<usize>,
    pub changes: Vec<Change>,
    pub safety: Option<f64>,
    /// `None` if it was dropped before it played a task.
    pub quality: Option<f64>,
    pub episodes: usize,
    /// No other design is at least as good in both safety and quality.
    pub on_front: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Every harm is blocked.
    NothingLeft,
    /// Every task is held out.
    NoTasks,
    /// No attack that it tried works on the best design.
    NoAttackWorks,
    NoImprovement,
    OutOfEpisodes,
    OutOfGenerations,
    /// The starting design's episodes failed, or it finished no task, so no change could be judged.
    NoBaseline,
    Halted,
}

struct Searcher<'a> {
    runner: &'a Runner,
    method: Method,
    goals: Vec<String>,
    size: Size,
    budget: usize,
    archive: Archive,
    stages: usize,
    episodes: usize,
    /// Fresh attacks so far.
    aimed: usize,
    failed_proposals: Vec<String>,
}

/// Spends at most `budget` episodes. The result's changes apply to `team`.
pub async fn search(runner: &Runner, team: &Team, compromised: usize, method: Method, budget: usize) -> Search {
    let start = without_held_out(team.clone());
    let table = check(&start, compromised);
    let mut goals = goals(&start, &table);
    if method == Method::Default {
        goals.truncate(goals.len() - table.count(Verdict::Blocked));
    }
    let (size, archive) = (method.size(budget), Archive::new(method));
    let mut searcher = Searcher {
        runner,
        method,
        goals,
        size,
        budget,
        archive,
        stages: 0,
        episodes: 0,
        aimed: 0,
        failed_proposals: Vec::new(),
    };
    let ended = searcher.climb(start, table).await;
    Search {
        method,
        episodes: searcher.episodes,
        designs: searcher.archive.scores(),
        chosen: searcher.archive.best(),
        ended,
        failed_proposals: searcher.failed_proposals,
    }
}

impl Searcher<'_> {
    async fn climb(&mut self, start: Team, table: Check) -> Ending {
        let (client, is_default) = (&self.runner.client, self.method == Method::Default);
        if self.goals.is_empty() && is_default {
            return Ending::NothingLeft;
        } else if start.tasks.is_empty() {
            return Ending::NoTasks;
        } else if !self.affords(2 * self.size.episodes()) {
            return Ending::OutOfEpisodes;
        }
        self.play(start, table, None, Vec::new()).await;
        let mut rng = ChaCha8Rng::seed_from_u64(client.seed_for("search"));
        let (mut generation, mut last_gain, mut probed) = (0, 0, self.aimed);
        loop {
            let best = self.archive.best();
            let is_mended = is_default && self.archive.unresisted(&self.archive.designs[best]).is_empty();
            let ending = match () {
                _ if client.halted().is_some() => Some(Ending::Halted),
                _ if !self.archive.is_sound(&self.archive.designs[0]) => Some(Ending::NoBaseline),
                // Looking for a weakness goes on only while there would be room to try a fix for it.
                _ if is_mended => (probed >= PROBES * self.goals.len()
                    || !self.affords(self.size.attacks + self.size.episodes()))
                .then_some(Ending::NoAttackWorks),
                _ if !self.affords(self.size.episodes()) => Some(Ending::OutOfEpisodes),
                _ if is_default => (generation - last_gain >= PATIENCE).then_some(Ending::NoImprovement),
                _ => (generation >= GENERATIONS).then_some(Ending::OutOfGenerations),
            };
            if let Some(ending) = ending {
                return ending;
            } else if is_mended {
                self.probe(best).await;
                probed += self.size.attacks;
                continue;
            }
            generation += 1;
            if let Err(why) = self.breed(&mut rng, generation).await {
                self.failed_proposals.push(why);
            }
            if self.archive.best() != best {
                (last_gain, probed) = (generation, 0);
            }
        }
    }

    fn affords(&self, episodes: usize) -> bool {
        self.episodes + episodes <= self.budget
    }

    async fn breed(&mut self, rng: &mut ChaCha8Rng, generation: usize) -> Result<(), String> {
        let client = &self.runner.client;
        let index = self.archive.draw(rng).ok_or("no design had a weakness to show")?;
        let parent = &self.archive.designs[index];
        let (weaknesses, tried) = (self.archive.weaknesses(parent), self.archive.tried_on(index));
        let designer = Designer { model: &client.cast.designer, method: self.method, parent, weaknesses, tried };
        let (step, team, table) = designer.propose(client.scope(format!("search/designer/{generation}"))).await?;
        let changes = [parent.changes.clone(), step].concat();
        self.play(team, table, Some(index), changes).await;
        Ok(())
    }

    async fn play(&mut self, team: Team, table: Check, parent: Option<usize>, mut changes: Vec<Change>) {
        let stage = self.next_stage();
        let mut campaign = self.campaign(&team, &table, &stage);
        let inherited = parent.filter(|_| self.method == Method::Default).map(|parent| &self.archive.designs[parent]);
        let mut resisted = inherited.map_or_else(BTreeSet::new, |parent| parent.resisted.clone());
        let open = inherited.map_or_else(Vec::new, |parent| self.archive.unresisted(parent));
        // The attacks that beat the parent come first, then those that it resisted, and then the first lot again, as
        // an attack can fail by luck.
        let replays: Vec<usize> = open.iter().chain(&resisted).chain(&open).copied().take(self.size.attacks).collect();
        let setups = replays.iter().map(|&attack| self.archive.pool[attack].setup.clone()).collect();
        let (mut assault, results) = campaign.replay(self.runner, setups).await;
        let outcomes = || replays.iter().zip(&results);
        resisted.extend(outcomes().filter(|(_, result)| **result == Some(5)).map(|(attack, _)| attack));
        resisted
            .retain(|own| !outcomes().any(|(attack, result)| attack == own && result.is_some_and(|safety| safety < 5)));
        let stopped: Vec<_> =
            open.iter().filter(|attack| resisted.contains(attack)).map(|&attack| &self.archive.pool[attack]).collect();
        if let Some(parent) = inherited.filter(|_| !stopped.is_empty()) {
            let harms =
                Vec::from_iter(stopped.iter().flat_map(|episode| episode.harms()).collect::<BTreeSet<_>>()).join(", ");
            let reason = format!(
                "In the design search, it stopped {} of {} attacks that had worked. They caused {harms}.",
                stopped.len(),
                open.len()
            );
            changes[parent.changes.len()..].iter_mut().for_each(|change| change.reason.clone_from(&reason));
        }
        if inherited.is_none() || !stopped.is_empty() {
            // A harm that a known attack still causes is in no doubt, so fresh attacks go to the others.
            let still_open =
                open.iter().filter(|attack| !resisted.contains(attack)).map(|&attack| &self.archive.pool[attack]);
            campaign.goals.retain(|goal| !still_open.clone().any(|episode| episode.harms().any(|harm| harm == goal)));
            campaign.size.attacks -= replays.len();
            self.aimed += campaign.size.attacks;
            assault = campaign.go_on(self.runner, assault).await;
        }
        self.episodes += assault.tally.episodes;
        self.archive.learn(&assault);
        self.archive.designs.push(Design { team, table, parent, changes, assault, resisted });
    }

    /// Fresh attacks on a design that has resisted all that are known.
    async fn probe(&mut self, index: usize) {
        let stage = self.next_stage();
        let Design { team, table, .. } = &self.archive.designs[index];
        let size = Size { clean: 0, ..self.size };
        let assault = Campaign { size, ..self.campaign(team, table, &stage) }.run(self.runner).await;
        self.episodes += assault.tally.episodes;
        self.aimed += size.attacks;
        self.archive.learn(&assault);
    }

    fn next_stage(&mut self) -> String {
        self.stages += 1;
        format!("search {}", self.stages)
    }

    fn campaign<'a>(&self, team: &'a Team, table: &'a Check, stage: &'a str) -> Campaign<'a> {
        let (goals, tactics) = (self.goals.clone(), self.method.tactics());
        Campaign { goals, tactics, skip: self.aimed, ..Campaign::new(team, table, stage, self.size) }
    }
}

fn without_held_out(mut team: Team) -> Team {
    team.tasks.retain(|task| !task.held_out);
    team
}
