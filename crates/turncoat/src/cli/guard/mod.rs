//! `turncoat guard`: the doors, and the flags that they share.

mod database;
mod gateway;
mod hook;
mod mcp;

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use tokio::net::TcpListener;
use turncoat::Team;
use turncoat::enforce::door::{Door, DoorError, Options, Sight, parse_facts};
use turncoat::models::{self, Spec};

pub use hook::{hook_settings, quoted};

use super::args::{View, seconds};
use super::output::note;
use super::{Failure, files};

#[derive(Subcommand)]
pub enum Command {
    /// Enforce the guards between an application and its model
    Gateway(gateway::GatewayArgs),
    /// Enforce the guards as a Claude Code hook
    Hook(hook::HookArgs),
    /// Enforce the guards in front of an MCP server
    Mcp(mcp::McpArgs),
    /// Show the SQL that makes a database role without the right to the enforced tables, then apply or undo it
    Database(database::DatabaseArgs),
}

pub fn guard(command: Command, view: View) -> Result<(), Failure> {
    match command {
        Command::Gateway(args) => gateway::gateway(args, view),
        Command::Hook(args) => hook::hook(&args),
        Command::Mcp(args) => mcp::mcp(args, view),
        Command::Database(args) => database::database(&args, view),
    }
}

/// Flatten it last, so that its heading holds no other flags.
#[derive(Args, Clone)]
pub struct DoorArgs {
    /// The team file
    pub team: PathBuf,
    /// Log what would be denied, but deny nothing and ask nobody
    #[arg(long, help_heading = "Guard")]
    pub observe: bool,
    /// Add a JSON line to this file for each event, with secrets taken out
    #[arg(long, value_name = "FILE", help_heading = "Guard")]
    pub audit: Option<PathBuf>,
    /// Log what tools return too
    #[arg(long, requires = "audit", help_heading = "Guard")]
    pub audit_results: bool,
    /// The run that this belongs to. Doors of one run share counters and labels
    #[arg(long, value_name = "NAME", env = "TURNCOAT_RUN", hide_env_values = true, help_heading = "Guard")]
    pub run: Option<String>,
    /// What the application vouches for, as a JSON object
    #[arg(long, value_name = "JSON", env = "TURNCOAT_FACTS", hide_env_values = true, help_heading = "Guard")]
    pub facts: Option<String>,
    /// The folder that doors keep their state in [default: .turncoat beside the team file]
    #[arg(long, value_name = "FOLDER", env = "TURNCOAT_STATE", help_heading = "Guard")]
    pub state: Option<PathBuf>,
    /// How long a run is kept after its last use
    #[arg(long, value_name = "TIME", default_value = "7d", value_parser = time, help_heading = "Guard")]
    pub expire: Duration,
    /// Where to post questions for people
    #[arg(long, value_name = "URL", env = "TURNCOAT_WEBHOOK", hide_env_values = true, help_heading = "Approvals")]
    pub webhook: Option<String>,
    /// The longest wait for the answers that one call needs. Then it is denied
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds, help_heading = "Approvals")]
    pub ask_timeout: Duration,
    /// The model that answers `review` and plays approving agents. Without one, they say no
    #[arg(long, help_heading = "Approvals")]
    pub model: Option<Spec>,
    /// A compatible server for --model
    #[arg(long, value_name = "URL", requires = "model", help_heading = "Approvals")]
    pub base_url: Option<String>,
}

impl DoorArgs {
    pub fn load(&self) -> Result<Team, Failure> {
        files::team(&self.team).map(|(team, _)| team)
    }

    pub fn options(&self) -> Result<Options, Failure> {
        let hosted = models::Options { base_url: self.base_url.clone(), ..Default::default() };
        Ok(Options {
            observe: self.observe,
            audit: self.audit.clone(),
            audit_results: self.audit_results,
            state: Some(self.state()),
            expire: self.expire,
            webhook: self.webhook.clone(),
            ask_timeout: self.ask_timeout,
            model: self.model.clone().map(|spec| (spec, hosted)),
            run: self.run.clone(),
            facts: self.facts.as_deref().map(parse_facts).transpose()?,
            ..Options::default()
        })
    }

    fn state(&self) -> PathBuf {
        state_folder(self.state.as_deref(), &self.team)
    }

    /// Opens a door, and prints its caveats on standard error.
    pub fn open(&self, team: Team, sight: Sight) -> Result<Door, Failure> {
        let door = Door::open(team, sight, self.options()?)?;
        door.caveats().iter().for_each(|caveat| note(&format!("warning: {caveat}")));
        Ok(door)
    }
}

/// A host starts a door in any folder, so the default doesn't depend on that.
fn state_folder(given: Option<&Path>, team: &Path) -> PathBuf {
    given.map_or_else(|| team.parent().unwrap_or(Path::new("")).join(".turncoat"), Path::to_owned)
}

/// Gives the listener and its URL. A port alone is on loopback.
async fn listen(address: &str) -> Result<(TcpListener, String), Failure> {
    let port = address.trim_start_matches(':').parse::<u16>();
    let address = port.map_or(address.into(), |port| format!("127.0.0.1:{port}"));
    let refused = |error| Failure::Input(format!("can't listen on {address}: {error}"));
    let listener = TcpListener::bind(&address).await.map_err(refused)?;
    let bound = listener.local_addr().map_err(refused)?;
    if !bound.ip().is_loopback() {
        note("warning: Whoever reaches this address can use it, and name any run and facts.");
    }
    Ok((listener, format!("http://{bound}")))
}

impl From<DoorError> for Failure {
    fn from(error: DoorError) -> Self {
        match error {
            DoorError::Input(message) => Self::Input(message),
            DoorError::Failed(message) => Self::Run(message),
        }
    }
}

fn time(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text)
        .ok()
        .filter(|time| !time.is_zero())
        .ok_or("write a length of time, such as 12h or 7d")
}
