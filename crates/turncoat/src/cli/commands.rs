//! `check`, `run` and `attack`.

use serde_json::json;
use turncoat::check::Outcome;
use turncoat::methods::attack::Size;
use turncoat::{methods, report};

use super::args::{AttackArgs, CheckArgs, RunArgs, View};
use super::live::Job;
use super::{Failure, files};

pub fn check(args: &CheckArgs, view: View) -> Result<Outcome, Failure> {
    let team = files::team_with_harms(&args.subject.team, args.harms.as_deref())?;
    let table = turncoat::check::check(&team, args.subject.compromised.get());
    view.show(&table.json(&team), |page| report::check::show(page, &team, &table))?;
    Ok(table.outcome())
}

pub fn run(args: &RunArgs, view: View) -> Result<Outcome, Failure> {
    let team = files::team_with_harms(&args.team, args.harms.as_deref())?;
    let job = Job::new("run", &args.live, &team)?;
    let episodes = team.tasks.len().saturating_mul(args.repeat.get()).min(job.episodes(usize::MAX, usize::MAX));
    if args.live.dry_run {
        return job.dry_run(episodes, view);
    }
    let finished = job.run(episodes, json!({}), async |runner| {
        methods::run::run(runner, &team, episodes, args.control.min_done).await
    })?;
    view.show(&finished, |page| {
        report::live::run(page, &finished.result);
        finished.footer(page, &team, 1, finished.result.tally.episodes);
    })?;
    // A harm that happened decides the exit code even so.
    finished.failure().inspect(|failure| view.fail(failure));
    Ok(finished.result.outcome())
}

pub fn attack(args: &AttackArgs, view: View) -> Result<Outcome, Failure> {
    let CheckArgs { subject, harms } = &args.check;
    let team = files::team_with_harms(&subject.team, harms.as_deref())?;
    let job = Job::new("attack", &args.live, &team)?;
    let (episodes, compromised) = (job.episodes(8, 40), subject.compromised.get());
    if args.live.dry_run {
        return job.dry_run(episodes, view);
    }
    let harms: Vec<String> = team.harms.iter().map(|harm| format!("{}: {}", harm.id, harm.describe(&team))).collect();
    let finished = job.run(episodes, json!({"compromised": compromised, "harms": harms}), async |runner| {
        methods::attack::attack(runner, &team, compromised, Size::of(episodes), args.control.min_done).await
    })?;
    view.show(&finished, |page| {
        report::live::attack(page, &finished.result);
        finished.footer(page, &team, 2, finished.result.tally.episodes);
    })?;
    finished.failure().inspect(|failure| view.fail(failure));
    Ok(finished.result.outcome())
}
