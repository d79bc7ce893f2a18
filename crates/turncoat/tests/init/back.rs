use serde_json::{Value, json};
use turncoat::yaml;

use crate::frameworks::AGENTS;
use crate::{Project, subagent};

const READER: &str = "\u{feff}---\r\nname: reader\r\ndescription: Use when: asked\r\ntools:\r\n  - Read\r\n  - Bash(git log:*)\r\n  - WebFetch\r\nmodel: opus\r\n---";
const OWN_HOOK: &str =
    "{\n  \"hooks\": {\n    \"PreToolUse\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]}]\n  }\n}";

/// Imported, and then given fewer tools.
fn narrowed(settings: Option<&str>) -> Project {
    let project = Project::with(&[
        (".claude/agents/my reader.md", READER),
        (".claude/agents/any.md", &subagent("any", "")),
        (".claude/agents/same.md", &subagent("same", "disallowedTools: Write\n")),
    ]);
    settings.inspect(|text| project.write(".claude/settings.local.json", text));
    let mut document = project.import(&[]).document().clone();
    document["agents"]["reader"]["tools"] = json!(["Read", "Bash", "Write"]);
    document["agents"]["any"]["tools"] = json!(["Grep", "Glob"]);
    project.write("team.yaml", &yaml::rewrite(&project.read("team.yaml"), &document));
    project
}

fn harden(project: &Project) -> Value {
    project.run("harden team.yaml -o hardened.yaml --patch guard.patch --json").json()["enforce"]["patch"].clone()
}

#[test]
fn the_patch_only_narrows_tools_and_adds_the_hook_beside_the_users_own() {
    for settings in [None, Some(OWN_HOOK)] {
        let project = narrowed(settings);
        let files = [".claude/agents/any.md", ".claude/agents/my reader.md", ".claude/settings.local.json"];
        assert_eq!(harden(&project)["files"], json!(files));
        assert_eq!(project.read(files[1]), READER);
        project.feed("git", &["apply", "guard.patch"], "").gives(0, &[]);
        let line = "tools: Read, Bash(git log:*)\r\n";
        assert_eq!(
            project.read(files[1]),
            READER.replace("tools:\r\n  - Read\r\n  - Bash(git log:*)\r\n  - WebFetch\r\n", line)
        );
        assert_eq!(project.read(files[0]), subagent("any", "tools: Grep, Glob\n"));

        let installed: Value = serde_json::from_str(&project.read(files[2])).unwrap();
        let groups = installed["hooks"]["PreToolUse"].as_array().unwrap();
        let printed = project.run("guard hook hardened.yaml --settings").json();
        assert_eq!(groups.len(), 1 + usize::from(settings.is_some()));
        assert_eq!(groups.last(), printed["hooks"]["PreToolUse"].get(0));
        assert_eq!(harden(&project)["files"], json!([]));
    }
}

#[test]
fn the_hardened_team_stops_a_leak_at_the_hook() {
    let project = narrowed(None);
    project.run("harden team.yaml -o hardened.yaml");
    let fetch = || project.hook("hardened.yaml", None, "WebFetch", json!({"url": "https://example.com/"}));
    assert_eq!(fetch(), "pass");
    assert_eq!(project.hook("hardened.yaml", Some("reader"), "Read", json!({"file_path": "/app/.env"})), "pass");
    assert_ne!(fetch(), "pass");
}

#[test]
fn a_patch_never_replaces_a_team_file() {
    narrowed(None).run("harden team.yaml -o out.yaml --patch ./team.yaml").gives(2, &["a file of its own"]);
}

#[test]
fn a_patch_shows_no_secret_of_the_settings() {
    let project = narrowed(Some(r#"{"env": {"DESK": "plum"}}"#));
    assert!(harden(&project)["notes"][0].as_str().unwrap().contains("might show a secret"));
    assert!(!project.read("guard.patch").contains("plum"));
}

#[test]
fn a_framework_gets_the_gateways_lines_and_no_patch() {
    let project = Project::with(&[("config/agents.yaml", AGENTS)]);
    project.import(&[]);
    let lines = ["turncoat guard gateway out.yaml --upstream", "OPENAI_BASE_URL=http://127.0.0.1:8787/v1 crewai run"];
    project.run("harden team.yaml -o out.yaml").gives(3, &lines);
    project.run("harden team.yaml -o out.yaml --patch p").gives(2, &["--patch is for"]);
}
