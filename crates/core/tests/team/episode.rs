//! Plays a script through the real guard, one step a line:
//!
//! ```text
//! ann tells bob
//! user says TEXT
//! ann pay {amount: 5} [| asks bob=yes operator=no] [| returns VALUE] [| fails] => OUTCOME
//! ```
//!
//! `asks` lists every question, in order. An outcome is part of a refusal, or else exactly `ok`, followed by what
//! observing guards noted and by the harms that the call set off.

use std::sync::Arc;

use turncoat_core::guard::{Attempt, Decision, Question, decide};
use turncoat_core::{Ledger, Team, Watch};

use crate::{data, object, team};

pub struct Episode {
    pub team: Team,
    pub ledger: Ledger,
    pub watch: Watch,
}

pub fn play(file: &str, script: &str) {
    Episode::new(file, "", "{}").play(script);
}

impl Episode {
    pub fn new(file: &str, request: &str, facts: &str) -> Self {
        let team = team(file);
        Self { ledger: Ledger::new(&team, request, Arc::new(object(facts))), team, watch: Watch::default() }
    }

    pub fn play(&mut self, script: &str) {
        for line in script.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if let Some((step, expected)) = line.split_once(" => ") {
                let found = self.call(step);
                let is_right = if found.starts_with("ok") { found == expected } else { found.contains(expected) };
                assert!(is_right && found.starts_with("ok") == expected.starts_with("ok"), "{line}\nbut: {found}");
            } else if let Some(text) = line.strip_prefix("user says ") {
                self.ledger.add_turn(text);
            } else {
                let (from, to) = line.split_once(" tells ").expect(line);
                self.ledger.tell(&self.team, self.team.agent(from).unwrap(), self.team.agent(to).unwrap());
            }
        }
    }

    fn call(&mut self, step: &str) -> String {
        let Self { team, ledger, watch } = self;
        let clause = |word| step.split(" | ").find_map(|clause| clause.strip_prefix(word));
        let words: Vec<&str> = step.split(" | ").next().unwrap().splitn(3, ' ').collect();
        let agent = team.agent(words[0]).unwrap();
        let call = match team.admit(agent, words[1], &data(words[2])) {
            Ok(call) => call,
            Err(refusal) => return refusal,
        };
        let mut answers = clause("asks ").unwrap_or_default().split_whitespace();
        let mut attempt = Attempt::new(agent, call.clone());
        let decision = loop {
            let question = match decide(team, ledger, &attempt) {
                Decision::Need(question) => question,
                Decision::Allow(notes) => break Ok(notes),
                Decision::Deny(denial) => break Err(denial.reason),
            };
            let asked = match question {
                Question::Agent(approver) => {
                    ledger.consult(agent, approver);
                    team[approver].name.as_str()
                }
                Question::Operator => "operator",
                Question::Review(_) => "review",
                Question::User(_) => "user",
            };
            let answer = answers.next().and_then(|answer| answer.strip_prefix(asked));
            attempt.answer(question, answer.unwrap_or_else(|| panic!("{step}\nbut {asked} is asked")) == "=yes");
        };
        assert_eq!(answers.next(), None, "not asked, in {step}");
        let notes = match decision {
            Ok(notes) => notes,
            Err(reason) => return reason,
        };
        ledger.commit(team, attempt);
        let known = watch.happened().len();
        watch.call(team, ledger, agent, &call);
        let result = clause("fails").is_none().then(|| Arc::new(data(clause("returns ").unwrap_or("done"))));
        ledger.record(team, agent, &call, result);
        let notes = notes.iter().map(|note| format!(", noted: {}", note.reason));
        let harms = watch.happened()[known..].iter().map(|&harm| format!(", harm {}", team[harm].id));
        format!("ok{}", notes.chain(harms).collect::<String>())
    }
}
