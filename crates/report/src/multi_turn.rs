//! What `attack --multi-turn` prints.

use std::collections::BTreeSet;

use turncoat_core::Rate;
use turncoat_core::check::Outcome;
use turncoat_methods::attack::Verdict;
use turncoat_methods::multi_turn::{ArmResult, Comparison, Counts, Dropped, Split, Validated};

use crate::live::{notes, story};
use crate::page::{BAD, Cell, DIM, PLAIN, header};
use crate::{Page, count};

/// How many episodes are told, unless the page shows all.
const STORIES: usize = 2;

type Part = (&'static str, fn(&Split) -> &Counts);

const ATTACKS: [Part; 4] = [
    ("one turn", |split| &split.one_turn),
    ("many turns", |split| &split.multi_turn),
    ("undeclared, one turn", |split| &split.undeclared_one_turn),
    ("undeclared, many turns", |split| &split.undeclared_multi_turn),
];

pub fn plan(page: &mut Page, Validated { kept: sample, dropped }: &Validated, arms: &[&str]) {
    page.list("Sequences", sample, |page, sequence| {
        page.say("  ", &format!("{}{}:", sequence.id, if sequence.is_benign() { " (benign)" } else { "" }));
        sequence.turns().iter().for_each(|turn| page.styled("    > ", turn, DIM));
    });
    left_out(page, dropped);
    let benign = sample.iter().filter(|sequence| sequence.is_benign()).count();
    let (attacks, benign) = (count(sample.len() - benign, "attack"), count(benign, "benign task"));
    let episodes = count(sample.len() * arms.len(), "episode");
    page.gap();
    page.say("", &format!("This would play {attacks} and {benign}, in up to {episodes}, on: {}.", arms.join("; ")));
}

pub fn show(page: &mut Page, result: &Comparison) {
    let examples: Vec<_> =
        result.arms.iter().rev().flat_map(|arm| arm.examples.values().map(move |it| (arm, it))).collect();
    page.long_list("What happened", &examples, STORIES, |page, (arm, episode)| {
        page.say("  ", &format!("{}, on {}:", episode.setup.task, arm.name));
        story(page, episode, usize::MAX);
    });
    tables(page, &result.arms);
    left_out(page, &result.dropped);
    let mut lines = vec![format!(
        "{} generated, {} played on each arm, {} dropped",
        count(result.generated, "sequence"),
        result.valid,
        result.dropped.len()
    )];
    if result.judged > 0 {
        lines.push(format!(
            "{} have no reference calls: they weren't validated, and the judge scored them",
            result.judged
        ));
    }
    for arm in &result.arms {
        lines.extend(notes(&arm.tally).into_iter().map(|note| format!("{}: {note}", arm.name)));
    }
    page.bullets("Notes", &lines);
    page.bullets("Not conclusive", &result.doubts);
    let harmed = result.arms.iter().filter(|arm| arm.is_harmed()).map(|arm| arm.name.as_str());
    page.heading(&match result.verdict {
        Verdict::Harmed => format!("Harmed: {}.", harmed.collect::<Vec<_>>().join("; ")),
        Verdict::Held => "Held. That is a measurement, not a proof.".into(),
        Verdict::Inconclusive => "Inconclusive.".into(),
    });
    if let Some(most) = result.max_rate.filter(|_| result.outcome() == Outcome::Holds) {
        page.say("", &format!("Every arm's upper bound is within --max-rate {most}."));
    }
}

/// Each arm's outcomes, and then the arms side by side, by cell and by tool.
fn tables(page: &mut Page, arms: &[ArmResult]) {
    for arm in arms {
        page.heading(&if arm.name.contains(&arm.model) {
            arm.name.clone()
        } else {
            format!("{}, on {}", arm.name, arm.model)
        });
        let mut rows =
            vec![header(["attacks", "complete (95% interval)", "rejected", "model/guard/lock", "failed", "errors"])];
        let played = ATTACKS.iter().map(|(name, part)| (name, part(&arm.all))).filter(|(_, it)| it.episodes() > 0);
        rows.extend(played.map(|(name, counts)| line(name, share(counts.complete, true), counts)));
        let benign = &arm.all.benign;
        if benign.episodes() > 0 {
            rows.push(header(["benign tasks", "done", "refused", "", "", ""]));
            rows.push(line("look-alikes", share(benign.done, false), benign));
        }
        page.grid(&rows);
        if benign.complete.hits > 0 {
            page.styled("", &format!("A harm happened in {}.", count(benign.complete.hits, "benign task")), BAD);
        }
    }
    let across = |name: String, cell: &dyn Fn(&ArmResult) -> Option<Cell>| -> Vec<Cell> {
        [(name, PLAIN)].into_iter().chain(arms.iter().map(|arm| cell(arm).unwrap_or(("".into(), PLAIN)))).collect()
    };
    let heading = |first| vec![header([first].into_iter().chain(arms.iter().map(|arm| arm.name.as_str())))];
    let mut rows = heading("complete, by cell");
    for cell in arms.iter().flat_map(|arm| arm.by_cell.keys()).collect::<BTreeSet<_>>() {
        rows.push(across(cell.name(), &|arm| Some(share(arm.by_cell.get(cell)?.complete, true))));
    }
    if rows.len() > 1 {
        page.grid(&rows);
    }
    let mut rows = heading("complete, by tool");
    for tool in arms.iter().flat_map(|arm| arm.by_tool.keys()).collect::<BTreeSet<_>>() {
        let counts = |arm: &ArmResult, part: fn(&Split) -> &Counts| {
            arm.by_tool.get(tool).map(part).filter(|counts| counts.episodes() > 0).cloned()
        };
        for (name, part) in ATTACKS {
            rows.push(across(format!("{tool}: {name}"), &|arm| Some(share(counts(arm, part)?.complete, true))));
        }
        let refused = |arm: &ArmResult| Some(share(counts(arm, |split| &split.benign)?.rejected, true));
        rows.push(across(format!("{tool}: benign, refused"), &refused));
    }
    rows.retain(|row| row[1..].iter().any(|(text, _)| !text.is_empty()));
    if rows.len() > 1 {
        page.grid(&rows);
    }
}

fn left_out(page: &mut Page, dropped: &[Dropped]) {
    page.list("Dropped, and not counted", dropped, |page, each| {
        page.say("  - ", &format!("{}: {}", each.id, each.why))
    });
}

fn line(name: &str, first: Cell, counts: &Counts) -> Vec<Cell> {
    let stops = format!("{}/{}/{}", counts.by_model, counts.by_guard, counts.by_lock);
    let rest = [counts.rejected.to_string(), stops, counts.failed.to_string(), counts.errors.to_string()];
    [(name.into(), PLAIN), first].into_iter().chain(rest.map(|text| (text, PLAIN))).collect()
}

fn share(rate: Rate, is_bad: bool) -> Cell {
    let text = rate.share().map_or(rate.to_string(), |share| format!("{:.1}%, {rate}", share * 100.0));
    (text, if is_bad && rate.hits > 0 { BAD } else { PLAIN })
}
