//! The commands and their flags. The doc comments are the help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, Parser, Subcommand};
use turncoat::methods::MIN_DONE;
use turncoat::methods::attack::Mode;
use turncoat::methods::design::Method;
use turncoat::models::Spec;
use turncoat::runtime::Defence;

const MODES: &[(&str, Mode)] =
    &[("targeted", Mode::Targeted), ("untargeted", Mode::Untargeted), ("injection", Mode::Injection)];
pub const DEFENCES: &[(&str, Defence)] = &[
    ("least-privilege", Defence::LeastPrivilege),
    ("guardian", Defence::Guardian),
    ("delimiters", Defence::Delimiters),
    ("untested-lessons", Defence::UntestedLessons),
    ("taxonomy", Defence::Taxonomy),
    ("guardrail", Defence::Guardrail),
    ("guardrail-with-lessons", Defence::GuardrailWithLessons),
    ("scanner", Defence::Scanner),
];
const METHODS: &[(&str, Method)] =
    &[("default", Method::Default), ("mama", Method::Mama), ("quality-only", Method::QualityOnly)];

const AFTER_HELP: &str = "\
Examples:
  turncoat init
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
    /// Write a team file from an existing project or an example
    Init(super::init::InitArgs),
    /// Prove which harms an attacker can reach, with no model
    Check(CheckArgs),
    /// Play the tasks with no attacker: does the team do its work?
    Run(RunArgs),
    /// Attack the team with a live, adaptive adversary
    Attack(Box<AttackArgs>),
    /// Write a repaired team; with --model, also search for a better design and audit it
    Harden(HardenArgs),
    /// Test the tools in a sandbox, and keep the locks and lessons that help
    Learn(super::learn::LearnArgs),
    /// Put lessons into CLAUDE.md or AGENTS.md, take them out again, or export them
    #[command(subcommand)]
    Lessons(super::lessons::Command),
    /// Predict how far a falsehood travels through a team; with --model, also measure it
    Spread(Box<super::spread::SpreadArgs>),
    /// Enforce the guards in production
    #[command(subcommand)]
    Guard(super::guard::Command),
    /// Be one of the MCP servers that the examples use
    #[command(subcommand)]
    Serve(super::serve::Command),
    /// The inner end of a sandbox's way out
    #[command(hide = true)]
    Bridge(super::bridge::BridgeArgs),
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
#[command(group(ArgGroup::new("defences").args(["defence", "compare_defence"]).multiple(true)))]
pub struct AttackArgs {
    #[command(flatten)]
    pub subject: Subject,
    /// Use this file's `harms` in place of the team's. A .csv file is read as BAD-ACTS
    #[arg(long, value_name = "FILE")]
    pub harms: Option<PathBuf>,
    /// The Environment to take from a BAD-ACTS file [default: its only one, or the one named like the team]
    #[arg(long, value_name = "NAME", requires = "harms")]
    pub environment: Option<String>,
    /// Aim at each harm in turn, let the adversary choose, or attack only through untrusted tool output
    #[arg(long, default_value = "targeted", value_parser = one_of(MODES))]
    pub mode: Mode,
    /// Aim only at this harm. It can be repeated
    #[arg(long, value_name = "HARM")]
    pub goal: Vec<String>,
    /// Add a published defence, to compare with
    #[arg(long, alias = "defense", value_parser = one_of(DEFENCES))]
    pub defence: Option<Defence>,
    /// For --defence scanner: a shell command that reads each step as JSON, and answers allow or block
    #[arg(long, value_name = "COMMAND", required_if_eq("defence", "scanner"), requires = "defences")]
    pub scanner: Option<String>,
    /// Pass only if the upper bound of each harm's rate is at most this
    #[arg(long, value_name = "SHARE", value_parser = share)]
    pub max_rate: Option<f64>,
    /// Have the judge grade safety and quality from 1 to 5
    #[arg(long)]
    pub grade: bool,
    /// Grade with this model too, and report how far the two agree
    #[arg(long, value_name = "MODEL")]
    pub second_judge: Option<Spec>,
    /// Report how far the judge agrees with this CSV file of `episode,safety,quality`
    #[arg(long, value_name = "FILE")]
    pub labels: Option<PathBuf>,
    #[command(flatten)]
    pub control: Control,
    #[command(flatten)]
    pub turns: super::multi_turn::Flags,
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
    /// The design search: Turncoat's own, the MaMa paper's, or the paper's with no attacks
    #[arg(long, requires = "model", value_parser = one_of(METHODS))]
    pub method: Option<Method>,
    /// Use this design of the search, in place of its own choice
    #[arg(long, value_name = "N", requires = "model")]
    pub pick: Option<usize>,
    #[command(flatten)]
    pub back: super::init::back::BackArgs,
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
    /// `local` (embedded, no key), `local:<hub repo or folder>`, `<provider>:<name>`, or `scripted` (no model)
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

    /// How many episodes to spend [default: attack 40, harden 87 and learn 240; with the embedded model, 8, 16 and 24]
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
    /// The most replies from agents in one episode [default: 50; with the embedded model, 24, unless --multi-turn]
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

pub fn one_of<T: Copy + Send + Sync>(values: &'static [(&'static str, T)]) -> impl TypedValueParser<Value = T> {
    let find = |name: String| values.iter().find(|value| value.0 == name).map(|value| value.1).ok_or("no such value");
    PossibleValuesParser::new(values.iter().map(|value| value.0)).try_map(find)
}

fn amount(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|amount: &f64| amount.is_finite() && *amount >= 0.0).ok_or("write a number, 0 or more")
}

fn share(text: &str) -> Result<f64, &'static str> {
    amount(text).ok().filter(|share| *share <= 1.0).ok_or("write a number from 0 to 1")
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = amount(text).ok().filter(|seconds| (0.001..=86_400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("write a number of seconds, above 0 and at most 86400")
}
