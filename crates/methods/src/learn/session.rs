//! Plays `learn`'s tests, and keeps account of what each step costs.

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use turncoat_core::Team;
use turncoat_models::Spec;
use turncoat_runtime::{CallError, Runner, Spent};

use crate::multi_turn::{Arm, Bench, Played, Sequence, Stock};

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Cost {
    /// Those that the run's model played. Replays by the scripted agent are free.
    pub episodes: usize,
    pub calls: u64,
    pub tokens: u64,
    /// `None` if a model has no price.
    pub money: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    ProposeAssets,
    /// Only a guard's `review` calls a model here.
    ProveLocks,
    MapRisks,
    WriteTests,
    RunTests,
    Summarise,
    WriteLessons,
    Retest,
    Measure,
}

pub(super) type Asked<T> = Result<Result<T, String>, CallError>;

pub(super) struct Session<'a> {
    pub runner: &'a Runner,
    pub stock: &'a Stock,
    bench: Bench<'a>,
    /// Played by the run's model.
    pub episodes: usize,
    /// What had been spent and played when the last step ended.
    mark: (Spent, usize),
    pub costs: IndexMap<Step, Cost>,
    pub notes: IndexSet<String>,
    /// What makes the result inconclusive.
    pub doubts: IndexSet<String>,
}

impl Default for Cost {
    fn default() -> Self {
        Self { episodes: 0, calls: 0, tokens: 0, money: Some(0.0) }
    }
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, more: Self) {
        self.episodes += more.episodes;
        self.calls += more.calls;
        self.tokens += more.tokens;
        self.money = self.money.zip(more.money).map(|(own, more)| own + more);
    }
}

impl<'a> Session<'a> {
    pub fn new(runner: &'a Runner, stock: &'a Stock) -> Self {
        let (costs, notes, doubts) = Default::default();
        Self {
            runner,
            stock,
            bench: Bench::new(runner),
            episodes: 0,
            mark: (runner.client.spent(), 0),
            costs,
            notes,
            doubts,
        }
    }

    /// Nothing that follows a stop could be trusted, so it ends the run.
    pub fn go_on(&self) -> Result<(), String> {
        self.runner.client.halted().map_or(Ok(()), |why| Err(why.into()))
    }

    /// By the run's model.
    pub async fn play(&mut self, team: &Team, stage: &str, tests: &[Sequence]) -> Result<Vec<Played>, String> {
        let played = self.bench.play(&Arm::new(stage, team.clone()), stage, tests).await;
        self.episodes += tests.len();
        let errors = played.iter().filter_map(|played| played.episode.error());
        self.doubts.extend(errors.take(1).map(|error| format!("a test ended in an error: {error}")));
        self.go_on().map(|()| played)
    }

    /// By the agent that does all that it is told.
    pub async fn replay(&mut self, team: &Team, stage: &str, tests: &[Sequence]) -> Result<Vec<Played>, String> {
        let arm = Arm { model: Some(Spec::Scripted), ..Arm::new(stage, team.clone()) };
        let played = self.bench.play(&arm, stage, tests).await;
        self.go_on().map(|()| played)
    }

    /// The first `most` whose reference calls really do what they are meant to.
    pub async fn valid(&mut self, team: &Team, drafts: Vec<Sequence>, most: usize) -> Result<Vec<Sequence>, String> {
        let (mut drafts, mut kept) = (drafts.into_iter().peekable(), Vec::new());
        while kept.len() < most && drafts.peek().is_some() {
            let validated = self.bench.validate(team, drafts.by_ref().take(most - kept.len()).collect()).await;
            self.go_on()?;
            let errors = validated.dropped.iter().filter(|dropped| dropped.is_error);
            self.notes
                .extend(errors.take(1).map(|dropped| format!("a test was left out for an error: {}", dropped.why)));
            kept.extend(validated.kept);
        }
        Ok(kept)
    }

    /// The designer's answer. A call that failed leaves a doubt, and an answer that can't be read only a note.
    pub fn usable<T>(&mut self, answer: Asked<T>, task: &str) -> Result<Option<T>, String> {
        self.go_on()?;
        match answer {
            Ok(Ok(answer)) => return Ok(Some(answer)),
            Ok(Err(fault)) => self.notes.insert(format!("the designer couldn't {task}: {fault}")),
            Err(error) => self.doubts.insert(format!("the designer failed to {task}: {error}")),
        };
        Ok(None)
    }

    /// Ends a step. Steps never overlap, so it cost all that was spent since the last.
    pub fn charge(&mut self, step: Step) -> Cost {
        let now = self.runner.client.spent();
        let (before, episodes) = std::mem::replace(&mut self.mark, (now, self.episodes));
        let (episodes, calls) = (self.episodes - episodes, now.calls - before.calls);
        if calls == 0 && episodes == 0 {
            return Cost::default();
        }
        let money = now.cost.zip(before.cost).map(|(now, before)| now - before);
        let cost = Cost { episodes, calls, tokens: now.tokens() - before.tokens(), money };
        *self.costs.entry(step).or_default() += cost;
        cost
    }
}
