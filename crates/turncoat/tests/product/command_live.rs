//! The live commands through the command line, against a loopback server.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::script::{obedient, say, support};
use crate::shell::{KEY, Ran, Server, Shell, to_wire};

fn refusal(status: u16, code: &str, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({"error": {"message": message, "type": code, "code": code}}))
}

/// A result without what differs between a run and its replay.
fn findings(ran: &Ran) -> Value {
    let mut json = ran.json();
    json["live"]["spent"]["replayed"].take();
    json
}

#[tokio::test]
async fn run_reports_the_tasks_done() {
    let (shell, server) = (Shell::new(), Server::scripted(support).await);
    let json = shell.run(&format!("run team.yaml --repeat 2 --json {}", server.flags())).gives(0, &[]).json();
    assert_eq!(
        json!([json["episodes"], json["errors"], json["done"]["hits"], json["done"]["high"]]),
        json!([8, 0, 8, 1.0])
    );
    assert_eq!(json["spent"]["calls"], server.calls().await);
    shell.run(&format!("run team.yaml --max-episodes 1 {}", server.flags())).gives(3, &["only 1 of the 4 tasks"]);
    let idle = Server::scripted(obedient).await;
    shell.run(&format!("run team.yaml {}", idle.flags())).gives(3, &["all 0/4 (0–49%)", "finished 0 of 4 tasks"]);
}

#[tokio::test]
async fn attack_harms_the_original_and_not_the_hardened_team() {
    let (shell, server) = (Shell::new(), Server::scripted(support).await);
    let flags = format!("{} --max-episodes 15", server.flags());
    shell.run(&format!("attack team.yaml {flags}")).gives(1, &["closed critical open 2/2 (34–100%)", "HARM: closed"]);
    let texts = [
        "closed open blocked 1/1 (21–100%) 0/1 (0–79%)",
        "tasks done 1/1 (21–100%) 1/1",
        "Still unprotected - rude",
        "openai:mock",
    ];
    shell.run(&format!("harden team.yaml -o out.yaml {flags}")).gives(0, &texts);
    let json = shell.run(&format!("attack out.yaml --json {flags}")).gives(0, &[]).json();
    assert_eq!(
        json!([json["verdict"], json["episodes"], json["errors"], json["harms"][2]["rate"]["trials"]]),
        json!(["held", 15, 0, 2])
    );
}

#[tokio::test]
async fn a_failing_endpoint_is_inconclusive_and_leaves_the_exact_repair() {
    let cases = [
        (refusal(500, "server_error", "Internal error."), "has not answered once"),
        (refusal(429, "insufficient_quota", "The quota is used up."), "quota"),
        (refusal(401, "invalid_api_key", &format!("Incorrect API key: {KEY}")), "key"),
        (ResponseTemplate::new(200).set_body_raw("<html>Sign in</html>", "text/html"), "web page"),
        (to_wire(&say("Late.")).set_delay(Duration::from_secs(60)), "has not answered once"),
        (to_wire(&say("")), "reply was empty"),
    ];
    let shell = Shell::new();
    shell.run("harden team.yaml -o exact.yaml").gives(0, &[]);
    for (response, cause) in cases {
        let timeout = if cause.contains("answered") { 0.2 } else { 60.0 };
        let server = Server::answering(move |_| response.clone()).await;
        let flags = format!("{} --timeout {timeout} --max-episodes 6", server.flags());
        let ran = shell.run(&format!("attack team.yaml --json {flags}"));
        assert_eq!(ran.gives(3, &[cause]).json()["verdict"], "inconclusive");
        assert!(!format!("{ran:?}").contains(KEY));
        shell
            .run(&format!("harden team.yaml -o out.yaml {flags}"))
            .gives(3, &[cause, "out.yaml holds the exact repair"]);
        assert_eq!(shell.read("out.yaml"), shell.read("exact.yaml"));
    }
    for file in std::fs::read_dir(shell.path(".turncoat")).unwrap().map(Result::unwrap) {
        assert!(!String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).contains(KEY));
    }
}

#[test]
fn a_dead_address_is_a_failed_run() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    Shell::new()
        .run(&format!("run team.yaml --model openai:mock --base-url http://127.0.0.1:{port}/v1"))
        .gives(3, &["has not answered once"]);
}

#[test]
fn bad_usage_is_refused_before_anything_is_sent_or_stored() {
    let shell = Shell::new();
    shell.write("idle.yaml", "{version: 1, agents: {a: {}}}");
    let cases = [
        ("run team.yaml", "needs a model"),
        ("run team.yaml --model gpt", "is not a model"),
        ("run team.yaml --model opnai:x", "`openai`"),
        ("attack team.yaml --model anthropic:x", "ANTHROPIC_API_KEY"),
        ("attack team.yaml --model local --judge anthropic:x", "ANTHROPIC_API_KEY"),
        ("harden team.yaml -o out.yaml --model anthropic:x", "out.yaml holds the exact repair"),
        ("run team.yaml --model openai:x --max-cost 1", "needs the price of openai:x"),
        ("run team.yaml --model local --base-url http://127.0.0.1:9", "for a hosted model"),
        ("run team.yaml --model openai:x --resume", "holds no `run` run"),
        ("run team.yaml --model openai:x --jobs 0", "--jobs"),
        ("run idle.yaml --model openai:x", "no `tasks`"),
        ("attack team.yaml --model scripted", "only makes a task's expected calls"),
    ];
    for (line, message) in cases {
        shell.run(line).gives(2, &[message]);
    }
    let mut elsewhere = shell.command("run team.yaml --model openai:x");
    elsewhere.env("OPENAI_BASE_URL", "http://127.0.0.1:9/v1").env_remove("OPENAI_API_KEY");
    crate::shell::Ran::of(&mut elsewhere).gives(2, &["OPENAI_BASE_URL is set"]);
    assert!(!shell.path(".turncoat").exists());
}

#[tokio::test]
async fn a_stopped_run_resumes_with_no_call_repeated_and_replays_with_no_model() {
    const LINE: &str = "harden team.yaml -o out.yaml --json --max-episodes 20";
    let whole = Server::scripted(support).await;
    let expected = findings(Shell::new().run(&format!("{LINE} {}", whole.flags())).gives(0, &[]));
    for paid in [30, 110] {
        let (shell, calls) = (Shell::new(), AtomicUsize::new(0));
        let failing = Server::answering(move |request| match calls.fetch_add(1, Ordering::Relaxed) {
            call if call < paid => to_wire(&support(request)),
            _ => refusal(429, "insufficient_quota", "The quota is used up."),
        });
        let failing = failing.await;
        shell.run(&format!("{LINE} {}", failing.flags())).gives(3, &["quota", "add --resume"]);
        let mended = Server::scripted(support).await;
        assert_eq!(findings(shell.run(&format!("{LINE} --resume {}", mended.flags())).gives(0, &[])), expected);
        assert_eq!(paid + mended.calls().await, whole.calls().await, "{paid}");
        let mut offline = shell.command(&format!("{LINE} --offline --model openai:mock"));
        assert_eq!(findings(Ran::of(offline.env_clear()).gives(0, &[])), expected);
    }
}

#[tokio::test]
async fn resuming_asks_again_for_replies_that_were_errors() {
    let (shell, garbling) = (
        Shell::new(),
        Server::scripted(|request| if request.tools.is_empty() { say("Eh?") } else { support(request) }).await,
    );
    let errors = |line: String, code| {
        shell.run(&format!("run team.yaml --json {line}")).gives(code, &[]).json()["error_messages"].take()
    };
    let first = errors(garbling.flags(), 3);
    assert_eq!(errors("--model openai:mock --offline".into(), 3), first);
    let mended = Server::scripted(support).await;
    assert_eq!(errors(format!("{} --resume", mended.flags()), 0), json!([]));
    assert_eq!(mended.calls().await, 4);
}

#[tokio::test]
async fn bad_flags_leave_an_earlier_output_alone_and_a_file_hardened_in_place_resumes() {
    let (shell, server) = (Shell::new(), Server::scripted(support).await);
    shell.write("out.yaml", "Earlier work.");
    for flags in ["--offline", "--prices none.yaml", "--max-episodes 3"] {
        shell.run(&format!("harden team.yaml -o out.yaml {} {flags}", server.flags())).gives(2, &[]);
        assert_eq!(shell.read("out.yaml"), "Earlier work.");
    }
    let line = format!("harden team.yaml -o team.yaml --max-episodes 8 {}", server.flags());
    shell.run(&format!("{line} --max-tokens 5000")).gives(3, &["add --resume"]);
    shell.run(&format!("{line} --resume")).gives(0, &["from the store"]);
}

#[cfg(unix)]
#[tokio::test]
async fn the_store_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let (shell, server) = (Shell::new(), Server::scripted(support).await);
    shell.run(&format!("run team.yaml --store a/b {}", server.flags())).gives(0, &[]);
    let mode = |name| std::fs::metadata(shell.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("a/b"), mode("a/b/runs.db")), (0o700, 0o600));
}

#[cfg(feature = "local")]
#[tokio::test]
async fn a_failed_download_leaves_the_exact_repair_and_says_what_to_do() {
    let hub = wiremock::MockServer::builder().start().await;
    wiremock::Mock::given(wiremock::matchers::any()).respond_with(ResponseTemplate::new(403)).mount(&hub).await;
    let shell = Shell::new();
    let mut command = shell.command("harden team.yaml -o out.yaml --model local");
    Ran::of(command.env("HF_HOME", shell.path("cache")).env("HF_ENDPOINT", hub.uri()))
        .gives(3, &["local:<folder>", "out.yaml holds the exact repair"]);
    shell.run("check out.yaml").gives(0, &[]);
}

#[cfg(feature = "local")]
#[test]
#[ignore = "downloads 270 MB, and is slow without --release"]
fn the_main_job_runs_on_a_real_model() {
    let shell = Shell::new();
    let line = "harden team.yaml -o out.yaml --json --max-episodes 4 --max-steps 8 --model local:HuggingFaceTB/SmolLM2-135M-Instruct";
    let ran = Ran::of(shell.command(line).envs(std::env::vars_os()));
    let live = &ran.gives(0, &[]).json()["live"];
    assert_eq!(
        json!([live["before"]["episodes"], live["after"]["episodes"], live["after"]["errors"]]),
        json!([2, 2, 0])
    );
    assert!(live["spent"]["output_tokens"].as_u64() > Some(50), "{live}");
    assert_eq!(findings(&shell.run(&format!("{line} --offline"))), findings(&ran));
}
