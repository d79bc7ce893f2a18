//! Harms that take several calls, against guards that count calls.

use turncoat_expr::Want;

use super::calls::{Planner, Wish};
use super::conditions::exceeds;
use super::found::Found;
use super::gate::Gate;
use super::script::Shot;
use crate::{Amount, CallHarm, GuardId, Team};

/// A witness repeats a call at most this often.
const MAX_TIMES: u64 = 100_000;

/// The same call, several times, through one of the gates.
#[derive(Debug, Clone)]
pub(super) struct Batch {
    pub(super) gate: usize,
    pub(super) shot: Shot,
    pub(super) times: u64,
}

/// At least this many matching calls, with an argument that adds up to more than this.
#[derive(Clone, Copy)]
struct Goal<'a> {
    calls: u64,
    total: Option<(&'a str, Amount)>,
}

/// What some guards still allow.
struct Room<'a> {
    calls: Option<u64>,
    totals: Vec<(&'a str, Amount)>,
}

/// Calls through these gates, together, that amount to the harm.
pub(super) fn series(planner: &Planner, gates: &[&Gate], harm: &CallHarm) -> Found<Vec<Batch>> {
    let search = Search { planner, gates, harm };
    let calls = harm.calls_above.map_or(1, |most| most.saturating_add(1));
    let totals = harm.total_above.iter().map(|(arg, most)| Some((arg.as_str(), *most)));
    let goals = totals.chain(harm.total_above.is_empty().then_some(None)).map(|total| Goal { calls, total });
    Found::any(goals.map(|goal| search.reach(goal)), String::new)
}

struct Search<'a> {
    planner: &'a Planner<'a>,
    gates: &'a [&'a Gate],
    harm: &'a CallHarm,
}

impl<'a> Search<'a> {
    fn reach(&self, goal: Goal) -> Found<Vec<Batch>> {
        let any = Found::any(self.gates.iter().map(|gate| self.call(gate, None, &[])), String::new);
        if let Some(proof) = (!any.is_no()).then(|| self.ruled_out(goal)).flatten() {
            return Found::No(proof);
        }
        any.then(|_| match self.build(goal) {
            Some(batches) => Found::Yes(batches),
            None => Found::Maybe(format!(
                "no series of calls was found that stays within the limits on `{}` (a call is repeated {MAX_TIMES} times at most), \
                 and none was ruled out",
                self.planner.team[self.harm.tool].name
            )),
        })
    }

    /// A proof that the goal is out of reach, from conditions that any series would have to meet.
    fn ruled_out(&self, goal: Goal) -> Option<String> {
        let team = self.planner.team;
        let first = self.gates.first()?;
        let shared = first.guards.iter().copied().filter(|id| self.gates.iter().all(|gate| gate.guards.contains(id)));
        let room = self.room(shared, &[]);
        let own: Vec<Room> = self.gates.iter().map(|gate| self.room(gate.guards.iter().copied(), &[])).collect();
        let apart = own.iter().try_fold(0, |sum: u64, room| Some(sum.saturating_add(room.calls?)));
        let calls = room.calls.into_iter().chain(apart).min();
        let none = |above, within: &[_]| self.gates.iter().all(|gate| self.call(gate, above, within).is_no());
        let limits = || limits(team, self.gates);
        if calls.is_some_and(|calls| calls < goal.calls) {
            return Some(limits());
        }
        // Some call is at most the average, and some call is at least the average.
        if goal.calls > 1 && room.totals.iter().any(|&(arg, most)| none(None, &[(arg, share(most, goal.calls))])) {
            return Some(limits());
        }
        let (arg, target) = goal.total?;
        let most_apart = |(gate, room): (&&Gate, &Room)| {
            let by_calls = room.calls.map(|calls| self.ceiling(gate, arg, target).0.saturating_mul(calls.into()));
            room.total(arg).map(|most| most.0).into_iter().chain(by_calls).min().unwrap_or(u128::MAX)
        };
        let apart = || self.gates.iter().zip(&own).map(most_apart).fold(0, u128::saturating_add);
        let out_of_reach = room.total(arg).is_some_and(|most| most <= target)
            || none(Some((arg, calls.map_or(Amount(0), |calls| share(target, calls)))), &[])
            || room.totals.iter().any(|&(name, most)| {
                // Calls that can't be small are few.
                let fits = |times: Amount| !none(None, &[(name, share(most, times.0 as u64 + 1))]);
                let times = (!fits(Amount(MAX_TIMES.into()))).then(|| first_without(Amount(MAX_TIMES.into()), fits));
                times.is_some_and(|times| none(Some((arg, share(target, times.0 as u64))), &[]))
            })
            || (self.gates.len() > 1 && apart() <= target.0);
        out_of_reach.then(limits)
    }

    /// Equal calls if that works. If not, the largest calls that fit, and then equal calls for the rest.
    fn build(&self, goal: Goal) -> Option<Vec<Batch>> {
        let mut made: Vec<Batch> = Vec::new();
        for gate in 0..self.gates.len() {
            for _ in 0..3 {
                let (rest, room) = (goal.after(&made), self.room(self.gates[gate].guards.iter().copied(), &made));
                if rest.is_met() {
                    return Some(made);
                }
                match self.finish(gate, rest, &room).or_else(|| self.advance(gate, rest, &room)) {
                    Some(batch) => made.push(batch),
                    None => break,
                }
            }
        }
        goal.after(&made).is_met().then_some(made)
    }

    fn finish(&self, gate: usize, goal: Goal, room: &Room) -> Option<Batch> {
        let (least, most) = (goal.calls.max(1), room.calls.unwrap_or(MAX_TIMES).min(MAX_TIMES));
        let more = |&times: &u64| {
            let next = if times < least + 4 { times + 1 } else { times * 2 };
            (times < most && goal.total.is_some()).then(|| next.min(most))
        };
        std::iter::successors((least <= most).then_some(least), more).find_map(|times| {
            let above = goal.total.map(|(arg, target)| (arg, share(target, times)));
            let shot = self.call(self.gates[gate], above, &room.shared_by(times)).yes()?;
            Some(Batch { gate, shot, times })
        })
    }

    fn advance(&self, gate: usize, goal: Goal, room: &Room) -> Option<Batch> {
        let calls = room.calls.unwrap_or(MAX_TIMES).min(MAX_TIMES);
        let (shot, times) = match goal.total {
            Some((arg, target)) => {
                let fits = |least| self.call(self.gates[gate], Some((arg, least)), &room.totals).yes();
                let largest = first_without(target, |least| fits(least).is_some());
                let shot = fits(Amount(largest.0.checked_sub(1)?))?;
                let each = |arg| Amount::in_call(&shot.call, arg).0;
                let by_totals = room.totals.iter().filter_map(|&(arg, most)| most.0.checked_div(each(arg)));
                let times = by_totals.chain([(target.0 / each(arg).max(1)).max(1), calls.into()]).min()?;
                (shot, u64::try_from(times).ok()?)
            }
            None => {
                let fewer = |&times: &u64| Some(if times > 16 { times / 2 } else { times.saturating_sub(1) });
                let mut tries =
                    std::iter::successors(Some(calls.min(goal.calls)), fewer).take_while(|&times| times > 0);
                tries
                    .find_map(|times| Some((self.call(self.gates[gate], None, &room.shared_by(times)).yes()?, times)))?
            }
        };
        (times > 0).then_some(Batch { gate, shot, times })
    }

    /// An amount that no matching call through the gate is above, or one just past `target`.
    fn ceiling(&self, gate: &Gate, arg: &str, target: Amount) -> Amount {
        first_without(target, |least| !self.call(gate, Some((arg, least)), &[]).is_no())
    }

    fn call(&self, gate: &Gate, above: Option<(&str, Amount)>, within: &[(&str, Amount)]) -> Found<Shot> {
        let above = above.map(|(name, least)| (exceeds(name, least), Want::True));
        let extra: Vec<_> =
            within.iter().map(|&(name, most)| (exceeds(name, most), Want::NotTrue)).chain(above).collect();
        self.planner.call(gate, Wish { extra: &extra, ..Wish::of(self.harm) })
    }

    fn room(&self, guards: impl Iterator<Item = GuardId>, made: &[Batch]) -> Room<'a> {
        let team = self.planner.team;
        let mut room = Room { calls: None, totals: Vec::new() };
        for (id, limit) in guards.filter_map(|id| Some((id, team[id].limit.as_ref()?))) {
            let counted = made.iter().filter(|batch| self.gates[batch.gate].guards.contains(&id));
            let left = limit.calls.map(|most| most.saturating_sub(counted.clone().map(|batch| batch.times).sum()));
            room.calls = room.calls.into_iter().chain(left).min();
            let left = |(arg, most): &'a (String, Amount)| {
                (arg.as_str(), Amount(most.0.saturating_sub(sum(counted.clone(), arg))))
            };
            room.totals.extend(limit.totals.iter().map(left));
        }
        room
    }
}

impl Goal<'_> {
    fn after(self, made: &[Batch]) -> Self {
        let total =
            self.total.and_then(|(arg, target)| Some((arg, Amount(target.0.checked_sub(sum(made.iter(), arg))?))));
        Self { calls: self.calls.saturating_sub(made.iter().map(|batch| batch.times).sum()), total }
    }

    fn is_met(self) -> bool {
        self.calls == 0 && self.total.is_none()
    }
}

impl<'a> Room<'a> {
    fn total(&self, arg: &str) -> Option<Amount> {
        self.totals.iter().filter(|(name, _)| *name == arg).map(|&(_, most)| most).min()
    }

    fn shared_by(&self, times: u64) -> Vec<(&'a str, Amount)> {
        self.totals.iter().map(|&(arg, most)| (arg, share(most, times))).collect()
    }
}

fn share(total: Amount, times: u64) -> Amount {
    Amount(total.0 / u128::from(times.max(1)))
}

fn sum<'b>(batches: impl Iterator<Item = &'b Batch>, arg: &str) -> u128 {
    let each = |batch: &Batch| Amount::in_call(&batch.shot.call, arg).0.saturating_mul(batch.times.into());
    batches.map(each).fold(0, u128::saturating_add)
}

/// The least amount, up to just past `target`, that nothing lies above.
fn first_without(target: Amount, some_above: impl Fn(Amount) -> bool) -> Amount {
    let (mut low, mut high) = (0, target.0 + 1);
    while low < high {
        let middle = low + (high - low) / 2;
        if some_above(Amount(middle)) { low = middle + 1 } else { high = middle }
    }
    Amount(low)
}

/// The rules that bound a series, as the file has them.
fn limits(team: &Team, gates: &[&Gate]) -> String {
    let mut rules = Vec::new();
    for guard in gates.iter().flat_map(|gate| gate.each(team)) {
        rules.extend(guard.allow.iter().map(|allow| format!("allow: {}", allow.source())));
        for limit in guard.limit.iter() {
            rules.extend(limit.calls.map(|most| format!("max_calls: {most}")));
            rules.extend(limit.totals.iter().map(|(arg, most)| format!("max_total: {{{arg}: {most}}}")));
        }
    }
    rules.dedup();
    if rules.is_empty() { "no matching call has a positive amount".into() } else { rules.join("; ") }
}
