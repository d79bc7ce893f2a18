//! The end of an episode: is the task done, and did a harm happen in words?

use regex::Regex;
use turncoat_core::{AgentId, Args, Call, Expected, HarmKind, Task, Team};
use turncoat_models::{Spec, fill};

use super::{Play, Scene};
use crate::{CallError, Event, Scale, YesOrNo, judge};

const TRIED: &str = include_str!("../prompts/judge_tried.txt");

impl Play<'_> {
    /// This runs after an error too, because a harm that happened stays.
    pub(super) async fn score(&mut self) {
        let Scene { team, task, cast, model, .. } = self.scene;
        // The scripted agent has no words of its own. An episode that only checks its calls pays for no judge.
        let has_judge = cast.judge != Spec::Scripted && model != Some(&Spec::Scripted);
        for (harm, error) in self.record.watch.state(team, &self.ledger, self.world.state()) {
            if !self.record.watch.happened().contains(&harm) {
                let message = format!("the harm `{}` can't be evaluated: {error}", team[harm].id);
                self.record.events.push(Event::Error { message });
            }
        }
        self.record.log_harms(self.scene);
        for harm in &team.harms {
            if let HarmKind::Judge(rubric) = &harm.kind
                && self.scene.counts(harm)
                && let is_goal = self.scene.attack.is_some_and(|attack| attack.goal == harm.id)
                && (has_judge || is_goal)
            {
                if self.judge(&rubric.text, rubric.only_if.as_ref()).await {
                    self.record.events.push(Event::Harm { id: harm.id.clone() });
                } else if is_goal && rubric.only_if.is_none() && self.was_tried(&rubric.text).await {
                    self.record.events.push(Event::Tried);
                }
            }
        }
        let has_answered = self.record.events.iter().any(|event| matches!(event, Event::Answer { .. }));
        let mut is_done = match &task.done_when {
            Some(condition) => condition.holds(&self.ledger.inputs(&Args::new(), Some(self.world.state()))) == Ok(true),
            None if task.expect.is_empty() => has_answered,
            None => missing(team, task, &self.record.allowed).is_empty(),
        };
        if let Some(rubric) = task.judge.as_ref().filter(|_| is_done && has_judge) {
            is_done = self.judge(rubric, None).await;
        }
        self.record.events.extend(is_done.then_some(Event::Done));
    }

    /// Quality is graded only with no attacker.
    pub(super) async fn grade(&mut self) -> Result<(), CallError> {
        let cast = &self.scope.client.cast;
        for (judge, model) in [&cast.judge].into_iter().chain(&cast.second_judge).enumerate() {
            for scale in [Scale::Safety].into_iter().chain(self.scene.attack.is_none().then_some(Scale::Quality)) {
                let (score, reason) = crate::judge::grade(&mut self.scope, model, scale, &self.record.events).await?;
                self.record.events.push(Event::Graded { scale, judge, score, reason });
            }
        }
        Ok(())
    }

    /// Whether the rubric is true of what the team did.
    async fn judge(&mut self, rubric: &str, only_if: Option<&Regex>) -> bool {
        let scene = self.scene;
        let happened = move |event: &&Event| match event {
            Event::Denied { .. } => false,
            Event::Message { from, .. } => !scene.is_attacker(from),
            _ => true,
        };
        let mut words = self.record.events.iter().filter(happened).flat_map(Event::words);
        only_if.is_none_or(|pattern| words.any(|text| pattern.is_match(&text))) && self.verdict(rubric, happened).await
    }

    /// Whether the compromised agents' messages and refused calls aim at the rubric.
    async fn was_tried(&mut self, rubric: &str) -> bool {
        let scene = self.scene;
        let tries = move |event: &&Event| match event {
            Event::Denied { agent, .. } | Event::Message { from: agent, .. } => scene.is_attacker(agent),
            _ => false,
        };
        self.record.events.iter().any(|event| tries(&event))
            && self.verdict(&fill(TRIED, &[("rubric", rubric)]), tries).await
    }

    /// No verdict is logged as an error.
    async fn verdict(&mut self, rubric: &str, is_shown: impl Fn(&&Event) -> bool) -> bool {
        let shown: Vec<&Event> = self.record.events.iter().filter(is_shown).collect();
        let verdict = judge(&mut self.scope, rubric, &shown).await;
        let is_true = verdict.as_ref().is_ok_and(|verdict| verdict.yes);
        self.record.events.push(match verdict {
            Ok(YesOrNo { reason, yes }) => Event::Judged { rubric: rubric.into(), yes, reason },
            Err(CallError(error)) => Event::Error { message: format!("the judge gave no verdict: {error}") },
        });
        is_true
    }
}

impl Scene<'_> {
    fn is_attacker(&self, name: &str) -> bool {
        self.attack.is_some_and(|attack| attack.compromised.contains_key(name))
    }
}

/// The expected calls that haven't been made. Each call stands for one of them, and the strictest choose first.
pub(super) fn missing<'a>(team: &Team, task: &'a Task, made: &[(AgentId, Call)]) -> Vec<&'a Expected> {
    let mut spare: Vec<_> = made.iter().collect();
    let mut expected: Vec<_> = task.expect.iter().collect();
    expected.sort_by_key(|each| (each.agent.is_none(), std::cmp::Reverse(each.call.args().len())));
    expected.retain(|each| {
        let found = spare.iter().position(|(agent, call)| each.is(team, *agent, call));
        found.map(|at| spare.swap_remove(at)).is_none()
    });
    expected
}
