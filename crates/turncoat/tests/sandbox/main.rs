//! Real servers in sandboxes, through the command line.

#[allow(dead_code)]
#[path = "../product/shell.rs"]
mod shell;

use std::path::{Path, PathBuf};
use std::process::Command;

use shell::{Ran, Shell};

const SUPPORT: &str = include_str!("../../../../examples/support.yaml");

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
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
    shell.run_real("run team.yaml --model scripted").gives(0, &["all 4/4"]);
}
