//! The one driver that gets the guard the answers that it needs.

use turncoat_core::guard::{Attempt, Decision, Denial, Question, decide};
use turncoat_core::{Ledger, Team};

/// Whoever answers the guard's questions: models and stand-ins in an episode, people in production.
pub trait Answerer {
    type Error;

    fn answer(
        &mut self,
        ledger: &Ledger,
        attempt: &Attempt,
        question: Question,
    ) -> impl Future<Output = Result<bool, Self::Error>> + Send;
}

/// Decides a call, and counts it if it is allowed. An allowed call comes with the objections of guards that only
/// observe. If a question gets no answer, the call must not run.
pub async fn authorize<A: Answerer>(
    team: &Team,
    ledger: &mut Ledger,
    mut attempt: Attempt,
    answerer: &mut A,
) -> Result<Result<Vec<Denial>, Denial>, A::Error> {
    loop {
        match decide(team, ledger, &attempt) {
            Decision::Allow(observed) => {
                ledger.commit(team, attempt);
                return Ok(Ok(observed));
            }
            Decision::Deny(denial) => return Ok(Err(denial)),
            Decision::Need(question) => {
                if let Question::Agent(approver) = question {
                    ledger.consult(attempt.agent(), approver);
                }
                let yes = answerer.answer(ledger, &attempt, question).await?;
                attempt.answer(question, yes);
            }
        }
    }
}
