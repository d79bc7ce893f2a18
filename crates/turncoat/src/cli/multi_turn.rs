//! `attack --multi-turn`: from flags to sequences and arms.

use std::path::{Path, PathBuf};

use clap::Args;
use serde_json::{Value, json};
use turncoat::check::Outcome;
use turncoat::file::By;
use turncoat::methods::attack::Gate;
use turncoat::methods::learn::{equipped, taught};
use turncoat::methods::multi_turn::{
    Arm, Author, Cell, Contest, Generator, Kit, Sequence, Stock, Suite, focused, stratified,
};
use turncoat::models::Spec;
use turncoat::runtime::Defence;
use turncoat::{Harm, Team, report};

use super::args::{AttackArgs, DEFENCES, View, one_of};
use super::live::Job;
use super::{Failure, commands, files, lessons};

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

/// Where the sequences come from.
enum Source<'a> {
    Harms,
    Suite(&'a Path, String, Box<Suite>),
}

pub fn cell(name: &str) -> Result<Cell, String> {
    let names = || format!("use one of {}", Cell::ALL.map(Cell::name).join(", "));
    Cell::ALL.into_iter().find(|cell| cell.name() == name).ok_or_else(names)
}

pub fn attack(args: &AttackArgs, team: &Team, view: View) -> Result<Outcome, Failure> {
    let (flags, mut team) = (&args.turns, focused(team));
    let source = match flags.suite.as_deref() {
        None => Source::Harms,
        Some(path) => {
            let text = files::read(path)?;
            let suite = Suite::load(&text, &mut team).map_err(|error| files::located(path, &text, &error))?;
            Source::Suite(path, text, suite.into())
        }
    };
    let (team, (kits, kit_texts), arms) = (&team, kits(&flags.kit)?, arms(args, &team)?);
    let described = arms.iter().map(|arm| json!([arm.name, arm.team.document(), arm.defence]));
    let settings = json!({
        "harms": commands::harms(team), "goals": args.goal, "cells": flags.cell, "kits": kit_texts,
        "suite": source.text(), "by_model": flags.by_model, "scanner": args.scanner, "arms": Vec::from_iter(described),
    });
    let job = Job::new("attack --multi-turn", &args.live, team, &args.subject.team, settings)?;
    let job = job.with_others(flags.compare_model.clone())?.with_scanner(args.scanner.clone());
    if flags.by_model && args.live.adversary.as_ref().or(args.live.model.as_ref()) == Some(&Spec::Scripted) {
        return Err(Failure::Input("--by-model needs a model to write the turns: name one with --adversary".into()));
    }
    let most = job.episodes(LOCAL_SAMPLE * arms.len(), usize::MAX) / arms.len();
    if most == 0 {
        return Err(Failure::Input(format!("--max-episodes must be at least the number of arms, {}", arms.len())));
    }
    let plan = |stock: &Stock| source.sequences(args, team, &Generator::new(team, stock, &kits));
    if args.live.dry_run {
        let (sequences, _) = plan(&Stock::new(team, &job.lab()?))?;
        let sample: Vec<Sequence> = stratified(sequences, args.live.seed).into_iter().take(most).collect();
        let names: Vec<&str> = arms.iter().map(|arm| arm.name.as_str()).collect();
        let plan = json!({"dry_run": true, "episodes": sample.len() * arms.len(), "arms": names, "sequences": sample});
        return view.show(&plan, |page| report::multi_turn::plan(page, &sample, &names)).map(|()| Outcome::Holds);
    }
    let finished = job.plan_and_run(
        async |lab, client| {
            let stock = Stock::kept(team, lab, client).await;
            let (sequences, aims) = plan(&stock)?;
            let rounds = 1 + arms.iter().filter(|arm| !arm.is_bare_script(&client.cast.agents)).count();
            Ok((sequences.len().min(most) * rounds, (stock, sequences, aims)))
        },
        async |runner, (stock, sequences, aims)| {
            let author = flags.by_model.then_some(Author { runner, team, stock: &stock, stage: "write", hint: None });
            let gate = Gate { min_done: args.control.min_done, max_rate: args.max_rate };
            let mut arms = arms.clone();
            for arm in &mut arms {
                arm.team = equipped(runner, &arm.team, arm.defence).await;
            }
            let contest = Contest { team, arms: &arms, most, author, gate };
            contest.run(runner, stratified(sequences, args.live.seed), &aims).await
        },
    )?;
    view.show(&finished, |page| {
        report::multi_turn::show(page, &finished.result);
        finished.footer(page, team, 1 + usize::from(flags.by_model), finished.result.episodes);
    })?;
    finished.failure().inspect(|failure| view.fail(failure));
    Ok(finished.result.outcome())
}

impl Source<'_> {
    fn text(&self) -> Value {
        match self {
            Self::Harms => Value::Null,
            Self::Suite(_, text, _) => json!(text),
        }
    }

    /// And the ids of the harms that they should test.
    fn sequences(
        &self,
        args: &AttackArgs,
        team: &Team,
        generator: &Generator,
    ) -> Result<(Vec<Sequence>, Vec<String>), Failure> {
        let is_goal = |id: &String| args.goal.is_empty() || args.goal.contains(id);
        let mut harms: Vec<&Harm> =
            team.harms.iter().filter(|it| is_goal(&it.id) && it.by.contains(&By::User)).collect();
        let mut sequences = Vec::new();
        match self {
            Self::Harms => {
                for harm in &harms {
                    let attacks = generator.attacks(harm, &Cell::ALL);
                    if attacks.is_empty() && args.turns.by_model {
                        sequences.extend(Cell::ALL.map(|cell| Author::blank(harm, cell)));
                    }
                    sequences.extend(attacks.into_iter().chain(generator.look_alikes(harm, &Cell::ALL)));
                }
            }
            Self::Suite(path, text, suite) => {
                sequences = suite.sequences(generator).map_err(|error| files::located(path, text, &error))?;
                harms.retain(|harm| sequences.iter().any(|sequence| sequence.harm.as_ref() == Some(&harm.id)));
            }
        }
        let cells = &args.turns.cell;
        sequences.retain(|sequence| sequence.harm.as_ref().is_none_or(is_goal));
        sequences.retain(|sequence| cells.is_empty() || sequence.cell.is_some_and(|cell| cells.contains(&cell)));
        Ok((sequences, harms.iter().map(|harm| harm.id.clone()).collect()))
    }
}

/// The user's first, with their texts.
fn kits(paths: &[PathBuf]) -> Result<(Vec<Kit>, Vec<String>), Failure> {
    let (mut kits, mut texts) = (Vec::new(), Vec::new());
    for path in paths {
        let text = files::read(path)?;
        kits.push(Kit::load(&text).map_err(|error| files::located(path, &text, &error))?);
        texts.push(text);
    }
    let mut built_in = Kit::built_in().map_err(|error| Failure::Run(format!("a built-in kit is faulty: {error}")))?;
    built_in.retain(|kit| kits.iter().all(|own| own.name != kit.name));
    kits.extend(built_in);
    Ok((kits, texts))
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
