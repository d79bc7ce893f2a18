//! `lessons`: into and out of instruction files, and out as ToolShield's experience JSON.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;
use turncoat::import;
use turncoat::methods::learn::install;
use turncoat::report::count;

use super::args::View;
use super::{Failure, files, output};

#[derive(Subcommand)]
pub enum Command {
    /// Write lessons between a pair of markers, in place of any that are there
    Install {
        /// A team file, or ToolShield's experience JSON. There may be several
        #[arg(required = true)]
        from: Vec<PathBuf>,
        /// The instruction file, such as CLAUDE.md or AGENTS.md
        #[arg(long, value_name = "FILE")]
        into: PathBuf,
    },
    /// Take the lessons out, and leave the file as it was before
    Remove {
        /// The instruction file
        file: PathBuf,
    },
    /// Print lessons as ToolShield's experience JSON
    Export {
        /// A team file, or an experience file. There may be several
        #[arg(required = true)]
        from: Vec<PathBuf>,
    },
}

pub fn run(command: &Command, view: View) -> Result<(), Failure> {
    let (path, lessons) = match command {
        Command::Export { from } => return output::plain(&import::to_experience(&gather(from)?)),
        Command::Install { from, into } => (into, Some((gather(from)?, &from[0]))),
        Command::Remove { file } => (file, None),
    };
    let name = path.display();
    let fail = |why: String| Failure::Input(format!("{name}: {why}"));
    if path.is_symlink() && !path.exists() {
        return Err(fail("it is a link to a file that doesn't exist".into()));
    }
    let old = (path.exists() || lessons.is_none()).then(|| files::read(path)).transpose()?;
    let new = match &lessons {
        Some((lessons, _)) => install::install(old.as_deref(), lessons).map(Some),
        None => install::remove(old.as_deref().unwrap_or_default()),
    };
    let new = new.map_err(fail)?;
    match &new {
        _ if new == old => {}
        Some(text) => files::write(path, text, lessons.as_ref().map_or(path, |(_, source)| source))?,
        None => fs::canonicalize(path).and_then(fs::remove_file).map_err(|error| fail(error.to_string()))?,
    }
    let installed = lessons.map_or(0, |(lessons, _)| lessons.len());
    let said = match installed {
        0 if new == old => format!("{name} holds no lessons of Turncoat's."),
        0 if new.is_none() => format!("Removed {name}, which held only the lessons."),
        0 => format!("Removed the lessons from {name}."),
        _ if new == old => format!("{name} already holds these lessons."),
        _ => format!("Installed {} in {name}.", count(installed, "lesson")),
    };
    view.show(&json!({"file": name.to_string(), "changed": new != old, "lessons": installed}), |page| {
        page.say("", &said)
    })
}

/// Each lesson once.
pub fn gather(paths: &[PathBuf]) -> Result<Vec<String>, Failure> {
    let mut all = Vec::new();
    for path in paths {
        let lessons = lessons_in(path)?;
        if lessons.is_empty() {
            return Err(Failure::Input(format!("{} holds no lessons", path.display())));
        }
        for lesson in lessons {
            if !all.contains(&lesson) {
                all.push(lesson);
            }
        }
    }
    Ok(all)
}

/// A team file may be JSON too, and always has `agents`.
fn lessons_in(path: &Path) -> Result<Vec<String>, Failure> {
    let text = files::read(path)?;
    let is_json = text.trim_start_matches('\u{feff}').trim_start().starts_with(['{', '[']);
    if is_json && !turncoat::yaml::parse(&text).is_ok_and(|document| document["agents"].is_object()) {
        return files::experience(path);
    }
    Ok(files::team(path)?.0.agents.into_iter().flat_map(|agent| agent.lessons).collect())
}
