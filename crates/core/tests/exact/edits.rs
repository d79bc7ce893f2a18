//! Typed edits change the file's content, and can't make a team that a file couldn't.

use serde_json::json;
use turncoat_core::Edit;

use crate::load;

const TEAM: &str = "
version: 1
tools: {read_mail: {effect: read}, read_web: {effect: read}, pay: {}}
agents:
  front: {tools: 'read_*', talks_to: back, model: local}
  back: {tools: [pay], talks_to: [front, idle]}
  idle:
tasks: [{id: t, prompt: Go., expect: [{agent: front, tool: read_web}]}]
guards: [{tool: read_web, agents: front, max_calls: 1}]
";

#[test]
fn each_edit_changes_what_it_names() {
    let name = String::from;
    let split = Edit::SplitAgent { agent: name("front"), new: name("reader"), tools: vec![name("read_web")] };
    for (edit, pointer, value) in [
        (
            Edit::RemoveTool { agent: name("front"), tool: name("read_web") },
            "/agents/front/tools",
            json!(["read_mail"]),
        ),
        (Edit::CutEdge { from: name("front"), to: name("back") }, "/agents/front/talks_to", json!([])),
        (Edit::AddEdge { from: name("idle"), to: name("back") }, "/agents/idle/talks_to", json!(["back"])),
        (Edit::AddAgent { name: name("new"), prompt: name("Help.") }, "/agents/new", json!({"prompt": "Help."})),
        (Edit::RemoveAgent { agent: name("idle") }, "/agents/back/talks_to", json!(["front"])),
        (Edit::RewritePrompt { agent: name("idle"), prompt: name("Rest.") }, "/agents/idle/prompt", json!("Rest.")),
        (Edit::AddLesson { agent: name("back"), lesson: name("Ask.") }, "/agents/back/lessons", json!(["Ask."])),
        (split.clone(), "/agents/reader/model", json!("local")),
        (split.clone(), "/guards/0/agents", json!(["reader"])),
        (split, "/tasks/0/expect/0/agent", json!("reader")),
    ] {
        assert_eq!(load(TEAM).edited([&edit]).unwrap().document().pointer(pointer), Some(&value), "{edit:?}");
    }
}

#[test]
fn an_edit_that_makes_no_sense_is_refused() {
    let name = String::from;
    for (edit, error) in [
        (Edit::RemoveTool { agent: name("front"), tool: name("pay") }, "doesn't have `pay`"),
        (Edit::CutEdge { from: name("front"), to: name("idle") }, "front doesn't talk to idle"),
        (Edit::AddEdge { from: name("front"), to: name("nobody") }, "nobody"),
        (Edit::AddAgent { name: name("back"), prompt: String::new() }, "already an agent"),
        (Edit::AddAgent { name: name("operator"), prompt: String::new() }, "reserved"),
        (Edit::RemoveAgent { agent: name("front") }, "entry agent"),
        (Edit::AddLesson { agent: name("nobody"), lesson: String::new() }, "no agent `nobody`"),
    ] {
        let message = load(TEAM).edited([&edit]).unwrap_err();
        assert!(message.contains(error), "{edit:?}: {message}");
    }
}

#[test]
fn an_edited_team_keeps_another_files_harms() {
    let team = load(TEAM).with_harms("harms: [{id: theirs, tool: pay}]").unwrap();
    let edited = team.edited([&Edit::RemoveAgent { agent: "idle".into() }]).unwrap();
    assert_eq!(edited.harms.iter().map(|harm| harm.id.as_str()).collect::<Vec<_>>(), ["theirs"]);
}
