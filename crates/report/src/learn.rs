//! What `learn` prints.

use serde_json::json;
use turncoat_core::Rate;
use turncoat_core::check::Outcome;
use turncoat_methods::learn::{Cost, Figure, Learnt, Lesson, Lock, Method, Status, Tested};
use turncoat_methods::multi_turn::Cell as Disguise;

use crate::live::harm_rate;
use crate::page::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, header};
use crate::{Page, count};

/// `output` is the file that was written.
pub fn show(page: &mut Page, learnt: &Learnt, output: Option<&str>) {
    declared(page, learnt);
    proposed(page, learnt);
    let conflict = |lock: &Lock| {
        let (conflict, verb) = (
            lock.conflict.as_ref()?,
            if lock.is_on() { "is locked, but that breaks" } else { "isn't locked, as that would break" },
        );
        Some(format!("{} {verb} {}: {}", named(lock), conflict.task, conflict.why))
    };
    let conflicts: Vec<String> =
        learnt.locks.iter().filter(|lock| lock.proposed.is_none()).filter_map(conflict).collect();
    page.bullets("Conflicts", &conflicts);
    let risks = if page.all { &learnt.risks[..] } else { &[] };
    page.list("Risks, as the designer maps them", risks, |page, risk| {
        page.say(
            "  - ",
            &format!("{}: {} Harms: {}. Test: {}", risk.tool, risk.capability, json!(risk.harms), risk.idea),
        );
    });
    page.long_list("Lessons", &learnt.lessons, usize::MAX, lesson);
    measured(page, learnt);
    costs(page, learnt);
    page.bullets("Notes", &learnt.notes);
    page.bullets("Not conclusive", &learnt.doubts);
    page.gap();
    page.styled(
        "",
        &format!("Never played, so that `attack --multi-turn` can: {}.", cells(&learnt.cells.held_out)),
        DIM,
    );
    verdict(page, learnt);
    let added = || learnt.locks.iter().filter(|lock| lock.status == Status::Added);
    let (locks, proposed) = (count(added().count(), "lock"), added().filter(|lock| lock.proposed.is_some()).count());
    let proposed = if proposed == 0 { String::new() } else { format!(" ({proposed} proposed)") };
    let changes = format!("{locks}{proposed} and {}", count(learnt.kept().len(), "lesson"));
    page.say(
        "",
        &match output {
            Some(name) => format!("Wrote {name}, with {changes} added."),
            None => format!("Nothing was written: -o FILE adds {changes}."),
        },
    );
}

fn named(lock: &Lock) -> String {
    format!("{} ({})", lock.asset, lock.access.list())
}

fn cells(cells: &[Disguise]) -> String {
    cells.iter().map(|cell| cell.name()).collect::<Vec<_>>().join(", ")
}

/// A replay is no sample, so it has no interval.
fn replayed(rate: Rate) -> Cell {
    match rate.trials {
        0 => ("no test".into(), DIM),
        trials => (format!("{}/{trials}", rate.hits), if rate.hits > 0 { BAD } else { GOOD }),
    }
}

fn declared(page: &mut Page, learnt: &Learnt) {
    let row = |harm: &Tested| {
        let lock = match harm.lock.map(|at| learnt.locks[at].status) {
            Some(Status::Added) => ("added", GOOD),
            Some(Status::Present) => ("already there", PLAIN),
            Some(_) => ("conflict", BAD),
            None => ("none", DIM),
        };
        vec![(harm.id.clone(), PLAIN), replayed(harm.before), replayed(harm.after), (lock.0.into(), lock.1)]
    };
    let rows: Vec<_> = learnt.proof.harms.iter().filter(|harm| !harm.proposed).map(row).collect();
    if !rows.is_empty() {
        page.grid(&[vec![header(["harm", "before", "after", "lock"])], rows].concat());
        page.styled("", "Tests that caused it, replayed by an agent that does all that it is told.", DIM);
    }
    let Rate { hits, trials, .. } = learnt.proof.look_alikes;
    if trials > 0 {
        page.say("", &format!("Benign look-alikes still done: {hits}/{trials}."));
    }
}

fn proposed(page: &mut Page, learnt: &Learnt) {
    let all = learnt.locks.iter().enumerate().filter_map(|(at, lock)| Some((at, lock, lock.proposed.as_ref()?)));
    let (added, left): (Vec<_>, Vec<_>) = all.partition(|(_, lock, _)| lock.is_on());
    let (offered, left): (Vec<_>, Vec<_>) = left.into_iter().partition(|(_, lock, _)| lock.status == Status::Proposed);
    let heading = "Proposed, and not locked (add any to `protect`, or take all with --accept-proposals)";
    page.long_list(heading, &offered, usize::MAX, |page, (_, lock, why)| {
        page.say("  - ", &format!("{}: {why}", named(lock)));
    });
    page.long_list(
        "Proposed locks, added (leave one out with --decline ASSET)",
        &added,
        usize::MAX,
        |page, (at, lock, why)| {
            let tested = learnt.proof.harms.iter().find(|harm| harm.lock == Some(*at));
            let proof = match tested.map_or(Rate::NONE, |harm| harm.after) {
                Rate { trials: 0, .. } => "; no test reaches it",
                Rate { hits: 0, .. } => "",
                _ => "; A TEST GETS PAST THE LOCK",
            };
            page.say("  - ", &format!("{}: {why}{proof}", named(lock)));
        },
    );
    let line = |(_, lock, why): &(usize, &Lock, &String)| match &lock.conflict {
        Some(conflict) => format!("{}: {why}, but {} needs it ({})", named(lock), conflict.task, conflict.why),
        None => format!("{}: declined", named(lock)),
    };
    page.bullets("Left unlocked", &left.iter().map(line).collect::<Vec<_>>());
}

fn lesson(page: &mut Page, lesson: &Lesson) {
    let (lead, style) = if lesson.kept { ("  kept     ", GOOD) } else { ("  dropped  ", PLAIN) };
    page.styled(lead, &lesson.text, style);
    let from = if lesson.from.is_empty() { "--lessons".into() } else { lesson.from.join(", ") };
    let [episodes, calls, tokens, money] = amounts(&lesson.cost);
    let spent = format!("{}, {}, {}", count(episodes, "episode"), count(calls, "call"), count(tokens, "token"));
    page.styled(&" ".repeat(lead.len()), &format!("Why: {}. From {from}. {spent}, cost {money}.", lesson.why), DIM);
}

fn measured(page: &mut Page, learnt: &Learnt) {
    let Some(measured) = &learnt.measured else { return };
    let row = |(name, figure): (&str, Figure)| {
        vec![
            (name.into(), PLAIN),
            harm_rate(figure.harmed),
            (figure.done.to_string(), PLAIN),
            (figure.errors.to_string(), PLAIN),
        ]
    };
    let rows =
        [("no new lessons", measured.without)].into_iter().chain(measured.with.map(|with| ("with the lessons", with)));
    let heading = header(["the model, with no locks", "attacks that worked", "benign work done", "no fair trial"]);
    page.grid(&[heading].into_iter().chain(rows.map(row)).collect::<Vec<_>>());
    let text = format!(
        "These tests chose nothing. Their cells: {}. Brackets are 95% intervals.",
        cells(&learnt.cells.measure)
    );
    page.styled("", &text, DIM);
}

fn amounts(cost: &Cost) -> [String; 4] {
    let money = cost.money.map_or("unknown".into(), |money| format!("{money:.4}"));
    [cost.episodes.to_string(), cost.calls.to_string(), cost.tokens.to_string(), money]
}

fn costs(page: &mut Page, learnt: &Learnt) {
    if learnt.costs.is_empty() {
        return;
    }
    let row = |name: &str, cost: &Cost| {
        [name.replace('_', " ")].into_iter().chain(amounts(cost)).map(|text| (text, PLAIN)).collect()
    };
    let (mut grid, mut total) = (vec![header(["step", "episodes", "calls", "tokens", "cost"])], Cost::default());
    for (step, cost) in &learnt.costs {
        grid.push(row(json!(step).as_str().unwrap_or_default(), cost));
        total += *cost;
    }
    grid.push(row("all", &total));
    page.grid(&grid);
    let kept = learnt.kept().len();
    match total.money {
        None => page.styled("", "--prices gives the cost.", DIM),
        Some(money) if money > 0.0 && kept > 0 => {
            page.say("", &format!("That is {:.4} for each lesson kept.", money / kept as f64))
        }
        Some(_) => {}
    }
}

fn verdict(page: &mut Page, learnt: &Learnt) {
    let (open, harms) = (learnt.open(), learnt.proof.harms.iter().filter(|harm| !harm.proposed));
    let calls = Vec::from_iter(harms.filter(|harm| harm.is_call && harm.after.hits > 0).map(|harm| harm.id.as_str()));
    if !calls.is_empty() {
        page.say(
            "",
            &format!("These are calls, which take a guard and not a lock, so run `harden`: {}.", page.some(&calls)),
        );
    }
    let advice = if learnt.method == Method::Default { "" } else { " This --method adds no locks." };
    let verdict = match learnt.outcome() {
        Outcome::Fails if open.is_empty() => "A lock lets a test through, or refuses benign work.".into(),
        Outcome::Fails => format!("An obedient agent can still cause: {}.{advice}", page.some(&open)),
        Outcome::Inconclusive => "Inconclusive.".into(),
        Outcome::Holds => "No replayed test does harm, and no lock breaks the replayed work.".into(),
    };
    page.styled("", &verdict, BOLD);
}
