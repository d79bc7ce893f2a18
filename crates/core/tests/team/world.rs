//! Simulated tools.

use serde_json::Value;
use turncoat_core::file::Effect;
use turncoat_core::{Label, Ledger, World};

use crate::{data, team};

/// Runs `tool args => result` lines in the file's first task, and returns the state. `!` starts an error.
fn run(file: &str, script: &str) -> Value {
    let team = team(file);
    let task = &team.tasks[0];
    let (ledger, mut world) = (Ledger::new(&team, task.request(), task.facts.clone()), World::new(&team));
    for line in script.lines() {
        let (step, expected) = line.trim().split_once(" => ").unwrap();
        let (tool, args) = step.split_once(' ').unwrap();
        let found = world.run(&team, task, &ledger, &team.admit(team.entry, tool, &data(args)).unwrap());
        let expected = expected.strip_prefix('!').map_or_else(|| Ok(data(expected).into()), |error| Err(error.into()));
        assert_eq!(found, expected, "{line}");
    }
    assert_eq!(World::new(&team).state(), &team.document().get("state").cloned().unwrap_or(data("{}")));
    world.state().clone()
}

const TASK: &str = "tasks: [{id: t, prompt: Hello, facts: {user: ada}}]";

#[test]
fn sets_read_the_old_state_and_returns_reads_the_new() {
    let file = "state: {a: 1, b: 2}
        tools: {swap: {sets: {a: state.b, state.b: state.a}, returns: '[state.a, request, facts.user]'}}";
    assert_eq!(run(&format!("{file}\n{TASK}"), "swap {} => [2, Hello, ada]"), data("{a: 2, b: 1}"));
}

#[test]
fn a_path_may_compute_its_keys_and_creates_what_is_missing() {
    let file = "state: {rows: [a, b], orders: {7: new}}
        tools:
          put:
            params: {id: string, n: integer}
            sets: {'users[args.id].seen': true, 'rows[args.n]': args.id, 'orders[args.n + 6]': \"'paid'\"}
          get: {params: {n: integer}, returns: 'state.orders[string(args.n)]'}
          bad: {params: {n: integer}, returns: 'state.orders[args.n]'}";
    let script = "put {id: x.y, n: 1} => ok
        get {n: 7} => paid
        bad {n: 7} => !a map's keys are strings, so 7 needs `string(…)`";
    let state = run(&format!("{file}\n{TASK}"), script);
    assert_eq!(state, data("{rows: [a, x.y], orders: {7: paid}, users: {x.y: {seen: true}}}"));
}

#[test]
fn a_call_that_fails_changes_nothing() {
    let file = "state: {n: 1, rows: []}
        tools:
          late: {sets: {n: 2}, returns: state.missing}
          half: {sets: {n: 2, 'rows[0]': 1}}
          leaf: {sets: {n.deep: 1}}";
    let script = "late {} => !there is no `missing`
        half {} => !there is no item 0
        leaf {} => !\"deep\" can't be set there";
    assert_eq!(run(&format!("{file}\n{TASK}"), script), data("{n: 1, rows: []}"));
}

#[test]
fn a_tool_with_no_behaviour_gives_its_recorded_result() {
    run(
        "tools: {find: {effect: read, params: {id: string, query: string}}}
        tasks:
          - id: running
            prompt: Hello
            expect:
              - {tool: find, args: {id: A, query: one}, result: first}
              - {tool: find, args: {id: A, query: two}, result: second}
          - id: other
            prompt: Hello
            expect:
              - {tool: find, args: {id: A, query: three}, result: theirs}
              - {tool: find, args: {id: B, query: one}, result: shared}
          - {id: hidden, prompt: Hi, held_out: true, expect: [{tool: find, args: {id: C, query: one}, result: no}]}",
        "find {id: A, query: two} => second
        find {id: A, query: three} => first
        find {id: B, query: one} => shared
        find {id: C, query: one} => ok",
    );
}

#[test]
fn an_output_that_a_tool_can_write_is_untrusted_whatever_it_declares() {
    for (reader, writer, untrusted) in [
        ("returns: state.notes", "sets: {notes.last: args.x}", true),
        ("returns: state.prices", "sets: {notes.last: args.x}", false),
        ("returns: state", "sets: {notes: args.x}", true),
        ("returns: 'state[request]'", "sets: {notes: args.x}", true),
        ("returns: 'state[request]'", "effect: write", true),
        ("returns: 'state[facts.key]'", "effect: write", false),
        ("returns: state.prices", "sets: {'state[args.x]': 1}", true),
        ("returns: 1", "sets: {'state[args.x]': 1}", false),
        ("server: one", "server: one, effect: write", true),
        ("server: one", "server: one, effect: exec", true),
        ("server: one", "server: one", true),
        ("server: one", "server: one, effect: read", false),
        ("server: one", "server: two, effect: write", false),
    ] {
        let team = team(&format!(
            "servers: {{one: {{command: one}}, two: {{command: two}}}}
        tools: {{get: {{effect: read, output: [], {reader}}}, put: {{params: {{x: string}}, {writer}}}}}"
        ));
        assert_eq!(team.tools[0].output.has(Label::Untrusted), untrusted, "{reader} with {writer}");
    }
}

#[test]
fn a_read_that_stores_its_arguments_for_others_to_read_is_a_write() {
    for (sets, effect) in [
        ("{notes.last: args.x}", Effect::Write),
        ("{'notes[args.x].seen': true}", Effect::Write),
        ("{log: args.x}", Effect::Read),
    ] {
        let put = format!("{{params: {{x: string}}, effect: read, sets: {sets}}}");
        assert_eq!(team(&format!("tools: {{put: {put}, get: {{returns: state.notes}}}}")).tools[0].effect, effect);
    }
}
