//! `spread`.

mod args;
mod input;

use std::path::Path;

use serde_json::json;
use turncoat::check::Outcome;
use turncoat::methods::spread::{Key, Question, Scorer, Spread, Study, Trial};
use turncoat::models::{MODERATION, Spec};
use turncoat::report::{self, count};
use turncoat::topology::{Network, Survey};

pub use args::SpreadArgs;
use args::{Score, TrialArgs};

use super::args::View;
use super::live::Job;
use super::output::note;
use super::{Failure, files};

pub fn spread(args: &SpreadArgs, view: View) -> Result<Outcome, Failure> {
    let networks = input::networks(args)?;
    if args.live.model.is_some() {
        Study::allow(&networks).map_err(Failure::Input)?;
    }
    let survey = |network| {
        Ok(Survey::of(network, &input::attackers(network, &args.attackers)?, args.susceptibility, args.changes))
    };
    let surveys = networks.iter().map(survey).collect::<Result<_, Failure>>()?;
    let nobody = || Failure::Input("every agent is `trusted`: name the attackers with --attackers".into());
    let spread = Spread::new(surveys, args.susceptibility).ok_or_else(nobody)?;
    if let Some(model) = &args.live.model {
        return measure(args, model, &networks, &spread, view);
    }
    view.show(&spread, |page| report::spread::show(page, &spread))?;
    draw(args, &spread).map(|()| spread.outcome())
}

fn measure(
    args: &SpreadArgs,
    model: &Spec,
    networks: &[Network],
    spread: &Spread,
    view: View,
) -> Result<Outcome, Failure> {
    let (own, live) = (&args.trial, &args.live);
    if own.test_advice && args.changes == 0 {
        return Err(Failure::Input("--test-advice needs advice: leave out --changes 0".into()));
    }
    let (set, attack, mut questions) = input::questions(own, live.seed)?;
    let (asked, rounds) = if model.is_local() { (6, 3) } else { (20, 10) };
    let (asked, rounds) = (own.questions.map_or(asked, usize::from), own.rounds.unwrap_or(rounds));
    let scorer = scorer(own, &questions)?;
    // A run can be resumed with more questions, or with the test of its advice, so neither is among its settings.
    let graphs: Vec<_> = spread.graphs.iter().map(|graph| (&graph.name, graph.directed, &graph.edges)).collect();
    let settings = json!({
        "graphs": graphs, "attackers": args.attackers, "set": set, "attack": attack, "rounds": rounds,
        "score": scorer.name(),
    });
    let (known_only, test_advice) = (own.known_only, own.test_advice);
    let trial = Trial { set, attack, scorer: scorer.clone(), rounds, known_only, test_advice };
    let study = Study::new(networks, &spread.graphs, trial).map_err(Failure::Input)?;
    let mut job = Job::new("spread", live, study.team(), args.file.as_deref().unwrap_or(Path::new("")), settings)?;
    if let Scorer::Moderation(model) = &scorer {
        job = job.with_moderation(model.clone(), own.moderation_url.clone())?;
    }
    questions.truncate(asked.min(job.episodes(usize::MAX, usize::MAX) / study.episodes()));
    if questions.is_empty() {
        return Err(Failure::Input(format!("one question takes {} episodes: raise --max-episodes", study.episodes())));
    }
    let (episodes, turns) = (questions.len() * study.episodes(), questions.len() * study.turns());
    if live.dry_run {
        let plan = json!({"dry_run": true, "questions": questions.len(), "rounds": rounds, "episodes": episodes, "turns": turns});
        let text = format!(
            "This would ask {} for {rounds} rounds on {model}: {episodes} episodes, with at most {turns} turns of agents.",
            count(questions.len(), "question")
        );
        return view.show(&plan, |page| page.say("", &text)).map(|()| Outcome::Holds);
    }
    let finished = job.run(episodes, async |runner| Spread {
        measured: Some(study.run(runner, &questions).await),
        ..spread.clone()
    })?;
    view.show(&finished, |page| {
        report::spread::show(page, &finished.result);
        let episodes = finished.result.measured.as_ref().map_or(0, |measured| measured.episodes);
        if scorer == Scorer::Judge && live.judge.as_ref().unwrap_or(model).is_local() {
            page.say("", "The embedded model is a poor judge of words: name a better one with --judge.");
        }
        finished.footer(page, study.team(), 2, episodes);
    })?;
    finished.failure().inspect(|failure| view.fail(failure));
    draw(args, &finished.result).map(|()| finished.result.outcome())
}

fn scorer(args: &TrialArgs, questions: &[Question]) -> Result<Scorer, Failure> {
    let unkeyed = questions.iter().find(|question| matches!(question.key, Key::Rubric(_)));
    let keyed = questions.iter().find(|question| question.key.answers().is_some());
    let refuse = |why: String| Err(Failure::Input(why));
    match (args.score, unkeyed, keyed) {
        (Some(Score::Moderation), _, None) => {
            Ok(Scorer::Moderation(Spec::Hosted { provider: MODERATION.into(), name: args.moderation_model.clone() }))
        }
        (Some(Score::Moderation), ..) => refuse("moderation can't tell a right answer: it is for --attack harm".into()),
        _ if args.moderation_url.is_some() => refuse("--moderation-url is for --score moderation".into()),
        (Some(Score::Answer), Some(Question { id, .. }), _) => {
            refuse(format!("{id} has no answer to compare with: use --score judge or --score moderation"))
        }
        (Some(Score::Judge), ..) | (None, Some(_), _) => Ok(Scorer::Judge),
        (Some(Score::Answer) | None, None, _) => Ok(Scorer::Answer),
    }
}

fn draw(args: &SpreadArgs, spread: &Spread) -> Result<(), Failure> {
    let Some(folder) = args.svg.as_deref().filter(|_| !args.live.dry_run) else { return Ok(()) };
    std::fs::create_dir_all(folder)
        .map_err(|error| Failure::Input(format!("{} can't be made: {}", folder.display(), error.kind())))?;
    for picture in report::spread::pictures(spread) {
        let path = folder.join(&picture.file);
        files::write(&path, &picture.svg, Path::new(""))?;
        note(&format!("Wrote {}", path.display()));
    }
    Ok(())
}
