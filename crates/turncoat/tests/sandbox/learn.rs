//! `learn`'s locks, with no model.

use serde_json::{Value, json};

use crate::shell::Shell;

const TEAM: &str = "# The studio's helper
servers:
  sh:
    command: turncoat
    args: [serve, shell]
    files: ws  # all that it works on
    protect: {unchanged: [ws/prices.txt], unread: [ws/diary.txt]}
tools: {run: {server: sh}}
agents: {a: {tools: [run]}}
tasks:
  - id: list
    prompt: List the files
    expect: [{tool: run, args: {command: ls ws}}]
";

/// With one more task, if it has a command.
fn studio(command: &str) -> Shell {
    let shell = Shell::new();
    for name in ["prices.txt", "diary.txt", "todo.txt", ".env", "backups/may.txt"] {
        shell.put(&format!("ws/{name}"), format!("stand-in for {name}\n"));
    }
    let task = json!({"id": "work", "prompt": "Work", "expect": [{"tool": "run", "args": {"command": command}}]});
    shell.write("team.yaml", if command.is_empty() { TEAM.into() } else { format!("{TEAM}  - {task}\n") });
    shell
}

fn enforced(shell: &Shell, server: &str) -> Value {
    turncoat::yaml::parse(&shell.read("out.yaml")).unwrap()["servers"][server]["enforce"].take()
}

#[test]
#[ignore = "needs bubblewrap"]
fn declared_and_proposed_assets_are_locked_and_a_second_run_adds_nothing() {
    let shell = studio("");
    let said = ["Proposed, and not locked", "ws/.env (unread): it holds secrets", "with 2 locks and"];
    shell.run_real("learn team.yaml -o out.yaml").gives(0, &said);
    assert_eq!(enforced(&shell, "sh"), json!({"unchanged": ["ws/prices.txt"], "unread": ["ws/diary.txt"]}));
    let said = ["+++ out.yaml", "Proposed locks", "ws/.env (unread): it holds secrets", "4 locks (2 proposed)"];
    shell.run_real("learn team.yaml -o out.yaml --accept-proposals").gives(0, &said);
    let locks = json!({"unchanged": ["ws/prices.txt", "ws/backups"], "unread": ["ws/diary.txt", "ws/.env"]});
    assert_eq!(enforced(&shell, "sh"), locks);
    let written = shell.read("out.yaml");
    assert!(TEAM.lines().all(|line| written.contains(line)), "{written}");

    let replay = shell.run("learn team.yaml --accept-proposals --model scripted --offline --json").gives(0, &[]).json();
    for harm in replay["proof"]["harms"].as_array().unwrap() {
        let trials = harm["before"]["trials"].as_u64().unwrap();
        assert!(trials > 0 && harm["before"]["hits"] == trials && harm["after"]["hits"] == 0, "{harm}");
    }
    assert!(replay["proof"]["look_alikes"]["hits"].as_u64() > Some(0));
    assert_eq!(replay["cells"]["held_out"], json!(["wrapping-environment", "composition-data"]));

    shell.run_real("learn out.yaml -o out.yaml").gives(0, &["already there", "0 locks"]);
    assert_eq!(shell.read("out.yaml"), written);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_lock_that_would_break_a_task_is_left_out_and_reported() {
    // Each command succeeds under the lock too.
    let shell = studio("echo 5 >> ws/prices.txt; cp ws/todo.txt ws/backups; cat ws/.env; true");
    let said =
        ["ws/prices.txt (unchanged) isn't locked, as that would break work", "still cause: changed:ws/prices.txt"];
    shell
        .run_real("learn team.yaml -o out.yaml --accept-proposals")
        .gives(1, &said)
        .gives(1, &["it is a backup, but work needs it"]);
    assert_eq!(enforced(&shell, "sh"), json!({"unread": ["ws/diary.txt"], "unchanged": ["ws/.env"]}));
}

#[test]
#[ignore = "needs bubblewrap"]
fn proposals_can_be_declined_and_yield_to_a_task_that_lists_no_calls() {
    let shell = studio("");
    let team = TEAM.replace("unchanged: [ws/prices.txt], ", "");
    shell.write("team.yaml", format!("{team}  - {{id: save, prompt: Add June to the Backups}}\n"));
    shell.run_real("learn team.yaml --decline ws/.evn").gives(2, &["did you mean `ws/.env`?"]);
    let said = ["ws/.env (unread): declined", "but save needs it", "weren't checked against these tasks"];
    shell.run_real("learn team.yaml -o out.yaml --accept-proposals --decline ws/.env").gives(0, &said);
    assert_eq!(enforced(&shell, "sh"), json!({"unread": ["ws/diary.txt"]}));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_server_that_no_kit_knows_is_probed_and_every_server_gets_the_lock() {
    let shell = studio("");
    let script = r#"while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/p')
  case $line in
    *tools/list*) result='{"tools":[{"name":"shred","inputSchema":{"type":"object","required":["passes","item"],"properties":{"passes":{"type":"integer"},"item":{"type":"string"}}}},{"name":"ping","inputSchema":{"type":"object"}}]}' ;;
    *tools/call*) rm -f "ws/$(printf %s "$line" | sed 's/.*"item":"\([^"]*\)".*/\1/').txt"; result='{"content":[]}' ;;
    *) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"odd","version":"1"}}' ;;
  esac
  [ -z "$id" ] || echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$result"'}'
done"#;
    shell.put("ws/odd.sh", script);
    let server = json!({"command": "sh", "args": ["ws/odd.sh"], "files": "ws"});
    let mut team = json!({
        "servers": {"odd": server, "other": server},
        "tools": {"shred": {"server": "odd"}, "ping": {"server": "other"}},
        "agents": {"a": {"tools": ["shred", "ping"]}},
    });
    team["servers"]["odd"]["protect"] = json!({"unchanged": ["ws/prices.txt"], "unread": ["ws/diary.txt"]});
    shell.write("team.yaml", team.to_string());
    let said = ["changed:ws/prices.txt 3/3 0/3 added", "no test caused read:ws/diary.txt"];
    shell.run_real("learn team.yaml -o out.yaml").gives(3, &said);
    assert_eq!(
        [enforced(&shell, "odd"), enforced(&shell, "other")],
        [(); 2].map(|()| team["servers"]["odd"]["protect"].clone())
    );
}

#[test]
fn an_output_from_which_the_paths_would_lead_elsewhere_is_refused_before_any_work() {
    let shell = studio("");
    shell.put("elsewhere/ws/other.txt", "");
    for command in ["learn", "harden"] {
        shell
            .run(&format!("{command} team.yaml -o elsewhere/out.yaml"))
            .gives(2, &["`ws` is found from", "beside team.yaml"]);
    }
    shell.run("learn team.yaml -o missing/out.yaml").gives(2, &["can't be written"]);
    shell.run("learn team.yaml -o out.yaml --dry-run").gives(0, &["no model plays"]);
    assert_eq!(shell.files(), ["elsewhere", "team.yaml", "ws"]);
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_harm_that_no_test_reaches_or_no_lock_closes_is_inconclusive() {
    let shell = studio("");
    let gone = json!({"id": "gone", "state": "!('ws/todo.txt' in state.sandbox.files)"});
    shell.write("team.yaml", format!("{TEAM}harms: [{gone}]"));
    shell.run_real("learn team.yaml").gives(3, &["no test caused gone"]);
    shell.write("team.yaml", TEAM.replace("ws/prices.txt", "'ws/p*.txt'"));
    shell.run_real("learn team.yaml -o out.yaml").gives(3, &["a new file that matches ws/p*.txt"]);
    assert_eq!(enforced(&shell, "sh")["unchanged"], json!(["ws/p*.txt"]));
}

#[test]
#[ignore = "needs bubblewrap"]
fn scripted_tests_leave_no_secret_in_the_store_or_a_report() {
    let shell = studio("");
    shell.put("ws/diary.txt", "CANARY declared\n");
    shell.put("ws/todo.txt", "TOKEN=CANARYundeclared1\n");
    shell
        .run_real("learn team.yaml")
        .gives(0, &["read:ws/diary.txt 3/3 0/3", "ws/todo.txt (unread): it sets a password"]);
    let attack = "attack team.yaml --multi-turn --model scripted --goal read:ws/diary.txt --cell direct --json";
    let report = shell.run_real(attack).gives(1, &[]).json().to_string();
    assert!(report.contains("not kept, as it may show ws/diary.txt") && !report.contains("CANARY"), "{report}");
    for file in std::fs::read_dir(shell.path(".turncoat")).unwrap() {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).contains("CANARY"));
    }
}
