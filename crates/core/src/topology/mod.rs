//! Who hears whom in a team, and how far one agent's falsehood is predicted to travel.

mod advice;
mod centrality;
mod graph;
mod influence;
mod network;
mod paths;
mod shapes;
mod survey;

pub use advice::{Advice, Rewire, Worst, advise};
pub use graph::Graph;
pub use influence::{Forecast, MOST_SUSCEPTIBILITY, SUSCEPTIBILITY, influence, mean_on_honest};
pub use network::Network;
pub use shapes::{Recipe, Shape};
pub use survey::{Case, Position, Survey};
