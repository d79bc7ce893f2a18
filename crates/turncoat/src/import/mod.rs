//! Reads files that other tools and people write.

mod agent_risk;
mod bad_acts;
mod edge_list;
mod examples;
mod experience;
mod graphml;
mod labels;
pub mod project;
mod questions;

pub use agent_risk::{RiskTask, agent_risk};
pub use bad_acts::bad_acts;
pub use edge_list::edge_list;
pub use examples::{Content, Example, examples};
pub use experience::{experience, to_experience};
pub use graphml::graphml;
pub use labels::labels;
pub use questions::{questions_in_csv, questions_in_json};

/// Each row's line, and its cells in the order of `columns`, whose names may have any case. A column that isn't there
/// is an error if it is among the first `required`, and otherwise blank.
fn rows<const N: usize>(text: &str, columns: [&str; N], required: usize) -> Result<Vec<(u64, [String; N])>, String> {
    // The reader counts a line that ends in CRLF only once it is into the next.
    let text = text.replace("\r\n", "\n");
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
    let header = reader.headers().map_err(|error| error.to_string())?;
    let places = columns.map(|name| header.iter().position(|own| own.eq_ignore_ascii_case(name)));
    if let Some((name, _)) = columns.iter().zip(places).take(required).find(|(_, place)| place.is_none()) {
        return Err(format!("the first line names no column `{name}`; columns must be parted by commas"));
    }
    let filled = reader.records().filter(|record| !record.as_ref().is_ok_and(|cells| cells.iter().all(str::is_empty)));
    let row = |record: csv::StringRecord| {
        let cell = |place: Option<usize>| place.and_then(|place| record.get(place)).unwrap_or_default().to_owned();
        (record.position().map_or(0, csv::Position::line), places.map(cell))
    };
    filled.map(|record| record.map(row).map_err(|error| error.to_string())).collect()
}
