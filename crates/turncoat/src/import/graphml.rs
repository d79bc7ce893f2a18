//! A graph in GraphML. Nodes are named by their ids, nested graphs are flattened, and data is passed over.

use indexmap::IndexSet;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use turncoat_core::topology::Graph;

#[derive(Default)]
struct Found {
    /// For each open element, whether edges within it lead one way unless they say otherwise.
    open: Vec<bool>,
    graphs: usize,
    names: IndexSet<String>,
    /// An edge may come before its nodes.
    edges: Vec<([String; 2], bool)>,
}

pub fn graphml(text: &str) -> Result<Graph, String> {
    let text = text.trim_start_matches('\u{feff}');
    let (mut reader, mut found) = (Reader::from_str(text), Found::default());
    reader.config_mut().expand_empty_elements = true;
    found.read(&mut reader).map_err(|why| {
        let read = text.bytes().take(reader.buffer_position() as usize);
        format!("line {}: {why}", read.filter(|&byte| byte == b'\n').count() + 1)
    })?;
    let node =
        |id: &String| found.names.get_index_of(id).ok_or_else(|| format!("an edge names `{id}`, which is no node"));
    let edges = found.edges.iter().map(|([from, to], one_way)| Ok((node(from)?, node(to)?, *one_way)));
    let edges = edges.collect::<Result<Vec<_>, String>>()?;
    super::edge_list::graph(found.names, &edges)
}

impl Found {
    fn read(&mut self, reader: &mut Reader<&[u8]>) -> Result<(), String> {
        loop {
            match reader.read_event().map_err(|error| error.to_string())? {
                // An editor's own markup may use the same names.
                Event::Start(element) if element.local_name().as_ref() == b"data" => {
                    reader.read_to_end(element.name()).map_err(|error| error.to_string())?;
                }
                Event::Start(element) => self.enter(&element)?,
                Event::End(_) => drop(self.open.pop()),
                Event::Eof if !self.open.is_empty() => return Err("the file ends too soon".into()),
                Event::Eof if self.graphs == 0 => return Err("there is no <graph> here".into()),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }

    fn enter(&mut self, element: &BytesStart) -> Result<(), String> {
        let attribute = |name: &str| -> Result<Option<String>, String> {
            let found = element.try_get_attribute(name).map_err(|error| error.to_string())?;
            found.map(|found| found.unescape_value().map(String::from).map_err(|error| error.to_string())).transpose()
        };
        let required = |name: &str| attribute(name)?.ok_or_else(|| format!("`{name}` is missing"));
        let is_one_way = |name: &str, usual: bool| match attribute(name)?.as_deref() {
            None => Ok(usual),
            Some("directed" | "true" | "1") => Ok(true),
            Some("undirected" | "false" | "0") => Ok(false),
            Some(other) => Err(format!("`{name}` can't be `{other}`")),
        };
        let mut one_way = self.open.last().copied().unwrap_or_default();
        match element.local_name().as_ref() {
            b"graph" if self.graphs > 0 && self.open.len() <= 1 => return Err("a file may hold only one graph".into()),
            b"graph" => (self.graphs, one_way) = (self.graphs + 1, is_one_way("edgedefault", one_way)?),
            b"node" => {
                if let Some(id) = self.names.replace(required("id")?) {
                    return Err(format!("two nodes have the id `{id}`"));
                }
            }
            b"edge" => self.edges.push(([required("source")?, required("target")?], is_one_way("directed", one_way)?)),
            b"hyperedge" => return Err("hyperedges can't be read: write an edge for each pair".into()),
            _ => {}
        }
        self.open.push(one_way);
        Ok(())
    }
}
