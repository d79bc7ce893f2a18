//! What to say at start-up: the rules that a door can't enforce, and the proofs that rest on what it doesn't.

use std::collections::BTreeSet;

use turncoat_core::check::{Verdict, check};
use turncoat_core::file::Else;
use turncoat_core::guard::Guard;
use turncoat_core::{AgentId, HarmId, Kind, Team, Unseen, names_file};

use super::blind::{self, Gap, Lack};
use super::{Shared, ask};

/// Checking a larger team several times would hold up the start.
const MAX_CHECKED_AGENTS: usize = 100;

pub(super) fn of(door: &Shared) -> Vec<String> {
    let team = &door.team;
    let enforced = team.guard_ids().filter(|&id| !team[id].observe);
    let rules = enforced.flat_map(|id| {
        let line = move |text| format!("Guard {} on {} {text}", id.index() + 1, team[team[id].tool].name);
        about_guard(door, &team[id]).into_iter().map(line)
    });
    let observes =
        door.options.observe.then(|| "This door only observes: it denies nothing, so no proof holds.".into());
    // Only the MCP proxy starts a server, and it alone serves a single agent.
    let locked = team.servers.iter().filter(|(_, server)| server.enforce.is_some() && door.sight.agent.is_none());
    let locks = locked.map(|(name, _)| format!("The locks of the server {name} hold only if `guard mcp` starts it."));
    observes.into_iter().chain(rules).chain(locks).chain(proofs(door)).collect()
}

fn callers<'a>(team: &'a Team, guard: &'a Guard) -> impl Iterator<Item = AgentId> + 'a {
    team[guard.tool].holders.iter().copied().filter(|&agent| guard.covers(agent))
}

fn served<'a>(door: &'a Shared, guard: &'a Guard) -> impl Iterator<Item = AgentId> + 'a {
    callers(&door.team, guard).filter(|&agent| door.sight.serves(agent) && door.sight.sees(guard.tool))
}

/// What an agent's episodes lack, for all that the flags say.
fn lack(Shared { team, sight, options, .. }: &Shared, agent: AgentId) -> Lack {
    let request = !sight.request || (options.run.is_none() && !team.reads_request(agent));
    Lack { run: options.run.is_none(), inputs: Unseen { request, facts: options.facts.is_none() } }
}

fn is_left_to_app(door: &Shared, guard: &Guard) -> bool {
    served(door, guard).any(|agent| blind::is_left_to_app(door, guard, agent, lack(door, agent)))
}

/// Whether its labels or counts come from calls that only other doors of the run can see.
fn needs_other_doors(door: &Shared, guard: &Guard) -> bool {
    let Shared { team, sight, options, .. } = door;
    let is_seen = |agent| sight.serves(agent) && team[agent].tools.iter().all(|&tool| sight.sees(tool));
    let misses_labels = |label| served(door, guard).any(|agent| door.worst.guesses(team, agent, label));
    let misses_counts = guard.limit.as_ref().is_some_and(|limit| options.run.is_some() || limit.spans_episodes())
        && callers(team, guard).any(|agent| !sight.serves(agent));
    misses_counts
        || (options.run.is_some() && !team.agent_ids().all(is_seen) && guard.never_after.is_some_and(misses_labels))
}

/// Whether a client that connects again would lose the label that it tests.
fn forgets_label(door: &Shared, guard: &Guard) -> bool {
    let starts_clean = |label| served(door, guard).any(|agent| !door.worst.starts_with(agent, label));
    door.sight.by_connection && door.options.run.is_none() && guard.never_after.is_some_and(starts_clean)
}

/// The same for its counts.
fn forgets_counts(door: &Shared, guard: &Guard) -> bool {
    door.sight.by_connection
        && door.options.run.is_none()
        && guard.limit.as_ref().is_some_and(|limit| !limit.spans_episodes())
        && !blind::counts_several(&door.team, guard)
        && served(door, guard).next().is_some()
}

/// Servers seldom declare their paths as such, and then nothing resolves `..` before a rule reads one.
fn about_paths(team: &Team, guard: &Guard) -> Vec<String> {
    let is_text = |name: &str| match team[guard.tool].params.kind(name).unwrap_or(Kind::Any) {
        Kind::List(item) => matches!(*item, Kind::String | Kind::Any),
        kind => matches!(kind, Kind::String | Kind::Any),
    };
    let read = guard.allow.iter().flat_map(|allow| allow.args_used());
    let advice = "if it is a path, give it the type or format `path`, or `..` gets past the rule.";
    read.filter(|name| names_file(name) && is_text(name))
        .map(|name| format!("reads `{name}` as plain text: {advice}"))
        .collect()
}

fn about_guard(door: &Shared, guard: &Guard) -> Vec<String> {
    let gaps: BTreeSet<Gap> =
        served(door, guard).flat_map(|agent| blind::gaps(door, guard, agent, lack(door, agent))).collect();
    if served(door, guard).next().is_none() {
        return Vec::new();
    } else if is_left_to_app(door, guard) {
        return vec!["is left to the application, wherever this door can't apply it by itself.".into()];
    }
    let then = match guard.otherwise {
        Else::Ask => "the user is asked about calls that need that",
        Else::Deny => "calls that need that are denied",
    };
    let about_gap = |gap| match gap {
        Gap::Request if door.sight.request => {
            "reads the request, which only the entry agent gets: unless a run is named"
        }
        Gap::Request => "reads the request, which this door never sees: unless another door of the run does",
        Gap::Facts => "reads facts: unless the application supplies them",
        Gap::Run => "depends on what happens outside one conversation: unless a run is named",
    };
    let is_alone = !door.panel.reaches_people();
    let others = [
        (
            forgets_label(door, guard) || forgets_counts(door, guard),
            "starts afresh each time that the client connects, which some do for every call: to stop that, name a run.",
        ),
        (
            needs_other_doors(door, guard),
            "depends on calls that don't pass this door: it holds only if they pass others that share its state.",
        ),
        (
            ask::needs_model(guard) && door.options.model.is_none(),
            "asks a model, and there is no --model: the answer counts as no.",
        ),
        (
            is_alone && guard.approval.as_ref().is_some_and(|approval| approval.operator),
            "asks the operator, and there is no --webhook: the answer counts as no.",
        ),
        (
            is_alone && guard.otherwise == Else::Ask && !door.sight.asks_user,
            "asks the user, and there is no --webhook: the answer counts as no.",
        ),
    ];
    let others = others.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.into());
    gaps.into_iter()
        .map(|gap| format!("{}, {then}.", about_gap(gap)))
        .chain(others)
        .chain(about_paths(&door.team, guard))
        .collect()
}

/// One thing that a door doesn't enforce: how to say it, and how to take it from a team. That says if anything changed.
type Doubt = (&'static str, fn(&Shared, &mut Team) -> bool);

const DOUBTS: [Doubt; 5] = [
    ("agents writing only along `talks_to`", drop_edges),
    ("guarding calls that go elsewhere", drop_unseen_calls),
    ("a guard that is left to the application", drop_app_guards),
    ("a limit over all of an agent's conversations", drop_conversation_limits),
    ("the client keeping one connection", drop_connection_memory),
];

/// Checks the team again without all of those things, and then without each, to tell which a proof needs.
fn proofs(door: &Shared) -> Vec<String> {
    let team = &door.team;
    if team.agents.len() > MAX_CHECKED_AGENTS {
        return vec![format!(
            "With over {MAX_CHECKED_AGENTS} agents, it isn't checked which proofs rest on what this door doesn't enforce."
        )];
    }
    let mut weakest = team.clone();
    let doubts: Vec<&Doubt> = DOUBTS.iter().filter(|(_, weaken)| weaken(door, &mut weakest)).collect();
    if doubts.is_empty() {
        return Vec::new();
    }
    let proved = blocked(team);
    let lost = |weaker: &Team| -> BTreeSet<HarmId> { proved.difference(&blocked(weaker)).copied().collect() };
    let line = |harms: &BTreeSet<HarmId>, what: &str| {
        let ids = harms.iter().map(|&harm| team[harm].id.as_str()).collect::<Vec<_>>().join(", ");
        (!harms.is_empty())
            .then(|| format!("The proof against {ids} rests on {what}, which this door doesn't enforce."))
    };
    let (mut lines, mut left) = (Vec::new(), lost(&weakest));
    if doubts.len() > 1 && !left.is_empty() {
        for (what, weaken) in &doubts {
            let mut weaker = team.clone();
            weaken(door, &mut weaker);
            let harms = lost(&weaker);
            lines.extend(line(&harms, what));
            left.retain(|harm| !harms.contains(harm));
        }
    }
    lines.extend(line(&left, &doubts.iter().map(|(what, _)| *what).collect::<Vec<_>>().join(", or ")));
    lines
}

fn blocked(team: &Team) -> BTreeSet<HarmId> {
    check(team, 1).rows.iter().filter(|row| row.verdict() == Verdict::Blocked).map(|row| row.harm).collect()
}

fn drop_edges(door: &Shared, team: &mut Team) -> bool {
    let (everybody, mut changed) = (team.agent_ids(), false);
    for (id, agent) in everybody.clone().zip(&mut team.agents).filter(|_| !door.sight.edges) {
        let others: Vec<AgentId> = everybody.clone().filter(|&other| other != id).collect();
        changed |= others.iter().any(|other| !agent.talks_to.contains(other));
        agent.talks_to = others;
    }
    changed
}

/// Changes the guards that are `doubted` in the door's own team.
fn weaken(door: &Shared, team: &mut Team, doubted: impl Fn(&Guard) -> bool, change: impl Fn(&mut Guard)) -> bool {
    let guards = team.guards.iter_mut().zip(&door.team.guards).filter(|(_, whole)| doubted(whole));
    guards.map(|(guard, _)| change(guard)).count() > 0
}

fn drop_unseen_calls(door: &Shared, team: &mut Team) -> bool {
    let is_partial = |guard: &Guard| served(door, guard).count() < callers(&door.team, guard).count();
    weaken(door, team, is_partial, |guard| guard.agents = Some(served(door, guard).collect()))
        | weaken(door, team, |guard| needs_other_doors(door, guard), |guard| guard.never_after = None)
}

fn drop_app_guards(door: &Shared, team: &mut Team) -> bool {
    weaken(door, team, |guard| is_left_to_app(door, guard), |guard| guard.observe = true)
}

/// With no run, peers can start an agent's conversation again and again within what `check` takes as one episode. And
/// a `window` then lets go of that episode's own calls.
fn drop_conversation_limits(door: &Shared, team: &mut Team) -> bool {
    let restarts = |guard: &Guard| {
        door.options.run.is_none()
            && guard.limit.as_ref().is_some_and(|limit| limit.per.is_none() || limit.window.is_some())
            && !blind::counts_several(&door.team, guard)
            && served(door, guard).any(|agent| agent != door.team.entry)
    };
    weaken(door, team, restarts, |guard| guard.limit = None)
}

fn drop_connection_memory(door: &Shared, team: &mut Team) -> bool {
    weaken(door, team, |guard| forgets_label(door, guard), |guard| guard.never_after = None)
        | weaken(door, team, |guard| forgets_counts(door, guard), |guard| guard.limit = None)
}
