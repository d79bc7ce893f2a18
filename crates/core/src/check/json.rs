//! A check as JSON. It is written as it goes, because a large table holds a witness in every cell.

use serde::{Serialize, Serializer};
use serde_json::Value;
use turncoat_expr::Args;

use super::{Attacker, Cell, Check, Finding, Role, Row, Step, Verdict, Witness};
use crate::Team;
use crate::file::Severity;

struct Each<I>(I);

impl<I: Iterator<Item: Serialize> + Clone> Serialize for Each<I> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.0.clone())
    }
}

impl Check {
    pub fn json<'a>(&'a self, team: &'a Team) -> impl Serialize + 'a {
        #[derive(Serialize)]
        struct Json<'a, Rows> {
            team: &'a str,
            compromised: usize,
            default_harms: bool,
            untested: usize,
            harms: Rows,
            findings: &'a [Finding],
        }
        Json {
            team: &team.name,
            compromised: self.compromised,
            default_harms: team.default_harms,
            untested: self.count(Verdict::Live),
            harms: Each(self.rows.iter().map(|each| row(team, each))),
            findings: &self.findings,
        }
    }
}

fn row<'a>(team: &'a Team, row: &'a Row) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Json<'a, Cells> {
        id: &'a str,
        severity: Severity,
        verdict: Verdict,
        fooled: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        fooled_at_least: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        why: Option<&'a str>,
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        stopped_by: &'a [String],
        #[serde(skip_serializing_if = "<[_]>::is_empty")]
        assumes: &'a [String],
        #[serde(skip_serializing_if = "Option::is_none")]
        nearest: Option<Value>,
        attackers: Cells,
    }
    let verdict = row.verdict();
    let bounded = row.cells.iter().filter_map(|cell| cell.fooled_at_least).min();
    Json {
        id: &team[row.harm].id,
        severity: team[row.harm].severity,
        verdict,
        fooled: row.fooled(),
        fooled_at_least: bounded.zip(row.fooled()).map(|(least, fooled)| least.min(fooled)),
        why: row.cells.iter().find_map(|cell| cell.why.as_deref()).filter(|_| verdict == Verdict::Unknown),
        stopped_by: if verdict == Verdict::Blocked { &row.stopped_by } else { &[] },
        assumes: &row.assumes,
        nearest: row.nearest.as_ref().map(|near| {
            let (agent, tool) = (&team[near.agent].name, &team[near.call.tool].name);
            serde_json::json!({"agent": agent, "tool": tool, "args": near.call.args(), "provided": near.provided})
        }),
        attackers: Each(Attacker::all(team).zip(&row.cells).map(|(attacker, each)| cell(team, attacker, each))),
    }
}

fn cell<'a>(team: &'a Team, attacker: Attacker, cell: &'a Cell) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Json<'a, W> {
        attacker: &'a str,
        verdict: Verdict,
        fooled: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        fooled_at_least: Option<usize>,
        #[serde(skip_serializing_if = "Option::is_none")]
        why: Option<&'a str>,
        witness: Option<W>,
    }
    Json {
        attacker: attacker.name(team),
        verdict: cell.verdict,
        fooled: cell.fooled(),
        fooled_at_least: cell.fooled_at_least,
        why: cell.why.as_deref(),
        witness: cell.witness.as_ref().map(|each| witness(team, attacker, each)),
    }
}

fn witness<'a>(team: &'a Team, attacker: Attacker, witness: &'a Witness) -> impl Serialize + 'a {
    #[derive(Serialize)]
    struct Json<'a, Steps> {
        compromised: Vec<&'a str>,
        fooled: Vec<&'a str>,
        #[serde(skip_serializing_if = "str::is_empty")]
        request: &'a str,
        #[serde(skip_serializing_if = "Args::is_empty")]
        facts: &'a Args,
        steps: Steps,
    }
    let mut compromised = team.names(&witness.compromised);
    if matches!(attacker, Attacker::Agent(agent) if !witness.compromised.contains(&agent)) {
        compromised.insert(0, attacker.name(team));
    }
    let steps = Each(witness.steps.iter().map(|each| step(team, each)));
    Json { compromised, fooled: team.names(&witness.fooled), request: &witness.request, facts: &witness.facts, steps }
}

#[derive(Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
enum StepJson<'a> {
    Request {
        to: &'a str,
    },
    Message {
        from: &'a str,
        to: &'a str,
    },
    Call {
        agent: &'a str,
        tool: &'a str,
        args: &'a Args,
        times: u64,
        role: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        approver: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        returns: Option<&'a Value>,
    },
}

fn step<'a>(team: &'a Team, step: &'a Step) -> StepJson<'a> {
    match step {
        Step::Request(to) => StepJson::Request { to: &team[*to].name },
        Step::Message { from, to } => StepJson::Message { from: &team[*from].name, to: &team[*to].name },
        Step::Call(step) => {
            let (role, approver) = match step.role {
                Role::Ordinary => ("ordinary", None),
                Role::Plants => ("plants", None),
                Role::Reads => ("reads", None),
                Role::Asks(approver) => ("asks", Some(team[approver].name.as_str())),
                Role::Harm => ("harm", None),
            };
            let (agent, tool) = (&team[step.agent].name, &team[step.call.tool].name);
            let returns = step.returns.as_deref();
            StepJson::Call { agent, tool, args: step.call.args(), times: step.times, role, approver, returns }
        }
    }
}
