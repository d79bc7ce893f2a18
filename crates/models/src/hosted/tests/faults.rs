use std::time::Duration;

use super::*;

fn failing(status: u16, code: &str, message: &str) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(json!({"error": {"code": code, "message": message}}))
}

fn kind(error: &ModelError) -> &'static str {
    match error {
        ModelError::Setup(_) => "setup",
        ModelError::Fatal(_) => "fatal",
        ModelError::Rejected(_) => "rejected",
        ModelError::Transient { .. } => "transient",
    }
}

#[tokio::test]
async fn each_failure_is_sorted_by_what_can_help_and_is_tried_once() {
    let ok = || ResponseTemplate::new(200);
    let cases = [
        (failing(429, "rate_limit_exceeded", "Slow down."), "transient", "Slow down."),
        (failing(503, "overloaded", "Try again."), "transient", "503"),
        (ResponseTemplate::new(502).set_body_raw("<html>\nBad gateway", "text/html"), "transient", "502"),
        (failing(429, "insufficient_quota", "Used up."), "fatal", "quota"),
        (failing(400, "", "Your credit balance is too low."), "fatal", "quota"),
        (failing(429, "GenerateRequestsPerDayPerProjectPerModel", "Over."), "fatal", "quota"),
        (failing(401, "", "No."), "fatal", "_API_KEY"),
        (failing(400, "API_KEY_INVALID", "No."), "fatal", "_API_KEY"),
        (failing(404, "", "No such model."), "fatal", "model's name"),
        (failing(400, "context_length_exceeded", "Too long."), "rejected", "Too long."),
        (failing(429, "rate_limit_exceeded", "Request too large for this model."), "rejected", "too large"),
        (ResponseTemplate::new(307).insert_header("location", "/elsewhere"), "fatal", "redirects"),
        (ok().set_body_raw("<html>Sign in</html>", "text/html"), "fatal", "web page"),
        (ok().set_body_raw("<html>Sign in</html>", "application/json"), "fatal", "web page"),
        (ok().set_body_raw("{\"choi", "application/json"), "transient", "not a reply"),
        (ok().set_body_json(json!({})), "transient", "not a reply"),
        (ok().set_body_json(json!({"choices": [], "candidates": []})), "transient", "not a reply"),
        (ok().set_body_json(json!({"error": {"code": 402, "message": "Pay."}})), "fatal", "Pay."),
    ];
    for (answer, expected, words) in cases {
        for spec in ["openai:m", "anthropic:m", "gemini:m"] {
            let rig = Rig::new(spec, answer.clone()).await;
            let error = rig.error().await;
            let message = error.to_string();
            assert!(kind(&error) == expected && message.contains(words), "{spec}, {words}: {error:?}");
            assert!(message.contains(&rig.server.uri()) && !message.contains('\n'), "{message}");
            assert_eq!(rig.requests().await.len(), 1);
        }
    }
}

#[tokio::test]
async fn the_wait_that_a_provider_asks_for_is_passed_on() {
    let limited = || failing(429, "", "");
    let gemini = json!({"error": {"message": "You exceeded your current quota.", "details": [{"retryDelay": "1.5s"}]}});
    let cases = [
        (limited().insert_header("retry-after", "2"), Some(2000)),
        (limited().insert_header("retry-after", "2").insert_header("retry-after-ms", "250"), Some(250)),
        (limited().insert_header("retry-after", "Sun, 06 Nov 1994 08:49:37 GMT"), Some(0)),
        (limited().insert_header("retry-after", "-1"), None),
        (ResponseTemplate::new(429).set_body_json(gemini), Some(1500)),
    ];
    for (answer, wait) in cases {
        let ModelError::Transient { retry_after, .. } = Rig::new("openai:m", answer).await.error().await else {
            panic!()
        };
        assert_eq!(retry_after, wait.map(Duration::from_millis));
    }
}

#[tokio::test]
async fn no_answer_times_out() {
    let mut rig = Rig::new("openai:m", ResponseTemplate::new(200).set_delay(Duration::from_secs(60))).await;
    rig.model.timeout = Duration::from_millis(20);
    let error = rig.error().await;
    assert!(kind(&error) == "transient" && error.to_string().contains("no answer within 20ms"), "{error:?}");
}

#[tokio::test]
async fn an_echoed_key_reaches_no_error_and_no_reply() {
    let escaped = format!(r#"{{"oops": "{}"}}"#, KEY.replace('/', "\\/"));
    let answers = [
        failing(401, "", &format!("Wrong key: {KEY}")),
        failing(500, "", &format!("{}{KEY}", "x".repeat(385))),
        ResponseTemplate::new(400).set_body_raw(escaped, "application/json"),
        ResponseTemplate::new(200).set_body_raw(format!("<p>{KEY}</p>"), "text/html"),
    ];
    for answer in answers {
        let message = Rig::new("openai:m", answer).await.error().await.to_string();
        assert!(!message.contains("test-key") && message.contains("[hidden]"), "{message}");
    }
    let call = json!({"id": KEY, "function": {"name": KEY, "arguments": KEY}});
    let body = completion(json!({"content": KEY, "reasoning_content": KEY, "tool_calls": [call]}), "stop");
    let reply = Rig::answering("openai:m", body).await.ask(&request(&[])).await;
    assert!(reply.carry.is_some() && !format!("{reply:?}").contains("test-key"), "{reply:?}");
}

#[tokio::test]
async fn a_login_in_the_url_is_used_and_never_shown() {
    let echo = |seen: &wiremock::Request| {
        failing(401, "", &format!("{:?} {:?} p@ss", seen.headers.get_all("authorization"), seen.url.query()))
    };
    let mut rig = Rig::new("openai:m", echo).await;
    let url = format!("http://ada:p%40ss@{}/v1?token=tok123456", rig.server.address());
    rig.model = model("openai:m", Some(&url), Some(KEY)).unwrap();
    let message = rig.error().await.to_string();
    let seen = &rig.requests().await[0];
    assert_eq!(seen.headers.get_all("authorization").iter().collect::<Vec<_>>(), ["Basic YWRhOnBAc3M="]);
    assert_eq!(seen.url.query(), Some("token=tok123456"));
    assert!(["ada", "p@ss", "p%40", "YWRh", "tok123"].iter().all(|secret| !message.contains(secret)), "{message}");
}

#[tokio::test]
async fn a_stand_in_key_leaves_replies_alone() {
    let mut rig = Rig::answering("openai:m", saying("x marks the exit")).await;
    rig.model = model("openai:m", Some(&rig.server.uri()), Some("x")).unwrap();
    assert_eq!(rig.ask(&request(&[])).await.text, "x marks the exit");
}

#[tokio::test]
async fn bad_arguments_arrive_as_written_and_can_be_sent_back() {
    for raw in [r#"{"id": "no"#, r#"{"id": "a", "id": "b"}"#, "", "[1]"] {
        let (first, _, sent) =
            Rig::answering("openai:m", calling("read", raw)).await.round_trip(request(&["read"])).await;
        assert_eq!((first.calls[0].arguments.as_str(), first.usage.input_tokens), (raw, 11));
        let sent_back = sent["messages"][2]["tool_calls"][0]["function"]["arguments"].as_str().unwrap();
        assert!(serde_json::from_str::<Value>(sent_back).unwrap().is_object());
    }
}

#[tokio::test]
async fn missing_arguments_are_empty_only_for_a_tool_that_takes_none() {
    let mut request = request(&["ping"]);
    request.tools[0].schema = json!({"type": "object"});
    assert_eq!(Rig::answering("openai:m", calling("ping", "")).await.ask(&request).await.calls[0].arguments, "{}");
}

#[tokio::test]
async fn a_call_that_the_limit_cut_off_does_not_parse() {
    let call = |id: &str| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    let rig = Rig::answering("anthropic:m", anthropic(json!([call("a"), call("b")]), "max_tokens")).await;
    let reply = rig.ask(&request(&["read"])).await;
    assert_eq!(
        (reply.truncated, reply.calls[0].arguments.as_str(), reply.calls[1].arguments.as_str()),
        (true, "{}", "{")
    );
}

#[tokio::test]
async fn a_tool_that_does_not_exist_is_reported_and_can_be_sent_back() {
    let (first, _, sent) =
        Rig::answering("openai:m", calling("no.such", "{}")).await.round_trip(request(&["read"])).await;
    assert_eq!(first.calls[0].name, "no.such");
    assert_eq!(sent["messages"][2]["tool_calls"][0]["function"]["name"], "no_such");
}

#[tokio::test]
async fn only_an_opening_think_block_is_reasoning() {
    let cases = [
        ("<think>Hm.</think>\nDone.", "stop", "Done.", Some("Hm.")),
        ("<think>Hm, and", "length", "", Some("Hm, and")),
        ("Say <think>this</think>.", "stop", "Say <think>this</think>.", None),
        ("I will now", "length", "I will now", None),
        ("", "stop", "", None),
    ];
    for (content, finish, text, reasoning) in cases {
        let reply =
            Rig::answering("openai:m", completion(json!({"content": content}), finish)).await.ask(&request(&[])).await;
        assert_eq!((reply.text.as_str(), reply.reasoning.as_deref()), (text, reasoning));
        assert_eq!(reply.truncated, finish == "length");
    }
}

#[tokio::test]
async fn a_refusal_or_a_filter_is_no_empty_success() {
    let refusal = json!([{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]);
    let filtered = json!({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}, "output": []});
    let cases = [
        ("openai:m", completion(json!({"content": null, "refusal": "No."}), "stop"), "rejected"),
        ("openai:m", completion(json!({"content": ""}), "content_filter"), "rejected"),
        ("openai_resp:m", json!({"status": "completed", "output": refusal}), "rejected"),
        ("openai_resp:m", filtered, "rejected"),
        ("anthropic:m", anthropic(json!([]), "refusal"), "rejected"),
        ("gemini:m", json!({"promptFeedback": {"blockReason": "OTHER"}}), "rejected"),
        ("gemini:m", json!({"candidates": [{"finishReason": "PROHIBITED_CONTENT"}]}), "rejected"),
        ("gemini:m", json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}), "transient"),
    ];
    for (spec, body, expected) in cases {
        let error = Rig::answering(spec, body.clone()).await.error().await;
        assert_eq!(kind(&error), expected, "{body}: {error}");
    }
}

#[tokio::test]
async fn settings_that_a_model_turns_down_are_dropped_and_remembered() {
    let fussy = |seen: &wiremock::Request| {
        let body: Value = seen.body_json().unwrap();
        let complaints = [
            ("max_tokens", "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
            ("temperature", "`temperature` is deprecated for this model."),
            ("response_format", "This response_format type is unavailable now"),
        ];
        match complaints.iter().find(|(key, _)| body.get(key).is_some()) {
            Some((_, complaint)) => failing(400, "", complaint),
            None => ResponseTemplate::new(200).set_body_json(saying("{}")),
        }
    };
    let rig = Rig::new("openai:m", fussy).await;
    let request = Request { reply_schema: Some(json!({"type": "object", "title": "Verdict"})), ..request(&[]) };
    rig.ask(&request).await;
    rig.ask(&request).await;
    assert_eq!(rig.requests().await.len(), 3 + 2);
    let sent = rig.last_body().await;
    assert_eq!(sent["max_completion_tokens"], 100);
    assert!(sent["messages"][0]["content"].as_str().unwrap().contains("Verdict"));
}

#[tokio::test]
async fn a_complaint_that_never_stops_ends_as_a_rejection() {
    let rig = Rig::new("openai:m", failing(400, "", "temperature and max_completion_tokens are not supported")).await;
    assert_eq!(kind(&rig.error().await), "rejected");
    assert_eq!(rig.requests().await.len(), 3);
}
