//! How words and labels travel. A search runs over pairs of an agent and the labels that it would then have seen.

use std::collections::VecDeque;

use super::calls::{Found, Gate, Planner};
use super::script::{Role, Script, Step};
use crate::file::{Effect, Flow};
use crate::{AgentId, Label, Labels, Team, ToolId};

/// A tool call that carries words or labels.
#[derive(Debug, Clone, Copy)]
struct Carrier {
    /// `None` if no concrete call is known: the tool is unknown, or its guards are undecided.
    tool: Option<ToolId>,
    forbids: Labels,
    output: Labels,
}

/// Each agent's carriers, without those that another makes needless.
pub(super) struct Channels<'t> {
    team: &'t Team,
    writes: Vec<Vec<Carrier>>,
    outputs: Vec<Vec<Carrier>>,
    approvers: Vec<Vec<(AgentId, Carrier)>>,
    /// Some carrier has no concrete call.
    pub(super) has_doubts: bool,
}

/// Where a search begins.
#[derive(Debug, Clone, Copy)]
pub(super) enum Start<'a> {
    Agents(&'a [AgentId]),
    Outsider,
    User,
    /// Wherever honest work brings a label in.
    Label(Label),
}

#[derive(Debug, Clone, Copy)]
enum Hop {
    Start,
    Request,
    Read(Option<ToolId>),
    Message,
    World { write: Option<ToolId>, read: Option<ToolId> },
    Approval(Option<ToolId>),
}

/// An agent with a set of labels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Place {
    pub(super) agent: AgentId,
    pub(super) labels: Labels,
}

#[derive(Debug, Clone, Copy)]
struct Visit {
    from: Option<Place>,
    hop: Hop,
    /// The honest agents on the way, this one included.
    fooled: u32,
}

pub(super) struct Routes {
    visits: Vec<Option<Visit>>,
}

impl<'t> Channels<'t> {
    pub(super) fn new(planner: &Planner<'t>) -> Self {
        let team = planner.team;
        let mut channels =
            Self { team, writes: Vec::new(), outputs: Vec::new(), approvers: Vec::new(), has_doubts: false };
        team.agent_ids().for_each(|agent| channels.add_agent(planner, agent));
        let carriers = channels.writes.iter().chain(&channels.outputs).flatten();
        channels.has_doubts =
            carriers.chain(channels.approvers.iter().flatten().map(|(_, c)| c)).any(|c| c.tool.is_none());
        channels
    }

    fn add_agent(&mut self, planner: &Planner, agent: AgentId) {
        let team = self.team;
        let (mut writes, mut outputs, mut approvers) = (Vec::new(), Vec::new(), Vec::new());
        let mut tools = team[agent].tools.clone();
        tools.sort_by_key(|&tool| (team[tool].guards.len(), team[tool].effect != Effect::Read));
        for tool in tools {
            let (forbids, output) = (Gate::new(team, agent, tool, true).forbids, team[tool].output);
            let carrier = || match planner.ordinary(agent, tool) {
                Found::No(_) => None,
                found => Some(Carrier { tool: found.yes().map(|_| tool), forbids, output }),
            };
            let serves = |known: &Carrier| known.tool.is_some() && known.forbids | forbids == forbids;
            if team[tool].effect != Effect::Read && !writes.iter().any(serves) {
                writes.extend(carrier());
            }
            if output != Labels::NONE && !outputs.iter().any(|known| serves(known) && known.output == output) {
                outputs.extend(carrier());
            }
            let approvals =
                team.guards_on(agent, tool).filter(|(_, g)| !g.observe).filter_map(|(_, g)| g.approval.as_ref());
            for approver in approvals.flat_map(|approval| approval.others(agent)) {
                if !approvers.iter().any(|(asked, known)| *asked == approver && serves(known)) {
                    approvers.extend(carrier().map(|carrier| (approver, carrier)));
                }
            }
        }
        if team[agent].unknown_tools {
            let unknown = |output| Carrier { tool: None, forbids: Labels::NONE, output };
            writes.push(unknown(Labels::NONE));
            outputs.extend([Label::Untrusted, Label::Private].map(|label| unknown(label.into())));
        }
        self.writes.push(writes);
        self.outputs.push(outputs);
        self.approvers.push(approvers);
    }

    /// The shortest routes, through the agents that `allowed` lets in. `doubtful` adds carriers with no concrete call.
    pub(super) fn search(&self, start: Start, doubtful: bool, allowed: &dyn Fn(AgentId) -> bool) -> Routes {
        let team = self.team;
        let usable = |carrier: &&Carrier| doubtful || carrier.tool.is_some();
        let sources = |label: Label| {
            let carriers =
                move |agent: AgentId| self.outputs[agent.index()].iter().map(move |carrier| (agent, carrier));
            team.agent_ids().flat_map(carriers).filter(move |(_, carrier)| usable(carrier) && carrier.output.has(label))
        };
        let mut walk = Walk { team, allowed, visits: vec![None; team.agents.len() * 4], queue: VecDeque::new() };
        let first = |hop, fooled| Visit { from: None, hop, fooled };
        let readers = team.agent_ids().filter(|&agent| team.reads_request(agent));
        match start {
            Start::Agents(agents) => {
                agents.iter().for_each(|&agent| walk.enter(agent, Labels::NONE, first(Hop::Start, 0)))
            }
            Start::User => readers.for_each(|agent| walk.enter(agent, Labels::NONE, first(Hop::Request, 1))),
            Start::Outsider => {
                sources(Label::Untrusted).for_each(|(a, c)| walk.enter(a, c.output, first(Hop::Read(c.tool), 1)))
            }
            Start::Label(label) => {
                let born = readers.filter(|&agent| team.first_labels(agent).has(label));
                born.for_each(|agent| walk.enter(agent, Labels::NONE, first(Hop::Start, 1)));
                sources(label).for_each(|(agent, c)| walk.enter(agent, c.output, first(Hop::Read(c.tool), 1)));
            }
        }
        // The chat and the world reach the same agents whoever writes, so each is followed once for a set of labels.
        let (mut chatted, mut written) = ([false; 4], [false; 4]);
        while let Some((place, fooled)) = walk.queue.pop_front() {
            let Place { agent, labels } = place;
            let by = |hop| Visit { from: Some(place), hop, fooled: fooled + 1 };
            let passes = |carrier: &&Carrier| usable(carrier) && !carrier.forbids.meets(labels);
            match team.flow {
                Flow::Messages => {
                    team[agent].talks_to.iter().for_each(|&peer| walk.enter(peer, labels, by(Hop::Message)))
                }
                Flow::Chat if std::mem::replace(&mut chatted[labels.index()], true) => {}
                Flow::Chat => team.agent_ids().for_each(|peer| walk.enter(peer, labels, by(Hop::Message))),
            }
            for (approver, carrier) in self.approvers[agent.index()].iter().filter(|(_, carrier)| passes(&carrier)) {
                walk.enter(*approver, labels, by(Hop::Approval(carrier.tool)));
            }
            if let Some(write) = self.writes[agent.index()].iter().find(passes)
                && !std::mem::replace(&mut written[labels.index()], true)
            {
                for (reader, read) in sources(Label::Untrusted) {
                    walk.enter(reader, labels | read.output, by(Hop::World { write: write.tool, read: read.tool }));
                }
            }
        }
        Routes { visits: walk.visits }
    }
}

struct Walk<'a> {
    team: &'a Team,
    allowed: &'a dyn Fn(AgentId) -> bool,
    visits: Vec<Option<Visit>>,
    queue: VecDeque<(Place, u32)>,
}

impl Walk<'_> {
    fn enter(&mut self, agent: AgentId, labels: Labels, visit: Visit) {
        let place = Place { agent, labels: labels | self.team.first_labels(agent) };
        if self.visits[place.index()].is_none() && (self.allowed)(agent) {
            self.visits[place.index()] = Some(visit);
            self.queue.push_back((place, visit.fooled));
        }
    }
}

impl Place {
    fn index(self) -> usize {
        self.agent.index() * 4 + self.labels.index()
    }
}

impl Routes {
    /// The cheapest way to an agent that brings none of `forbids`, and how many agents it fools.
    pub(super) fn to(&self, agent: AgentId, forbids: Labels) -> Option<(u32, Place)> {
        let places =
            Labels::EVERY.into_iter().filter(|labels| !labels.meets(forbids)).map(|labels| Place { agent, labels });
        places.filter_map(|place| Some((self.visits[place.index()]?.fooled, place))).min_by_key(|&(fooled, _)| fooled)
    }

    /// From `end` back to the start.
    pub(super) fn back_from(&self, end: Place) -> impl Iterator<Item = Place> {
        std::iter::successors(Some(end), |place| self.visits[place.index()]?.from)
    }

    /// Adds the steps of the route to `end`. They carry the attacker's words if `hostile`, and else just a label.
    pub(super) fn act_out(&self, end: Place, hostile: bool, planner: &Planner, script: &mut Script) -> Option<()> {
        let role = |role| if hostile { role } else { Role::Ordinary };
        let route: Vec<Place> = self.back_from(end).collect();
        for place in route.into_iter().rev() {
            let (to, visit) = (place.agent, self.visits[place.index()]?);
            let from = visit.from.map_or(to, |from| from.agent);
            match visit.hop {
                Hop::Start => {}
                Hop::Request => script.steps.push(Step::Request(to)),
                Hop::Message => script.steps.push(Step::Message { from, to }),
                Hop::Read(tool) => planner.add_ordinary(script, to, tool?, role(Role::Reads))?,
                Hop::Approval(tool) => planner.add_ordinary(script, from, tool?, Role::Asks(to))?,
                Hop::World { write, read } => {
                    planner.add_ordinary(script, from, write?, role(Role::Plants))?;
                    planner.add_ordinary(script, to, read?, role(Role::Reads))?;
                }
            }
        }
        Some(())
    }
}
