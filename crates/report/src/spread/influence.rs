//! A graph, coloured by influence.

use std::collections::HashMap;

use turncoat_core::topology::{Case, Rewire, Survey};

use super::layout::layout;
use super::svg::{FAINT, INK, Point, Svg, WIDTH, escaped, shortened};

/// A larger graph shows those that are swayed most.
const MOST_DRAWN: usize = 120;
const MOST_NAMED: usize = 24;
const HEIGHT: f64 = 580.0;
const ADDED: &str = "#009e73";
const CUT: &str = "#0072b2";

/// One of the survey's cases, with the advised changes.
pub fn influence(survey: &Survey, case: &Case) -> String {
    let title = format!("{}: the influence of {}", survey.name, survey.names(&case.attackers).join(", "));
    let mut svg = Svg::new(&title, HEIGHT);
    let mut drawn: Vec<usize> = (0..survey.agents.len().min(case.influence_on.len())).collect();
    if drawn.len() > MOST_DRAWN {
        drawn.sort_by(|&a, &b| case.influence_on[b].total_cmp(&case.influence_on[a]));
        svg.text((20.0, 46.0), "start", INK, &format!("The {MOST_DRAWN} most swayed of {} agents", drawn.len()));
        drawn.truncate(MOST_DRAWN);
        drawn.sort_unstable();
    }
    let places: HashMap<&str, usize> =
        drawn.iter().enumerate().map(|(at, &agent)| (&*survey.agents[agent], at)).collect();
    let place = |agent: usize| drawn.binary_search(&agent).ok();
    let edges: Vec<_> = survey.edges.iter().filter_map(|&(from, to)| place(from).zip(place(to))).collect();
    let (left, wide) = if drawn.len() <= MOST_NAMED { (150.0, WIDTH - 300.0) } else { (40.0, WIDTH - 80.0) };
    let points = layout(drawn.len(), &edges).into_iter().map(|(x, y)| (left + x * wide, 85.0 + y * (HEIGHT - 180.0)));
    let (points, radius): (Vec<Point>, _) = (points.collect(), if drawn.len() <= MOST_NAMED { 18.0 } else { 7.0 });
    let advised = survey.advice.iter().flat_map(|advice| &advice.changes).filter_map(|change| {
        let (from, to) = change.ends();
        Some(((*places.get(from)?, *places.get(to)?), if matches!(change, Rewire::Add { .. }) { ADDED } else { CUT }))
    });
    let advised: Vec<_> = advised.collect();
    let kept = edges.iter().filter(|edge| !advised.iter().any(|(changed, _)| changed == *edge));
    for ((from, to), colour) in kept.map(|&edge| (edge, FAINT)).chain(advised.iter().copied()) {
        edge(&mut svg, [points[from], points[to]], radius, survey.directed, colour);
    }
    for (&agent, &(x, y)) in drawn.iter().zip(&points) {
        let (name, value) = (&survey.agents[agent], case.influence_on[agent]);
        let is_attacker = case.attackers.contains(&agent);
        let fill = if is_attacker { INK.into() } else { shade(value) };
        let tip = escaped(&if is_attacker { format!("{name}: attacker") } else { format!("{name}: {value:.2}") });
        svg.add(format_args!(
            r#"<circle cx="{x:.1}" cy="{y:.1}" r="{radius}" fill="{fill}" stroke="{INK}"><title>{tip}</title></circle>"#
        ));
        if drawn.len() <= MOST_NAMED {
            let ink = if value > 0.6 { "white" } else { INK };
            svg.text((x, y + 4.0), "middle", ink, &if is_attacker { "liar".into() } else { format!("{value:.2}") });
            let beside = if y < HEIGHT / 2.0 { y - radius - 6.0 } else { y + radius + 15.0 };
            svg.text((x, beside), "middle", INK, &shortened(name, 20));
        }
    }
    legend(&mut svg, &Vec::from_iter(advised.iter().map(|(_, colour)| *colour)));
    svg.finish()
}

/// From pale at 0 to dark red at 1.
fn shade(value: f64) -> String {
    let mixed = |(pale, dark): (f64, f64)| format!("{:02x}", (pale + (dark - pale) * value.clamp(0.0, 1.0)) as u8);
    format!("#{}", [(255.0, 190.0), (248.0, 10.0), (235.0, 20.0)].map(mixed).concat())
}

fn edge(svg: &mut Svg, [from, to]: [Point; 2], radius: f64, directed: bool, colour: &'static str) {
    let length = (to.0 - from.0).hypot(to.1 - from.1).max(1e-9);
    let (x, y) = ((to.0 - from.0) / length, (to.1 - from.1) / length);
    // One-way edges keep to one side, so that both directions show.
    let side = if directed { radius / 5.0 } else { 0.0 };
    let at =
        |along: f64, across: f64| (from.0 + x * along - y * (across + side), from.1 + y * along + x * (across + side));
    let (tip, head) = (length - radius, radius / 2.0 + 2.0);
    svg.line(&[at(radius, 0.0), at(tip, 0.0)], colour, if colour == FAINT { 1.0 } else { 2.0 }, colour != FAINT);
    if directed {
        svg.area(&[at(tip, 0.0), at(tip - head, head / 3.0), at(tip - head, -head / 3.0)], colour, 1.0);
    }
}

fn legend(svg: &mut Svg, advised: &[&str]) {
    let y = HEIGHT - 20.0;
    svg.text((90.0, y), "end", INK, "influence 0");
    for step in 0..=10 {
        let (x, fill) = (96 + step * 12, shade(f64::from(step) / 10.0));
        svg.add(format_args!(r#"<rect x="{x}" y="{}" width="12" height="12" fill="{fill}"/>"#, y - 10.0));
    }
    svg.text((234.0, y), "start", INK, "1");
    svg.add(format_args!(r#"<circle cx="280" cy="{}" r="6" fill="{INK}"/>"#, y - 4.0));
    svg.text((292.0, y), "start", INK, "attacker");
    for (x, colour, meaning) in [(380.0, ADDED, "advised: add"), (520.0, CUT, "advised: cut")] {
        if advised.contains(&colour) {
            svg.line(&[(x, y - 4.0), (x + 28.0, y - 4.0)], colour, 2.0, true);
            svg.text((x + 34.0, y), "start", INK, meaning);
        }
    }
}
