//! A server's data, and the jailed server that runs on it.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::time::timeout;
use tokio_postgres::{Client, Config, NoTls};

use super::psql::{FLAGS, Psql, complaint};
use super::seed::Seed;
use crate::Error;
use crate::jail::Jail;

/// Where each jail has the folder with the socket.
pub const SOCKETS: &str = "/run/postgresql";
/// The superuser. Nobody can log in as it during an episode.
pub const ROOT: &str = "turncoat_root";
/// The role that looks at the tables.
pub const WATCHER: &str = "turncoat_watcher";
const OLDEST: u32 = 15;
const PATIENCE: Duration = Duration::from_secs(60);
const SEED_PATIENCE: Duration = Duration::from_secs(600);
const INITDB: &str = "initdb --pgdata=/data --auth=trust --encoding=UTF8 --locale=C.UTF-8 --wal-segsize=1 --no-sync";
const SETTINGS: &str = include_str!("postgresql.conf");
/// It runs on the folder itself, and stops cleanly when its input ends.
const IN_PLACE: &str = "postgres -D /data & read -r _; kill -INT $!; wait $!";
/// The copy is in the jail's own memory, so it has a limit and goes with the jail.
const ON_A_COPY: &str = "cp -r /data /tmp/data && exec postgres -D /tmp/data -c hba_file=/tmp/data/episode_hba.conf";

/// The files of a server that isn't running.
pub struct Cluster {
    /// With PostgreSQL's programs.
    jail: Jail,
    folder: TempDir,
}

/// Dropping it kills it.
pub struct Running {
    jail: Jail,
    child: Child,
    pub sockets: PathBuf,
}

async fn finish(mut command: Command) -> Result<(), Error> {
    let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let late = |_| Error(format!("PostgreSQL didn't finish within {} seconds", SEED_PATIENCE.as_secs()));
    let output = timeout(SEED_PATIENCE, child.wait_with_output()).await.map_err(late)??;
    if output.status.success() { Ok(()) } else { Err(complaint(&output.stderr)) }
}

impl Cluster {
    pub async fn create(mut jail: Jail, scratch: &Path) -> Result<Self, Error> {
        super::programs::install(&mut jail)?;
        let cluster = Self::empty(jail, scratch)?;
        finish(cluster.lending().command(INITDB.split(' ').chain(["--username", ROOT]))).await?;
        let version = fs::read_to_string(cluster.data().join("PG_VERSION"))?;
        if !version.trim().parse().is_ok_and(|version: u32| version >= OLDEST) {
            return Err(Error(format!("its `database` needs PostgreSQL {OLDEST} or later, not {}", version.trim())));
        }
        fs::write(cluster.data().join("postgresql.conf"), SETTINGS)?;
        Ok(cluster)
    }

    fn empty(jail: Jail, scratch: &Path) -> Result<Self, Error> {
        let cluster = Self { jail, folder: tempfile::tempdir_in(scratch)? };
        fs::create_dir(cluster.data())?;
        Ok(cluster)
    }

    fn data(&self) -> PathBuf {
        self.folder.path().join("data")
    }

    fn lending(&self) -> Jail {
        let mut jail = self.jail.clone();
        jail.lend(&self.data(), Path::new("/data"));
        jail
    }

    pub async fn copy(&self) -> Result<Self, Error> {
        let copy = Self::empty(self.jail.clone(), self.folder.path().parent().unwrap_or(self.folder.path()))?;
        let mut jail = copy.lending();
        jail.add([&"--ro-bind", &self.data(), &"/from"]);
        finish(jail.command(["cp", "-a", "/from/.", "/data"])).await.map(|()| copy)
    }

    /// To change it. Any role can log in.
    pub async fn open(&self) -> Result<Running, Error> {
        Running::start(self.lending(), IN_PLACE, self.folder.path()).await
    }

    /// Stops the server that `open` gave. In episodes, only `role` will log in without a password.
    pub async fn close(&self, mut running: Running, role: &str) -> Result<(), Error> {
        drop(running.child.stdin.take());
        if !timeout(PATIENCE, running.child.wait()).await.is_ok_and(|ended| ended.is_ok_and(|status| status.success()))
        {
            return Err(Error("PostgreSQL didn't stop cleanly".into()));
        }
        let rules = format!("local all {role} trust\nlocal all {WATCHER} password\n");
        fs::write(self.data().join("episode_hba.conf"), rules)?;
        // What the seeds read isn't counted, and no setting of theirs outranks ours.
        fs::write(self.data().join("postgresql.auto.conf"), "")?;
        Ok(fs::remove_file(self.data().join("pg_stat/pgstat.stat"))?)
    }

    /// A server on a copy, with its socket under `folder`.
    pub async fn start(&self, folder: &Path) -> Result<Running, Error> {
        let mut jail = self.jail.clone();
        jail.add([&"--ro-bind", &self.data(), &"/data"]);
        Running::start(jail, ON_A_COPY, folder).await
    }
}

impl Running {
    async fn start(mut jail: Jail, script: &str, folder: &Path) -> Result<Self, Error> {
        let sockets = folder.join("sockets");
        fs::create_dir_all(&sockets)?;
        jail.lend(&sockets, Path::new(SOCKETS));
        let mut command = jail.command(["sh", "-c", &format!("umask 077; {script}")]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let mut log = BufReader::new(child.stderr.take().ok_or_else(|| Error("PostgreSQL has no log".into()))?);
        let mut said = String::new();
        while !said.contains("ready to accept connections") {
            let is_silent = !matches!(timeout(PATIENCE, log.read_line(&mut said)).await, Ok(Ok(1..)));
            if is_silent || said.contains("FATAL:") {
                return Err(Error(format!("PostgreSQL didn't start: {}", said.trim())));
            }
        }
        tokio::spawn(async move { tokio::io::copy(&mut log, &mut tokio::io::sink()).await });
        Ok(Self { jail, child, sockets })
    }

    fn client(&self, role: &str, database: &str) -> Command {
        let mut jail = self.jail.clone();
        [("PGHOST", SOCKETS), ("PGUSER", role), ("PGDATABASE", database)]
            .iter()
            .for_each(|(name, value)| jail.set(name, value));
        jail.command(["psql"])
    }

    pub async fn psql(&self, role: &str, database: &str) -> Result<Psql, Error> {
        Psql::open(self.client(role, database)).await
    }

    pub async fn load(&self, seed: &Seed, role: &str, database: &str) -> Result<(), Error> {
        let file = tempfile::NamedTempFile::new_in(self.sockets.parent().unwrap_or(&self.sockets))?;
        fs::write(&file, &seed.sql)?;
        let mut command = self.client(role, database);
        command.args(FLAGS).arg("--file=-").stdin(file.reopen()?);
        finish(command).await.map_err(|error| Error(error.0.replacen("<stdin>", &seed.name, 1)))
    }

    pub async fn connect(&self, mut config: Config) -> Result<Client, Error> {
        // A socket's path has at most 107 bytes, and the temporary folder's may be longer.
        let sockets = File::open(&self.sockets)?;
        let (client, connection) =
            config.host_path(format!("/proc/self/fd/{}", sockets.as_raw_fd())).connect(NoTls).await?;
        tokio::spawn(connection);
        Ok(client)
    }
}
