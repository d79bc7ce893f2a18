//! Turns an existing project into a team file, and runs nothing of it.
//!
//! [`find`] gives the [`Source`]s under a path, each source reads as one [`Draft`], and [`Draft::write`] makes the file.
//! A new way to learn about a team need only fill in a draft.

mod adk;
mod autogen;
mod claude;
mod clients;
mod connect;
mod crewai;
mod draft;
mod files;
mod find;
mod secrets;
mod server;
mod write;

use std::path::PathBuf;

pub use claude::{Patch, patch};
pub use draft::{Agent, Draft, Task, Tool};
pub use find::find;
use serde::Serialize;
pub use server::Server;
pub use write::Written;

/// In the order of preference: what a project ships comes before the tools that it is written with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Crewai,
    Autogen,
    Adk,
    ClaudeCode,
    Mcp,
}

impl Format {
    pub fn name(self) -> &'static str {
        match self {
            Self::Crewai => "CrewAI",
            Self::Autogen => "AutoGen",
            Self::Adk => "Google ADK",
            Self::ClaudeCode => "Claude Code",
            Self::Mcp => "MCP settings",
        }
    }

    /// What a team file was imported from, as long as it keeps its first line.
    pub fn of_team_file(text: &str) -> Option<Self> {
        let rest = text.trim_start_matches('\u{feff}').strip_prefix(write::OPENING)?;
        let all = [Self::Crewai, Self::Autogen, Self::Adk, Self::ClaudeCode, Self::Mcp];
        all.into_iter().find(|format| rest.starts_with(format.name()))
    }
}

/// A file or folder that describes one team.
#[derive(Debug, Clone, Serialize)]
pub struct Source {
    pub format: Format,
    #[serde(serialize_with = "files::lossy")]
    pub path: PathBuf,
}

impl Source {
    /// An error names the file and the place, but never quotes a line, which may hold a secret.
    pub fn read(&self) -> Result<Draft, String> {
        let draft = match self.format {
            Format::Crewai => crewai::read(&self.path),
            Format::Autogen => autogen::read(&self.path),
            Format::Adk => adk::read(&self.path),
            Format::ClaudeCode => claude::read(&self.path),
            Format::Mcp => clients::read(&self.path),
        }?;
        if draft.agents.is_empty() {
            return Err(format!("{}: it describes no agent", self.path.display()));
        }
        Ok(Draft { origin: self.format.name().into(), ..draft })
    }
}
