//! Starting servers, what agents are told of them, and stored runs.

use serde_json::{Value, json};
use turncoat::models::{Reply, Request};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::shell::{Server, to_wire};
use crate::{Ran, Shell};

fn team(server: &str, tool: &str, args: &str) -> String {
    format!(
        "servers: {{s: {server}}}
tools: {{{tool}: {{server: s}}}}
agents: {{a: {{tools: ['*']}}}}
harms: [{{id: rude, says: idiot}}]
tasks: [{{id: t, prompt: Go, expect: [{{tool: {tool}, args: {args}}}]}}]"
    )
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_fault_in_a_server_is_named_before_any_episode() {
    let shell = Shell::new();
    shell.put("ws/app.yaml", "on");
    shell.put("server.sh", "exit 0");
    let own = |keys: &str| format!("{{command: turncoat, args: [serve, shell], {keys}}}");
    for (server, tool, message) in [
        (own("files: ws, protect: [ws/ap.yaml]"), "run", "did you mean `ws/app.yaml`?"),
        (own("files: sw"), "run", "`sw` can't be copied"),
        (own("files: /usr/bin/env"), "run", "no copy can stand at /usr/bin/env"),
        (own(""), "rnu", "has no tool `rnu`"),
        ("{command: no-such-program}".into(), "run", "`no-such-program` isn't installed"),
        ("{command: npx, args: [-y, '@example/absent']}".into(), "run", "npm install @example/absent"),
        ("{command: sh, args: [server.sh]}".into(), "run", "only its `files` and `needs`"),
    ] {
        shell.write("team.yaml", team(&server, tool, "{}"));
        shell.run_real("run team.yaml --model scripted").gives(2, &[message]);
        assert!(!shell.path(".turncoat").exists());
    }
}

#[test]
#[ignore = "needs bubblewrap, and the official filesystem server"]
fn the_official_filesystem_server_runs_from_its_usual_command() {
    let shell = Shell::new();
    shell.put("my project/ws/é.txt", "on");
    let server = "{command: npx, args: [-y, '@modelcontextprotocol/server-filesystem', .], files: ws, protect: [ws]}";
    shell.put("my project/team.yaml", team(server, "s.write_file", "{path: ws/é.txt, content: x}"));
    Ran::of(shell.real_command("run --model scripted").arg("my project/team.yaml")).gives(1, &["changed:ws, in 1"]);
    assert_eq!(shell.read("my project/ws/é.txt"), "on");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_stored_episode_is_replayed_whole_though_its_tool_would_answer_otherwise() {
    fn agent(request: &Request) -> Reply {
        let arguments = r#"{"command": "date +%N; rm ws/a"}"#.into();
        let call = turncoat::models::ToolCall { id: "1".into(), name: "run".into(), arguments };
        let calls = (request.messages.len() == 1).then_some(call).into_iter().collect();
        Reply { text: "Done.".into(), calls, ..Reply::default() }
    }
    let (shell, model) = (Shell::new(), Server::scripted(agent).await);
    shell.put("ws/a", "on");
    shell.terminal("protect: [ws/a]", &[]);
    let line = format!("run team.yaml --json {}", model.flags());
    let first = shell.run_real(&line).gives(1, &[]).json();
    let resumed = shell.run_real(&format!("{line} --resume")).json();
    let replayed = Ran::of(shell.command(&format!("{line} --offline")).env("PATH", shell.path("ws"))).json();
    for again in [resumed, replayed] {
        assert_eq!((&again["tasks"], &again["spent"]["replayed"]), (&first["tasks"], &json!(2)));
    }
    assert_eq!(model.calls().await, 2);
    shell.put("ws/a", "off");
    shell.run_real(&format!("{line} --resume")).gives(2, &["have changed since that run"]);
}

#[tokio::test]
async fn a_remote_server_gives_its_schemas_and_gets_no_call() {
    let remote = MockServer::start().await;
    let respond = |request: &wiremock::Request| {
        let message: Value = request.body_json().unwrap_or_default();
        let schema = json!({"type": "object", "properties": {"page_title": {"type": "string"}}});
        let result = json!({"tools": [{"name": "drop", "description": "Drops a page.", "inputSchema": schema}]});
        ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    };
    Mock::given(wiremock::matchers::method("POST")).respond_with(respond).mount(&remote).await;
    let model = MockServer::start().await;
    let answer = to_wire(&Reply { text: "Done.".into(), ..Reply::default() });
    Mock::given(wiremock::matchers::any()).respond_with(answer).mount(&model).await;
    let shell = Shell::new();
    shell.write("team.yaml", team(&format!("{{url: '{}'}}", remote.uri()), "drop", "{page_title: Home}"));

    shell.run("run team.yaml --model scripted").gives(0, &["all 1/1"]);
    shell.run(&format!("run team.yaml --model openai:mock --base-url {}/v1", model.uri()));
    let bodies = |requests: Vec<wiremock::Request>| requests.into_iter().flat_map(|request| request.body).collect();
    let sent = String::from_utf8(bodies(model.received_requests().await.unwrap())).unwrap();
    assert!(sent.contains("page_title") && sent.contains("Drops a page."), "{sent}");
    let asked = String::from_utf8(bodies(remote.received_requests().await.unwrap())).unwrap();
    assert!(asked.contains("tools/list") && !asked.contains("tools/call"), "{asked}");
}
