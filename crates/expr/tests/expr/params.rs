use serde_json::{Value, json};
use turncoat_expr::{Kind, Params, nearest, parse_arguments};

fn admit_one(type_name: &str, value: Value) -> Result<Value, String> {
    Params::from_types([("x", type_name)]).unwrap().admit(&json!({"x": value})).map(|args| args["x"].clone())
}

fn pydantic() -> Params {
    Params::from_schema(&json!({
        "$defs": {
            "Person": {"type": "object", "required": ["email"], "properties": {
                "email": {"type": "string", "format": "email"},
                "boss": {"anyOf": [{"$ref": "#/$defs/Person"}, {"type": "null"}], "default": null}}},
            "Level": {"enum": ["low", "high"], "type": "string"}},
        "type": "object", "required": ["to"],
        "properties": {
            "to": {"type": "array", "items": {"$ref": "#/$defs/Person"}, "minItems": 1},
            "level": {"allOf": [{"$ref": "#/$defs/Level"}], "default": "low"},
            "count": {"anyOf": [{"type": "integer", "exclusiveMinimum": 0, "maximum": 9}, {"type": "null"}]},
            "code": {"type": ["string", "null"], "pattern": "^\\d+$", "maxLength": 4},
            "labels": {"type": "object", "additionalProperties": {"type": "string", "format": "path"}}}
    }))
    .unwrap()
}

#[test]
fn values_are_normalised_to_a_fixed_point() {
    for (type_name, given, normal) in [
        ("email", json!("Ada@Example.COM"), json!("ada@example.com")),
        ("email[]", json!(["A@b.c"]), json!(["a@b.c"])),
        ("url", json!("HTTPS://Example.com:443/a/../b"), json!("https://example.com/b")),
        ("url", json!("https://example.com\\@example.org"), json!("https://example.com/@example.org")),
        ("path", json!("/work//a/./../../etc/"), json!("/etc")),
        ("path", json!("/../etc"), json!("/etc")),
        ("path", json!("a/../../b/..."), json!("../b/...")),
        ("path", json!("a/.."), json!(".")),
        ("integer", json!(1.0), json!(1)),
        ("integer", json!(u64::MAX), json!(u64::MAX)),
        ("number", json!(-0.0), json!(0)),
        ("number", json!(6.02e23), json!(6.02e23)),
        ("any", json!({"a": [40.0, 40.5]}), json!({"a": [40, 40.5]})),
    ] {
        assert_eq!(admit_one(type_name, given), Ok(normal.clone()));
        assert_eq!(admit_one(type_name, normal.clone()), Ok(normal));
    }
}

#[test]
fn an_email_is_exactly_one_plain_address() {
    let long = format!("{}@b.c", "a".repeat(251));
    for text in [
        "a@b.c, d@e.f",
        "a@b.c;d@e.f",
        "Ada <a@b.c>",
        "a@b.c\n",
        "a@b@c",
        "\"a\"@b.c",
        "a%e.f@b.c",
        "a@b.c.",
        "а@b.c",
        "",
        &long,
    ] {
        assert!(admit_one("email", json!(text)).unwrap_err().contains("exactly one plain email address"), "{text}");
    }
}

#[test]
fn values_of_the_wrong_form_are_refused() {
    for (type_name, value) in [
        ("url", json!("example.com")),
        ("path", json!("a\0b")),
        ("path", json!("")),
        ("integer", json!(1.5)),
        ("integer", json!(9_007_199_254_740_993.0)),
        ("number", json!("5")),
        ("string[]", json!("a")),
        ("boolean", json!(null)),
    ] {
        assert!(admit_one(type_name, value.clone()).is_err(), "{type_name} {value}");
    }
}

#[test]
fn nested_values_are_checked_and_normalised() {
    let call = json!({"to": [{"email": "A@b.c", "boss": {"email": "B@b.c"}}], "labels": {"k": "a//b"}, "count": null});
    let normal = json!({"to": [{"email": "a@b.c", "boss": {"email": "b@b.c"}}], "labels": {"k": "a/b"}, "count": null,
        "level": "low"});
    assert_eq!(pydantic().admit(&call).map(Value::Object), Ok(normal));
}

#[test]
fn a_refusal_is_a_sentence_that_names_the_argument() {
    let to = json!([{"email": "a@b.c"}]);
    for (call, sentence) in [
        (json!({}), "The argument `to` is required."),
        (json!([]), "The arguments must be an object, not a list."),
        (json!({"to": []}), "The argument `to` must have at least 1 item."),
        (
            json!({"to": [{"emial": ""}]}),
            "The argument `to[0].emial` is not one that this tool takes: did you mean `email`?",
        ),
        (json!({"to": to, "level": "mid"}), "The argument `level` must be one of \"low\", \"high\"."),
        (json!({"to": to, "count": 0}), "The argument `count` must be more than 0."),
        (json!({"to": to, "code": "٣"}), "The argument `code` must match the pattern `^\\d+$`."),
    ] {
        assert_eq!(pydantic().admit(&call), Err(sentence.into()));
    }
}

#[test]
fn parameters_describe_themselves() {
    let params = pydantic();
    assert_eq!(params.names().collect::<Vec<_>>(), ["to", "level", "count", "code", "labels"]);
    let kinds: Vec<_> = params.names().map(|name| params.kind(name).unwrap()).collect();
    assert_eq!(kinds, [Kind::List(Kind::Object.into()), Kind::Choice, Kind::Integer, Kind::String, Kind::Object]);
    assert!(params.is_required("to") && !params.is_required("level") && !params.is_open());
    assert!(Params::open().is_open() && Params::open().admit(&json!({"anything": 1})).is_ok());
    assert!(Params::from_types([]).unwrap().admit(&json!({"anything": 1})).is_err());
}

#[test]
fn one_element_of_a_list_argument_can_be_normalised() {
    let params = Params::from_types([("to", "email[]")]).unwrap();
    assert_eq!(params.normalise("to", &json!("A@b.c")), Some(json!("a@b.c")));
    assert_eq!(params.normalise("to", &json!(["A@b.c"])), Some(json!(["a@b.c"])));
    assert_eq!(params.normalise("to", &json!("nobody")), None);
}

#[test]
fn rarer_keywords_are_enforced_too() {
    for (schema, good, bad) in [
        (json!({"type": "integer", "multipleOf": 5}), json!(10), json!(11)),
        (json!({"type": "string", "pattern": "^(?!x)"}), json!("a"), json!("x")),
        (json!({"oneOf": [{"minimum": 1}, {"minimum": 5}]}), json!(2), json!(6)),
        (json!({"items": {"format": "email"}, "uniqueItems": true}), json!(["a@b.c"]), json!(["a@b.c", "A@b.c"])),
        (json!({"prefixItems": [{"type": "string"}], "items": false}), json!(["a"]), json!(["a", "b"])),
        (json!({"properties": {}, "patternProperties": {"^x": {}}}), json!({"x1": 1}), json!({"y": 1})),
    ] {
        let params = Params::from_schema(&json!({"properties": {"x": schema}})).unwrap();
        assert!(params.admit(&json!({"x": good})).is_ok(), "{schema}");
        assert!(params.admit(&json!({"x": bad})).is_err(), "{schema}");
    }
}

#[test]
fn a_broken_schema_is_refused_at_load() {
    for (schema, words) in [
        (json!({"type": "strng"}), "did you mean `string`?"),
        (json!({"minimum": "5"}), "`minimum` must be a number"),
        (json!({"$ref": "https://example.com/schema.json"}), "nothing is fetched"),
        (json!({"$ref": "#/$defs/Missing"}), "points to nothing"),
        (json!({"$ref": "#/properties/x"}), "leads back to itself"),
        (json!({"type": "string", "pattern": "("}), "not valid"),
        (json!({"allOf": vec![json!({"anyOf": [{}, {}]}); 30]}), "too large"),
    ] {
        let error = Params::from_schema(&json!({"properties": {"x": schema}})).unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
    assert!(Params::from_schema(&json!({"type": "string"})).is_err());
    let error = Params::from_types([("to", "emial[]")]).unwrap_err();
    assert_eq!((error.param.as_deref(), &*error.message), (Some("to"), "unknown type `emial`: did you mean `email`?"));
}

#[test]
fn deep_values_and_nested_unions_are_refused_without_hanging() {
    let nest = |levels| (0..levels).fold(json!(1), |inner, _| json!([inner]));
    assert!(admit_one("any", nest(200)).unwrap_err().contains("nest"));
    let list = json!({"type": "array", "items": {"$ref": "#/properties/x"}});
    let params = Params::from_schema(&json!({"properties": {"x": {"anyOf": [list, list]}}})).unwrap();
    assert!(params.admit(&json!({"x": nest(60)})).unwrap_err().contains("too large"));
}

#[test]
fn raw_arguments_have_only_one_reading() {
    assert_eq!(parse_arguments(" "), Ok(json!({})));
    assert!(parse_arguments(r#"{"a": [{"b": 1, "\u0062": 2}]}"#).unwrap_err().contains("`b` is given twice"));
    assert!(parse_arguments(r#"{"id": 123456789012345678901}"#).unwrap_err().contains("too large"));
    assert!(parse_arguments(r#"{"id": "123456789012345678901", "n": 18446744073709551615}"#).is_ok());
    assert!(parse_arguments(r#"{"a": 1} {"a": 2}"#).is_err());
    assert!(parse_arguments(&"[".repeat(100_000)).is_err());
}

#[test]
fn the_nearest_name_must_be_near() {
    assert_eq!(nearest("gaurds", ["agents", "guards"]), Some("guards"));
    assert_eq!(nearest("int", ["string", "integer"]), Some("integer"));
    assert_eq!(nearest("colour", ["agents", "guards"]), None);
}

#[test]
fn addresses_and_urls_that_others_would_read_differently_are_refused() {
    let fits = |kind, text: &str| Params::from_types([("x", kind)]).unwrap().admit(&json!({"x": text})).is_ok();
    for local in ["=?utf-8?q?a=40example.net=2c?=x", "a=?b", "-oq", "|sh", "/tmp/x", "a%example.net", "a!b"] {
        assert!(!fits("email", &format!("{local}@example.com")), "{local}");
    }
    assert!(fits("email", "a-b=c+d@example.com"));
    for path in ["..%2fadmin", "..;/admin", "%2E%2e%5Cadmin", "a%2f..%2f..", "%252e%252e/admin", ".%2e%3b/admin"] {
        assert!(!fits("url", &format!("https://example.com/pub/{path}")), "{path}");
    }
    for path in ["a%2fb", "a..b;c", "../admin", "a?next=/../b"] {
        assert!(fits("url", &format!("https://example.com/pub/{path}")), "{path}");
    }
}

#[test]
fn defaults_are_filled_in_or_else_the_argument_is_required() {
    let admit = |x| {
        let schema = json!({"properties": {"x": x}, "$defs": {"n": {"type": "number", "default": 9}}});
        Params::from_schema(&schema).unwrap().admit(&json!({})).ok().map(|args| args.get("x").cloned())
    };
    assert_eq!(admit(json!({"$ref": "#/$defs/n"})), Some(Some(json!(9))));
    assert_eq!(admit(json!({"format": "path", "default": "a/../b"})), Some(Some(json!("b"))));
    assert_eq!(admit(json!({"type": "string", "default": null})), Some(None));
    assert_eq!(admit(json!({"maximum": 5, "default": 9})), None);
    assert_eq!(admit(json!({"$ref": "#", "default": {}})), None);
}
