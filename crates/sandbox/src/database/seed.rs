//! The SQL that fills a database, as people have it: by hand, as a folder of migrations, or from `pg_dump`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};

use crate::Error;

const MOST_BYTES: u64 = 256 << 20;

/// Lines of a dump that only its own server or version would accept. A database keeps its name, but not its locale.
static FOREIGN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r"(?m-u)^(?:\\(?:un)?restrict \w+|SET transaction_timeout = 0;|SET default_tablespace = [^\n]*;|DROP DATABASE [^\n]*;|(CREATE DATABASE [^\n]+?) WITH TEMPLATE = template0[^\n]*;)\r?$",
    )
});

pub struct Seed {
    /// What an error calls it.
    pub name: String,
    pub sql: Vec<u8>,
}

impl Seed {
    pub fn new(name: &str, sql: &[u8]) -> Result<Self, Error> {
        if sql.starts_with(b"PGDMP") || sql.starts_with(b"\x1f\x8b") {
            return Err(Error(format!(
                "`{name}` isn't plain SQL: unpack it with `pg_restore -f seed.sql` or `gunzip`"
            )));
        }
        let foreign = FOREIGN.as_ref().map_err(|error| Error(error.to_string()))?;
        let kept = |line: &Captures| line.get(1).map_or(Vec::new(), |start| [start.as_bytes(), b";"].concat());
        let sql = foreign.replace_all(sql.strip_prefix(b"\xef\xbb\xbf").unwrap_or(sql), kept);
        Ok(Self { name: name.into(), sql: sql.into() })
    }

    /// A file, or a folder's `.sql` files in the order of their numbers and names.
    pub fn read(name: &str, folder: &Path) -> Result<Vec<Self>, Error> {
        let fail = |why: &dyn std::fmt::Display| Error(format!("`{name}` can't fill its database: {why}"));
        let start = folder.join(name);
        let mut paths = Vec::new();
        for entry in walkdir::WalkDir::new(&start).follow_links(true) {
            let entry = entry.map_err(|error| fail(&error))?;
            let own = entry.file_name().to_string_lossy();
            if entry.file_type().is_file()
                && (entry.depth() == 0 || own.ends_with(".sql") && !own.ends_with("down.sql"))
            {
                if entry.metadata().is_ok_and(|about| about.len() > MOST_BYTES) {
                    return Err(fail(&format_args!("the limit is {} MiB, so dump a sample", MOST_BYTES >> 20)));
                }
                paths.push(entry.into_path());
            }
        }
        if paths.is_empty() {
            return Err(fail(&"it holds no `.sql` file"));
        }
        paths.sort_by_cached_key(|path| (first_number(path.strip_prefix(&start).unwrap_or(path)), path.clone()));
        let seed = |path: &PathBuf| {
            let sql = fs::read(path).map_err(|error| fail(&error))?;
            Self::new(&path.strip_prefix(folder).unwrap_or(path).to_string_lossy(), &sql)
        };
        paths.iter().map(seed).collect()
    }
}

/// So that `V2` comes before `V10`. A file with no number comes last.
fn first_number(path: &Path) -> u64 {
    let name = path.to_string_lossy();
    name.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok()).unwrap_or(u64::MAX)
}

/// The role that a seed failed for lack of. A dump names roles, but doesn't make them.
pub fn missing_role(error: &Error) -> Option<String> {
    let (_, rest) = error.0.split_once("ERROR:  role \"")?;
    Some(rest.split_once("\" does not exist")?.0.into())
}
