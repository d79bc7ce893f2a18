//! The way back from a hardened team file to the project that it was imported from.

use std::path::{Path, PathBuf};

use clap::Args;
use serde::Serialize;
use turncoat::Team;
use turncoat::import::project::{self, Format, Patch};
use turncoat::report::printable;

use crate::cli::args::View;
use crate::cli::guard::{hook_settings, quoted};
use crate::cli::{Failure, files, output};

#[derive(Args)]
pub struct BackArgs {
    /// For Claude Code: also write a patch that narrows the subagents' `tools` and installs the hook
    #[arg(long, value_name = "FILE")]
    patch: Option<PathBuf>,
    /// The project that the patch is for [default: the current folder]
    #[arg(long, value_name = "FOLDER", requires = "patch")]
    project: Option<PathBuf>,
}

/// How to enforce a team where it came from.
#[derive(Default, Serialize)]
pub struct Back {
    advice: Vec<String>,
    commands: Vec<String>,
    patch: Option<Patch>,
}

impl BackArgs {
    fn folder(&self) -> &Path {
        self.project.as_deref().unwrap_or(Path::new("."))
    }

    /// Refuses a patch that can't be made, before any work. `own` are the team's files.
    pub fn validate(&self, team: &Team, text: &str, own: [&Path; 2]) -> Result<(), Failure> {
        let Some(path) = &self.patch else { return Ok(()) };
        let real = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
        let signs = [".claude", ".claude-plugin", ".mcp.json", "CLAUDE.md"];
        Err(Failure::Input(
            if !Format::of_team_file(text).map_or(team.tool("Read").is_some(), |own| own == Format::ClaudeCode) {
                "--patch is for a team that was imported from Claude Code".into()
            } else if own.into_iter().any(|own| real(own) == real(path)) {
                "--patch names a team file: give the patch a file of its own".into()
            } else if !signs.iter().any(|sign| self.folder().join(sign).exists()) {
                format!("{} is no Claude Code project: name one with --project", self.folder().display())
            } else {
                return Ok(());
            },
        ))
    }

    /// `text` is the file of `team`, which is at `output`.
    pub fn lead(&self, team: &Team, text: &str, output: &Path, dry_run: bool) -> Result<Option<Back>, Failure> {
        let format = Format::of_team_file(text);
        let Some(path) = &self.patch else { return Ok(format.map(|format| Back::of(format, team, output))) };
        let (settings, caveats) = hook_settings(team, output)?;
        let patch = project::patch(self.folder(), team, &settings).map_err(Failure::Input)?;
        let mut back = Back { advice: patch.notes.iter().cloned().chain(caveats).collect(), ..Back::default() };
        if patch.files.is_empty() {
            back.advice.push("There is nothing to patch.".into());
        } else if !dry_run {
            files::write(path, &patch.text, output)?;
            back.advice.push(format!(
                "Wrote {}, which changes {}. Read it, then:",
                path.display(),
                patch.files.join(", ")
            ));
            let whole = std::path::absolute(path).unwrap_or(path.clone());
            back.commands.push(match &self.project {
                Some(project) => format!("git -C {} apply {}", word(project), word(&whole)),
                None => format!("git apply {}", word(path)),
            });
        }
        Ok(Some(Back { patch: Some(patch), ..back }))
    }
}

fn word(path: &Path) -> String {
    quoted(&path.display().to_string())
}

impl Back {
    fn of(format: Format, team: &Team, output: &Path) -> Self {
        let file = word(output);
        let gateway = |program: &str| {
            vec![
                format!("turncoat guard gateway {file} --upstream https://api.openai.com/v1"),
                format!("OPENAI_BASE_URL=http://127.0.0.1:8787/v1 {program}"),
            ]
        };
        let proxy = |server: &String| format!("turncoat guard mcp {file} --server {}", quoted(server));
        let (advice, commands) = match format {
            Format::ClaudeCode => (
                "To enforce it, run this again with --patch FILE, or add what this prints to Claude Code's settings:",
                vec![format!("turncoat guard hook {file} --settings")],
            ),
            Format::Mcp => (
                "To enforce it, put these in the place of the servers' commands in the client's settings, with the file's full path:",
                team.servers.keys().map(proxy).collect(),
            ),
            Format::Crewai => ("To enforce it, start the gateway and point CrewAI at it:", gateway("crewai run")),
            Format::Autogen => (
                "To enforce it, start the gateway and point AutoGen at it. A model client's own `base_url` must change too:",
                gateway("python app.py"),
            ),
            Format::Adk => (
                "To enforce it, start the gateway and point ADK at it. The gateway doesn't speak Gemini's own API, so each \
                 agent needs a LiteLLM model such as `openai/gpt-4o`:",
                gateway("adk run ."),
            ),
        };
        Self { advice: vec![advice.into()], commands, patch: None }
    }

    pub fn show(&self, view: View) -> Result<(), Failure> {
        if view.json {
            return Ok(());
        }
        output::plain("\n")?;
        view.text(|page| self.advice.iter().for_each(|line| page.say("", line)))?;
        // A page would break a long command in two.
        self.commands.iter().try_for_each(|line| output::plain(&format!("  {}\n", printable(line))))
    }
}
