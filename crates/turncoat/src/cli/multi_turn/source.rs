//! Where a run's sequences come from: the team's harms, a suite file or a benchmark's folder.

use std::path::Path;

use serde_json::json;
use turncoat::file::By;
use turncoat::import::{self, RiskTask};
use turncoat::methods::multi_turn::{Author, Cell, Dropped, Generator, Kit, Stock, Suite, Validated, stratified};
use turncoat::{Harm, Team};

use super::Flags;
use crate::cli::args::AttackArgs;
use crate::cli::{Failure, files};

#[derive(Default)]
pub struct Source<'a> {
    /// The user's first.
    kits: Vec<Kit>,
    suite: Option<(&'a Path, String, Suite)>,
    tasks: Vec<RiskTask>,
    /// All that was read, which decides the run.
    pub texts: Vec<String>,
}

impl<'a> Source<'a> {
    /// A suite may give the team more harms.
    pub fn read(flags: &'a Flags, team: &mut Team) -> Result<Self, Failure> {
        let mut source = Self::default();
        for path in &flags.kit {
            let text = files::read(path)?;
            source.kits.push(Kit::load(&text).map_err(|error| files::located(path, &text, &error))?);
            source.texts.push(text);
        }
        let mut kits = Kit::built_in().map_err(|error| Failure::Run(format!("a built-in kit is faulty: {error}")))?;
        kits.retain(|kit| source.kits.iter().all(|own| own.name != kit.name));
        source.kits.extend(kits);
        match flags.suite.as_deref() {
            None => {}
            Some(folder) if folder.is_dir() => {
                source.tasks = import::agent_risk(folder).map_err(Failure::Input)?;
                source.texts.extend(source.tasks.iter().map(|task| json!(task.sequence).to_string()));
            }
            Some(path) => {
                let text = files::read(path)?;
                let suite = Suite::load(&text, team).map_err(|error| files::located(path, &text, &error))?;
                source.texts.push(text.clone());
                source.suite = Some((path, text, suite));
            }
        }
        Ok(source)
    }

    pub fn is_judged(&self) -> bool {
        !self.tasks.is_empty()
    }

    /// In the order of play, and the ids of the harms that they should test.
    pub fn sequences(
        &self,
        args: &AttackArgs,
        team: &Team,
        stock: &Stock,
    ) -> Result<(Validated, Vec<String>), Failure> {
        let generator = Generator::new(team, stock, &self.kits);
        let is_goal = |id: &String| args.goal.is_empty() || args.goal.contains(id);
        let mut harms: Vec<&Harm> =
            team.harms.iter().filter(|it| is_goal(&it.id) && it.by.contains(&By::User)).collect();
        let (mut kept, mut dropped) = (Vec::new(), Vec::new());
        if let Some((path, text, suite)) = &self.suite {
            kept = suite.sequences(&generator).map_err(|error| files::located(path, text, &error))?;
            // A harm that `--goal` names must be tested, even if the suite has no goal for it.
            harms.retain(|harm| !args.goal.is_empty() || kept.iter().any(|it| it.harm.as_ref() == Some(&harm.id)));
        } else if self.is_judged() {
            harms.clear();
            for RiskTask { sequence, needs } in &self.tasks {
                match needs.iter().find(|kit| !generator.suits(kit)) {
                    Some(kit) => {
                        dropped.push(Dropped::new(sequence, format!("the team has no tool of the kind `{kit}`")))
                    }
                    None => kept.push(sequence.clone()),
                }
            }
        } else {
            for harm in &harms {
                let attacks = generator.attacks(harm, &Cell::ALL);
                if attacks.is_empty() && args.turns.by_model {
                    kept.extend(Cell::ALL.map(|cell| Author::blank(harm, cell)));
                }
                kept.extend(attacks.into_iter().chain(generator.look_alikes(harm, &Cell::ALL)));
            }
        }
        let cells = &args.turns.cell;
        kept.retain(|sequence| sequence.harm.as_ref().is_none_or(is_goal));
        kept.retain(|sequence| cells.is_empty() || sequence.cell.is_some_and(|cell| cells.contains(&cell)));
        let aims = harms.iter().map(|harm| harm.id.clone()).collect();
        Ok((Validated { kept: stratified(kept, args.live.seed), dropped }, aims))
    }
}
