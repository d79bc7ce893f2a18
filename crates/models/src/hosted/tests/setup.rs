use genai::adapter::AdapterKind;

use super::super::provider::{Provider, Wire};
use super::*;

#[test]
fn a_missing_or_mangled_key_names_its_variable() {
    let cases = [
        ("openai:m", None, "OPENAI_API_KEY"),
        ("anthropic:m", Some(" "), "ANTHROPIC_API_KEY"),
        ("gemini:m", Some("top\nsecret"), "GEMINI_API_KEY"),
    ];
    for (spec, key, variable) in cases {
        let Err(ModelError::Setup(message)) = model(spec, None, key) else { panic!("{spec} opened") };
        assert!(message.contains(variable) && !message.contains("secret"), "{message}");
    }
}

#[tokio::test]
async fn every_provider_that_genai_names_has_an_address_and_a_key_of_its_own() {
    let client = genai::Client::builder().with_reqwest(super::super::shared_client(true).unwrap()).build().unwrap();
    for kind in AdapterKind::all() {
        let provider = Provider::new(kind.as_lower_str(), "m", None, &|_| Some(KEY.into())).unwrap();
        assert!(provider.target(&client).await.unwrap().endpoint.base_url().starts_with("http"), "{kind}");
        assert_eq!(provider.key_variable, kind.default_key_env_name());
    }
}

#[test]
fn openais_newer_models_use_responses_only_at_openai() {
    let wire = |name, url| Provider::new("openai", name, url, &|_| Some(KEY.into())).unwrap().wire;
    assert!(wire("gpt-5-mini", None) == Wire::Responses);
    assert!(wire("gpt-4o-mini", None) == Wire::Chat);
    assert!(wire("gpt-5-mini", Some("http://localhost/v1")) == Wire::Chat);
}

#[tokio::test]
async fn a_compatible_server_needs_no_key_and_its_url_may_end_any_usual_way() {
    let mut rig = Rig::answering("openai:m", saying("Hi.")).await;
    for (spec, ending) in
        [("openai:m", "/v1"), ("openai:m", "/v1/"), ("openai:m", "/v1/chat/completions"), ("ollama:m", "")]
    {
        rig.model = model(spec, Some(&format!("{}{ending}", rig.server.uri())), None).unwrap();
        rig.ask(&request(&[])).await;
        let seen = rig.requests().await.pop().unwrap();
        assert_eq!((seen.url.path(), seen.headers.get("authorization")), ("/v1/chat/completions", None));
    }
}
