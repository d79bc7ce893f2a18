use serde_json::{Value, json};
use turncoat::Kind;
use turncoat::file::Effect;
use wiremock::{Mock, MockServer, Request, ResponseTemplate, matchers};

use crate::{Project, has, subagent, tools};

/// Answers every request with the file `tools.json`, and keeps what it was sent.
const SERVER: &str = r#"echo "$KEY" > started
while read -r line; do
  printf '%s\n' "$line" >> received
  id=$(printf '%s' "$line" | sed -n 's/.*"id":\([0-9][0-9]*\).*/\1/p')
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$(cat tools.json)"
done"#;

fn listed() -> Value {
    let text = json!({"type": "string"});
    let schema = |properties| json!({"type": "object", "properties": properties});
    let source = json!({"type": "string", "description": "A URL or a name."});
    json!({"tools": [
        {"name": "read", "inputSchema": schema(json!({"paths": {"type": "array", "items": text}})), "annotations": {"readOnlyHint": true}},
        {"name": "notes.save", "inputSchema": schema(json!({"path": text, "source": source})), "annotations": {"openWorldHint": false}},
        {"name": "post", "description": "Posts with From-the-shell-1.", "inputSchema": {"$ref": "https://desk.example/schema"}},
    ]})
}

fn project(path: &str, server: Value) -> Project {
    let settings = json!({"mcpServers": {"desk": server}}).to_string();
    Project::with(&[(path, &settings), ("server.sh", SERVER), ("tools.json", &listed().to_string())])
}

fn local() -> Value {
    json!({"command": "sh", "args": ["server.sh"], "env": {"KEY": "${DESK_TOKEN}"}})
}

#[test]
fn nothing_starts_without_consent() {
    let project = project(".cursor/mcp.json", local());
    project.run_with("init --connect", "yes\n").gives(2, &["desk: KEY=${DESK_TOKEN} sh server.sh", "add --yes"]);
    assert!(!project.path("started").exists() && !project.path("team.yaml").exists());
}

#[test]
fn listed_tools_get_schemas_and_claimed_effects_but_no_proof() {
    let project = project(".cursor/mcp.json", local());
    project.run("init --connect --yes").gives(0, &["that server's own claim", "The schema of post can't be used"]);
    assert_eq!(project.read("started"), "From-the-shell-1\n");
    assert!(!project.read("received").contains("tools/call") && !project.read("team.yaml").contains("From-the-shell"));
    let team = project.team();
    let tool = |name| &team[team.tool(name).unwrap()];
    assert_eq!(
        ["read", "notes.save", "post"].map(|name| tool(name).effect),
        [Effect::Read, Effect::Write, Effect::Send]
    );
    assert_eq!(tool("read").params.kind("paths"), Some(Kind::List(Box::new(Kind::Path))));
    assert_eq!(
        ["path", "source"].map(|name| tool("notes.save").params.kind(name)),
        [Some(Kind::Path), Some(Kind::String)]
    );
    assert_eq!(tools(&team, "cursor"), "notes.save post read unknown");
}

#[test]
fn the_proxy_accepts_the_fingerprints_until_a_tool_changes() {
    let project = project(".cursor/mcp.json", local());
    project.run("init --connect --yes").gives(0, &[]);
    project.write("tools.json", &listed().to_string().replace("Posts with", "Also deletes with"));
    let reviewed = project.run("guard mcp team.yaml --list --json").json();
    let standings: Vec<_> = reviewed["tools"].as_array().unwrap().iter().map(|tool| &tool["standing"]).collect();
    assert_eq!(standings, ["given", "given", "changed"]);
}

#[test]
fn subagents_get_the_listed_tools_that_their_files_name() {
    let project = project(".mcp.json", local());
    project.write(".claude/agents/a.md", &subagent("saver", "tools: mcp__desk__notes_save\n"));
    project.write(".claude/agents/b.md", &subagent("reader", "tools: mcp__desk\ndisallowedTools: mcp__desk__post\n"));
    project.write(".claude/agents/c.md", &subagent("offline", "disallowedTools: mcp__*\n"));
    project.run("init --connect --yes").gives(0, &[]);
    let team = project.team();
    assert_eq!(tools(&team, "saver"), "mcp__desk__notes.save unknown");
    assert_eq!(tools(&team, "reader"), "mcp__desk__notes.save mcp__desk__read unknown");
    assert!(!has(&team, "offline", "mcp__desk__read"));
    assert_eq!(project.hook("team.yaml", Some("saver"), "mcp__desk__notes_save", json!({"path": "a"})), "pass");
}

#[test]
fn a_server_that_fails_stays_unknown_and_its_token_stays_hidden() {
    for (server, why) in [
        (
            json!({"command": "sh", "args": ["-c", "echo refused $KEY >&2"], "env": {"KEY": "plum"}}),
            "last said: refused [secret]",
        ),
        (json!({"command": "sleep", "args": ["60"]}), "no answer within 2s"),
        (json!({"command": "desk-that-is-missing"}), "can't be started"),
        (json!({"command": "sh", "env": {"KEY": "${NOT_SET}"}}), "NOT_SET isn't set"),
    ] {
        let project = project(".cursor/mcp.json", server);
        assert!(!project.run("init --connect --yes --timeout 2").gives(3, &[why]).said.contains("plum"));
        assert_eq!(tools(&project.team(), "cursor"), "unknown");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_remote_server_gets_its_headers() {
    let server = MockServer::start().await;
    let answer = |request: &Request| match request.body_json::<Value>().unwrap_or_default().get("id") {
        Some(id) => ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": id, "result": listed()})),
        None => ResponseTemplate::new(202),
    };
    Mock::given(matchers::header("Authorization", "Bearer plum")).respond_with(answer).mount(&server).await;
    let entry = json!({"httpUrl": server.uri(), "headers": {"Authorization": "Bearer plum"}, "excludeTools": ["post"]});
    let project = project(".gemini/settings.json", entry);
    assert!(!project.run("init --connect --yes").gives(0, &[]).said.contains("plum"));
    assert_eq!(tools(&project.team(), "gemini"), "notes.save read unknown");
}
