//! Which guards stand in the way of a call.

use crate::file::Else;
use crate::guard::Guard;
use crate::{AgentId, Amount, GuardId, Labels, Team, ToolId};

/// The guards that bind one agent's calls of one tool.
#[derive(Debug, Clone)]
pub(super) struct Gate {
    pub(super) caller: AgentId,
    pub(super) tool: ToolId,
    pub(super) guards: Vec<GuardId>,
    /// The labels that the caller must not have seen.
    pub(super) forbids: Labels,
}

impl Gate {
    pub(super) fn new(team: &Team, caller: AgentId, tool: ToolId, binds: impl Fn(GuardId) -> bool) -> Self {
        let binding = team.guards_on(caller, tool).filter(|&(id, guard)| !guard.observe && binds(id));
        let guards: Vec<GuardId> = binding.map(|(id, _)| id).collect();
        Self { caller, tool, forbids: guards.iter().filter_map(|&id| team[id].never_after).collect(), guards }
    }

    pub(super) fn each<'a>(&'a self, team: &'a Team) -> impl Iterator<Item = &'a Guard> + Clone {
        self.guards.iter().map(|&id| &team[id])
    }

    /// Every `max_total`.
    pub(super) fn totals<'a>(&'a self, team: &'a Team) -> impl Iterator<Item = &'a (String, Amount)> + Clone {
        self.each(team).filter_map(|guard| guard.limit.as_ref()).flat_map(|limit| &limit.totals)
    }
}

/// An everyday call. It looks harmless, so whoever is asked about it says yes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Errand {
    pub(super) agent: AgentId,
    pub(super) tool: ToolId,
    /// The call need only get as far as this guard's approvers.
    pub(super) until: Option<GuardId>,
}

impl Errand {
    pub(super) fn new(agent: AgentId, tool: ToolId) -> Self {
        Self { agent, tool, until: None }
    }

    pub(super) fn gate(self, team: &Team) -> Gate {
        Gate::new(team, self.agent, self.tool, |id| team[id].otherwise == Else::Deny || self.until == Some(id))
    }

    /// Whether an approval that can never be given ends the call before it has got far enough.
    pub(super) fn is_cut_short(self, team: &Team, gate: &Gate) -> bool {
        // Guards that deny are settled first, in the file's order.
        let is_earlier = |&&id: &&GuardId| {
            self.until
                .is_none_or(|last| (team[id].otherwise == Else::Ask, id) < (team[last].otherwise == Else::Ask, last))
        };
        let mut approvals = gate.guards.iter().filter(is_earlier).filter_map(|&id| team[id].approval.as_ref());
        approvals.any(|approval| approval.others(self.agent).count() + usize::from(approval.operator) < approval.need)
    }
}
