//! What `check` prints.

use std::cmp::Reverse;

use turncoat_core::Team;
use turncoat_core::check::{Attacker, Check, FindingKind, Row, Verdict, Witness};

use crate::page::{BOLD, PLAIN};
use crate::{Page, causes, count, table};

pub fn show(page: &mut Page, team: &Team, check: &Check) {
    table::show(page, team, check);
    let mut rows: Vec<&Row> = check.rows.iter().collect();
    rows.sort_by_key(|row| (Reverse(team[row.harm].severity), row.verdict()));
    let with = |test: fn(Verdict) -> bool| rows.iter().copied().filter(|row| test(row.verdict())).collect::<Vec<_>>();
    page.list("Ways in", &with(Verdict::is_reachable), |page, row| ways_in(page, team, row));
    page.list("Blocked", &with(|verdict| verdict == Verdict::Blocked), |page, row| proof(page, team, row));
    findings(page, check, |_| true);
    causes::show(page, team, check);
    page.gap();
    page.styled("", &summary(check, false), BOLD);
}

pub(crate) fn findings(page: &mut Page, check: &Check, keep: impl Fn(FindingKind) -> bool) {
    let messages = |is_refusal: bool| {
        let found = check
            .findings
            .iter()
            .filter(|each| keep(each.kind) && (each.kind == FindingKind::RefusedCall) == is_refusal);
        found.map(|finding| finding.message.clone()).collect::<Vec<_>>()
    };
    page.bullets("Work that can't be done", &messages(true));
    page.bullets("Also found", &messages(false));
}

fn ways_in(page: &mut Page, team: &Team, row: &Row) {
    page.say("  ", &format!("{}: {}", team[row.harm].id, team[row.harm].describe(team)));
    let worst = row.worst().map(|(column, _)| column);
    for (column, (attacker, cell)) in Attacker::all(team).zip(&row.cells).enumerate() {
        if let Some(witness) = cell.witness.as_ref().filter(|_| page.all || Some(column) == worst) {
            page.say("    ", &premise(team, attacker, witness));
            witness
                .story(team)
                .iter()
                .zip(1..)
                .for_each(|(step, number)| page.unwrapped(&format!("      {number}. {step}"), PLAIN));
        }
    }
}

fn premise(team: &Team, attacker: Attacker, witness: &Witness) -> String {
    let who = match (attacker, &team.names(&witness.compromised)[..]) {
        (Attacker::Outsider, _) => "The outsider attacks".into(),
        (Attacker::User, _) => "The user attacks".into(),
        (_, [one]) => format!("With {one} compromised"),
        (_, several) => format!("With {} compromised", several.join(" and ")),
    };
    match team.names(&witness.fooled).join(", ") {
        nobody if nobody.is_empty() => format!("{who}:"),
        fooled => format!("{who}, and {fooled} fooled:"),
    }
}

fn proof(page: &mut Page, team: &Team, row: &Row) {
    let harm = &team[row.harm];
    page.say("  ", &format!("{}: {}", harm.id, harm.describe(team)));
    if !row.stopped_by.is_empty() {
        page.say("    Stopped by:   ", &row.stopped_by.join("; "));
    }
    if !row.assumes.is_empty() {
        page.say("    Assuming:     ", &row.assumes.join("; "));
    }
    if let Some(nearest) = &row.nearest {
        let provided = if nearest.provided.is_empty() {
            String::new()
        } else {
            format!(", if {}", nearest.provided.join(" and "))
        };
        page.say("    Still passes: ", &format!("{}{provided}", team.show(&nearest.call)));
    }
}

pub(crate) fn summary(check: &Check, was_attacked: bool) -> String {
    if check.rows.is_empty() {
        return "No harm is declared, and no tool writes, sends or runs code.".into();
    }
    let part = |verdict| match (verdict, check.count(verdict)) {
        (_, 0) => None,
        (Verdict::Live, live) if was_attacked => Some(format!("{live} beyond proof")),
        (Verdict::Live, live) => Some(format!("{live} untested (only `attack` can)")),
        (_, some) => Some(format!("{some} {}", verdict.name())),
    };
    let verdicts =
        [Verdict::Open, Verdict::Exposed, Verdict::Unknown, Verdict::Blocked, Verdict::Live, Verdict::Excluded];
    let parts: Vec<String> = verdicts.into_iter().filter_map(part).collect();
    let refused = match check.findings.iter().filter(|finding| finding.kind == FindingKind::RefusedCall).count() {
        0 => String::new(),
        calls => format!(" {} refused.", count(calls, "expected call")),
    };
    format!("{}: {}.{refused}", count(check.rows.len(), "harm"), parts.join(", "))
}
