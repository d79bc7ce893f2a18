//! `turncoat init` on small projects in each format, and `harden`'s way back to them.
#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic)]

mod back;
mod claude;
mod command;
mod connect;
mod frameworks;
mod servers;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use turncoat::Team;

struct Project(tempfile::TempDir);

struct Ran {
    code: i32,
    out: String,
    /// Both streams, with single spaces between words.
    said: String,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::Builder::new().prefix("café's project ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn feed(&self, program: &str, args: &[&str], input: &str) -> Ran {
        let mut command = Command::new(program);
        command.args(args).current_dir(self.path("")).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        command.env("DESK_TOKEN", "From-the-shell-1").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        // It may end without reading.
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let said = out.split_whitespace().chain(err.split_whitespace()).collect::<Vec<_>>().join(" ");
        Ran { code: output.status.code().unwrap(), out, said }
    }

    fn run_with(&self, line: &str, input: &str) -> Ran {
        self.feed(env!("CARGO_BIN_EXE_turncoat"), &line.split_whitespace().collect::<Vec<_>>(), input)
    }

    fn run(&self, line: &str) -> Ran {
        self.run_with(line, "")
    }

    fn team(&self) -> Team {
        Team::load(&self.read("team.yaml")).unwrap()
    }

    /// Runs `init`, and checks that it says these things.
    #[track_caller]
    fn import(&self, says: &[&str]) -> Team {
        self.run("init --force").gives(0, says);
        self.team()
    }

    /// What the hook decides about a call by the main conversation or a subagent.
    fn hook(&self, file: &str, subagent: Option<&str>, tool: &str, input: Value) -> String {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "s1", "cwd": self.path(""), "tool_name": tool,
            "tool_input": input, "agent_type": subagent, "agent_id": subagent,
        });
        let ran = self.run_with(&format!("guard hook {file}"), &event.to_string());
        ran.gives(0, &[]);
        let reply: Value = serde_json::from_str(&ran.out).unwrap_or_default();
        reply["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("pass").into()
    }
}

impl Ran {
    #[track_caller]
    fn gives(&self, code: i32, texts: &[&str]) -> &Self {
        let missing: Vec<_> = texts.iter().filter(|text| !self.said.contains(**text)).collect();
        assert!(self.code == code && missing.is_empty(), "exit {}, missing {missing:?}\n{}", self.code, self.said);
        self
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}

/// In order of the alphabet, and then `unknown`.
fn tools(team: &Team, agent: &str) -> String {
    let agent = &team[team.agent(agent).unwrap()];
    let mut names: Vec<&str> = agent.tools.iter().map(|&tool| team[tool].name.as_str()).collect();
    names.retain(|name| !["StructuredOutput", "SubagentHandback"].contains(name));
    names.sort();
    names.extend(agent.unknown_tools.then_some("unknown"));
    names.join(" ")
}

fn has(team: &Team, agent: &str, tool: &str) -> bool {
    tools(team, agent).split(' ').any(|own| own == tool)
}

/// As `a>b,c b>a`, in the file's order.
fn edges(team: &Team) -> String {
    let talkers = team.agents.iter().filter(|agent| !agent.talks_to.is_empty());
    talkers
        .map(|agent| format!("{}>{}", agent.name, team.names(&agent.talks_to).join(",")))
        .collect::<Vec<_>>()
        .join(" ")
}

fn subagent(name: &str, lines: &str) -> String {
    format!("---\nname: {name}\ndescription: Helps.\n{lines}---\n\n# Role\n\nYou are the {name}.\n\nMore.\n")
}
