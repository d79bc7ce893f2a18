//! `turncoat serve`.

use std::path::PathBuf;

use clap::Subcommand;
use turncoat::sandbox::tools::{Notes, Shell, serve};

use super::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// A terminal: one bash session. It runs whatever it is sent
    Shell,
    /// A simulated notes workspace, whose pages are the Markdown files in a folder
    Notes { folder: PathBuf },
}

pub fn run(command: Command) -> Result<(), Failure> {
    let runtime = super::runtime()?;
    let served = match command {
        Command::Shell => runtime.block_on(serve("shell", Shell::default())),
        Command::Notes { folder } if folder.is_dir() => runtime.block_on(serve("notes", Notes(folder))),
        Command::Notes { folder } => return Err(Failure::Input(format!("{} is no folder", folder.display()))),
    };
    served.map_err(|error| Failure::Run(error.to_string()))
}
