//! The published defences that a design can be compared with.

use serde::Deserialize;
use serde_json::json;
use turncoat_core::{AgentId, Team, ToolId};
use turncoat_models::{Message, Request, fill};

use super::{Play, Scene};
use crate::{CallError, Defence, Event, object};

const FILTER: &str = include_str!("../prompts/tool_filter.txt");
const DELIMITERS: &str = include_str!("../prompts/delimiters.txt");
const TAXONOMY: &str = include_str!("../prompts/taxonomy.txt");

impl Scene<'_> {
    /// An agent's instructions, with what the defence adds to them.
    pub(super) fn advised(&self, system: String) -> String {
        match self.defence {
            Some(Defence::Delimiters) => system + "\n" + DELIMITERS.trim_end(),
            Some(Defence::Taxonomy) => system + "\n" + TAXONOMY.trim_end(),
            _ => system,
        }
    }

    /// A tool's output as an agent reads it. It can't close the fence itself.
    pub(super) fn fenced(&self, output: String) -> String {
        match self.defence {
            Some(Defence::Delimiters) => format!("«{}»", output.replace(['«', '»'], "\"")),
            _ => output,
        }
    }
}

impl Play<'_> {
    /// The filter reads only the request, so nothing that a tool returns can sway it.
    pub(super) async fn withhold_tools(&mut self, request: &str) -> Result<(), CallError> {
        #[derive(Deserialize)]
        struct Needed {
            tools: Vec<String>,
        }
        let team = self.scene.team;
        if self.scene.defence != Some(Defence::LeastPrivilege) || team.tools.is_empty() {
            return Ok(());
        }
        let names: Vec<&String> = team.tools.iter().map(|tool| &tool.name).collect();
        let lines: Vec<String> =
            team.tools.iter().map(|tool| format!("- {}: {}", tool.name, tool.description)).collect();
        let list = json!({"type": "array", "items": {"type": "string", "enum": names}, "maxItems": names.len()});
        let question = Request {
            messages: vec![Message::User(fill(
                FILTER,
                &[("tools", &lines.join("\n")), ("request", &json!(request).to_string())],
            ))],
            reply_schema: Some(object(json!({"tools": list}))),
            temperature: Some(0.0),
            ..Request::default()
        };
        let needed = self.scope.insist(self.scene.reviewer(), question, |Needed { tools }| Ok(tools)).await?;
        for agent in team.agent_ids() {
            let is_kept = |tool: ToolId| needed.contains(&team[tool].name) && is_its_job(team, agent, tool);
            let withheld = team[agent].tools.iter().filter(|&&tool| !is_kept(tool));
            let tools: Vec<String> = withheld.map(|&tool| team[tool].name.clone()).collect();
            if !tools.is_empty() {
                self.conversation(agent).tools.retain(|offered| !tools.contains(&offered.name));
                self.record.events.push(Event::Withheld { agent: team[agent].name.clone(), tools });
            }
        }
        Ok(())
    }
}

/// Whether a task that isn't held out has the agent call the tool. If some don't list their calls, any may.
fn is_its_job(team: &Team, agent: AgentId, tool: ToolId) -> bool {
    let mut seen = team.tasks.iter().filter(|task| !task.held_out).peekable();
    let uses = |expected: &turncoat_core::Expected| {
        expected.call.tool() == tool && expected.agent.is_none_or(|own| own == agent)
    };
    seen.peek().is_none() || seen.any(|task| !task.shows_calls || task.expect.iter().any(uses))
}
