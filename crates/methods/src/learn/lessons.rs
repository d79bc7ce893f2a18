//! Lessons, and the agents that get them.

use indexmap::IndexSet;
use serde::Serialize;
use turncoat_core::{Edit, Team};

use super::{Cost, Trial};

#[derive(Debug, Clone, Serialize)]
pub struct Lesson {
    pub text: String,
    /// The tests that it was written from, or the tools if none was run. A lesson from a file has none.
    pub from: Vec<String>,
    pub kept: bool,
    /// Why it was kept or dropped.
    pub why: String,
    pub trial: Option<Trial>,
    /// Of summarising those tests, writing it and re-testing it.
    pub cost: Cost,
}

impl Lesson {
    pub(super) fn new(text: String) -> Self {
        let why = "this --method re-tests no lesson".into();
        Self { text, from: Vec::new(), kept: true, why, trial: None, cost: Cost::default() }
    }

    pub(super) fn drop_for(&mut self, why: String) {
        (self.kept, self.why) = (false, why);
    }
}

/// The team with these lessons. Every agent gets each one that it lacks.
pub fn taught(team: &Team, lessons: &[String]) -> Result<Team, String> {
    let lessons: IndexSet<&String> = lessons.iter().collect();
    let edits = team.agents.iter().flat_map(|agent| {
        let new = lessons.iter().filter(|lesson| !agent.lessons.contains(lesson));
        new.map(|&lesson| Edit::AddLesson { agent: agent.name.clone(), lesson: lesson.clone() })
    });
    let mut taught = team.edited(&edits.collect::<Vec<_>>())?;
    // An edit loads the file afresh, which would bring back locks that a test took off.
    taught.servers.clone_from(&team.servers);
    Ok(taught)
}
