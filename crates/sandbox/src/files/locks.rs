//! Locks on paths. The kernel holds them, so it doesn't matter how a call names its target.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use turncoat_core::Access;

use super::names::kept;
use crate::Error;
use crate::jail::Jail;

/// A second view of the files, out of reach under an empty mount.
const PINS: &str = "/dev/.pins";

/// Makes places read-only or hides them, where the server's `/` is kept at `root`.
pub fn lock(jail: &mut Jail, root: &Path, places: &[(Access, PathBuf)]) -> Result<(), Error> {
    let real_root = fs::canonicalize(root)?;
    let is_linked = |place: &Path| fs::canonicalize(kept(root, place)).ok() != Some(kept(&real_root, place));
    if let Some((_, place)) = places.iter().find(|(_, place)| is_linked(place)) {
        return Err(Error(format!(
            "{} can't be locked, since the way to it is a link that could be replaced: name the real path",
            place.display()
        )));
    }
    let is_hidden = |place: &Path| {
        places.iter().any(|(access, outer)| *access == Access::Read && outer != place && place.starts_with(outer))
    };
    // What is read-only comes first, as it may hold something to hide.
    for (access, place) in places.iter().filter(|(_, place)| !is_hidden(place)).collect::<BTreeSet<_>>() {
        let path = kept(root, place);
        match access {
            Access::Changed => jail.add([&"--ro-bind", &path, place]),
            Access::Read if path.is_dir() => jail.add([&"--tmpfs", place, &"--remount-ro", place]),
            // A device on an ordinary mount can't be opened.
            Access::Read => jail.add([&"--ro-bind", &"/dev/null", place]),
        }
    }
    // Renaming a folder above a lock would free its name. The kernel refuses that for a folder that has a mount on it
    // in any view, and a second view leaves the server's own in one piece, so that files still move between folders.
    let above = places.iter().flat_map(|(_, place)| place.ancestors().skip(1));
    let pinned: BTreeSet<&Path> = above.filter(|folder| folder.parent().is_some()).collect();
    if !pinned.is_empty() {
        jail.add([&"--ro-bind", &root, &PINS]);
        pinned.iter().rev().for_each(|folder| jail.add([&"--tmpfs", &kept(Path::new(PINS), folder)]));
        jail.add([&"--tmpfs", &PINS, &"--remount-ro", &PINS]);
    }
    Ok(())
}
