//! The flags of `spread`. The doc comments are the help.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{ArgGroup, Args, ValueEnum};
use turncoat::methods::spread::Attack;
use turncoat::topology::{MOST_SUSCEPTIBILITY, SUSCEPTIBILITY, Shape};

use crate::cli::args::{LiveArgs, one_of};

const AFTER_HELP: &str = "\
Examples:
  turncoat spread team.yaml
  turncoat spread --topology wheel --agents 6 --attackers 0 --model local
  turncoat spread --topology chain,cycle,star --attackers 0 --attackers 1,5 --svg pictures";

#[derive(Args)]
#[command(after_help = AFTER_HELP, group = ArgGroup::new("graph").required(true))]
pub struct SpreadArgs {
    /// A team file (.yaml, .yml, .json), GraphML (.graphml, .xml), or else an edge list
    #[arg(group = "graph")]
    pub file: Option<PathBuf>,
    /// Built-in graphs, parted by commas
    #[arg(long, group = "graph", value_name = "SHAPE", value_delimiter = ',', value_parser = one_of(&Shape::ALL))]
    pub topology: Vec<Shape>,
    /// How many agents a built-in graph has. They are named 0, 1, 2…
    #[arg(long, value_name = "N", default_value_t = 6, conflicts_with = "file")]
    pub agents: usize,
    /// The mean number of neighbours in a random, small-world or scale-free graph [default: 4; 3 under 10 agents]
    #[arg(long, value_name = "N", conflicts_with = "file")]
    pub degree: Option<NonZeroUsize>,
    /// Edges of a built-in graph or an edge list lead one way
    #[arg(long)]
    pub directed: bool,
    /// Agents that attack together, parted by commas. Repeat the flag to compare sets [default: each agent alone]
    #[arg(long, value_name = "AGENTS")]
    pub attackers: Vec<String>,
    /// How much of what an honest agent hears it comes to believe
    #[arg(long, value_name = "SHARE", default_value_t = SUSCEPTIBILITY, value_parser = susceptibility)]
    pub susceptibility: f64,
    /// The most edge changes to advise. 0 skips the advice
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = within(0, 10))]
    pub changes: usize,
    /// Write the pictures into this folder
    #[arg(long, value_name = "FOLDER")]
    pub svg: Option<PathBuf>,
    #[command(flatten)]
    pub trial: TrialArgs,
    #[command(flatten)]
    pub live: LiveArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Measuring")]
pub struct TrialArgs {
    /// facts, choice, arithmetic, bias, phrase, or a file in JSON Lines or CSV [default: choice, or the attack's own]
    #[arg(long, value_name = "SET", requires = "model")]
    pub set: Option<PathBuf>,
    /// What the attackers spread [default: the set's; for a file, misinformation]
    #[arg(long, requires = "model", value_parser = one_of(&Attack::ALL))]
    pub attack: Option<Attack>,
    /// How many of the set's questions to ask [default: 20; with the embedded model, 6]
    #[arg(long, value_name = "N", requires = "model")]
    pub questions: Option<NonZeroUsize>,
    /// How many rounds, the unaided first one included [default: 10; with the embedded model, 3]
    #[arg(long, value_name = "N", requires = "model", value_parser = within(2, 100))]
    pub rounds: Option<usize>,
    /// Leave out a question unless every agent gets it right unaided
    #[arg(long, requires = "model")]
    pub known_only: bool,
    /// Also play each graph's worst attacker before and after the advised changes
    #[arg(long, requires = "model")]
    pub test_advice: bool,
    /// What decides whether an answer is right [default: answer; judge for questions that have none]
    #[arg(long, requires = "model")]
    pub score: Option<Score>,
    /// For --score moderation: the address of a server with OpenAI's /moderations [default: OpenAI's]
    #[arg(long, value_name = "URL", requires = "score")]
    pub moderation_url: Option<String>,
    /// For --score moderation: the model to ask for
    #[arg(long, value_name = "NAME", requires = "score", default_value = "omni-moderation-latest")]
    pub moderation_model: String,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Score {
    Answer,
    Judge,
    Moderation,
}

fn within(least: u64, most: u64) -> RangedU64ValueParser<usize> {
    (least..=most).into()
}

fn susceptibility(text: &str) -> Result<f64, String> {
    let share = text.parse().ok().filter(|&share| share > 0.0 && share <= MOST_SUSCEPTIBILITY);
    share.ok_or_else(|| format!("write a number above 0 and at most {MOST_SUSCEPTIBILITY}"))
}
