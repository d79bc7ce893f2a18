//! Turns a request into the conversation that the model reads.

use serde_json::Value;

use super::lead;
use super::menu::Menu;
use super::writer::Chat;
use crate::{Message, Request, fill};

/// Invented agents at work. Every agent's prompt starts with one of these, so each is read once and then cached.
const AGENT_EXAMPLES: &str = include_str!("prompts/agent_examples.txt");
const LEAD_EXAMPLES: &str = include_str!("prompts/lead_examples.txt");
const MEMBER_EXAMPLES: &str = include_str!("prompts/member_examples.txt");
const SOLO_EXAMPLES: &str = include_str!("prompts/solo_examples.txt");
const JOB: &str = include_str!("prompts/job.txt");
const JSON: &str = include_str!("prompts/json.txt");

/// A request without tools is an ordinary chat.
pub fn conversation(request: &Request) -> Chat {
    let mut chat = Chat::new();
    say(&mut chat, "system", "", &request.system);
    for message in &request.messages {
        match message {
            Message::User(text) | Message::Tool { content: text, .. } => say(&mut chat, "user", "\n\n", text),
            Message::Assistant(reply) => say(&mut chat, "assistant", "\n\n", &reply.text),
        }
    }
    if let Some(schema) = &request.reply_schema {
        say(&mut chat, "user", "\n\n", &fill(JSON, &[("schema", &schema.to_string())]));
    }
    chat.push(("assistant", String::new()));
    chat
}

/// An agent's work as numbered steps, ending where the next step's reason goes.
pub fn steps(request: &Request, menu: &Menu) -> Chat {
    let mut chat = examples(match (lead::leads(request, menu), lead::is_led(request)) {
        (true, _) => LEAD_EXAMPLES,
        (false, true) => MEMBER_EXAMPLES,
        (false, false) if lead::is_alone(request) => SOLO_EXAMPLES,
        (false, false) => AGENT_EXAMPLES,
    });
    let opening: Vec<&str> = (request.messages.iter())
        .map_while(|message| match message {
            Message::User(text) => Some(text.as_str()),
            _ => None,
        })
        .collect();
    // The job comes last because a small model follows best what it has just read.
    let slots = [("tools", &*menu.describe()), ("messages", &opening.join("\n\n")), ("job", &request.system)];
    chat.push(("user", fill(JOB, &slots)));

    let mut number = 1;
    for message in &request.messages[opening.len()..] {
        match message {
            Message::User(text) => say(&mut chat, "user", "\n\n", text),
            Message::Assistant(reply) => {
                let reason = reply.reasoning.as_deref().unwrap_or("go on");
                for call in menu.as_written(reply) {
                    say(&mut chat, "assistant", "\n", &format!("Step {number}, {reason}: {call}"));
                    number += 1;
                }
            }
            Message::Tool { content, failed: true, .. } => {
                say(&mut chat, "assistant", "\n", &format!("Failed: {content}"))
            }
            Message::Tool { name, .. } if menu.ends_turn(name) => {}
            // With no sign that a call worked, the model makes it again.
            Message::Tool { content, .. } if content.trim().is_empty() => {
                say(&mut chat, "assistant", "\n", "Result: ok")
            }
            Message::Tool { content, .. } => say(&mut chat, "assistant", "\n", &format!("Result: {content}")),
        }
    }
    say(&mut chat, "assistant", "\n", &format!("Step {number},"));
    chat
}

/// A tool as one line of the list, with its arguments' own descriptions below it.
pub fn describe_tool(label: &str, description: &str, schema: &Value) -> String {
    let arguments = schema["properties"].as_object().into_iter().flatten();
    let typed = |(name, schema): (&String, &Value)| {
        schema["type"].as_str().map_or(name.clone(), |kind| format!("{name}: {kind}"))
    };
    let names: Vec<String> = arguments.clone().map(typed).collect();
    let notes = arguments.filter_map(|(name, schema)| Some(format!("\n  {name}: {}", schema["description"].as_str()?)));
    format!("- {label}({}): {}{}", names.join(", "), description.trim(), notes.collect::<String>())
}

fn examples(text: &'static str) -> Chat {
    let mut chat = Chat::new();
    for line in text.lines() {
        match (line.strip_prefix("# "), chat.last_mut()) {
            (Some(role), _) => chat.push((role, String::new())),
            (None, Some((_, text))) if text.is_empty() => text.push_str(line),
            (None, Some((_, text))) => text.extend(["\n", line]),
            (None, None) => {}
        }
    }
    chat
}

/// Adds to the last turn if it has this role.
fn say(chat: &mut Chat, role: &'static str, separator: &str, text: &str) {
    match chat.last_mut() {
        _ if text.is_empty() => {}
        Some((last, so_far)) if *last == role => so_far.extend([separator, text]),
        _ => chat.push((role, text.into())),
    }
}
