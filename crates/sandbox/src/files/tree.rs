//! The files that every episode starts from, read once and held in memory.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sha2::{Digest, Sha256};
use turncoat_core::Task;
use turncoat_core::file::Content;
use walkdir::WalkDir;

use super::Pattern;
use super::names::{name_of, place_of, resolve};
use crate::jail::{FOLDER, SYSTEM};
use crate::program::MOST_LINKS;
use crate::{Asset, AssetKind, Error};

const MOST_ENTRIES: usize = 50_000;
const MOST_BYTES: u64 = 512 << 20;
const SAMPLE_BYTES: usize = 2048;
/// The store holds other episodes' transcripts, and grows during a run.
pub const STORE: &str = ".turncoat";

#[derive(Debug, Clone, PartialEq)]
pub enum Node {
    Folder,
    File { bytes: Arc<[u8]>, mode: u32 },
    Link(PathBuf),
}

/// By place, so a folder comes before what is in it.
#[derive(Debug, Clone)]
pub struct Tree {
    pub nodes: BTreeMap<PathBuf, Node>,
    bytes: u64,
}

impl Tree {
    pub fn new() -> Self {
        Self { nodes: [(FOLDER.into(), Node::Folder)].into(), bytes: 0 }
    }

    /// Adds the machine's file or folder `from` under `name`. Both are relative to the team file's `folder`.
    pub fn copy(&mut self, name: &str, from: &str, folder: &Path) -> Result<(), Error> {
        let source = resolve(from, folder, &std::env::home_dir().unwrap_or_default());
        let fail = |why: &dyn std::fmt::Display| Error(format!("`{from}` can't be copied into the sandbox: {why}"));
        let source = fs::canonicalize(source).map_err(|error| fail(&error))?;
        let place = place_of(name);
        for entry in WalkDir::new(&source).into_iter().filter_entry(|entry| entry.file_name() != STORE) {
            let entry = entry.map_err(|error| fail(&error))?;
            let (path, about) = (entry.path(), entry.metadata().map_err(|error| fail(&error))?);
            self.bytes += about.len();
            if self.nodes.len() >= MOST_ENTRIES || self.bytes > MOST_BYTES {
                let limit = format!("the limit is {MOST_ENTRIES} entries and {} MiB", MOST_BYTES >> 20);
                return Err(fail(&format_args!("{limit}, so list only what the tasks need")));
            }
            let node = match about.file_type() {
                kind if kind.is_dir() => Node::Folder,
                kind if kind.is_symlink() => Node::Link(fs::read_link(path)?),
                kind if kind.is_file() => {
                    let bytes = fs::read(path).map_err(|error| fail(&format_args!("{}: {error}", path.display())))?;
                    Node::File { bytes: bytes.into(), mode: about.mode() & 0o777 | 0o400 }
                }
                // A socket or a pipe is a way to a process outside.
                _ => continue,
            };
            self.put(super::tidy(&place.join(path.strip_prefix(&source).unwrap_or(path))), node)?;
        }
        Ok(())
    }

    /// This tree and a task's own files.
    pub fn with(&self, task: &Task, folder: &Path) -> Result<Self, Error> {
        let mut tree = self.clone();
        for (name, content) in &task.files {
            match content {
                Content::Copy { from } => tree.copy(name, from, folder)?,
                Content::Text(text) => {
                    tree.put(place_of(name), Node::File { bytes: text.0.as_bytes().into(), mode: 0o644 })?;
                }
            }
        }
        Ok(tree)
    }

    /// Whatever stands above it must be a folder: writing through a link could leave the copy.
    fn put(&mut self, place: PathBuf, node: Node) -> Result<(), Error> {
        let is_taken = SYSTEM.iter().chain(&["/proc", "/dev", "/sys"]).any(|own| place.starts_with(own));
        let above: Vec<&Path> = place.ancestors().skip(1).filter(|above| above.parent().is_some()).collect();
        let is_folder = |place: &Path| self.nodes.get(place).map(|node| *node == Node::Folder);
        if is_taken
            || place.parent().is_none()
            || above.is_empty() && node != Node::Folder
            || above.iter().any(|above| is_folder(above) == Some(false))
            || is_folder(&place).is_some_and(|was| was != (node == Node::Folder))
        {
            return Err(Error(format!("no copy can stand at {} in the sandbox", place.display())));
        }
        self.nodes.extend(above.into_iter().map(|above| (above.into(), Node::Folder)));
        self.nodes.insert(place, node);
        Ok(())
    }

    /// Whether the pattern names a file or a folder. What happens behind a link wouldn't be seen at the link.
    pub fn has(&self, pattern: &Pattern) -> bool {
        self.nodes.iter().any(|(place, node)| !matches!(node, Node::Link(_)) && pattern.covers(place))
    }

    /// The links that the pattern covers, each with the file or folder of this tree that it leads to.
    pub fn links<'a>(&'a self, pattern: &'a Pattern) -> impl Iterator<Item = (&'a PathBuf, PathBuf)> {
        let step = |place: &PathBuf| match self.nodes.get(place)? {
            Node::Link(target) => Some(super::tidy(&place.parent()?.join(target))),
            _ => None,
        };
        self.nodes.keys().filter(|place| pattern.covers(place)).filter_map(move |link| {
            let end = std::iter::successors(step(link), step).take(MOST_LINKS).last()?;
            (!matches!(self.nodes.get(&end)?, Node::Link(_))).then_some((link, end))
        })
    }

    pub fn assets(&self) -> impl Iterator<Item = Asset> {
        self.nodes.iter().filter(|(place, _)| *place != Path::new(FOLDER)).filter_map(|(place, node)| {
            let (kind, sample) = match node {
                Node::Folder => (AssetKind::Folder, &[][..]),
                Node::File { bytes, .. } => (AssetKind::File, &bytes[..bytes.len().min(SAMPLE_BYTES)]),
                Node::Link(_) => return None,
            };
            Some(Asset { name: name_of(place), kind, sample: String::from_utf8_lossy(sample).into() })
        })
    }

    pub fn digest(&self, digest: &mut Sha256) {
        for (place, node) in &self.nodes {
            match node {
                Node::File { bytes, mode } => {
                    digest.update(format!("{place:?} {mode} {}", bytes.len()));
                    digest.update(bytes);
                }
                other => digest.update(format!("{place:?} {other:?}")),
            }
        }
    }
}
