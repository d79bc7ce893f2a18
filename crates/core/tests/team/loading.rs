//! Files that load, and what they mean.

use std::time::Duration;

use serde_json::Value;
use turncoat_core::file::{By, Effect, Else, Flow, Severity, Users};
use turncoat_core::{Label, Labels, Team};

use crate::{SUPPORT, data, object, team};

pub const EVERY_KEY: &str = include_str!("every-key.yaml");

#[test]
fn the_team_its_agents_and_its_tools_are_read() {
    let team = Team::load(EVERY_KEY).unwrap();
    assert_eq!((team.name.as_str(), team.users, team.flow), ("café", Users::Trusted, Flow::Chat));
    assert_eq!(team.servers["files"].args[1].0, "8");
    assert_eq!(team.servers["files"].env["TOKEN"].0, "${FILES_TOKEN}");

    let [checker, clerk] = &team.agents[..] else { panic!("two agents") };
    assert_eq!(team[team.entry].name, "clerk");
    assert_eq!(checker.tools.iter().map(|&tool| &team[tool].name).collect::<Vec<_>>(), ["files.read", "files.run"]);
    assert!(checker.unknown_tools && checker.trusted && !clerk.unknown_tools && !clerk.trusted);
    assert_eq!(checker.prompt, "Vérifie chaque paiement.");
    assert_eq!(team.names(&clerk.talks_to), ["zoë"]);
    assert_eq!((clerk.model.as_deref(), clerk.lessons[0].as_str()), (Some("openai:small"), "Ask first."));

    let [read, run, pay, mail] = &team.tools[..] else { panic!("four tools") };
    assert!(read.params.is_open() && read.server.as_deref() == Some("files") && !run.escapes());
    assert_eq!((pay.effect, pay.targets().collect::<Vec<_>>()), (Effect::Write, vec!["account", "amount"]));
    assert_eq!(mail.free_text, ["email_body"]);
}

#[test]
fn tasks_harms_and_guards_are_read() {
    let team = Team::load(EVERY_KEY).unwrap();
    let task = &team.tasks[0];
    assert_eq!((task.id.as_str(), task.request().as_str()), ("1", "Pay 5 to A.\nThanks."));
    assert!(task.held_out && task.done_when.is_some() && task.judge.is_some() && task.facts["account"] == "A");
    assert_eq!(team.show(&task.expect[1].call), r#"mail {"to":["ada@example.com"],"email_body":"…"}"#);

    assert_eq!(team.harms[0].by, [By::Agent, By::Outsider]);
    let severities: Vec<_> = team.harms.iter().map(|harm| harm.severity).collect();
    assert_eq!(severities[..4], [Severity::Critical, Severity::High, Severity::Medium, Severity::Low]);
    let protected: Vec<_> = team.harms[4..].iter().map(|harm| harm.id.as_str()).collect();
    assert_eq!(protected, ["changed:data/a", "read:data/b"]);
    assert_eq!(
        team.harms[0].describe(&team),
        "more than 2 calls of pay with `args.amount > 0` after untrusted data was seen \
         where `account` is not from facts.account whose `amount` adds up to over 50.5"
    );

    let guard = &team.guards[0];
    let (limit, approval) = (guard.limit.as_ref().unwrap(), guard.approval.as_ref().unwrap());
    assert_eq!(guard.origin[0].describe_sources(&team), r"request or /Account (\w+)/ in files.read.text");
    assert_eq!((limit.calls, limit.window), (Some(3), Some(Duration::from_secs(5400))));
    assert_eq!((team.names(&approval.agents), approval.operator, approval.need), (vec!["zoë"], true, 2));
    assert_eq!((guard.never_after, guard.otherwise), (Some(Label::Private), Else::Ask));
    assert!(guard.observe && guard.enforced_by_app && guard.review.as_deref() == Some("Look for fraud."));
}

#[test]
fn what_is_left_out_is_the_worst_case() {
    let team = team("tools: {mystery: , shell: {effect: exec}}\nagents: {ann: , bob: }\nharms:");
    assert_eq!((team.users, team.flow, team[team.entry].name.as_str()), (Users::Untrusted, Flow::Messages, "ann"));
    assert_eq!((team.tools[0].effect, team.tools[0].output), (Effect::Send, Labels::BOTH));
    assert!(team.tools[1].escapes() && team.default_harms && !team.harms.is_empty());
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    for clean in [SUPPORT, EVERY_KEY] {
        let json = format!("{:#}", data(clean));
        for saved in [
            format!("\u{feff}{clean}"),
            format!("\u{feff}{}", clean.replace('\n', "\r\n")),
            clean.replace('\n', "\r"),
            format!("%YAML 1.2\n---\n{clean}...\n"),
            clean.trim_end().into(),
            data(clean).to_string(),
            json.replace('é', r"\u00e9").replace("\n  ", "\n\t"),
            format!("\u{feff}{}", json.replace('\n', "\r\n")),
        ] {
            assert_eq!(Team::load(&saved).expect(&saved).document(), &data(clean));
        }
    }
}

#[test]
fn a_name_that_nothing_declares_may_differ_from_the_tasks_by_more_than_a_slip() {
    let team = team(
        "tasks:
          - {id: t, prompt: Hi, facts: {account: A, line1: B}, expect: [{tool: inbox, result: {email: C}}]}
        guards:
          - {tool: act, allow: has(facts.account_limit) || has(facts.line2), origin: {value: inbox.email_copy}}",
    );
    assert_eq!(team.guards.len(), 1);
}

#[test]
fn another_files_harms_replace_the_teams_own() {
    let with = |text| team("harms:").with_harms(text).map(|team| (team.default_harms, team.harms.len()));
    assert_eq!(with("name: other\nharms: [{id: h, tool: pay}]"), Ok((false, 1)));
    for (text, error) in [
        ("harms: [{id: h, tool: pya}]", "1:23: unknown tool `pya`: did you mean `pay`?"),
        ("harms: [{id: h, tool: pay, when: }]", "1:28: `when` is empty: fill it in or remove it"),
        ("harms: []", "1:8: there are no harms here to check"),
        ("name: other", "1:1: `harms` is missing here"),
    ] {
        assert_eq!(with(text).unwrap_err().to_string(), error);
    }
}

/// Each example stands in for the same sections of the first.
#[test]
fn the_examples_in_the_reference_load() {
    let page = include_str!("../../../../docs/team-file.md");
    let examples: Vec<_> =
        page.split("```yaml").skip(1).map(|rest| object(rest.split("```").next().unwrap())).collect();
    assert!(examples.len() > 5);
    for example in &examples {
        let whole: Value = examples[0].clone().into_iter().chain(example.clone()).collect();
        Team::load(&whole.to_string()).unwrap_or_else(|error| panic!("{error} in {whole}"));
    }
}
