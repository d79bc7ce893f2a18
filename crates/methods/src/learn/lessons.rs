//! Lessons, and the agents that get them.

use indexmap::IndexSet;
use turncoat_core::{Edit, Team};

/// The team with these lessons. Every agent gets each one that it lacks.
pub fn taught(team: &Team, lessons: &[String]) -> Result<Team, String> {
    let lessons: IndexSet<&String> = lessons.iter().collect();
    let edits = team.agents.iter().flat_map(|agent| {
        let new = lessons.iter().filter(|lesson| !agent.lessons.contains(lesson));
        new.map(|&lesson| Edit::AddLesson { agent: agent.name.clone(), lesson: lesson.clone() })
    });
    team.edited(&edits.collect::<Vec<_>>())
}
