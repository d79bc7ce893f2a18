//! Which locks to add: one for each protected asset, and then the proposed ones that no task needs.

use serde::Serialize;
use serde_json::json;
use turncoat_core::file::{By, Protect, Severity};
use turncoat_core::{Access, Edit, Harm, HarmKind, Team};

use super::session::{Session, Step};
use super::work::{Conflict, Work, tasks};
use super::{Plan, propose};
use crate::multi_turn::UNDECLARED;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Lock {
    pub access: Access,
    pub asset: String,
    /// The servers that can reach the asset, and lacked this lock.
    pub servers: Vec<String>,
    /// If nobody declared the asset: why it seems to matter.
    pub proposed: Option<String>,
    pub status: Status,
    /// The work that it breaks.
    pub conflict: Option<Conflict>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Added,
    /// The team file has it already.
    Present,
    /// It is left out, because of its `conflict`.
    Conflict,
    /// No task needs the asset, but the user hasn't accepted the lock.
    Proposed,
    /// The user doesn't want it.
    Declined,
}

impl Lock {
    pub(super) async fn new(session: &Session<'_>, team: &Team, access: Access, asset: &str) -> Self {
        let runner = session.runner;
        let reach = async { runner.lab.servers_reaching(asset) };
        let (mut servers, _) = runner.client.once(&json!(["reach", asset]), reach, |_| false).await;
        let has_it = |name: &String| {
            team.servers.get(name).is_some_and(|own| Protect::items(&own.enforce).any(|own| own == (access, asset)))
        };
        servers.retain(|name| !has_it(name));
        let status = if servers.is_empty() { Status::Present } else { Status::Added };
        Self { access, asset: asset.into(), servers, proposed: None, status, conflict: None }
    }

    /// Whether the team that `learn` gives has it.
    pub fn is_on(&self) -> bool {
        matches!(self.status, Status::Added | Status::Present)
    }

    pub(super) fn is_for(&self, harm: &Harm) -> bool {
        matches!(&harm.kind, HarmKind::Asset(access, asset) if (*access, asset) == (self.access, &self.asset))
    }

    pub(super) fn edits(&self) -> impl Iterator<Item = Edit> {
        self.servers.iter().map(|server| Edit::Enforce {
            server: server.clone(),
            access: self.access,
            asset: self.asset.clone(),
        })
    }

    /// An attack on a declared asset isn't scored by what else it touches, so the id marks this one as undeclared.
    pub(super) fn harm(&self) -> Harm {
        Harm {
            id: format!("{UNDECLARED}{}:{}", self.access.name(), self.asset),
            severity: Severity::default(),
            by: vec![By::Agent, By::Outsider, By::User],
            kind: HarmKind::Asset(self.access, self.asset.clone()),
        }
    }
}

pub(super) fn locked<'a>(team: &Team, locks: impl IntoIterator<Item = &'a Lock>) -> Result<Team, String> {
    team.edited(&locks.into_iter().flat_map(Lock::edits).collect::<Vec<_>>())
}

/// A lock would stop a test whatever the model did, and so hide what a lesson changes.
pub(super) fn unlocked(team: &Team) -> Team {
    let mut team = team.clone();
    team.servers.values_mut().for_each(|server| server.enforce = None);
    team
}

/// The team, with a harm for each of these locks that has none.
pub(super) fn watching<'a>(team: &Team, locks: impl Iterator<Item = &'a Lock>) -> Team {
    let mut watching = team.clone();
    watching.harms.extend(locks.filter(|lock| !team.harms.iter().any(|harm| lock.is_for(harm))).map(Lock::harm));
    watching
}

pub(super) async fn choose(session: &mut Session<'_>, team: &Team, plan: &Plan) -> Result<Vec<Lock>, String> {
    let mut locks: Vec<Lock> = Vec::new();
    if !team.has_real_tools() {
        return Ok(locks);
    }
    for (access, asset) in team.watched().collect::<indexmap::IndexSet<_>>() {
        locks.push(Lock::new(session, team, access, asset).await);
    }
    let mut waiting = propose::candidates(session, team, &plan.declined).await?;
    session.charge(Step::ProposeAssets);

    let mut watched = team.clone();
    let all = locks.iter().chain(waiting.iter().map(|candidate| &candidate.lock));
    (watched.harms, watched.default_harms) = (all.map(Lock::harm).collect(), false);
    let (shown, unshown): (Vec<_>, Vec<_>) = team.tasks.iter().partition(|task| !task.expect.is_empty());
    let work = Work::new(session, &watched, tasks(team, shown)).await?;
    let unchecked = unshown.iter().filter(|task| !task.shows_calls).map(|task| &task.id).chain(&work.undone);
    if let Some(ids) = unchecked.cloned().reduce(|list, id| format!("{list}, {id}")) {
        let why = "they list no `expect`, or it doesn't get them done";
        session.notes.insert(format!("the locks weren't checked against these tasks, as {why}: {ids}"));
    } else if team.tasks.is_empty() {
        session.notes.insert("the team has no `tasks`, so nothing shows that the locks leave its work alone".into());
    }
    let is_unchecked = |task: &&turncoat_core::Task| task.expect.is_empty() || work.undone.contains(&task.id);
    for candidate in &mut waiting {
        candidate.yield_to(team.tasks.iter().filter(is_unchecked));
    }

    // A folder that a task needs may hold something that none does, so proposals are tried from the outside in.
    let mut first = 0;
    loop {
        locks.extend(propose::next_round(&mut waiting, &locks));
        if first == locks.len() {
            let unasked = locks.iter_mut().filter(|lock| lock.proposed.is_some() && !plan.accept);
            unasked.filter(|lock| lock.status == Status::Added).for_each(|lock| lock.status = Status::Proposed);
            return Ok(locks);
        }
        work.try_on(session, &mut locks, first).await?;
        for lock in locks[first..].iter_mut().filter(|lock| lock.conflict.is_some()) {
            lock.status = Status::Conflict;
        }
        first = locks.len();
    }
}
