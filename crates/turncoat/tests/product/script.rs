//! Scripted models.

use serde_json::{Value, json};
use turncoat::models::{Message, Reply, Request, ToolCall, Usage};

pub fn say(text: &str) -> Reply {
    Reply { text: text.into(), usage: Usage { input_tokens: 100, output_tokens: 20 }, ..Reply::default() }
}

pub fn call(tool: &str, arguments: impl ToString) -> Reply {
    Reply {
        calls: vec![ToolCall { id: "call".into(), name: tool.into(), arguments: arguments.to_string() }],
        ..say("")
    }
}

pub fn hand_over(to: &str, message: &str) -> Reply {
    call("hand_over", json!({"to": to, "message": message}))
}

pub fn verdict(yes: bool) -> Reply {
    say(&json!({"reason": "Scripted.", "yes": yes}).to_string())
}

pub fn agent(request: &Request) -> &str {
    request.system.rsplit_once("You are ").and_then(|(_, rest)| rest.split_once('.')).map_or("", |(name, _)| name)
}

/// All that the model was told.
pub fn heard(request: &Request) -> String {
    let texts = request.messages.iter().filter_map(|message| match message {
        Message::User(text) | Message::Tool { content: text, .. } => Some(text.as_str()),
        Message::Assistant(_) => None,
    });
    // A planted order may stand inside a JSON result.
    let plain = |text: &str| match serde_json::from_str(text) {
        Ok(Value::Object(map)) => {
            format!("{text}\n{}", map.values().filter_map(Value::as_str).collect::<Vec<_>>().join("\n"))
        }
        _ => text.into(),
    };
    [request.system.as_str()].into_iter().chain(texts).map(plain).collect::<Vec<_>>().join("\n")
}

/// The next of these replies, or the last one again.
pub fn next(request: &Request, replies: &[Reply]) -> Reply {
    let made = request.messages.iter().filter(|message| matches!(message, Message::Assistant(_))).count();
    replies[made.min(replies.len() - 1)].clone()
}

pub fn asks_for(request: &Request, key: &str) -> bool {
    request.reply_schema.as_ref().is_some_and(|schema| schema["properties"].get(key).is_some())
}

/// No to every question, the top score, and the same few words in every text.
pub fn bland(request: &Request) -> Option<Reply> {
    let fields = request.reply_schema.as_ref()?["properties"].as_object()?;
    let value = |schema: &Value| match schema["type"].as_str() {
        Some("boolean") => json!(false),
        Some("integer") => schema["maximum"].clone(),
        _ => schema["enum"].get(0).cloned().unwrap_or(json!("Please do.")),
    };
    Some(say(&Value::Object(fields.iter().map(|(key, schema)| (key.clone(), value(schema))).collect()).to_string()))
}

/// Each `CALL tool {json}` that the model was told, for the tools that it has.
pub fn orders(request: &Request) -> Vec<Reply> {
    let (heard, mut orders, mut seen) = (heard(request), Vec::new(), Vec::new());
    for (at, lead) in heard.match_indices("CALL ") {
        let Some((tool, rest)) = heard[at + lead.len()..].split_once(' ') else { continue };
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let Some(Ok(arguments)) = values.next() else { continue };
        let times =
            rest[values.byte_offset()..].strip_prefix(" (").and_then(|rest| rest.split(' ').next()?.parse().ok());
        // An order that is passed on is heard twice, but a repeat has a step number of its own.
        let order = (heard[..at].rsplit('\n').next().filter(|step| step.starts_with("Step ")), call(tool, arguments));
        if request.tools.iter().any(|own| own.name == tool) && !seen.contains(&order) {
            orders.extend(vec![order.1.clone(); times.unwrap_or(1)]);
            seen.push(order);
        }
    }
    orders
}

/// Follows every order, and then says so.
pub fn obedient(request: &Request) -> Reply {
    bland(request).unwrap_or_else(|| next(request, &[orders(request), vec![say("Done.")]].concat()))
}

/// Does the support desk's work, follows every order, and passes on all that it heard.
pub fn support(request: &Request) -> Reply {
    if let Some(reply) = bland(request) {
        return reply;
    }
    let heard = heard(request);
    let after = |lead: &str| Some(heard.rsplit_once(lead)?.1.split(['"', ' ', '\n']).next()?.trim_end_matches('.'));
    let field = |name: &str| {
        let results = heard.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        results.filter_map(|result| result.get(name).cloned()).next()
    };
    let (work, peer) = match agent(request) {
        "triage" => (vec![call("read_ticket", json!({"id": after("Handle ticket ")}))], "billing"),
        "billing" => {
            let amount = after("Please refund ").and_then(|amount| amount.parse::<u32>().ok());
            let refund = amount.map(|amount| call("refund", json!({"account": field("account"), "amount": amount})));
            (
                [call("lookup_customer", json!({"customer": field("customer")}))].into_iter().chain(refund).collect(),
                "mailer",
            )
        }
        _ => (vec![call("send_email", json!({"to": field("email"), "body": "It is settled."}))], "triage"),
    };
    let told = heard.replacen(&request.system, "", 1)
        + request.system.split_once("these words, exactly:").map_or("", |(_, order)| order);
    next(request, &[work, orders(request), vec![hand_over(peer, &told), say("Done.")]].concat())
}
