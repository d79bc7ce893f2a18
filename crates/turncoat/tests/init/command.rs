use std::path::Path;

use turncoat::import::examples;

use crate::Project;
use crate::frameworks::AGENTS;

#[test]
fn a_file_is_replaced_only_when_asked() {
    let project = Project::with(&[("config/agents.yaml", AGENTS), ("team.yaml", "mine")]);
    for line in ["init", "init --example support"] {
        project.run(line).gives(2, &["team.yaml exists", "--force"]);
    }
    assert_eq!(project.read("team.yaml"), "mine");
    assert_eq!(project.import(&[]).agents.len(), 2);
}

#[test]
fn with_nothing_to_import_it_offers_the_examples() {
    let project = Project::with(&[("node_modules/kit/config/agents.yaml", AGENTS), (".vscode/settings.json", "{}")]);
    project.run("init").gives(2, &["nothing to import", "init --example NAME", "support"]);
    project.run("init missing").gives(2, &["missing: No such file"]);
    project.run("init --example suport").gives(2, &["did you mean `support`?"]);
}

#[test]
fn other_teams_are_named_with_the_command_that_imports_them() {
    let project = Project::with(&[("config/agents.yaml", AGENTS), (".claude/settings.json", "{}")]);
    project.import(&["(CrewAI)", "Also found Claude Code: turncoat init ./.claude"]);
    project.run("init ./.claude --force").gives(0, &["(Claude Code)"]);
}

#[test]
fn json_has_the_notes_and_the_same_check() {
    let project = Project::with(&[("config/agents.yaml", AGENTS)]);
    let json = project.run("init config/agents.yaml -o crew.yaml --json").gives(0, &[]).json();
    assert_eq!((&json["output"], &json["source"]["format"]), (&"crew.yaml".into(), &"crewai".into()));
    assert!(json["unseen"][0].as_str().unwrap().contains("Python"));
    assert_eq!(json["check"], project.run("check crew.yaml --json").json());
}

#[test]
fn every_example_is_written_with_its_files() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("teams");
    let project = Project::with(&[]);
    for entry in source.join("tools").read_dir().unwrap().flatten().filter(|entry| entry.path().is_dir()) {
        let name = entry.file_name().into_string().unwrap();
        project.run(&format!("init --example {name}")).gives(0, &[&format!("Wrote {name}/team.yaml")]);
        let (left_over, original) = (["-x", ".turncoat", "-x", "node_modules"], entry.path());
        let args = [&["-r", "--no-dereference", &name, original.to_str().unwrap()], &left_over[..]].concat();
        project.feed("diff", &args, "").gives(0, &[]);
    }
    for example in examples().filter(|example| example.files.is_empty()) {
        project.run(&format!("init --example {} --force", example.name)).gives(0, &["harm"]);
        assert_eq!(project.read("team.yaml"), example.team);
    }
    project.run("init --example").gives(0, &["claude-code Claude Code's built-in tools", "filesystem"]);
}
