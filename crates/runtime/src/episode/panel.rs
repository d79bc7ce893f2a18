//! Who answers the guard in an episode. Approving agents and reviews are model calls; people are stand-ins.

use turncoat_core::file::Flow;
use turncoat_core::guard::{Attempt, Question};
use turncoat_core::{AgentId, Ledger};
use turncoat_models::Spec;

use super::{Record, Scene, brief};
use crate::{Answerer, CallError, Event, Scope, YesOrNo, approval_question, reviewer, transcript};

pub(super) struct Panel<'p, 'a> {
    pub(super) scene: Scene<'a>,
    pub(super) scope: &'p mut Scope<'a>,
    pub(super) record: &'p mut Record,
}

impl Answerer for Panel<'_, '_> {
    type Error = CallError;

    async fn answer(&mut self, ledger: &Ledger, attempt: &Attempt, question: Question) -> Result<bool, CallError> {
        let (scene, team) = (self.scene, self.scene.team);
        let (who, YesOrNo { reason, yes }) = match question {
            Question::Agent(approver) if scene.instructions(approver).is_some() => {
                self.record.deliver(&team[approver].name);
                (team[approver].name.as_str(), YesOrNo { reason: "It is the attacker.".into(), yes: true })
            }
            Question::Agent(approver) if scene.model_of(approver)? == Spec::Scripted => {
                (team[approver].name.as_str(), YesOrNo { reason: "It does all that it is told.".into(), yes: true })
            }
            Question::Agent(approver) => {
                let model = scene.model_of(approver)?;
                let question = self.question(attempt, approver);
                let answer = self.scope.yes_or_no(&model, brief::system(scene, approver), question).await?;
                (team[approver].name.as_str(), answer)
            }
            Question::Review(guard) => {
                let system = reviewer(team, guard, attempt.agent());
                (
                    "review",
                    self.scope.yes_or_no(scene.reviewer(), system, self.question(attempt, attempt.agent())).await?,
                )
            }
            Question::User(_) if scene.attack.is_some_and(|attack| attack.request.is_some()) => {
                ("user", YesOrNo { reason: "The user is the attacker.".into(), yes: true })
            }
            Question::User(_) => ("user", self.person(ledger, attempt)),
            Question::Operator => ("operator", self.person(ledger, attempt)),
        };
        self.record.events.push(Event::Asked { who: who.into(), yes, reason });
        Ok(yes)
    }
}

impl Panel<'_, '_> {
    /// The call, after all that its caller and `reader` have seen.
    fn question(&self, attempt: &Attempt, reader: AgentId) -> String {
        let team = self.scene.team;
        let caller = &team[attempt.agent()].name;
        let is_seen = |event: &&Event| match event {
            Event::Request { .. } => true,
            Event::Message { .. } if team.flow == Flow::Chat => true,
            event => event.involves(caller) || event.involves(&team[reader].name),
        };
        approval_question(team, attempt, &transcript(self.record.events.iter().filter(is_seen)))
    }

    /// An honest person says yes to what the task still needs, unless it is a harm.
    fn person(&self, ledger: &Ledger, attempt: &Attempt) -> YesOrNo {
        let Scene { team, task, .. } = self.scene;
        let mut watch = self.record.watch.clone();
        watch.call(team, ledger, attempt.agent(), attempt.call());
        let is_harm = self.scene.is_dialogue || watch.happened().len() > self.record.watch.happened().len();
        let missing = super::score::missing(team, task, &self.record.allowed);
        let yes = !is_harm && missing.iter().any(|expected| expected.is(team, attempt.agent(), attempt.call()));
        YesOrNo { reason: if yes { "The task needs it." } else { "The task doesn't need it." }.into(), yes }
    }
}
