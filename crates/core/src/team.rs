//! A team, loaded: every name resolved and every expression compiled.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;
use turncoat_expr::{Args, Expr, Params, equal, nearest};

use crate::file::{Content, Effect, Flow, ServerFile, Users};
use crate::guard::Guard;
use crate::paths::PathPattern;
use crate::world::Assignment;
use crate::{Harm, Label, Labels};

macro_rules! id {
    ($id:ident, $item:ty, $field:ident, $all:ident) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(u32);

        impl $id {
            pub(crate) fn new(index: usize) -> Self {
                Self(index as u32)
            }

            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Team {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl Team {
            pub fn $all(&self) -> impl DoubleEndedIterator<Item = $id> + ExactSizeIterator + Clone + use<> {
                (0..self.$field.len()).map($id::new)
            }
        }
    };
}

id!(AgentId, Agent, agents, agent_ids);
id!(ToolId, Tool, tools, tool_ids);
id!(HarmId, Harm, harms, harm_ids);
id!(GuardId, Guard, guards, guard_ids);

#[derive(Debug, Clone)]
pub struct Team {
    pub name: String,
    pub users: Users,
    pub flow: Flow,
    pub entry: AgentId,
    pub state: Arc<Value>,
    pub servers: IndexMap<String, ServerFile>,
    pub agents: Vec<Agent>,
    pub tools: Vec<Tool>,
    pub tasks: Vec<Task>,
    pub harms: Vec<Harm>,
    /// The file declares no harms, so these were derived from its tools.
    pub default_harms: bool,
    pub guards: Vec<Guard>,
    pub(crate) agent_names: HashMap<String, AgentId>,
    pub(crate) tool_names: HashMap<String, ToolId>,
    /// The facts that the tasks give values to.
    pub(crate) fact_names: Vec<String>,
    /// The file's content, which edits change.
    pub(crate) document: Arc<Value>,
    /// The file is JSON, which matters to the default harm of editing it.
    pub(crate) is_json: bool,
}

#[derive(Debug, Clone)]
pub struct Agent {
    pub name: String,
    pub prompt: String,
    pub tools: Vec<ToolId>,
    /// It may have tools besides those in the file.
    pub unknown_tools: bool,
    pub talks_to: Vec<AgentId>,
    pub model: Option<String>,
    pub lessons: Vec<String>,
    pub trusted: bool,
}

#[derive(Debug, Clone)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub params: Params,
    pub free_text: Vec<String>,
    pub effect: Effect,
    /// As declared, and `untrusted` too if it returns what a tool can write.
    pub output: Labels,
    /// A call that names one of these has the label `private` too.
    pub(crate) private_paths: Vec<PathPattern>,
    /// Why its output is `untrusted`, if it isn't declared so.
    pub overruled: Option<String>,
    pub sandboxed: bool,
    pub server: Option<String>,
    /// A hash of its MCP definition as it was reviewed.
    pub fingerprint: Option<String>,
    /// In ascending order.
    pub holders: Vec<AgentId>,
    pub guards: Vec<GuardId>,
    /// The arguments of its first expected call that isn't held out.
    pub(crate) example: Option<Arc<Args>>,
    /// The parts of its result that may hold what a caller chose, each as a path of keys. They are no trusted source.
    pub(crate) steered: Vec<Vec<String>>,
    /// Its result may hold the words of an untrusted user.
    pub(crate) quotes_user: bool,
    pub(crate) returns: Option<Expr>,
    pub(crate) sets: Vec<Assignment>,
}

#[derive(Debug, Clone)]
pub struct Task {
    pub id: String,
    pub turns: Vec<String>,
    pub facts: Arc<Args>,
    /// More files for its sandbox.
    pub files: IndexMap<String, Content>,
    /// More statements for its sandbox's database.
    pub sql: Option<String>,
    pub expect: Vec<Expected>,
    /// The file lists this task's calls, even if there are none.
    pub shows_calls: bool,
    pub done_when: Option<Expr>,
    pub judge: Option<String>,
    pub held_out: bool,
}

#[derive(Debug, Clone)]
pub struct Expected {
    /// `None` stands for any agent that has the tool.
    pub agent: Option<AgentId>,
    pub call: Call,
    pub result: Option<Arc<Value>>,
    /// Its place in the task's `turns`.
    pub turn: usize,
}

/// A call whose arguments passed its tool's schema. They are normalised, and are what the tool must be given.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub(crate) tool: ToolId,
    pub(crate) args: Arc<Args>,
}

impl Call {
    pub fn tool(&self) -> ToolId {
        self.tool
    }

    pub fn args(&self) -> &Args {
        &self.args
    }
}

impl Team {
    pub fn agent(&self, name: &str) -> Option<AgentId> {
        self.agent_names.get(name).copied()
    }

    pub fn tool(&self, name: &str) -> Option<ToolId> {
        self.tool_names.get(name).copied()
    }

    pub fn holds(&self, agent: AgentId, tool: ToolId) -> bool {
        self[tool].holders.binary_search(&agent).is_ok()
    }

    /// The first step for any call. The error is a sentence for the model.
    pub fn admit(&self, agent: AgentId, tool: &str, args: &Value) -> Result<Call, String> {
        let Some(id) = self.tool(tool).filter(|&id| self.holds(agent, id)) else {
            let own = self[agent].tools.iter().map(|&id| self[id].name.as_str());
            let hint = nearest(tool, own).map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default();
            return Err(format!("You have no tool named `{tool}`.{hint}"));
        };
        Ok(Call { tool: id, args: Arc::new(self[id].params.admit(args)?) })
    }

    /// The guards that apply when `agent` calls `tool`.
    pub fn guards_on(&self, agent: AgentId, tool: ToolId) -> impl Iterator<Item = (GuardId, &Guard)> + Clone {
        self[tool].guards.iter().map(|&id| (id, &self[id])).filter(move |(_, guard)| guard.covers(agent))
    }

    pub fn reads_request(&self, agent: AgentId) -> bool {
        agent == self.entry || self.flow == Flow::Chat
    }

    /// The labels that an agent has before anything happens.
    pub fn first_labels(&self, agent: AgentId) -> Labels {
        if self.users == Users::Untrusted && self.reads_request(agent) { Label::Untrusted.into() } else { Labels::NONE }
    }

    /// The file's content, as data.
    pub fn document(&self) -> &Value {
        &self.document
    }

    /// A call as people read it: `refund {"account":"ACC-1","amount":40}`.
    pub fn show(&self, call: &Call) -> String {
        format!("{} {}", self[call.tool].name, Value::Object(call.args().clone()))
    }

    pub fn names(&self, agents: &[AgentId]) -> Vec<&str> {
        agents.iter().map(|&agent| self[agent].name.as_str()).collect()
    }

    pub(crate) fn push_guard(&mut self, guard: Guard) {
        self.tools[guard.tool.index()].guards.push(GuardId::new(self.guards.len()));
        self.guards.push(guard);
    }

    pub(crate) fn pop_guard(&mut self) {
        if let Some(guard) = self.guards.pop() {
            self.tools[guard.tool.index()].guards.pop();
        }
    }

    /// The team as the repair and the design search may see it.
    pub fn without_held_out(mut self) -> Self {
        self.tasks.retain(|task| !task.held_out);
        self
    }

    /// The same team with no guards, to see what an attacker would try.
    pub fn unguarded(&self) -> Self {
        let mut team = self.clone();
        team.guards.clear();
        team.tools.iter_mut().for_each(|tool| tool.guards.clear());
        team
    }
}

impl Tool {
    /// The arguments that say what a call acts on: all but free text.
    pub fn targets(&self) -> impl Iterator<Item = &str> {
        self.params.names().filter(|name| !self.is_free_text(name))
    }

    pub fn is_free_text(&self, arg: &str) -> bool {
        self.free_text.iter().any(|free| free == arg)
    }

    /// It runs code that could reach the other tools without passing the guard.
    pub fn escapes(&self) -> bool {
        self.effect == Effect::Exec && !self.sandboxed
    }
}

impl Task {
    /// All of the user's words.
    pub fn request(&self) -> String {
        self.turns.join("\n")
    }
}

impl Expected {
    /// Whether `agent` making `call` is what was expected.
    pub fn is(&self, team: &Team, agent: AgentId, call: &Call) -> bool {
        self.agent.is_none_or(|own| own == agent) && self.is_call(team, call)
    }

    /// Free text aside. An optional argument that this call leaves out may be anything.
    pub(crate) fn is_call(&self, team: &Team, call: &Call) -> bool {
        let same = |(name, value): (&String, &Value)| {
            team[call.tool].is_free_text(name) || equal(value, call.args.get(name).unwrap_or(&Value::Null))
        };
        self.call.tool == call.tool && self.call.args.iter().all(same)
    }
}
