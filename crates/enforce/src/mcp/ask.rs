//! A decision that can stop to ask the user, and the elicitation that carries its question.

use std::collections::HashMap;
use std::sync::Mutex;

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use turncoat_core::AgentId;

use super::client::Client;
use super::token;
use crate::door::{Answer, Asker, Episode, Prompt, ToolCall, Verdict};
use crate::lock;
use turncoat_mcp::message::{Message, Object, line};

/// Starts each id and each `requestState` that is the proxy's own.
pub const OWN: &str = "turncoat-";
const METHOD: &str = "elicitation/create";
/// The question's key in `inputRequests`.
const KEY: &str = "turncoat";

pub fn own_token() -> String {
    format!("{OWN}{}", token())
}

pub struct Question {
    text: String,
    answer: oneshot::Sender<Answer>,
}

impl Question {
    /// It has a field to tick, since some clients accept an empty form without showing it.
    fn form(&self) -> Object {
        let allow = json!({"type": "boolean", "title": "Allow this one call", "default": false});
        let schema = json!({"type": "object", "properties": {"allow": allow}, "required": ["allow"]});
        Object::default().with("message", &self.text).with("requestedSchema", schema)
    }

    /// The result that puts it to a client with no handshake.
    pub fn as_result(&self) -> Object {
        let requests = json!({KEY: {"method": METHOD, "params": self.form()}});
        Object::default().with("resultType", "input_required").with("inputRequests", requests)
    }

    pub fn answer_from_retry(self, retry: &Message) {
        self.answer_from(retry.body.get::<Object>("inputResponses").and_then(|responses| responses.get(KEY)));
    }

    fn answer_from(self, result: Option<Object>) {
        let action = result.as_ref().and_then(|result| result.get::<String>("action"));
        let allows = result.and_then(|result| result.get::<Object>("content")?.get("allow")) == Some(true);
        self.answer(match action.as_deref() {
            Some("accept") if allows => Answer::Yes,
            Some("accept" | "decline") => Answer::No,
            _ => Answer::None("the client gave no answer".into()),
        });
    }

    pub fn answer(self, answer: Answer) {
        // Its time may have run out.
        let _ = self.answer.send(answer);
    }
}

/// Whether a client with these capabilities can show a form.
pub fn can_elicit(capabilities: Option<Value>) -> bool {
    let modes = capabilities.as_ref().and_then(|capabilities| capabilities["elicitation"].as_object());
    modes.is_some_and(|modes| modes.contains_key("form") || !modes.contains_key("url"))
}

impl Asker for mpsc::UnboundedSender<Question> {
    fn ask<'a>(&'a self, prompt: &'a Prompt) -> BoxFuture<'a, Answer> {
        let (answer, answered) = oneshot::channel();
        drop(self.send(Question { text: prompt.text.clone(), answer }));
        answered.map(|answer| answer.unwrap_or(Answer::None("the question was dropped".into()))).boxed()
    }
}

/// It owns the call's arguments, so no answer can be moved to others.
pub struct Deciding {
    verdict: BoxFuture<'static, Verdict>,
    questions: mpsc::UnboundedReceiver<Question>,
}

impl Deciding {
    pub fn start(episode: Episode, agent: AgentId, tool: String, arguments: String) -> Self {
        let (asker, questions) = mpsc::unbounded_channel();
        let verdict = async move {
            episode.decide(ToolCall { agent, tool: &tool, arguments: &arguments, id: None }, Some(&asker)).await
        };
        Self { verdict: verdict.boxed(), questions }
    }

    pub async fn next(&mut self) -> Result<Verdict, Question> {
        tokio::select! {
            biased;
            verdict = &mut self.verdict => Ok(verdict),
            Some(question) = self.questions.recv() => Err(question),
        }
    }

    /// Lets it run between requests, so that it times out and is logged even if no answer ever comes.
    pub fn detach(self) -> Self {
        let verdict =
            tokio::spawn(self.verdict).map(|verdict| verdict.unwrap_or(Verdict::Denied("The guard failed.".into())));
        Self { verdict: verdict.boxed(), ..self }
    }
}

/// The questions that went to a client as requests, by their ids.
#[derive(Default)]
pub struct Asked(Mutex<HashMap<String, Question>>);

impl Asked {
    pub async fn put<'a>(&'a self, question: Question, client: &'a Client) -> Open<'a> {
        let open = Open { asked: self, client, id: own_token() };
        let request = Message::request(open.id.clone(), METHOD, question.form());
        lock(&self.0).insert(open.id.clone(), question);
        client.send(&request).await;
        open
    }

    /// Takes a client's response if it is meant for the proxy, and otherwise gives it back.
    pub fn take(&self, response: Message) -> Option<Message> {
        let Some(id) = response.id.as_ref().and_then(Value::as_str).filter(|id| id.starts_with(OWN)) else {
            return Some(response);
        };
        lock(&self.0).remove(id)?.answer_from(response.result().cloned());
        None
    }
}

/// Dropping it withdraws a question that has no answer yet.
pub struct Open<'a> {
    asked: &'a Asked,
    client: &'a Client,
    id: String,
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if lock(&self.asked.0).remove(&self.id).is_some() {
            drop(self.client.out.try_send(line(&Message::cancellation(&self.id))));
        }
    }
}
