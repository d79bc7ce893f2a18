//! `turncoat guard hook`. Claude Code lets a call through unless its hook says no or ends with code 2, so every way
//! to fail must end so, and in time.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, panic, process, thread};

use clap::{Args, ValueEnum};
use turncoat::enforce::door::{Door, Key, Options};
use turncoat::enforce::hook::{self, Event, Hook};
use turncoat::{Label, Team};

use super::{DoorArgs, Failure, note};
use crate::cli::output;

/// For all but waiting on answers. Claude Code's own time-out is set as much later again.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct HookArgs {
    /// Print the Claude Code settings that install this command, with the same flags
    #[arg(long)]
    settings: bool,
    /// Take a label from the last session, or from --run. It asks at the terminal first
    #[arg(long, value_name = "LABEL", conflicts_with = "settings")]
    clear: Option<Cleared>,
    #[command(flatten)]
    door: DoorArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Cleared {
    Private,
    Untrusted,
}

pub fn hook(args: &HookArgs) -> Result<(), Failure> {
    match args.clear {
        Some(Cleared::Private) => clear(&args.door, Label::Private),
        Some(Cleared::Untrusted) => clear(&args.door, Label::Untrusted),
        None if args.settings => settings(&args.door),
        None if io::stdin().is_terminal() => {
            Err(Failure::Input("Claude Code runs this with an event as its input: add --settings to see how".into()))
        }
        None => {
            let code = if args.door.observe { 3 } else { 2 };
            end_on_panic_or_after(args.door.ask_timeout + GRACE, code);
            let ended = if code == 2 { Failure::Input } else { Failure::Run };
            handle(&args.door).map_err(|failure| ended(format!("Turncoat's hook failed: {}", failure.message())))
        }
    }
}

fn end_on_panic_or_after(limit: Duration, code: i32) {
    panic::set_hook(Box::new(move |panic| {
        note(&format!("error: Turncoat's hook crashed: {panic}"));
        process::exit(code);
    }));
    thread::spawn(move || {
        thread::sleep(limit);
        note("error: Turncoat's hook took too long");
        process::exit(code);
    });
}

fn handle(args: &DoorArgs) -> Result<(), Failure> {
    let event = Event::read(io::stdin().lock())?;
    let run = args.run.clone().unwrap_or_else(|| event.run());
    let command = line(["guard", "hook", &absolute(&args.team), "--state", &absolute(&args.state()), "--run", &run]);
    let door = Door::open(args.load()?, hook::sight(), Options { run: Some(run), ..args.options()? })?;
    let own_files =
        [args.team.clone(), args.state()].into_iter().chain(args.audit.clone()).chain(env::current_exe()).collect();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Failure::Run(error.to_string()))?;
    let reply = runtime.block_on(Hook { door, own_files, command }.handle(&event));
    // A model or a name look-up that is still at work must not hold the answer back.
    runtime.shutdown_background();
    reply?.map_or(Ok(()), |reply| writeln!(io::stdout(), "{reply}")).map_err(|error| Failure::Run(error.to_string()))
}

fn settings(args: &DoorArgs) -> Result<(), Failure> {
    DoorArgs { run: Some(hook::SESSION.into()), ..args.clone() }.open(args.load()?, hook::sight())?;
    // A hook runs in whatever folder Claude is in. Values from variables stay out, as they may be secrets.
    let paths: Vec<&PathBuf> = [&args.team].into_iter().chain(&args.audit).chain(&args.state).collect();
    let fixed = |word: String| {
        let at = word.find('=').filter(|_| word.starts_with("--")).map_or(0, |at| at + 1);
        let path = paths.iter().find(|path| path.as_os_str() == &word[at..]);
        path.map(|path| format!("{}{}", &word[..at], absolute(path))).unwrap_or(word)
    };
    let words = env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let command = line(words.filter(|word| word != "--settings").map(fixed));
    output::json(&hook::settings(&command, args.ask_timeout + 2 * GRACE, !args.observe))
}

/// An agent's shell has no terminal, and has this variable.
fn clear(args: &DoorArgs, label: Label) -> Result<(), Failure> {
    if env::var_os("CLAUDECODE").is_some() || !io::stdin().is_terminal() {
        return Err(Failure::Input(
            "only a person may clear a label: run this in a terminal, outside Claude Code".into(),
        ));
    }
    let door = Door::open(args.load()?, hook::sight(), args.options()?)?;
    let runs = door.runs(args.run.as_deref().unwrap_or(hook::SESSION))?;
    let run = runs.iter().find(|&run| args.run.as_ref().is_none_or(|own| own == run));
    let run = run.ok_or_else(|| Failure::Input(format!("{} holds no such session", args.state().display())))?;
    note(&format!("The model may still remember {label} data. Type yes to clear the label from {run}:"));
    if io::stdin().lines().next().and_then(Result::ok).is_none_or(|answer| answer.trim() != "yes") {
        return Err(Failure::Input("nothing was cleared".into()));
    }
    door.episode(Key::Run(run), None)?.clear(label.into())?;
    note("Cleared.");
    Ok(())
}

fn absolute(path: &Path) -> String {
    std::path::absolute(path).unwrap_or(path.into()).display().to_string()
}

/// This program with these arguments, for a shell.
fn line(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let program = env::current_exe().map_or("turncoat".into(), |path| quoted(&absolute(&path)));
    words.into_iter().fold(program, |line, word| line + " " + &quoted(word.as_ref()))
}

/// One word for a shell.
pub fn quoted(word: &str) -> String {
    match !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=".contains(c)) {
        true => word.to_owned(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

/// What `--settings` prints for the team file at `path`, given no other flag, and the door's caveats.
pub fn hook_settings(team: &Team, path: &Path) -> Result<(serde_json::Value, Vec<String>), Failure> {
    let options = Options { run: Some(hook::SESSION.into()), ..Options::default() };
    let timeout = options.ask_timeout + 2 * GRACE;
    let caveats = Door::open(team.clone(), hook::sight(), options)?.caveats();
    Ok((hook::settings(&line(["guard", "hook", &absolute(path)]), timeout, true), caveats))
}
