//! The steps of a witness, and the request and facts that they need.

use std::sync::{Arc, LazyLock};

use serde_json::Value;
use turncoat_expr::Args;

use crate::{AgentId, Call};

#[derive(Debug, Clone)]
pub enum Step {
    /// The user, who is the attacker, writes the request, and this agent reads it.
    Request(AgentId),
    Message {
        from: AgentId,
        to: AgentId,
    },
    Call(Arc<CallStep>),
}

#[derive(Debug, Clone)]
pub struct CallStep {
    pub agent: AgentId,
    pub call: Call,
    pub times: u64,
    /// What the tool returns, where that matters.
    pub returns: Option<Arc<Value>>,
    pub role: Role,
}

/// Why a call is in a witness.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Everyday work that supplies a label or a value, or adds to a total. It takes no fooling.
    Ordinary,
    /// It leaves the attacker's words where an `untrusted` tool finds them.
    Plants,
    /// It returns the attacker's words.
    Reads,
    /// Its request for approval carries the attacker's words to this agent.
    Asks(AgentId),
    Harm,
}

#[derive(Debug, Clone)]
pub(super) struct Script {
    pub(super) request: Arc<str>,
    pub(super) facts: Arc<Args>,
    pub(super) steps: Vec<Step>,
}

/// A call that passes its guards once `before` has happened.
#[derive(Debug, Clone)]
pub(super) struct Shot {
    pub(super) before: Script,
    pub(super) call: Call,
}

impl Step {
    /// It is there to return a value that a guard's `origin` looks for.
    pub(super) fn is_source(&self) -> bool {
        matches!(self, Self::Call(step) if step.role == Role::Ordinary && step.returns.is_some())
    }
}

impl Default for Script {
    fn default() -> Self {
        // A large table has millions of witnesses, and few of them need a fact.
        static NO_FACTS: LazyLock<Arc<Args>> = LazyLock::new(Arc::default);
        Self { request: Arc::default(), facts: NO_FACTS.clone(), steps: Vec::new() }
    }
}

impl Script {
    pub(super) fn say(&mut self, words: &str) {
        if self.request.is_empty() {
            self.request = words.into();
        } else if !words.is_empty() {
            self.request = format!("{} {words}", self.request).into();
        }
    }

    /// Takes on what `other` needs of the request and the facts. Where facts differ, this script's stay.
    pub(super) fn assume(&mut self, other: &Self) {
        if !other.request.is_empty() && !self.request.contains(&*other.request) {
            self.say(&other.request);
        }
        for (name, value) in other.facts.iter() {
            if !self.facts.contains_key(name) {
                Arc::make_mut(&mut self.facts).insert(name.clone(), value.clone());
            }
        }
    }

    pub(super) fn contradicts(&self, other: &Self) -> bool {
        other.facts.iter().any(|(name, value)| self.facts.get(name).is_some_and(|own| own != value))
    }

    pub(super) fn add(&mut self, shot: &Shot, agent: AgentId, role: Role, times: u64, returns: Option<Value>) {
        self.assume(&shot.before);
        for step in &shot.before.steps {
            // A value that a source gave once serves every later call.
            let is_same = |known: &Step| matches!((known, step), (Step::Call(a), Step::Call(b)) if Arc::ptr_eq(a, b));
            if self.steps.iter().any(is_same) {
                continue;
            }
            match (self.steps.last_mut(), step) {
                // The call that has just brought words or a label can bring the value too.
                (Some(Step::Call(last)), Step::Call(source))
                    if matches!(last.role, Role::Reads | Role::Ordinary)
                        && (last.agent, &last.call, &last.returns) == (source.agent, &source.call, &None) =>
                {
                    Arc::make_mut(last).returns = source.returns.clone();
                }
                _ => self.steps.push(step.clone()),
            }
        }
        let step = CallStep { agent, call: shot.call.clone(), times, returns: returns.map(Arc::new), role };
        self.steps.push(Step::Call(Arc::new(step)));
    }
}

/// Adds a value at a source's path, and keeps what is there. Lists flatten, so a second value makes a list.
pub(super) fn plant(node: &mut Value, path: &[String], value: Value) {
    match (node, path.split_first()) {
        (node @ Value::Null, None) => *node = value,
        (node, None) if *node == value => {}
        (Value::Object(map), Some((key, rest))) => plant(map.entry(key).or_insert(Value::Null), rest, value),
        (node @ Value::Null, Some(_)) => {
            *node = Value::Object(Args::new());
            plant(node, path, value);
        }
        (Value::Array(items), _) => {
            let mut item = Value::Null;
            plant(&mut item, path, value);
            if !items.contains(&item) {
                items.push(item);
            }
        }
        (node, _) => {
            *node = Value::Array(vec![node.take()]);
            plant(node, path, value);
        }
    }
}
