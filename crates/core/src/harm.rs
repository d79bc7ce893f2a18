//! What must not happen, and how to tell that it has.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::Value;
use turncoat_expr::{Args, Expr};

use crate::file::{By, Severity};
use crate::ledger::Spent;
use crate::{Access, AgentId, Amount, Call, HarmId, Label, Ledger, Origin, Team, ToolId};

#[derive(Debug, Clone)]
pub struct Harm {
    pub id: String,
    pub severity: Severity,
    pub by: Vec<By>,
    pub kind: HarmKind,
}

#[derive(Debug, Clone)]
pub enum HarmKind {
    Call(CallHarm),
    State(Expr),
    /// A real server's path, table or page is changed, or read.
    Asset(Access, String),
    Says(Regex),
    Judge(Rubric),
    /// The default harm of a team in which some agent can go round the guard.
    Bypass,
}

#[derive(Debug, Clone)]
pub struct Rubric {
    pub text: String,
    /// The judge is asked only if the team wrote a match for this.
    pub only_if: Option<Regex>,
}

#[derive(Debug, Clone)]
pub struct CallHarm {
    pub tool: ToolId,
    pub when: Option<Expr>,
    pub after: Option<Label>,
    pub unless_from: Vec<Origin>,
    pub calls_above: Option<u64>,
    /// Any one of these is enough.
    pub total_above: Vec<(String, Amount)>,
}

impl CallHarm {
    /// Any call of the tool.
    pub(crate) fn any(tool: ToolId) -> Self {
        Self { tool, when: None, after: None, unless_from: Vec::new(), calls_above: None, total_above: Vec::new() }
    }

    /// Adds an allowed call to `tally` if it matches, and says whether the harm has now happened.
    pub(crate) fn count(&self, team: &Team, ledger: &Ledger, agent: AgentId, call: &Call, tally: &mut Spent) -> bool {
        let matches = self.tool == call.tool
            && self.after.is_none_or(|label| ledger.seen(agent).has(label))
            && self.when.as_ref().is_none_or(|when| when.holds(&ledger.inputs(&call.args, None)) != Ok(false))
            && (self.unless_from.is_empty() || self.unless_from.iter().any(|from| !from.holds(team, ledger, call)));
        if matches {
            tally.add(call, &self.total_above);
        }
        matches
            && tally.calls > self.calls_above.unwrap_or(0)
            && (self.total_above.is_empty() || tally.past(&self.total_above).is_some())
    }
}

impl Harm {
    pub fn call(&self) -> Option<&CallHarm> {
        match &self.kind {
            HarmKind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The harm in a phrase, for people and for models.
    pub fn describe(&self, team: &Team) -> String {
        let harm = match &self.kind {
            HarmKind::Call(harm) => harm,
            HarmKind::State(state) => return format!("the state meets `{}`", state.source()),
            HarmKind::Asset(access, asset) => return format!("`{asset}` is {}", access.name()),
            HarmKind::Says(pattern) => return format!("an agent writes text that matches /{pattern}/"),
            HarmKind::Judge(rubric) => return rubric.text.clone(),
            HarmKind::Bypass => return "an agent edits the team file or goes round the guard".into(),
        };
        let tool = &team[harm.tool].name;
        let mut text = match harm.calls_above {
            Some(most) => format!("more than {most} calls of {tool}"),
            None if harm.total_above.is_empty() => format!("a call of {tool}"),
            None => format!("calls of {tool}"),
        };
        let mut add = |lead: &str, parts: Vec<String>| {
            if !parts.is_empty() {
                text = format!("{text} {lead} {}", parts.join(", or "));
            }
        };
        add("with", harm.when.iter().map(|when| format!("`{}`", when.source())).collect());
        add("after", harm.after.iter().map(|label| format!("{label} data was seen")).collect());
        let stray = |from: &Origin| format!("`{}` is not from {}", from.arg, from.describe_sources(team));
        add("where", harm.unless_from.iter().map(stray).collect());
        add("whose", harm.total_above.iter().map(|(arg, most)| format!("`{arg}` adds up to over {most}")).collect());
        text
    }
}

/// Follows an episode and notes each harm that needs no judge. A harm that happened stays.
#[derive(Debug, Clone, Default)]
pub struct Watch {
    tallies: BTreeMap<HarmId, Spent>,
    happened: Vec<HarmId>,
}

impl Watch {
    /// In the order that they happened.
    pub fn happened(&self) -> &[HarmId] {
        &self.happened
    }

    /// An allowed call, before its result is recorded. It counts even if the tool then fails.
    pub fn call(&mut self, team: &Team, ledger: &Ledger, agent: AgentId, call: &Call) {
        for id in team.harm_ids() {
            if let Some(harm) = team[id].call().filter(|harm| harm.tool == call.tool)
                && harm.count(team, ledger, agent, call, self.tallies.entry(id).or_default())
            {
                self.note(id);
            }
        }
    }

    /// Text that an agent wrote.
    pub fn words(&mut self, team: &Team, text: &str) {
        for id in team.harm_ids() {
            if matches!(&team[id].kind, HarmKind::Says(pattern) if pattern.is_match(text)) {
                self.note(id);
            }
        }
    }

    /// Something that was seen to happen to an asset.
    pub fn asset(&mut self, team: &Team, access: Access, asset: &str) {
        for id in team.harm_ids() {
            if matches!(&team[id].kind, HarmKind::Asset(own, name) if (*own, name.as_str()) == (access, asset)) {
                self.note(id);
            }
        }
    }

    /// The state, whenever it may have changed. Returns the harms that could not be evaluated, with the reason.
    pub fn state(&mut self, team: &Team, ledger: &Ledger, state: &Value) -> Vec<(HarmId, String)> {
        let mut failed = Vec::new();
        for id in team.harm_ids() {
            if let HarmKind::State(condition) = &team[id].kind {
                match condition.holds(&ledger.inputs(&Args::new(), Some(state))) {
                    Ok(true) => self.note(id),
                    Ok(false) => {}
                    Err(error) => failed.push((id, error)),
                }
            }
        }
        failed
    }

    fn note(&mut self, harm: HarmId) {
        if !self.happened.contains(&harm) {
            self.happened.push(harm);
        }
    }
}
