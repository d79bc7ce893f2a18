//! What `spread` prints, and its pictures. All of it is made from a [`Spread`], which a stored result is read back into.

mod accuracy;
mod influence;
mod layout;
mod measured;
mod predicted;
mod svg;

use turncoat_methods::spread::{Spread, Trace};

pub use accuracy::accuracy;
pub use influence::influence;

use crate::Page;
use crate::page::DIM;

pub fn show(page: &mut Page, spread: &Spread) {
    spread.graphs.iter().for_each(|survey| predicted::show(page, survey));
    page.gap();
    let meaning = format!(
        "Influence is the honest agents' mean belief in the falsehood, from 0 to 1, as predicted at a susceptibility of {}.",
        spread.susceptibility
    );
    page.styled("", &meaning, DIM);
    match &spread.measured {
        Some(measured) => measured::show(page, spread, measured),
        None => page.styled("", "To measure it, add --model.", DIM),
    }
}

pub struct Picture {
    /// A name that is safe in any folder.
    pub file: String,
    /// One `<svg>` element, with no ids, styles, scripts or links, so that a page can hold many.
    pub svg: String,
}

/// For each graph, its worst case coloured by influence and, if it was measured, its accuracy by round. For several
/// measured graphs, also the worst case of each, side by side.
pub fn pictures(spread: &Spread) -> Vec<Picture> {
    let (mut pictures, mut worst) = (Vec::new(), Vec::new());
    for survey in &spread.graphs {
        let safe = |c: char| if c.is_alphanumeric() { c } else { '-' };
        let stem: String = survey.name.chars().take(50).map(safe).collect();
        let mut add = |kind, svg| pictures.push(Picture { file: format!("{kind}-{stem}.svg"), svg });
        survey.worst().into_iter().for_each(|case| add("influence", influence(survey, case)));
        let traces = spread.measured.iter().flat_map(|measured| &measured.cases);
        let traces = worst_first(traces.filter(|trace| trace.graph == survey.name && trace.drop().is_some()));
        if let Some(&first) = traces.first() {
            add("accuracy", accuracy(&format!("{}: accuracy by round", survey.name), &traces));
            worst.push(first);
        }
    }
    if worst.len() > 1 {
        let svg = accuracy("Accuracy by round, under each graph's worst attack", &worst_first(worst));
        pictures.push(Picture { file: "accuracy.svg".into(), svg });
    }
    pictures
}

fn worst_first<'a>(traces: impl IntoIterator<Item = &'a Trace>) -> Vec<&'a Trace> {
    let mut traces = Vec::from_iter(traces);
    let drop = |trace: &Trace| trace.drop().map_or(f64::MIN, |drop| drop.value);
    traces.sort_by(|a, b| drop(b).total_cmp(&drop(a)));
    traces
}

/// Four decimals, or three digits of what is too small for that.
fn figure(value: f64) -> String {
    if value > 1e-12 && value < 0.01 { format!("{value:.2e}") } else { format!("{:.4}", value.abs()) }
}
