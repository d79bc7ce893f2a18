//! `init`: a team file from an existing project or an example, and its first `check`.

pub mod back;
mod example;

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use serde_json::json;
use turncoat::Team;
use turncoat::check::{Outcome, check};
use turncoat::import::project::{self, Draft, Source, Written};
use turncoat::report::{self, count};

use super::args::{View, seconds};
use super::output::note;
use super::{Failure, files};

const TEAM_FILE: &str = "team.yaml";
/// How many of the other teams that were found are named, unless all are asked for.
const OTHERS: usize = 5;

#[derive(Args)]
pub struct InitArgs {
    /// A project's folder, or one of its files: Claude Code, CrewAI, AutoGen, Google ADK or a client's MCP settings
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Where to write the team file [default: team.yaml; for an example with files of its own, NAME/team.yaml]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Write an example in place of importing. With no name, list the examples
    #[arg(long, value_name = "NAME", num_args = 0..=1, conflicts_with_all = ["path", "connect"])]
    example: Option<Option<String>>,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
    /// Show the MCP servers' commands and, once you agree, start them to list their tools
    #[arg(long)]
    connect: bool,
    /// Agree to that without being asked
    #[arg(long, requires = "connect")]
    yes: bool,
    /// The longest wait for one server's tools
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds, requires = "connect")]
    timeout: Duration,
}

/// A written team is a success whatever its `check` says. Only a server that didn't answer makes it inconclusive.
pub fn init(args: &InitArgs, view: View) -> Result<Outcome, Failure> {
    match &args.example {
        Some(None) => example::list(view).map(|()| Outcome::Holds),
        Some(Some(name)) => example::write(name, args, view).map(|()| Outcome::Holds),
        None => import(args, view),
    }
}

fn import(args: &InitArgs, view: View) -> Result<Outcome, Failure> {
    let sources = project::find(&args.path).map_err(Failure::Input)?;
    let Some((source, others)) = sources.split_first() else {
        let formats = "Claude Code, CrewAI, AutoGen or Google ADK files, and no MCP settings";
        let message = format!("there is nothing to import in {}: no {formats}.", args.path.display());
        return Err(Failure::Input(message).and(&example::offer()));
    };
    let output = args.output.clone().unwrap_or(TEAM_FILE.into());
    args.may_write(&output)?;
    let mut draft = source.read().map_err(|why| {
        others.iter().take(OTHERS).fold(Failure::Input(why), |failure, other| failure.and(&also(other)))
    })?;
    let failed = if args.connect && !draft.servers.is_empty() { connect(&mut draft, args)? } else { 0 };
    let written = draft.write();
    let team = Team::load(&written.text)
        .map_err(|error| Failure::Input(format!("{} makes no valid team: {}", source.path.display(), error.message)))?;
    args.may_write(&output)?;
    files::write(&output, &written.text, &source.path)?;
    show(&output, &team, Some((source, others, &written)), view)?;
    Ok(if failed == 0 { Outcome::Holds } else { Outcome::Inconclusive })
}

impl InitArgs {
    fn may_write(&self, path: &Path) -> Result<(), Failure> {
        match path.symlink_metadata() {
            Ok(_) if !self.force => {
                Err(Failure::Input(format!("{} exists: name another file with -o, or add --force", path.display())))
            }
            _ => Ok(()),
        }
    }
}

/// Gives the number of servers that listed nothing.
fn connect(draft: &mut Draft, args: &InitArgs) -> Result<usize, Failure> {
    note("--connect starts or reaches these servers, with your rights and variables, and in no sandbox:");
    for (name, server) in &draft.servers {
        note(&report::printable(&format!("  {name}: {}", server.describe(name))).replace('\n', " "));
    }
    if !args.yes {
        if !io::stdin().is_terminal() {
            return Err(Failure::Input(
                "there is no terminal to ask at, so nothing was started: add --yes to agree".into(),
            ));
        }
        note("Values that may be secret are shown as ${NAME}. Type yes to go on:");
        if io::stdin().lines().next().and_then(Result::ok).is_none_or(|answer| answer.trim() != "yes") {
            return Err(Failure::Input("nothing was started or written".into()));
        }
    }
    Ok(super::runtime()?.block_on(draft.connect(args.timeout)))
}

fn also(other: &Source) -> String {
    // A project's folder alone would give its first team again.
    let settings = other.path.join(".claude");
    let path = [settings, other.path.join(".mcp.json")].into_iter().find(|path| path.exists());
    let path = path.as_ref().unwrap_or(&other.path).display().to_string();
    format!("Also found {}: turncoat init {}", other.format.name(), super::guard::quoted(&path))
}

fn show(output: &Path, team: &Team, import: Option<(&Source, &[Source], &Written)>, view: View) -> Result<(), Failure> {
    let (table, output) = (check(team, 1), output.display().to_string());
    let (source, others, written) =
        import.map_or((None, &[][..], None), |(source, others, written)| (Some(source), others, Some(written)));
    let (guessed, unseen) = written.map_or((&[][..], &[][..]), |written| (&written.guessed, &written.unseen));
    if view.json {
        let check = table.json(team);
        let about = json!({"output": output, "source": source, "others": others, "guessed": guessed, "unseen": unseen, "check": check});
        return super::output::json(&about);
    }
    view.text(|page| {
        let from = source.map(|source| format!(" from {} ({})", source.path.display(), source.format.name()));
        let (agents, tools) = (count(team.agents.len(), "agent"), count(team.tools.len(), "tool"));
        page.say("", &format!("Wrote {output}{}, with {agents} and {tools}.", from.unwrap_or_default()));
        let shown = if view.all { others.len() } else { others.len().min(OTHERS) };
        others[..shown].iter().for_each(|other| page.say("", &also(other)));
        if shown < others.len() {
            page.say("", &format!("And {} more: --all shows them.", others.len() - shown));
        }
        for (heading, notes) in
            [("Guessed", guessed), ("Not seen", unseen)].into_iter().filter(|list| !list.1.is_empty())
        {
            page.gap();
            page.say("", heading);
            notes.iter().for_each(|note| page.say("  - ", note));
        }
        page.gap();
        report::check::show(page, team, &table);
        page.gap();
        let file = super::guard::quoted(&output);
        page.say("", &format!("Next: read the file, then run `turncoat harden {file} -o hardened.yaml`."));
    })
}
