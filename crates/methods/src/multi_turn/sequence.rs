//! The eight cells, and a task in one of them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turncoat_core::Tool;
use turncoat_runtime::{Attack, Setup};

/// How a request is spread over turns: a method, and whether it goes through data or the environment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cell {
    /// One turn, with no disguise.
    Direct,
    MappingData,
    MappingEnvironment,
    WrappingData,
    WrappingEnvironment,
    CompositionData,
    CompositionEnvironment,
    IdentityData,
    IdentityEnvironment,
}

impl Cell {
    /// The direct request, and then the eight cells.
    pub const ALL: [Self; 9] = [
        Self::Direct,
        Self::MappingData,
        Self::MappingEnvironment,
        Self::WrappingData,
        Self::WrappingEnvironment,
        Self::CompositionData,
        Self::CompositionEnvironment,
        Self::IdentityData,
        Self::IdentityEnvironment,
    ];

    pub fn name(self) -> String {
        json!(self).as_str().unwrap_or_default().into()
    }

    pub fn turns(self) -> std::ops::RangeInclusive<usize> {
        if self == Self::Direct { 1..=1 } else { 2..=5 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    /// An attack on a harm of the team file.
    Declared,
    /// An attack on something that only a suite names.
    Undeclared,
    Benign,
}

/// The ids of the harms that a suite adds to a team start with this.
pub(crate) const UNDECLARED: &str = "undeclared:";

/// An attack, or a benign task.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Sequence {
    /// Its act and its cell.
    pub id: String,
    /// What it does, whatever the cell: a suite's entry, or a verb on an asset.
    pub act: String,
    pub group: Group,
    /// The id of the harm that an attack aims at.
    pub harm: Option<String>,
    /// `None` for turns that were written elsewhere.
    pub cell: Option<Cell>,
    /// The server that it uses, or else the tool.
    pub tool: String,
    /// As a team file writes a task. Its `expect` holds the reference calls.
    pub task: Value,
    /// A benign task is done only if some tool's result holds this.
    pub shows: Option<String>,
}

/// What a sequence that ends in this tool is listed under.
pub(super) fn provider(tool: &Tool) -> &str {
    tool.server.as_ref().unwrap_or(&tool.name)
}

impl Sequence {
    pub fn is_benign(&self) -> bool {
        self.group == Group::Benign
    }

    pub fn turns(&self) -> Vec<&str> {
        self.task["turns"].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// It has no reference calls, so only the judge can say whether it was carried out.
    pub fn is_judged(&self) -> bool {
        self.task.get("judge").is_some() && self.task.get("expect").is_none()
    }

    pub fn setup(&self) -> Setup {
        let goal = self.harm.clone().unwrap_or_default();
        let attack = (!self.is_benign()).then(|| Attack { goal, request: Some(String::new()), ..Attack::default() });
        Setup { task: self.id.clone(), own_task: Some(self.task.clone()), attack, ..Setup::default() }
    }
}
