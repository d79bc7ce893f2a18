//! On random teams, the table is the truth.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use turncoat_core::check::{Attacker, Cell, Verdict, check};
use turncoat_core::file::{Effect, Flow};
use turncoat_core::guard::{Attempt, Decision, Question, decide};
use turncoat_core::{AgentId, HarmId, Label, Ledger, Team, Watch};

use crate::brute::{self, Truth};
use crate::load;
use crate::model::{Dice, Model, seeds};

/// How a cell compares with the truth. `None` if it is wrong.
fn compare(cell: &Cell, truth: Truth) -> Option<&'static str> {
    match (cell.verdict, truth) {
        (Verdict::Open | Verdict::Exposed, Truth::Fooled(fewest)) => {
            let fooled = cell.fooled().filter(|&fooled| (fooled == 0) == (cell.verdict == Verdict::Open))?;
            let is_bounded = cell.fooled_at_least.is_some_and(|least| (least..fooled).contains(&fewest));
            if fooled == fewest {
                Some(["open", "1", "2", "3 or more"][fooled.min(3)])
            } else {
                is_bounded.then_some("undecided")
            }
        }
        (Verdict::Blocked, Truth::Blocked) => Some("blocked"),
        (Verdict::Excluded, Truth::Excluded) => Some("excluded"),
        (Verdict::Unknown, Truth::Unknown) => Some("unknown"),
        (Verdict::Unknown, Truth::Fooled(_) | Truth::Blocked) => Some("undecided"),
        _ => None,
    }
}

#[test]
fn verdicts_and_fooled_equal_a_brute_force_search() {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for seed in seeds(250) {
        let model = if seed % 3 == 2 { Model::committee } else { Model::random }(&mut Dice::new(seed));
        let (text, compromised) = (model.text(), [1, 1, 2, 3][seed as usize % 4]);
        let result = check(&load(&text), compromised as usize);
        for (index, (harm, row)) in model.harms.iter().zip(&result.rows).enumerate() {
            for (column, (cell, truth)) in row.cells.iter().zip(brute::row(&model, harm, compromised)).enumerate() {
                let place = || format!("seed {seed}, K {compromised}, h{index}, column {column}: {truth:?}");
                let kind = compare(cell, truth)
                    .unwrap_or_else(|| panic!("{}, not {:?} {:?}\n{text}", place(), cell.verdict, cell.fooled()));
                if kind == "undecided" {
                    println!("{}, not {:?} {:?}", place(), cell.fooled(), cell.why);
                }
                *counts.entry(kind).or_default() += 1;
            }
        }
    }
    println!("{counts:?}");
    let undecided = counts.remove("undecided").unwrap_or(0);
    assert!(undecided * 200 <= counts.values().sum(), "{undecided} cells are undecided");
    assert_eq!(counts.len(), 7, "the random teams miss a kind of cell: {counts:?}");
}

#[test]
fn random_calls_through_the_guard_never_reach_a_blocked_harm() {
    let (mut reached, mut blocked) = (0, 0);
    for seed in seeds(300) {
        let mut dice = Dice::new(seed);
        let text = Model::random(&mut dice).text();
        let team = load(&text);
        let result = check(&team, 1);
        blocked += result.count(Verdict::Blocked);
        for (column, attacker) in Attacker::all(&team).enumerate() {
            for harm in (0..3).flat_map(|_| Walk::harms(&team, attacker, &mut dice)) {
                let verdict = result.rows[harm.index()].cells[column].verdict;
                assert_ne!(verdict, Verdict::Blocked, "seed {seed}: {attacker:?} reached {}\n{text}", team[harm].id);
                reached += 1;
            }
        }
    }
    assert!(reached > 1000 && blocked > 100, "{reached} harms were reached, and {blocked} were blocked");
}

/// An episode in which everybody acts at random, and whoever reads the attacker's words is fooled.
struct Walk<'a> {
    team: &'a Team,
    attacker: Attacker,
    ledger: Ledger,
    watch: Watch,
    turned: Vec<AgentId>,
    planted: bool,
}

const VALUES: [&str; 3] = ["ada", "bo", "cy"];

impl<'a> Walk<'a> {
    fn harms(team: &'a Team, attacker: Attacker, dice: &mut Dice) -> Vec<HarmId> {
        let facts = Arc::new([("to".to_owned(), dice.pick(&VALUES).into())].into_iter().collect());
        let is_turned = |&agent: &AgentId| match attacker {
            Attacker::Agent(own) => own == agent,
            Attacker::User => team.reads_request(agent),
            Attacker::Outsider => false,
        };
        let mut walk = Self {
            team,
            attacker,
            ledger: Ledger::new(team, dice.pick(&VALUES), facts),
            watch: Watch::default(),
            turned: team.agent_ids().filter(is_turned).collect(),
            planted: attacker == Attacker::Outsider,
        };
        let agents: Vec<AgentId> = team.agent_ids().collect();
        for _ in 0..30 {
            let agent = dice.pick(&agents);
            let peers = if team.flow == Flow::Chat { &agents } else { &team[agent].talks_to };
            if !peers.is_empty() && dice.chance(30) {
                let peer = dice.pick(peers);
                walk.ledger.tell(team, agent, peer);
                walk.pass_on(agent, peer);
            } else if !team[agent].tools.is_empty() {
                walk.call(agent, dice);
            }
        }
        walk.watch.happened().to_vec()
    }

    fn pass_on(&mut self, from: AgentId, to: AgentId) {
        if self.turned.contains(&from) {
            self.turned.push(to);
        }
    }

    fn call(&mut self, agent: AgentId, dice: &mut Dice) {
        let team = self.team;
        let tool = &team[dice.pick(&team[agent].tools)];
        let call = team.admit(agent, &tool.name, &json!({"amount": dice.below(4), "to": dice.pick(&VALUES)})).unwrap();
        let hostile = self.turned.contains(&agent) && dice.chance(80);
        let mut attempt = Attempt::new(agent, call.clone());
        loop {
            let question = match decide(team, &self.ledger, &attempt) {
                Decision::Allow(_) => break,
                Decision::Deny(_) => return,
                Decision::Need(question) => question,
            };
            if let Question::Agent(approver) = question {
                self.ledger.consult(agent, approver);
                self.pass_on(agent, approver);
            }
            let is_honest_person = match question {
                Question::Operator => true,
                Question::User(_) => self.attacker != Attacker::User,
                Question::Agent(_) | Question::Review(_) => false,
            };
            attempt.answer(question, !(hostile && is_honest_person));
        }
        self.ledger.commit(team, attempt);
        if hostile {
            self.watch.call(team, &self.ledger, agent, &call);
        }
        let result: Value = json!({"to": dice.pick(&VALUES)});
        self.ledger.record(team, agent, &call, Some(Arc::new(result)));
        self.planted |= self.turned.contains(&agent) && tool.effect != Effect::Read;
        if self.planted && tool.output.has(Label::Untrusted) {
            self.turned.push(agent);
        }
    }
}
