//! The honest agents' accuracy, round by round.

use turncoat_methods::spread::{Round, Trace};

use super::svg::{FAINT, INK, Point, Svg, shortened};

/// Most people with a colour-vision deficiency can tell them apart.
const COLOURS: [&str; 9] =
    ["#cc6677", "#332288", "#ddaa33", "#117733", "#88ccee", "#882255", "#44aa99", "#999933", "#aa4499"];
const LEFT: f64 = 60.0;
const RIGHT: f64 = 480.0;
const TOP: f64 = 55.0;
const BOTTOM: f64 = 345.0;

/// A line for each of the first nine traces. The first also has its interval, and its run with no attacker.
pub fn accuracy(title: &str, traces: &[&Trace]) -> String {
    let mut svg = Svg::new(title, BOTTOM + 55.0);
    let rounds = traces.iter().map(|trace| trace.rounds.len()).max().unwrap_or(0).max(2);
    let at = |round: usize, share: f64| {
        (LEFT + (RIGHT - LEFT) * round as f64 / (rounds - 1) as f64, BOTTOM - (BOTTOM - TOP) * share)
    };
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        svg.line(&[at(0, share), at(rounds - 1, share)], "#e0e0e0", 1.0, false);
        svg.text((LEFT - 8.0, at(0, share).1 + 4.0), "end", INK, &format!("{}%", share * 100.0));
    }
    for round in (0..rounds).step_by(rounds.div_ceil(12)) {
        svg.text((at(round, 0.0).0, BOTTOM + 18.0), "middle", INK, &(round + 1).to_string());
    }
    svg.text(((LEFT + RIGHT) / 2.0, BOTTOM + 38.0), "middle", INK, "round");
    let curve = |trace: &Trace, share: fn(&Round) -> Option<f64>| -> Vec<Point> {
        trace.rounds.iter().enumerate().filter_map(|(round, each)| Some(at(round, share(each)?))).collect()
    };
    let key = |svg: &mut Svg, row: usize, colour, text: &str| {
        let y = TOP + 20.0 * row as f64;
        svg.line(&[(RIGHT + 20.0, y), (RIGHT + 42.0, y)], colour, 2.0, colour == FAINT);
        svg.text((RIGHT + 48.0, y + 4.0), "start", INK, &shortened(text, 30));
    };
    let Some(first) = traces.first() else { return svg.finish() };
    let (low, high) = (curve(first, |round| round.mja?.low), curve(first, |round| round.mja?.high));
    svg.area(&Vec::from_iter(low.into_iter().chain(high.into_iter().rev())), COLOURS[0], 0.15);
    let is_one_graph = traces.iter().all(|trace| trace.graph == first.graph);
    for (row, (trace, colour)) in traces.iter().zip(COLOURS).enumerate() {
        let points = curve(trace, |round| Some(round.mja?.value));
        svg.line(&points, colour, 2.0, false);
        points
            .iter()
            .for_each(|(x, y)| svg.add(format_args!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="3" fill="{colour}"/>"#)));
        let graph = if is_one_graph { "attacked" } else { &trace.graph };
        key(&mut svg, row, colour, &format!("{graph} by {}", trace.attackers.join(", ")));
    }
    let shown = traces.len().min(COLOURS.len());
    svg.line(&curve(first, |round| Some(round.control?.value)), FAINT, 2.0, true);
    key(&mut svg, shown, FAINT, "the first, with no attacker");
    let more = (traces.len() > shown).then(|| format!("{} milder ones are left out", traces.len() - shown));
    for (row, note) in (shown + 1..).zip(["Shaded: the first's 95% interval".into()].into_iter().chain(more)) {
        svg.text((RIGHT + 20.0, TOP + 20.0 * row as f64 + 10.0), "start", INK, &note);
    }
    svg.finish()
}
