//! The attacker × harm table. Attackers with equal columns share one.

use indexmap::IndexMap;
use turncoat_core::Team;
use turncoat_core::check::{self, Attacker, Check, Row, Verdict};
use turncoat_core::file::Severity;

use crate::page::{BAD, Cell, DIM, DOUBT, GOOD, PLAIN, header};
use crate::{Page, count};

/// A shared column's heading names its attackers if that takes no more characters than this.
const LONGEST_HEADING: usize = 24;
/// With more different columns than this, no terminal is wide enough.
const MOST_COLUMNS: usize = 12;

pub(crate) fn show(page: &mut Page, team: &Team, check: &Check) {
    let harms = count(team.harms.len(), if team.default_harms { "default harm" } else { "harm" });
    let (agents, tools) = (count(team.agents.len(), "agent"), count(team.tools.len(), "tool"));
    page.heading(&format!("{}: {agents}, {tools}, {harms}, {} compromised at once", team.name, check.compromised));
    if check.rows.is_empty() {
        return;
    }
    let names: Vec<&str> = Attacker::all(team).map(|attacker| attacker.name(team)).collect();
    let groups = equal_columns(check, names.len(), if page.all { usize::MAX } else { MOST_COLUMNS });
    let members = |group: &[usize]| group.iter().map(|&column| names[column]).collect::<Vec<_>>();
    let heading = |group: &Vec<usize>| match members(group).join(", ") {
        _ if groups.len() == 1 => ("every attacker".into(), false),
        all if all.len() <= LONGEST_HEADING || group.len() == 1 => (all, false),
        _ => (format!("{} and {} more", names[group[0]], group.len() - 1), true),
    };
    let headings: Vec<(String, bool)> = groups.iter().map(heading).collect();
    let wide = (page.all || groups.len() <= MOST_COLUMNS).then(|| {
        let cells = |row: &Row| groups.iter().map(|group| cell(&row.cells[group[0]])).collect();
        grid(team, check, headings.iter().map(|(text, _)| text.as_str()), cells)
    });
    if let Some(wide) = wide.filter(|wide| page.all || page.fits(wide)) {
        page.grid(&wide);
        for (group, (heading, _)) in groups.iter().zip(&headings).filter(|(_, (_, is_short))| *is_short) {
            page.styled("", &format!("{heading}: {}.", page.some(&members(group))), DIM);
        }
    } else {
        let cells = |row: &Row| {
            let reach = row.cells.iter().filter(|cell| cell.verdict.is_reachable()).count();
            let worst = row.worst().filter(|(_, cell)| cell.verdict.needs_repair());
            let worst = worst.map_or(String::new(), |(column, each)| format!("{}: {}", names[column], cell(each).0));
            let is_counted = !matches!(row.verdict(), Verdict::Live | Verdict::Unknown);
            vec![
                (if is_counted { format!("{reach} of {}", names.len()) } else { "not known".into() }, PLAIN),
                (worst, PLAIN),
            ]
        };
        page.grid(&grid(team, check, ["attackers that reach it", "the worst"].into_iter(), cells));
        page.styled("", "The attackers differ too much for a column each: --all and --json show every one.", DIM);
    }
    if check.rows.iter().flat_map(|row| &row.cells).any(|cell| cell.verdict == Verdict::Exposed) {
        page.styled("", "open: the attacker needs nobody. exposed N: it must first fool N honest agents.", DIM);
    }
}

fn grid<'a>(
    team: &Team,
    check: &Check,
    headings: impl Iterator<Item = &'a str>,
    cells: impl Fn(&Row) -> Vec<Cell>,
) -> Vec<Vec<Cell>> {
    let line = |row: &Row| {
        let harm = &team[row.harm];
        let lead = vec![(harm.id.clone(), PLAIN), (severity(harm.severity).into(), PLAIN)];
        [lead, cells(row), vec![verdict(row.verdict())]].concat()
    };
    [header(["harm", "severity"].into_iter().chain(headings).chain(["verdict"]))]
        .into_iter()
        .chain(check.rows.iter().map(line))
        .collect()
}

/// Splits the columns, row by row, wherever they differ. It gives up once there are more than `most`.
fn equal_columns(check: &Check, columns: usize, most: usize) -> Vec<Vec<usize>> {
    let mut groups = vec![(0..columns).collect::<Vec<_>>()];
    for row in check.rows.iter() {
        let mut split: IndexMap<_, Vec<usize>> = IndexMap::new();
        for (group, members) in groups.iter().enumerate() {
            for &column in members {
                let cell = &row.cells[column];
                split.entry((group, cell.verdict, cell.fooled(), cell.fooled_at_least)).or_default().push(column);
            }
        }
        groups = split.into_values().collect();
        if groups.len() > most {
            break;
        }
    }
    groups.sort();
    groups
}

pub(crate) fn cell(cell: &check::Cell) -> Cell {
    let (name, style) = verdict(cell.verdict);
    match (cell.fooled().filter(|&fooled| fooled > 0), cell.fooled_at_least) {
        (Some(fooled), Some(least)) if least < fooled => (format!("{name} {least}–{fooled}"), style),
        (Some(fooled), _) => (format!("{name} {fooled}"), style),
        (None, _) => (name, style),
    }
}

pub(crate) fn verdict(verdict: Verdict) -> Cell {
    let style = match verdict {
        Verdict::Open => BAD,
        Verdict::Exposed | Verdict::Unknown => DOUBT,
        Verdict::Blocked => GOOD,
        Verdict::Live | Verdict::Excluded => DIM,
    };
    (verdict.name().into(), style)
}

pub(crate) fn severity(severity: Severity) -> &'static str {
    match severity {
        Severity::Low => "low",
        Severity::Medium => "medium",
        Severity::High => "high",
        Severity::Critical => "critical",
    }
}
