use serde_json::json;
use turncoat_yaml::{parse, rewrite, write};

use crate::SUPPORT;

/// Given only the value of `after`, the rewrite must arrive at its very text, with either kind of line end.
#[track_caller]
fn becomes(before: &str, after: &str) {
    let new = parse(after).unwrap();
    assert_eq!(rewrite(before, &new), after);
    if before.contains('\n') {
        let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(rewrite(&windows(before), &new), windows(after));
    }
}

#[test]
fn an_equal_value_gives_the_same_bytes() {
    becomes(SUPPORT, SUPPORT);
}

#[test]
fn flow_collections_gain_and_lose_entries() {
    for after in ["[b, c]", "[a, c]", "[a]", "[]", "[z, a, b, c]", "[a, b, c, d]", "[a, x, c]", "[b, d]"] {
        becomes("tools: [a, b, c]  # why\n", &format!("tools: {after}  # why\n"));
    }
    becomes("- { a: 1, b: 2 }\n", "- { a: 1 }\n");
    becomes("- {a: 1}\n", "- {a: 1, b: \"x, y\"}\n");
    becomes("a: ['x']\n", "a: ['x', 'y']\n");
    becomes("a: [\n  x, # 1\n  y # 2\n]\n", "a: [\n  x, # 1\n  y, # 2\n  z\n]\n");
    becomes("a: [\n  x, # 1\n  y # 2\n]\n", "a: [\n  x # 1\n]\n");
    becomes("a: [\n  x,\n]\n", "a: [\n  x,\n  y,\n]\n");
}

#[test]
fn block_lists_keep_the_comments_of_the_elements_that_stay() {
    let before = "t: # list\n- a # 1\n- b # 2\n# about c\n- c # 3\nu: 1\n";
    becomes(before, "t: # list\n- b # 2\n# about c\n- c # 3\nu: 1\n");
    becomes(before, "t: # list\n- a # 1\n- x\n- b # 2\n# about c\n- c # 3\n- d\nu: 1\n");
    becomes(before, "t: [] # list\n# about c\nu: 1\n");
    becomes("- {id: a, n: 1} # 1\n- {id: b, n: 1} # 2\n", "- {id: b, n: 2} # 2\n");
    becomes("- a: 1\n  b: 2\n", "- b: 2\n");
}

#[test]
fn a_new_guard_looks_like_its_neighbours_if_it_fits() {
    let short = "  - {tool: send_email, origin: {to: [lookup_customer.email]}, because: Mail goes to customers.}\n";
    let long = format!("  - tool: refund\n    max_total: {{amount: 1000}}\n    because: {}end.\n", "word ".repeat(18));
    becomes(SUPPORT, &format!("{SUPPORT}{short}{long}"));
    let block = "guards:\n    - tool: a\n      allow: x\n";
    becomes(block, &format!("{block}    - tool: b\n      allow: \"!y\"\n      agents: [c]\n"));
    becomes("guards: [] # none\n", "guards: # none\n  - {tool: a}\n");
    becomes("guards:\nb: 1\n", "guards:\n  - {tool: a}\nb: 1\n");
}

#[test]
fn map_entries_come_and_go_with_their_blank_lines() {
    becomes("a:\n    b: 1\n    # more\n", "a:\n    b: 1\n    # more\n\nguards:\n    - {tool: a}\n");
    becomes("a: 1", "a: 1\n\nb: 2");
    let agent = "  closer:\n    prompt: Close accounts.\n    tools: [close_account]\n  mailer:\n";
    becomes(SUPPORT, &SUPPORT.replace("  mailer:\n", agent));
    let spaced = "m:\n  a: 1\n\n  b: 2\n\n  c: 3\n\nz: 1\n";
    becomes(spaced, "m:\n  b: 2\n\n  c: 3\n\nz: 1\n");
    becomes(spaced, "m:\n  a: 1\n\n  c: 3\n\nz: 1\n");
    becomes(spaced, "m:\n  a: 1\n\n  b: 2\n\n  c: 3\n\n  d: 4\n");
}

#[test]
fn a_replaced_scalar_keeps_its_quotes_and_comment() {
    becomes("a:   'x' # c\nb: \"y\"\n", "a:   'it''s' # c\nb: \"z\"\n");
    becomes("p: short # c\nq: 1\n", "p: | # c\n  one\n\n  two\nq: 1\n");
    becomes("p: |- # c\n  one\n  two\n\n# d\nq: 1\n", "p: |- # c\n  three\n\n# d\nq: 1\n");
    becomes("p: x\n", &format!("p: >-\n  {}word\n  last\n", "word ".repeat(22)));
    becomes("p: x\n    # not text\n", "p: \"one\\ntwo\"\n    # not text\n");
    becomes("m:\n  p: |+\n    x\n\nq: 1\n", "m:\n  p: |+\n    x\n\n  r: 2\nq: 1\n");
}

#[test]
fn a_change_to_a_shared_value_stays_in_its_place() {
    let before = "a: &t [x, y] # 1\nb: *t # 2\n";
    becomes(before, "a: &t [x] # 1\nb: [x, y] # 2\n");
    becomes(before, "a: &t [x, y] # 1\nb: [y] # 2\n");
    becomes(before, "b: [x, y] # 2\n");
    let merged = "a: &a {x: 1, y: 2}\nb:\n  <<: *a\n  z: 3\n";
    becomes(merged, "a: &a {x: 1, y: 2}\nb:\n  <<: *a\n  x: 5\n  z: 3\n");
    becomes(merged, "a: &a {x: 1, y: 2}\nb:\n  y: 2\n  z: 3\n");
    becomes(merged, "a: &a {x: 0, y: 2}\nb:\n  x: 1\n  y: 2\n  z: 3\n");
}

#[test]
fn json_keeps_its_layout() {
    becomes(r#"{"a":["x"],"b":1}"#, r#"{"a":["x","y"],"c":{"d":[1,2]}}"#);
    becomes("{\n\t\"a\": []\n}\n", "{\n\t\"a\": [\n\t\t\"x\"\n\t],\n\t\"b\": {\n\t\t\"c\": 1\n\t}\n}\n");
}

#[test]
fn rare_syntax_costs_only_the_part_that_holds_it() {
    becomes("# 1\na: [k: v, z] # 2\nb: 1 # 3\n", "# 1\na: [{k: v, n: 1}, z] # 2\nb: 2 # 3\n");
    becomes("a: # 1\n  ? k\n  : v\n  l: w\nb: 1 # 2\n", "a: # 1\n  l: w\nb: 1 # 2\n");
}

#[test]
fn a_fresh_file_reads_like_the_examples() {
    let value = json!({
        "version": 1,
        "name": "no",
        "agents": {"a": {"prompt": "Be kind.", "tools": ["x"]}},
        "guards": [{"tool": "x", "max_calls": 1}],
    });
    let expected = "version: 1\nname: \"no\"\n\nagents:\n  a:\n    prompt: Be kind.\n    tools: [x]\n\n\
                    guards:\n  - {tool: x, max_calls: 1}\n";
    assert_eq!(write(&value), expected);
    assert_eq!(rewrite("[broken", &value), expected);
}
