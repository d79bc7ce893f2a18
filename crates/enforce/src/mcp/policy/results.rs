//! Tells the episode what the client is about to be shown.

use serde_json::Value;
use turncoat_core::Labels;

use super::{Pass, Policy};
use crate::door::{DoorError, Outcome, ToolCall};
use crate::mcp::client::Client;
use crate::mcp::{note, outcomes};
use turncoat_mcp::message::Object;

impl Policy {
    /// Nothing says what a task holds that this episode didn't start, or that has been forgotten.
    pub(super) fn follow_task(
        &self,
        task: Option<String>,
        result: Option<Object>,
        client: &Client,
    ) -> Result<(), DoorError> {
        match (task.and_then(|task| self.tasks.get(&client.owner, task)), result) {
            (Some(pass), Some(result)) => self.record(&pass, Some(&result), client),
            (pass, _) => self.label(pass.map_or(Labels::BOTH, |pass| self.labels_of(&pass)), client),
        }
    }

    pub(super) fn note_sampling(&self, result: &Object, client: &Client) -> Result<(), DoorError> {
        let is_for_user =
            |request: &Value| request["method"] == "elicitation/create" || request["method"] == "roots/list";
        let requests = result.raw("inputRequests").map(|_| result.get::<serde_json::Map<_, _>>("inputRequests"));
        match requests.is_none_or(|requests| requests.is_some_and(|requests| requests.values().all(is_for_user))) {
            true => Ok(()),
            false => self.label(Labels::BOTH, client),
        }
    }

    pub(super) fn record(&self, pass: &Pass, result: Option<&Object>, client: &Client) -> Result<(), DoorError> {
        let Some(tool) = pass.tool else { return self.label(Labels::BOTH, client) };
        let tool = &self.proxy.door.team()[tool].name;
        let call = ToolCall { agent: self.proxy.agent, tool, arguments: pass.arguments.get(), id: None };
        let record = |outcome| self.excuse(client.episode.record(call, outcome));
        let Some(result) = result.filter(|result| result.get("isError") != Some(true)) else {
            return record(Outcome::Failed);
        };
        let structured = result.get::<Value>("structuredContent");
        let blocks = structured.is_none().then(|| result.get::<Vec<Object>>("content")).flatten().unwrap_or_default();
        let texts: Vec<String> = blocks.iter().filter_map(|block| block.get("text")).collect();
        outcomes(structured.as_ref(), texts.iter().map(String::as_str)).into_iter().try_for_each(record)
    }

    pub(super) fn labels_of(&self, pass: &Pass) -> Labels {
        pass.tool.map_or(Labels::BOTH, |tool| self.proxy.door.team()[tool].output_for(pass.arguments.get()))
    }

    pub(super) fn label(&self, labels: Labels, client: &Client) -> Result<(), DoorError> {
        if labels == Labels::NONE { Ok(()) } else { self.excuse(client.episode.label(self.proxy.agent, labels)) }
    }

    /// A door that only observes stops nothing, even if it fails.
    fn excuse(&self, noted: Result<(), DoorError>) -> Result<(), DoorError> {
        match noted {
            Err(error) if self.observes() => note(&format!("error: {error}")),
            noted => noted?,
        }
        Ok(())
    }
}
