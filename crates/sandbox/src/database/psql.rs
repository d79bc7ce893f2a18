//! A session through `psql`, which knows all that a dump or an address may hold: `COPY`, TLS, password files.

use std::process::Stdio;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};

use crate::Error;

pub const FLAGS: [&str; 6] =
    ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--no-password", "--set=ON_ERROR_STOP=1"];
/// Whoever may create objects could otherwise stand in for a function or an operator of ours.
const SETTINGS: &str = "SET search_path = pg_catalog, pg_temp; SET client_encoding = 'UTF8'; SET jit = off; \
    SET client_min_messages = error; SET standard_conforming_strings = on; SET quote_all_identifiers = off; \
    RESET ROLE;";

/// The first error ends it. Dropping it rolls back what wasn't committed.
pub struct Psql {
    child: Option<Child>,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
}

impl Psql {
    /// `command` starts `psql` with an address.
    pub async fn open(mut command: Command) -> Result<Self, Error> {
        command.args(FLAGS).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
        let mut child = command.spawn().map_err(|error| Error(format!("`psql` can't be started: {error}")))?;
        let streams = child.stdin.take().zip(child.stdout.take());
        let (input, output) = streams.ok_or_else(|| Error("`psql` has no streams".into()))?;
        let mut psql = Self { child: Some(child), input, output: BufReader::new(output).lines() };
        psql.run(SETTINGS).await.map(|()| psql)
    }

    /// Statements that return nothing.
    pub async fn run(&mut self, statements: &str) -> Result<(), Error> {
        self.ask::<bool>(&format!("{statements}\nSELECT 'true'")).await.map(drop)
    }

    /// A query whose one value is `jsonb`.
    pub async fn ask<T: DeserializeOwned>(&mut self, query: &str) -> Result<T, Error> {
        if self.input.write_all(format!("{query};\n").as_bytes()).await.is_ok()
            && let Some(line) = self.output.next_line().await?
        {
            return serde_json::from_str(&line).map_err(|error| Error(format!("`psql` gave an odd answer: {error}")));
        }
        let child = self.child.take().ok_or_else(|| Error("`psql` has ended".into()))?;
        Err(complaint(&child.wait_with_output().await?.stderr))
    }
}

/// What a failed program said last.
pub fn complaint(said: &[u8]) -> Error {
    let said = String::from_utf8_lossy(said);
    let start = said.rfind("ERROR: ").map_or(0, |at| said[..at].rfind('\n').map_or(0, |end| end + 1));
    Error(said[start..].trim().trim_start_matches("psql:").trim_start().chars().take(1500).collect())
}
