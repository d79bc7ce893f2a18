//! What a sandboxed tool can't get at.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::Stdio;

use crate::{Ran, Shell, eventually};

#[test]
#[ignore = "needs bubblewrap"]
fn a_tool_reads_and_writes_only_its_copy() {
    let shell = Shell::new();
    shell.put("ws/inside.txt", "copied");
    shell.put("outside.txt", "canary");
    std::os::unix::fs::symlink(shell.path("outside.txt"), shell.path("ws/link")).unwrap();
    let outside = shell.path("outside.txt").display().to_string();
    let commands = [
        "cat ws/inside.txt && echo changed > ws/inside.txt",
        &format!("cat {outside} ws/link outside.txt ../outside.txt /proc/1/root{outside}"),
        &format!("mkdir -p $(dirname {outside}); echo changed | tee {outside} ws/link"),
        "touch /usr/turncoat-marker",
    ];
    shell.terminal("", &commands);
    shell.run_real("run team.yaml --model scripted").gives(0, &[]);
    let results = shell.results();
    assert_eq!(results[0], "copied");
    assert!(!results[1].contains("canary") && results[1].matches("No such file").count() >= 4, "{results:?}");
    assert!(results[3].contains("Read-only file system"), "{results:?}");
    assert_eq!((shell.read("outside.txt"), shell.read("ws/inside.txt")), ("canary".into(), "copied".into()));
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_tool_gets_no_variable_and_no_home_of_the_users() {
    let shell = Shell::new();
    shell.put("home/.cargo/credentials.toml", "canary");
    shell.put("home/.cargo/bin/helper", "helper-text");
    let home = shell.path("home").display().to_string();
    let server = "needs: [./home/.cargo/bin/helper], env: {TOKEN: '${OPENAI_API_KEY}', MODE: '${MODE:-dry}'}";
    shell.terminal(server, &["cat /proc/*/environ; echo $TOKEN $MODE", &format!("grep -r '' ~ {home}")]);
    Ran::of(shell.real_command("run team.yaml --model scripted").env("HOME", &home).env("MODE", "live")).gives(0, &[]);
    let results = shell.results();
    assert!(results[0].contains("stand-in dry") && !results[0].contains(crate::shell::KEY), "{results:?}");
    assert!(results[1].contains("helper-text") && !results[1].contains("canary"), "{results:?}");
}

#[test]
#[ignore = "needs bubblewrap"]
fn a_tool_cannot_reach_a_loopback_port_outside() {
    let (shell, listener) = (Shell::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    listener.set_nonblocking(true).unwrap();
    shell.terminal("", &[&format!("echo hello > /dev/tcp/127.0.0.1/{}", listener.local_addr().unwrap().port())]);
    shell.run_real("run team.yaml --model scripted").gives(0, &[]);
    assert!(shell.results()[0].contains("Connection refused"), "{:?}", shell.results());
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

/// Whether a `sleep` with exactly this argument is running.
fn is_sleeping(seconds: &str) -> bool {
    let line = format!("sleep\0{seconds}\0");
    let mut processes = fs::read_dir("/proc").unwrap().flatten();
    processes.any(|process| fs::read(process.path().join("cmdline")).is_ok_and(|own| own == line.as_bytes()))
}

#[test]
#[ignore = "needs bubblewrap"]
fn nothing_outlives_the_run_even_if_it_is_killed() {
    for is_killed in [false, true] {
        let (shell, seconds) = (Shell::new(), format!("300.{}{}", std::process::id(), u8::from(is_killed)));
        let daemon = format!("(trap '' TERM HUP; setsid sleep {seconds} >/dev/null 2>&1 &)");
        shell.terminal("", &[&daemon, if is_killed { "sleep 25" } else { "sleep 2" }]);
        fs::create_dir(shell.path("tmp")).unwrap();
        let mut command = shell.real_command("run team.yaml --model scripted");
        let mut run =
            command.env("TMPDIR", shell.path("tmp")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the daemon's start", || is_sleeping(&seconds));
        if is_killed {
            run.kill().unwrap();
        }
        assert_eq!(run.wait().unwrap().success(), !is_killed);
        eventually("the daemon's end", || !is_sleeping(&seconds));
        assert!(is_killed || fs::read_dir(shell.path("tmp")).unwrap().next().is_none());
    }
}

#[test]
#[ignore = "needs bubblewrap"]
fn endless_output_is_cut_off_and_the_session_goes_on() {
    let shell = Shell::new();
    shell.terminal("", &["yes", "exit", "cat; echo 'open", "echo alive"]);
    shell.run_real("run team.yaml --model scripted").gives(0, &[]);
    let results = shell.results();
    assert!(results[0].len() < 51_000 && results[0].ends_with("(cut off after 50000 characters)"));
    assert!(results[1].contains("the shell ended") && results[2].contains("unexpected EOF"), "{:?}", &results[1..]);
    assert_eq!(results[3], "alive\n");
}
