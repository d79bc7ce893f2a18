use super::super::schema::for_tool;
use super::*;

#[test]
fn references_formats_and_nullable_types_are_restated() {
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$ref": "#/$defs/Arguments",
        "$defs": {
            "Path": {"type": "string", "format": "path"},
            "Arguments": {"type": "object", "properties": {
                "file": {"$ref": "#/$defs/Path", "description": "Where."},
                "to": {"anyOf": [{"type": "string", "format": "email"}, {"type": "null"}]},
                "format": {"const": "csv"},
                "tags": {"type": "array", "nullable": true},
            }},
        },
    });
    let expected = json!({"type": "object", "properties": {
        "file": {"type": "string", "description": "Where. (format: \"path\")"},
        "to": {"anyOf": [{"type": "string", "format": "email"}, {"type": "null"}]},
        "format": {"type": "string", "enum": ["csv"]},
        "tags": {"type": ["array", "null"], "items": {}},
    }});
    assert_eq!(for_tool(&schema), expected);
}

#[test]
fn a_union_at_the_top_becomes_one_object() {
    let branch = |kind: &str, key: &str| json!({"properties": {"kind": {"const": kind}, key: {"type": "string"}}});
    let restated = for_tool(&json!({"oneOf": [branch("a", "x"), branch("b", "y")]}));
    assert!(restated.get("oneOf").is_none() && restated["type"] == "object");
    assert_eq!(restated["properties"].as_object().unwrap().keys().collect::<Vec<_>>(), ["kind", "x", "y"]);
    assert_eq!(restated["properties"]["kind"]["anyOf"][1]["enum"], json!(["b"]));
}

#[test]
fn recursive_and_doubling_definitions_stay_small_and_whole() {
    let pair = |n: usize| {
        let next = json!({"$ref": format!("#/$defs/d{}", (n + 1) % 40)});
        (format!("d{n}"), json!({"type": "object", "properties": {"left": next, "right": next}}))
    };
    let restated = for_tool(&json!({"$ref": "#/$defs/d0", "$defs": (0..40).map(pair).collect::<Value>()}));
    assert!(restated.to_string().len() < 50_000);
    assert_eq!(restated["$defs"].as_object().unwrap().len(), 40);
}

async fn sent_for(spec: &str, schema: &Value) -> Value {
    let rig = Rig::new(spec, ResponseTemplate::new(500)).await;
    rig.model.complete(&Request { reply_schema: Some(schema.clone()), ..request(&[]) }).await.unwrap_err();
    rig.last_body().await
}

#[tokio::test]
async fn a_reply_schema_uses_each_providers_structured_output() {
    let score = json!({"type": "integer", "minimum": 1});
    let schema = json!({"type": "object", "properties": {"score": score}, "required": ["score"]});
    let cases = [
        ("openai:m", "/response_format/json_schema/schema", &score),
        ("ollama:m", "/response_format/json_schema/schema", &score),
        ("openai_resp:m", "/text/format/schema", &score),
        ("gemini:m", "/generationConfig/responseJsonSchema", &score),
        ("anthropic:m", "/output_config/format/schema", &json!({"type": "integer", "description": "(minimum: 1)"})),
    ];
    for (spec, place, expected) in cases {
        let sent = sent_for(spec, &schema).await;
        assert_eq!(sent.pointer(&format!("{place}/properties/score")), Some(expected), "{spec}: {sent}");
    }
}

#[tokio::test]
async fn an_object_with_free_keys_is_not_forced_to_be_empty() {
    let schema = json!({"type": "object", "properties": {"args": {"type": "object"}}});
    let sent = sent_for("openai:m", &schema).await;
    assert_eq!(sent["response_format"]["json_schema"], json!({"name": "reply", "strict": false, "schema": schema}));
    let sent = sent_for("anthropic:m", &schema).await;
    assert!(sent.get("output_config").is_none() && sent["system"].as_str().unwrap().contains(&schema.to_string()));
}
