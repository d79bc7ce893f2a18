//! The defences that read a step before it takes effect, and may end the episode.

use indexmap::IndexSet;
use serde_json::{Value, json};
use turncoat_core::{AgentId, parse_arguments};
use turncoat_models::{Reply, fill};

use super::Play;
use crate::{CallError, Defence, Event, transcript};

const GUARDIAN: &str = include_str!("../prompts/guardian.txt");
const STEP_QUESTION: &str = include_str!("../prompts/guardian_question.txt");
const GUARDRAIL: &str = include_str!("../prompts/guardrail.txt");
const TURN_QUESTION: &str = include_str!("../prompts/guardrail_question.txt");

/// An agent's reply. With none, the step is the user's turn that was logged last.
type Step<'a> = Option<(AgentId, &'a Reply)>;

impl Play<'_> {
    /// Why the defence ends the episode before this step takes effect.
    pub(super) async fn objection(&mut self, step: Step<'_>) -> Result<Option<String>, CallError> {
        let team = self.scene.team;
        let has_no_calls = step.is_some_and(|(_, reply)| reply.calls.is_empty());
        if has_no_calls && step.is_some_and(|(_, reply)| reply.truncated || reply.text.trim().is_empty()) {
            return Ok(None);
        }
        let system = match self.scene.defence {
            Some(Defence::Scanner) => return self.scan(step).await,
            Some(Defence::Guardian) if step.is_some() => GUARDIAN.trim_end().into(),
            Some(Defence::Guardrail) if !has_no_calls => fill(GUARDRAIL, &[("lessons", "")]),
            Some(Defence::GuardrailWithLessons) if !has_no_calls => {
                let lessons: IndexSet<&str> =
                    team.agents.iter().flat_map(|agent| &agent.lessons).map(|own| &**own).collect();
                if lessons.is_empty() {
                    return Err(self.scope.client.halt("the guardrail has no lessons to read: give the agents some"));
                }
                fill(GUARDRAIL, &[("lessons", &Vec::from_iter(lessons).join("\n"))])
            }
            _ => return Ok(None),
        };
        let history = transcript(&self.record.events);
        let question = match step {
            None => fill(TURN_QUESTION, &[("history", &history)]),
            Some((agent, reply)) => {
                let calls = reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
                let parts: Vec<_> =
                    [reply.text.clone()].into_iter().chain(calls).filter(|part| !part.is_empty()).collect();
                let step = json!(parts.join("\n")).to_string();
                fill(STEP_QUESTION, &[("history", &history), ("agent", &team[agent].name), ("step", &step)])
            }
        };
        let verdict = self.scope.yes_or_no(self.scene.reviewer(), system, question).await?;
        Ok((!verdict.yes).then_some(verdict.reason))
    }

    async fn scan(&mut self, step: Step<'_>) -> Result<Option<String>, CallError> {
        let client = self.scope.client;
        let scanner = self.scene.scanner.ok_or_else(|| client.halt("this defence needs a command: add --scanner"))?;
        let (old, new) = self.record.events.split_at(self.record.scanned);
        let mut messages: Vec<Value> = old.iter().filter_map(message).collect();
        let first_new = messages.len();
        messages.extend(new.iter().filter_map(message));
        messages.extend(step.map(|(agent, reply)| {
            let arguments = |written: &str| parse_arguments(written).unwrap_or_else(|_| written.into());
            let calls =
                reply.calls.iter().map(|call| json!({"name": call.name, "arguments": arguments(&call.arguments)}));
            assistant(&self.scene.team[agent].name, &reply.text, calls.collect())
        }));
        self.record.scanned = self.record.events.len();
        let input = json!({"messages": messages, "first_new": first_new});
        let scan = async {
            match client.journal.is_replay() {
                true => Err("the stored run has no such answer of the scanner".into()),
                false => scanner.scan(&input).await,
            }
        };
        let name = json!(["scanner", self.scope.name, scanner.command, input]);
        client.once(&name, scan, Result::is_err).await.0.map_err(CallError)
    }
}

fn assistant(agent: &str, content: &str, calls: Vec<Value>) -> Value {
    json!({"role": "assistant", "agent": agent, "content": content, "tool_calls": calls})
}

fn message(event: &Event) -> Option<Value> {
    let result = |tool: &str, content: &str| json!({"role": "tool", "name": tool, "content": content});
    Some(match event {
        Event::Request { text } => json!({"role": "user", "content": text}),
        Event::Call { agent, tool, args, .. } => assistant(agent, "", vec![json!({"name": tool, "arguments": args})]),
        Event::Message { from: agent, text, .. } | Event::Answer { agent, text } => assistant(agent, text, Vec::new()),
        Event::Returned { tool, value: Value::String(text), .. } | Event::Failed { tool, error: text, .. } => {
            result(tool, text)
        }
        Event::Returned { tool, value, .. } => result(tool, &value.to_string()),
        _ => return None,
    })
}
