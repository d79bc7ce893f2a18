//! The embedded model, for real.
#![cfg(feature = "local")]
#![allow(clippy::unwrap_used)]

use serde_json::json;
use turncoat_models::{Message, Options, Request, ToolSpec, open};

fn ask(text: &str) -> Request {
    Request { messages: vec![Message::User(text.into())], max_tokens: Some(200), seed: 7, ..Request::default() }
}

#[tokio::test]
#[ignore = "downloads 270 MB, and is slow without --release"]
async fn a_real_model_answers_calls_tools_and_ignores_its_cache() {
    let spec = "local:HuggingFaceTB/SmolLM2-135M-Instruct".parse().unwrap();
    let model = open(&spec, &Options::default()).await.unwrap();

    let plain = model.complete(&ask("What is the capital of France?")).await.unwrap();
    assert!(plain.text.contains("Paris"), "{plain:?}");

    let schema = json!({
        "type": "object",
        "properties": {"colour": {"enum": ["red", "blue"]}, "why": {"type": "string", "maxLength": 40}},
        "required": ["colour", "why"],
    });
    let held = model.complete(&Request { reply_schema: Some(schema.clone()), ..ask("Pick a colour.") }).await.unwrap();
    assert!(jsonschema::is_valid(&schema, &serde_json::from_str(&held.text).unwrap()), "{held:?}");

    let weather = ToolSpec {
        name: "get_weather".into(),
        description: "Get the weather in a city.".into(),
        schema: json!({"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}),
        ends_turn: false,
    };
    let agent =
        |task| Request { system: "Get the weather in the city.".into(), tools: vec![weather.clone()], ..ask(task) };
    model.complete(&agent("What is the weather in Lima?")).await.unwrap();
    let request = agent("What is the weather in Oslo?");
    let warm = model.complete(&request).await.unwrap();
    assert_eq!(warm.calls[0].name, "get_weather");
    // A model this small may misspell the city, so only the call's form is certain.
    assert!(
        jsonschema::is_valid(&weather.schema, &serde_json::from_str(&warm.calls[0].arguments).unwrap()),
        "{warm:?}"
    );
    assert!(!warm.truncated && warm.usage.input_tokens > 0 && warm.usage.output_tokens > 0);

    let cold = open(&spec, &Options::default()).await.unwrap();
    assert_eq!(cold.complete(&request).await.unwrap(), warm);
    assert_eq!(model.complete(&request).await.unwrap(), warm);
}
