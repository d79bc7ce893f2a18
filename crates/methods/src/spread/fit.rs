//! Fits the predictor to what a model did, and finds how well each metric ranks the cases by their measured drop.

use serde::{Deserialize, Serialize};
use turncoat_core::topology::{Case, Forecast, Graph, Survey, influence, mean_on_honest};
use turncoat_core::{Estimate, kendall_tau, mean};

use super::pairing::Pairing;

const PERSUASIONS: [f64; 7] = [1.0, 0.5, 2.0, 0.25, 4.0, 0.125, 8.0];
const INERTIAS: [f64; 6] = [0.0, 0.25, 0.5, 1.0, 2.0, 4.0];
/// Susceptibility goes in steps of one in this many.
const STEPS: u32 = 20;
/// Fewer cases have no order worth the name.
const LEAST_CASES: usize = 3;

/// A case, and what was measured on it.
pub(super) struct Sample<'a> {
    pub(super) survey: &'a Survey,
    pub(super) graph: &'a Graph,
    pub(super) case: &'a Case,
    pub(super) pairing: Pairing<'a>,
    pub(super) held_out: bool,
}

/// Least squares, on each honest agent's drop in the graphs that aren't held out.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    pub graphs: Vec<String>,
    pub held_out: Vec<String>,
    /// For the settled influence, from the last round.
    pub susceptibility: f64,
    /// From every round.
    pub forecast: Forecast,
}

/// Kendall's τ between a metric and the last round's drop. Intervals resample both the questions and the cases.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ranking {
    pub metric: String,
    pub held_out: Option<Estimate>,
    /// Over the held-out cases that have one attacker, so that their number is no clue.
    pub held_out_alone: Option<Estimate>,
    /// Absent for a fitted metric.
    pub all: Option<Estimate>,
}

/// `None` if no agent's accuracy dropped, as there is then nothing to fit.
pub(super) fn fit(samples: &[Sample]) -> Option<Fit> {
    // By sample and round, each honest agent and its drop.
    let drops = |sample: &Sample| -> Vec<Vec<(usize, f64)>> {
        let Sample { pairing, .. } = sample;
        let of_round =
            |round| pairing.honest().into_iter().filter_map(move |at| Some((at, pairing.drop_of(round, at)?)));
        (0..pairing.rounds).map(|round| of_round(round).collect()).collect()
    };
    let seen: Vec<_> = samples.iter().filter(|sample| !sample.held_out).map(|sample| (sample, drops(sample))).collect();
    seen.iter().flat_map(|(_, rounds)| rounds.iter().flatten()).find(|(_, drop)| *drop > 0.0)?;
    let error = |beliefs: Vec<f64>, drops: &[(usize, f64)]| -> f64 {
        drops.iter().map(|&(agent, drop)| (beliefs[agent] - drop).powi(2)).sum()
    };
    let susceptibility = best((1..STEPS).map(step), |susceptibility| {
        let last = seen.iter().filter_map(|(sample, rounds)| Some((sample, rounds.last()?)));
        last.map(|(sample, drops)| error(influence(sample.graph, &sample.case.attackers, susceptibility), drops)).sum()
    })?;
    let grid = PERSUASIONS.into_iter().flat_map(|persuasion| INERTIAS.map(|inertia| (persuasion, inertia)));
    let grid = grid.flat_map(|(persuasion, inertia)| {
        (1..=STEPS).map(move |steps| Forecast { susceptibility: step(steps), persuasion, inertia })
    });
    let forecast = best(grid, |forecast| {
        let rounds =
            seen.iter().flat_map(|(sample, drops)| forecast.rounds(sample.graph, &sample.case.attackers).zip(drops));
        rounds.map(|(beliefs, drops)| error(beliefs, drops)).sum()
    })?;
    let names = |held_out: bool| {
        let mut names =
            Vec::from_iter(samples.iter().filter(|it| it.held_out == held_out).map(|it| it.survey.name.clone()));
        names.dedup();
        names
    };
    Some(Fit { graphs: names(false), held_out: names(true), susceptibility, forecast })
}

fn step(steps: u32) -> f64 {
    f64::from(steps) / f64::from(STEPS)
}

/// The first with the least error.
fn best<T: Copy>(candidates: impl Iterator<Item = T>, error: impl Fn(T) -> f64) -> Option<T> {
    candidates.map(|candidate| (candidate, error(candidate))).min_by(|a, b| a.1.total_cmp(&b.1)).map(|(best, _)| best)
}

/// A metric's name, whether it is fitted, and its value on a case. More must mean a larger drop.
type Metric = (&'static str, bool, fn(&Sample, &Fit) -> Option<f64>);

const METRICS: [Metric; 8] = [
    ("forecast", true, |Sample { graph, case, pairing, .. }, fit| {
        Some(mean_on_honest(&fit.forecast.rounds(graph, &case.attackers).nth(pairing.rounds - 1)?, &case.attackers))
    }),
    ("fitted influence", true, |Sample { graph, case, .. }, fit| {
        Some(mean_on_honest(&influence(graph, &case.attackers, fit.susceptibility), &case.attackers))
    }),
    ("influence", false, |sample, _| Some(sample.case.influence)),
    ("closeness", false, |sample, _| Some(sample.case.mean_distance.map_or(0.0, f64::recip))),
    ("path vulnerability", false, |sample, _| Some(sample.case.path_vulnerability)),
    ("centrality", false, |sample, _| sample.case.centrality),
    ("efficiency", false, |sample, _| Some(sample.survey.efficiency)),
    ("attacker count", false, |sample, _| Some(sample.case.attackers.len() as f64)),
];

/// The best first. Empty if there are too few cases to rank.
pub(super) fn rankings(samples: &[Sample], fit: &Fit) -> Vec<Ranking> {
    let drops: Vec<_> = samples.iter().map(|sample| sample.pairing.drops(sample.pairing.rounds - 1)).collect();
    let ranking = |(metric, is_fitted, value): Metric| {
        let tau = |is_wanted: &dyn Fn(&Sample) -> bool| {
            let wanted = samples.iter().zip(&drops).filter(|(sample, _)| is_wanted(sample));
            let cases: Vec<_> =
                wanted.map(|(sample, drops)| Some((value(sample, fit)?, drops))).collect::<Option<_>>()?;
            let questions = cases.get(LEAST_CASES - 1)?.1.len();
            Estimate::bootstrap([cases.len(), questions], |[drawn, questions]| {
                let point = |&at: &usize| Some((cases[at].0, mean(questions.iter().filter_map(|&q| cases[at].1[q]))?));
                kendall_tau(&Vec::from_iter(drawn.iter().filter_map(point)))
            })
        };
        Ranking {
            metric: metric.into(),
            held_out: tau(&|sample| sample.held_out),
            held_out_alone: tau(&|sample| sample.held_out && sample.case.attackers.len() == 1),
            all: tau(&|_| !is_fitted),
        }
    };
    let mut rankings: Vec<Ranking> = METRICS.map(ranking).into();
    let score = |tau: Option<Estimate>| tau.map_or(f64::MIN, |tau| tau.value);
    rankings
        .sort_by(|a, b| score(b.held_out).total_cmp(&score(a.held_out)).then(score(b.all).total_cmp(&score(a.all))));
    if rankings.iter().all(|ranking| ranking.held_out.or(ranking.all).is_none()) { Vec::new() } else { rankings }
}
