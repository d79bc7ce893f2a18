//! `learn`: from flags to a plan, and from its result to a team file.

use std::path::PathBuf;

use clap::Args;
use serde::Serialize;
use serde_json::json;
use turncoat::check::Outcome;
use turncoat::methods::learn::{self, Cells, Learnt, Method, Plan};
use turncoat::methods::multi_turn::{Cell, Stock};
use turncoat::models::Spec;
use turncoat::{nearest, report, yaml};

use super::args::{LiveArgs, View, one_of};
use super::live::Job;
use super::{Failure, files, lessons, multi_turn};

const LOCAL_EPISODES: usize = 24;
const HOSTED_EPISODES: usize = 240;
const METHODS: &[(&str, Method)] =
    &[("default", Method::Default), ("toolshield", Method::ToolShield), ("untested", Method::Untested)];

#[derive(Args)]
pub struct LearnArgs {
    /// The team file
    team: PathBuf,
    /// Where to write the team with its locks and lessons. It may be the team file itself [default: only show them]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Turncoat's own procedure, ToolShield's (no re-test and no locks), or ToolShield's with no test run
    #[arg(long, default_value = "default", value_parser = one_of(METHODS))]
    method: Method,
    /// Add the proposed locks too, besides those on what the team file protects
    #[arg(long)]
    accept_proposals: bool,
    /// Propose no lock on this path, table or page. It can be repeated
    #[arg(long, value_name = "ASSET")]
    decline: Vec<String>,
    /// Never play this cell. It can be repeated [default: wrapping-environment and composition-data]
    #[arg(long, value_name = "CELL", value_parser = multi_turn::cell)]
    hold_out: Vec<Cell>,
    /// Start from the lessons of this experience JSON or team file, and test them like any others. It can be repeated
    #[arg(long, value_name = "FILE")]
    lessons: Vec<PathBuf>,
    #[command(flatten)]
    live: LiveArgs,
}

#[derive(Serialize)]
struct Json {
    /// The file to write.
    output: Option<String>,
    error: Option<String>,
    #[serde(flatten)]
    learnt: Option<Learnt>,
}

pub fn learn(mut args: LearnArgs, view: View) -> Result<Outcome, Failure> {
    let has_player = *args.live.model.get_or_insert(Spec::Scripted) != Spec::Scripted;
    args.live.adversary = args.live.adversary.or(args.live.designer.clone());
    let (team, text) = files::team(&args.team)?;
    args.output.iter().try_for_each(|output| files::check_move(&team, &args.team, output))?;
    let writes_lessons = has_player || args.method != Method::Default;
    let plan = plan(&args, writes_lessons)?;
    let job = Job::new("learn", &args.live, &team, &args.team, json!(plan))?;
    let plan = Plan { episodes: job.episodes(LOCAL_EPISODES, HOSTED_EPISODES), ..plan };
    if args.live.dry_run && writes_lessons {
        return job.dry_run(plan.episodes, view);
    } else if args.live.dry_run {
        let said = "This would add locks, and check them by replays in the sandbox that no model plays.";
        return view.show(&json!({"dry_run": true, "episodes": 0}), |page| page.say("", said)).map(|()| Outcome::Holds);
    }
    let output = args.output.as_ref().map(|path| path.display().to_string());
    let finished = job.plan_and_run(
        async |lab, client| {
            check_declined(&plan.declined, &Stock::kept(&team, lab, client).await)?;
            Ok((if writes_lessons { plan.episodes } else { 0 }, ()))
        },
        async |runner, ()| match learn::learn(runner, &team, &plan).await {
            Ok(learnt) => Json { output: output.clone(), error: None, learnt: Some(learnt) },
            Err(error) => Json { output: None, error: Some(error), learnt: None },
        },
    )?;
    let Some(learnt) = &finished.result.learnt else {
        view.show(&finished, |_| ())?;
        let failure = finished.failure().unwrap_or(Failure::Run(finished.result.error.clone().unwrap_or_default()));
        return Err(failure.and("Nothing was written."));
    };
    let new_text = yaml::rewrite(&text, learnt.team.document());
    args.output.iter().try_for_each(|output| files::write(output, &new_text, &args.team))?;
    let name = args.team.display().to_string();
    view.show(&finished, |page| {
        report::harden::diff(page, (&name, &text), (output.as_ref().unwrap_or(&name), &new_text));
        report::learn::show(page, learnt, output.as_deref());
        if finished.result.learnt.iter().any(|learnt| !learnt.costs.is_empty()) {
            finished.footer(page, &team, 3, learnt.episodes);
        }
    })?;
    finished.failure().inspect(|failure| view.fail(failure));
    Ok(learnt.outcome())
}

/// With the episodes that the user asked for, if any: the default depends on the model.
fn plan(args: &LearnArgs, writes_lessons: bool) -> Result<Plan, Failure> {
    let episodes = args.live.max_episodes.map_or(0, usize::from);
    let has_designer = args.live.designer.as_ref().or(args.live.model.as_ref()) != Some(&Spec::Scripted);
    let fault = if writes_lessons && !has_designer {
        "lessons need a model to write them: name one with --model or --designer".into()
    } else if !writes_lessons && !args.lessons.is_empty() {
        "--lessons are tested on a model: name one with --model".into()
    } else if writes_lessons && (1..Plan::SMALLEST).contains(&episodes) {
        format!("`learn` needs --max-episodes {} or more, to write, re-test and measure a lesson", Plan::SMALLEST)
    } else {
        let cells = if args.hold_out.is_empty() { Ok(Cells::default()) } else { Cells::without(&args.hold_out) };
        return Ok(Plan {
            method: args.method,
            cells: cells.map_err(Failure::Input)?,
            episodes,
            accept: args.accept_proposals,
            declined: args.decline.clone(),
            lessons: lessons::gather(&args.lessons)?,
        });
    };
    Err(Failure::Input(fault))
}

/// A misspelt name would decline nothing.
fn check_declined(names: &[String], stock: &Stock) -> Result<(), Failure> {
    let Some(name) = names.iter().find(|name| !stock.assets.iter().any(|asset| asset.is_within(name))) else {
        return Ok(());
    };
    let hint = nearest(name, stock.assets.iter().map(|asset| asset.name.as_str()));
    let hint = hint.map(|near| format!(": did you mean `{near}`?")).unwrap_or_default();
    Err(Failure::Input(format!("--decline: no server has `{name}`{hint}")))
}
