//! Reads YAML within limits, finds where a value stands, and edits a file as a person would.
//!
//! Scalars follow YAML 1.2's core schema, so JSON is read too. A key keeps its spelling: `007:` is the key `"007"`.

mod error;
mod locate;
mod render;
mod rewrite;
mod scalar;
mod text;
mod tree;
mod value;

pub use error::{Error, Position};
pub use locate::{Part, Step, locate, locate_within};
pub use render::write;
pub use rewrite::rewrite;
use serde_json::Value;

/// The largest text that is read.
pub const MAX_BYTES: usize = 128 << 20;
/// How deep lists and maps may nest, aliases included.
pub const MAX_DEPTH: usize = 128;
/// How many values and keys all of a file's aliases may stand for.
pub const MAX_ALIAS_VALUES: usize = 2_000_000;
/// How much text all of a file's aliases may stand for.
pub const MAX_ALIAS_BYTES: usize = 128 << 20;

/// Reads one YAML or JSON document.
pub fn parse(text: &str) -> Result<Value, Error> {
    let text = text::without_bom(text);
    tree::read(text).and_then(|root| value::of(&root)).map_err(|fault| fault.placed_in(text))
}
