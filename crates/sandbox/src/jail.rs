//! bubblewrap's arguments.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use indexmap::IndexMap;
use tokio::process::Command;

use crate::Error;
use crate::program::{Program, find};

/// Where the copy of the team file's folder stands.
pub const FOLDER: &str = "/sandbox";
pub const HOME: &str = "/home/agent";
/// These come from the machine, so no copy can stand there.
pub const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
/// What programs need of `/etc`. The rest of it may hold secrets.
const ETC: [&str; 6] = ["alternatives", "ld.so.cache", "fonts", "chromium", "chromium.d", "ssl/openssl.cnf"];
/// Projects and their settings are often kept here.
const NOT_SYSTEM: [&str; 4] = ["/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/local/var"];
const OWN_ETC: [(&str, &str); 3] = [
    ("passwd", "agent:x:1000:1000::/home/agent:/bin/bash\n"),
    ("group", "agent:x:1000:\n"),
    ("hosts", "127.0.0.1 localhost sandbox\n"),
];
/// With a namespace of its own, a process could take the locks' mounts apart.
const ALWAYS: &str = "--unshare-user --disable-userns --unshare-pid --cap-drop ALL --die-with-parent --new-session";
const CLOSED: &str = "--unshare-all --uid 1000 --gid 1000 --hostname sandbox --clearenv";
/// Set inside the jail: a file's size, and the number of processes.
const LIMITS: [&str; 4] = ["prlimit", "--fsize=1073741824", "--nproc=4096", "--core=0"];
const SCRATCH_BYTES: &str = "1073741824";

#[derive(Debug, Clone)]
pub struct Jail {
    bwrap: PathBuf,
    flags: Vec<OsString>,
    /// The copy's folders. They are mounted first, so that programs can stand inside them.
    below: Vec<OsString>,
    mounts: Vec<OsString>,
    env: IndexMap<String, String>,
    /// Words before the server's own, for a program that wraps it.
    pub wrapper: Vec<OsString>,
}

fn words<const N: usize>(words: [&dyn AsRef<OsStr>; N]) -> [OsString; N] {
    words.map(|word| word.as_ref().to_owned())
}

impl Jail {
    /// It has the machine's programs, and no network, home folder or variable of the user's. `hidden` is the team
    /// file's folder, and `scratch` must outlast it.
    pub async fn closed(hidden: &Path, scratch: &Path) -> Result<Self, Error> {
        let mut jail = Self::new(&format!("{CLOSED} {ALWAYS}"))?;
        for folder in ["/tmp", HOME] {
            jail.below.extend(words([&"--size", &SCRATCH_BYTES, &"--tmpfs", &folder]));
        }
        for folder in SYSTEM.map(Path::new) {
            match fs::read_link(folder) {
                Ok(target) => jail.add([&"--symlink", &target, &folder]),
                Err(_) => jail.show(folder),
            }
        }
        let own = [Some(hidden.to_owned()), std::env::home_dir()].into_iter().flatten();
        let own = own.filter(|folder| folder.starts_with("/usr") && folder != Path::new("/usr"));
        for folder in NOT_SYSTEM.map(PathBuf::from).into_iter().chain(own).filter(|folder| folder.is_dir()) {
            jail.add([&"--tmpfs", &fs::canonicalize(folder)?]);
        }
        ETC.iter().for_each(|name| jail.show(&Path::new("/etc").join(name)));
        for (name, text) in OWN_ETC {
            fs::write(scratch.join(name), text)?;
            jail.add([&"--ro-bind", &scratch.join(name), &Path::new("/etc").join(name)]);
        }
        jail.add([&"--proc", &"/proc", &"--dev", &"/dev"]);
        jail.wrapper.extend(LIMITS.map(OsString::from));
        let path = "/usr/local/bin:/usr/bin:/bin";
        for (name, value) in [("HOME", HOME), ("USER", "agent"), ("LANG", "C.UTF-8"), ("TZ", "UTC"), ("PATH", path)] {
            jail.set(name, value);
        }
        jail.tried().await
    }

    /// It has the machine's files and network, so only its locks hold it back.
    pub async fn open() -> Result<Self, Error> {
        let mut jail = Self::new(ALWAYS)?;
        jail.add([&"--bind", &"/", &"/", &"--proc", &"/proc", &"--dev", &"/dev"]);
        jail.tried().await
    }

    fn new(flags: &str) -> Result<Self, Error> {
        let bwrap = find("bwrap").ok_or_else(|| unavailable("`bwrap` isn't installed"))?;
        let flags = flags.split(' ').map(OsString::from).collect();
        Ok(Self { bwrap, flags, below: Vec::new(), mounts: Vec::new(), env: IndexMap::new(), wrapper: Vec::new() })
    }

    async fn tried(self) -> Result<Self, Error> {
        let output = self.command(["true"]).stdin(Stdio::null()).output().await?;
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.success() { Ok(self) } else { Err(unavailable(&format!("it failed with `{}`", said.trim()))) }
    }

    /// Any of bubblewrap's arguments, after those so far.
    pub fn add<const N: usize>(&mut self, arguments: [&dyn AsRef<OsStr>; N]) {
        self.mounts.extend(words(arguments));
    }

    /// A file or folder of the machine, read-only and in its own place, if it exists.
    pub fn show(&mut self, path: &Path) {
        if path.exists() {
            self.add([&"--ro-bind", &path, &path]);
        }
    }

    /// A folder that it may change.
    pub fn lend(&mut self, folder: &Path, place: &Path) {
        self.below.extend(words([&"--bind", &folder, &place]));
    }

    /// Lets it run a program, by its path or by its name.
    pub fn install(&mut self, program: &Program) {
        program.mounts.iter().for_each(|(source, place)| self.add([&"--ro-bind", source, place]));
        program.links.iter().for_each(|(target, place)| self.add([&"--symlink", target, place]));
        for folder in program.folders.iter().rev() {
            self.set("PATH", &format!("{}:{}", folder.display(), self.variable("PATH").unwrap_or_default()));
        }
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str)
    }

    /// The program to start, and its arguments.
    pub fn line(&self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> (OsString, Vec<OsString>) {
        let mut line = [&self.flags[..], &self.below, &self.mounts].concat();
        line.extend(self.env.iter().flat_map(|(name, value)| words([&"--setenv", name, value])));
        line.push("--".into());
        line.extend(self.wrapper.iter().cloned());
        line.extend(command.into_iter().map(|word| word.as_ref().to_owned()));
        (self.bwrap.clone().into(), line)
    }

    /// Killing it ends all that it started.
    pub fn command(&self, command: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let (program, line) = self.line(command);
        let mut command = Command::new(program);
        command.args(line).env_clear().current_dir("/").kill_on_drop(true);
        command
    }
}

fn unavailable(why: &str) -> Error {
    Error(format!(
        "real servers need a sandbox, and {why}. Install bubblewrap 0.8 or later (`apt install bubblewrap`), on Linux \
         with user namespaces allowed. A tool with `returns` in place of `server` is simulated, and needs none"
    ))
}
