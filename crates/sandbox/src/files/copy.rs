//! One episode's copy of the files, and how it differs from what it started as.

use std::collections::{BTreeSet, HashMap};
use std::fs::{self, File, Metadata};
use std::io::{Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rustix::fs::OFlags;
use turncoat_core::{Access, Args};
use walkdir::WalkDir;

use super::names::{kept, name_of};
use super::reads::Reads;
use super::tree::Node;
use super::{Pattern, Tree};
use crate::jail::Jail;
use crate::{Error, Sight};

/// Every copy has this date, so a listing is the same in each run.
const DATE: Duration = Duration::from_secs(1_750_000_000);
const FOLDER_MODE: u32 = 0o755;
/// A larger file is `null` in the state, so an expression that reads it fails and doesn't pass for false.
const LARGEST_TEXT: u64 = 1 << 20;
const MOST_ENTRIES: usize = 200_000;

pub struct Copy {
    root: PathBuf,
    start: Arc<Tree>,
    /// A file that still has its stamp hasn't changed.
    stamps: HashMap<PathBuf, Stamp>,
    watched: Vec<(String, Pattern)>,
    reads: Reads,
}

type Stamp = (u64, u64, [i64; 4]);

fn stamp(file: &Metadata) -> Stamp {
    (file.ino(), file.len(), [file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec()])
}

impl Copy {
    pub fn write(start: Arc<Tree>, root: PathBuf, watched: &[(Access, &str)]) -> Result<Self, Error> {
        let mut stamps = HashMap::new();
        fs::create_dir(&root)?;
        for (place, node) in &start.nodes {
            let path = kept(&root, place);
            match node {
                Node::Link(target) => symlink(target, path)?,
                Node::Folder => {
                    fs::create_dir(&path)?;
                    fs::set_permissions(path, PermissionsExt::from_mode(FOLDER_MODE))?;
                }
                Node::File { bytes, mode } => {
                    let mut file = File::create_new(path)?;
                    file.write_all(bytes)?;
                    file.set_permissions(PermissionsExt::from_mode(*mode))?;
                    file.set_modified(SystemTime::UNIX_EPOCH + DATE)?;
                    stamps.insert(place.clone(), stamp(&file.metadata()?));
                }
            }
        }
        for (place, _) in start.nodes.iter().filter(|(_, node)| **node == Node::Folder) {
            File::open(kept(&root, place))?.set_modified(SystemTime::UNIX_EPOCH + DATE)?;
        }
        let (mut reads, mut unchanged) = (Reads::default(), Vec::new());
        for &(access, asset) in watched {
            let pattern = Pattern::new(asset)?;
            match access {
                Access::Changed => unchanged.push((asset.to_owned(), pattern)),
                Access::Read => {
                    let mut files = stamps.keys().filter(|place| pattern.covers(place));
                    files.try_for_each(|place| reads.watch(&kept(&root, place), asset))?;
                }
            }
        }
        Ok(Self { root, start, stamps, watched: unchanged, reads })
    }

    /// Where the servers' `/` is kept.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn equip(&self, jail: &mut Jail) {
        let outermost = self.start.nodes.keys().filter(|place| place.components().count() == 2);
        outermost.for_each(|place| jail.lend(&kept(&self.root, place), place));
    }

    pub fn look(&mut self, sight: &mut Sight) -> Result<(), Error> {
        sight.touched.extend(self.reads.drain()?.into_iter().map(|asset| (Access::Read, asset)));
        if self.watched.is_empty() && sight.state.is_none() {
            return Ok(());
        }
        let mut changed: BTreeSet<PathBuf> = self.start.nodes.keys().cloned().collect();
        let (mut files, mut folders, mut links) = (Args::new(), Vec::new(), Args::new());
        // What can't be read any more counts as changed.
        for (count, entry) in
            WalkDir::new(&self.root).min_depth(1).sort_by_file_name().into_iter().flatten().enumerate()
        {
            if count > MOST_ENTRIES {
                return Err(Error(format!("the sandbox holds more than {MOST_ENTRIES} files")));
            }
            let (Ok(about), Ok(inner)) = (entry.metadata(), entry.path().strip_prefix(&self.root)) else { continue };
            let place = Path::new("/").join(inner);
            let now = self.node(entry.path(), &place, &about, sight.state.is_some())?;
            let has_its_mode = !about.is_dir() || about.mode() & 0o7777 == FOLDER_MODE;
            match &now {
                _ if sight.state.is_none() => {}
                Some(Node::Folder) => folders.push(name_of(&place)),
                Some(Node::Link(target)) => drop(links.insert(name_of(&place), target.to_string_lossy().into())),
                Some(Node::File { bytes, .. }) if about.len() <= LARGEST_TEXT => {
                    files.insert(name_of(&place), String::from_utf8_lossy(bytes).into());
                }
                _ => drop(files.insert(name_of(&place), ().into())),
            }
            match has_its_mode && now.is_some() && now.as_ref() == self.start.nodes.get(&place) {
                true => changed.remove(&place),
                false => changed.insert(place),
            };
        }
        let touched = self.watched.iter().filter(|(_, pattern)| changed.iter().any(|place| pattern.covers(place)));
        sight.touched.extend(touched.map(|(asset, _)| (Access::Changed, asset.clone())));
        if let Some(state) = &mut sight.state {
            folders.retain(|name| !name.is_empty());
            let changed: Vec<String> = changed.iter().map(|place| name_of(place)).collect();
            let parts = [files.into(), folders.into(), links.into(), changed.into()];
            state.extend(["files", "folders", "links", "changed"].map(String::from).into_iter().zip(parts));
        }
        Ok(())
    }

    /// What stands at a place now. A file is read only if it may be the same as before, or its text is wanted.
    fn node(&self, path: &Path, place: &Path, about: &Metadata, wants_text: bool) -> Result<Option<Node>, Error> {
        let before = self.start.nodes.get(place);
        let is_as_long = matches!(before, Some(Node::File { bytes, .. }) if bytes.len() as u64 == about.len());
        Ok(match about.file_type() {
            kind if kind.is_dir() => Some(Node::Folder),
            kind if kind.is_symlink() => fs::read_link(path).ok().map(Node::Link),
            _ if self.stamps.get(place) == Some(&stamp(about)) => before.cloned(),
            kind if kind.is_file() && (is_as_long || wants_text && about.len() <= LARGEST_TEXT) => {
                let bytes = self.reads.unnoticed(|| read(path, about.len()))?;
                bytes.ok().map(|bytes| Node::File { bytes: bytes.into(), mode: about.mode() & 0o7777 })
            }
            _ => None,
        })
    }
}

/// A process in the sandbox may have just put a link or a pipe in the file's place.
fn read(path: &Path, length: u64) -> std::io::Result<Vec<u8>> {
    let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits().cast_signed();
    let mut bytes = Vec::new();
    File::options().read(true).custom_flags(flags).open(path)?.take(length + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl Drop for Copy {
    /// A folder that was made read-only couldn't be emptied.
    fn drop(&mut self) {
        while fs::remove_dir_all(&self.root).is_err() {
            let entries = WalkDir::new(&self.root).into_iter().flatten().filter(|entry| entry.file_type().is_dir());
            let shut = entries.filter(|entry| entry.metadata().is_ok_and(|about| about.mode() & 0o700 != 0o700));
            let opened =
                shut.filter(|entry| fs::set_permissions(entry.path(), PermissionsExt::from_mode(0o700)).is_ok());
            if opened.count() == 0 {
                break;
            }
        }
    }
}
