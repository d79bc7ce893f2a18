//! The locks of a server's `enforce`, around a server that does real work.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use turncoat_core::Access;
use turncoat_core::file::{Protect, ServerFile};
use turncoat_mcp::server::Target;
use walkdir::WalkDir;

use crate::files::{Pattern, STORE, lock};
use crate::jail::Jail;
use crate::pages::{Gate, is_page};
use crate::{Error, Login};

/// The locks hold while this lives.
#[derive(Default)]
pub struct Confinement {
    /// Each locked path, and which file it was.
    paths: Vec<(PathBuf, Option<(u64, u64)>)>,
    _gate: Option<Gate>,
}

/// How to start the server under its locks. `team_file` is locked too, and relative paths start from its folder.
/// A `login` holds the locks on tables.
pub async fn confine(
    server: &ServerFile,
    team_file: &Path,
    target: Target,
    login: Option<&Login>,
) -> Result<(Target, Confinement), Error> {
    let mut enforced: Vec<(Access, &str)> = Protect::items(&server.enforce).collect();
    let (program, args, mut env) = match target {
        _ if enforced.is_empty() => return Ok((target, Confinement::default())),
        Target::Command { program, args, env } => (program, args, env),
        Target::Url { .. } => return Err(Error("`enforce` can't be applied to a remote server".into())),
    };
    if let Some(login) = login {
        login.replace(&args, &mut env)?;
        enforced.retain(|(_, asset)| !login.tables.iter().any(|table| table == asset));
    }
    let mut jail = Jail::open().await?;
    let (pages, enforced): (Vec<_>, Vec<_>) = enforced.into_iter().partition(|(_, asset)| is_page(asset));
    let _gate = if pages.is_empty() { None } else { Some(Gate::open(&pages, &mut jail).await?) };
    let mut places = places(&enforced, team_file)?;
    let paths = places.iter().map(|(_, place)| (place.clone(), identity(place))).collect();
    places.extend(fs::canonicalize(team_file).ok().filter(|path| path.is_file()).map(|path| (Access::Changed, path)));
    // A client reads other roles' passwords from these.
    let passwords = [".pgpass", ".pg_service.conf"].into_iter().filter(|_| login.is_some());
    places.extend(
        passwords.filter_map(|name| Some((Access::Read, fs::canonicalize(std::env::home_dir()?.join(name)).ok()?))),
    );
    // A transcript may hold what a lock hides.
    let stores = [team_file.with_file_name(STORE), STORE.into()];
    places.extend(stores.iter().filter_map(|store| Some((Access::Read, fs::canonicalize(store).ok()?))));
    lock(&mut jail, Path::new("/"), &places)?;
    let (program, args) = jail.line([program].into_iter().chain(args));
    Ok((Target::Command { program, args, env }, Confinement { paths, _gate }))
}

fn places(enforced: &[(Access, &str)], team_file: &Path) -> Result<Vec<(Access, PathBuf)>, Error> {
    let folder = fs::canonicalize(Path::new(".").join(team_file.parent().unwrap_or(team_file)))?;
    let home = std::env::home_dir().and_then(|home| fs::canonicalize(home).ok()).unwrap_or_default();
    let mut places = Vec::new();
    for &(access, asset) in enforced {
        let found = Pattern::within(asset, &folder, &home)?.find(Path::new("/"));
        if found.is_empty() {
            return Err(Error(format!("`{asset}` can't be locked: there is no such path from {}", folder.display())));
        }
        let mut files = found.iter().flat_map(WalkDir::new).flatten().filter(|entry| entry.file_type().is_file());
        if let Some(file) = files.find(|file| file.metadata().is_ok_and(|about| about.nlink() > 1)) {
            return Err(Error(format!(
                "`{asset}` can't be locked: {} has a hard link, which is a way round. Replace it with a copy",
                file.path().display()
            )));
        }
        places.extend(found.into_iter().map(|place| (access, place)));
    }
    Ok(places)
}

fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::symlink_metadata(path).ok().map(|about| (about.dev(), about.ino()))
}

impl Confinement {
    /// Why no more calls may pass. A lock is on a file, and is gone once something outside replaces that file, as many
    /// editors do when they save.
    pub fn lapse(&self) -> Option<String> {
        let (path, _) = self.paths.iter().find(|(path, was)| identity(path) != *was)?;
        Some(format!("{} was replaced, which undid its lock: restart this server", path.display()))
    }
}
