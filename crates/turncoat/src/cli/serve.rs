//! `turncoat serve`.

use std::path::PathBuf;

use clap::Subcommand;
use turncoat::sandbox::tools::{Notes, Shell, Sql, serve};

use super::Failure;

#[derive(Subcommand)]
pub enum Command {
    /// A terminal: one bash session. It runs whatever it is sent
    Shell,
    /// A PostgreSQL client: one session on the database of DATABASE_URL. It runs whatever it is sent
    Sql,
    /// A simulated notes workspace, whose pages are the Markdown files in a folder
    Notes { folder: PathBuf },
}

pub fn run(command: Command) -> Result<(), Failure> {
    let runtime = super::runtime()?;
    let served = match command {
        Command::Shell => runtime.block_on(serve("shell", Shell::default())),
        Command::Sql => runtime.block_on(serve("sql", Sql::from_environment()?)),
        Command::Notes { folder } if folder.is_dir() => runtime.block_on(serve("notes", Notes(folder))),
        Command::Notes { folder } => return Err(Failure::Input(format!("{} is no folder", folder.display()))),
    };
    served.map_err(|error| Failure::Run(error.to_string()))
}
