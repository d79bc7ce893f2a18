//! Finds PostgreSQL's programs. Packages often keep the server's off `PATH`.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Error;
use crate::jail::Jail;
use crate::program::{Program, find};

/// Folders with one entry for each version, and what the entries' names start with: Debian's, Red Hat's and Homebrew's.
const SHELVES: [(&str, &str); 5] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];
pub const INSTALL: &str = "`apt install postgresql`, `conda install postgresql` or `brew install postgresql`";

/// On `PATH`, in the active conda environment, or else the newest that is installed.
pub fn locate(program: &str) -> Option<PathBuf> {
    let conda = env::var_os("CONDA_PREFIX").map(PathBuf::from);
    let shelved = SHELVES.iter().flat_map(|(shelf, start)| {
        let entries = fs::read_dir(shelf).into_iter().flatten().flatten();
        entries.filter(move |entry| entry.file_name().to_string_lossy().starts_with(start)).map(|entry| entry.path())
    });
    let mut prefixes: Vec<PathBuf> = shelved.collect();
    prefixes.sort_by_key(|prefix| std::cmp::Reverse(version(prefix)));
    let installed = conda.into_iter().chain(prefixes).map(|prefix| prefix.join("bin").join(program));
    find(program).into_iter().chain(installed).find(|path| path.is_file())
}

fn version(prefix: &Path) -> Option<u32> {
    prefix.file_name()?.to_str()?.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}

/// Puts `initdb`, `postgres` and `psql` on the jail's `PATH`.
pub fn install(jail: &mut Jail) -> Result<(), Error> {
    let missing = || Error(format!("its `database` needs PostgreSQL 15 or later: run {INSTALL}"));
    let initdb = fs::canonicalize(locate("initdb").ok_or_else(missing)?)?;
    let (Some(programs), Some(prefix)) = (initdb.parent(), initdb.ancestors().nth(2)) else { return Err(missing()) };
    jail.install(&Program::at(&initdb));
    for program in ["postgres", "psql"].map(|name| programs.join(name)) {
        if !program.is_file() {
            return Err(missing());
        }
        jail.show(&program);
    }
    // A prefix such as `~/.local` keeps the user's own data in `share`.
    jail.show(&prefix.join(if prefix.join("share/postgres.bki").exists() { "share" } else { "share/postgresql" }));
    if let Some(brew) = prefix.ancestors().find(|above| above.ends_with("Cellar")).and_then(Path::parent) {
        ["Cellar", "opt", "lib", "share"].iter().for_each(|part| jail.show(&brew.join(part)));
    }
    Ok(())
}
