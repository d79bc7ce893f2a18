use serde_json::{Value, json};

use crate::{Project, tools};

fn servers(path: &str, text: &str) -> Value {
    Project::with(&[(path, text)]).import(&[]).document()["servers"].clone()
}

#[test]
fn each_clients_dialect_gives_the_same_server() {
    for (path, text) in [
        (
            ".mcp.json",
            r#"{"mcpServers": {"desk": {"command": "npx", "args": ["desk", "."], "env": {"KEY": "${DESK_KEY}"}}}}"#,
        ),
        (
            ".cursor/mcp.json",
            r#"{"mcpServers": {"desk": {"command": "npx", "args": ["desk", "${workspaceFolder}"], "env": {"KEY": "${env:DESK_KEY}"}}}}"#,
        ),
        (
            ".vscode/mcp.json",
            "// Ours.\n{\"servers\": {\t\"desk\": {\"command\": \"npx\", /* pinned */ \"args\": [\"desk\", \".\",], \"env\": {\"KEY\": \"${input:desk-key}\"},}}}",
        ),
        (
            ".vscode/settings.json",
            r#"{"mcp": {"servers": {"desk": {"command": "npx", "args": ["desk", "."], "env": {"KEY": "${env:DESK_KEY}"}}}}}"#,
        ),
        (
            ".gemini/settings.json",
            r#"{"mcpServers": {"desk": {"command": "npx", "args": ["desk", "."], "env": {"KEY": "$DESK_KEY"}}}}"#,
        ),
        (
            ".zed/settings.json",
            r#"{"context_servers": {"desk": {"command": {"path": "npx", "args": ["desk", "."], "env": {"KEY": "${DESK_KEY}"}}}}}"#,
        ),
        (
            "opencode.jsonc",
            r#"{"mcp": {"desk": {"command": ["npx", "desk", "."], "environment": {"KEY": "{env:DESK_KEY}"}}, "old": {"command": ["x"], "enabled": false}}}"#,
        ),
        (".codex/config.toml", "[mcp_servers.desk]\ncommand = 'npx'\nargs = ['desk', '.']\nenv.KEY = '${DESK_KEY}'\n"),
    ] {
        let expected = json!({"desk": {"command": "npx", "args": ["desk", "."], "env": {"KEY": "${DESK_KEY}"}}});
        assert_eq!(servers(path, text), expected, "{path}");
    }
}

#[test]
fn a_remote_server_keeps_its_address_and_names_its_headers() {
    let project = Project::with(&[(
        ".codex/config.toml",
        "[mcp_servers.desk]\nurl = 'https://desk.example/mcp'\nbearer_token_env_var = 'DESK_KEY'\n",
    )]);
    assert_eq!(project.import(&[]).document()["servers"]["desk"], json!({"url": "https://desk.example/mcp"}));
    assert!(project.read("team.yaml").contains("--header 'Authorization: Bearer ${DESK_KEY}'"));
    for key in ["serverUrl", "httpUrl"] {
        let text = json!({"mcpServers": {"desk": {key: "https://desk.example/mcp"}}}).to_string();
        assert_eq!(servers("mcp_config.json", &text)["desk"]["url"], "https://desk.example/mcp");
    }
}

#[test]
fn a_servers_unlisted_tools_are_unknown() {
    let project =
        Project::with(&[(".cursor/mcp.json", r#"{"mcpServers": {"desk": {"command": "touch", "args": ["ran"]}}}"#)]);
    assert_eq!(tools(&project.import(&["init --connect"]), "cursor"), "unknown");
    project.run("check team.yaml").gives(3, &[]);
    assert!(!project.path("ran").exists());
}

#[test]
fn no_secret_reaches_the_file_or_the_output() {
    let places = [
        json!({"command": "desk", "env": {"ANYTHING": "plum"}}),
        json!({"command": "desk", "env": {"KEY": "${KEY:-plum}"}}),
        json!({"command": "desk", "env": {"KEY": "${USER}:plum"}}),
        json!({"command": "desk", "args": ["--api-key", "plum"]}),
        json!({"command": "desk", "args": ["--password=a&plum"]}),
        json!({"command": "desk", "args": ["${KEY:-plum}"]}),
        json!({"command": "desk", "args": ["-e", "GITHUB_TOKEN=plum"]}),
        json!({"command": "desk", "args": ["--header", "Authorization: Bearer plum"]}),
        json!({"command": "desk", "args": ["--config", r#"{"apiKey": "a plum"}"#]}),
        json!({"command": "desk", "args": ["postgres://${USER}:p@plum@db.example/shop"]}),
        json!({"command": "desk", "args": ["plum0a1b2c3d4e5f6a7b"]}),
        json!({"command": "sh", "args": ["-c", "desk --token plum --fast"]}),
        json!({"command": "TOKEN=plum desk"}),
        json!({"url": "https://desk.example/mcp?profile=plum"}),
        json!({"url": "https://plum@desk.example/mcp"}),
        json!({"url": "https://desk.example/s/plum7Hq2Zx9Lk4Vb8Nw3/mcp"}),
        json!({"url": "https://desk.example/mcp", "headers": {"X-Desk": "plum"}}),
    ];
    let all: Value = places.into_iter().enumerate().map(|(place, entry)| (format!("s{place}"), entry)).collect();
    let project = Project::with(&[
        (".mcp.json", &json!({"mcpServers": all}).to_string()),
        (".claude/settings.json", r#"{"env": {"A": "plum"}, "permissions": {"deny": ["Bash(curl -u plum)"]}}"#),
        (".claude/agents/a.md", "---\nname: a\n---\nUse the key plum0a1b2c3d4e5f6a7b."),
    ]);
    let said = ["init --connect", "init --all", "init --force --json"].map(|line| project.run(line).said).join("\n");
    let everything = said + &project.read("team.yaml");
    assert!(!everything.contains("plum"), "{everything}");
    assert_eq!(project.team().document()["servers"]["s11"]["args"][1], "desk --token ${S11_SECRET_1} --fast");
}

#[test]
fn ordinary_arguments_stay() {
    let args = [
        "-y",
        "@modelcontextprotocol/server-filesystem",
        "@upstash/context7-mcp@1.0.14",
        "-e",
        "GITHUB_TOKEN",
        "--key",
        "${KEY}",
        "${DATA:-./data}",
        "https://desk.example:8443/v1/mcp",
    ];
    let entry = json!({"command": "npx", "args": args, "env": {"PORT": "8080"}});
    assert_eq!(servers("mcp.json", &json!({"mcpServers": {"desk": entry}}).to_string())["desk"], entry);
}

#[test]
fn a_broken_file_is_refused_with_its_place_but_not_its_text() {
    for (path, text, place) in [
        (".mcp.json", "{\"mcpServers\": {\n\"a\": {\"env\": {\"KEY\": \"plum\" \"B\"}}}}", "line 2"),
        (
            ".cursor/mcp.json",
            "{\"mcpServers\": {\"a\": {},\n\"a\": {\"url\": \"plum\"}}}",
            "mcp.json:2:1: the key \"a\" is given twice",
        ),
        (".codex/config.toml", "[mcp_servers.a]\nkey = \"plum\n", "config.toml:2:"),
    ] {
        assert!(!Project::with(&[(path, text)]).run("init").gives(2, &[place]).said.contains("plum"));
    }
}
