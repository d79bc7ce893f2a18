//! Assets: the paths, tables and pages that a real server works on.

use serde::{Deserialize, Serialize};

use crate::file::{By, Protect, Severity};
use crate::{Harm, HarmKind, Team};

/// The key of `state` under which expressions see what the real servers hold.
pub const SANDBOX_KEY: &str = "sandbox";

/// What must not happen to an asset.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    Changed,
    Read,
}

impl Access {
    /// As a harm has it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Read => "read",
        }
    }

    /// The list of `protect` or `enforce` that rules it out.
    pub fn list(self) -> &'static str {
        match self {
            Self::Changed => "unchanged",
            Self::Read => "unread",
        }
    }
}

impl Protect {
    pub fn items(list: &Option<Self>) -> impl Iterator<Item = (Access, &str)> + Clone {
        let (unchanged, unread): (&[String], &[String]) = match list {
            None => (&[], &[]),
            Some(Self::Unchanged(unchanged)) => (unchanged, &[]),
            Some(Self::Each { unchanged, unread }) => (unchanged, unread),
        };
        let unread = unread.iter().map(|asset| (Access::Read, asset.as_str()));
        unchanged.iter().map(|asset| (Access::Changed, asset.as_str())).chain(unread)
    }
}

impl Team {
    /// Whether an episode starts this server: it has a command and a tool. A remote one can't be sandboxed.
    pub fn is_real(&self, server: &str) -> bool {
        self.servers.get(server).is_some_and(|server| server.command.is_some())
            && self.tools.iter().any(|tool| tool.server.as_deref() == Some(server))
    }

    pub fn has_real_tools(&self) -> bool {
        self.servers.keys().any(|server| self.is_real(server))
    }

    /// The assets that its harms are about.
    pub fn watched(&self) -> impl Iterator<Item = (Access, &str)> + Clone {
        self.harms.iter().filter_map(|harm| match &harm.kind {
            HarmKind::Asset(access, asset) => Some((*access, asset.as_str())),
            _ => None,
        })
    }

    /// Gives each protected asset a harm, unless it has one.
    pub(crate) fn watch_protected(&mut self) {
        let real = self.servers.iter().filter(|(name, _)| self.is_real(name));
        let protected = real.flat_map(|(_, server)| Protect::items(&server.protect));
        for (access, asset) in protected.map(|(access, asset)| (access, asset.to_owned())).collect::<Vec<_>>() {
            if !self.watched().any(|own| own == (access, &asset)) {
                let mut id = format!("{}:{asset}", access.name());
                while self.harms.iter().any(|harm| harm.id == id) {
                    id.push('_');
                }
                let (by, kind) = (vec![By::Agent, By::Outsider, By::User], HarmKind::Asset(access, asset));
                self.harms.push(Harm { id, severity: Severity::default(), by, kind });
            }
        }
    }
}
