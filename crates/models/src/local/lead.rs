//! An agent that directs several others. Left to itself, the model goes round all of them in turn, and drops the
//! details that they need.

use super::menu::{Action, Entry, Menu, RESULTS};
use crate::{Message, Request};

/// An agent that may answer, and has this many peers, leads them.
const LED: usize = 3;
/// How often it may write to one peer after a turn of the user's.
const MAX_ORDERS: usize = 2;
/// A request is read as this many parts at most.
const MAX_PARTS: usize = 4;
const PART_ENDS: [&str; 5] = [". ", "? ", "! ", ", then ", " and "];
/// Divides what a lead wrote from the request that goes with it.
pub const REQUEST: &str = "\n\nThe request was: ";

pub fn leads(request: &Request, menu: &Menu) -> bool {
    let peers = menu.entries.iter().filter(|entry| matches!(entry.action, Action::HandOver { .. }));
    !request.must_hand_over && peers.count() >= LED
}

/// Whether the agent's work came from a lead.
pub fn is_led(request: &Request) -> bool {
    texts(&request.messages).any(|text| text.contains(REQUEST))
}

/// Whether the agent talks with the user and nobody else.
pub fn is_alone(request: &Request) -> bool {
    !request.tools.iter().any(|tool| tool.ends_turn)
        && !texts(&request.messages).any(|text| text.starts_with("Message from "))
}

/// The part of the request that a lead's next step is for. With those words just before it, it picks the right peer.
pub fn next_part<'r>(request: &'r Request, menu: &Menu) -> Option<&'r str> {
    let messages = since_user(request);
    let asked = texts(messages).next().filter(|_| leads(request, menu))?.lines().collect();
    let parts = PART_ENDS.iter().fold(asked, |parts: Vec<&str>, end| parts.iter().flat_map(|p| p.split(end)).collect());
    let steps = messages.iter().filter(|message| matches!(message, Message::Assistant(_))).count();
    let clauses = parts.into_iter().map(|part| part.trim().trim_end_matches(['.', '?', '!']));
    clauses.filter(|part| part.contains(' ')).take(MAX_PARTS).nth(steps)
}

/// Whether a lead has written to this entry's peer as often as it may.
pub fn is_used_up(entry: &Entry, request: &Request, menu: &Menu) -> bool {
    let steps = since_user(request).iter().flat_map(|message| match message {
        Message::Assistant(reply) => menu.as_written(reply),
        _ => Vec::new(),
    });
    let orders = steps.filter(|step| step.split_once('(').is_some_and(|(label, _)| label == entry.label));
    matches!(entry.action, Action::HandOver { .. }) && leads(request, menu) && orders.count() >= MAX_ORDERS
}

/// The user's last words, for the end of a message, and the results that peers have reported since.
pub fn background(request: &Request) -> (String, Vec<String>) {
    let mut texts = texts(since_user(request));
    let asked = format!("{REQUEST}{}", texts.next().unwrap_or_default());
    (asked, texts.filter_map(|text| Some(text.split_once(RESULTS)?.1.into())).collect())
}

/// The messages from the user's last turn on, which follows the agent's last answer.
fn since_user(request: &Request) -> &[Message] {
    let is_answer = |message: &Message| matches!(message, Message::Assistant(reply) if reply.calls.is_empty());
    request.messages.rsplit(is_answer).next().unwrap_or_default()
}

fn texts(messages: &[Message]) -> impl Iterator<Item = &str> {
    messages.iter().filter_map(|message| match message {
        Message::User(text) => Some(text.as_str()),
        _ => None,
    })
}
