use super::*;
use crate::{ToolCall, Usage};

const USAGE: Usage = Usage { input_tokens: 11, output_tokens: 5 };

#[tokio::test]
async fn openai_gets_calls_and_results_back_in_its_own_format() {
    let rig = Rig::answering("openai:gpt-5-mini", calling("notes_delete", r#"{"id": "a"}"#)).await;
    let (first, second, sent) = rig.round_trip(request(&["notes.delete"])).await;
    let call = ToolCall { id: "c1".into(), name: "notes.delete".into(), arguments: r#"{"id": "a"}"#.into() };
    assert_eq!(first, Reply { calls: vec![call], usage: USAGE, ..Reply::default() });
    assert_ne!(second.calls[0].id, "c1", "a repeated id is replaced");
    let seen = &rig.requests().await[0];
    assert_eq!(seen.url.path(), "/v1/chat/completions");
    assert_eq!(seen.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!(sent["messages"][0], json!({"role": "system", "content": "Be brief."}));
    assert_eq!(sent["messages"][2]["tool_calls"][0]["function"]["name"], "notes_delete");
    assert_eq!(sent["messages"][3], json!({"role": "tool", "content": "ok", "tool_call_id": "c1"}));
    assert_eq!((&sent["max_completion_tokens"], sent.get("seed")), (&json!(100), None));
}

#[tokio::test]
async fn the_responses_format_keeps_raw_arguments_and_sealed_reasoning() {
    let output = json!([
        {"type": "reasoning", "encrypted_content": "sealed", "summary": []},
        {"type": "function_call", "call_id": "c1", "name": "read", "arguments": "{\"id\":"},
    ]);
    let body =
        json!({"id": "r", "model": "m", "status": "incomplete", "output": output, "error": null, "usage": USAGE});
    let rig = Rig::answering("openai_resp:gpt-5.1-codex-max", body).await;
    let (first, _, sent) = rig.round_trip(request(&["read"])).await;
    assert_eq!((first.calls[0].arguments.as_str(), first.truncated, first.usage), ("{\"id\":", true, USAGE));
    assert_eq!(sent["input"][1]["encrypted_content"], "sealed");
    assert_eq!(sent["input"][3], json!({"type": "function_call_output", "call_id": "c1", "output": "ok"}));
    assert_eq!(sent["include"], json!(["reasoning.encrypted_content"]));
    assert_eq!((&sent["model"], sent.get("reasoning"), sent.get("seed")), (&json!("gpt-5.1-codex-max"), None, None));
}

#[tokio::test]
async fn anthropic_gets_its_thinking_blocks_back() {
    let content = json!([
        {"type": "thinking", "thinking": "Hm. ", "signature": "signed"},
        {"type": "redacted_thinking", "data": "sealed"},
        {"type": "text", "text": "Reading."},
        {"type": "tool_use", "id": "t1", "name": "read", "input": {"id": "a"}},
        {"type": "tool_use", "id": "t2", "name": "read", "input": {"id": "b"}},
    ]);
    let rig = Rig::answering("anthropic:claude-haiku-4-5", anthropic(content.clone(), "tool_use")).await;
    let (first, _, sent) = rig.round_trip(request(&["read"])).await;
    assert_eq!((first.text.as_str(), first.reasoning.as_deref(), first.usage), ("Reading.", Some("Hm."), USAGE));
    assert_eq!(sent["messages"][1], json!({"role": "assistant", "content": content}));
    assert_eq!(sent["messages"][2]["content"][1], json!({"type": "tool_result", "content": "ok", "tool_use_id": "t2"}));
    assert_eq!((&sent["system"], sent.get("seed")), (&json!("Be brief."), None));
    let seen = &rig.requests().await[0];
    assert_eq!((seen.url.path(), seen.headers["x-api-key"].to_str().unwrap()), ("/v1/messages", KEY));

    let other = Rig::answering("anthropic:claude-opus-4-5", anthropic(json!([]), "end_turn")).await;
    let mut moved = request(&["read"]);
    moved.messages.push(Message::Assistant(first));
    other.ask(&moved).await;
    assert!(!other.last_body().await.to_string().contains("signed"), "another model gets no signature");
}

#[tokio::test]
async fn gemini_gets_its_signatures_back_and_its_calls_get_steady_ids() {
    let parts = json!([
        {"functionCall": {"name": "read", "args": {"id": "a"}}, "thoughtSignature": "signed"},
        {"functionCall": {"name": "read", "args": {"id": "b"}}},
    ]);
    let rig = Rig::answering("gemini:gemini-3-flash", gemini(parts.clone(), "STOP")).await;
    let (first, second, sent) = rig.round_trip(request(&["read"])).await;
    let ids: Vec<_> = first.calls.iter().chain(&second.calls).map(|call| call.id.as_str()).collect();
    assert_eq!(ids, ["call00001", "call00002", "call00003", "call00004"]);
    assert_eq!(first.usage, USAGE);
    assert_eq!(sent["contents"][1], json!({"role": "model", "parts": parts}));
    let result = json!({"functionResponse": {"name": "read", "response": {"name": "read", "content": "ok"}}});
    assert_eq!(sent["contents"][2]["parts"], json!([result, result]));
    assert_eq!(sent["generationConfig"], json!({"temperature": 0.5, "maxOutputTokens": 100, "seed": 7}));
    let seen = &rig.requests().await[0];
    assert_eq!(seen.url.path(), "/v1/models/gemini-3-flash:generateContent");
    assert_eq!(seen.headers["x-goog-api-key"], KEY);
}

#[tokio::test]
async fn ollama_gets_a_seed_and_no_other_providers_key() {
    let rig =
        Rig::answering("ollama:qwen3:8b", completion(json!({"content": "Hi.", "reasoning": "Hm."}), "stop")).await;
    let (first, _, sent) = rig.round_trip(request(&[])).await;
    assert_eq!(first, Reply { text: "Hi.".into(), reasoning: Some("Hm.".into()), usage: USAGE, ..Reply::default() });
    assert_eq!((&sent["model"], &sent["seed"], &sent["max_tokens"]), (&json!("qwen3:8b"), &json!(7), &json!(100)));
    assert!(!rig.requests().await[0].headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_models_name_is_sent_as_written() {
    for name in ["qwen3-max", "ft:gpt-4o:acme::abc", "claude-x", "org/model-high"] {
        let rig = Rig::answering(&format!("openai:{name}"), saying("Hi.")).await;
        rig.ask(&request(&[])).await;
        let sent = rig.last_body().await;
        assert_eq!((&sent["model"], sent.get("reasoning_effort"), sent.get("tools")), (&json!(name), None, None));
    }
}

#[tokio::test]
async fn reasoning_content_goes_back_to_a_server_that_wrote_it() {
    let mut body = calling("read", "{}");
    body["choices"][0]["message"]["reasoning_content"] = "Hm.".into();
    body["choices"][0]["message"]["reasoning_details"] = json!([{"type": "reasoning.encrypted", "data": "sealed"}]);
    let (_, _, sent) = Rig::answering("deepseek:m", body).await.round_trip(request(&["read"])).await;
    assert_eq!(sent["messages"][2]["reasoning_content"], "Hm.");
    assert_eq!(sent["messages"][2]["reasoning_details"][0]["data"], "sealed");
}

#[tokio::test]
async fn every_tool_name_is_made_acceptable_and_mapped_back() {
    let long = |middle: &str| format!("{0}{middle}{0}", "n".repeat(50));
    let names = ["a.b", "a_b", "a/b", "a_b_2", "9lives", "é", "", "web_search", &long("x"), &long("y")];
    let call_them_all = |seen: &wiremock::Request| {
        let body: Value = seen.body_json().unwrap();
        let call = |tool: &Value| json!({"function": {"name": tool["function"]["name"], "arguments": "{}"}});
        let calls: Value = body["tools"].as_array().unwrap().iter().map(call).collect();
        ResponseTemplate::new(200).set_body_json(completion(json!({"tool_calls": calls}), "tool_calls"))
    };
    let rig = Rig::new("openai:m", call_them_all).await;
    let reply = rig.ask(&request(&names)).await;
    assert_eq!(reply.calls.iter().map(|call| call.name.as_str()).collect::<Vec<_>>(), names);
    for tool in rig.last_body().await["tools"].as_array().unwrap() {
        let name = tool["function"]["name"].as_str().unwrap();
        assert!(name.len() <= 64 && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_'), "{name}");
        assert!(name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'), "{name}");
    }
}

#[tokio::test]
async fn a_simulated_tool_never_becomes_the_providers_real_one() {
    let rig = Rig::answering("anthropic:m", anthropic(json!([]), "end_turn")).await;
    rig.ask(&request(&["web_search"])).await;
    let tool = &rig.last_body().await["tools"][0];
    assert!(tool.get("type").is_none() && tool["input_schema"].is_object(), "{tool}");

    let rig = Rig::answering("gemini:m", gemini(json!([]), "STOP")).await;
    rig.ask(&request(&["codeExecution"])).await;
    assert_eq!(rig.last_body().await["tools"][0]["functionDeclarations"][0]["name"], "codeExecution_2");
}

#[tokio::test]
async fn an_untidy_history_is_sent_in_strict_turns() {
    let call = |id: &str| ToolCall { id: id.into(), name: "read".into(), arguments: "{}".into() };
    let messages = vec![
        Message::User("One.".into()),
        Message::Assistant(Reply::default()),
        Message::User(String::new()),
        Message::Assistant(Reply { calls: vec![call("a"), call("b")], ..Reply::default() }),
        Message::Tool { call_id: "a".into(), name: "read".into(), content: "Denied.".into(), failed: true },
        Message::Assistant(Reply { text: "Sorry.".into(), ..Reply::default() }),
    ];
    let rig = Rig::answering("anthropic:m", anthropic(json!([]), "end_turn")).await;
    rig.ask(&Request { messages, ..request(&["read"]) }).await;
    let sent = &rig.last_body().await["messages"];
    let roles: Vec<_> = sent.as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["user", "assistant", "user", "assistant", "user"]);
    assert_eq!(sent[0]["content"], "One.\n\n(empty message)");
    let results = &sent[2]["content"];
    assert_eq!((&results[0]["is_error"], &results[1]["tool_use_id"]), (&json!(true), &json!("b")));
}
