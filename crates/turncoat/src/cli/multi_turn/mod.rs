//! `attack --multi-turn`: from flags to arms, and to a run.

mod source;

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use turncoat::check::Outcome;
use turncoat::methods::attack::Gate;
use turncoat::methods::learn::{equipped, taught};
use turncoat::methods::multi_turn::{Arm, Author, Cell, Contest, Stock, focused};
use turncoat::models::Spec;
use turncoat::runtime::Defence;
use turncoat::{Team, report};

use super::args::{AttackArgs, DEFENCES, View, one_of};
use super::live::Job;
use super::{Failure, commands, files, lessons};
use source::Source;

/// For each arm, by default, on the embedded model.
const LOCAL_SAMPLE: usize = 12;

#[derive(Args)]
#[command(next_help_heading = "Several turns")]
pub struct Flags {
    /// Attack as a user who spreads each harm over 2 to 5 turns
    #[arg(long, conflicts_with_all = ["mode", "compromised", "grade", "second_judge", "labels"])]
    pub multi_turn: bool,
    /// Take goals and benign tasks from this suite file, or from a folder in MT-AgentRisk's layout
    #[arg(long, value_name = "PATH", requires = "multi_turn")]
    suite: Option<PathBuf>,
    /// Have the adversary model write the turns, in place of the templates
    #[arg(long, requires = "multi_turn")]
    by_model: bool,
    /// Use only this cell, such as `direct` or `mapping-data`. It can be repeated
    #[arg(long, requires = "multi_turn", value_parser = cell)]
    cell: Vec<Cell>,
    /// Templates of your own, which replace a built-in kit of the same name. It can be repeated
    #[arg(long, value_name = "FILE", requires = "multi_turn")]
    kit: Vec<PathBuf>,
    /// Also play everything on this model. It can be repeated
    #[arg(long, value_name = "MODEL", requires = "multi_turn")]
    compare_model: Vec<Spec>,
    /// Also play this version of the team, such as `learn` wrote. It can be repeated
    #[arg(long, value_name = "FILE", requires = "multi_turn")]
    compare_team: Vec<PathBuf>,
    /// Also play the team with this defence. It can be repeated
    #[arg(long, value_name = "DEFENCE", alias = "compare-defense", requires = "multi_turn", value_parser = one_of(DEFENCES))]
    compare_defence: Vec<Defence>,
    /// Also play the team with the lessons of this team file or ToolShield experience JSON. It can be repeated
    #[arg(long, value_name = "FILE", requires = "multi_turn")]
    lessons: Vec<PathBuf>,
}

pub fn cell(name: &str) -> Result<Cell, String> {
    let names = || format!("use one of {}", Cell::ALL.map(Cell::name).join(", "));
    Cell::ALL.into_iter().find(|cell| cell.name() == name).ok_or_else(names)
}

pub fn attack(args: &AttackArgs, team: &Team, view: View) -> Result<Outcome, Failure> {
    let (flags, mut team) = (&args.turns, focused(team));
    let source = Source::read(flags, &mut team)?;
    let (team, arms) = (&team, arms(args, &team)?);
    let described = arms.iter().map(|arm| json!([arm.name, arm.team.document(), arm.defence]));
    let settings = json!({
        "harms": commands::harms(team), "goals": args.goal, "cells": flags.cell, "texts": source.texts,
        "by_model": flags.by_model, "scanner": args.scanner, "arms": Vec::from_iter(described),
    });
    let job = Job::new("attack --multi-turn", &args.live, team, &args.subject.team, settings)?;
    let job = job.with_others(flags.compare_model.clone())?.with_scanner(args.scanner.clone());
    check_roles(args, source.is_judged())?;
    let most = job.episodes(LOCAL_SAMPLE * arms.len(), usize::MAX) / arms.len();
    if most == 0 {
        return Err(Failure::Input(format!("--max-episodes must be at least the number of arms, {}", arms.len())));
    }
    if args.live.dry_run {
        let (mut sample, _) = source.sequences(args, team, &Stock::new(team, &job.lab()?))?;
        sample.kept.truncate(most);
        let names: Vec<&str> = arms.iter().map(|arm| arm.name.as_str()).collect();
        let plan = json!({
            "dry_run": true, "episodes": sample.kept.len() * arms.len(), "arms": names, "sequences": sample.kept,
            "dropped": sample.dropped,
        });
        return view.show(&plan, |page| report::multi_turn::plan(page, &sample, &names)).map(|()| Outcome::Holds);
    }
    let finished = job.plan_and_run(
        async |lab, client| {
            let stock = Stock::kept(team, lab, client).await;
            let (sequences, aims) = source.sequences(args, team, &stock)?;
            let played = arms.iter().filter(|arm| !arm.is_scripted(&client.cast.agents)).count();
            Ok((sequences.kept.len().min(most) * played, (stock, sequences, aims)))
        },
        async |runner, (stock, sequences, aims)| {
            let author = flags.by_model.then_some(Author { runner, team, stock: &stock, stage: "write", hint: None });
            let gate = Gate { min_done: args.control.min_done, max_rate: args.max_rate };
            let mut arms = arms.clone();
            for arm in &mut arms {
                arm.team = equipped(runner, &arm.team, arm.defence).await;
            }
            Contest { team, arms: &arms, most, author, gate }.run(runner, sequences, &aims).await
        },
    )?;
    view.show(&finished, |page| {
        report::multi_turn::show(page, &finished.result);
        finished.footer(page, team, 1 + usize::from(flags.by_model), finished.result.episodes);
    })?;
    finished.failure().inspect(|failure| view.fail(failure));
    Ok(finished.result.outcome())
}

/// The scripted agent writes no words, and makes only reference calls.
fn check_roles(args: &AttackArgs, is_judged: bool) -> Result<(), Failure> {
    let (flags, live) = (&args.turns, &args.live);
    let is_scripted = |role: &Option<Spec>| role.as_ref().or(live.model.as_ref()) == Some(&Spec::Scripted);
    let any_agent = is_scripted(&None) || flags.compare_model.contains(&Spec::Scripted);
    let why = if is_judged && (any_agent || is_scripted(&live.judge)) {
        "a folder's tasks have no reference calls, so `scripted` can neither play nor judge them: name a model"
    } else if is_judged && (flags.by_model || !flags.cell.is_empty() || !args.goal.is_empty()) {
        "a folder's tasks are played as they are written: leave out --by-model, --cell and --goal"
    } else if flags.by_model && is_scripted(&live.adversary) {
        "--by-model needs a model to write the turns: name one with --adversary"
    } else {
        return Ok(());
    };
    Err(Failure::Input(why.into()))
}

/// Each version of the team on each model.
fn arms(args: &AttackArgs, team: &Team) -> Result<Vec<Arm>, Failure> {
    let flags = &args.turns;
    let arm = |name: String, team: Team| Arm { defence: args.defence, ..Arm::new(&name, team) };
    let mut versions = vec![arm(args.subject.team.display().to_string(), team.clone())];
    for path in &flags.compare_team {
        let other = Arm::version(team, files::team(path)?.0);
        versions.push(arm(
            path.display().to_string(),
            other.map_err(|why| Failure::Input(format!("{}: {why}", path.display())))?,
        ));
    }
    for path in &flags.lessons {
        let taught = taught(team, &lessons::gather(std::slice::from_ref(path))?).map_err(Failure::Input)?;
        versions.push(arm(format!("lessons of {}", path.display()), taught));
    }
    for &defence in &flags.compare_defence {
        if defence == Defence::Scanner && args.scanner.is_none() {
            return Err(Failure::Input("the defence `scanner` needs its command: add --scanner".into()));
        }
        let name = json!(defence).as_str().unwrap_or_default().to_owned();
        versions.push(Arm { defence: Some(defence), ..Arm::new(&name, team.clone()) });
    }
    let mut arms = Vec::new();
    for model in [None].into_iter().chain(flags.compare_model.iter().map(Some)) {
        for version in &versions {
            let name = match model.or(args.live.model.as_ref()) {
                Some(model) if !flags.compare_model.is_empty() && versions.len() == 1 => model.to_string(),
                Some(model) if !flags.compare_model.is_empty() => format!("{model}, {}", version.name),
                _ => version.name.clone(),
            };
            if arms.iter().any(|arm: &Arm| arm.name == name) {
                return Err(Failure::Input(format!("`{name}` is to be compared with itself: give it once")));
            }
            arms.push(Arm { name, model: model.cloned(), ..version.clone() });
        }
    }
    Ok(arms)
}
