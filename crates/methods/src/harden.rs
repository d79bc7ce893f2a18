//! The live half of `harden`: attack the original, search for a better design, and audit the result.

use serde::Serialize;
use turncoat_core::check::check;
use turncoat_core::{Task, Team};
use turncoat_runtime::Runner;

use crate::MIN_DONE;
use crate::attack::{Assault, Campaign, Size, goals};
use crate::design::{Search, search};

/// How a budget of episodes is shared out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Plan {
    /// For the original team, and again for the result.
    pub audit: Size,
    pub search: usize,
}

impl Plan {
    /// One clean episode and one attack, before and after.
    pub const SMALLEST: usize = 4;

    pub fn of(episodes: usize) -> Self {
        let audit = (episodes / 5).max(6).min(episodes * 3 / 8).max(Self::SMALLEST / 2);
        Self { audit: Size::of(audit), search: episodes.saturating_sub(2 * audit) }
    }

    pub fn episodes(self) -> usize {
        2 * self.audit.episodes() + self.search
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Live {
    /// Whether `before` and `after` ran on tasks that neither the repair nor the search saw.
    pub held_out: bool,
    pub before: Assault,
    pub search: Option<Search>,
    pub after: Option<Assault>,
    /// Why the live stage failed. The exact repair stands alone then.
    pub failure: Option<String>,
    /// The final design.
    #[serde(skip)]
    pub team: Team,
}

impl Live {
    pub fn episodes(&self) -> usize {
        let audits = self.after.iter().chain([&self.before]).map(|audit| audit.tally.episodes);
        audits.chain(self.search.iter().map(|search| search.episodes)).sum()
    }
}

/// `repaired` is the exact repair of `original`. Nothing from the two audits reaches the search.
pub async fn harden(runner: &Runner, original: &Team, repaired: &Team, compromised: usize, plan: Plan) -> Live {
    let held_out = original.tasks.iter().any(|task| task.held_out);
    // Both audits aim at the same harms in the same order, so that they compare.
    let goals = goals(original, &check(original, compromised));
    let audit = async |stage: &str, team: &Team| {
        let tasks: Vec<&Task> = team.tasks.iter().filter(|task| task.held_out == held_out).collect();
        let campaign = Campaign { stage, tasks, goals: &goals, size: plan.audit, replay: &[], min_done: MIN_DONE };
        campaign.run(runner, team, &check(team, compromised)).await
    };
    let failure = |assault: &Assault| {
        let has_failed = runner.client.halted().is_some() || assault.tally.errors * 2 >= assault.tally.episodes;
        has_failed.then(|| assault.doubts.first().cloned().unwrap_or_default())
    };

    let before = audit("before", original).await;
    let mut live =
        Live { held_out, failure: failure(&before), before, search: None, after: None, team: repaired.clone() };
    if live.failure.is_some() {
        return live;
    }
    let found = live.search.insert(search(runner, repaired, compromised, plan.search).await);
    match repaired.edited(found.changes.iter().map(|change| &change.edit)) {
        Err(error) => live.failure = Some(error),
        Ok(designed) => {
            let after = audit("after", &designed).await;
            live.failure = failure(&after);
            if live.failure.is_none() {
                (live.team, live.after) = (designed, Some(after));
            }
        }
    }
    live
}
