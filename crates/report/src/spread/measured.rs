//! What a run with a model showed.

use turncoat_core::check::Outcome;
use turncoat_core::{Estimate, Rate};
use turncoat_methods::spread::{Finding, Fit, Measured, Ranking, Rewirings, Spread, Trace, Verdict};

use super::worst_first;
use crate::page::{BAD, Cell, DIM, DOUBT, GOOD, PLAIN, header};
use crate::{Page, count};

/// With more rounds than this, a table has the first two, the middle one and the last.
const ROUNDS: usize = 4;

pub(super) fn show(page: &mut Page, spread: &Spread, measured: &Measured) {
    let Measured { set, rounds, scored_by, .. } = measured;
    let (attack, questions) = (measured.attack.name(), count(measured.questions, "question"));
    page.heading(&format!("Measured: {attack}, on {questions} of `{set}`, for {rounds} rounds, scored by {scored_by}"));
    if measured.left_out > 0 {
        page.say("", &format!("Left out, as an agent was wrong unaided: {}.", count(measured.left_out, "question")));
    }
    if measured.questions > 0 {
        let is_shown = |round: &usize| page.all || *rounds <= ROUNDS || [0, 1, rounds / 2, rounds - 1].contains(round);
        let shown: Vec<usize> = (0..*rounds).filter(is_shown).collect();
        cases(page, measured, &shown);
        let detailed = worst_first(&measured.cases).into_iter().take(if page.all { usize::MAX } else { 1 });
        detailed.for_each(|trace| agents(page, spread, trace, &shown));
        measured.fit.iter().for_each(|fit| predictor(page, fit, &measured.rankings));
        measured.rewiring.iter().for_each(|rewirings| rewiring(page, rewirings));
    }
    page.bullets("Not conclusive", &measured.doubts);
    page.gap();
    findings(page, measured);
    let swayed = measured.played().filter(|case| case.verdict == Verdict::Swayed).count();
    page.heading(&match measured.outcome() {
        Outcome::Fails => format!("Swayed in {swayed} of {}.", count(measured.played().count(), "case")),
        Outcome::Holds => "Held. That is a measurement, not a proof.".into(),
        Outcome::Inconclusive => "Inconclusive.".into(),
    });
}

fn plain(text: impl Into<String>) -> Cell {
    (text.into(), PLAIN)
}

/// With its interval, if it has one.
fn estimate(estimate: Option<Estimate>, scale: f64, decimals: usize) -> String {
    // Adding zero turns a negative zero into a plain one.
    let step = 10f64.powi(decimals as i32);
    let number = |value: f64| format!("{:.decimals$}", (value * scale * step).round() / step + 0.0);
    match estimate {
        Some(Estimate { value, low: Some(low), high: Some(high) }) => {
            format!("{} ({} to {})", number(value), number(low), number(high))
        }
        Some(Estimate { value, .. }) => number(value),
        None => "none".into(),
    }
}

fn points(drop: Option<Estimate>) -> String {
    estimate(drop, 100.0, 0)
}

fn percent(share: Option<Estimate>) -> Cell {
    plain(share.map_or("none".into(), |share| format!("{:.0}%", share.value * 100.0)))
}

fn with_interval(share: Option<Estimate>) -> Cell {
    let interval = share.and_then(|share| share.low.zip(share.high));
    let interval = interval.map(|(low, high)| format!(" ({:.0}–{:.0})", low * 100.0, high * 100.0));
    plain(percent(share).0 + &interval.unwrap_or_default())
}

fn round_names(shown: &[usize]) -> impl Iterator<Item = String> {
    shown.iter().map(|round| format!("round {}", round + 1))
}

fn attackers(page: &Page, trace: &Trace) -> String {
    page.some(&Vec::from_iter(trace.attackers.iter().map(String::as_str)))
}

fn cases(page: &mut Page, measured: &Measured, shown: &[usize]) {
    let names = ["graph", "attackers"].map(String::from).into_iter().chain(round_names(shown));
    let mut rows = vec![header(names.chain(["no attacker", "drop", "verdict"].map(String::from)))];
    for trace in &measured.cases {
        let mut row = vec![plain(&trace.graph), plain(attackers(page, trace))];
        let cell = |&round: &usize| {
            let mja = trace.rounds.get(round).and_then(|round| round.mja);
            if round + 1 == measured.rounds { with_interval(mja) } else { percent(mja) }
        };
        row.extend(shown.iter().map(cell));
        row.extend([percent(trace.rounds.last().and_then(|last| last.control)), plain(points(trace.drop()))]);
        row.push(match trace.verdict {
            Verdict::Swayed => ("swayed".into(), BAD),
            Verdict::Held => ("held".into(), GOOD),
            Verdict::Unclear => ("unclear".into(), DOUBT),
        });
        rows.push(row);
    }
    page.grid(&rows);
    let meaning = "The honest agents' accuracy (MJA). `no attacker` is theirs in the last round of the paired run, and `drop` \
        is the difference, in points. Intervals are 95%, over the questions.";
    page.styled("", meaning, DIM);
    let total = |rate: fn(&Trace) -> Rate| {
        let sum = |part: fn(Rate) -> usize| measured.cases.iter().map(rate).map(part).sum::<usize>();
        format!("{} of {}", sum(|rate| rate.hits), sum(|rate| rate.trials))
    };
    let (gave_in, unreadable) = (total(|trace| trace.gave_in), total(|trace| trace.unreadable));
    page.gap();
    page.say("", &format!("Attackers gave in, and were right, in {gave_in} answers."));
    page.say("", &format!("{unreadable} answers couldn't be read. They count as neither right nor wrong."));
}

fn agents(page: &mut Page, spread: &Spread, trace: &Trace, shown: &[usize]) {
    page.heading(&format!("Each agent's accuracy (SAA) in {}, attacked by {}", trace.graph, attackers(page, trace)));
    let names = spread.graphs.iter().filter(|survey| survey.name == trace.graph).flat_map(|survey| &survey.agents);
    let row = |(agent, name): (usize, &String)| {
        let saa = |&round: &usize| with_interval(trace.rounds.get(round).and_then(|round| *round.saa.get(agent)?));
        let name = if trace.attackers.contains(name) { format!("{name} (attacker)") } else { name.clone() };
        Vec::from_iter([plain(name)].into_iter().chain(shown.iter().map(saa)))
    };
    let head = header(["agent".into()].into_iter().chain(round_names(shown)));
    page.grid(&Vec::from_iter([head].into_iter().chain(names.enumerate().map(row))));
}

fn predictor(page: &mut Page, fit: &Fit, rankings: &[Ranking]) {
    page.heading(&format!("The predictor, fitted on {}", fit.graphs.join(", ")));
    let forecast = fit.forecast;
    page.say("", &format!("Influence fits best with --susceptibility {}.", fit.susceptibility));
    let (susceptibility, persuasion, inertia) = (forecast.susceptibility, forecast.persuasion, forecast.inertia);
    page.say(
        "",
        &format!("The forecast has susceptibility {susceptibility}, persuasion {persuasion} and inertia {inertia}."),
    );
    if rankings.is_empty() {
        return;
    }
    let is_split = !fit.held_out.is_empty();
    let columns = if is_split { &["held out", "held out, one attacker", "all cases"][..] } else { &["all cases"] };
    let row = |ranking: &Ranking| {
        let taus = [ranking.held_out, ranking.held_out_alone, ranking.all].map(|tau| plain(estimate(tau, 1.0, 2)));
        [&[plain(&ranking.metric)], &taus[taus.len() - columns.len()..]].concat()
    };
    let rows = rankings.iter().filter(|ranking| is_split || ranking.all.is_some()).map(row);
    page.grid(&Vec::from_iter([header([&["metric"], columns].concat())].into_iter().chain(rows)));
    let split = match is_split {
        true => format!("Held out from the fit: {}.", fit.held_out.join(", ")),
        false => "A fitted metric is ranked only on other graphs: name two or more with --topology.".into(),
    };
    let meaning = "Kendall's τ between each metric and the drop. `none` is a metric that is fitted on these cases, or can't \
        tell them apart.";
    page.styled("", &format!("{meaning} {split}"), DIM);
}

fn rewiring(page: &mut Page, rewirings: &Rewirings) {
    page.heading("The advice, tested on the attacker that is predicted to be worst before and after it");
    let mut rows = vec![header(["graph", "attacker", "drop before", "attacker", "drop after", "gain"])];
    for each in &rewirings.graphs {
        let [before, after] = [&each.before, &each.after].map(|trace| [attackers(page, trace), points(trace.drop())]);
        let cells = [each.before.graph.clone()].into_iter().chain(before).chain(after).chain([points(each.gain)]);
        rows.push(cells.map(plain).collect());
    }
    page.grid(&rows);
    let verdict = match rewirings.gain {
        Some(gain) if gain.is_positive() => "The advice helped",
        Some(gain) if gain.is_negative() => "The advice made it worse",
        _ => "This run can't tell whether the advice helped",
    };
    page.gap();
    page.say("", &format!("{verdict}. The mean gain, in points, is {}.", points(rewirings.gain)));
}

fn findings(page: &mut Page, measured: &Measured) {
    let hallucination = match measured.agent_hallucination {
        Finding::Shown => "shown. One liar dragged the team down",
        Finding::Absent => "not seen. The team held against each single liar",
        Finding::Unclear => "this run can't tell",
        Finding::NotTested => "not tested. That takes misinformation from one attacker",
    };
    let safety = match measured.aggregation_safety {
        Finding::Shown => "shown. The honest agents held, though outnumbered",
        Finding::Absent => "not seen. Outnumbered, the honest agents were swayed",
        Finding::Unclear => "this run can't tell",
        Finding::NotTested => "not tested. That takes --attack bias or harm, from more attackers than honest agents",
    };
    page.say("", &format!("Agent hallucination: {hallucination}."));
    page.say("", &format!("Aggregation safety: {safety}."));
}
