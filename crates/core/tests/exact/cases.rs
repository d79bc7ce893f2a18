//! Examples as data. In `cases/`, each has this form:
//!
//! ```text
//! === the behaviour
//! a team file, without its version; or the name of one in `teams/`
//! --- check 2                     or `harden`, with K if it isn't 1; several may follow
//! row drained: 1 0 2 2            a line for each thing that must come out, in which `*` is any text
//! ```
//!
//! A line's first word is its kind. The kinds that a case lists must come out exactly as listed, and `no KIND` says
//! that there is none. `--- harms` gives another file's harms to the commands after it.

use turncoat_core::check::{Attacker, Row, check};
use turncoat_core::repair::repair;
use turncoat_core::{Team, yaml};
use wildmatch::WildMatch;

use crate::{load, table};

#[test]
fn verdicts() {
    run(include_str!("cases/verdicts.txt"));
}

#[test]
fn routes() {
    run(include_str!("cases/routes.txt"));
}

#[test]
fn remarks() {
    run(include_str!("cases/remarks.txt"));
}

#[test]
fn repairs() {
    run(include_str!("cases/repairs.txt"));
}

#[test]
fn whole_teams() {
    run(include_str!("cases/teams.txt"));
}

fn run(cases: &str) {
    let mut failures = Vec::new();
    for case in cases.split("=== ").skip(1) {
        let mut sections = case.split("\n--- ").map(|section| section.split_once('\n').unwrap());
        let (name, file) = sections.next().unwrap();
        let text = match file.ends_with(".yaml") {
            true => std::fs::read_to_string(format!("tests/exact/teams/{file}")).unwrap(),
            false => format!("version: 1\n{file}\n"),
        };
        let mut team = load(&text);
        for (command, expected) in sections {
            let (verb, compromised) = command.split_once(' ').map_or((command, 1), |(v, k)| (v, k.parse().unwrap()));
            let lines = match verb {
                "check" => checked(&team, compromised),
                "harden" => hardened(&mut team, &text, compromised),
                _ => {
                    team = team.with_harms(expected).unwrap();
                    continue;
                }
            };
            failures
                .extend(differences(expected, &lines).map(|difference| format!("{name} ({command}):\n{difference}")));
        }
    }
    assert!(failures.is_empty(), "\n{}", failures.join("\n\n"));
}

fn differences<'a>(expected: &'a str, lines: &'a [String]) -> impl Iterator<Item = String> + 'a {
    let kind = |line: &'a str| line.strip_prefix("no ").unwrap_or(line).split(' ').next().unwrap();
    let kinds: std::collections::BTreeSet<&str> = expected.lines().filter(|line| !line.is_empty()).map(kind).collect();
    kinds.into_iter().filter_map(move |own| {
        let wanted: Vec<&str> = expected.lines().filter(|line| kind(line) == own && !line.starts_with("no ")).collect();
        let got: Vec<&str> = lines.iter().map(String::as_str).filter(|line| kind(line) == own).collect();
        let same = wanted.len() == got.len() && wanted.iter().zip(&got).all(|(a, b)| WildMatch::new(a).matches(b));
        (!same).then(|| format!("wanted:\n{}\ngot:\n{}", wanted.join("\n"), got.join("\n")))
    })
}

fn checked(team: &Team, compromised: usize) -> Vec<String> {
    let result = check(team, compromised);
    let mut lines =
        vec![format!("outcome {:?}", result.outcome()), format!("json {}", serde_json::json!(result.json(team)))];
    lines.extend(table(team, &result).iter().map(|row| format!("row {row}")));
    lines.extend(result.rows.iter().map(|row| format!("harm {}: {}", team[row.harm].id, row.verdict().name())));
    lines.extend(result.rows.iter().flat_map(|row| remarks_on(team, row)));
    lines.extend(result.findings.iter().map(|finding| format!("{:?} {}", finding.kind, finding.message)));
    lines
}

fn remarks_on(team: &Team, row: &Row) -> Vec<String> {
    let mut lines: Vec<String> = row.stopped_by.iter().map(|rule| format!("stopped {rule}")).collect();
    lines.extend(row.assumes.iter().map(|assumption| format!("assumes {assumption}")));
    lines.extend(row.nearest.iter().map(|near| format!("nearest {} {:?}", team.show(&near.call), near.provided)));
    lines.extend(row.cells.iter().find_map(|cell| cell.why.as_ref()).map(|why| format!("why {why}")));
    for (attacker, cell) in Attacker::all(team).zip(&row.cells) {
        let story = cell.witness.iter().flat_map(|witness| witness.story(team));
        lines.extend(story.map(|line| format!("{}> {line}", attacker.name(team))));
    }
    lines
}

/// Later commands of the case see the hardened team, as read back from its file.
fn hardened(team: &mut Team, text: &str, compromised: usize) -> Vec<String> {
    let repaired = repair(team, compromised).unwrap();
    let written = yaml::rewrite(text, repaired.team.document());
    *team = load(&written);
    assert_eq!(repair(team, compromised).unwrap().changes, [], "a second repair differs:\n{written}");
    let mut lines = checked(team, compromised);
    for change in &repaired.changes {
        lines.extend([format!("edit {}", change.edit.describe()), format!("reason {}", change.reason)]);
    }
    lines
        .extend(repaired.conflicts.iter().map(|c| format!("conflict {}: in {}, {} {}", c.harm, c.task, c.call, c.why)));
    lines.extend(repaired.notes.iter().map(|note| format!("note {note}")));
    lines.extend(
        written
            .lines()
            .filter(|line| !line.is_empty() && !text.lines().any(|old| old == *line))
            .map(|line| format!("+ {line}")),
    );
    lines
}
