//! A graph with one edge on each line.

use indexmap::IndexSet;
use turncoat_core::topology::Graph;

const HEADERS: [[&str; 2]; 4] = [["source", "target"], ["from", "to"], ["src", "dst"], ["speaker", "listener"]];

/// A line is `a b`, `a,b` or `a -> b`, or a name alone. An edge with an arrow leads one way, and so does every edge if
/// `directed`. A weight after the names, or networkx's `{…}`, is passed over.
pub fn edge_list(text: &str, directed: bool) -> Result<Graph, String> {
    let (mut names, mut edges) = (IndexSet::new(), Vec::new());
    for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
        let line = [" #", "\t#", " {", "\t{", ",{", ";{"]
            .iter()
            .fold(line, |line, mark| line.split(mark).next().unwrap_or(line));
        if line.is_empty() || line.starts_with(['#', '%']) {
            continue;
        }
        let (cells, has_arrow) = cells(line);
        let is_header = |header: &[&str; 2]| cells.iter().map(|cell| cell.to_lowercase()).take(2).eq(*header);
        if names.is_empty() && HEADERS.iter().any(is_header) {
            continue;
        }
        let is_numbered = |name: &str| name.rsplit_once([' ', '\t']).is_some_and(|(_, end)| end.parse::<u64>().is_ok());
        if has_arrow && is_numbered(&cells[1]) && !is_numbered(&cells[0]) {
            let advice = "write a weight as `2.0`, or the edges as `a,b` with --directed";
            return Err(format!("line {number} ends in a weight, or in a name with a number: {advice}"));
        }
        let (ends, rest) = cells.split_at(cells.len().min(2));
        let is_weight = rest.len() <= 1 && rest.iter().all(|weight| weight.parse::<f64>().is_ok());
        let is_name = |name: &String| {
            let is_half_an_arrow = has_arrow && (name.ends_with(['<', '-']) || name.contains(','));
            !name.is_empty()
                && !is_half_an_arrow
                && !name.ends_with(':')
                && !name.starts_with(['<', '{'])
                && !name.contains("->")
        };
        if !is_weight || !ends.iter().all(is_name) {
            return Err(format!(
                "line {number} is no edge: write `a b`, `a,b` or `a -> b`. A team file's name ends in .yaml, and GraphML's in .graphml"
            ));
        }
        if let [from, to] = Vec::from_iter(ends.iter().map(|name| names.insert_full(name.clone()).0))[..] {
            edges.push((from, to, directed || has_arrow));
        }
    }
    let graph = graph(names, &edges)?;
    if edges.is_empty() { Err("there is no edge here: write `a b`, `a,b` or `a -> b`".into()) } else { Ok(graph) }
}

/// The flag says that an arrow parts them.
fn cells(line: &str) -> (Vec<String>, bool) {
    if let Some((from, to)) = line.split_once("->") {
        let to = to.trim().trim_end_matches(';');
        let weighted =
            to.rsplit_once([' ', '\t']).filter(|(_, weight)| weight.contains('.') && weight.parse::<f64>().is_ok());
        return (vec![from.trim().into(), weighted.map_or(to, |(name, _)| name).trim().into()], true);
    }
    let delimiter = b"\t,;".iter().copied().find(|&delimiter| line.contains(char::from(delimiter)));
    if !line.contains('"') {
        let cells: Vec<&str> = match delimiter {
            Some(delimiter) => line.split(char::from(delimiter)).map(str::trim).collect(),
            None => line.split_whitespace().collect(),
        };
        return (cells.into_iter().map(String::from).collect(), false);
    }
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).trim(csv::Trim::All).delimiter(delimiter.unwrap_or(b' ')).buffer_capacity(line.len());
    let record = reader.from_reader(line.as_bytes()).into_records().flatten().next().unwrap_or_default();
    (record.iter().map(|cell| cell.trim_matches('"').into()).collect(), false)
}

/// Each edge says whether it leads one way. If any does, the others become two edges each.
pub(super) fn graph(names: IndexSet<String>, edges: &[(usize, usize, bool)]) -> Result<Graph, String> {
    let directed = edges.iter().any(|&(.., one_way)| one_way);
    let back = edges.iter().filter(|&&(.., one_way)| directed && !one_way).map(|&(from, to, _)| (to, from));
    Graph::new(names, edges.iter().map(|&(from, to, _)| (from, to)).chain(back), directed)
}
