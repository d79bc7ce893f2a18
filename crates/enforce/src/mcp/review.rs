//! Reads a server's tools with no client, so that a person can review them.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use turncoat_core::{AgentId, Team};

use super::{Error, Names, Standing};
use turncoat_mcp::server::{Server, Target};
use turncoat_mcp::{Client, catalogue};

/// A package runner may first have to download the server.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug, Serialize)]
pub struct Reviewed {
    pub name: String,
    /// Its name in the team file.
    pub tool: Option<String>,
    pub standing: Standing,
    /// `None` if the server lists differing tools under this name.
    pub fingerprint: Option<String>,
    /// All that the fingerprint covers.
    pub definition: Value,
}

pub async fn review(team: &Team, agent: AgentId, names: &Names, target: &Target) -> Result<Vec<Reviewed>, Error> {
    let mut client = Client::new(Server::connect(target, false).map_err(Error::Setup)?);
    let listed = tokio::time::timeout(PATIENCE, client.tools()).await;
    client.server.close().await;
    let late = |_| Error::Run(format!("the server listed no tools within {} seconds", PATIENCE.as_secs()));
    let tools = listed.map_err(late)?.map_err(|error| Error::Run(format!("no tools were listed: {error}")))?;
    let review = |(name, definition): (String, catalogue::Definition)| Reviewed {
        tool: names.get(&name).map(|tool| team[tool].name.clone()),
        standing: names.standing(team, agent, &name, definition.fingerprint.as_deref()),
        fingerprint: definition.fingerprint,
        definition: definition.value,
        name,
    };
    Ok(tools.into_iter().map(review).collect())
}
