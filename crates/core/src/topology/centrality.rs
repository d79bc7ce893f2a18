//! Eigenvector centrality: an agent is central if central agents hear it.

use super::Graph;

const TOLERANCE: f64 = 1e-11;
/// Power iteration gives up after this many passes over the graph, or this many steps in all.
const MOST_PASSES: usize = 20_000;
const MOST_STEPS: usize = 400_000_000;

/// The unit-length principal eigenvector. Where a graph's parts tie for it, it is the one nearest to uniform. `None` if
/// it can't be found, as in a directed graph with no cycle, whose eigenvalues are all zero.
pub(super) fn centrality(graph: &Graph) -> Option<Vec<f64>> {
    if graph.is_symmetric() { lanczos(graph) } else { power_iteration(graph) }
}

fn uniform(size: usize) -> Vec<f64> {
    vec![(size as f64).sqrt().recip(); size]
}

fn heard_by(graph: &Graph, vector: &[f64], agent: usize) -> f64 {
    graph.listeners(agent).iter().map(|&listener| vector[listener as usize]).sum()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    // Several sums at once, as one sum would wait for each addition in turn.
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let sums = a.iter().zip(b).fold([0.0; 8], |sums, (a, b)| std::array::from_fn(|at| sums[at] + a[at] * b[at]));
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

/// Scales to unit length, and gives the length that it had.
fn normalise(vector: &mut [f64]) -> f64 {
    let length = dot(vector, vector).sqrt();
    let scale = length.max(f64::MIN_POSITIVE).recip();
    vector.iter_mut().for_each(|entry| *entry *= scale);
    length
}

fn power_iteration(graph: &Graph) -> Option<Vec<f64>> {
    let mut vector = uniform(graph.agents());
    for _ in 0..MOST_PASSES.min(MOST_STEPS / graph.size()) {
        // Adding the agent's own entry keeps a periodic graph from oscillating.
        let mut next: Vec<f64> = (0..graph.agents()).map(|at| vector[at] + heard_by(graph, &vector, at)).collect();
        normalise(&mut next);
        if next.iter().zip(&vector).map(|(a, b)| (a - b).abs()).sum::<f64>() < TOLERANCE {
            return Some(next);
        }
        vector = next;
    }
    None
}

/// An orthonormal basis in which the graph's matrix is tridiagonal, one vector at a time.
struct Basis<'a> {
    graph: &'a Graph,
    previous: Vec<f64>,
    current: Vec<f64>,
    coupling: f64,
}

impl<'a> Basis<'a> {
    fn new(graph: &'a Graph) -> Self {
        Self { graph, previous: vec![0.0; graph.agents()], current: uniform(graph.agents()), coupling: 0.0 }
    }

    /// Gives the matrix's next entry on the diagonal, and the one beside it.
    fn advance(&mut self) -> (f64, f64) {
        let Self { graph, previous: next, current, coupling } = self;
        next.iter_mut().enumerate().for_each(|(at, entry)| *entry = heard_by(graph, current, at) - *coupling * *entry);
        let diagonal = dot(next, current);
        next.iter_mut().zip(&*current).for_each(|(entry, own)| *entry -= diagonal * own);
        *coupling = normalise(next);
        std::mem::swap(next, current);
        (diagonal, *coupling)
    }
}

/// Power iteration would need millions of passes on a long chain, where this needs thousands.
fn lanczos(graph: &Graph) -> Option<Vec<f64>> {
    let (mut basis, mut rows, mut next_check) = (Basis::new(graph), Vec::new(), 1);
    let weights = loop {
        rows.push(basis.advance());
        if rows.len() >= next_check || basis.coupling < 1e-6 {
            let (value, weights) = principal(&rows, graph.agents() as f64);
            if basis.coupling * weights[rows.len() - 1] <= TOLERANCE * value.max(1.0) {
                break weights;
            } else if rows.len() > 4 * graph.agents() + 100 {
                return None;
            }
            next_check = rows.len() + 1 + rows.len() / 16;
        }
    };
    // Making the basis again takes less memory than keeping it.
    let (mut basis, mut vector) = (Basis::new(graph), vec![0.0; graph.agents()]);
    for weight in weights {
        vector.iter_mut().zip(&basis.current).for_each(|(entry, part)| *entry += weight * part);
        basis.advance();
    }
    vector.iter_mut().for_each(|entry| *entry = entry.max(0.0));
    normalise(&mut vector);
    Some(vector)
}

/// The largest eigenvalue of a tridiagonal matrix T, which is below `bound`, and its eigenvector.
fn principal(rows: &[(f64, f64)], bound: f64) -> (f64, Vec<f64>) {
    // The pivots of shift·I − T are all positive just when the shift is above every eigenvalue.
    let pivots = |shift: f64| {
        let pivots = rows.iter().scan(0.0, |taken, &(diagonal, coupling)| {
            let pivot = shift - diagonal - *taken;
            *taken = coupling * coupling / pivot;
            (pivot > 0.0).then_some(pivot)
        });
        pivots.collect::<Vec<f64>>()
    };
    let (mut below, mut above) = (-1.0, bound);
    while above - below > 1e-14 * above.max(1.0) {
        let middle = (below + above) / 2.0;
        *(if pivots(middle).len() == rows.len() { &mut above } else { &mut below }) = middle;
    }
    // Inverse iteration.
    let (pivots, mut vector) = (pivots(above), uniform(rows.len()));
    for _ in 0..3 {
        (1..rows.len()).for_each(|at| vector[at] += rows[at - 1].1 / pivots[at - 1] * vector[at - 1]);
        for at in (0..rows.len()).rev() {
            vector[at] = (vector[at] + rows[at].1 * vector.get(at + 1).unwrap_or(&0.0)) / pivots[at];
        }
        normalise(&mut vector);
    }
    (above, vector)
}
