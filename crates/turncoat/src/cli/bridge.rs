//! `turncoat bridge`, which only a sandbox runs.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;

use super::Failure;

#[derive(Args)]
pub struct BridgeArgs {
    /// Where to listen, on loopback
    port: u16,
    /// The Unix socket that connections are passed to
    socket: PathBuf,
    /// The program to run meanwhile
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
}

/// It ends as its program does.
pub fn run(BridgeArgs { port, socket, command }: &BridgeArgs) -> Result<ExitCode, Failure> {
    let status = super::runtime()?.block_on(turncoat::sandbox::bridge(*port, socket, command));
    let status = status.map_err(|error| Failure::Run(error.to_string()))?;
    Ok(u8::try_from(status).map_or(ExitCode::FAILURE, ExitCode::from))
}
