//! `harden`: the exact repair is written first, so it stands whatever becomes of the live stage.

use serde::Serialize;
use serde_json::json;
use turncoat::check::{Check, Outcome, check};
use turncoat::methods::design::Method;
use turncoat::methods::harden::{Live, Plan};
use turncoat::repair::{Conflict, repair};
use turncoat::report::count;
use turncoat::report::harden::{self as report, Checked};
use turncoat::{Change, Team, methods, yaml};

use super::args::{HardenArgs, View};
use super::init::back::Back;
use super::live::{Finished, Job};
use super::{Failure, files};

const LOCAL_EPISODES: usize = 16;
/// A tenth of what the MaMa paper spends.
const HOSTED_EPISODES: usize = 87;

const FIRST_LOOK: &str =
    "This is a first look. For firm figures, raise --max-episodes and use the model that you ship.";

#[derive(Serialize)]
struct Json<'a, Table> {
    /// Null on a dry run.
    output: Option<&'a str>,
    before: Table,
    after: Table,
    changes: &'a [Change],
    conflicts: &'a [Conflict],
    notes: &'a [String],
    live: Option<&'a Finished<Live>>,
    error: Option<&'a str>,
    /// How to enforce an imported team in its project.
    enforce: Option<&'a Back>,
}

/// A design as its file will have it.
struct Design {
    text: String,
    team: Team,
    table: Check,
}

pub fn harden(args: &HardenArgs, view: View) -> Result<Outcome, Failure> {
    let (input, compromised) = (&args.subject.team, args.subject.compromised.get());
    let (team, text) = files::team(input)?;
    args.back.validate(&team, &text, [input, &args.output])?;
    files::check_move(&team, input, &args.output)?;
    if args.live.max_episodes.is_some_and(|most| most.get() < Plan::SMALLEST) {
        let least = Plan::SMALLEST;
        return Err(Failure::Input(format!(
            "`harden` needs --max-episodes {least} or more, to measure before and after"
        )));
    }
    let original = Design { table: check(&team, compromised), team, text };
    let repair = repair(&original.team, compromised).map_err(Failure::Run)?;
    let method = args.method.unwrap_or_default();
    // The run is stored under the repaired team, so it can be resumed after the repair has replaced the team file.
    let settings = json!({"compromised": compromised, "method": method});
    let job =
        args.live.model.as_ref().map(|_| Job::new("harden", &args.live, &repair.team, input, settings)).transpose()?;
    let plan = |job: &Job| {
        let hosted = if method == Method::Default { HOSTED_EPISODES } else { Plan::PAPER };
        Plan { method, pick: args.pick, ..Plan::of(job.episodes(LOCAL_EPISODES, hosted)) }
    };
    if let Some(job) = job.as_ref().filter(|_| args.live.dry_run) {
        return job.dry_run(plan(job).episodes(), view);
    }
    let (old_name, new_name) = (input.display().to_string(), args.output.display().to_string());
    let save = |team: &Team| {
        let design = original.rewritten(team, compromised);
        if !args.live.dry_run {
            files::write(&args.output, &design.text, input)?;
        }
        Ok::<_, Failure>(design)
    };
    let (mut design, mut changes) = (save(&repair.team)?, repair.changes.clone());
    let wrote = |changes: &[Change]| {
        let verb = if args.live.dry_run { "Would write" } else { "Wrote" };
        format!("{verb} {new_name}, with {}.", count(changes.len(), "change"))
    };
    view.text(|page| {
        report::table(page, original.checked());
        report::diff(page, (&old_name, &original.text), (&new_name, &design.text));
        page.gap();
        if args.live.model.is_some() {
            page.say("", &wrote(&changes));
            page.gap();
        }
    })?;

    let live_stage = |job: Job| {
        let plan = plan(&job);
        job.run(plan.episodes(), async |runner| {
            methods::harden::harden(runner, &original.team, &repair.team, compromised, plan).await
        })
    };
    let (live, failure) = match job.map(live_stage) {
        None => (None, None),
        Some(Err(failure)) => (None, Some(failure)),
        Some(Ok(finished)) => {
            let is_bad_pick = finished.result.search.as_ref().zip(args.pick).is_some_and(|(all, n)| !all.offers(n));
            let kind = if is_bad_pick { Failure::Input } else { Failure::Run };
            let failure = finished.failure().or_else(|| finished.result.failure.clone().map(kind));
            (Some(finished), failure)
        }
    };
    let result = live.as_ref().map(|live| &live.result).filter(|_| failure.is_none());
    if let Some((result, search)) = result.and_then(|result| Some((result, result.search.as_ref()?))) {
        if result.team.document() != repair.team.document() {
            design = save(&result.team)?;
        }
        changes.retain(|_| method == Method::Default);
        changes.extend_from_slice(search.changes());
    }
    let back = args.back.lead(&design.team, &design.text, &args.output, args.live.dry_run)?;
    let json = Json {
        enforce: back.as_ref(),
        output: (!args.live.dry_run).then_some(&new_name),
        before: original.table.json(&original.team),
        after: design.table.json(&design.team),
        changes: &changes,
        conflicts: &repair.conflicts,
        notes: &repair.notes,
        live: live.as_ref(),
        error: failure.as_ref().map(Failure::message),
    };
    view.show(&json, |page| {
        report::result(page, original.checked(), design.checked(), &repair, &changes, result);
        page.say("", &wrote(&changes));
        if let Some(live) = live.as_ref().filter(|_| failure.is_none()) {
            if args.live.model.as_ref().is_some_and(|model| model.is_local()) {
                page.say("", FIRST_LOOK);
            }
            live.footer(page, &design.team, 3, live.result.episodes());
        }
    })?;
    back.iter().try_for_each(|back| back.show(view))?;
    let advice = format!("The live stage failed, but {new_name} holds the exact repair, which needs no model.");
    failure.map_or(Ok(design.table.outcome()), |failure| Err(failure.and(&advice)))
}

impl Design {
    /// This file, edited to hold `team`.
    fn rewritten(&self, team: &Team, compromised: usize) -> Self {
        Self { text: yaml::rewrite(&self.text, team.document()), team: team.clone(), table: check(team, compromised) }
    }

    fn checked(&self) -> Checked<'_> {
        Checked(&self.team, &self.table)
    }
}
