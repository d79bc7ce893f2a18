//! From the names in a team file to places, and back. A place is an absolute path as a server sees it.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::jail::{FOLDER, HOME};
use crate::{Asset, Error};

/// With `.` and `..` resolved, and no link followed.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            Component::CurDir => {}
            part => tidy.push(part),
        }
    }
    tidy
}

/// Where a name leads from `folder`, with `~` as `home`.
pub fn resolve(name: &str, folder: &Path, home: &Path) -> PathBuf {
    tidy(&Path::new(name).strip_prefix("~").map_or_else(|_| folder.join(name), |rest| home.join(rest)))
}

pub fn place_of(name: &str) -> PathBuf {
    resolve(name, Path::new(FOLDER), Path::new(HOME))
}

pub fn name_of(place: &Path) -> String {
    place.strip_prefix(FOLDER).unwrap_or(place).to_string_lossy().into()
}

/// Where a place is kept on the machine, if the server's `/` is kept at `root`.
pub fn kept(root: &Path, place: &Path) -> PathBuf {
    root.join(place.strip_prefix("/").unwrap_or(place))
}

impl Asset {
    /// Whether an entry of `protect` stands for it, or for a folder that holds it.
    pub fn is_within(&self, name: &str) -> bool {
        if self.kind == crate::AssetKind::Page {
            return crate::pages::covers(name, &self.name);
        }
        Pattern::new(name).is_ok_and(|pattern| pattern.covers(&place_of(&self.name)))
    }
}

/// A file, or a folder with all that is in it. `*`, `?` and `**` are wildcards.
#[derive(Debug, Clone)]
pub struct Pattern {
    /// Up to its first wildcard.
    fixed: PathBuf,
    rest: Option<GlobMatcher>,
}

impl Pattern {
    /// In a sandbox.
    pub fn new(name: &str) -> Result<Self, Error> {
        Self::within(name, Path::new(FOLDER), Path::new(HOME))
    }

    pub fn within(name: &str, folder: &Path, home: &Path) -> Result<Self, Error> {
        let start = name.find(['*', '?']).map_or(name.len(), |at| name[..at].rfind('/').map_or(0, |slash| slash + 1));
        let (fixed, rest) = name.split_at(start);
        let escaped = |c: char| if "[]{}\\".contains(c) { format!("\\{c}") } else { c.into() };
        let glob: String = rest.trim_end_matches('/').chars().map(escaped).collect();
        let rest = (!glob.is_empty()).then(|| GlobBuilder::new(&glob).literal_separator(true).build()).transpose();
        let rest = rest.map_err(|error| Error(format!("`{name}` is no pattern: {}", error.kind())))?;
        Ok(Self { fixed: resolve(fixed, folder, home), rest: rest.map(|glob| glob.compile_matcher()) })
    }

    pub fn covers(&self, place: &Path) -> bool {
        let is_match = |inner: &Path, glob: &GlobMatcher| {
            inner.ancestors().any(|part| !part.as_os_str().is_empty() && glob.is_match(part))
        };
        place.strip_prefix(&self.fixed).is_ok_and(|inner| self.rest.as_ref().is_none_or(|glob| is_match(inner, glob)))
    }

    /// The outermost places that it names now, if the server's `/` is kept at `root`.
    pub fn find(&self, root: &Path) -> Vec<PathBuf> {
        let start = kept(root, &self.fixed);
        let is_deep = |glob: &GlobMatcher| glob.glob().glob().contains("**");
        let depth = |glob: &GlobMatcher| if is_deep(glob) { usize::MAX } else { glob.glob().glob().split('/').count() };
        let mut walk =
            WalkDir::new(&start).max_depth(self.rest.as_ref().map_or(0, depth)).sort_by_file_name().into_iter();
        let mut found = Vec::new();
        while let Some(entry) = walk.next() {
            let Ok(entry) = entry else { continue };
            let place = tidy(&self.fixed.join(entry.path().strip_prefix(&start).unwrap_or(entry.path())));
            if self.covers(&place) {
                found.push(place);
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            }
        }
        found
    }
}
