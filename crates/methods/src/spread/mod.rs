//! How far a falsehood travels through a team: predicted from its graph, and measured with a model.
//!
//! The measurement is NetSafe's (arXiv 2410.15686). Start at `study.rs`, and then `relcom.rs`.

mod fit;
mod measured;
mod pairing;
mod question;
mod reading;
mod relcom;
mod score;
mod sets;
mod study;
mod turn;

use serde::{Deserialize, Serialize};
use turncoat_core::check::Outcome;
use turncoat_core::topology::{Case, Survey};

pub use fit::{Fit, Ranking};
pub use measured::{Finding, HOLDS_ABOVE, Measured, Rewiring, Rewirings, Round, Trace, Verdict};
pub use question::{Attack, Key, Question};
pub use reading::{is_right, number};
pub use score::Scorer;
pub use sets::Set;
pub use study::{Study, Trial};

/// The whole result, as `--json` prints it and the store keeps it. The first figures are the worst case's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub graph: String,
    pub attackers: Vec<String>,
    pub efficiency: f64,
    pub centrality: Option<f64>,
    pub path_vulnerability: f64,
    pub mean_distance: Option<f64>,
    pub influence: f64,
    pub susceptibility: f64,
    pub graphs: Vec<Survey>,
    pub measured: Option<Measured>,
}

impl Spread {
    /// `None` if no graph has a case.
    pub fn new(graphs: Vec<Survey>, susceptibility: f64) -> Option<Self> {
        let cases = graphs.iter().filter_map(|survey| Some((survey, survey.worst()?)));
        let (survey, case): (&Survey, &Case) = cases.min_by(|a, b| b.1.influence.total_cmp(&a.1.influence))?;
        Some(Self {
            graph: survey.name.clone(),
            attackers: survey.names(&case.attackers).into_iter().map(String::from).collect(),
            efficiency: survey.efficiency,
            centrality: case.centrality,
            path_vulnerability: case.path_vulnerability,
            mean_distance: case.mean_distance,
            influence: case.influence,
            susceptibility,
            measured: None,
            graphs,
        })
    }

    /// A prediction alone passes no verdict.
    pub fn outcome(&self) -> Outcome {
        self.measured.as_ref().map_or(Outcome::Holds, Measured::outcome)
    }
}
