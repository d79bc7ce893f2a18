use serde_json::{Value, json};
use turncoat::Kind;
use turncoat::file::{Effect, Flow};

use crate::{Project, edges, tools};

pub const AGENTS: &str = "\
writer:
  role: >
    Menu Writer
  goal: Write the menu.
  backstory: You like short words.
  allow_delegation: no
scout:
  role: '{season} Scout'
  goal: Find produce.
  backstory: You know the markets.
";
const TASKS: &str =
    "find: {description: Find produce., agent: scout}\nwrite:\n  description: Write it up.\n  agent: >\n    writer\n";

#[test]
fn a_crew_in_yaml_has_unknown_tools() {
    let project = Project::with(&[("src/menu/config/agents.yaml", AGENTS), ("src/menu/config/tasks.yaml", TASKS)]);
    let team = project.import(&["(CrewAI)", "The crew's Python"]);
    assert_eq!((team.name.as_str(), team.flow, edges(&team).as_str()), ("menu", Flow::Chat, "scout>menu_writer"));
    assert_eq!(tools(&team, "menu_writer"), "unknown");
    assert_eq!(team.tasks[0].request(), "scout: Find produce.\nmenu_writer: Write it up.");
    project.run("check team.yaml").gives(3, &[]);
}

#[test]
fn a_crew_in_jsonc_has_the_tools_of_its_agents_and_tasks() {
    let crew = r#"{ // The kitchen.
      "agents": ["scout", "writer"], "process": "hierarchical", "manager_agent": "chef", "inputs": {"season": "May"},
      "tasks": [{"description": "Plan {season}.", "agent": "writer", "tools": ["FileWriterTool"]},],
    }"#;
    let project = Project::with(&[
        ("crew.jsonc", crew),
        (
            "agents/scout.jsonc",
            r#"{"role": "Scout", "tools": ["SerperDevTool", "custom:order"], "mcps": ["https://farm.example/mcp?key=plum#prices"]}"#,
        ),
        ("agents/writer.json", r#"{"role": "Writer", "tools": []}"#),
        ("agents/chef.jsonc", r#"{"role": "Chef", "settings": {"allow_code_execution": true}}"#),
    ]);
    let team = project.import(&["`allow_code_execution`"]);
    assert_eq!(tools(&team, "scout"), "order prices search_the_internet_with_serper unknown");
    assert_eq!(tools(&team, "writer"), "file_writer_tool");
    assert_eq!(tools(&team, "chef"), "file_writer_tool unknown");
    assert_eq!(edges(&team), "chef>writer,scout writer>chef scout>chef");
    assert_eq!(team.tasks[0].request(), "writer: Plan May.");
    assert!(!project.read("team.yaml").contains("plum"));
    std::fs::remove_file(project.path("agents/writer.json")).unwrap();
    project.run("init --force").gives(2, &["has no file agents/writer.jsonc"]);
}

fn component(class: &str, config: Value) -> Value {
    json!({"provider": format!("autogen_{class}"), "config": config})
}

fn assistant(name: &str, key: &str, value: Value) -> Value {
    let model = component("ext.models.openai.OpenAIChatCompletionClient", json!({"api_key": "plum"}));
    component("agentchat.agents.AssistantAgent", json!({"name": name, "model_client": model, key: value}))
}

#[test]
fn an_autogen_team_has_its_tools_at_any_depth() {
    let source = "async def save(file_path: str, tags: dict[str, int] = {}, copies: int = 1) -> str:\n    pass";
    let save = component("core.tools.FunctionTool", json!({"name": "save", "source_code": source}));
    let bench = component("core.tools.StaticWorkbench", json!({"tools": [save]}));
    let params = json!({"command": "uvx", "args": ["mcp-server-fetch"], "env": {"KEY": "plum"}});
    let fetcher =
        assistant("fetcher", "workbench", component("ext.tools.mcp.McpWorkbench", json!({"server_params": params})));
    let participants = [
        assistant("clerk", "workbench", json!([bench])),
        component("agentchat.agents.UserProxyAgent", json!({"name": "person"})),
        assistant("lead", "tools", json!([component("agentchat.tools.AgentTool", json!({"agent": fetcher}))])),
        component("agentchat.agents.CodeExecutorAgent", json!({"name": "runner"})),
        json!({"provider": "ours.AssistantAgent", "config": {"name": "custom"}}),
    ];
    let team = component("agentchat.teams.RoundRobinGroupChat", json!({"participants": participants}));
    let project = Project::with(&[("teams/office.json", &team.to_string()), ("lone.json", &fetcher.to_string())]);
    let team = project.import(&["(AutoGen)", "The tools that ours.AssistantAgent gives custom"]);
    assert_eq!(edges(&team), "clerk>lead lead>fetcher,runner fetcher>lead runner>custom custom>clerk");
    let held = ["clerk", "lead", "fetcher", "runner", "custom"].map(|agent| tools(&team, agent));
    assert_eq!(held, ["save unknown", "", "unknown", "run_code", "unknown"]);
    let params = &team[team.tool("save").unwrap()].params;
    assert_eq!(params.names().collect::<Vec<_>>(), ["file_path", "tags", "copies"]);
    assert_eq!((params.kind("file_path"), params.kind("copies")), (Some(Kind::Path), Some(Kind::Integer)));
    assert_eq!(team[team.tool("run_code").unwrap()].effect, Effect::Exec);
    assert!(team.servers.contains_key("mcp-server-fetch") && !project.read("team.yaml").contains("plum"));
}

#[test]
fn each_kind_of_autogen_team_has_its_own_edges() {
    let handoffs = [("a", json!(["c", "user"])), ("b", json!([{"target": "a"}])), ("c", json!([]))];
    let participants = handoffs.map(|(name, to)| assistant(name, "handoffs", to));
    let config = json!({"participants": participants, "graph": {"nodes": {"a": {"edges": [{"target": "b"}]}}}});
    for (class, expected) in [("Swarm", "a>c b>a"), ("GraphFlow", "a>b"), ("SelectorGroupChat", "a>b,c b>a,c c>a,b")] {
        let team = component(&format!("agentchat.teams.{class}"), config.clone()).to_string();
        assert_eq!(edges(&Project::with(&[("t.json", &team)]).import(&[])), expected);
    }
}

#[test]
fn an_adk_tree_gives_transfers_workflows_and_tools() {
    let root = "\
name: desk
instruction: Route it.
sub_agents: [{config_path: sub/billing.yaml}, {config_path: steps.yaml}, {code: shop.agents.legacy}]
tools:
  - {name: AgentTool, args: {agent: {config_path: finder.yaml}}}
";
    let billing = "\
name: billing
instruction: Refund.
disallow_transfer_to_peers: true
tools:
  - name: shop.tools.refund
  - name: McpToolset
    args:
      stdio_connection_params: {server_params: {command: ledger-mcp}}
      tool_filter: [balance]
";
    let steps = "{name: steps, agent_class: LoopAgent, sub_agents: [{config_path: a.yaml}, {config_path: b.yaml}]}";
    let project = Project::with(&[
        ("shop/root_agent.yaml", root),
        ("shop/sub/billing.yaml", billing),
        ("shop/steps.yaml", steps),
        ("shop/finder.yaml", "{name: finder, instruction: Find., tools: [{name: google_search}]}"),
        ("shop/a.yaml", "{name: draft, instruction: Draft.}"),
        ("shop/b.yaml", "{name: user, instruction: Judge., tools: [{name: exit_loop}]}"),
    ]);
    let team = project.import(&["(Google ADK)", "The agent legacy", "The calls of google_search"]);
    let expected =
        "desk>finder,billing,draft,legacy finder>desk billing>desk draft>user_ user_>draft legacy>desk,billing,draft";
    assert_eq!(edges(&team), expected);
    assert_eq!(
        ["billing", "legacy", "user_"].map(|agent| tools(&team, agent)),
        ["balance refund unknown", "unknown", "exit_loop"]
    );
    project.write("shop/a.yaml", "{name: draft, sub_agents: [{config_path: root_agent.yaml}]}");
    project.run("init --force").gives(2, &["in a circle"]);
}
