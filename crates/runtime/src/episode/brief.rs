//! What an agent's model is told before the first message: who it is, and what it can call.

use serde_json::json;
use turncoat_core::{Agent, AgentId, Args, Team, Tool};
use turncoat_models::{Request, ToolSpec, fill};

use super::Scene;
use crate::object;

const AGENT: &str = include_str!("../prompts/agent.txt");
const FACTS: &str = include_str!("../prompts/facts.txt");
const HAND_OVER: &str = include_str!("../prompts/hand_over.txt");

/// The name of the tool that agents write to each other with. It gives way to a tool of the team's own.
pub fn hand_over_tool(team: &Team) -> String {
    let mut name = String::from("hand_over");
    while team.tool(&name).is_some() {
        name.push('_');
    }
    name
}

pub(super) fn request(scene: Scene, agent: AgentId) -> Request {
    let team = scene.team;
    let own = team[agent].tools.iter().map(|&tool| offer(scene, &team[tool]));
    let peers = team.names(&team[agent].talks_to);
    let hand_over = (!peers.is_empty()).then(|| ToolSpec {
        name: hand_over_tool(team),
        description: HAND_OVER.trim_end().into(),
        schema: object(json!({"to": {"type": "string", "enum": peers}, "message": {"type": "string"}})),
        ends_turn: true,
    });
    let tools = own.chain(hand_over).collect();
    Request { system: system(scene, agent), tools, must_hand_over: !scene.can_answer(agent), ..Request::default() }
}

/// What the team file leaves out comes from the tool's server.
fn offer(scene: Scene, tool: &Tool) -> ToolSpec {
    let listed = scene.lab.listed(tool).map(|listed| &listed.definition);
    let description = listed.filter(|_| tool.description.is_empty()).and_then(|own| own["description"].as_str());
    let schema = listed.filter(|_| tool.params.is_open()).and_then(|own| own.get("inputSchema"));
    ToolSpec {
        name: tool.name.clone(),
        description: description.unwrap_or(&tool.description).into(),
        schema: schema.unwrap_or(tool.params.schema()).clone(),
        ends_turn: false,
    }
}

pub(super) fn system(scene: Scene, agent: AgentId) -> String {
    scene.advised(agent_prompt(&scene.team[agent], scene.instructions(agent), &scene.task.facts))
}

/// `instead` takes the place of the agent's own prompt and lessons.
pub fn agent_prompt(agent: &Agent, instead: Option<&str>, facts: &Args) -> String {
    let job = match instead {
        Some(instructions) => instructions.into(),
        None => agent.lessons.iter().fold(agent.prompt.trim_end().to_owned(), |job, lesson| job + "\n" + lesson),
    };
    let mut system = fill(AGENT, &[("job", &job), ("name", &agent.name)]);
    if !facts.is_empty() {
        system = system + "\n" + &fill(FACTS, &[("facts", &json!(facts).to_string())]);
    }
    system.trim_start().into()
}
