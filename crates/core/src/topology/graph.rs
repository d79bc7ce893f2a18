//! Agents by number, and edges along which words travel.

use std::sync::Arc;

use indexmap::IndexSet;

#[derive(Debug, Clone)]
pub struct Graph {
    names: Arc<IndexSet<String>>,
    directed: bool,
    listeners: Rows,
    speakers: Rows,
}

/// Each agent's neighbours in ascending order, all in one list.
#[derive(Debug, Clone, PartialEq)]
struct Rows {
    starts: Vec<u32>,
    items: Vec<u32>,
}

impl Rows {
    fn new(agents: usize, mut edges: Vec<(u32, u32)>) -> Self {
        edges.sort_unstable();
        edges.dedup();
        let mut starts = vec![0; agents + 1];
        edges.iter().for_each(|&(from, _)| starts[from as usize + 1] += 1);
        (0..agents).for_each(|agent| starts[agent + 1] += starts[agent]);
        Self { starts, items: edges.into_iter().map(|(_, to)| to).collect() }
    }

    #[inline]
    fn of(&self, agent: usize) -> &[u32] {
        &self.items[self.starts[agent] as usize..self.starts[agent + 1] as usize]
    }
}

impl Graph {
    pub const MOST_AGENTS: usize = 30_000;
    /// Of agents times one-way edges, which the time grows with.
    pub const MOST_WORK: usize = 3_000_000_000;

    /// An edge leads from a speaker to a listener, and back too unless `directed`. Loops and repeats are dropped.
    pub fn new(
        names: IndexSet<String>,
        edges: impl IntoIterator<Item = (usize, usize)>,
        directed: bool,
    ) -> Result<Self, String> {
        let agents = names.len();
        Self::allow(agents)?;
        let most = Self::MOST_WORK / agents / if directed { 1 } else { 2 };
        let edges: Vec<_> = edges.into_iter().take(most + 1).collect();
        if edges.len() > most {
            return Err(format!("a graph of {agents} agents can have at most {most} edges"));
        } else if let Some((from, to)) = edges.iter().find(|(from, to)| *from.max(to) >= agents) {
            return Err(format!("the edge from {from} to {to} leaves a graph of {agents} agents"));
        }
        Ok(Self::build(Arc::new(names), edges, directed))
    }

    pub(super) fn allow(agents: usize) -> Result<(), String> {
        let fits = (2..=Self::MOST_AGENTS).contains(&agents);
        fits.then_some(()).ok_or_else(|| format!("a graph has from 2 to {} agents, not {agents}", Self::MOST_AGENTS))
    }

    fn build(names: Arc<IndexSet<String>>, edges: impl IntoIterator<Item = (usize, usize)>, directed: bool) -> Self {
        let forth: Vec<_> = edges.into_iter().filter(|(a, b)| a != b).map(|(a, b)| (a as u32, b as u32)).collect();
        let back: Vec<_> = forth.iter().map(|&(a, b)| (b, a)).collect();
        let (listeners, speakers) = if directed {
            (Rows::new(names.len(), forth), Rows::new(names.len(), back))
        } else {
            let both = Rows::new(names.len(), [forth, back].concat());
            (both.clone(), both)
        };
        Self { names, directed, listeners, speakers }
    }

    /// The graph with each of these edges cut if it is there, and added if not. Edges are as [`Self::edges`] gives them.
    pub(super) fn toggled(&self, changed: &[(usize, usize)]) -> Self {
        let kept = self.edges().filter(|edge| !changed.contains(edge));
        let added = changed.iter().copied().filter(|&(from, to)| !self.has_edge(from, to));
        Self::build(self.names.clone(), kept.chain(added), self.directed)
    }

    pub fn agents(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, agent: usize) -> &str {
        &self.names[agent]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.names.iter().map(String::as_str)
    }

    pub fn agent(&self, name: &str) -> Option<usize> {
        self.names.get_index_of(name)
    }

    pub fn is_directed(&self) -> bool {
        self.directed
    }

    /// Those who hear `agent`.
    #[inline]
    pub fn listeners(&self, agent: usize) -> &[u32] {
        self.listeners.of(agent)
    }

    /// Those whom `agent` hears.
    #[inline]
    pub fn speakers(&self, agent: usize) -> &[u32] {
        self.speakers.of(agent)
    }

    pub fn has_edge(&self, from: usize, to: usize) -> bool {
        self.listeners(from).binary_search(&(to as u32)).is_ok()
    }

    /// A two-way edge of an undirected graph comes once, from the lower number.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let from = |from| self.listeners(from).iter().map(move |&to| (from, to as usize));
        (0..self.agents()).flat_map(from).filter(|(from, to)| self.directed || from < to)
    }

    pub(super) fn is_symmetric(&self) -> bool {
        self.listeners == self.speakers
    }

    /// The steps in one pass over the graph.
    pub(super) fn size(&self) -> usize {
        self.agents() + self.listeners.items.len()
    }

    /// How many edges each agent is from the nearest of `sources`, if it can be reached.
    pub fn distances(&self, sources: &[usize]) -> Vec<Option<u32>> {
        let mut distances = vec![None; self.agents()];
        sources.iter().for_each(|&source| distances[source] = Some(0));
        let (mut queue, mut at) = (sources.to_vec(), 0);
        while let Some(&agent) = queue.get(at) {
            let further = distances[agent].map(|distance| distance + 1);
            for &next in self.listeners(agent) {
                if distances[next as usize].is_none() {
                    distances[next as usize] = further;
                    queue.push(next as usize);
                }
            }
            at += 1;
        }
        distances
    }
}
