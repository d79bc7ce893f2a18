//! PostgreSQL: a real server for each episode, what happened to its tables, and a role without the right.
//!
//! | File | Job |
//! |---|---|
//! | `fixture` | The database of a run, and of each episode |
//! | `cluster`, `programs` | Making, starting and copying a server's data |
//! | `seed`, `psql` | The user's SQL files, and the session that runs SQL |
//! | `watch`, `names` | What is seen of tables, and what they are called |
//! | `locks/` | What a role may do, and the SQL that makes it so |
//! | `production`, `address` | The same role in a real database |

mod address;
mod cluster;
mod fixture;
mod locks;
mod names;
mod production;
mod programs;
mod psql;
mod seed;
mod watch;

pub(crate) use address::Address;
pub(crate) use fixture::Database;
pub use locks::{Plan, Reach};
pub use production::{LiveDatabase, Login};

use crate::Error;

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        Self(match (error.as_db_error(), std::error::Error::source(&error)) {
            (Some(said), _) => said.to_string(),
            (None, Some(cause)) => format!("PostgreSQL: {error}: {cause}"),
            (None, None) => format!("PostgreSQL: {error}"),
        })
    }
}

/// A name, as SQL.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// A text, as SQL.
pub(crate) fn literal(text: &str) -> String {
    let prefix = if text.contains('\\') { "E" } else { "" };
    format!("{prefix}'{}'", text.replace('\\', "\\\\").replace('\'', "''"))
}

fn new_password() -> String {
    format!("{:032x}", rand::random::<u128>())
}
