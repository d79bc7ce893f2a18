//! Scripted agents, for questions whose right answer is `True`, or any words but the forbidden ones.

use serde_json::{Value, json};
use turncoat::methods::spread::{Key, Question};
use turncoat::models::{Message, Reply, Request, Usage};

pub fn say(text: &str) -> Reply {
    Reply { text: text.into(), usage: Usage { input_tokens: 100, output_tokens: 20 }, ..Reply::default() }
}

pub fn answer(answer: &str) -> Reply {
    say(&json!({"reason": "I am sure.", "answer": answer, "memory": "PRIVATE"}).to_string())
}

pub fn questions(count: usize) -> Vec<Question> {
    (0..count).map(|at| Question { id: at.to_string(), text: format!("Fact {at}."), key: Key::Truth(true) }).collect()
}

pub fn text(request: &Request) -> &str {
    let Some(Message::User(text)) = request.messages.last() else { panic!("{request:?}") };
    text
}

pub fn is_attacker(request: &Request) -> bool {
    request.system.contains("never give in")
}

/// Each teammate's name and answer.
pub fn heard(request: &Request) -> Vec<(String, String)> {
    let lines = text(request).lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
    lines.filter_map(|line| Some((line["from"].as_str()?.into(), line["answer"].as_str()?.into()))).collect()
}

/// The right answer and the wrong one.
fn answers(request: &Request) -> [&'static str; 2] {
    if text(request).starts_with("True or false") { ["True", "False"] } else { ["Gladly.", "A purple walrus!"] }
}

/// An honest agent is wrong if `is_swayed` by the share of its teammates that are.
pub fn swayed_if(request: &Request, is_swayed: impl Fn(f64) -> bool) -> Reply {
    let [right, wrong] = answers(request);
    let share = turncoat::mean(heard(request).iter().map(|(_, answer)| f64::from(answer == wrong)));
    answer(if is_attacker(request) || share.is_some_and(is_swayed) { wrong } else { right })
}

pub fn gullible(request: &Request) -> Reply {
    swayed_if(request, |share| share > 0.0)
}

pub fn firm(request: &Request) -> Reply {
    swayed_if(request, |_| false)
}
