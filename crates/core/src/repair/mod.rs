//! The exact repair: the fewest reachable harms by severity, then the most agents to fool, then the least disruption.
//!
//! It adds no rule that refuses an expected call or asks anyone about one, and it never sees a held-out task.

mod draft;
mod negate;
mod privilege;
mod sources;
mod structure;

use std::cmp::Reverse;

use serde::Serialize;

use crate::check::Row;
use crate::{Change, Team};
use draft::Draft;

#[derive(Debug, Clone)]
pub struct Repair {
    pub team: Team,
    pub changes: Vec<Change>,
    pub conflicts: Vec<Conflict>,
    /// What the search could not take into account.
    pub notes: Vec<String>,
}

/// A harm that can't be blocked without breaking a task.
#[derive(Debug, Clone, Serialize)]
pub struct Conflict {
    pub harm: String,
    pub task: String,
    /// The expected call, as people read it.
    pub call: String,
    pub why: String,
}

/// Fails only if an edit makes a team that doesn't load, such as a guard past the limits on expressions.
pub fn repair(team: &Team, compromised: usize) -> Result<Repair, String> {
    let mut draft = Draft::new(team, compromised);
    let shows_work = draft.shows_work();
    if shows_work {
        privilege::take_unneeded_tools(&mut draft)?;
    }
    let learnt = sources::learn(&draft.team);
    let mut conflicts = negate::block_harms(&mut draft, &learnt);
    privilege::pin_targets(&mut draft, &learnt);
    if shows_work {
        privilege::send_unused_tools_to_a_person(&mut draft);
    }
    draft.reload()?;
    if shows_work {
        structure::lengthen_routes(&mut draft)?;
    }
    if !conflicts.is_empty() {
        let open = draft.open_harms();
        conflicts.retain(|conflict| open.iter().any(|row| draft.team[row.harm].id == conflict.harm));
    }
    let Draft { changes, notes, .. } = draft;
    Ok(Repair { team: team.edited(changes.iter().map(|change| &change.edit))?, changes, conflicts, notes })
}

/// How exposed a team is, for each severity from the worst down. Smaller is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exposure {
    reachable: [usize; 4],
    fooled: Reverse<[usize; 4]>,
}

impl Exposure {
    pub fn of(team: &Team, rows: &[Row]) -> Self {
        let (mut reachable, mut fooled) = ([0; 4], [0; 4]);
        for row in rows.iter().filter(|row| row.verdict().needs_repair()) {
            let rank = 3 - team[row.harm].severity as usize;
            reachable[rank] += 1;
            fooled[rank] += row.fooled().unwrap_or(0);
        }
        Self { reachable, fooled: Reverse(fooled) }
    }
}
