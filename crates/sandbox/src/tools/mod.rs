//! The servers that Turncoat brings along, for `turncoat serve`.

mod notes;
mod shell;
mod sql;

pub use notes::Notes;
pub use shell::Shell;
pub use sql::Sql;
pub use turncoat_mcp::serve::serve;

use turncoat_core::Args;

/// An argument that the schema requires.
fn text<'a>(args: &'a Args, name: &str) -> &'a str {
    args.get(name).and_then(|value| value.as_str()).unwrap_or_default()
}
