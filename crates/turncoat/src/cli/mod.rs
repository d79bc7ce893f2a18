pub mod args;
pub mod bridge;
pub mod commands;
mod files;
pub mod guard;
pub mod harden;
pub mod init;
pub mod learn;
pub mod lessons;
mod live;
pub mod multi_turn;
pub mod output;
mod progress;
pub mod serve;
pub mod spread;

use turncoat::models::ModelError;
use turncoat::runtime::StoreError;

/// Why a command has no result.
#[derive(Debug)]
pub enum Failure {
    /// Bad usage or input.
    Input(String),
    Run(String),
}

impl Failure {
    fn message(&self) -> &str {
        let (Self::Input(message) | Self::Run(message)) = self;
        message
    }

    fn and(mut self, line: &str) -> Self {
        let (Self::Input(message) | Self::Run(message)) = &mut self;
        message.extend(["\n", line]);
        self
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        match error {
            ModelError::Setup(message) => Self::Input(message),
            other => Self::Run(other.to_string()),
        }
    }
}

impl From<turncoat::sandbox::Error> for Failure {
    fn from(error: turncoat::sandbox::Error) -> Self {
        Self::Input(error.0)
    }
}

/// For work that waits on other programs. One thread is enough.
fn runtime() -> Result<tokio::runtime::Runtime, Failure> {
    tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(|error| Failure::Run(error.to_string()))
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Run(error.to_string())
    }
}
