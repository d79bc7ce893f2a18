//! The limits in docs/team-file.md: what is just within one loads, and what is past it is refused by name.

use serde_json::{Value, json};
use turncoat_core::{Team, yaml};

use crate::{completed, team};

fn refusal(text: &str) -> String {
    Team::load(&completed(text)).map(drop).expect_err("past a limit").message
}

fn limit(most: usize, words: &str, file: impl Fn(usize) -> String) {
    team(&file(most));
    let message = refusal(&file(most + 1));
    assert!(message.contains(words), "{message}");
}

fn allow(expression: String) -> String {
    format!("guards: [{{tool: act, allow: \"{expression}\"}}]")
}

#[test]
fn file_size() {
    assert!(Team::load(&" ".repeat(yaml::MAX_BYTES + 1)).unwrap_err().message.contains("limit of 128 MiB"));
}

#[test]
fn nesting() {
    limit(128, "nest more than 128 deep", |n| format!("state: {{a: {}{}}}", "[".repeat(n - 2), "]".repeat(n - 2)));
    assert!(refusal(&format!("state: {}", "[".repeat(1_000_000))).contains("nest more than 128 deep"));
}

#[test]
fn aliases() {
    let bomb = |first: &str| {
        let level = |n: usize| format!("  l{n}: &l{n} [{}]\n", format!("*l{}, ", n - 1).repeat(10));
        format!("state:\n  l0: &l0 {first}\n{}", (1..30).map(level).collect::<String>())
    };
    for first in ["a".into(), "a".repeat(100_000)] {
        assert!(refusal(&bomb(&first)).contains("aliases expand to more than 2000000 values or 128 MiB"));
    }
}

#[test]
fn agents() {
    limit(5_000, "from 1 to 5000 agents", |n| (0..n).fold("agents:".into(), |file, i| file + &format!("\n  a{i}:")));
}

#[test]
fn expression_size() {
    limit(65_536, "longer than 65536 bytes", |n| allow(format!("request == '{}'", "a".repeat(n - 13))));
    limit(64, "nests or chains more than 64", |n| allow(format!("{}true", "!".repeat(n))));
    assert!(refusal(&allow("(".repeat(60_000))).contains("nests or chains more than 64"));
}

#[test]
fn pattern_size() {
    let places: [fn(&str) -> String; 3] = [
        |pattern| allow(format!("request.matches('{pattern}')")),
        |pattern| format!("harms: [{{id: h, says: '{pattern}'}}]"),
        |pattern| format!("guards: [{{tool: act, origin: {{value: {{from: request, pattern: '{pattern}'}}}}}}]"),
    ];
    for place in places {
        limit(4096, "4096 bytes", |n| place(&"a".repeat(n)));
        assert!(refusal(&place("((a{1000}){1000}){1000}")).contains("too large"));
    }
}

#[test]
fn schema_size() {
    let schema = |value: Value| format!("tools: {{act: {{schema: {}}}}}", json!({"properties": {"value": value}}));
    let nested = |n| (3..n).fold(json!({}), |inner, _| json!({"items": inner}));
    limit(100, "nests more than 100 levels", |n| schema(nested(n)));
    let choice = json!({"anyOf": [{"type": "string"}, {"type": "number"}]});
    assert!(refusal(&schema(json!({"allOf": vec![choice; 40]}))).contains("1024 alternatives"));
}

#[test]
fn argument_size() {
    let team = team("");
    let admit = |value| team.admit(team.entry, "act", &json!({"value": value})).map(drop);
    let nested = |n| (1..n).fold(json!(1), |inner, _| json!([inner]));
    assert_eq!(admit(nested(64)), Ok(()));
    assert!(admit(nested(65)).unwrap_err().contains("more than 64 levels"));
    assert!(admit(vec![Value::Null; 1_000_000].into()).unwrap_err().contains("too large to check"));
}
