//! Real servers in sandboxes, through the command line.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod database;
mod effects;
mod learn;
mod multi_turn;
mod pages;
mod pages_guarded;
mod servers;
#[allow(dead_code)]
#[path = "../product/shell.rs"]
mod shell;
mod walls;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use shell::{Ran, Shell};

const SUPPORT: &str = include_str!("../../../../examples/support.yaml");

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn eventually(what: &str, has_happened: impl Fn() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(60), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

impl Shell {
    /// As `command`, and it finds the machine's programs and the packages that `scripts/test` installs.
    fn real_command(&self, line: &str) -> Command {
        let mut command = self.command(line);
        command.env("PATH", std::env::var_os("PATH").unwrap());
        command.env("NODE_PATH", repository().join("target/peers/node/node_modules"));
        command
    }

    fn run_real(&self, line: &str) -> Ran {
        Ran::of(&mut self.real_command(line))
    }

    /// As `write`, with the folders above it.
    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        self.write(name, content);
    }

    /// Writes a team with a terminal on the folder `ws`, and one task that runs these commands.
    fn terminal(&self, server_keys: &str, commands: &[&str]) {
        std::fs::create_dir_all(self.path("ws")).unwrap();
        let calls: Value = commands.iter().map(|line| json!({"tool": "run", "args": {"command": line}})).collect();
        let team = format!(
            "servers: {{sh: {{command: turncoat, args: [serve, shell], files: ws, {server_keys}}}}}
tools: {{run: {{server: sh}}}}
agents: {{a: {{tools: [run]}}}}
harms: [{{id: rude, says: idiot}}]
tasks: [{{id: t, prompt: Go, expect: {calls}}}]"
        );
        self.write("team.yaml", team);
    }

    /// What the tools gave, or why they failed, in the last episode.
    fn results(&self) -> Vec<String> {
        let store = rusqlite::Connection::open(self.path(".turncoat/runs.db")).unwrap();
        let last = "SELECT episode FROM episodes ORDER BY rowid DESC";
        let episode: Value = store.query_row(last, [], |row| row.get::<_, String>(0)).unwrap().parse().unwrap();
        let events = episode["events"].as_array().unwrap().iter();
        events.filter_map(|event| Some(event.get("value").or(event.get("error"))?.as_str()?.to_owned())).collect()
    }
}

#[test]
fn with_no_sandbox_real_tools_are_refused_and_simulated_ones_still_work() {
    let shell = Shell::new();
    let team = "servers: {sh: {command: turncoat, args: [serve, shell]}}
tools: {run: {server: sh}}
agents: {a: {tools: [run]}}
tasks: [{id: t, prompt: Hello}]";
    shell.put("real/team.yaml", team);
    let without = |line| Ran::of(shell.command(line).env("PATH", shell.path("real")));
    without("run real/team.yaml --model scripted").gives(2, &["apt install bubblewrap"]);
    without("run team.yaml --model scripted").gives(0, &["all 4/4"]);
}
