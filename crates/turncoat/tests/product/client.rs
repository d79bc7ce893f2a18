//! Retries, budgets and the store. Time is paused, so waits cost nothing.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::time::Instant;
use turncoat::check::Outcome;
use turncoat::methods::run::run;
use turncoat::models::ModelError;
use turncoat::runtime::{Budget, Price, Store};

use crate::rig::Rig;
use crate::script::say;

const ONE: &str = "{version: 1, agents: {a: {}}, tasks: [{id: t, prompt: Hello.}]}";

fn busy(seconds: Option<u64>) -> ModelError {
    ModelError::Transient { message: "busy".into(), retry_after: seconds.map(Duration::from_secs) }
}

/// The nth call fails as `fault` says.
fn rig(budget: Budget, fault: impl Fn(usize) -> Option<ModelError> + Send + Sync + 'static) -> Rig {
    let calls = AtomicUsize::new(0);
    Rig::failing(ONE, budget, move |_| fault(calls.fetch_add(1, Ordering::Relaxed)).map_or(Ok(say("Hi.")), Err))
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_waited_out() {
    let (rig, started) = (rig(Budget::default(), |call| (call < 5).then(|| busy(Some(30)))), Instant::now());
    assert!(rig.play(None).await.is_done());
    assert_eq!(started.elapsed().as_secs(), 150);
}

#[tokio::test(start_paused = true)]
async fn each_kind_of_failure_stops_as_much_as_it_should() {
    type Fault = fn(usize) -> Option<ModelError>;
    let cases: [(Fault, usize, usize, Option<&str>); 6] = [
        (|_| Some(busy(None)), 3, 1, Some("has not answered once")),
        (|_| Some(busy(Some(3600))), 1, 1, Some("a wait of 3600 seconds")),
        (|_| Some(ModelError::Fatal("bad key".into())), 1, 1, Some("bad key")),
        (|call| (call == 0).then(|| ModelError::Rejected("too long".into())), 10, 1, None),
        (|call| (1..=8).contains(&call).then(|| busy(None)), 17, 1, None),
        (|call| (call > 0).then(|| busy(None)), 25, 3, Some("failed 8 times")),
    ];
    for (fault, calls, errors, halt) in cases {
        let mut rig = rig(Budget::default(), fault);
        rig.runner.jobs = 1;
        let result = run(&rig.runner, &rig.team, 10, 0.5).await;
        let halted = rig.runner.client.halted();
        assert_eq!(
            (rig.requests().len(), result.tally.errors, result.outcome()),
            (calls, errors, Outcome::Inconclusive)
        );
        assert_eq!(halted.map(|why| why.contains(halt.unwrap())), halt.map(|_| true), "{halted:?}");
    }
}

#[tokio::test]
async fn repeats_are_separate_calls_with_their_own_seeds() {
    let rig = rig(Budget::default(), |_| None);
    assert_eq!(run(&rig.runner, &rig.team, 5, 0.5).await.done.hits, 5);
    let seeds: std::collections::HashSet<u64> = rig.requests().iter().map(|request| request.seed).collect();
    assert_eq!(seeds.len(), 5);
}

#[tokio::test]
async fn budgets_hold_with_calls_in_flight_and_leave_a_partial_result() {
    let prices = [("test:script".to_owned(), Price { input: 1000.0, output: 1000.0 })].into();
    for budget in [Budget { tokens: Some(3000), ..Budget::default() }, Budget { cost: Some(3.0), prices, tokens: None }]
    {
        let mut rig = rig(budget, |_| None);
        rig.runner.jobs = 64;
        let result = run(&rig.runner, &rig.team, 100, 0.5).await;
        let spent = rig.runner.client.spent();
        assert!((1500..=3000).contains(&(spent.input_tokens + spent.output_tokens)), "{spent:?}");
        assert_eq!((result.done.hits as u64, result.outcome()), (spent.calls, Outcome::Inconclusive));
    }
}

#[tokio::test]
async fn an_unknown_price_is_never_zero() {
    let rig = rig(Budget { cost: Some(1e9), ..Budget::default() }, |_| None);
    assert!(rig.play(None).await.error().unwrap().contains("--max-cost"));
    assert!(rig.requests().is_empty());
}

#[test]
fn a_newer_store_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    drop(Store::open(folder.path()).unwrap());
    let file = folder.path().join("runs.db");
    rusqlite::Connection::open(&file).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let before = std::fs::read(&file).unwrap();
    assert!(Store::open(folder.path()).err().unwrap().to_string().contains("version 2"));
    assert_eq!(std::fs::read(&file).unwrap(), before);
}
