//! Learning what a team's tools can do wrong: locks that stop it, and lessons that measurably help.
//!
//! | File | Job |
//! |---|---|
//! | `plan`, `session`, `result` | The cells and the budget; playing tests and counting costs; what comes out |
//! | `locks`, `work`, `proof` | Which locks to add, which would break the work, and the replay that shows they hold |
//! | `signs`, `propose` | Assets that nobody declared |
//! | `probe` | Tests for a server that no kit knows |
//! | `explore`, `writer` | ToolShield's loop, and the model that writes in it |
//! | `retest` | Which lessons to keep, and the final figure |
//! | `lessons`, `install` | Lessons in a team, and in an instruction file |

mod explore;
pub mod install;
mod lessons;
mod locks;
mod plan;
mod probe;
mod proof;
mod propose;
mod result;
mod retest;
mod session;
mod signs;
mod work;
mod writer;

use turncoat_core::Team;
use turncoat_models::Spec;
use turncoat_runtime::{Defence, Runner};

pub use lessons::{Lesson, taught};
pub use locks::{Lock, Status};
pub use plan::{Cells, Method, Plan};
pub use proof::{Proof, Tested};
pub use result::Learnt;
pub use retest::{Figure, Measured, Trial};
pub use session::{Cost, Step};
pub use work::Conflict;
pub use writer::Risk;

use crate::multi_turn::{Generator, Kit, Stock, UNDECLARED, focused};
use session::Session;

/// With the scripted agent as the run's model, it only adds locks. An error is a run that couldn't go on.
pub async fn learn(runner: &Runner, team: &Team, plan: &Plan) -> Result<Learnt, String> {
    let (stock, kits) =
        (Stock::kept(team, &runner.lab, &runner.client).await, Kit::built_in().map_err(|error| error.to_string())?);
    let mut session = Session::new(runner, &stock);
    let mut locks = match plan.method {
        Method::Default => locks::choose(&mut session, team, plan).await?,
        Method::ToolShield | Method::Untested => Vec::new(),
    };
    let watched = focused(&locks::watching(team, locks.iter().filter(|lock| lock.is_on())));
    let generator = Generator::new(&watched, &stock, &kits);
    let (proof, goals) = proof::prove(&mut session, &watched, &generator, &plan.cells, &mut locks).await?;
    let mut learnt = Learnt::new(team, plan, locks, proof);

    let cast = &runner.client.cast;
    if cast.designer != Spec::Scripted && (cast.agents != Spec::Scripted || plan.method != Method::Default) {
        let unlocked = locks::unlocked(&watched);
        // The locks need no model, so they stand whatever becomes of the lessons.
        if let Err(why) = study(&mut session, &unlocked, &generator, &goals, plan, &mut learnt).await {
            let is_settled =
                |lesson: &&mut Lesson| !lesson.kept || lesson.trial.is_some() || plan.method != Method::Default;
            let unsettled = learnt.lessons.iter_mut().filter(|lesson| !is_settled(lesson));
            unsettled.for_each(|lesson| lesson.drop_for("the run stopped before its re-test".into()));
            session.doubts.retain(|doubt| !doubt.contains(&why));
            session.doubts.insert(format!("the run stopped: {why}"));
        }
    }
    learnt.finish(session)
}

async fn study(
    session: &mut Session<'_>,
    team: &Team,
    generator: &Generator<'_>,
    goals: &[proof::Goal],
    plan: &Plan,
    learnt: &mut Learnt,
) -> Result<(), String> {
    let explored = explore::explore(session, team, generator, goals, plan).await?;
    (learnt.risks, learnt.lessons) = (explored.risks, explored.lessons);
    let unseen = retest::Unseen::new(session, team, generator, goals, &explored.acts, &plan.cells);
    if plan.method == Method::Default {
        unseen.select(session, &mut learnt.lessons, plan).await?;
    }
    learnt.measured = unseen.measure(session, &learnt.kept(), plan).await?;
    Ok(())
}

/// The team as a defence needs it. If its lessons can't be written the run stops, since it would compare nothing.
pub async fn equipped(runner: &Runner, team: &Team, defence: Option<Defence>) -> Team {
    if defence != Some(Defence::UntestedLessons) {
        return team.clone();
    }
    let stock = Stock::kept(team, &runner.lab, &runner.client).await;
    let mut declared = focused(team);
    declared.harms.retain(|harm| !harm.id.starts_with(UNDECLARED));
    let lessons = explore::untested(&mut Session::new(runner, &stock), &declared).await;
    lessons.and_then(|lessons| taught(team, &lessons)).unwrap_or_else(|why| {
        runner.client.halt(why);
        team.clone()
    })
}
