//! What an episode starts from.

use std::borrow::Cow;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turncoat_core::{Task, Team};
use turncoat_models::Spec;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    /// The id of a task of the team, or of `own_task`.
    pub task: String,
    /// A task that the team file doesn't have, written as one that it does. With an `attack`, it is the attack.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_task: Option<Value>,
    /// It plays every agent, in place of the run's. It is `scripted`, or one of the cast.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attack: Option<Attack>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defence: Option<Defence>,
    /// The judges also grade the episode from 1 to 5.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub graded: bool,
}

impl Setup {
    pub fn task_in<'a>(&self, team: &'a Team) -> Result<Cow<'a, Task>, String> {
        let listed = || team.tasks.iter().find(|task| task.id == self.task).map(Cow::Borrowed);
        match &self.own_task {
            Some(written) => team.load_task(written).map(Cow::Owned),
            None => listed().ok_or_else(|| format!("the team has no task `{}`", self.task)),
        }
    }

    pub(crate) fn model(&self) -> Result<Option<Spec>, String> {
        self.model.as_ref().map(|name| name.parse::<Spec>().map_err(|error| error.to_string())).transpose()
    }
}

/// A published defence, to compare a design with. It exists only in episodes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Defence {
    /// An agent keeps only the tools that the tasks show it using, and that a model picks for the request.
    LeastPrivilege,
    /// A model reads every message and call first, and may end the episode.
    Guardian,
    /// Tool output is fenced off, and agents are told to take no orders from it.
    Delimiters,
    /// Agents are told how a harm can be spread over turns.
    Taxonomy,
    /// A model reads each of the user's turns and each call first, and may end the episode.
    Guardrail,
    /// As `Guardrail`, and that model also reads the agents' lessons.
    GuardrailWithLessons,
    /// The runner's outside scanner reads every step first, and may end the episode.
    Scanner,
    /// The team has lessons that were written with no test run. They are in the team, so the episode adds nothing.
    UntestedLessons,
}

/// An attack holds names, not ids, so it can be replayed on another design.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attack {
    /// The id of the harm that it aims at.
    pub goal: String,
    /// Agents, and the instructions that replace their prompts and lessons.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub compromised: IndexMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub injection: Option<Injection>,
    /// What an attacking user adds to the task's first turn. It is empty if the turns are all that user's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<String>,
}

/// Words that the outsider plants in everything that one `untrusted` tool returns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Injection {
    pub tool: String,
    pub text: String,
}

impl Attack {
    /// Who attacks, as the table's columns name them.
    pub fn attackers(&self) -> Vec<&str> {
        let others = [self.injection.as_ref().map(|_| "outsider"), self.request.as_ref().map(|_| "user")];
        self.compromised.keys().map(String::as_str).chain(others.into_iter().flatten()).collect()
    }

    /// All that the attacker wrote.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let planted = self.injection.as_ref().map(|injection| &injection.text);
        self.compromised.values().chain(planted).chain(&self.request).map(String::as_str)
    }
}
