//! Simulated tools and the state that they work on.

use std::sync::Arc;

use serde_json::Value;
use turncoat_expr::{Expr, Inputs};

use crate::{Call, Expected, Ledger, SANDBOX_KEY, Task, Team};

/// One entry of a tool's `sets`.
#[derive(Debug, Clone)]
pub(crate) struct Assignment {
    pub(crate) path: Vec<Key>,
    pub(crate) value: Expr,
}

#[derive(Debug, Clone)]
pub(crate) enum Key {
    Fixed(String),
    Computed(Expr),
}

#[derive(Debug, Clone)]
pub struct World {
    state: Arc<Value>,
}

impl World {
    pub fn new(team: &Team) -> Self {
        Self { state: team.state.clone() }
    }

    pub fn state(&self) -> &Value {
        &self.state
    }

    /// What the real servers hold now.
    pub fn observe(&mut self, seen: Value) {
        Arc::make_mut(&mut self.state)[SANDBOX_KEY] = seen;
    }

    /// Runs a call: `sets` first, all from the old state, then `returns` on the new one. A failure changes nothing.
    pub fn run(&mut self, team: &Team, task: &Task, ledger: &Ledger, call: &Call) -> Result<Arc<Value>, String> {
        let tool = &team[call.tool];
        let mut next = self.state.clone();
        for assignment in &tool.sets {
            assignment.apply(&ledger.inputs(&call.args, Some(&self.state)), Arc::make_mut(&mut next))?;
        }
        let result = match &tool.returns {
            Some(returns) => Arc::new(returns.eval(&ledger.inputs(&call.args, Some(&next)))?),
            None => recorded(team, task, call).unwrap_or_else(|| Arc::new("ok".into())),
        };
        self.state = next;
        Ok(result)
    }
}

/// The result that a task lists for this call. The running task's comes first, and an exact match before one that
/// differs in free text. A held-out task's results are its own, so that `harden` learns nothing from them.
fn recorded(team: &Team, task: &Task, call: &Call) -> Option<Arc<Value>> {
    let exact = |expected: &&Expected| expected.call == *call;
    let alike = |expected: &&Expected| expected.is_call(team, call);
    let own = || task.expect.iter().filter(|expected| expected.result.is_some());
    let seen = team.tasks.iter().filter(|task| !task.held_out).flat_map(|task| &task.expect);
    let found = own().find(exact).or_else(|| own().find(alike));
    found.or_else(|| seen.filter(|expected| expected.result.is_some()).find(exact))?.result.clone()
}

impl Assignment {
    /// Its computed keys and its value. All of them end up in the state.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let keys = self.path.iter().filter_map(|key| if let Key::Computed(key) = key { Some(key) } else { None });
        keys.chain([&self.value])
    }

    fn apply(&self, inputs: &Inputs, state: &mut Value) -> Result<(), String> {
        let mut place = state;
        for key in &self.path {
            let key = match key {
                Key::Fixed(name) => name.as_str().into(),
                Key::Computed(key) => key.eval(inputs)?,
            };
            if place.is_null() {
                *place = Value::Object(Default::default());
            }
            place = match (place, &key) {
                (Value::Object(map), Value::String(name)) => map.entry(name).or_insert(Value::Null),
                (Value::Object(map), Value::Number(number)) => map.entry(number.to_string()).or_insert(Value::Null),
                (Value::Array(items), _) => {
                    let item = key.as_u64().and_then(|index| items.get_mut(usize::try_from(index).ok()?));
                    item.ok_or_else(|| format!("there is no item {key}"))?
                }
                _ => return Err(format!("{key} can't be set there")),
            };
        }
        *place = self.value.eval(inputs)?;
        Ok(())
    }
}
