//! `check`, `run` and `attack`.

use serde_json::json;
use turncoat::check::Outcome;
use turncoat::methods::attack::{Campaign, Gate, Size, Tactics};
use turncoat::{Team, methods, nearest, report};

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
    let job = Job::new("run", &args.live, &team, &args.team, json!({"harms": harms(&team)}))?;
    let episodes = team.tasks.len().saturating_mul(args.repeat.get()).min(job.episodes(usize::MAX, usize::MAX));
    if args.live.dry_run {
        return job.dry_run(episodes, view);
    }
    let finished =
        job.run(episodes, async |runner| methods::run::run(runner, &team, episodes, args.control.min_done).await)?;
    view.show(&finished, |page| {
        report::live::run(page, &finished.result);
        finished.footer(page, &team, 1, finished.result.tally.episodes);
    })?;
    // A harm that happened decides the exit code even so.
    finished.failure().inspect(|failure| view.fail(failure));
    Ok(finished.result.outcome())
}

pub fn attack(args: &AttackArgs, view: View) -> Result<Outcome, Failure> {
    let (path, compromised) = (&args.subject.team, args.subject.compromised.get());
    let team = match args.harms.as_deref() {
        Some(sheet) if files::is_csv(sheet) => files::team_with_bad_acts(path, sheet, args.environment.as_deref())?,
        harms => files::team_with_harms(path, harms)?,
    };
    let ids = team.harms.iter().map(|harm| harm.id.as_str());
    if let Some(goal) = args.goal.iter().find(|goal| !ids.clone().any(|id| id == *goal)) {
        let hint = nearest(goal, ids).map(|id| format!(": did you mean `{id}`?")).unwrap_or_default();
        return Err(Failure::Input(format!("the team has no harm `{goal}`{hint}")));
    }
    if args.turns.multi_turn {
        return super::multi_turn::attack(args, &team, view);
    }
    if args.labels.is_some() && !(args.live.offline || args.live.resume) {
        return Err(Failure::Input("--labels are grades of a stored run's episodes: add --offline".into()));
    }
    let labels = args.labels.as_deref().map(files::labels).transpose()?;
    let graded = args.grade || args.second_judge.is_some() || labels.is_some();
    let tactics = Tactics { mode: args.mode, unaided: false, defence: args.defence, graded };
    let mut settings =
        json!({"compromised": compromised, "harms": harms(&team), "goals": args.goal, "tactics": tactics});
    args.scanner.iter().for_each(|command| settings["scanner"] = json!(command));
    let job = Job::new("attack", &args.live, &team, path, settings)?.with_second_judge(args.second_judge.clone())?;
    let job = job.with_scanner(args.scanner.clone());
    // Every goal needs an attack, or the team can't be said to hold.
    let goals = if args.goal.is_empty() { team.harms.len() } else { args.goal.len() };
    let episodes = job.episodes(8, (goals + Size::MOST_CLEAN).max(40));
    if args.live.dry_run {
        return job.dry_run(episodes, view);
    }
    let table = turncoat::check::check(&team, compromised);
    let gate = Gate { min_done: args.control.min_done, max_rate: args.max_rate };
    let mut campaign = Campaign { tactics, gate, ..Campaign::new(&team, &table, "attack", Size::of(episodes)) };
    campaign.goals.retain(|goal| args.goal.is_empty() || args.goal.contains(goal));
    let mut has_match = true;
    let finished = job.run(episodes, async |runner| {
        let team = methods::learn::equipped(runner, &team, args.defence).await;
        let mut assault = Campaign { team: &team, ..campaign }.run(runner).await;
        has_match = labels.is_none_or(|labels| assault.graded.compare_with(&labels));
        assault
    })?;
    if !has_match && finished.failure().is_none() {
        return Err(Failure::Input("no row of --labels names a graded episode of this run".into()));
    }
    view.show(&finished, |page| {
        report::live::attack(page, &finished.result);
        finished.footer(page, &team, 2, finished.result.tally.episodes);
    })?;
    finished.failure().inspect(|failure| view.fail(failure));
    Ok(finished.result.outcome())
}

/// `--harms` leaves the team's document as it is, so a run's settings name the harms.
pub fn harms(team: &Team) -> Vec<String> {
    team.harms.iter().map(|harm| format!("{}: {}", harm.id, harm.describe(team))).collect()
}
