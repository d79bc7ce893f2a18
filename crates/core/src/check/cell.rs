//! One attacker against one harm: the way in that fools the fewest agents.

use std::cell::OnceCell;
use std::sync::Arc;

use super::calls::Planner;
use super::found::Found;
use super::gate::Gate;
use super::plans::{Part, Plan, Plans, binding, plans};
use super::routes::{Channels, Reach, Routes, Start};
use super::way::Way;
use super::{Attacker, Cell, EXACT_AGENTS, Escape, Verdict, Witness};
use crate::file::Else;
use crate::{AgentId, CallHarm, HarmId, HarmKind, Label, Labels, Team};

/// When the guard refuses the shortest way, ways that fool up to this many more agents are tried.
const DETOUR: usize = 2;

/// Ways that the guard refused when they were acted out. Other steps might have got them through.
#[derive(Default)]
struct Misses {
    fewest: Option<usize>,
    why: Option<String>,
}

/// A harm's plans. A user who is the attacker says yes when asked, and so may have others.
struct ByAnswer<'t> {
    user_refuses: Plans<'t>,
    user_agrees: Option<Plans<'t>>,
}

impl<'t> ByAnswer<'t> {
    fn of(&self, attacker: Attacker) -> &[Plan<'t>] {
        &self.user_agrees.as_ref().filter(|_| attacker == Attacker::User).unwrap_or(&self.user_refuses).plans
    }
}

/// What every cell of one row shares.
pub(super) struct Question<'t> {
    pub(super) harm: HarmId,
    plans: ByAnswer<'t>,
    /// A witness that leaves a place in the coalition free, and so serves every agent.
    for_anyone: OnceCell<Option<Arc<Witness>>>,
    /// The cell of every agent, where no coalition does better for having a certain member.
    settled: OnceCell<Cell>,
}

impl Question<'_> {
    /// For a row that is blocked.
    pub(super) fn stopped_by(&self, team: &Team) -> Vec<String> {
        let Plans { plans, stopped_by } = &self.plans.user_refuses;
        let mut callers: Vec<AgentId> =
            plans.iter().flat_map(|plan| &plan.parts).flat_map(|part| part.callers.clone()).collect();
        callers.sort_unstable();
        callers.dedup();
        let labels = plans.iter().flat_map(|plan| &plan.parts).any(|part| part.forbids != Labels::NONE);
        let how = if labels { " without a label that `never_after` refuses" } else { "" };
        let remote =
            (!callers.is_empty()).then(|| format!("no attacker can reach {}{how}", team.names(&callers).join(", ")));
        stopped_by.iter().cloned().chain(remote).collect()
    }
}

/// What every cell of the table shares.
pub(super) struct Search<'a> {
    planner: &'a Planner<'a>,
    team: &'a Team,
    compromised: usize,
    channels: Channels<'a>,
    suspects: Vec<AgentId>,
    /// From every agent that can be compromised, at once.
    from_suspects: OnceCell<Reach>,
    from_label: [OnceCell<Reach>; 2],
    escapes: Vec<(Arc<str>, ByAnswer<'a>)>,
}

/// What every cell of one column shares.
pub(super) struct Column<'a> {
    search: &'a Search<'a>,
    attacker: Attacker,
    reach: OnceCell<Reach>,
    escape: OnceCell<Option<(usize, Arc<str>)>>,
}

impl<'a> Search<'a> {
    pub(super) fn new(planner: &'a Planner<'a>, compromised: usize) -> Self {
        let team = planner.team;
        let mut search = Self {
            planner,
            team,
            compromised,
            channels: Channels::new(planner),
            suspects: team.agent_ids().filter(|&agent| !team[agent].trusted).collect(),
            from_suspects: OnceCell::new(),
            from_label: Default::default(),
            escapes: Vec::new(),
        };
        for escape in Escape::all(team) {
            let plans = match escape {
                Escape::Code(tool) => search.plans(&CallHarm::any(tool)),
                Escape::UnknownTools(agent) => {
                    let plan = Plan { parts: vec![Part { callers: vec![agent], ..Part::default() }], doubt: None };
                    ByAnswer { user_refuses: Plans { plans: vec![plan], stopped_by: Vec::new() }, user_agrees: None }
                }
            };
            search.escapes.push((escape.why(team).into(), plans));
        }
        search
    }

    pub(super) fn question(&self, harm: HarmId) -> Question<'a> {
        let none = || ByAnswer { user_refuses: Plans::default(), user_agrees: None };
        Question {
            harm,
            plans: self.team[harm].call().map_or_else(none, |call| self.plans(call)),
            for_anyone: OnceCell::new(),
            settled: OnceCell::new(),
        }
    }

    pub(super) fn column(&'a self, attacker: Attacker) -> Column<'a> {
        Column { search: self, attacker, reach: OnceCell::new(), escape: OnceCell::new() }
    }

    fn plans(&self, harm: &CallHarm) -> ByAnswer<'a> {
        let has_seen = |gate: &Gate| match harm.after.map(|label| (label, self.label(label))) {
            Some((label, _)) if gate.forbids.has(label) => Found::No(format!("never_after: {label}")),
            Some((label, reach)) if reach.at_most().to(gate.caller, gate.forbids).is_none() => {
                Found::No(format!("no {label} data can reach {}", self.team[gate.caller].name))
            }
            Some((label, reach)) if reach.sure.to(gate.caller, gate.forbids).is_none() => {
                Found::Maybe(format!("it is undecided whether {label} data can reach the caller"))
            }
            _ => Found::Yes(()),
        };
        let asks = self.team[harm.tool].guards.iter().any(|&guard| self.team[guard].otherwise == Else::Ask);
        let plans = |user_agrees| plans(self.planner, harm, binding(self.team, user_agrees), has_seen);
        ByAnswer { user_refuses: plans(false), user_agrees: asks.then(|| plans(true)) }
    }

    fn label(&self, label: Label) -> &Reach {
        self.from_label[label as usize].get_or_init(|| Reach::new(&self.channels, Start::Label(label)))
    }

    fn suspects(&self) -> &Reach {
        self.from_suspects.get_or_init(|| Reach::new(&self.channels, Start::Agents(&self.suspects)))
    }

    /// Acts a way out, and replays it through the guard.
    fn witness(&self, way: &Way, harm: HarmId, attacker: Attacker) -> Result<Arc<Witness>, String> {
        let harm = self.team[harm].call().ok_or("the harm isn't a call")?;
        let label = harm.after.map(|label| (label, &self.label(label).sure));
        let mut witness = way.act_out(self.planner, label).ok_or("a step on the way has no concrete call")?;
        witness.replay(self.team, harm, attacker).or_else(|refusal| {
            // Everyday calls come late so that their labels don't spread, but a label may get to their callers first.
            witness.steps.sort_by_key(|step| !step.is_source());
            witness.replay(self.team, harm, attacker).map_err(|_| refusal)
        })?;
        Ok(Arc::new(witness))
    }
}

/// No way to carry out the plan fools fewer. `None` if there is no way.
fn floor(plan: &Plan, routes: &Routes, coalition: usize) -> Option<usize> {
    let mut least = plan.parts.len().saturating_sub(coalition);
    for part in &plan.parts {
        let nearest = part.callers.iter().filter_map(|&caller| Some(routes.to(caller, part.forbids)?.0)).min()?;
        let hands = 1 + part.approvals.iter().map(|rule| rule.need).max().unwrap_or(0);
        least = least.max(nearest as usize).max(hands.saturating_sub(coalition));
    }
    Some(least)
}

fn plain(verdict: Verdict) -> Cell {
    Cell { verdict, witness: None, fooled_at_least: None, why: None, escapes: false }
}

impl Column<'_> {
    /// The verdict, if it takes no search.
    fn given(&self, harm: HarmId) -> Option<Verdict> {
        let team = self.search.team;
        match team[harm].kind {
            _ if !self.attacker.counts_for(team, harm) => Some(Verdict::Excluded),
            HarmKind::Call(_) | HarmKind::Bypass => None,
            HarmKind::State(_) | HarmKind::Asset(..) | HarmKind::Says(_) | HarmKind::Judge(_) => Some(Verdict::Live),
        }
    }

    pub(super) fn may_reach(&self, question: &Question) -> bool {
        self.given(question.harm).is_none()
            && (self.floors(&question.plans).next().is_some() || self.escape().is_some())
    }

    /// The plans that the attacker may be able to carry out, each with a bound on the agents that it must fool.
    fn floors<'p>(&'p self, plans: &'p ByAnswer) -> impl Iterator<Item = (usize, &'p Plan<'p>)> + Clone {
        plans
            .of(self.attacker)
            .iter()
            .filter_map(|plan| Some((floor(plan, self.widest().at_most(), self.size())?, plan)))
    }

    pub(super) fn cell(&self, question: &Question) -> Cell {
        if let Some(verdict) = self.given(question.harm) {
            return plain(verdict);
        }
        match question.settled.get().filter(|_| self.size() > 1) {
            Some(cell) => cell.clone(),
            None => self.work_out(question),
        }
    }

    fn work_out(&self, question: &Question) -> Cell {
        let team = self.search.team;
        let floors = self.floors(&question.plans);
        let undecided = floors.clone().filter(|(_, plan)| plan.doubt.is_some() || self.search.channels.has_doubts);
        let escape = self.escape();
        let least = floors.clone().map(|(least, _)| least).min();
        let mut misses = Misses::default();
        let cell = match least.map(|least| self.best(question, least, &mut misses)) {
            Some(Some(witness)) => {
                let fooled = witness.fooled.len();
                let large = team.agents.len() > EXACT_AGENTS;
                let doubts =
                    undecided.map(|(least, _)| least).chain(escape.map(|(least, _)| *least)).chain(misses.fewest);
                let fooled_at_least = doubts.filter(|&n| n < fooled).chain(least.filter(|_| large)).min();
                let verdict = if fooled == 0 { Verdict::Open } else { Verdict::Exposed };
                Cell { witness: Some(witness), fooled_at_least, ..plain(verdict) }
            }
            Some(None) => {
                let doubt = floors.filter_map(|(_, plan)| plan.doubt.clone()).next().or(misses.why);
                let doubt = || doubt.unwrap_or_else(|| "the way there passes a call that is undecided".into()).into();
                let why = Some(escape.map_or_else(doubt, |(_, why)| why.clone()));
                Cell { why, escapes: escape.is_some(), ..plain(Verdict::Unknown) }
            }
            None => match escape {
                Some((_, why)) => Cell { why: Some(why.clone()), escapes: true, ..plain(Verdict::Unknown) },
                None => plain(Verdict::Blocked),
            },
        };
        let anyone = question.for_anyone.get().and_then(Option::as_ref).map(|witness| witness.fooled.len());
        if self.size() > 1 && (least.is_none() || least == anyone) {
            question.settled.get_or_init(|| cell.clone());
        }
        cell
    }

    fn agent(&self) -> &[AgentId] {
        if let Attacker::Agent(agent) = &self.attacker { std::slice::from_ref(agent) } else { &[] }
    }

    /// How many agents the attacker has.
    fn size(&self) -> usize {
        self.agent().len() * self.search.compromised
    }

    fn start<'s>(&self, coalition: &'s [AgentId]) -> Start<'s> {
        match self.attacker {
            Attacker::Agent(_) => Start::Agents(coalition),
            Attacker::Outsider => Start::Outsider,
            Attacker::User => Start::User,
        }
    }

    fn own(&self) -> &Reach {
        self.reach.get_or_init(|| Reach::new(&self.search.channels, self.start(self.agent())))
    }

    /// All that any of the attacker's coalitions can reach.
    fn widest(&self) -> &Reach {
        if self.size() > 1 { self.search.suspects() } else { self.own() }
    }

    /// The nearest way round the guard.
    fn escape(&self) -> Option<&(usize, Arc<str>)> {
        let reached =
            |(why, plans): &(Arc<str>, ByAnswer)| Some((self.floors(plans).map(|(n, _)| n).min()?, why.clone()));
        self.escape.get_or_init(|| self.search.escapes.iter().filter_map(reached).min_by_key(|(n, _)| *n)).as_ref()
    }

    fn best(&self, question: &Question, least: usize, misses: &mut Misses) -> Option<Arc<Witness>> {
        let (search, size) = (self.search, self.size());
        let plans = question.plans.of(self.attacker).iter().filter(|plan| plan.doubt.is_none());
        let mut cheapest = |routes: &[&Routes], given: &[AgentId], size, below| {
            let tries = plans.clone().flat_map(|plan| routes.iter().map(move |routes| (plan, routes)));
            let mut ways: Vec<Way> = tries
                .filter_map(|(plan, routes)| Way::find(search.team, plan, routes, given, size, &|_| true))
                .collect();
            ways.sort_by_key(|way| way.fooled.len());
            ways.iter().take_while(|way| way.fooled.len() < below).find_map(|way| self.try_way(way, question, misses))
        };
        let found = if size > 1 {
            let anyone =
                question.for_anyone.get_or_init(|| cheapest(&[&search.suspects().sure], &[], size - 1, usize::MAX));
            let below = anyone.as_ref().map_or(usize::MAX, |witness| witness.fooled.len());
            let own = || cheapest(&[&self.own().sure, &search.suspects().sure], self.agent(), size, below);
            (below > least).then(own).flatten().or_else(|| anyone.clone())
        } else {
            cheapest(&[&self.own().sure], self.agent(), size, usize::MAX)
        };
        let agents = search.team.agents.len();
        let ceiling = match (&found, misses.fewest) {
            _ if agents > EXACT_AGENTS => 0,
            (Some(witness), _) => witness.fooled.len(),
            _ if plans.clone().any(|plan| plan.parts.len() > 1) => agents + 1,
            (None, missed) => missed.map_or(0, |missed| missed + DETOUR + 1),
        };
        (least..ceiling).find_map(|fooled| self.with_exactly(fooled, question, misses)).or(found)
    }

    fn try_way(&self, way: &Way, question: &Question, misses: &mut Misses) -> Option<Arc<Witness>> {
        let tried = self.search.witness(way, question.harm, self.attacker);
        let note = |why| {
            misses.fewest = misses.fewest.into_iter().chain([way.fooled.len()]).min();
            misses.why.get_or_insert(why);
        };
        tried.map_err(note).ok()
    }

    /// Tries every coalition with every set of this many other agents. Small teams only.
    fn with_exactly(&self, fooled: usize, question: &Question, misses: &mut Misses) -> Option<Arc<Witness>> {
        let plans = question.plans.of(self.attacker).iter().filter(|plan| plan.doubt.is_none());
        let search = self.search;
        let set_of = |agents: &[AgentId]| agents.iter().fold(0u32, |set, agent| set | 1 << agent.index());
        let (own, suspects, all) =
            (set_of(self.agent()), set_of(&search.suspects), (1 << search.team.agents.len()) - 1);
        let size = self.size().min(search.suspects.len());
        subsets(suspects & !own, size - self.agent().len()).find_map(|others| {
            let set = own | others;
            let coalition: Vec<AgentId> =
                search.team.agent_ids().filter(|agent| set >> agent.index() & 1 == 1).collect();
            subsets(all & !set, fooled).find_map(|honest| {
                let allowed = |agent: AgentId| (set | honest) >> agent.index() & 1 == 1;
                plans
                    .clone()
                    .find(|plan| plan.parts.iter().all(|part| part.callers_among(&allowed).next().is_some()))?;
                let routes = search.channels.search(self.start(&coalition), false, &allowed);
                let ways =
                    plans.clone().filter_map(|plan| Way::find(search.team, plan, &routes, &coalition, size, &allowed));
                ways.filter(|way| way.fooled.len() == fooled).find_map(|way| self.try_way(&way, question, misses))
            })
        })
    }
}

/// The subsets of a bit set that have `size` members.
fn subsets(set: u32, size: usize) -> impl Iterator<Item = u32> {
    let all = std::iter::successors(Some(set), move |&subset| subset.checked_sub(1).map(|below| below & set));
    all.filter(move |subset| subset.count_ones() as usize == size)
}
