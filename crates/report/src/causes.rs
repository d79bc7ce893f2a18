//! The rows that have no proof, grouped by what lets them through, with the cause to fix first on top.

use std::cmp::Reverse;

use indexmap::IndexMap;
use turncoat_core::Team;
use turncoat_core::check::{Check, Row, Verdict};

use crate::Page;

pub(crate) fn show(page: &mut Page, team: &Team, check: &Check) {
    let rows: Vec<&Row> = check.rows.iter().filter(|row| row.verdict().needs_repair()).collect();
    // A way round the guard leaves no row blocked, and no guard helps until it is closed.
    let escapes = if rows.is_empty() || check.count(Verdict::Blocked) > 0 { Vec::new() } else { escapes(team) };
    let mut groups: IndexMap<String, Vec<&Row>> = IndexMap::new();
    for &row in &rows {
        groups.entry(cause(team, row, !escapes.is_empty())).or_default().push(row);
    }
    groups.shift_remove("");
    let weight = |rows: &[&Row]| {
        let mut each: Vec<_> = rows.iter().map(|row| (team[row.harm].severity, Reverse(row.verdict()))).collect();
        each.sort_by_key(|&key| Reverse(key));
        Reverse(each)
    };
    groups.sort_by_cached_key(|_, rows| weight(rows));
    let explained = groups.iter().map(|(cause, rows)| {
        let ids: Vec<&str> = rows.iter().map(|row| team[row.harm].id.as_str()).collect();
        format!("{cause}: {}", page.some(&ids))
    });
    let lines: Vec<_> = escapes.into_iter().chain(explained).zip(1..).collect();
    page.list("What to fix, the worst first", &lines, |page, (line, number)| page.say(&format!("  {number}. "), line));
}

fn escapes(team: &Team) -> Vec<String> {
    let explains = "can go round any guard, which explains every row";
    let needs_operator = |&guard: &_| {
        let guard: &turncoat_core::guard::Guard = &team[guard];
        !guard.observe
            && guard.agents.is_none()
            && guard.approval.as_ref().is_some_and(|rule| rule.operator && rule.need > rule.agents.len())
    };
    let shells = team
        .tools
        .iter()
        .filter(|tool| tool.escapes() && !tool.holders.is_empty() && !tool.guards.iter().any(needs_operator));
    let shells = shells.map(|tool| {
        format!(
            "{} {explains}. Run it in a sandbox and mark it `sandboxed`, or have the operator approve it.",
            tool.name
        )
    });
    let unknown = team.agents.iter().filter(|agent| agent.unknown_tools);
    shells.chain(unknown.map(|agent| format!("{}'s unknown tools {explains}. List them.", agent.name))).collect()
}

/// Empty if the way round the guard is all there is to say.
fn cause(team: &Team, row: &Row, has_escape: bool) -> String {
    let why = row.worst().and_then(|(_, cell)| cell.why.as_deref());
    match (why, team[row.harm].call()) {
        (Some(why), _) if has_escape && why.contains("round any guard") => String::new(),
        (Some(why), _) => format!("undecided, as {why}"),
        (None, None) => String::new(),
        (None, Some(harm)) => {
            let tool = &team[harm.tool];
            match tool.guards.iter().any(|&guard| !team[guard].observe) {
                true => format!("the guards on {} allow too much", tool.name),
                false => format!("{} has no guard", tool.name),
            }
        }
    }
}
