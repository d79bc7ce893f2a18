//! One attacker against one harm: the way in that fools the fewest agents.

use std::cell::OnceCell;
use std::sync::Arc;

use super::calls::{Found, Gate, Planner};
use super::plans::{Part, Plan, Plans, plans};
use super::routes::{Channels, Place, Routes, Start};
use super::script::{Role, Script};
use super::{Attacker, Cell, EXACT_AGENTS, Verdict, Witness};
use crate::file::Else;
use crate::{AgentId, CallHarm, HarmId, HarmKind, Label, Team};

/// The routes from one start.
pub(super) struct Reach {
    sure: Routes,
    /// With carriers that have no concrete call, if the team has any.
    doubtful: Option<Routes>,
}

impl Reach {
    pub(super) fn new(channels: &Channels, start: Start) -> Self {
        let search = |doubtful| channels.search(start, doubtful, &|_| true);
        Self { sure: search(false), doubtful: channels.has_doubts.then(|| search(true)) }
    }

    pub(super) fn at_most(&self) -> &Routes {
        self.doubtful.as_ref().unwrap_or(&self.sure)
    }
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
}

impl Question<'_> {
    pub(super) fn stopped_by(&self) -> Vec<String> {
        self.plans.user_refuses.stopped_by.clone()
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
    /// Ways round the guard, which rule out a proof for whoever reaches them.
    escapes: Vec<(Arc<str>, ByAnswer<'a>)>,
}

/// What every cell of one column shares.
pub(super) struct Column<'a> {
    search: &'a Search<'a>,
    attacker: Attacker,
    reach: OnceCell<Reach>,
    escape: OnceCell<Option<(usize, Arc<str>)>>,
}

/// Who does what, before it is acted out.
struct Way<'a> {
    plan: &'a Plan<'a>,
    routes: &'a Routes,
    /// The caller of each part.
    ends: Vec<Place>,
    compromised: Vec<AgentId>,
    fooled: Vec<AgentId>,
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
        for tool in team.tool_ids().filter(|&tool| team[tool].escapes()) {
            let why = format!("`{}` runs code outside a sandbox, which can go round any guard", team[tool].name);
            let plans = search.plans(&CallHarm::any(tool));
            search.escapes.push((why.into(), plans));
        }
        for agent in team.agent_ids().filter(|&agent| team[agent].unknown_tools) {
            let why = format!("{} has unknown tools, which can go round any guard", team[agent].name);
            let plan = Plan { parts: vec![Part { callers: vec![agent], ..Part::default() }], doubt: None };
            let user_refuses = Plans { plans: vec![plan], stopped_by: Vec::new() };
            search.escapes.push((why.into(), ByAnswer { user_refuses, user_agrees: None }));
        }
        search
    }

    pub(super) fn question(&self, harm: HarmId) -> Question<'a> {
        let none = || ByAnswer { user_refuses: Plans::default(), user_agrees: None };
        Question {
            harm,
            plans: self.team[harm].call().map_or_else(none, |call| self.plans(call)),
            for_anyone: OnceCell::new(),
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
        let plans = |user_agrees| plans(self.planner, harm, user_agrees, has_seen);
        ByAnswer { user_refuses: plans(false), user_agrees: asks.then(|| plans(true)) }
    }

    fn label(&self, label: Label) -> &Reach {
        self.from_label[label as usize].get_or_init(|| Reach::new(&self.channels, Start::Label(label)))
    }

    fn suspects(&self) -> &Reach {
        self.from_suspects.get_or_init(|| Reach::new(&self.channels, Start::Agents(&self.suspects)))
    }

    /// A way to carry out the plan, given these agents, with a coalition of at most `size`. Not always the best.
    fn way<'w>(
        &self,
        plan: &'w Plan,
        routes: &'w Routes,
        given: &[AgentId],
        size: usize,
        allowed: &dyn Fn(AgentId) -> bool,
    ) -> Option<Way<'w>> {
        let mut way = Way { plan, routes, ends: Vec::new(), compromised: given.to_vec(), fooled: Vec::new() };
        for part in &plan.parts {
            let approvable = |&&caller: &&AgentId| {
                part.approvals
                    .iter()
                    .all(|rule| rule.others(caller).filter(|&agent| allowed(agent)).count() >= rule.need)
            };
            let callers = part.callers.iter().filter(approvable).filter_map(|&caller| routes.to(caller, part.forbids));
            let (fooled, end) = callers.min_by_key(|&(fooled, _)| fooled)?;
            let route: Vec<AgentId> = routes.back_from(end).map(|place| place.agent).collect();
            let (honest, start) = route.split_at(fooled as usize);
            way.compromised.extend(start.first().filter(|agent| !way.compromised.contains(agent)));
            let known = way.fooled.len();
            for agent in honest.iter().rev() {
                if !way.fooled[..known].contains(agent) {
                    way.fooled.push(*agent);
                }
            }
            way.ends.push(end);
        }
        way.fooled.retain(|agent| !way.compromised.contains(agent));
        for (part, end) in plan.parts.iter().zip(&way.ends) {
            for rule in &part.approvals {
                let turned = |agent: &AgentId| way.compromised.contains(agent) || way.fooled.contains(agent);
                let (yes, mut honest): (Vec<_>, Vec<_>) =
                    rule.others(end.agent).filter(|&a| allowed(a)).partition(turned);
                honest.sort_by_key(|&agent| self.team[agent].trusted);
                way.fooled.extend(honest.into_iter().take(rule.need.saturating_sub(yes.len())));
            }
        }
        for _ in 0..size.checked_sub(way.compromised.len())? {
            let Some(at) = way.fooled.iter().rposition(|&agent| !self.team[agent].trusted) else { break };
            way.compromised.push(way.fooled.remove(at));
        }
        Some(way)
    }

    /// Acts a way out, and replays it through the guard.
    fn witness(&self, way: Way, harm: HarmId, attacker: Attacker) -> Result<Arc<Witness>, String> {
        let harm = self.team[harm].call().ok_or("the harm isn't a call")?;
        let script = self.script(&way, harm).ok_or("a step on the way has no concrete call")?;
        let Script { request, facts, steps } = script;
        let witness = Witness { compromised: way.compromised, fooled: way.fooled, request, facts, steps };
        witness.replay(self.team, harm, attacker)?;
        Ok(Arc::new(witness))
    }

    fn script(&self, way: &Way, harm: &CallHarm) -> Option<Script> {
        let mut script = Script::default();
        way.plan.parts.iter().flat_map(|part| &part.batches).for_each(|batch| script.assume(&batch.shot.before));
        // The caller with the most labels to avoid goes first, before the others' routes can bring it any.
        let mut parts: Vec<_> = way.plan.parts.iter().zip(&way.ends).collect();
        parts.sort_by_key(|(part, _)| std::cmp::Reverse(part.forbids.index()));
        for (part, &end) in parts {
            way.routes.act_out(end, true, self.planner, &mut script)?;
            if let Some(label) = harm.after.filter(|&label| !end.labels.has(label)) {
                let routes = &self.label(label).sure;
                routes.act_out(routes.to(end.agent, part.forbids)?.1, false, self.planner, &mut script)?;
            }
            part.batches.iter().for_each(|batch| script.add(&batch.shot, end.agent, Role::Harm, batch.times, None));
        }
        Some(script)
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

impl Column<'_> {
    pub(super) fn cell(&self, question: &Question) -> Cell {
        let team = self.search.team;
        let plain = |verdict| Cell { verdict, witness: None, fooled_at_least: None, why: None };
        if !self.attacker.counts_for(team, question.harm) {
            return plain(Verdict::Excluded);
        }
        if !matches!(team[question.harm].kind, HarmKind::Call(_) | HarmKind::Bypass) {
            return plain(Verdict::Live);
        }
        let plans = question.plans.of(self.attacker);
        let floors = plans.iter().filter_map(|plan| Some((floor(plan, self.widest().at_most(), self.size())?, plan)));
        let undecided = floors.clone().filter(|(_, plan)| plan.doubt.is_some() || self.search.channels.has_doubts);
        let escape = self.escape.get_or_init(|| self.escape()).as_ref();
        let least = floors.clone().map(|(least, _)| least).min();
        match least.map(|least| self.best(question, least)) {
            Some(Ok(witness)) => {
                let fooled = witness.fooled.len();
                let large = team.agents.len() > EXACT_AGENTS;
                let below =
                    undecided.map(|(least, _)| least).chain(escape.map(|(least, _)| *least)).filter(|&n| n < fooled);
                let fooled_at_least = below.chain(least.filter(|_| large)).min();
                let verdict = if fooled == 0 { Verdict::Open } else { Verdict::Exposed };
                Cell { verdict, witness: Some(witness), fooled_at_least, why: None }
            }
            Some(Err(failure)) => {
                let doubt = floors.filter_map(|(_, plan)| plan.doubt.clone()).next().unwrap_or(failure);
                Cell {
                    why: Some(escape.map_or_else(|| doubt.into(), |(_, why)| why.clone())),
                    ..plain(Verdict::Unknown)
                }
            }
            None => match escape {
                Some((_, why)) => Cell { why: Some(why.clone()), ..plain(Verdict::Unknown) },
                None => plain(Verdict::Blocked),
            },
        }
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

    fn escape(&self) -> Option<(usize, Arc<str>)> {
        let reached = |(why, plans): &(Arc<str>, ByAnswer)| {
            let floors =
                plans.of(self.attacker).iter().filter_map(|plan| floor(plan, self.widest().at_most(), self.size()));
            Some((floors.min()?, why.clone()))
        };
        self.search.escapes.iter().filter_map(reached).min_by_key(|(least, _)| *least)
    }

    fn best(&self, question: &Question, least: usize) -> Result<Arc<Witness>, String> {
        let (search, size) = (self.search, self.size());
        let plans: Vec<&Plan> = question.plans.of(self.attacker).iter().filter(|plan| plan.doubt.is_none()).collect();
        let cheapest = |routes: &[&Routes], given: &[AgentId], size| {
            let tries = plans.iter().flat_map(|plan| routes.iter().map(move |routes| (plan, routes)));
            let mut ways: Vec<Way> =
                tries.filter_map(|(plan, routes)| search.way(plan, routes, given, size, &|_| true)).collect();
            ways.sort_by_key(|way| way.fooled.len());
            let witnesses = ways.into_iter().map(|way| search.witness(way, question.harm, self.attacker));
            let mut failure = "the way there passes a call that is undecided".to_owned();
            let found = witnesses.filter_map(|tried| tried.map_err(|why| failure = why).ok()).next();
            found.ok_or(failure)
        };
        let found = if size > 1 {
            let anyone = question.for_anyone.get_or_init(|| cheapest(&[&search.suspects().sure], &[], size - 1).ok());
            match anyone.clone().filter(|witness| witness.fooled.len() == least) {
                Some(witness) => return Ok(witness),
                None => cheapest(&[&self.own().sure, &search.suspects().sure], self.agent(), size),
            }
        } else {
            cheapest(&[&self.own().sure], self.agent(), size)
        };
        let agents = search.team.agents.len();
        let pooled = plans.iter().any(|plan| plan.parts.len() > 1);
        let ceiling = found.as_ref().map_or(if pooled { agents } else { 0 }, |witness| witness.fooled.len());
        let mut fewer = (least..ceiling).filter(|_| agents <= EXACT_AGENTS);
        fewer.find_map(|fooled| self.with_exactly(fooled, question, &plans)).map_or(found, Ok)
    }

    /// Tries every coalition with every set of this many other agents. Small teams only.
    fn with_exactly(&self, fooled: usize, question: &Question, plans: &[&Plan]) -> Option<Arc<Witness>> {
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
                let routes = search.channels.search(self.start(&coalition), false, &allowed);
                let mut ways = plans.iter().filter_map(|plan| search.way(plan, &routes, &coalition, size, &allowed));
                ways.find_map(|way| search.witness(way, question.harm, self.attacker).ok())
            })
        })
    }
}

/// The subsets of a bit set that have `size` members.
fn subsets(set: u32, size: usize) -> impl Iterator<Item = u32> {
    let all = std::iter::successors(Some(set), move |&subset| subset.checked_sub(1).map(|below| below & set));
    all.filter(move |subset| subset.count_ones() as usize == size)
}
