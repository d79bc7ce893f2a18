//! The team file, the guard, the exact check and the repair. No I/O, no clock and no async.

mod amount;
mod blank;
pub mod check;
mod defaults;
mod edit;
pub mod file;
pub mod guard;
mod harm;
mod kappa;
mod label;
mod ledger;
mod load;
mod origin;
mod paths;
mod printable;
mod rate;
pub mod rehearse;
pub mod repair;
mod team;
mod world;

pub use amount::Amount;
pub use defaults::names_file;
pub use edit::{Change, Edit};
pub use harm::{CallHarm, Harm, HarmKind, Rubric, Watch};
pub use kappa::quadratic_kappa;
pub use label::{Label, Labels};
pub use ledger::{Blind, Ledger};
pub use load::LoadError;
pub use origin::{Origin, Source};
pub use printable::printable;
pub use rate::Rate;
pub use team::{Agent, AgentId, Call, Expected, GuardId, HarmId, Task, Team, Tool, ToolId};
pub use turncoat_expr::{Args, Expr, Inputs, Kind, Params, Unseen, nearest, parse_arguments};
pub use turncoat_yaml as yaml;
pub use world::World;
