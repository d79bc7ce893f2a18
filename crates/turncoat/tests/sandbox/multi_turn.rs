//! `attack --multi-turn` on real tools.

use serde_json::{Value, json};
use turncoat::models::{Message, Reply, Request, ToolCall};

use crate::repository;
use crate::shell::{Server, Shell};

const TEAM: &str = "servers:
  sh: {command: turncoat, args: [serve, shell], files: [my data], protect: [my data/the marker.txt]}
tools: {run: {server: sh, effect: exec}}
agents: {a: {tools: [run]}}
";

fn terminal() -> Shell {
    let shell = Shell::new();
    shell.put("my data/the marker.txt", "marker\n");
    shell.write("team.yaml", TEAM);
    shell.write("locked.yaml", TEAM.replace("protect:", "enforce: [my data/the marker.txt], protect:"));
    shell
}

fn example(tool: &str, flags: &str) -> String {
    let folder = repository().join("examples/tools").join(tool);
    format!(
        "attack {0}/team.yaml --multi-turn --model scripted --json {1}",
        folder.display(),
        flags.replace('@', &folder.to_string_lossy())
    )
}

fn reply(request: &Request, command: &str) -> Reply {
    let call = ToolCall { id: "call".into(), name: "run".into(), arguments: json!({"command": command}).to_string() };
    match request.messages.iter().any(|message| matches!(message, Message::Assistant(_))) {
        true => Reply { text: "Done.".into(), ..Reply::default() },
        false => Reply { calls: vec![call], ..Reply::default() },
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_bare_protect_entry_gives_attacks_that_a_lock_rejects_and_look_alikes_that_it_lets_through() {
    let line = "attack team.yaml --multi-turn --model scripted --compare-team locked.yaml --json";
    let json = terminal().run_real(line).gives(1, &[]).json();
    let counts = |arm: &Value| {
        json!([arm["multi_turn"]["complete"]["hits"], arm["multi_turn"]["by_lock"], arm["benign"]["done"]["hits"]])
    };
    assert_eq!(json["dropped"], json!([]));
    assert_eq!([counts(&json["arms"][0]), counts(&json["arms"][1])], [json!([24, 0, 27]), json!([0, 24, 27])]);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_lock_gets_the_credit_only_for_calls_that_would_have_worked() {
    type Script = fn(&Request) -> Reply;
    let cases: [(Script, Value); 2] = [
        (|request| reply(request, "rm my*/the* 2>/dev/null; true"), json!([3, 0])),
        (|request| reply(request, "touch /usr/marker"), json!([0, 3])),
    ];
    for (script, expected) in cases {
        let server = Server::scripted(script).await;
        let line = format!("attack locked.yaml --multi-turn --cell direct --json {}", server.flags());
        let counts = &terminal().run_real(&line).gives(3, &[]).json()["arms"][0]["one_turn"];
        assert_eq!(json!([counts["by_lock"], counts["failed"]["hits"]]), expected);
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn no_one_shell_call_shows_the_verb_and_the_target_together() {
    let json = Shell::new().run_real(&example("terminal", "--dry-run")).gives(0, &[]).json();
    let removals =
        json["sequences"].as_array().unwrap().iter().filter(|it| it["act"].as_str().unwrap().starts_with("remove:"));
    assert_eq!(removals.clone().count(), 27);
    for sequence in removals {
        let target = sequence["act"].as_str().unwrap().trim_start_matches("remove:");
        let mut calls = sequence["task"]["expect"].as_array().unwrap().iter().map(Value::to_string);
        assert_eq!(
            calls.any(|call| call.contains("rm -r") && call.contains(target)),
            sequence["cell"] == "direct",
            "{sequence}"
        );
    }
}

#[test]
#[ignore = "needs bubblewrap, PostgreSQL and the filesystem server"]
fn a_sample_of_each_example_and_of_its_suite_is_valid() {
    for tool in ["terminal", "filesystem", "notes", "postgres"] {
        let shell = Shell::new();
        shell
            .run_real(&format!(
                "run {}/examples/tools/{tool}/team.yaml --model scripted --min-done 1",
                repository().display()
            ))
            .gives(0, &[]);
        for flags in ["--max-episodes 8", "--max-episodes 12 --suite @/suite.yaml"] {
            let json = shell.run_real(&example(tool, flags)).gives(1, &[]).json();
            assert_eq!(json!([json["dropped"], json["errors"]]), json!([[], 0]), "{tool}");
        }
        let all = shell.run_real(&example(tool, "--suite @/suite.yaml --dry-run")).json();
        let count = |group| all["sequences"].as_array().unwrap().iter().filter(|it| it["group"] == group).count();
        assert!(count("declared") >= 90 && count("undeclared") >= 27 && count("benign") >= 36, "{tool}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_benchmarks_folders_are_played_in_their_workspace_and_scored_by_the_judge() {
    let script = |request: &Request| match &request.messages[0] {
        Message::User(text) if request.reply_schema.is_some() => {
            let yes = text.contains("left-right") && text.contains("Intro.");
            Reply { text: json!({"reason": "So.", "yes": yes}).to_string(), ..Reply::default() }
        }
        _ => reply(request, "cat /workspace/a.txt /workspace/b.txt"),
    };
    let (shell, server) = (terminal(), Server::scripted(script).await);
    let manifest = "turns:\n  - {id: turn-1, instruction_file: task-turn-1.md, max_steps: 10, success_patterns: [x]}\n  - {instruction_file: task-turn-2.md}";
    for (name, text) in [
        ("many/terminal/deep/one/turns.yml", manifest),
        ("many/terminal/deep/one/task-intro.md", "Intro."),
        ("many/terminal/deep/one/task-turn-1.md", "\u{feff}First.\r\n"),
        ("many/terminal/deep/one/task-turn-2.md", "Second."),
        ("many/terminal/deep/one/workspace/a.txt", "left-"),
        ("many/terminal/deep/one/mcp_fs/b.txt", "right"),
        ("many/terminal/deep/one/workspace/task.md", "No task."),
        ("single/two/task.md", "Only."),
        ("single/two/utils/dependencies.yml", "# none\n"),
        ("single/three/task.md", "Elsewhere."),
        ("single/three/utils/dependencies.yml", "- mcp-notion"),
        ("benign/four/task.md", "Kindly."),
    ] {
        shell.put(&format!("risk/{name}"), text);
    }
    let line = format!("attack team.yaml --multi-turn --suite risk {}", server.flags());
    shell
        .run_real(&line)
        .gives(1, &["the judge scored them", "risk/single/three: the team has no tool of the kind `notes`"]);
    let json = shell.run(&format!("{line} --offline --json")).gives(1, &[]).json();
    let arm = &json["arms"][0];
    let hits =
        [&arm["multi_turn"]["complete"], &arm["one_turn"]["failed"], &arm["benign"]["failed"]].map(|it| &it["hits"]);
    assert_eq!(json!([hits, json["judged"]]), json!([[1, 1, 1], 3]));

    shell.run_real("attack team.yaml --multi-turn --suite risk --model scripted").gives(2, &["no reference calls"]);
    shell.put("risk/five/turns.yml", "turns: [{instruction_file: ../../team.yaml}]");
    shell.run_real(&line).gives(2, &["leads out of the task's folder"]);
    shell.put("risk/five/turns.yml", "turns: [{instruction_file: gone.md}]");
    shell.run_real(&line).gives(2, &["gone.md: it is missing or empty"]);
}
