//! The door in front of an MCP server: a JSON-RPC relay that speaks whichever version its two ends do.
//!
//! | File | Job |
//! |---|---|
//! | `policy/` | What may pass, and what it labels. It alone looks at what a message means |
//! | `ask`, `parked` | Questions to the user, and calls that wait for a later request |
//! | `names`, `review` | The server's tools against the team file's |
//! | `content` | The parts of a result that rules read |
//! | `relay` | Batches, ids and cancellation |
//! | `client/` | The client's side, on standard streams or HTTP |

mod ask;
mod client;
mod content;
mod names;
mod parked;
mod policy;
mod relay;
mod review;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use tokio::net::TcpListener;
use turncoat_core::AgentId;
pub use turncoat_mcp::server::Target;
pub(crate) use turncoat_mcp::without_server;
use turncoat_mcp::{MAX_MESSAGE, note};
use turncoat_sandbox::Confinement;

pub(crate) use content::outcomes;
pub use names::{Names, Standing};
pub use review::{Reviewed, review};

use crate::door::Door;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The server can't be started, or its address is bad.
    #[error("{0}")]
    Setup(String),
    #[error("{0}")]
    Run(String),
}

/// One agent's door to one server.
pub struct Proxy {
    door: Door,
    agent: AgentId,
    names: Names,
    target: Target,
    confinement: Confinement,
    /// What the user has been told about tools, so that it is said once.
    reported: Mutex<HashSet<String>>,
}

impl Proxy {
    pub fn new(door: Door, agent: AgentId, names: Names, target: Target) -> Self {
        Self { door, agent, names, target, confinement: Confinement::default(), reported: Mutex::default() }
    }

    /// For a target that `confine` gave. Calls pass only while its locks hold.
    pub fn confined(self, confinement: Confinement) -> Self {
        Self { confinement, ..self }
    }

    /// Serves one client on standard input and output, until it leaves, the server ends or `stop` is ready.
    pub async fn serve_stdio(self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        client::stdio::serve(Arc::new(self), stop).await
    }

    /// Serves streamable HTTP until `stop` is ready. `hosts` may stand in `Host` and `Origin`, as loopback names may.
    pub async fn serve_http(
        self,
        listener: TcpListener,
        hosts: Vec<String>,
        stop: impl Future<Output = ()>,
    ) -> Result<(), Error> {
        client::http::serve(Arc::new(self), listener, hosts, stop).await
    }
}

/// A name that nobody can guess.
fn token() -> String {
    format!("{:032x}", rand::random::<u128>())
}
