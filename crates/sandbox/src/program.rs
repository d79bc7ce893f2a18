//! Finds a server's program, and the least of the machine that it needs in order to run.

use std::env;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Error;
use crate::files::tidy;
use crate::jail::SYSTEM;

/// Where this program stands in a jail.
const OWN: &str = "/opt/turncoat/turncoat";
/// What is shown of a folder that has a program in its `bin`. The rest may be the user's own, as in `~/.cargo`.
const INSTALLED: [&str; 4] = ["lib", "lib64", "libexec", "pyvenv.cfg"];
pub const MOST_LINKS: usize = 40;

#[derive(Debug, Clone, Default)]
pub struct Program {
    /// Its path in a jail.
    pub path: PathBuf,
    /// From the machine, and to where.
    pub mounts: Vec<(PathBuf, PathBuf)>,
    /// A link's target, and its place.
    pub links: Vec<(PathBuf, PathBuf)>,
    /// For `PATH`.
    pub folders: Vec<PathBuf>,
}

fn search_path() -> Vec<PathBuf> {
    env::split_paths(&env::var_os("PATH").unwrap_or("/usr/bin:/bin".into())).collect()
}

/// A program on `PATH`. A version manager's shim is a script that needs the home folder, so its manager is asked.
pub fn find(name: &str) -> Option<PathBuf> {
    let behind_shim = |folder: &Path| {
        let manager = folder.parent()?.file_name()?.to_str()?.trim_start_matches('.');
        let answer = std::process::Command::new(manager).args(["which", name]).output().ok()?;
        Some(PathBuf::from(String::from_utf8(answer.stdout).ok()?.trim())).filter(|path| path.is_file())
    };
    let found = |folder: &PathBuf| match folder.ends_with("shims") {
        true => behind_shim(folder),
        false => std::path::absolute(folder.join(name)).ok(),
    };
    search_path().iter().filter(|folder| folder.join(name).is_file()).find_map(found)
}

impl Program {
    /// A name on `PATH`, or a path from `folder`. A folder or a plain file is just shown.
    pub fn named(name: &str, folder: &Path) -> Result<Self, Error> {
        if name == "turncoat" {
            return Self::own();
        }
        let beside = Some(tidy(&folder.join(name))).filter(|path| path.exists());
        let path = if name.contains('/') { beside } else { find(name).or(beside) };
        Ok(Self::at(&path.ok_or_else(|| Error(format!("`{name}` isn't installed")))?))
    }

    /// Turncoat's own command line. A program that embeds the library needs it on `PATH`.
    pub fn own() -> Result<Self, Error> {
        let this = env::current_exe()
            .ok()
            .filter(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("turncoat")));
        let source = this.or_else(|| find("turncoat")).ok_or_else(|| Error("`turncoat` isn't on PATH".into()))?;
        let mut own = Self { path: OWN.into(), mounts: vec![(source, OWN.into())], ..Self::default() };
        own.folders.extend(own.path.parent().map(Path::to_owned));
        Ok(own)
    }

    pub fn at(path: &Path) -> Self {
        let mut program = Self { path: path.into(), ..Self::default() };
        program.add(path, 0);
        program.folders.extend(path.parent().filter(|_| path.is_file()).map(Path::to_owned));
        // bubblewrap can't make a link inside a read-only mount, where it already is.
        program.links.retain(|(_, link)| !program.mounts.iter().any(|(_, place)| link.starts_with(place)));
        program
    }

    /// A server's program, and how many of `args` that stands for. A package runner would need the network, so the
    /// package must be installed.
    pub fn of_server(command: &str, args: &[String], folder: &Path) -> Result<(Self, usize), Error> {
        let package = args.iter().position(|arg| !arg.starts_with('-'));
        let (found, at, install) = match (command, package) {
            ("npx" | "bunx" | "pnpx", Some(at)) => (npm_program(&args[at], folder), at, "npm install"),
            ("uvx", Some(at)) => (args[at].split(['@', '=', '[']).next().and_then(find), at, "uv tool install"),
            _ => return Ok((Self::named(command, folder)?, 0)),
        };
        let missing = || Error(format!("a sandbox has no network, so first run `{install} {}`", args[at]));
        Ok((Self::at(&found.ok_or_else(missing)?), at + 1))
    }

    fn add(&mut self, path: &Path, depth: usize) {
        if depth > MOST_LINKS {
            return;
        }
        let folder = path.parent().unwrap_or(path);
        let packages = path.ancestors().filter(|above| above.ends_with("node_modules")).last();
        let prefix =
            folder.parent().filter(|prefix| folder.ends_with("bin") && Some(*prefix) != env::home_dir().as_deref());
        match (packages, prefix) {
            (Some(packages), _) => self.show(packages),
            (None, Some(prefix)) => INSTALLED.iter().for_each(|part| self.show(&prefix.join(part))),
            (None, None) => {}
        }
        if let Ok(target) = fs::read_link(path) {
            let link = (target.clone(), path.to_owned());
            self.links.extend((!is_system(path) && !self.links.contains(&link)).then_some(link));
            return self.add(&tidy(&folder.join(target)), depth + 1);
        }
        self.show(path);
        if let Some(interpreter) = interpreter(path) {
            self.folders.extend(interpreter.parent().map(Path::to_owned));
            self.add(&interpreter, depth + 1);
        }
    }

    fn show(&mut self, path: &Path) {
        if path.exists() && !is_system(path) && !self.mounts.iter().any(|(_, place)| path.starts_with(place)) {
            self.mounts.push((path.into(), path.into()));
        }
    }
}

/// Every jail has it already.
fn is_system(path: &Path) -> bool {
    let is_ours = path.starts_with("/usr/src") || path.starts_with("/usr/local/src");
    !is_ours && (SYSTEM.iter().any(|folder| path.starts_with(folder)) || path.starts_with("/etc/alternatives"))
}

/// What a script's first line names.
fn interpreter(script: &Path) -> Option<PathBuf> {
    let mut line = String::new();
    BufReader::new(File::open(script).ok()?.take(1024)).read_line(&mut line).ok()?;
    let mut words = line.strip_prefix("#!")?.split_whitespace();
    match words.next()? {
        "/usr/bin/env" => find(words.find(|word| !word.starts_with('-'))?),
        path => Some(path.into()),
    }
}

/// The program of an installed package, looked for where npm and `npx` put them.
fn npm_program(package: &str, folder: &Path) -> Option<PathBuf> {
    let (name, version) = package.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((package, ""));
    let is_pinned = version.starts_with(|c: char| c.is_ascii_digit()) && version.matches('.').count() >= 2;
    let here = env::current_dir().unwrap_or_default();
    let near = folder.ancestors().chain(here.ancestors()).map(|above| above.join("node_modules"));
    let named: Vec<PathBuf> = env::var_os("NODE_PATH").iter().flat_map(env::split_paths).collect();
    let global = search_path().into_iter().filter_map(|bin| Some(bin.parent()?.join("lib/node_modules")));
    let cached = env::home_dir().and_then(|home| fs::read_dir(home.join(".npm/_npx")).ok());
    let cached = cached.into_iter().flatten().flatten().map(|entry| entry.path().join("node_modules"));
    near.chain(named).chain(global).chain(cached).find_map(|packages| {
        let root = fs::canonicalize(packages.join(name)).ok()?;
        let manifest: Value = serde_json::from_slice(&fs::read(root.join("package.json")).ok()?).ok()?;
        let program = match &manifest["bin"] {
            _ if is_pinned && manifest["version"] != version => None,
            Value::Object(programs) => programs.get(name.rsplit('/').next()?).or(programs.values().next()),
            only => Some(only),
        };
        Some(tidy(&root.join(program?.as_str()?)))
    })
}
