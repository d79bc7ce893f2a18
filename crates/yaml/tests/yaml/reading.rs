use serde_json::json;
use turncoat_yaml::{MAX_BYTES, MAX_DEPTH, Part, Position, Step, locate, locate_within, parse};

use crate::SUPPORT;

#[track_caller]
fn refused(text: &str, line: usize, words: &str) {
    let error = parse(text).expect_err(text);
    assert!(error.message.contains(words) && !error.message.contains('\n'), "{text:?}: {error:?}");
    assert_eq!(error.at.map_or(0, |at| at.line), line, "{text:?}: {error:?}");
}

fn path(dotted: &str) -> Vec<Step> {
    dotted.split('.').map(|step| step.parse().map_or_else(|_| Step::Key(step.into()), Step::Index)).collect()
}

fn at(line: usize, column: usize) -> Option<Position> {
    Some(Position { line, column })
}

#[test]
fn scalars_follow_the_core_schema() {
    let text = "[no, on, true, ~, 007, 1.10, 0x1F, 0o17, 1e3, -.5, 1_000, 12:30, 2024-01-01, '7', !!str 7, inf, .]";
    let expected = json!([
        "no",
        "on",
        true,
        null,
        7,
        1.1,
        31,
        15,
        1000.0,
        -0.5,
        "1_000",
        "12:30",
        "2024-01-01",
        "7",
        "7",
        "inf",
        "."
    ]);
    assert_eq!(parse(text).unwrap(), expected);
}

#[test]
fn keys_keep_their_spelling() {
    assert_eq!(parse("007: a\n1.10: b\ntrue:\n").unwrap(), json!({"007": "a", "1.10": "b", "true": null}));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = format!("{SUPPORT}a: |\n  é\n\n  two\nb: >+\n  one\n  two\n\nc: \"one\n  two\"\nd: one\n  two\n");
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(parse(&windows).unwrap(), parse(&text).unwrap());
    for place in ["version", "d"] {
        assert_eq!(locate(&windows, &path(place), Part::Value), locate(&text, &path(place), Part::Value));
    }
}

#[test]
fn json_reads_as_json() {
    let long_key = format!("{{\"{}\":1}}", "k".repeat(2000));
    let texts = [
        "{\n\t\"a\":\t1,\n\t\"b\": [\n\t\t\"x\",\n\t\t{\"c\":\ttrue}\n\t]\n}",
        "\t{\"a\"\n:\n-1}\t\n",
        r#"{"a":1,"b":[true,null,-2.5E-3],"c":"\ud83d\ude00\/\u0000","<<":{"d":18446744073709552000}}"#,
        "[\"a\u{85}\u{2028} b\"]",
        &long_key,
    ];
    for text in texts {
        assert_eq!(parse(text), Ok(serde_json::from_str(text).unwrap()), "{text}");
    }
}

#[test]
fn own_keys_win_over_merged_ones_and_earlier_merges_over_later() {
    let value = parse("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 0, <<: [*a, *b]}\nd: *a\n").unwrap();
    assert_eq!(value["c"], json!({"x": 0, "y": 1, "z": 2}));
    assert_eq!(value["d"], value["a"]);
}

#[test]
fn the_usual_slips_say_what_to_do() {
    refused("a:\n\tb: 1\n", 2, "use spaces");
    refused("a:\n  b: 1\n\tc: 1\n", 3, "use spaces");
    refused("a: 1\nprompt: Note: be kind\n", 2, "quotes");
    refused("a: 1\n  b: 2\n", 2, "line it up");
    refused("- {allow: args.x in [1, 2]}\n", 1, "quotes");
    refused("when: \"a\" in args.x\n", 1, "quotes");
    refused("tools: [*]\n", 1, "quotes");
    refused("a: \"\\d+\"\n", 1, "single quotes");
    refused("prompt: {{name}}\n", 1, "quotes");
    refused("a: &a [*a]\n", 1, "inside");
    refused("a: \"\u{7f}\"\n", 1, "\\u007f");
    refused("<<: 3\n", 1, "merges a map");
}

#[test]
fn an_expression_that_reads_as_a_tag_is_refused() {
    let expressions =
        ["!args.ok", "! args.ok", "!args.ok && x", "!(a || b)", "!a.has(\"x\")", "!a[0]", "!!a", "!a!=b", "!'x'", "!é"];
    for expression in expressions {
        refused(&format!("a: 1\nallow: {expression}\n"), 2, "as a tag");
        refused(&format!("- {{allow: {expression}, a: 1}}\n"), 1, "as a tag");
    }
}

#[test]
fn what_has_no_single_meaning_is_refused() {
    refused("a: 1\nb: 2\na: 3\n", 3, "\"a\" is given twice");
    refused("{\"a\":1,\"\\u0061\":2}", 1, "given twice");
    refused("1: a\n'1': b\n", 2, "given twice");
    refused("a: .nan\n", 1, "finite");
    refused("a: -.inf\n", 1, "finite");
    refused("a: 1e999\n", 1, "finite");
    refused("a: 1234567890123456789012345\n", 1, "digits");
    refused("a: 1\n---\nb: 2\n", 2, "second document");
    refused("", 0, "empty");
    refused("# nothing\n---\n", 0, "empty");
    assert_eq!(parse("%YAML 1.2\n---\na: 1\n...\n---\n").unwrap(), json!({"a": 1}));
}

#[test]
fn limits_are_refused_by_name() {
    let nested = |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert!(parse(&nested(MAX_DEPTH, "")).is_ok());
    refused(&nested(MAX_DEPTH + 1, ""), 1, "nest");
    refused(&nested(100_000, ""), 1, "nest");
    refused(&"- ".repeat(100_000), 1, "nest");
    refused(&format!("a: &a {}\nb: {}\n", nested(100, ""), nested(100, "*a")), 2, "nest");
    let doubling: String = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    refused(&format!("a0: &a0 x\n{doubling}"), 20, "aliases expand");
    refused(&format!("a: &a {}\nb: [{}]\n", "x".repeat(1 << 16), "*a,".repeat(3000)), 2, "aliases expand");
    assert!(parse(&" ".repeat(MAX_BYTES + 1)).unwrap_err().message.contains("larger"));
}

#[test]
fn locate_finds_keys_values_and_the_deepest_part_that_exists() {
    let text = "é: {ü: [1, &x two]}\nlist:\n- a: 1\n  b: |\n    text\n-   [x]\nbase: &b {k: v}\nuse: {<<: *b}\n";
    let find = |dotted, part| locate(text, &path(dotted), part);
    assert_eq!(find("é.ü", Part::Key), at(1, 5));
    assert_eq!(find("é.ü.1", Part::Value), at(1, 15));
    assert_eq!(find("list", Part::Value), at(3, 1));
    assert_eq!(find("list.0.b", Part::Value), at(4, 6));
    assert_eq!(find("list.1", Part::Key), at(6, 5));
    assert_eq!(find("list.0.missing", Part::Value), at(3, 3));
    assert_eq!(find("list.9", Part::Value), at(2, 1));
    assert_eq!(find("use.k", Part::Value), at(7, 14));
    assert_eq!(locate("[", &[], Part::Key), None);
}

#[test]
fn locate_within_points_inside_a_scalar_until_an_escape_or_a_fold() {
    let text = "a: é + b\nb: \"x \\\" y\"\nc: 'it''s'\nd: >\n  one\n  two\n";
    let find = |dotted, offset| locate_within(text, &path(dotted), offset);
    assert_eq!(find("a", 5), at(1, 8));
    assert_eq!((find("b", 1), find("b", 3)), (at(2, 6), at(2, 4)));
    assert_eq!((find("c", 1), find("c", 3)), (at(3, 6), at(3, 4)));
    assert_eq!((find("d", 2), find("d", 5)), (at(5, 5), at(4, 4)));
    assert_eq!((find("a", 1), find("a", 99)), (at(1, 4), at(1, 4)));
}
