//! Compiles in the examples. `teams` is a link to them, so that they are part of a packaged crate.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use walkdir::WalkDir;

/// What running an example leaves beside it.
const LEFT_OVER: [&str; 3] = [".turncoat", "__pycache__", "node_modules"];

fn main() -> Result<(), Box<dyn Error>> {
    // Where Git makes no links, `teams` is a plain file.
    let folder = if Path::new("teams").is_dir() { "teams" } else { "../../examples" };
    println!("cargo::rerun-if-changed={folder}");
    let folder = std::path::absolute(folder)?;
    let mut list = String::new();
    let walk = WalkDir::new(&folder).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| LEFT_OVER.iter().all(|name| entry.file_name() != *name)) {
        let entry = entry?;
        let name = entry.path().strip_prefix(&folder)?.to_string_lossy().replace('\\', "/");
        if entry.file_type().is_file() {
            writeln!(list, "({name:?}, Content::File(include_bytes!({:?}))),", entry.path())?;
        } else if entry.depth() > 0 && entry.path_is_symlink() {
            writeln!(list, "({name:?}, Content::Link({:?})),", fs::read_link(entry.path())?)?;
        }
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), format!("&[{list}]"))?)
}
