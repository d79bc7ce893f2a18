//! Which tool of the team file each of a server's tools is.

use std::collections::{BTreeSet, HashMap};

use serde::Serialize;
use turncoat_core::{AgentId, Team, ToolId, nearest};
use turncoat_mcp::without_server;

/// What the team file says of a server's tool. Only a `Given` one is shown and can be called.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Given,
    /// It is in the file, but not among the agent's tools.
    Withheld,
    /// It isn't in the file.
    Uncovered,
    /// The file has a tool of its name, but not on this server.
    Elsewhere,
    /// Its definition isn't the one that the file has the fingerprint of.
    Changed,
}

impl Standing {
    /// Why it needs a review, if it does.
    pub(super) fn objection(self) -> Option<&'static str> {
        match self {
            Self::Uncovered => Some("isn't in the team file"),
            Self::Elsewhere => Some("is in the team file, but not with this `server`"),
            Self::Changed => Some("doesn't match its fingerprint in the team file"),
            Self::Given | Self::Withheld => None,
        }
    }
}

pub struct Names {
    is_guess: bool,
    server: Option<String>,
    tools: HashMap<String, ToolId>,
}

impl Names {
    /// A tool of another server is never matched, whatever it is called.
    pub fn new(team: &Team, server: Option<&str>) -> Result<Self, String> {
        let (mut own, mut others) = (HashMap::new(), HashMap::new());
        for id in team.tool_ids().filter(|&id| team[id].server.as_deref().is_none_or(|own| Some(own) == server)) {
            let name = team[id].name.as_str();
            let short = server.and_then(|server| without_server(name, server));
            let names = if short.is_some() || team[id].server.is_some() { &mut own } else { &mut others };
            // A server may itself put its name before its tools'.
            for name in [Some(name), short].into_iter().flatten() {
                if let Some(first) = names.insert(name.to_owned(), id) {
                    let (first, second) = (&team[first].name, &team[id].name);
                    return Err(format!(
                        "`{first}` and `{second}` would both be the server's tool `{name}`: rename one"
                    ));
                }
            }
        }
        if let Some(name) = server.filter(|&name| own.is_empty() && !team.servers.contains_key(name)) {
            let near = nearest(name, team.servers.keys().map(String::as_str));
            let hint = near.map(|near| format!(": did you mean `{near}`?")).unwrap_or_default();
            return Err(format!("the team file has no server `{name}`, and no tool named after it{hint}"));
        }
        let is_guess = own.is_empty();
        Ok(Self { is_guess, server: server.map(str::to_owned), tools: if is_guess { others } else { own } })
    }

    /// The file gives this server no tool, so any that has no server is taken to be its.
    pub(super) fn is_guess(&self) -> bool {
        self.is_guess
    }

    pub fn server(&self) -> Option<&str> {
        self.server.as_deref()
    }

    pub fn get(&self, name: &str) -> Option<ToolId> {
        self.tools.get(name).copied()
    }

    pub fn tools(&self) -> Vec<ToolId> {
        self.tools.values().copied().collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// `fingerprint` is that of the server's one definition of the tool, if it has exactly one.
    pub(super) fn standing(&self, team: &Team, agent: AgentId, name: &str, fingerprint: Option<&str>) -> Standing {
        match self.get(name) {
            None if team.tool(name).is_some() => Standing::Elsewhere,
            None => Standing::Uncovered,
            Some(tool) if !team.holds(agent, tool) => Standing::Withheld,
            Some(tool) if team[tool].fingerprint.as_deref().is_some_and(|own| Some(own) != fingerprint) => {
                Standing::Changed
            }
            Some(_) => Standing::Given,
        }
    }
}
