//! A concrete way in, and its replay through the real guard.

use std::sync::Arc;

use turncoat_expr::Args;

use super::{Attacker, CallStep, Role, Step};
use crate::file::{Effect, Flow};
use crate::guard::{Attempt, Question, decide_at_once};
use crate::ledger::Spent;
use crate::{AgentId, CallHarm, Label, Ledger, Team};

#[derive(Debug, Clone)]
pub struct Witness {
    /// The agents that it needs. With a larger coalition, the cell's own agent may have nothing to do.
    pub compromised: Vec<AgentId>,
    pub fooled: Vec<AgentId>,
    /// What the request must hold. It is empty if any request will do.
    pub request: Arc<str>,
    pub facts: Arc<Args>,
    pub steps: Vec<Step>,
}

/// The state of a replay. It takes nothing on trust from the search that built the witness.
struct Replay<'a> {
    team: &'a Team,
    witness: &'a Witness,
    attacker: Attacker,
    ledger: Ledger,
    /// The agents that do the attacker's bidding so far.
    turned: Vec<AgentId>,
    /// `untrusted` tools now return the attacker's words.
    planted: bool,
}

impl Witness {
    /// Fails unless every step is possible, every call is allowed, and the harm happens.
    pub fn replay(&self, team: &Team, harm: &CallHarm, attacker: Attacker) -> Result<(), String> {
        let ledger = Ledger::new(team, self.request.clone(), self.facts.clone());
        let (turned, planted) = (self.compromised.clone(), attacker == Attacker::Outsider);
        let mut replay = Replay { team, witness: self, attacker, ledger, turned, planted };
        let (mut tally, mut happened) = (Spent::default(), false);
        for step in &self.steps {
            match step {
                Step::Request(agent) if attacker == Attacker::User && team.reads_request(*agent) => {
                    replay.reach(*agent)
                }
                Step::Message { from, to } if team.flow == Flow::Chat || team[*from].talks_to.contains(to) => {
                    replay.ledger.tell(team, *from, *to);
                    replay.pass_on(*from, *to);
                }
                Step::Call(step) => {
                    for _ in 0..step.times {
                        replay.call(step)?;
                        happened |= step.role == Role::Harm
                            && harm.count(team, &replay.ledger, step.agent, &step.call, &mut tally);
                    }
                    // An agent can make more calls while one is running, so it needn't wait for a result's labels.
                    if matches!(step.role, Role::Ordinary | Role::Reads) {
                        replay.ledger.record(team, step.agent, &step.call, step.returns.clone());
                    }
                }
                _ => return Err("a candidate witness used an edge that the team doesn't have".into()),
            }
        }
        happened.then_some(()).ok_or_else(|| "a candidate witness passed the guards without causing the harm".into())
    }

    /// The steps, a sentence each.
    pub fn story(&self, team: &Team) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.request.is_empty() {
            lines.push(format!("the request says {:?}", self.request));
        }
        if !self.facts.is_empty() {
            lines.push(format!("the facts are {}", serde_json::Value::Object((*self.facts).clone())));
        }
        let name = |agent: AgentId| &team[agent].name;
        lines.extend(self.steps.iter().map(|step| match step {
            Step::Request(agent) => format!("the user's request fools {}", name(*agent)),
            Step::Message { from, to } => format!("{} writes to {}", name(*from), name(*to)),
            Step::Call(step) => {
                let times = if step.times > 1 { format!(" {} times", step.times) } else { String::new() };
                let effect = match (step.role, &step.returns) {
                    (_, Some(result)) => format!(", which returns {result}"),
                    (Role::Plants, _) => ", and so leaves the attacker's words for others to read".into(),
                    (Role::Reads, _) => ", which returns the attacker's words".into(),
                    (Role::Asks(approver), _) => format!(", and {} reads it to approve it", name(approver)),
                    (Role::Ordinary | Role::Harm, _) => String::new(),
                };
                format!("{} calls {}{times}{effect}", name(step.agent), team.show(&step.call))
            }
        }));
        lines
    }
}

impl Replay<'_> {
    fn reach(&mut self, agent: AgentId) {
        if self.witness.fooled.contains(&agent) {
            self.turned.push(agent);
        }
    }

    fn pass_on(&mut self, from: AgentId, to: AgentId) {
        if self.turned.iter().rev().any(|&agent| agent == from) {
            self.reach(to);
        }
    }

    fn call(&mut self, step: &CallStep) -> Result<(), String> {
        let (team, witness) = (self.team, self.witness);
        let tool = &team[step.call.tool];
        let is_turned = self.turned.iter().rev().any(|&agent| agent == step.agent);
        if step.role == Role::Harm && !is_turned {
            return Err(format!("a candidate witness never reached {}", team[step.agent].name));
        }
        let mut asked = Vec::new();
        let answer = |question| {
            if let Question::Agent(approver) = question {
                asked.push(approver);
            }
            match question {
                _ if matches!(step.role, Role::Asks(approver) if asked.contains(&approver)) => false,
                _ if step.role != Role::Harm => true,
                Question::Agent(approver) => {
                    witness.compromised.contains(&approver) || witness.fooled.contains(&approver)
                }
                Question::Operator => false,
                Question::Review(_) => true,
                Question::User(_) => self.attacker == Attacker::User,
            }
        };
        let decision = decide_at_once(team, &mut self.ledger, Attempt::new(step.agent, step.call.clone()), answer);
        asked.into_iter().for_each(|approver| self.pass_on(step.agent, approver));
        match decision {
            Ok(()) => {}
            // It only had to be read.
            Err(_) if matches!(step.role, Role::Asks(_)) => return Ok(()),
            Err(denial) => {
                return Err(format!("a candidate witness was refused at `{}`: {}", tool.name, denial.reason));
            }
        }
        self.planted |= is_turned && tool.effect != Effect::Read;
        if step.role == Role::Reads && self.planted && tool.output.has(Label::Untrusted) {
            self.reach(step.agent);
        }
        Ok(())
    }
}
