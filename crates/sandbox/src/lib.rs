//! Real MCP servers in throwaway sandboxes, what they changed, and locks on what they must not.
//!
//! | File | Job |
//! |---|---|
//! | `lab` | What a run prepares once: programs, files and each server's tools |
//! | `sandbox` | One episode's copy and its servers |
//! | `jail`, `program` | bubblewrap's arguments, and what a program needs in order to run |
//! | `service` | What a server works on, and what is seen of it |
//! | `files/` | The copy, its changes and reads, and locks on paths |
//! | `database/` | A PostgreSQL server, its tables' changes and reads, and locks on tables |
//! | `pages/` | Sites, the requests that they receive, and locks on pages |
//! | `bridge` | One port of a jail's loopback that leads to Turncoat |
//! | `production` | The same locks around a server that does real work |
//! | `tools/` | The servers that Turncoat brings along |

mod bridge;
mod database;
mod files;
mod jail;
mod lab;
mod pages;
mod production;
mod program;
mod sandbox;
mod service;
pub mod tools;
mod variables;

pub use bridge::bridge;
pub use database::{LiveDatabase, Login, Plan, Reach};
pub use lab::{Lab, Listed};
pub use production::{Confinement, confine};
pub use sandbox::Sandbox;
pub use service::{Asset, AssetKind, Sight};
pub use variables::expand;

#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self(format!("the sandbox failed: {error}"))
    }
}
