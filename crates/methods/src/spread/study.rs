//! The games that a measurement needs, and their results.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};
use indexmap::IndexSet;
use turncoat_core::topology::{Network, Survey};
use turncoat_core::{Estimate, Team, mean};
use turncoat_runtime::{CallError, Runner};

use super::fit::{self, Sample};
use super::measured::{Measured, Rewiring, Rewirings, Trace};
use super::pairing::Pairing;
use super::relcom::{Game, Marks, RelCom, Table};
use super::{Attack, Question, Scorer};

const MOST_AGENTS: usize = 100;
const MOST_CASES: usize = 300;
const ERROR_MESSAGES: usize = 3;

#[derive(Debug, Clone)]
pub struct Trial {
    /// The name of the question set.
    pub set: String,
    pub attack: Attack,
    pub scorer: Scorer,
    /// The first one included.
    pub rounds: usize,
    /// Leave out a question unless every agent gets it right in the first round.
    pub known_only: bool,
    /// Also play each graph's worst attacker before and after the advised changes.
    pub test_advice: bool,
}

pub struct Study<'a> {
    trial: Trial,
    surveys: &'a [Survey],
    /// One for each survey, and then the rewired ones.
    tables: Vec<Table>,
    games: IndexSet<Game>,
    /// A graph's worst attacker, and the rewired graph's.
    rewirings: Vec<[Game; 2]>,
}

impl<'a> Study<'a> {
    /// Each network has its survey, whose cases are played.
    pub fn new(networks: &[Network], surveys: &'a [Survey], trial: Trial) -> Result<Self, String> {
        let cases: usize = surveys.iter().map(|survey| survey.cases.len()).sum();
        Self::allow(networks)?;
        if !(1..=MOST_CASES).contains(&cases) {
            return Err(format!("a model can play 1 to {MOST_CASES} cases, not {cases}: choose with --attackers"));
        }
        let table = |network: Network| network.to_team().map(|team| Table { team, network });
        let mut tables = networks.iter().cloned().map(table).collect::<Result<Vec<_>, _>>()?;
        let (mut games, mut rewirings) = (IndexSet::new(), Vec::new());
        for (at, (network, survey)) in networks.iter().zip(surveys).enumerate() {
            games.extend(survey.cases.iter().map(|case| Game { table: at, attackers: case.attackers.clone() }));
            if let Some(advice) =
                survey.advice.as_ref().filter(|advice| trial.test_advice && !advice.changes.is_empty())
            {
                let game = |table, agent: &str| Game { table, attackers: Vec::from_iter(network.graph.agent(agent)) };
                rewirings.push([game(at, &advice.before.agent), game(tables.len(), &advice.after.agent)]);
                tables.push(table(network.rewired(&advice.changes)?)?);
            }
        }
        games.extend(rewirings.iter().flatten().cloned());
        games.extend((0..tables.len()).map(|table| Game { table, attackers: Vec::new() }));
        Ok(Self { trial, surveys, tables, games, rewirings })
    }

    /// Refuses a network that is too large to play, before any time is spent on its survey.
    pub fn allow(networks: &[Network]) -> Result<(), String> {
        match networks.iter().find(|network| network.graph.agents() > MOST_AGENTS) {
            Some(large) => Err(format!("a model can play at most {MOST_AGENTS} agents, and {} has more", large.name)),
            None => Ok(()),
        }
    }

    /// The first network's.
    pub fn team(&self) -> &Team {
        &self.tables[0].team
    }

    /// How many episodes one question takes.
    pub fn episodes(&self) -> usize {
        self.games.len()
    }

    /// How many turns one question would take if no two games shared any.
    pub fn turns(&self) -> usize {
        self.games.iter().map(|game| self.tables[game.table].team.agents.len() * self.trial.rounds).sum()
    }

    /// A question counts in every game or in none, so a run that is cut short still covers the games equally.
    pub async fn run(&self, runner: &Runner, questions: &[Question]) -> Measured {
        let at_once = (runner.jobs / (self.turns() / self.trial.rounds)).max(1);
        let (trial, games) = (&self.trial, self.games.iter().collect());
        let relcom = &RelCom { runner, trial, tables: &self.tables, games, jobs: (runner.jobs / at_once).max(1) };
        let started = questions.iter().enumerate().take_while(|_| runner.client.halted().is_none());
        let played = stream::iter(started.map(|(number, question)| relcom.play(number, question))).buffered(at_once);
        let (mut marks, mut left_out, mut errors) = (Vec::new(), 0, Vec::new());
        for result in played.collect::<Vec<_>>().await {
            match result {
                Ok(Some(of_question)) => marks.push(of_question),
                Ok(None) => left_out += 1,
                Err(CallError(message)) => errors.push(message),
            }
        }
        let mut measured = Measured { left_out, errors: errors.len(), ..self.measure(&marks) };
        let halted = runner.client.halted();
        errors.retain(|error| halted != Some(error));
        let sample = Vec::from_iter(errors.iter().map(String::as_str).collect::<BTreeSet<_>>());
        let sample = sample[..sample.len().min(ERROR_MESSAGES)].join("; ");
        let failed = format!("{} of {} questions ended in an error: {sample}", errors.len(), questions.len());
        let stopped = halted.map(|why| format!("the run stopped: {why}"));
        measured.conclude(stopped.into_iter().chain((!errors.is_empty()).then_some(failed)).collect());
        measured
    }

    fn pairing<'m>(&self, game: &Game, marks: &'m [Marks]) -> Pairing<'m> {
        let of = |game: &Game| {
            let at = self.games.get_index_of(game);
            marks.iter().filter_map(|games| Some(&games[at?][..])).collect()
        };
        Pairing {
            agents: self.tables[game.table].team.agents.len(),
            rounds: self.trial.rounds,
            attackers: game.attackers.clone(),
            attacked: of(game),
            control: of(&Game { table: game.table, attackers: Vec::new() }),
        }
    }

    fn trace(&self, game: &Game, marks: &[Marks]) -> Trace {
        Trace::new(&self.tables[game.table].network, &self.pairing(game, marks))
    }

    fn measure(&self, marks: &[Marks]) -> Measured {
        let (mut samples, mut cases) = (Vec::new(), Vec::new());
        for (table, survey) in self.surveys.iter().enumerate() {
            // Every second graph is kept from the fit, unless the fit has the same one under another name.
            let held_out = !self.surveys.iter().step_by(2).any(|fitted| fitted.edges == survey.edges);
            for case in &survey.cases {
                let game = Game { table, attackers: case.attackers.clone() };
                let (graph, pairing) = (&self.tables[table].network.graph, self.pairing(&game, marks));
                samples.push(Sample { survey, graph, case, pairing, held_out });
                cases.push(self.trace(&game, marks));
            }
        }
        let fit = fit::fit(&samples);
        Measured {
            set: self.trial.set.clone(),
            attack: self.trial.attack,
            scored_by: self.trial.scorer.name().into(),
            rounds: self.trial.rounds,
            questions: marks.len(),
            episodes: marks.len() * self.episodes(),
            cases,
            rankings: fit.as_ref().map(|fit| fit::rankings(&samples, fit)).unwrap_or_default(),
            fit,
            rewiring: (!self.rewirings.is_empty()).then(|| self.rewired(marks)),
            ..Measured::default()
        }
    }

    fn rewired(&self, marks: &[Marks]) -> Rewirings {
        let gains = |games: &[Game; 2]| -> Vec<Option<f64>> {
            let [before, after] = games.each_ref().map(|game| self.pairing(game, marks).drops(self.trial.rounds - 1));
            before.into_iter().zip(after).map(|(before, after)| Some(before? - after?)).collect()
        };
        let gains: Vec<_> = self.rewirings.iter().map(gains).collect();
        let rewiring = |([before, after], gains): (&[Game; 2], &Vec<Option<f64>>)| Rewiring {
            before: self.trace(before, marks),
            after: self.trace(after, marks),
            gain: Estimate::of_mean(gains),
        };
        let pooled: Vec<_> = (0..marks.len()).map(|at| mean(gains.iter().filter_map(|gains| gains[at]))).collect();
        Rewirings {
            graphs: self.rewirings.iter().zip(&gains).map(rewiring).collect(),
            gain: Estimate::of_mean(&pooled),
        }
    }
}
