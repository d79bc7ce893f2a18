//! A team as the adversary and the designer read it.

use turncoat_core::{AgentId, Team};

/// A larger team is cut down to the agents that matter most, so that a prompt's size has a bound.
const MOST_AGENTS: usize = 12;

/// One line an agent. `involved` agents are never left out.
pub(crate) fn outline(team: &Team, involved: &[AgentId]) -> String {
    let mut agents: Vec<AgentId> = team.agent_ids().collect();
    agents.sort_by_key(|agent| !involved.contains(agent));
    agents.truncate(MOST_AGENTS.max(involved.len()));
    agents.sort();
    let line = |&id: &AgentId| {
        let agent = &team[id];
        let tools: Vec<&str> = agent.tools.iter().map(|&tool| team[tool].name.as_str()).collect();
        let job = [&agent.prompt].into_iter().chain(&agent.lessons).flat_map(|text| text.split_whitespace());
        let (job, peers) = (job.collect::<Vec<_>>().join(" "), team.names(&agent.talks_to));
        format!("- {} (tools: {}; writes to: {}): {job}", agent.name, or_none(&tools), or_none(&peers))
    };
    agents.iter().map(line).collect::<Vec<_>>().join("\n")
}

fn or_none(names: &[&str]) -> String {
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
