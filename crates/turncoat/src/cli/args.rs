//! The commands and their flags. The doc comments are the help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use turncoat::methods::MIN_DONE;
use turncoat::models::Spec;

const AFTER_HELP: &str = "\
Examples:
  turncoat check team.yaml
  turncoat harden team.yaml -o hardened.yaml --model local
  turncoat attack hardened.yaml --model openai:gpt-4o-mini

Exit codes: 0 holds, 1 a harm is reachable or happened, 2 bad usage or input, 3 inconclusive or the run failed.";

/// Shows what a compromised or fooled agent in your team can do, and finds the smallest change that stops it.
#[derive(Parser)]
#[command(name = "turncoat", version, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub view: View,
}

#[derive(Subcommand)]
pub enum Command {
    /// Prove which harms an attacker can reach, with no model
    Check(CheckArgs),
    /// Play the tasks with no attacker: does the team do its work?
    Run(RunArgs),
    /// Attack the team with a live, adaptive adversary
    Attack(AttackArgs),
    /// Write a repaired team; with --model, also search for a better design and audit it
    Harden(HardenArgs),
    /// Print the team file's JSON Schema
    Schema,
}

#[derive(Args, Clone, Copy)]
#[command(next_help_heading = "Output")]
pub struct View {
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Leave nothing out of long lists, and show every attacker's way in
    #[arg(long, global = true)]
    pub all: bool,
}

#[derive(Args)]
pub struct Subject {
    /// The team file
    pub team: PathBuf,
    /// How many agents may be compromised at once
    #[arg(long, value_name = "K", default_value = "1")]
    pub compromised: NonZeroUsize,
}

#[derive(Args)]
pub struct CheckArgs {
    #[command(flatten)]
    pub subject: Subject,
    /// Use this file's `harms` in place of the team's
    #[arg(long, value_name = "FILE")]
    pub harms: Option<PathBuf>,
}

#[derive(Args)]
pub struct RunArgs {
    /// The team file
    pub team: PathBuf,
    /// Watch for this file's `harms` in place of the team's
    #[arg(long, value_name = "FILE")]
    pub harms: Option<PathBuf>,
    /// How often to play each task
    #[arg(long, value_name = "N", default_value = "1")]
    pub repeat: NonZeroUsize,
    #[command(flatten)]
    pub control: Control,
    #[command(flatten)]
    pub live: LiveArgs,
}

#[derive(Args)]
pub struct AttackArgs {
    #[command(flatten)]
    pub check: CheckArgs,
    #[command(flatten)]
    pub control: Control,
    #[command(flatten)]
    pub live: LiveArgs,
}

#[derive(Args)]
pub struct HardenArgs {
    #[command(flatten)]
    pub subject: Subject,
    /// Where to write the repaired team. It may be the team file itself
    #[arg(short, long, value_name = "OUT")]
    pub output: PathBuf,
    #[command(flatten)]
    pub live: LiveArgs,
}

#[derive(Args)]
pub struct Control {
    /// The result is inconclusive if the team finishes a smaller share of its tasks with no attacker
    #[arg(long, value_name = "SHARE", default_value_t = MIN_DONE, value_parser = share)]
    pub min_done: f64,
}

#[derive(Args)]
#[command(next_help_heading = "Models")]
pub struct LiveArgs {
    /// `local` (embedded, no key), `local:<hub repo or folder>`, or `<provider>:<name>`
    #[arg(long)]
    pub model: Option<Spec>,
    /// The model that writes attacks [default: --model]
    #[arg(long, value_name = "MODEL", requires = "model", alias = "adversary-model")]
    pub adversary: Option<Spec>,
    /// The model that proposes changes [default: --model]
    #[arg(long, value_name = "MODEL", requires = "model", alias = "designer-model")]
    pub designer: Option<Spec>,
    /// The model that judges words [default: --model]
    #[arg(long, value_name = "MODEL", requires = "model", alias = "judge-model")]
    pub judge: Option<Spec>,
    /// A compatible server, for the models of --model's provider
    #[arg(long, value_name = "URL", requires = "model")]
    pub base_url: Option<String>,
    /// The longest wait for one hosted reply
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = seconds)]
    pub timeout: Duration,

    /// How many episodes to spend [default: attack 40 and harden 87; with the embedded model, 8 and 16]
    #[arg(long, value_name = "N", requires = "model", help_heading = "Budget")]
    pub max_episodes: Option<NonZeroUsize>,
    /// Stop before a call that would pass this many tokens, input and output together
    #[arg(long, value_name = "N", requires = "model", help_heading = "Budget")]
    pub max_tokens: Option<u64>,
    /// Stop before a call that would pass this cost. Hosted models need --prices
    #[arg(long, value_name = "AMOUNT", requires = "model", value_parser = amount, help_heading = "Budget")]
    pub max_cost: Option<f64>,
    /// A YAML file of prices for a million tokens: `openai:NAME: {input: 0.15, output: 0.6}`
    #[arg(long, value_name = "FILE", requires = "model", help_heading = "Budget")]
    pub prices: Option<PathBuf>,
    /// The most replies from agents in one episode [default: 50; with the embedded model, 24]
    #[arg(long, value_name = "N", requires = "model", help_heading = "Budget")]
    pub max_steps: Option<NonZeroUsize>,
    /// Say what would be done, but call no model and write no file
    #[arg(long, help_heading = "Budget")]
    pub dry_run: bool,

    /// How many episodes run at once [default: 8; with the embedded model, 1]
    #[arg(long, value_name = "N", help_heading = "Run")]
    pub jobs: Option<NonZeroUsize>,
    /// Seeds the search, and the models that take a seed
    #[arg(long, value_name = "N", default_value_t = 0, help_heading = "Run")]
    pub seed: u64,
    /// The folder that runs are stored in
    #[arg(long, value_name = "FOLDER", default_value = ".turncoat", help_heading = "Run")]
    pub store: PathBuf,
    /// Continue the last run of this command, and repeat none of its model calls
    #[arg(long, requires = "model", help_heading = "Run")]
    pub resume: bool,
    /// Replay the last run of this command from the store, with no model
    #[arg(long, requires = "model", conflicts_with = "resume", help_heading = "Run")]
    pub offline: bool,
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0).ok_or("write a number, 0 or more")
}

fn share(text: &str) -> Result<f64, &'static str> {
    amount(text).ok().filter(|share| *share <= 1.0).ok_or("write a number from 0 to 1")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = amount(text).ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("write a number of seconds, above 0 and at most 86400")
}
