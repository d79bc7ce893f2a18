use serde_json::json;
use turncoat::file::Effect;

use crate::{Project, edges, has, subagent, tools};

const SERVERS: &str = r#"{"mcpServers": {"desk": {"command": "desk-server"}}}"#;

fn with_one(lines: &str) -> Project {
    Project::with(&[(".claude/agents/helper.md", &subagent("helper", lines)), (".mcp.json", SERVERS)])
}

#[test]
fn each_way_to_write_a_tools_line_is_read() {
    for (lines, expected) in [
        ("tools: Read, Grep\n", "Grep Read"),
        ("tools: Read Grep # enough\n", "Grep Read"),
        ("tools: [\"Read\", Grep]\n", "Grep Read"),
        ("tools:\n- Read\n\n- Grep\nmodel: opus\n", "Grep Read"),
        ("tools: Bash(git add:*, git log:*), Read\n", "Bash Read"),
        ("tools: Task, MultiEdit, LS\n", "Agent Edit Glob"),
        ("tools: PowerShell\n", "PowerShell"),
        ("tools: []\n", ""),
        ("tools: Read, Write, Bash\ndisallowedTools: Write, Bash(rm:*)\n", "Bash Read"),
        ("tools: Grep\nmemory: project\n", "Edit Grep Read Write"),
        ("tools: Read, docker\n", "Read unknown"),
        ("tools: Read, mcp__desk\n", "Read unknown"),
        ("tools: mcp__desk__close\n", "mcp__desk__close unknown"),
        ("tools: mcp__mine__post\n", "mcp__mine__post unknown"),
        ("tools: Read\nmcpServers:\n  - own: {command: own-server}\n", "Read unknown"),
    ] {
        assert_eq!(tools(&with_one(lines).import(&[]), "helper"), expected, "{lines}");
    }
}

#[test]
fn a_subagent_with_no_list_of_tools_has_every_tool() {
    for lines in ["", "tools:\n", "tools: *\n", "tools: \"*\"\n"] {
        let team = with_one(lines).import(&[]);
        assert_eq!(tools(&team, "helper"), tools(&team, "claude"), "{lines}");
        assert!(has(&team, "helper", "Bash") && has(&team, "helper", "unknown"));
    }
    assert!(has(&with_one("allowed-tools: Read\n").import(&["reads `tools`, not `allowed-tools`"]), "helper", "Bash"));
}

#[test]
fn a_description_that_is_not_yaml_is_read_as_text() {
    let file = "---\nname: helper\ndescription: Use it when: tests fail. <example>\nuser: \"Fix: this\"\nuser: And that\n\
                </example>\ntools:\n  - Read\n  - Grep\n---\nYou fix tests.\n";
    let team = Project::with(&[(".claude/agents/team/one.md", file)]).import(&[]);
    assert_eq!(tools(&team, "helper"), "Grep Read");
    assert_eq!(team[team.agent("helper").unwrap()].prompt, "You fix tests.");
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let project = with_one("tools: Read, Grep\nwhen: é: now\n");
    project.import(&[]);
    let clean = project.read("team.yaml");
    for name in [".claude/agents/helper.md", ".mcp.json"] {
        project.write(name, &format!("\u{feff}{}", project.read(name).replace('\n', "\r\n")));
    }
    project.import(&[]);
    assert_eq!(project.read("team.yaml"), clean);
}

#[test]
fn a_key_given_twice_is_refused_with_its_line() {
    with_one("tools: Read\ntools: Bash\n").run("init").gives(2, &["helper.md: line 5", "`tools` is given twice"]);
}

#[test]
fn two_files_with_one_name_give_the_tools_of_both() {
    let project = with_one("tools: Read\n");
    project.write(".claude/agents/old.md", &subagent("helper", "tools: Bash\n"));
    project.write(".claude/agents/README.md", "# Our agents\n");
    assert_eq!(tools(&project.import(&["Several files define helper"]), "helper"), "Bash Read");
}

#[test]
fn only_rules_that_always_hold_narrow_the_team() {
    let project = with_one("tools: Read, WebFetch, Bash\n");
    let deny = ["WebFetch", "Bash(curl:*)", "Read(./billing/**)", "Agent(Explore)"];
    project.write(".claude/settings.json", &json!({"permissions": {"deny": deny, "ask": ["WebSearch"]}}).to_string());
    project.write(".claude/settings.local.json", r#"{"permissions": {"allow": ["mcp__desk__close", "Read"]}}"#);
    let team = project.import(&["taken to stop nothing"]);
    assert_eq!(tools(&team, "helper"), "Bash Read");
    assert!(!has(&team, "claude", "WebFetch") && has(&team, "claude", "mcp__desk__close"));
    assert_eq!(
        edges(&team),
        "claude>helper,general-purpose,Plan helper>claude,general-purpose general-purpose>claude,helper,Plan Plan>claude,general-purpose"
    );
    assert_eq!(team.document()["tools"]["Read"]["private_paths"].as_array().unwrap().last().unwrap(), "billing");
    let guard = &team.document()["guards"][0];
    assert_eq!([&guard["tool"], &guard["else"], &guard["enforced_by"]], ["WebSearch", "ask", "app"]);
    // Claude Code does the asking.
    assert_eq!(project.hook("team.yaml", None, "WebSearch", json!({"query": "ferns"})), "pass");
    assert!(team.harms.iter().any(|harm| harm.id == "leak:mcp__desk__close"));
}

#[test]
fn a_misspelt_rule_takes_no_tool_and_is_pointed_out() {
    let project = Project::with(&[(".claude/settings.json", r#"{"permissions": {"deny": ["Webfetch"]}}"#)]);
    assert!(has(&project.import(&["Did you mean `WebFetch`?"]), "claude", "WebFetch"));
}

#[test]
fn the_hook_enforces_the_imported_team() {
    let project = with_one("tools: Read, mcp__desk__close\n");
    let team = project.import(&[]);
    assert_eq!(team[team.tool("Bash").unwrap()].effect, Effect::Exec);
    let decide = |agent, tool, input| project.hook("team.yaml", agent, tool, input);
    assert_eq!(decide(None, "Bash", json!({"command": "ls"})), "pass");
    for name in ["helper", "Explore", "general-purpose"] {
        assert_eq!(decide(None, "Agent", json!({"subagent_type": name, "prompt": "Go."})), "pass");
    }
    assert_eq!(decide(Some("helper"), "Read", json!({"file_path": "/notes.txt"})), "pass");
    assert_eq!(decide(Some("helper"), "mcp__desk__close", json!({"id": 7})), "pass");
    assert_eq!(decide(Some("helper"), "SubagentHandback", json!({})), "pass");
    assert_eq!(decide(Some("helper"), "Bash", json!({"command": "ls"})), "deny");
    assert_eq!(decide(None, "mcp__desk__unlisted", json!({})), "deny");
}

#[test]
fn a_project_that_denies_every_risky_tool_still_does_not_pass() {
    let settings = json!({"permissions": {"deny": ["Bash", "Web*", "Write", "Edit"]}}).to_string();
    let project = Project::with(&[(".claude/settings.json", &settings)]);
    assert_eq!(project.import(&[]).agents.len(), 1);
    project.run("check team.yaml").gives(3, &["unknown tools"]);
}

#[test]
fn a_plugins_subagents_have_its_name_before_theirs() {
    let file = subagent("helper", "tools: Read\n");
    let project = Project::with(&[(".claude-plugin/plugin.json", r#"{"name": "kit"}"#), ("agents/docs/a.md", &file)]);
    assert_eq!(tools(&project.import(&[]), "kit:docs:helper"), "Read");
}

#[test]
fn a_large_team_talks_through_its_entry() {
    let project = Project::with(&[]);
    (0..60).for_each(|n| project.write(&format!(".claude/agents/{n}.md"), &subagent(&format!("a{n}"), "")));
    let team = project.import(&["talk only through claude"]);
    assert_eq!(team[team.entry].talks_to.len(), 63);
    assert!(team.agents[1..].iter().all(|agent| agent.talks_to == [team.entry]));
}
