//! The command line.

mod cli;

use std::process::ExitCode;

use clap::Parser;
use cli::args::{Cli, Command};
use cli::{Failure, commands, guard, harden, init, learn, lessons, output, serve};
use turncoat::check::Outcome;

fn main() -> ExitCode {
    let Cli { command, view } = Cli::parse();
    let result = match command {
        Command::Init(args) => init::init(&args, view),
        Command::Check(args) => commands::check(&args, view),
        Command::Run(args) => commands::run(&args, view),
        Command::Attack(args) => commands::attack(&args, view),
        Command::Harden(args) => harden::harden(&args, view),
        Command::Learn(args) => learn::learn(args, view),
        Command::Lessons(command) => lessons::run(&command, view).map(|()| Outcome::Holds),
        Command::Spread(args) => cli::spread::spread(&args, view),
        Command::Guard(door) => guard::guard(door, view).map(|()| Outcome::Holds),
        Command::Serve(server) => serve::run(server).map(|()| Outcome::Holds),
        Command::Bridge(args) => match cli::bridge::run(&args) {
            Ok(status) => return status,
            Err(failure) => Err(failure),
        },
        Command::Schema => output::json(&turncoat::file::schema()).map(|()| Outcome::Holds),
    };
    if let Err(failure) = &result {
        view.fail(failure);
    }
    ExitCode::from(match result {
        Ok(Outcome::Holds) => 0,
        Ok(Outcome::Fails) => 1,
        Err(Failure::Input(_)) => 2,
        Ok(Outcome::Inconclusive) | Err(Failure::Run(_)) => 3,
    })
}
