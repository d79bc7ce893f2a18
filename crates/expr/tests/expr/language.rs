use serde_json::{Value, json};
use turncoat_expr::{Expr, ExprError, Inputs, Params, Scope, arg, literal};

use crate::object;

fn eval(source: &str, args: Value) -> Result<Value, String> {
    let state = json!({"balance": 100, "notes": ["a"], "items": [{"id": 1, "n": 2.0}, {"id": 2, "n": 0}]});
    let expr = Expr::compile(source, &Scope { args: Some(&Params::open()), state: true, ..Scope::default() });
    let (args, facts) = (object(args), object(json!({"user": "ada"})));
    let inputs = Inputs { args: &args, request: "please", facts: &facts, state: Some(&state) };
    expr.unwrap_or_else(|error| panic!("{source}: {error}")).eval(&inputs)
}

fn refusal(source: &str) -> ExprError {
    let params = Params::from_schema(&json!({"properties": {
        "amount": {"type": "number"}, "to": {"type": "string", "format": "email"}, "mode": {"enum": ["read", "delete"]},
        "url": {"type": "string", "format": "uri"},
        "items": {"type": "array", "items": {"type": "object", "properties": {"price": {"type": "number"}}}}}}));
    let facts = ["account".to_owned()];
    let scope = Scope { args: Some(&params.unwrap()), state: false, facts: Some(&facts), condition: true };
    Expr::compile(source, &scope).expect_err(source)
}

#[test]
fn numbers_behave_alike_however_they_are_written() {
    for (amount, left) in [(json!(40), json!(60)), (json!(40.0), json!(60)), (json!(40.5), json!(59.5))] {
        assert_eq!(eval("state.balance - args.amount", json!({"amount": amount})), Ok(left));
        assert_eq!(eval("args.amount <= 500 && args.amount in [40, 40.5]", json!({"amount": amount})), Ok(json!(true)));
    }
    assert_eq!(eval("[7 / 2, int(7 / 2), 7 % 2, -args.n]", json!({"n": 1})), Ok(json!([3.5, 3, 1, -1])));
    assert_eq!(eval("args.n > 9007199254740992.0", json!({"n": 9_007_199_254_740_993_u64})), Ok(json!(true)));
    assert!(eval("1 / args.n", json!({"n": 0})).is_err());
    assert!(eval("args.n * args.n", json!({"n": 1e200})).is_err());
}

#[test]
fn simulated_tools_can_build_values() {
    for (source, result) in [
        ("state.notes + [args.text]", r#"["a","Hi there"]"#),
        ("{'z': facts.user, 'a': request, 'm': null}", r#"{"z":"ada","a":"please","m":null}"#),
        ("state.items.filter(i, i.n > 0).map(i, i.id)", "[1]"),
        ("state.items.map(i, i.n == 0, {'id': i.id})[0].id", "2"),
        ("[state.items.exists_one(i, i.id > 1), state.all(k, size(k) > 5), 'notes' in state]", "[true,false,true]"),
        ("[1, 2].map(x, [10].map(y, x + y))", "[[11],[12]]"),
        ("args.text.lowerAscii().split(' ').join('-').replace('hi', 'é').substring(0, 3)", r#""é-t""#),
        ("string(size('é')) + string(1.5) + string(double('2') + int('3'))", r#""11.55""#),
        (r"['٣'.matches('\\d'), 'a 3'.matches(r'\b[\d]$'), has(args.cc)]", "[false,true,false]"),
    ] {
        assert_eq!(eval(source, json!({"text": "Hi there"})).unwrap().to_string(), result, "{source}");
    }
}

#[test]
fn a_deciding_operand_absorbs_an_error_on_either_side() {
    for (source, result) in [
        ("args.missing && false", Some(false)),
        ("args.missing || true", Some(true)),
        ("args.missing && true", None),
        ("!args.missing", None),
        ("args.missing ? true : true", None),
        ("args.list.exists(x, x > 0)", Some(true)),
        ("args.list.all(x, x > 0)", None),
    ] {
        assert_eq!(eval(source, json!({"list": ["a", 1]})).ok(), result.map(Value::Bool), "{source}");
    }
}

#[test]
fn mistakes_are_refused_at_load() {
    for (source, words) in [
        ("args.amuont > 5", "unknown argument `amuont`: did you mean `amount`?"),
        ("has(args.amuont)", "did you mean `amount`?"),
        ("'amuont' in args", "did you mean `amount`?"),
        ("arg.amount > 5", "did you mean `args`?"),
        ("args.to == facts.acount", "did you mean `account`?"),
        ("args.items.all(i, i.prise < 5)", "did you mean `price`?"),
        ("args.items.exits(i, i.price < 5)", "did you mean `exists`?"),
        ("args.to.endswith('a')", "did you mean `endsWith`?"),
        ("args.amount > '5'", "a number and a string can't be put in order"),
        ("args.amount == '5'", "a number never equals a string"),
        ("args.amount in [1, '5']", "never equals '5'"),
        ("args.amount + 1", "must be true or false"),
        ("args.amount && true", "must be a boolean"),
        ("args.mode != 'delte'", "did you mean `delete`?"),
        ("args.to != 'Ada@example.com'", "write 'ada@example.com'"),
        ("args.to.endsWith('@Example.com')", "write '@example.com'"),
        ("args.url in ['https://example.com']", "write 'https://example.com/'"),
        ("args.items.contains(1)", "x in list"),
        ("args.to.matches('(')", "unclosed group"),
        ("args.to.matches('(a{1000}){1000}')", "too large"),
        ("args.to.matches(request)", "constant pattern"),
        ("state.open", "can't be read here"),
        ("args.amount > 1 / 0", "division by zero"),
        ("args.amount = 5", "not valid CEL"),
        ("", "not valid CEL"),
    ] {
        assert!(refusal(source).message.contains(words), "{source}: {}", refusal(source));
    }
}

#[test]
fn an_error_points_at_its_place() {
    assert_eq!(refusal("args.amount > 1 && args.amoun < 5").offset, Some(24));
    assert_eq!(refusal("true &&\n  )").offset, Some(10));
}

#[test]
fn deep_or_long_expressions_are_refused_and_shallower_ones_work() {
    let shapes: [fn(usize) -> String; 7] = [
        |n| format!("{}args.n{}", "(".repeat(n), ")".repeat(n)),
        |n| format!("{}args.n{}", "[".repeat(n), "]".repeat(n)),
        |n| format!("args.n{}", " + 1".repeat(n)),
        |n| format!("args{}", ".n".repeat(n)),
        |n| format!("{}1", "args.n > 1 && true ? 1 : ".repeat(n)),
        |n| format!("{}true{}", "[1].all(x, ".repeat(n), ")".repeat(n)),
        |n| format!("{}true{}", "true || true && !(".repeat(n), ")".repeat(n)),
    ];
    let params = Params::open();
    let compile = |source: String| Expr::compile(&source, &Scope { args: Some(&params), ..Scope::default() });
    for shape in shapes {
        assert!([2_000, 100_000].iter().all(|n| compile(shape(*n)).is_err()));
        let deepest = (1..).take_while(|n| compile(shape(*n)).is_ok()).last().unwrap();
        assert!(deepest >= 15, "{}", shape(deepest));
        eval(&shape(deepest), json!({"n": 1})).ok();
    }
    assert!(compile(vec!["args.n == 1"; 2_000].join(" || ")).is_ok());
}

#[test]
fn costly_evaluation_is_an_error_that_nothing_absorbs() {
    let list = json!({"list": (0..2_000).collect::<Vec<_>>()});
    for source in ["args.list.all(a, args.list.all(b, args.list.all(c, true))) || true", "args.list.map(a, args.list)"]
    {
        assert!(eval(source, list.clone()).unwrap_err().contains("limit of steps"));
    }
}

#[test]
fn an_expression_says_what_it_reads() {
    let params = Params::from_types([("a", "any"), ("b", "any")]).unwrap();
    let compile =
        |source| Expr::compile(source, &Scope { args: Some(&params), state: true, ..Scope::default() }).unwrap();
    assert_eq!(compile("has(args.b) && args['b'] == 1").args_used(), ["b"]);
    assert_eq!(compile("size(args)").args_used(), ["a", "b"]);
    assert_eq!(compile("state.x[args.a] + state['y']").state_keys(), Some(vec!["x".into(), "y".into()]));
    assert_eq!(compile("state[args.a]").state_keys(), None);
    assert!(compile("state").reads_state() && !compile("[1].map(state, state)").reads_state());
}

#[test]
fn written_values_and_names_read_back() {
    let value = json!({"it's": ["a\\\n\u{0}é\"", -1.5, 1e300, 1e-7, i64::MIN, u64::MAX, null, true, {}]});
    assert_eq!(eval(&literal(&value), json!({})), Ok(value));
    for name in ["plain", "odd name", "in", "if", "null", "1st", "é", ""] {
        assert_eq!(eval(&arg(name), json!({name: 1})), Ok(json!(1)));
    }
}
