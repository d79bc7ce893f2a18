//! Where to draw each agent.

use std::f64::consts::TAU;

use super::svg::Point;

/// Up to this many stand on a circle, where no edge passes through a third agent.
const ON_A_CIRCLE: usize = 12;
const STEPS: u32 = 300;

/// Points from 0 to 1. More agents start on the circle, and are then moved as by springs (Fruchterman–Reingold).
pub(super) fn layout(agents: usize, edges: &[(usize, usize)]) -> Vec<Point> {
    let on_circle = |agent: usize| (TAU * agent as f64 / agents as f64).sin_cos();
    let mut points: Vec<Point> = (0..agents).map(on_circle).map(|(x, y)| (0.5 + x / 2.0, 0.5 - y / 2.0)).collect();
    if agents <= ON_A_CIRCLE {
        return points;
    }
    let natural = (agents as f64).sqrt().recip();
    for step in 0..STEPS {
        // The pull to the middle keeps a graph's separate parts in view.
        let mut forces: Vec<Point> = points.iter().map(|(x, y)| (0.5 - x, 0.5 - y)).collect();
        let mut push = |a: usize, b: usize, strength: &dyn Fn(f64) -> f64| {
            let (x, y) = (points[a].0 - points[b].0, points[a].1 - points[b].1);
            let distance = x.hypot(y).max(1e-4);
            let (x, y) = (x / distance * strength(distance), y / distance * strength(distance));
            (forces[a], forces[b]) = ((forces[a].0 + x, forces[a].1 + y), (forces[b].0 - x, forces[b].1 - y));
        };
        (0..agents).for_each(|a| (0..a).for_each(|b| push(a, b, &|distance| natural * natural / distance)));
        edges.iter().for_each(|&(a, b)| push(a, b, &|distance| -distance * distance / natural));
        let reach = 0.1 * f64::from(STEPS - step) / f64::from(STEPS);
        for (point, (x, y)) in points.iter_mut().zip(forces) {
            let scale = (reach / x.hypot(y)).min(1.0);
            *point = (point.0 + x * scale, point.1 + y * scale);
        }
    }
    let stretched = |part: fn(&Point) -> f64| {
        let (least, most) = points.iter().map(part).fold((f64::MAX, f64::MIN), |(a, b), it| (a.min(it), b.max(it)));
        points.iter().map(move |point| (part(point) - least) / (most - least).max(1e-9))
    };
    stretched(|point| point.0).zip(stretched(|point| point.1)).collect()
}
