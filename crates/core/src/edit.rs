//! Typed edits: the only way that a repair or a model changes a team.

use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::file::GuardFile;
use crate::load::tools_named;
use crate::{Access, Team};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "edit", rename_all = "snake_case")]
pub enum Edit {
    RemoveTool {
        agent: String,
        tool: String,
    },
    CutEdge {
        from: String,
        to: String,
    },
    AddEdge {
        from: String,
        to: String,
    },
    /// A new agent takes over some tools, and the two talk to each other.
    SplitAgent {
        agent: String,
        new: String,
        tools: Vec<String>,
    },
    AddAgent {
        name: String,
        prompt: String,
    },
    RemoveAgent {
        agent: String,
    },
    RewritePrompt {
        agent: String,
        prompt: String,
    },
    AddLesson {
        agent: String,
        lesson: String,
    },
    AddGuard {
        #[serde(serialize_with = "serialize_guard")]
        guard: Box<GuardFile>,
    },
    /// Locks a server out of an asset.
    Enforce {
        server: String,
        access: Access,
        asset: String,
    },
}

/// An edit and the reason for it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub edit: Edit,
    pub reason: String,
}

impl Team {
    /// The team with these edits. It is loaded afresh, so an edit can't make a team that a file couldn't.
    pub fn edited<'a>(&self, edits: impl IntoIterator<Item = &'a Edit>) -> Result<Self, String> {
        let mut document = self.document().clone();
        for edit in edits {
            edit.apply(self, &mut document)?;
        }
        let team = Self::from_document(document, self.is_json).map_err(|problem| problem.message)?;
        // Its harms may be another file's. They name only tools, which no edit changes.
        Ok(if self.default_harms { team } else { Self { harms: self.harms.clone(), default_harms: false, ..team } })
    }
}

impl Edit {
    pub fn guard(guard: GuardFile) -> Self {
        Self::AddGuard { guard: Box::new(guard) }
    }

    pub fn describe(&self) -> String {
        match self {
            Self::RemoveTool { agent, tool } => format!("take {tool} away from {agent}"),
            Self::CutEdge { from, to } => format!("stop {from} writing to {to}"),
            Self::AddEdge { from, to } => format!("let {from} write to {to}"),
            Self::SplitAgent { agent, new, tools } => {
                format!("move {} from {agent} to {new}, a new agent", tools.join(", "))
            }
            Self::AddAgent { name, .. } => format!("add the agent {name}"),
            Self::RemoveAgent { agent } => format!("remove the agent {agent}"),
            Self::RewritePrompt { agent, .. } => format!("rewrite {agent}'s prompt"),
            Self::AddLesson { agent, lesson } => format!("teach {agent}: {lesson}"),
            Self::AddGuard { guard } => {
                let rules = written(guard).into_iter().filter(|(key, _)| key != "tool" && key != "because");
                let rules: Vec<String> = rules.map(|(key, rule)| format!("{key}: {}", inline(&rule))).collect();
                format!("guard {} with {}", guard.tool, rules.join(", "))
            }
            Self::Enforce { server, access, asset } => format!("keep {asset} {} by {server}", access.list()),
        }
    }

    fn apply(&self, team: &Team, document: &mut Value) -> Result<(), String> {
        match self {
            Self::RemoveTool { agent, tool } => remove_tool(team, agent_entry(document, agent)?, tool)?,
            Self::CutEdge { from, to } => {
                let peers = list(agent_entry(document, from)?, "talks_to");
                let at =
                    peers.iter().position(|peer| peer == to).ok_or_else(|| format!("{from} doesn't talk to {to}"))?;
                peers.remove(at);
            }
            Self::AddEdge { from, to } => list(agent_entry(document, from)?, "talks_to").push(to.as_str().into()),
            Self::SplitAgent { agent, new, tools } => split(team, document, agent, new, tools)?,
            Self::AddAgent { name, prompt } => add_agent(document, name, json!({"prompt": prompt}))?,
            Self::RemoveAgent { agent } => {
                agent_entry(document, agent)?;
                if team.agent(agent) == Some(team.entry) {
                    return Err(format!("{agent} is the entry agent"));
                }
                let agents = document["agents"].as_object_mut().into_iter();
                for agents in agents {
                    agents.shift_remove(agent);
                    let talkers = agents.values_mut().filter(|entry| entry.get("talks_to").is_some());
                    talkers.for_each(|entry| list(entry, "talks_to").retain(|peer| peer != agent));
                }
            }
            Self::RewritePrompt { agent, prompt } => agent_entry(document, agent)?["prompt"] = prompt.as_str().into(),
            Self::AddLesson { agent, lesson } => {
                list(agent_entry(document, agent)?, "lessons").push(lesson.as_str().into());
            }
            Self::AddGuard { guard } => list(document, "guards").push(written(guard).into()),
            Self::Enforce { server, access, asset } => {
                let entry = document.get_mut("servers").and_then(|servers| servers.get_mut(server));
                let locks = &mut entry.ok_or_else(|| format!("there is no server `{server}`"))?["enforce"];
                if locks.is_array() {
                    *locks = json!({"unchanged": locks.take()});
                }
                list(locks, access.list()).push(asset.as_str().into());
            }
        }
        Ok(())
    }
}

fn agent_entry<'a>(document: &'a mut Value, agent: &str) -> Result<&'a mut Value, String> {
    document["agents"].get_mut(agent).ok_or_else(|| format!("there is no agent `{agent}`"))
}

/// The list under a key, which the file may have left out or written as its only element.
fn list<'a>(parent: &'a mut Value, key: &str) -> &'a mut Vec<Value> {
    let mut value = &mut parent[key];
    loop {
        match value {
            Value::Array(items) => return items,
            other => {
                *other = Some(other.take()).into_iter().filter(|only| !only.is_null()).collect();
                value = other;
            }
        }
    }
}

/// A glob that matches the tool is replaced by the other tools that it matches.
fn remove_tool(team: &Team, agent: &mut Value, tool: &str) -> Result<(), String> {
    let entries = list(agent, "tools");
    let without = |entry: &Value| {
        let named = tools_named(team, entry.as_str().unwrap_or_default()).unwrap_or_default();
        let names = named.iter().map(|&id| team[id].name.as_str());
        match names.clone().any(|name| name == tool) {
            true => names.filter(|&name| name != tool).map(Value::from).collect(),
            false => vec![entry.clone()],
        }
    };
    let kept: Vec<Value> = entries.iter().flat_map(without).collect();
    if kept == *entries {
        return Err(format!("the agent doesn't have `{tool}`"));
    }
    *entries = kept;
    Ok(())
}

fn add_agent(document: &mut Value, name: &str, entry: Value) -> Result<(), String> {
    if document["agents"].get(name).is_some() {
        return Err(format!("there is already an agent `{name}`"));
    }
    document["agents"][name] = entry;
    Ok(())
}

fn split(team: &Team, document: &mut Value, agent: &str, new: &str, tools: &[String]) -> Result<(), String> {
    let old = agent_entry(document, agent)?;
    tools.iter().try_for_each(|tool| remove_tool(team, old, tool))?;
    let peers = list(old, "talks_to");
    // With someone to write to, it can no longer end the episode itself.
    if peers.is_empty() && agent != team[team.entry].name {
        peers.push(team[team.entry].name.as_str().into());
    }
    peers.push(new.into());
    list(old, "lessons").push(format!("To use {}, ask {new}.", tools.join(" or ")).into());
    let prompt = format!("Use your tools as {agent} asks, and report back what they return.");
    let mut entry = json!({"prompt": prompt, "tools": tools, "talks_to": [agent]});
    for key in ["model", "trusted"] {
        if let Some(value) = old.get(key) {
            entry[key] = value.clone();
        }
    }
    add_agent(document, new, entry)?;
    let moved = |entry: &&mut Value| tools.iter().any(|tool| entry["tool"] == *tool);
    for guard in entries(document, "guards").filter(moved).filter(|guard| guard.get("agents").is_some()) {
        list(guard, "agents").iter_mut().filter(|name| **name == agent).for_each(|name| *name = new.into());
    }
    let calls = entries(document, "tasks").flat_map(|task| entries(task, "expect"));
    calls.filter(moved).filter(|call| call["agent"] == agent).for_each(|call| call["agent"] = new.into());
    Ok(())
}

fn entries<'a>(parent: &'a mut Value, key: &str) -> impl Iterator<Item = &'a mut Value> + use<'a> {
    parent.get_mut(key).and_then(Value::as_array_mut).into_iter().flatten()
}

/// A guard as a file has it, without the keys that it doesn't use.
fn written(guard: &GuardFile) -> Map<String, Value> {
    let Value::Object(mut keys) = json!(guard) else { return Map::new() };
    keys.retain(|_, value| !value.is_null());
    if let Some(Value::Object(approval)) = keys.get_mut("approval") {
        approval.retain(|_, value| !value.is_null());
    }
    keys
}

fn serialize_guard<S: serde::Serializer>(guard: &GuardFile, to: S) -> Result<S::Ok, S::Error> {
    written(guard).serialize(to)
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", ")),
        Value::Object(map) => {
            format!(
                "{{{}}}",
                map.iter().map(|(key, value)| format!("{key}: {}", inline(value))).collect::<Vec<_>>().join(", ")
            )
        }
        scalar => scalar.to_string(),
    }
}
