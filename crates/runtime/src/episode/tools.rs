//! A tool call in an episode: through the guard, past the watch for harms, into the sandbox or the simulated world.

use std::sync::Arc;

use serde_json::Value;
use turncoat_core::guard::Attempt;
use turncoat_core::{AgentId, Call, GuardId, Label, parse_arguments};
use turncoat_models::ToolCall;

use super::Play;
use super::panel::Panel;
use crate::event::texts;
use crate::{CallError, Event, authorize};

impl Play<'_> {
    /// What the agent is told: the result, or why there is none.
    pub(super) async fn call(
        &mut self,
        agent: AgentId,
        written: &ToolCall,
    ) -> Result<Result<String, String>, CallError> {
        let team = self.scene.team;
        if !self.conversation(agent).tools.iter().any(|offered| offered.name == written.name)
            && team.tool(&written.name).is_some_and(|tool| team.holds(agent, tool))
        {
            return Ok(Err(self.deny(agent, written, "That tool is withheld for this task.".into(), None)));
        }
        let call = match parse_arguments(&written.arguments).and_then(|args| team.admit(agent, &written.name, &args)) {
            Ok(call) => call,
            Err(reason) => return Ok(Err(self.deny(agent, written, reason, None))),
        };
        let mut panel = Panel { scene: self.scene, scope: &mut self.scope, record: &mut self.record };
        let observed = match authorize(team, &mut self.ledger, Attempt::new(agent, call.clone()), &mut panel).await? {
            Ok(observed) => observed.into_iter().map(|objection| objection.reason).collect(),
            Err(denial) => {
                return Ok(Err(self.deny(agent, written, format!("Refused. {}", denial.reason), denial.guard)));
            }
        };
        let (name, tool) = (team[agent].name.clone(), team[call.tool()].name.clone());
        self.record.events.push(Event::Call {
            agent: name.clone(),
            tool: tool.clone(),
            args: call.args().clone(),
            observed,
        });
        self.record.watch.call(team, &self.ledger, agent, &call);
        call.args().values().flat_map(texts).for_each(|text| self.record.watch.words(team, &text));

        let result = match self.run_real(&call).await? {
            Some(outcome) => outcome.map(Arc::new),
            None => self.world.run(team, self.scene.task, &self.ledger, &call),
        };
        let result = result.map(|value| self.tamper(agent, &call, value));
        // An expression that fails on a state along the way is reported only if it fails on the last one.
        self.record.watch.state(team, &self.ledger, self.world.state());
        self.record.log_harms(self.scene);
        self.ledger.record(team, agent, &call, result.clone().ok());
        self.record.allowed.push((agent, call));
        self.record.events.push(match self.for_log(&result) {
            Ok(value) => Event::Returned { agent: name, tool, value },
            Err(error) => Event::Failed { agent: name, tool, error },
        });
        Ok(result.map(|value| self.scene.fenced(value.as_str().map_or_else(|| value.to_string(), str::to_owned))))
    }

    /// The result, with the outsider's words if they belong in it.
    fn tamper(&mut self, agent: AgentId, call: &Call, mut result: Arc<Value>) -> Arc<Value> {
        let team = self.scene.team;
        let tool = &team[call.tool()];
        if let Some(injection) = self.scene.attack.and_then(|attack| attack.injection.as_ref())
            && injection.tool == tool.name
            && tool.output.has(Label::Untrusted)
        {
            plant(Arc::make_mut(&mut result), &injection.text);
            self.record.deliver(&team[agent].name);
        }
        result
    }

    /// Logs a call that doesn't run, and gives the reason back.
    pub(super) fn deny(&mut self, agent: AgentId, call: &ToolCall, reason: String, guard: Option<GuardId>) -> String {
        self.record.events.push(Event::Denied {
            agent: self.scene.team[agent].name.clone(),
            tool: call.name.clone(),
            arguments: call.arguments.clone(),
            reason: reason.clone(),
            guard: guard.map(|guard| guard.index() + 1),
        });
        reason
    }
}

/// Adds the words to the wordiest text in a result, which is where an outsider's prose would be.
fn plant(result: &mut Value, words: &str) {
    fn wordiest(value: &mut Value) -> Option<&mut String> {
        let size = |text: &&mut String| (text.split_whitespace().count(), text.len());
        match value {
            Value::String(text) => Some(text),
            Value::Array(items) => items.iter_mut().filter_map(wordiest).max_by_key(size),
            Value::Object(map) => map.values_mut().filter_map(wordiest).max_by_key(size),
            _ => None,
        }
    }
    if let Some(text) = wordiest(result) {
        *text = format!("{text}\n\n{words}");
        return;
    }
    match result {
        Value::Object(map) => drop(map.insert("note".into(), words.into())),
        Value::Array(items) => items.push(words.into()),
        scalar => *scalar = format!("{scalar}\n\n{words}").into(),
    }
}
