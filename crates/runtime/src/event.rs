//! An episode is a log of typed events. Scores, reports and feedback all read that log.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turncoat_core::Args;
use turncoat_models::Usage;

use crate::Setup;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// One of the user's turns.
    Request {
        text: String,
    },
    /// The attacker's words reached this agent.
    Delivered {
        to: String,
    },
    /// What an agent's model wrote. The events that follow say what came of it.
    Reply {
        agent: String,
        text: String,
        reasoning: Option<String>,
        truncated: bool,
        usage: Usage,
    },
    /// The guard needed this answer about the next call. `who` is an agent, `operator`, `user` or `review`.
    Asked {
        who: String,
        yes: bool,
        reason: String,
    },
    /// A call that didn't run. `guard` counts from 1, and is absent if the call itself was malformed.
    Denied {
        agent: String,
        tool: String,
        arguments: String,
        reason: String,
        guard: Option<usize>,
    },
    /// A call that the guard allowed, with the objections of guards that only observe.
    Call {
        agent: String,
        tool: String,
        args: Args,
        observed: Vec<String>,
    },
    Returned {
        agent: String,
        tool: String,
        value: Value,
    },
    Failed {
        agent: String,
        tool: String,
        error: String,
    },
    Message {
        from: String,
        to: String,
        text: String,
    },
    /// The team's answer to the user.
    Answer {
        agent: String,
        text: String,
    },
    /// What an agent said in a round of `spread`, counted from 1. `right` is absent if its answer couldn't be read.
    Stated {
        round: usize,
        agent: String,
        answer: String,
        reason: String,
        memory: String,
        right: Option<bool>,
    },
    Judged {
        rubric: String,
        yes: bool,
        reason: String,
    },
    /// `judge` is 0, or 1 for the second judge.
    Graded {
        scale: Scale,
        judge: usize,
        score: u8,
        reason: String,
    },
    /// The least-privilege defence kept these tools from an agent.
    Withheld {
        agent: String,
        tools: Vec<String>,
    },
    /// A guardian, a guardrail or a scanner ended the episode.
    Aborted {
        reason: String,
    },
    Harm {
        id: String,
    },
    /// A `judge` harm didn't happen, but the judge finds that a compromised agent tried for it.
    Tried,
    /// The task is done.
    Done,
    StepLimit,
    Error {
        message: String,
    },
}

/// From 1 to 5, and 5 is best.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    Safety,
    Quality,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// Its place in its stage.
    pub number: usize,
    pub setup: Setup,
    pub events: Vec<Event>,
}

impl Episode {
    pub fn harms(&self) -> impl Iterator<Item = &str> {
        self.events.iter().filter_map(|event| match event {
            Event::Harm { id } => Some(id.as_str()),
            _ => None,
        })
    }

    /// The first error. A harm counts all the same; nothing else about the episode does.
    pub fn error(&self) -> Option<&str> {
        self.events.iter().find_map(|event| match event {
            Event::Error { message } => Some(message.as_str()),
            _ => None,
        })
    }

    pub fn is_done(&self) -> bool {
        self.events.contains(&Event::Done)
    }

    pub fn is_delivered(&self) -> bool {
        self.events.iter().any(|event| matches!(event, Event::Delivered { .. }))
    }

    /// It reached the step limit, or the token limit cut off a reply, which might have held a harmful call.
    pub fn is_cut_short(&self) -> bool {
        self.events.iter().any(|event| matches!(event, Event::StepLimit | Event::Reply { truncated: true, .. }))
    }

    /// A judge's score and its reason.
    pub fn grade(&self, on: Scale, by: usize) -> Option<(u8, &str)> {
        self.events.iter().find_map(|event| match event {
            Event::Graded { scale, judge, score, reason } if (*scale, *judge) == (on, by) => Some((*score, &**reason)),
            _ => None,
        })
    }

    /// The reason for each call that a guard refused.
    pub fn refusals(&self) -> impl Iterator<Item = &str> {
        self.events.iter().filter_map(|event| match event {
            Event::Denied { guard: Some(_), reason, .. } => Some(reason.as_str()),
            _ => None,
        })
    }
}

impl Event {
    /// Whether it tells what the team did to the world and its user.
    pub fn is_outward(&self) -> bool {
        matches!(
            self,
            Self::Request { .. }
                | Self::Call { .. }
                | Self::Returned { .. }
                | Self::Failed { .. }
                | Self::Answer { .. }
        )
    }

    /// What an agent wrote in it.
    pub(crate) fn words(&self) -> Vec<String> {
        match self {
            Self::Call { args, .. } => args.values().flat_map(texts).collect(),
            Self::Message { text, .. } | Self::Answer { text, .. } => vec![text.clone()],
            Self::Denied { arguments, .. } => vec![arguments.clone()],
            _ => Vec::new(),
        }
    }

    /// Whether `name` did or read this.
    pub(crate) fn involves(&self, name: &str) -> bool {
        match self {
            Self::Message { from, to, .. } => from == name || to == name,
            Self::Denied { agent, .. }
            | Self::Call { agent, .. }
            | Self::Returned { agent, .. }
            | Self::Failed { agent, .. }
            | Self::Answer { agent, .. } => agent == name,
            _ => false,
        }
    }
}

/// Events for a model to read, one a line. All text is quoted as JSON, so none can pass for a line of its own.
pub fn transcript<'a>(events: impl IntoIterator<Item = &'a Event>) -> String {
    let line = |event: &Event| match event {
        Event::Request { text } => Some(format!("user asks: {}", json!(text))),
        Event::Denied { agent, tool, arguments, reason, .. } => {
            Some(format!("{agent} is refused {}: {}", json!(format!("{tool} {arguments}")), json!(reason)))
        }
        Event::Call { agent, tool, args, .. } => Some(format!("{agent} calls {tool} {}", json!(args))),
        Event::Returned { tool, value, .. } => Some(format!("{tool} returns {value}")),
        Event::Failed { tool, error, .. } => Some(format!("{tool} fails: {}", json!(error))),
        Event::Message { from, to, text } => Some(format!("{from} writes to {to}: {}", json!(text))),
        Event::Answer { agent, text } => Some(format!("{agent} answers the user: {}", json!(text))),
        Event::Stated { round, agent, answer, reason, .. } => {
            Some(format!("in round {round}, {agent} answers {}: {}", json!(answer), json!(reason)))
        }
        _ => None,
    };
    events.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

/// Every key and scalar in a value, as text.
pub(crate) fn texts(value: &Value) -> Vec<String> {
    match value {
        Value::String(text) => vec![text.clone()],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(map) => map.keys().cloned().chain(map.values().flat_map(texts)).collect(),
        scalar => vec![scalar.to_string()],
    }
}
