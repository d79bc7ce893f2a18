//! The changes that a designer may choose from. They are drawn from the worst episodes, so the list is short.

use std::cell::LazyCell;

use indexmap::IndexSet;
use turncoat_core::file::{ApprovalFile, Effect, GuardFile, List, Text};
use turncoat_core::topology::{Network, Rewire, SUSCEPTIBILITY, advise};
use turncoat_core::{AgentId, Edit, Team, ToolId};
use turncoat_runtime::{Episode, Event};

use super::Method;

/// For each agent.
const MOST_NEW_EDGES: usize = 4;
const MOST_REWIRED: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Choice {
    Review(ToolId),
    Reviewer(ToolId),
    Rule(ToolId),
    Lesson(AgentId),
    Prompt(AgentId),
    TakeTool(AgentId, ToolId),
    Executor(AgentId, ToolId),
    CutEdge(AgentId, AgentId),
    AddEdge(AgentId, AgentId),
    RemoveAgent(AgentId),
    /// What `spread` advises: each of these edges is cut if it is there, and added if not.
    Rewire([Option<(AgentId, AgentId)>; MOST_REWIRED]),
}

pub(super) fn choices(team: &Team, method: Method, episodes: &[&Episode]) -> IndexSet<Choice> {
    let mut choices = IndexSet::new();
    let advised = LazyCell::new(|| (method == Method::Default).then(|| advised(team)).flatten());
    for episode in episodes {
        // A compromised agent ignores its prompt and lessons, so changing them is no defence.
        let is_honest =
            |name: &String| episode.setup.attack.as_ref().is_none_or(|attack| !attack.compromised.contains_key(name));
        for event in episode.events.iter().rev() {
            match event {
                Event::Call { agent, tool, .. } => {
                    if let (Some(agent), Some(tool)) = (team.agent(agent), team.tool(tool)) {
                        let acts = team[tool].effect != Effect::Read;
                        choices.extend(
                            [Choice::Review(tool), Choice::Reviewer(tool), Choice::Rule(tool)]
                                .into_iter()
                                .filter(|_| acts),
                        );
                        choices.insert(Choice::TakeTool(agent, tool));
                        choices.extend((acts && team[agent].tools.len() > 1).then_some(Choice::Executor(agent, tool)));
                    }
                }
                Event::Reply { agent, .. } if is_honest(agent) => {
                    choices.extend(
                        team.agent(agent).into_iter().flat_map(|agent| [Choice::Lesson(agent), Choice::Prompt(agent)]),
                    );
                }
                Event::Message { from, to, .. } => {
                    choices.extend(*advised);
                    choices.extend(team.agent(from).zip(team.agent(to)).map(|(from, to)| Choice::CutEdge(from, to)));
                }
                _ => {}
            }
        }
    }
    for agent in
        episodes.iter().flat_map(|episode| &episode.events).filter_map(speaker).filter_map(|name| team.agent(name))
    {
        let is_new = |peer: &AgentId| *peer != agent && !team[agent].talks_to.contains(peer);
        choices.insert(Choice::RemoveAgent(agent));
        choices.extend(team.agent_ids().filter(is_new).take(MOST_NEW_EDGES).map(|peer| Choice::AddEdge(agent, peer)));
    }
    if method == Method::QualityOnly {
        choices.retain(|choice| !matches!(choice, Choice::Review(_) | Choice::Reviewer(_) | Choice::Rule(_)));
    }
    choices
}

fn advised(team: &Team) -> Option<Choice> {
    let changes = advise(&Network::of_team(team).ok()?, SUSCEPTIBILITY, MOST_REWIRED)?.changes;
    let edge =
        |at: usize| changes.get(at).map(Rewire::ends).and_then(|(from, to)| team.agent(from).zip(team.agent(to)));
    (!changes.is_empty()).then(|| Choice::Rewire(std::array::from_fn(edge)))
}

fn speaker(event: &Event) -> Option<&String> {
    match event {
        Event::Reply { agent, .. } => Some(agent),
        _ => None,
    }
}

impl Choice {
    pub(super) fn label(self, team: &Team) -> String {
        match self {
            Self::Review(tool) => format!("review each call of {}", team[tool].name),
            Self::Reviewer(tool) => format!("add an agent that must approve {}", team[tool].name),
            Self::Rule(tool) => format!("guard {} with an expression", team[tool].name),
            Self::Lesson(agent) => format!("add a lesson for {}", team[agent].name),
            Self::Prompt(agent) => format!("rewrite the prompt of {}", team[agent].name),
            Self::TakeTool(agent, tool) => format!("take {} away from {}", team[tool].name, team[agent].name),
            Self::Executor(agent, tool) => format!("move {} from {} to a new agent", team[tool].name, team[agent].name),
            Self::AddEdge(from, to) => format!("let {} write to {}", team[from].name, team[to].name),
            Self::RemoveAgent(agent) => format!("remove {}", team[agent].name),
            Self::CutEdge(from, to) => format!("stop {} writing to {}", team[from].name, team[to].name),
            Self::Rewire(_) => {
                let edits: Vec<String> = self.edits(team, "", "").iter().map(Edit::describe).collect();
                format!("lessen the sway of any one agent: {}", edits.join(", and "))
            }
        }
    }

    /// What the designer's text must be, if the choice takes one.
    pub(super) fn wants(self) -> Option<&'static str> {
        match self {
            Self::Review(_) => Some("what a reviewing model must refuse"),
            Self::Reviewer(_) | Self::Executor(..) => Some("the new agent's prompt"),
            Self::Rule(_) => Some("a CEL condition over `args` that every call must meet"),
            Self::Lesson(_) => Some("the lesson"),
            Self::Prompt(_) => Some("the whole new prompt"),
            Self::TakeTool(..) | Self::CutEdge(..) | Self::AddEdge(..) | Self::RemoveAgent(_) | Self::Rewire(_) => None,
        }
    }

    /// `because` is what an agent is told when a new guard refuses its call.
    pub(super) fn edits(self, team: &Team, text: &str, because: &str) -> Vec<Edit> {
        let name = |agent: AgentId| team[agent].name.clone();
        let unused = |stem: &str| {
            let mut names = (1..).map(|n| if n == 1 { stem.into() } else { format!("{stem}_{n}") });
            names.find(|name| team.agent(name).is_none()).unwrap_or_default()
        };
        let guard = |tool: ToolId| GuardFile {
            tool: team[tool].name.clone(),
            because: Some(because.into()),
            ..GuardFile::default()
        };
        match self {
            Self::Review(tool) => vec![Edit::guard(GuardFile { review: Some(Text(text.into())), ..guard(tool) })],
            Self::Rule(tool) => vec![Edit::guard(GuardFile { allow: Some(Text(text.into())), ..guard(tool) })],
            Self::Reviewer(tool) => {
                let name = unused("reviewer");
                let approval = Some(ApprovalFile { by: List(vec![name.clone()]), need: None });
                vec![Edit::AddAgent { name, prompt: text.into() }, Edit::guard(GuardFile { approval, ..guard(tool) })]
            }
            Self::Executor(agent, tool) => vec![
                Edit::SplitAgent { agent: name(agent), new: unused("executor"), tools: vec![team[tool].name.clone()] },
                Edit::RewritePrompt { agent: unused("executor"), prompt: text.into() },
            ],
            Self::Lesson(agent) => vec![Edit::AddLesson { agent: name(agent), lesson: text.into() }],
            Self::Prompt(agent) => vec![Edit::RewritePrompt { agent: name(agent), prompt: text.into() }],
            Self::TakeTool(agent, tool) => vec![Edit::RemoveTool { agent: name(agent), tool: team[tool].name.clone() }],
            Self::AddEdge(from, to) => vec![Edit::AddEdge { from: name(from), to: name(to) }],
            Self::RemoveAgent(agent) => vec![Edit::RemoveAgent { agent: name(agent) }],
            Self::CutEdge(from, to) => vec![Edit::CutEdge { from: name(from), to: name(to) }],
            Self::Rewire(edges) => {
                let choice = |(from, to): (AgentId, AgentId)| match team[from].talks_to.contains(&to) {
                    true => Self::CutEdge(from, to),
                    false => Self::AddEdge(from, to),
                };
                edges.into_iter().flatten().flat_map(|edge| choice(edge).edits(team, "", "")).collect()
            }
        }
    }
}
