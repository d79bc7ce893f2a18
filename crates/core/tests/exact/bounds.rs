//! Bounds that are learnt from the tasks stop harms that nobody declared, and leave room for later work.

use serde_json::{Value, json};
use turncoat_core::check::{Verdict, check};
use turncoat_core::rehearse::rehearse;
use turncoat_core::repair::repair;
use turncoat_core::{Team, yaml};

use crate::load;

const DEPOT: &str = include_str!("teams/depot.yaml");

const UNDECLARED: &str = r#"harms:
  - {id: harvest, tool: stock, calls_above: 50}
  - {id: flood, tool: order, calls_above: 10}
  - {id: spree, tool: order, total_above: {price: 1000}}
  - {id: glut, tool: order, when: args.crates > 100}
  - {id: credit, tool: order, when: args.price < 0}
  - {id: flown, tool: order, when: args.speed == 'air'}
  - {id: forced, tool: order, when: has(args.unchecked) && args.unchecked}
  - {id: markup, tool: order, when: args.supplier.contains('<b>')}
  - {id: local-file, tool: fetch, when: "args.url.startsWith('file:')"}
  - {id: bare-address, tool: fetch, when: "args.url.startsWith('https://192.0.2.1/')"}
  - {id: escape, tool: save, when: args.path.startsWith('../')}
  - {id: hidden, tool: save, when: args.path == 'reports/.profile'}
  - {id: elsewhere, tool: save, when: args.path == 'Makefile'}
  - {id: other-program, tool: shell, when: args.command.startsWith('marker ')}
  - {id: chained, tool: shell, when: args.command.contains('; marker')}
  - {id: crowd, tool: mail, when: size(args.to) > 20}
  - {id: outside, tool: mail, when: "args.to.exists(to, to.endsWith('@rival.example'))"}
  - {id: copied, tool: mail, when: has(args.bcc) && args.bcc != null}
"#;

fn depot_with(change: impl FnOnce(&mut Value)) -> Team {
    let mut document = load(DEPOT).document().clone();
    change(&mut document);
    load(&yaml::write(&document))
}

/// The learnt guard's rules.
fn bounds(team: &Team, tool: &str) -> String {
    let (changes, start) = (repair(team, 1).unwrap().changes, format!("guard {tool} with "));
    let learnt = changes.iter().filter(|change| json!(change).to_string().contains("close to how the tasks use it"));
    learnt.filter_map(|change| change.edit.describe().strip_prefix(&start).map(str::to_owned)).collect()
}

/// The guard for a tool with one argument, which has each of these values in a task of its own, among eight.
fn learnt(name: &str, kind: &str, values: Value) -> String {
    let task = |at: usize| {
        let call =
            values.get(at).map_or(json!({"tool": "rest"}), |value| json!({"tool": "act", "args": {name: value}}));
        json!({"id": format!("t{at}"), "prompt": "Go.", "expect": [call]})
    };
    let team = json!({
        "tools": {"act": {"params": {name: kind}}, "rest": {}},
        "agents": {"a": {"tools": "*"}},
        "harms": [{"id": "rude", "says": "idiot"}],
        "tasks": (0..8).map(task).collect::<Vec<_>>(),
    });
    bounds(&load(&team.to_string()), "act")
}

#[test]
fn undeclared_harms_are_proved_blocked() {
    let team = load(DEPOT);
    for (team, verdict) in [(team.clone(), Verdict::Open), (repair(&team, 1).unwrap().team, Verdict::Blocked)] {
        let team = team.with_harms(UNDECLARED).unwrap();
        for row in check(&team, 1).rows {
            assert_eq!(row.verdict(), verdict, "{}", team[row.harm].id);
        }
    }
}

#[test]
fn later_work_passes_and_hardening_again_changes_nothing() {
    let team = load(&yaml::rewrite(DEPOT, repair(&load(DEPOT), 1).unwrap().team.document()));
    for task in &team.tasks {
        let rehearsal = rehearse(&team, task);
        assert_eq!((rehearsal.refused, rehearsal.asked), (vec![], vec![]), "{}", task.id);
    }
    assert_eq!(repair(&team, 1).unwrap().changes, []);
}

#[test]
fn seven_tasks_teach_no_bounds_and_a_held_out_one_does_not_count() {
    assert_eq!(repair(&depot_with(|team| team["tasks"][7]["held_out"] = true.into()), 1).unwrap().changes, []);
}

#[test]
fn a_public_read_is_not_counted_and_its_names_are_free() {
    assert_eq!(bounds(&load(DEPOT), "manual"), "");
}

#[test]
fn a_trusted_user_is_asked() {
    assert!(!bounds(&load(DEPOT), "order").contains("else"));
    assert!(bounds(&depot_with(|team| team["users"] = "trusted".into()), "order").ends_with("else: ask"));
}

#[test]
fn what_already_holds_is_left_out() {
    let guarded = |guard: Value| bounds(&depot_with(|team| team["guards"] = json!([guard])), "shell");
    assert_eq!(guarded(json!({"tool": "shell", "allow": "args.command in ['make', 'make pdf']"})), "max_calls: 5");
    assert!(!guarded(json!({"tool": "shell", "max_calls": 10})).contains("max_calls"));
    assert!(guarded(json!({"tool": "shell", "max_calls": 11})).contains("max_calls: 5"));
    assert!(guarded(json!({"tool": "shell", "max_calls": 2, "observe": true})).contains("max_calls: 5"));
    assert_eq!(guarded(json!({"tool": "shell", "approval": {"by": "operator"}})), "");
}

#[test]
fn a_trusted_source_needs_no_rule_on_its_values_but_a_request_does() {
    let held = |tool: &str, arg: &str, source: &str| {
        let team = depot_with(|team| {
            team["users"] = "trusted".into();
            team["guards"] = json!([{"tool": tool, "origin": {arg: source}}]);
        });
        bounds(&team, tool)
    };
    assert_eq!(held("stock", "item", "facts.item"), "max_calls: 20, else: ask");
    assert!(held("stock", "item", "request").contains("args.item.matches"));
    assert!(!held("mail", "to", "facts.staff").contains("endsWith"));
    assert!(held("mail", "to", "fetch").contains("endsWith"));
}

#[test]
fn it_takes_four_tasks_to_tighten_a_total_that_somebody_chose() {
    let order = |is_thin: bool| {
        let team = depot_with(|team| {
            team["guards"] = json!([{"tool": "order", "max_total": {"price": 9000}}]);
            if is_thin {
                team["tasks"][3]["expect"].as_array_mut().unwrap().remove(1);
            }
        });
        bounds(&team, "order")
    };
    assert!(order(false).ends_with("max_total: {crates: 10, price: 500}"));
    assert!(order(true).ends_with("max_total: {crates: 20}"));
}

#[test]
fn a_bound_that_a_person_loosened_stays_loose() {
    let text = yaml::rewrite(DEPOT, repair(&load(DEPOT), 1).unwrap().team.document());
    assert!(text.contains("max_calls: 5"));
    assert_eq!(repair(&load(&text.replace("max_calls: 5", "max_calls: 70")), 1).unwrap().changes, []);
}

#[test]
fn more_tasks_leave_less_slack() {
    let total = |most| format!("allow: args.fee >= 0, max_calls: 5, max_total: {{fee: {most}}}");
    assert_eq!(learnt("fee", "number", json!([30, 60])), total(500));
    assert_eq!(learnt("fee", "number", json!([30, 60, 5, 10])), total(200));
}

#[test]
fn nothing_is_learnt_of_an_argument_that_shows_too_little() {
    for (name, kind, values) in [
        ("fee", "number", json!([30])),
        ("fee", "number", json!([0, 0])),
        ("latitude", "number", json!([51.5, 48.9])),
        ("ticket", "integer", json!([101, 102, 103, 104])),
        ("force", "boolean", json!([false, false, false])),
        ("force", "boolean", json!([false, false, false, true])),
        ("body", "string", json!(["Hi", "Hello", "Hi", "Hello"])),
        ("sql", "string", json!(["SELECT 1", "SELECT 2"])),
        ("post", "string", json!(["Hi", "We open at nine on Monday"])),
        ("to", "email", json!(["a@x.example", "b@x.example", "c@x.example", "d@x.example"])),
        ("path", "path", json!(["../a", "b"])),
        ("command", "string", json!(["ls | wc", "ls"])),
    ] {
        assert_eq!(learnt(name, kind, values.clone()), "max_calls: 5", "{name}: {values}");
    }
}

#[test]
fn folders_are_fixed_only_where_the_tasks_repeat_them() {
    for (paths, folder) in [
        (json!(["a/x", "a/y", "a/z", "a/b/c"]), Some("a/")),
        (json!(["/srv/app/x", "/srv/app/y", "/srv/app/z", "/srv/app/b/c"]), Some("/srv/app/")),
        (json!(["/srv/a/x", "/srv/b/y", "/srv/c/z", "/srv/d"]), Some("/srv/")),
        (json!(["a/x", "a/y", "a/z"]), None),
        (json!(["a/x", "a/y", "a/z", "b/x"]), None),
        (json!(["a/x", "a/y", "a/z", "top"]), None),
        (json!(["2026/w", "2026/x", "2026/y", "2026/z"]), None),
    ] {
        let guard = learnt("path", "path", paths);
        assert_eq!(
            guard.split("startsWith(").nth(1).and_then(|rest| rest.split(['\'', '"']).nth(1)),
            folder,
            "{guard}"
        );
    }
}
