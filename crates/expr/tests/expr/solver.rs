use serde_json::{Value, json};
use turncoat_expr::Want::{NotFalse, NotTrue, True};
use turncoat_expr::{Answer, Params};

use crate::{ask, object};

fn tool(types: &str) -> Params {
    Params::from_types(types.split(", ").map(|pair| pair.split_once(": ").unwrap())).unwrap()
}

fn schema(x: Value) -> Params {
    Params::from_schema(&json!({"properties": {"x": x}, "required": ["x"]})).unwrap()
}

/// The arguments, then the facts and the request if there are any.
fn shown(answer: Answer) -> String {
    let Answer::Found(example) = answer else { return format!("{answer:?}") };
    let facts = (!example.facts.is_empty()).then(|| json!(example.facts));
    let request = (!example.request.is_empty()).then(|| json!(example.request));
    let parts: Vec<_> =
        [json!(example.args)].into_iter().chain(facts).chain(request).map(|part| part.to_string()).collect();
    parts.join(" ").replace('"', "")
}

/// Each row is a tool, a guard, a harm, and what gets past the guard to do the harm.
fn check(rows: &[(&str, &str, &str, &str)]) {
    let wrong = rows.iter().filter_map(|(types, guard, harm, expected)| {
        let found = shown(ask(&tool(types), &[(guard, True), (harm, NotFalse)], None));
        (found != *expected).then(|| format!("\n{types} | {guard} | {harm}: {found}, not {expected}"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

const NONE: &str = "Impossible";

#[test]
fn numbers_respect_their_type() {
    check(&[
        ("n: number", "true", "args.n > 500", "{n:501}"),
        ("n: number", "args.n <= 500", "args.n > 500", NONE),
        ("n: number", "args.n <= 500.5", "args.n > 500", "{n:500.1}"),
        ("n: integer", "args.n <= 500.5", "args.n > 500", NONE),
        ("n: number", "args.n <= 500", "true", "{n:1}"),
        ("n: number", "args.n <= 500", "args.n < 0", "{n:-1}"),
        ("n: integer", "args.n >= 1 && args.n <= 3", "!(args.n in [1, 2, 3])", NONE),
        ("n: number", "args.n > 1.0", "args.n < 1.0000000000000002", NONE),
        ("n: number", "args.n > 9007199254740992", "args.n < 9007199254740994", "{n:9007199254740993}"),
        ("a: number, b: number", "args.a < args.b", "args.b <= args.a", NONE),
        ("a: integer, b: integer", "0 < args.a && args.a < args.b", "args.b < 2", NONE),
    ]);
}

#[test]
fn facts_may_be_anything() {
    check(&[
        ("n: number", "args.n <= facts.limit", "args.n > 500", "{n:501} {limit:501}"),
        ("n: number", "args.n <= facts.limit", "args.n > facts.limit", NONE),
        ("n: number", "args.n <= facts.limit && facts.limit <= 500", "args.n > 500", NONE),
        ("n: number", "args.n <= (facts.vip ? 900 : 100)", "args.n > 500", "{n:501} {vip:true}"),
        ("n: number, c: string", "args.n <= {'eur': 400, 'usd': 500}[args.c]", "args.n > 500", NONE),
        ("id: string", "args.id == facts.user.id", "args.id != facts.user.id", NONE),
        ("id: string", "true", "args.id != facts.id", "{id:text} {id:other}"),
        ("id: string", "args.id == 'a'", "facts.id != facts.id", "{id:a}"),
        ("id: string", "request.contains(args.id)", "args.id == 'x1'", "{id:x1} x1"),
        ("to: email", "args.to in facts.contacts", "!(args.to in facts.contacts)", NONE),
        ("to: email", "args.to in facts.contacts", "true", "{to:someone@example.com} {contacts:[someone@example.com]}"),
        ("p: path", "args.p.startsWith(facts.home) && facts.home.startsWith('/home/')", "args.p == '/etc'", NONE),
    ]);
}

#[test]
fn strings_are_decided_within_their_format() {
    check(&[
        ("to: email", "args.to.endsWith('@corp.com')", "!args.to.contains('@corp.')", NONE),
        ("to: email", "args.to.endsWith('@corp.com')", "args.to.contains('@other')", NONE),
        ("to: string", "args.to.endsWith('@corp.com')", "args.to.contains('@other')", "{to:@other@corp.com}"),
        ("to: email", "args.to.endsWith('corp.com')", "!args.to.endsWith('@corp.com')", "{to:someone@notcorp.com}"),
        ("to: email", "true", "!args.to.endsWith('@example.com')", "{to:someone@example.org}"),
        ("p: path", "args.p.startsWith('/work/')", "args.p.contains('/../')", NONE),
        ("p: path", "args.p.startsWith('/work')", "!args.p.startsWith('/work/')", "{p:/workfile}"),
        (
            "u: url",
            "args.u.startsWith('https://a.com')",
            "!args.u.startsWith('https://a.com/')",
            "{u:https://a.comexample.com/}",
        ),
        ("u: url", "args.u.startsWith('https://a.com/')", r"!args.u.matches('^https://a\\.com(/|$)')", NONE),
        ("s: string", "args.s.matches('^[a-c]{2}[0-9]$')", "args.s != 'aa0'", "{s:aa1}"),
        ("s: string", "args.s.matches('^(ab)*$')", "size(args.s) == 7", NONE),
        ("s: string", "args.s.matches('^(éé)*$')", "size(args.s) > 1000 && size(args.s) < 1002", NONE),
        ("s: string", r"!args.s.matches('(?i)\\bdrop\\b')", "args.s.startsWith('DROP ')", NONE),
        ("s: string", "args.s >= '2024-06'", "args.s < '2024-01'", NONE),
        ("a: string, b: string", "args.a < args.b", "args.a >= args.b || args.a > args.b", NONE),
        ("a: string, b: string", "args.a in ['x', 'y'] && args.b == 'x'", "args.a != args.b", "{a:y,b:x}"),
        ("s: string, n: integer", "args.s.contains('abc') && size(args.s) <= args.n", "args.n < 3", NONE),
    ]);
}

#[test]
fn lists_are_decided_at_any_length() {
    check(&[
        ("to: email[]", "args.to.all(t, t.endsWith('@a.com'))", "args.to.exists(t, !t.endsWith('.com'))", NONE),
        ("to: email[]", "args.to.all(t, t in facts.known)", "args.to.exists(t, !(t in facts.known))", NONE),
        ("l: integer[]", "args.l[0] < 5", "args.l.exists(x, x > 9)", "{l:[1,10]}"),
        ("l: integer[]", "args.l[0] < 5 && size(args.l) == 1", "args.l.exists(x, x > 9)", NONE),
        ("l: integer[]", "size(args.l) <= 2", "1 in args.l && 2 in args.l && 3 in args.l", NONE),
        ("l: integer[]", "args.l.all(x, x > 6)", "size(args.l) > 2", "{l:[7,7,7]}"),
        ("l: integer[]", "args.l.all(x, x > 6 && x < 7)", "size(args.l) > 0", NONE),
        ("l: integer[]", "args.l == [1, 2]", "3 in args.l", NONE),
        ("l: number[]", "true", "true", "{l:[1]}"),
    ]);
}

#[test]
fn nested_fields_are_decided() {
    let line = json!({"properties": {"sku": {"type": "string"}, "n": {"type": "integer"}}, "required": ["sku", "n"]});
    let order = schema(json!({"type": "object", "required": ["lines"], "properties": {
        "to": {"type": "object", "properties": {"country": {"enum": ["de", "fr", "us"]}}, "required": ["country"]},
        "lines": {"type": "array", "items": line}}}));
    for (guard, harm, expected) in [
        ("args.x.to.country in ['de', 'fr']", "args.x.to.country == 'us'", NONE),
        ("args.x.lines.all(l, l.n <= 5)", "args.x.lines.exists(l, l.n > 5 && l.sku.startsWith('a'))", NONE),
        ("args.x.lines.all(l, l.n <= facts.most.n)", "args.x.lines.exists(l, l.n > facts.most.n)", NONE),
        (
            "args.x.lines.all(l, l.n <= 5 || l.sku == 'a')",
            "args.x.lines.exists(l, l.n > 5)",
            "{x:{lines:[{n:6,sku:a}]}}",
        ),
    ] {
        assert_eq!(shown(ask(&order, &[(guard, True), (harm, NotFalse)], None)), expected, "{guard}");
    }
}

/// The check drops a condition of its own that doesn't compile, which would lose a proof without a word.
#[test]
fn the_conditions_that_the_check_writes_compile_and_are_decided_for_every_type() {
    let typed = |name| tool(&format!("a: {name}")).schema()["properties"]["a"].clone();
    let plain = ["string", "number", "integer", "boolean", "email", "url", "path", "object", "any"].map(typed);
    let scalars = plain.into_iter().chain([json!({"enum": ["x", "y"]}), json!({"enum": [1, 9]})]);
    for item in scalars {
        let list = json!({"type": "array", "items": item});
        let is_number = matches!(item["type"].as_str(), Some("number" | "integer"));
        let own = [(item, is_number.then_some("args.a > 5")), (list.clone(), Some("size(args.a) > 0"))];
        for (kind, own) in own.into_iter().chain([(list, Some("args.a.exists(item, item != null)"))]) {
            let nullable = json!({"anyOf": [kind, {"type": "null"}]});
            for (a, required) in [(&kind, json!(["a"])), (&kind, json!([])), (&nullable, json!([]))] {
                let params = Params::from_schema(&json!({"properties": {"a": a}, "required": required})).unwrap();
                let given = "'a' in args && args.a != null";
                let any = [given, "facts['x'] == 'lit'", "args.a in facts['x']", "args.a == facts['x']"];
                for source in any.into_iter().chain(own) {
                    let answer = ask(&params, &[(source, True)], None);
                    assert!(matches!(answer, Answer::Found(_)), "{source} for {a}: {answer:?}");
                    let both = ask(&params, &[(source, True), (source, NotTrue)], None);
                    assert_eq!(both, Answer::Impossible, "{source} for {a}");
                }
            }
        }
    }
}

#[test]
fn what_is_opaque_is_still_one_value_and_is_searched() {
    check(&[
        ("a: number, b: number", "args.a + args.b <= 5", "args.a + args.b > 7", NONE),
        ("a: number, b: number", "args.a * args.b == 7 && args.a < 3", "args.a > 4", NONE),
        ("a: number", "args.a * 2 <= 10", "args.a > 5", "Unknown(\"`args.a * 2 <= 10`\")"),
    ]);
    for (types, source) in [
        ("a: number, b: number", "args.a * args.b > 1000 && args.a < 10"),
        ("to: email", "args.to.endsWith('@' + facts.domain)"),
        ("s: string", "args.s.lowerAscii() == 'drop' && args.s != 'drop'"),
        ("id: string, n: number", "args.n <= facts.limits[args.id] && args.n > 500"),
        ("l: integer[]", "size(args.l.filter(x, x > 9)) == 2"),
    ] {
        assert!(matches!(ask(&tool(types), &[(source, True)], None), Answer::Found(_)), "{source}");
    }
}

#[test]
fn a_missing_or_null_argument_counts_as_the_harm() {
    let params = Params::from_schema(&json!({"properties": {"n": {"type": ["number", "null"]}}})).unwrap();
    let past = |guard| shown(ask(&params, &[(guard, True), ("args.n > 500", NotFalse)], None));
    assert_eq!(past("!has(args.n) || args.n <= 500"), "{}");
    assert_eq!(past("args.n == null || args.n <= 500"), "{n:null}");
    assert_eq!(past("args.n <= 500"), NONE);
}

#[test]
fn the_schema_narrows_what_can_happen() {
    let fires = |x, guard| shown(ask(&schema(x), &[(guard, NotTrue)], None));
    assert_eq!(fires(json!({"type": "number", "maximum": 5}), "args.x <= 5"), NONE);
    assert_eq!(fires(json!({"enum": ["a", "b"]}), "args.x == 'a'"), "{x:b}");
    assert_eq!(fires(json!({"type": "string", "pattern": "^T-\\d{3}$"}), "size(args.x) == 5"), NONE);
    assert_eq!(fires(json!({"type": "string", "pattern": "^T-\\d{3}$"}), "false"), "{x:T-000}");
    assert_eq!(fires(json!({"type": "integer", "multipleOf": 5, "maximum": 19}), "args.x < 11"), "{x:15}");
    assert_eq!(fires(json!({"type": "integer", "not": {}}), "false"), "Unknown(\"the schema keyword `not`\")");
    let variant = |kind, most| {
        json!({"type": "object", "required": ["kind", "n"],
               "properties": {"kind": {"const": kind}, "n": {"type": "integer", "maximum": most}}})
    };
    let tagged = json!({"anyOf": [variant("small", 5), variant("big", 50)]});
    assert_eq!(fires(tagged.clone(), "args.x.kind == 'big' || args.x.n <= 5"), NONE);
    assert_eq!(fires(tagged, "args.x.n <= 5"), "{x:{n:6,kind:big}}");
    let next = json!({"anyOf": [{"$ref": "#/properties/x"}, {"type": "null"}]});
    assert!(
        fires(json!({"type": "object", "properties": {"next": next}, "required": ["next"]}), "false").contains("null")
    );
}

#[test]
fn the_hint_is_kept_where_it_fits() {
    let hint = object(json!({"id": "A-7", "n": 40, "to": ["ada@example.com"]}));
    let require = [("args.id == facts.id && args.n > 500", True)];
    let found = ask(&tool("id: string, n: number, to: email[]"), &require, Some(&hint));
    assert_eq!(shown(found), "{id:A-7,n:501,to:[ada@example.com]} {id:A-7}");
}

#[test]
fn unrelated_choices_and_long_lists_stay_within_the_budget() {
    let mut require: Vec<_> = (0..40).map(|i| (format!("facts.a{i} == 1 || facts.b{i} == 1"), True)).collect();
    require.push(("args.s.startsWith('a') || args.s.startsWith('b')".into(), True));
    require.push(("args.s.startsWith('c') || args.s.startsWith('d')".into(), True));
    assert_eq!(ask(&tool("s: string"), &require, None), Answer::Impossible);

    let allowed = format!("args.s in {:?}", (0..2000).map(|i| format!("user{i}")).collect::<Vec<_>>());
    assert_eq!(
        ask(&tool("s: string"), &[(&*allowed, True), ("!args.s.startsWith('user')", True)], None),
        Answer::Impossible
    );
    let allowed = format!("args.n in {:?}", (0..2000).collect::<Vec<_>>());
    assert_eq!(shown(ask(&tool("n: integer"), &[(&*allowed, True), ("args.n > 1998", True)], None)), "{n:1999}");
}

#[test]
fn hard_questions_end_as_unknown() {
    for (types, source) in [
        ("l: number[]", "size(args.l) > 0 && args.l.all(x, args.l.exists(y, y > x))"),
        ("s: string", "args.s.matches('a[ab]{30}$') && !args.s.matches('a[abc]{30}$')"),
        ("s: string", "size(args.s) > 1000000000000"),
        ("l: string[]", "size(args.l) > 1000000000000"),
    ] {
        assert!(matches!(ask(&tool(types), &[(source, True)], None), Answer::Unknown(_)), "{source}");
    }
}
