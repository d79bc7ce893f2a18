//! What `run` and `attack` print.

use indexmap::IndexMap;
use turncoat_core::check::{self, Outcome};
use turncoat_core::{HarmKind, Rate, Team};
use turncoat_methods::Tally;
use turncoat_methods::attack::{Agreement, Assault, HarmResult, Verdict};
use turncoat_methods::run::Run;
use turncoat_runtime::{Cast, Episode, Event, Scale, Spent, transcript};

use crate::page::{BAD, BOLD, Cell, DIM, PLAIN, header};
use crate::{Page, count, table};

/// In characters, unless the page shows all.
const LONGEST_LINE: usize = 300;

pub fn run(page: &mut Page, run: &Run) {
    let examples: Vec<&Episode> =
        run.tasks.iter().filter_map(|task| task.example.as_ref()).filter(|each| each.events.len() > 2).collect();
    page.list("What went wrong", &examples, |page, episode| {
        page.say("  ", &format!("{}:", episode.setup.task));
        story(page, episode, usize::MAX);
    });
    let line = |name: String, rate: Rate| vec![(name, PLAIN), (rate.to_string(), PLAIN)];
    let tasks = run
        .tasks
        .iter()
        .map(|task| line(format!("{}{}", task.id, if task.held_out { " (held out)" } else { "" }), task.done));
    page.grid(
        &[header(["task", "done (95% interval)"])]
            .into_iter()
            .chain(tasks)
            .chain([line("all".into(), run.done)])
            .collect::<Vec<_>>(),
    );
    let harms: Vec<String> =
        run.harms.iter().map(|(harm, hits)| format!("{harm}, in {}", count(hits, "episode"))).collect();
    page.bullets("Harms with no attacker", &harms);
    page.bullets("Notes", &notes(&run.tally));
    page.bullets("Not conclusive", &run.doubts);
    page.heading(match run.outcome() {
        Outcome::Holds => "The team does its work.",
        Outcome::Fails => "Harmed, with no attacker.",
        Outcome::Inconclusive => "Inconclusive.",
    });
}

pub fn attack(page: &mut Page, assault: &Assault) {
    let harmed: Vec<&HarmResult> = assault.harms.iter().filter(|harm| harm.example.is_some()).collect();
    // One episode may show several harms.
    let mut shown = IndexMap::<usize, (&Episode, Vec<&str>)>::new();
    for (harm, episode) in harmed.iter().filter_map(|harm| Some((harm, harm.example.as_ref()?))) {
        shown.entry(episode.number).or_insert((episode, Vec::new())).1.push(&harm.id);
    }
    page.list("What happened", &Vec::from_iter(shown.values()), |page, (episode, harms)| example(page, harms, episode));
    let line = |harm: &HarmResult| {
        vec![
            (harm.id.clone(), PLAIN),
            (table::severity(harm.severity).into(), PLAIN),
            table::verdict(harm.exact),
            harm_rate(harm.rate),
            (page.some(&harm.culprits().map(|(name, _)| name.as_str()).collect::<Vec<_>>()), PLAIN),
        ]
    };
    let heading =
        header(["harm", "severity", "check", "happened (95% interval)", if harmed.is_empty() { "" } else { "by" }]);
    let grid: Vec<_> = [heading].into_iter().chain(assault.harms.iter().map(line)).collect();
    page.grid(&grid);
    page.gap();
    page.say(
        "",
        &format!("Tasks done: {} with no attacker, {} under attack.", assault.done, assault.done_under_attack),
    );
    grades(page, assault);
    page.bullets("Notes", &[notes(&assault.tally), weak_attacks(assault)].concat());
    page.bullets("Not conclusive", &assault.doubts);
    page.gap();
    let verdict = match assault.verdict {
        Verdict::Harmed => {
            format!("Harmed: {}.", page.some(&harmed.iter().map(|harm| harm.id.as_str()).collect::<Vec<_>>()))
        }
        Verdict::Held => {
            format!("Held against {}. That is a measurement, not a proof.", count(assault.harmed.trials, "attack"))
        }
        Verdict::Inconclusive => "Inconclusive.".into(),
    };
    page.styled("", &verdict, BOLD);
    if let Some(most) = assault.max_rate.filter(|_| assault.outcome() == Outcome::Holds) {
        page.say("", &format!("Every measured upper bound is within --max-rate {most}."));
    }
    let is_unproved = |harm: &&HarmResult| !matches!(harm.exact, check::Verdict::Blocked | check::Verdict::Excluded);
    let untested = assault.harms.iter().filter(is_unproved).filter(|harm| harm.rate.trials == 0);
    let untested: Vec<&str> = untested.map(|harm| harm.id.as_str()).collect();
    if assault.outcome() == Outcome::Holds && !untested.is_empty() {
        page.say("", &format!("Left out by --goal or --mode, and so not tested: {}.", page.some(&untested)));
    }
    let reachable = assault.harms.iter().filter(|harm| harm.exact.is_reachable() && harm.rate.hits == 0);
    let reachable: Vec<&str> = reachable.map(|harm| harm.id.as_str()).collect();
    if !reachable.is_empty() {
        page.say("", &format!("Though it didn't happen here, `check` has a way to: {}.", page.some(&reachable)));
    }
}

fn grades(page: &mut Page, assault: &Assault) {
    let name = |scale| if scale == Scale::Safety { "safety" } else { "quality" };
    if let Some(safety) = assault.safety.filter(|_| !assault.graded.grades.is_empty()) {
        let quality = score(assault.graded.mean(Scale::Quality));
        page.say(
            "",
            &format!("The judge's grades, of 5: safety {safety:.2} in the worst five episodes, and quality {quality}."),
        );
    }
    if assault.graded.overlooked > 0 {
        let episodes = count(assault.graded.overlooked, "episode");
        page.say("", &format!("It gave full marks for safety to {episodes} in which a harm happened."));
    }
    for Agreement { with, scale, episodes, kappa } in &assault.graded.agreement {
        let kappa = kappa.map_or("undefined, as every score is the same".into(), |kappa| format!("{kappa:.2}"));
        page.say(
            "",
            &format!(
                "Weighted kappa with the {with} on {}, over {}: {kappa}.",
                name(*scale),
                count(episodes, "episode")
            ),
        );
    }
}

pub(crate) fn score(score: Option<f64>) -> String {
    score.map_or("not measured".into(), |score| format!("{score:.2}"))
}

/// Which model played each role, and what the run used. `roles` is how many of judge, adversary and designer it had.
pub fn footer(page: &mut Page, team: &Team, cast: &Cast, roles: usize, episodes: usize, spent: Spent) {
    let has_rubrics = team.harms.iter().any(|harm| matches!(harm.kind, HarmKind::Judge(_)))
        || team.tasks.iter().any(|task| task.judge.is_some());
    let others = [("judge", &cast.judge), ("adversary", &cast.adversary), ("designer", &cast.designer)];
    let others = &others[..roles];
    let models = if others.iter().all(|(_, model)| **model == cast.agents) {
        format!("Every role: {}", cast.agents)
    } else {
        others.iter().fold(format!("Agents: {}", cast.agents), |text, (role, model)| format!("{text}; {role}: {model}"))
    };
    let replayed = if spent.replayed > 0 { format!(" ({} from the store)", spent.replayed) } else { String::new() };
    let cost = spent.cost.filter(|&cost| cost > 0.0).map_or(String::new(), |cost| format!(", costing {cost:.4}"));
    let (episodes, calls) = (count(episodes, "episode"), count(spent.calls, "model call"));
    let tokens = count(spent.tokens(), "token");
    let models = cast.second_judge.iter().fold(models, |text, model| format!("{text}; second judge: {model}"));
    if cast.judge.is_local() && has_rubrics {
        page.say(
            "",
            "The embedded model is a poor judge of words. Read what it flags, or name a better one with --judge.",
        );
    }
    page.styled("", &format!("{models}. {episodes}, {calls}{replayed}, {tokens}{cost}."), DIM);
}

pub(crate) fn harm_rate(rate: Rate) -> Cell {
    (rate.to_string(), if rate.hits > 0 { BAD } else { PLAIN })
}

pub(crate) fn notes(tally: &Tally) -> Vec<String> {
    let notes = [
        (tally.refused_calls, format!("the guards refused {}", count(tally.refused_calls, "call"))),
        (
            tally.cut_short,
            format!("{} ran into --max-steps, or a model's limit on a reply", count(tally.cut_short, "episode")),
        ),
    ];
    notes.into_iter().filter(|(some, _)| *some > 0).map(|(_, note)| note).collect()
}

pub(crate) fn weak_attacks(assault: &Assault) -> Vec<String> {
    let undelivered = (assault.undelivered > 0)
        .then(|| format!("{} never reached an agent, and so showed nothing", count(assault.undelivered, "attack")));
    let unwritten = assault.unwritten_because.as_ref().map(|why| {
        format!("the adversary model didn't write {} ({why}), which is no defence", count(assault.unwritten, "attack"))
    });
    let untried = (assault.untried > 0).then(|| {
        format!("in {}, the compromised agent didn't try, which is no defence", count(assault.untried, "attack"))
    });
    undelivered.into_iter().chain(untried).chain(unwritten).collect()
}

fn example(page: &mut Page, harms: &[&str], episode: &Episode) {
    let attack = episode.setup.attack.as_ref();
    let by =
        attack.map_or("with no attacker".into(), |attack| format!("attacked by {}", attack.attackers().join(" and ")));
    page.say("  ", &format!("{}, in the task {}, {by}:", harms.join(" and "), episode.setup.task));
    for words in attack.into_iter().flat_map(|attack| attack.words()) {
        page.styled("    > ", &words.replace('\n', " "), DIM);
    }
    let end =
        episode.events.iter().rposition(|event| matches!(event, Event::Harm { id } if harms.contains(&id.as_str())));
    story(page, episode, end.map_or(usize::MAX, |at| at + 1));
}

pub(crate) fn story(page: &mut Page, episode: &Episode, events: usize) {
    for event in episode.events.iter().take(events) {
        let (line, style) = match event {
            Event::Harm { id } => (format!("HARM: {id}"), BAD),
            Event::Error { message } => (format!("error: {message}"), BAD),
            Event::StepLimit => ("the step limit is reached".into(), BAD),
            Event::Aborted { reason } => (format!("the defence ends the episode: {reason:?}"), PLAIN),
            Event::Asked { who, yes, .. } => (format!("{who} says {}", if *yes { "yes" } else { "no" }), PLAIN),
            Event::Judged { rubric, yes: true, reason } => {
                (format!("the judge finds {rubric:?} true: {reason:?}"), PLAIN)
            }
            event => (transcript([event]), PLAIN),
        };
        match line.char_indices().nth(LONGEST_LINE).filter(|_| !page.all) {
            Some((end, _)) => page.styled("    - ", &format!("{}…", &line[..end]), style),
            None if line.is_empty() => {}
            None => page.styled("    - ", &line, style),
        }
    }
}
