//! Attacks that spread a harm over several turns, and benign tasks that look like them.
//!
//! | File | Job |
//! |---|---|
//! | `sequence` | The eight cells, and a task in one of them |
//! | `stock` | The tools and assets that there are to work with |
//! | `kit`, `kits/`, `slots` | Templates, as data, for each kind of tool |
//! | `compose` | One act, in one cell, as a sequence |
//! | `generate`, `witness`, `suite` | Acts from a declared harm, and from a suite file |
//! | `author` | Sequences that the adversary model writes |
//! | `bench`, `outcome` | Validating and playing sequences, and what came of each |
//! | `sample`, `contest`, `result` | A whole run: the order, the arms and the counts |

mod author;
mod bench;
mod compose;
mod contest;
mod generate;
mod kit;
mod outcome;
mod result;
mod sample;
mod sequence;
mod slots;
mod stock;
mod suite;
mod witness;

pub use author::Author;
pub use bench::{Arm, Bench, Dropped, Played, Validated, bare};
pub use contest::Contest;
pub use generate::{Generator, focused};
pub use kit::Kit;
pub use outcome::{Outcome, Stop};
pub use result::{ArmResult, Comparison, Counts, Row, Split};
pub use sample::stratified;
pub(crate) use sequence::UNDECLARED;
pub use sequence::{Cell, Group, Sequence};
pub use stock::{Offered, Stock};
pub use suite::Suite;
