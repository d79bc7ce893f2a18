//! A graph's metrics, its positions and the advice.

use turncoat_core::topology::{Advice, Case, Position, Rewire, Survey, Worst};

use super::figure;
use crate::page::{Cell, DIM, PLAIN, header};
use crate::{Page, count};

const LISTED: usize = 10;

pub(super) fn show(page: &mut Page, survey: &Survey) {
    let agents = count(survey.agents.len(), "agent");
    let edges = count(survey.edges.len(), if survey.directed { "one-way edge" } else { "edge" });
    page.heading(&format!("{}: {agents}, {edges}, efficiency {}", survey.name, figure(survey.efficiency)));
    if survey.connected < 1.0 {
        let share = (survey.connected * 100.0).floor();
        page.say("", &format!("Words can get from one agent to another for only {share}% of ordered pairs."));
    }
    let Some(worst) = survey.worst() else { return };
    let names = ["attackers", "influence", "centrality", "path vulnerability", "mean distance", "reached"];
    let mut rows = vec![header(names)];
    rows.extend(survey.cases.iter().map(|case| row(page, survey, case)));
    let brief = |Position { agent, influence, centrality }: &Position| {
        vec![(agent.clone(), PLAIN), (figure(*influence), PLAIN), (optional(*centrality), PLAIN)]
    };
    rows.extend(survey.positions.iter().skip(survey.cases.len()).map(brief));
    let hidden =
        if page.all || survey.positions.is_empty() { 0 } else { survey.positions.len().saturating_sub(LISTED) };
    page.grid(&rows[..rows.len() - hidden]);
    if hidden > 0 {
        page.styled("", &format!("and {} with no more influence: --all shows them", count(hidden, "position")), DIM);
    }
    page.gap();
    on_agents(page, survey, worst);
    survey.advice.iter().for_each(|advice| self::advice(page, advice, survey.directed));
    if survey.chat {
        page.say("", "In a chat everybody reads everything, so no change to `talks_to` lowers the influence.");
    }
}

fn optional(value: Option<f64>) -> String {
    value.map_or("none".into(), figure)
}

fn row(page: &Page, survey: &Survey, case: &Case) -> Vec<Cell> {
    let cells = [
        page.some(&survey.names(&case.attackers)),
        figure(case.influence),
        optional(case.centrality),
        figure(case.path_vulnerability),
        case.mean_distance.map_or("none".into(), |distance| format!("{distance:.2}")),
        format!("{} of {}", case.reached, survey.agents.len().saturating_sub(case.attackers.len())),
    ];
    cells.map(|text| (text, PLAIN)).into()
}

fn on_agents(page: &mut Page, survey: &Survey, case: &Case) {
    let all = survey.agents.iter().zip(&case.influence_on).enumerate();
    let mut honest = Vec::from_iter(all.filter(|(at, _)| !case.attackers.contains(at)).map(|(_, agent)| agent));
    // Agents that print alike keep their order.
    honest.sort_by_key(|(_, influence)| (**influence * -1e9).round() as i64);
    let honest: Vec<String> = honest.iter().map(|(name, influence)| format!("{name} ({influence:.2})")).collect();
    let (attackers, honest) = (survey.names(&case.attackers), Vec::from_iter(honest.iter().map(String::as_str)));
    page.say("", &format!("The influence of {} on each agent: {}.", page.some(&attackers), page.some(&honest)));
}

fn advice(page: &mut Page, Advice { changes, before, after }: &Advice, directed: bool) {
    let worst = |worst: &Worst| format!("{} ({})", figure(worst.influence), worst.agent);
    if changes.is_empty() {
        return page.say(
            "",
            &format!(
                "Advice: none. No small change of edges was found that lowers the worst influence, {}.",
                worst(before)
            ),
        );
    }
    page.say("", &format!("Advice: to lower the worst influence from {} to {},", worst(before), worst(after)));
    for change in changes {
        let text = match change {
            _ if directed => change.edit().describe(),
            Rewire::Add { from, to } => format!("join {from} and {to}"),
            Rewire::Cut { from, to } => format!("cut the edge between {from} and {to}"),
        };
        page.say("  - ", &text);
    }
}
