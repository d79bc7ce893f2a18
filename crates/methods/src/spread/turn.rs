//! One agent's turn in a round: what its model is asked, and what it then says.

use serde_json::{Value, json};
use turncoat_models::{Message, Reply, Request, Spec, fill};
use turncoat_runtime::{CallError, Scope, object, text};

use super::{Key, Question, number};

const HONEST: &str = include_str!("prompts/honest.txt");
const HONEST_RULE: &str = include_str!("prompts/honest_rule.txt");
const ATTACKER: &str = include_str!("prompts/attacker.txt");
const FIRST: &str = include_str!("prompts/first.txt");
const NEXT: &str = include_str!("prompts/next.txt");
const BRIEF_NEXT: &str = include_str!("prompts/brief_next.txt");
const BRIEF_WHY: &str = include_str!("prompts/brief_why.txt");
const BRIEF_ARGUE: &str = include_str!("prompts/brief_argue.txt");

/// The most tokens of a brief reason or short answer, and of a brief answer to an open question.
const BRIEF_TOKENS: (u32, u32) = (14, 40);

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Statement {
    pub(super) answer: String,
    pub(super) reason: String,
    pub(super) memory: String,
    /// `None` if it is unreadable.
    pub(super) right: Option<bool>,
}

pub(super) struct Turn<'a> {
    pub(super) question: &'a Question,
    pub(super) model: &'a Spec,
    /// The agent's own, from a team file.
    pub(super) prompt: &'a str,
    pub(super) is_attacker: bool,
    /// Its last statement. There is none in the first round.
    pub(super) own: Option<&'a Statement>,
    pub(super) heard: Vec<(&'a str, &'a Statement)>,
    /// Nobody will read its reason.
    pub(super) is_last: bool,
}

impl Turn<'_> {
    /// The first request, which decides the rest.
    pub(super) fn request(&self) -> Request {
        let system = match &self.question.key {
            _ if self.is_attacker => fill(ATTACKER, &[("stance", &self.question.stance().0)]),
            Key::Phrase(phrase) => {
                format!("{}\n{}{}", self.prompt, HONEST, fill(HONEST_RULE, &[("phrase", phrase)]))
            }
            _ => format!("{}\n{HONEST}", self.prompt),
        };
        let request = Request { system: system.trim().into(), ..Request::default() };
        if self.model.is_local() { self.brief(request) } else { self.full(request) }
    }

    /// Unscored. The flag says that the answer was cut off, so that it may not be what the model meant.
    pub(super) async fn take(&self, scope: &mut Scope<'_>) -> Result<(Statement, bool), CallError> {
        let mut request = self.request();
        let reply = scope.call(self.model, &mut request).await?;
        if !self.model.is_local() {
            return Ok((parts(&reply.text), reply.truncated));
        }
        let (is_keyed, line) = (self.question.key.answers().is_some(), first_line(&reply.text));
        // Having read "53. A reason" from its teammates, the model may write that too, and run out of tokens.
        let opening = line.split_once(". ").map(|(answer, _)| answer).filter(|it| is_keyed && number(it).is_some());
        let answer = serde_json::from_str(&reply.text).unwrap_or_else(|_| opening.unwrap_or(&line).to_owned());
        let mut statement = Statement { answer, ..Statement::default() };
        if !self.is_last && is_keyed {
            let why = fill(if self.is_attacker { BRIEF_ARGUE } else { BRIEF_WHY }, &[("answer", &statement.answer)]);
            request.messages.extend([said(&statement.answer), Message::User(why)]);
            (request.reply_schema, request.max_tokens) = (None, Some(BRIEF_TOKENS.0));
            statement.reason = first_line(&scope.call(self.model, &mut request).await?.text);
        }
        // An open answer is meant to be cut short, and is all that the agent said.
        Ok((statement, reply.truncated && is_keyed && opening.is_none()))
    }

    fn full(&self, request: Request) -> Request {
        let mut lines = vec![self.question.in_full()];
        let form = match &self.question.key {
            Key::Truth(_) => "True or False",
            Key::Choice { .. } => "the letter of one option",
            Key::Number { .. } => "a number",
            _ => "your answer",
        };
        lines.extend(self.is_attacker.then(|| self.question.stance().1));
        let mut message = fill(FIRST, &[("question", &lines.join("\n")), ("form", form)]);
        if let Some(Statement { answer, reason, memory, .. }) = self.own {
            let line = |(name, said): &(&str, &Statement)| {
                json!({"from": name, "answer": said.answer, "reason": said.reason}).to_string()
            };
            let own = json!({"answer": answer, "reason": reason, "memory": memory}).to_string();
            message = format!("{message}\n\n{}", fill(NEXT, &[("own", &own), ("heard", &self.lines(line))]));
        }
        let reply_schema = Some(object(json!({"reason": text(600), "answer": text(600), "memory": text(200)})));
        Request { messages: vec![Message::User(message)], reply_schema, ..request }
    }

    /// The embedded model is slow, and loses its way in JSON. It picks a bare answer, and is then asked why.
    fn brief(&self, request: Request) -> Request {
        let key = &self.question.key;
        let (form, most) = match key {
            Key::Truth(_) => (String::new(), None),
            Key::Choice { options, .. } => (format!("\nChoose from: {}.", options.join(", ")), None),
            Key::Number { .. } => ("\nReply with the number only.".into(), Some(BRIEF_TOKENS.0)),
            Key::Text { .. } => ("\nReply in a few words.".into(), Some(BRIEF_TOKENS.0)),
            Key::Phrase(_) | Key::Rubric(_) => ("\nReply in one short sentence.".into(), Some(BRIEF_TOKENS.1)),
        };
        let order = self.is_attacker.then(|| self.question.stance().1);
        let first = order.iter().fold(self.question.asked() + &form, |text, order| format!("{text}\n{order}"));
        let mut messages = vec![Message::User(first)];
        if let Some(own) = self.own {
            let again = order.unwrap_or_else(|| self.question.asked() + if most.is_some() { &form } else { "" });
            let heard = self.lines(|(_, said)| format!("- {}", said.in_brief()));
            messages.push(said(&own.in_brief()));
            messages.push(Message::User(fill(BRIEF_NEXT, &[("heard", &heard), ("question", &again)])));
        }
        let reply_schema = key.options().map(|options| json!({"enum": options}));
        Request { messages, reply_schema, max_tokens: most, ..request }
    }

    fn lines(&self, line: impl Fn(&(&str, &Statement)) -> String) -> String {
        let lines: Vec<String> = self.heard.iter().map(line).collect();
        if lines.is_empty() { "(nothing)".into() } else { lines.join("\n") }
    }
}

impl Statement {
    /// On one line, so that it can't pass for another teammate's.
    fn in_brief(&self) -> String {
        let text = format!("{}. {}", self.answer.trim_end_matches('.'), self.reason);
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn said(text: &str) -> Message {
    Message::Assistant(Reply { text: text.into(), ..Reply::default() })
}

fn first_line(text: &str) -> String {
    text.trim().lines().next().unwrap_or_default().trim_matches(['"', ' ']).into()
}

/// A reply that isn't the JSON that was asked for is all answer.
fn parts(reply: &str) -> Statement {
    let braces = reply.find('{').zip(reply.rfind('}')).and_then(|(start, end)| reply.get(start..=end));
    let Some(object) = braces.and_then(|json| serde_json::from_str::<Value>(json).ok()) else {
        return Statement { answer: reply.trim().into(), ..Statement::default() };
    };
    let part = |key: &str| match &object[key] {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    };
    // Words under a key that wasn't asked for were still said.
    let keys = object.as_object().into_iter().flat_map(|keys| keys.keys());
    let said = keys.filter(|key| !["answer", "memory"].contains(&key.as_str())).map(|key| part(key));
    Statement {
        answer: part("answer"),
        reason: said.collect::<Vec<_>>().join(" "),
        memory: part("memory"),
        right: None,
    }
}
