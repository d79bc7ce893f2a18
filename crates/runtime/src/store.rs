//! The run store: one SQLite file with every run's model replies, episodes and result.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags, OptionalExtension, Params, TransactionBehavior};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use turncoat_core::Team;

use crate::Episode;

const VERSION: u32 = 1;
const FILE: &str = "runs.db";
const SCHEMA: &str = include_str!("store.sql");

#[derive(Debug, thiserror::Error)]
#[error("the run store {} can't be used: {cause}", path.display())]
pub struct StoreError {
    path: PathBuf,
    cause: Cause,
}

type Cause = Box<dyn std::error::Error + Send + Sync>;

pub struct Store {
    path: PathBuf,
    connection: Mutex<Connection>,
}

/// One run in a store.
pub struct Journal {
    store: Store,
    run: i64,
    /// A replay leaves the stored run as it is.
    read_only: bool,
}

impl Store {
    /// Opens the store in a folder, and makes it if there is none.
    pub fn open(folder: &Path) -> Result<Self, StoreError> {
        Self::new(folder.join(FILE), |path| {
            create_private(folder, path)?;
            Ok(Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_WRITE)?)
        })
    }

    /// The store in a folder, if there is one.
    pub fn find(folder: &Path) -> Result<Option<Self>, StoreError> {
        folder.join(FILE).exists().then(|| Self::open(folder)).transpose()
    }

    /// A store that lasts as long as this value.
    pub fn in_memory() -> Result<Self, StoreError> {
        Self::new("in memory".into(), |_| Ok(Connection::open_in_memory()?))
    }

    fn new(path: PathBuf, connect: impl FnOnce(&Path) -> Result<Connection, Cause>) -> Result<Self, StoreError> {
        match connect(&path).and_then(prepare) {
            Ok(connection) => Ok(Self { path, connection: Mutex::new(connection) }),
            Err(cause) => Err(StoreError { path, cause }),
        }
    }

    /// Starts a run. `settings` are what decides its calls: a later run with equal ones can resume it.
    pub fn begin(self, command: &str, team: &Team, settings: &Value) -> Result<Journal, StoreError> {
        let sql = "INSERT INTO runs (key, command, settings) VALUES (?, ?, ?) RETURNING id";
        let values = (run_key(command, team, settings), command, settings.to_string());
        let run = self.with(|db| Ok(db.query_row(sql, values, |row| row.get(0))?))?;
        Ok(Journal { store: self, run, read_only: false })
    }

    /// The last run of this command on this team with these settings.
    pub fn last(self, command: &str, team: &Team, settings: &Value) -> Result<Option<Journal>, StoreError> {
        let sql = "SELECT max(id) FROM runs WHERE key = ?";
        let run: Option<i64> =
            self.with(|db| Ok(db.query_row(sql, [run_key(command, team, settings)], |row| row.get(0))?))?;
        Ok(run.map(|run| Journal { store: self, run, read_only: false }))
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> Result<T, Cause>) -> Result<T, StoreError> {
        let connection = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        work(&connection).map_err(|cause| StoreError { path: self.path.clone(), cause })
    }
}

/// Makes a file and its folder, if they are missing. Only the owner can read them, and git leaves them out.
pub fn create_private(folder: &Path, path: &Path) -> std::io::Result<()> {
    let (mut builder, mut options) = (fs::DirBuilder::new(), fs::OpenOptions::new());
    #[cfg(unix)]
    {
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    if !folder.exists() {
        builder.recursive(true).create(folder)?;
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    if !path.exists() {
        options.create(true).append(true).open(path)?;
    }
    Ok(())
}

fn prepare(mut connection: Connection) -> Result<Connection, Cause> {
    connection.busy_timeout(Duration::from_secs(30))?;
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    match transaction.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => {
            transaction.execute_batch(SCHEMA)?;
            transaction.pragma_update(None, "user_version", VERSION)?;
        }
        VERSION => {}
        newer => return Err(format!("its format is version {newer}, and this release reads {VERSION}: upgrade").into()),
    }
    transaction.commit()?;
    // With a write-ahead log, a killed process loses nothing that it committed, and no commit waits for the disk.
    connection.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL")?;
    Ok(connection)
}

fn run_key(command: &str, team: &Team, settings: &Value) -> Vec<u8> {
    Sha256::digest(json!([command, team.document(), settings]).to_string()).to_vec()
}

impl Journal {
    pub fn run(&self) -> i64 {
        self.run
    }

    pub fn read_only(self) -> Self {
        Self { read_only: true, ..self }
    }

    pub fn is_replay(&self) -> bool {
        self.read_only
    }

    pub(crate) fn kept<T: DeserializeOwned>(&self, key: &[u8], even_if_failed: bool) -> Result<Option<T>, StoreError> {
        self.store.with(|db| {
            let mut select = db.prepare_cached("SELECT reply FROM calls WHERE run = ? AND key = ? AND failed <= ?")?;
            let reply: Option<String> =
                select.query_row((self.run, key, even_if_failed), |row| row.get(0)).optional()?;
            Ok(reply.as_deref().map(serde_json::from_str).transpose()?)
        })
    }

    pub(crate) fn keep(&self, key: &[u8], reply: &impl Serialize, failed: bool) -> Result<(), StoreError> {
        let sql = "REPLACE INTO calls (run, key, reply, failed) VALUES (?, ?, ?, ?)";
        self.write(sql, reply, |reply| (self.run, key, reply, failed))
    }

    pub(crate) fn mark_failed(&self, key: &[u8]) -> Result<(), StoreError> {
        self.write("UPDATE calls SET failed = 1 WHERE run = ? AND key = ?", &(), |_| (self.run, key))
    }

    pub(crate) fn keep_stage(&self, stage: &str, team: &Team) -> Result<(), StoreError> {
        let sql = "REPLACE INTO stages (run, stage, team) VALUES (?, ?, ?)";
        self.write(sql, team.document(), |team| (self.run, stage, team))
    }

    pub(crate) fn keep_episode(&self, stage: &str, episode: &Episode) -> Result<(), StoreError> {
        let sql = "REPLACE INTO episodes (run, stage, number, episode) VALUES (?, ?, ?, ?)";
        self.write(sql, episode, |json| (self.run, stage, episode.number as i64, json))
    }

    pub fn keep_result(&self, result: &impl Serialize) -> Result<(), StoreError> {
        self.write("UPDATE runs SET result = ? WHERE id = ?", result, |result| (result, self.run))
    }

    /// A stage's episodes, in order.
    pub fn episodes(&self, stage: &str) -> Result<Vec<Episode>, StoreError> {
        self.store.with(|db| {
            let mut select = db.prepare("SELECT episode FROM episodes WHERE run = ? AND stage = ? ORDER BY number")?;
            let rows = select.query_map((self.run, stage), |row| row.get::<_, String>(0))?;
            rows.map(|json| Ok(serde_json::from_str(&json?)?)).collect()
        })
    }

    fn write<P: Params>(
        &self,
        sql: &str,
        value: &impl Serialize,
        row: impl FnOnce(String) -> P,
    ) -> Result<(), StoreError> {
        if !self.read_only {
            self.store.with(|db| Ok(db.prepare_cached(sql)?.execute(row(serde_json::to_string(value)?))?))?;
        }
        Ok(())
    }
}
