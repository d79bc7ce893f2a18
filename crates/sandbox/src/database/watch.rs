//! What has happened to the tables, seen from a session of our own. Only what was committed counts as a change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config, SimpleQueryMessage, SimpleQueryRow};
use turncoat_core::{Access, Args};

use super::cluster::{Running, WATCHER};
use super::names::{Name, resolve};
use crate::{Error, Sight};

/// A longer table is `null` in the state, so an expression that reads it fails and doesn't pass for false.
const MOST_ROWS: usize = 10_000;
/// These outrank what the database's owner may set.
const SETTINGS: &str = "-c search_path=pg_catalog,pg_temp -c default_transaction_read_only=on -c lock_timeout=500 \
    -c statement_timeout=30000 -c idle_session_timeout=0 -c synchronize_seqscans=off -c row_security=off \
    -c DateStyle=ISO -c IntervalStyle=postgres -c TimeZone=UTC -c extra_float_digits=1 -c bytea_output=hex";
const END_OTHERS: &str = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity \
    WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()";

pub type Tables = BTreeMap<Name, Table>;

#[derive(Clone)]
pub struct Table {
    /// Its own and its partitions' and children's.
    ids: Vec<u32>,
    /// Names and types.
    columns: Vec<(String, String)>,
    /// Of its rows, in any order.
    digest: String,
    rows: Arc<Value>,
}

impl Table {
    pub fn column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|(name, _)| name.as_str()).collect()
    }

    fn is_like(&self, other: &Self) -> bool {
        self.columns == other.columns && self.digest == other.digest
    }
}

/// It can read everything and write nothing, and calls no function that a client could define.
pub struct Watcher(Client);

impl Watcher {
    pub async fn connect(server: &Running, database: &str, password: &str) -> Result<Self, Error> {
        let mut config = Config::new();
        config.user(WATCHER).password(password).dbname(database).options(SETTINGS);
        server.connect(config).await.map(Self)
    }

    pub async fn all(&self) -> Result<Tables, Error> {
        Ok(self.tables(&Tables::new(), None).await?.0)
    }

    /// The `wanted` tables, or all of them with their rows. A table that an open transaction holds stays as it was
    /// `last` seen, and then the answer isn't complete.
    async fn tables(&self, last: &Tables, wanted: Option<&BTreeSet<&Name>>) -> Result<(Tables, bool), Error> {
        let (mut tables, mut is_complete) = (Tables::new(), true);
        for row in self.0.query_typed(include_str!("tables.sql"), &[]).await? {
            let name = Name { schema: row.try_get(0)?, table: row.try_get(1)? };
            if wanted.is_some_and(|wanted| !wanted.contains(&name)) {
                continue;
            }
            let columns =
                row.try_get::<_, Vec<String>>(3)?.into_iter().zip(row.try_get::<_, Vec<String>>(4)?).collect();
            let table = Table { ids: row.try_get(6)?, columns, digest: String::new(), rows: Arc::new(Value::Null) };
            let seen = match (row.try_get(2)?, row.try_get(5)?) {
                (false, _) => Some(table),
                (true, true) => None,
                (true, false) => match self.fill(&name, table, last.get(&name), wanted.is_none()).await {
                    Err(error) if is_passing(&error) => None,
                    filled => Some(filled?),
                },
            };
            is_complete &= seen.is_some();
            tables.extend(seen.or_else(|| last.get(&name).cloned()).map(|table| (name, table)));
        }
        Ok((tables, is_complete))
    }

    async fn fill(
        &self,
        name: &Name,
        mut table: Table,
        last: Option<&Table>,
        wants_rows: bool,
    ) -> Result<Table, tokio_postgres::Error> {
        let hash = "hashtextextended(textin(record_out(ROW(t.*))), 0)";
        table.digest = self.text(&format!("SELECT concat(count(*), ' ', sum({hash})) FROM {} t", name.sql())).await?;
        if let Some(last) = last.filter(|last| last.is_like(&table) && !last.rows.is_null()) {
            table.rows = last.rows.clone();
        } else if wants_rows {
            let rows = self.rows(&format!("SELECT * FROM {} LIMIT {}", name.sql(), MOST_ROWS + 1)).await?;
            let object = |row: &SimpleQueryRow| {
                let cell = |at, kind| row.try_get(at).ok().flatten().map_or(Value::Null, |text| value(text, kind));
                let cells = table.columns.iter().enumerate().map(|(at, (name, kind))| (name.clone(), cell(at, kind)));
                Value::Object(cells.collect())
            };
            table.rows = Arc::new(if rows.len() > MOST_ROWS { Value::Null } else { rows.iter().map(object).collect() });
        }
        Ok(table)
    }

    async fn rows(&self, query: &str) -> Result<Vec<SimpleQueryRow>, tokio_postgres::Error> {
        let row = |message| if let SimpleQueryMessage::Row(row) = message { Some(row) } else { None };
        Ok(self.0.simple_query(query).await?.into_iter().filter_map(row).collect())
    }

    async fn text(&self, query: &str) -> Result<String, tokio_postgres::Error> {
        Ok(self.rows(query).await?.first().and_then(|row| row.get(0)).unwrap_or_default().into())
    }

    /// It differs once anything has been committed.
    async fn moment(&self) -> Result<String, Error> {
        Ok(self.text("SELECT pg_current_snapshot()").await?)
    }

    /// A session that ends rolls back, lets go of its locks and reports its reads.
    async fn end_others(&self) -> Result<(), Error> {
        for _ in 0..5000 {
            if self.rows(END_OTHERS).await?.is_empty() {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        Err(Error("a session doesn't end".into()))
    }
}

/// A session took the table between two of our queries.
fn is_passing(error: &tokio_postgres::Error) -> bool {
    error.code().is_some_and(|code| [SqlState::LOCK_NOT_AVAILABLE, SqlState::UNDEFINED_TABLE].contains(code))
}

fn value(text: &str, kind: &str) -> Value {
    match kind.split('(').next().unwrap_or(kind) {
        "boolean" => (text == "t").into(),
        "smallint" | "integer" | "bigint" | "numeric" | "real" | "double precision" | "json" | "jsonb" => {
            serde_json::from_str(text).unwrap_or_else(|_| text.into())
        }
        _ => text.into(),
    }
}

/// One episode's tables.
pub struct Watch {
    watcher: Watcher,
    start: Arc<Tables>,
    watched: Vec<(Access, String)>,
    now: Arc<Tables>,
    /// When `now` was complete, and whether it has every table.
    seen: Option<(String, bool)>,
    /// The servers have ended.
    pub is_over: bool,
}

impl Watch {
    pub async fn begin(watcher: Watcher, start: Arc<Tables>, watched: &[(Access, &str)]) -> Result<Self, Error> {
        let watched = watched.iter().map(|&(access, asset)| (access, asset.to_owned())).collect();
        let seen = Some((watcher.moment().await?, true));
        Ok(Self { watcher, now: start.clone(), start, watched, seen, is_over: false })
    }

    pub async fn look(&mut self, sight: &mut Sight) -> Result<(), Error> {
        if self.is_over {
            self.watcher.end_others().await?;
        }
        let start = self.start.clone();
        let assets = |wanted: Access| -> Vec<(String, Vec<&Name>)> {
            let assets = self.watched.iter().filter(|(access, _)| *access == wanted);
            assets.map(|(_, asset)| (asset.clone(), resolve(asset, start.keys()))).collect()
        };
        let (unchanged, unread) = (assets(Access::Changed), assets(Access::Read));
        for (asset, names) in unread {
            let ids: Vec<u32> = names.iter().flat_map(|name| start[*name].ids.clone()).collect();
            if !self.watcher.0.query_typed(include_str!("reads.sql"), &[(&ids, Type::OID_ARRAY)]).await?.is_empty() {
                sight.touched.insert((Access::Read, asset));
            }
        }
        let wanted = unchanged.iter().flat_map(|(_, names)| names.iter().copied()).collect();
        self.refresh(sight.state.is_none().then_some(&wanted)).await?;
        let changed = unchanged.into_iter().filter(|(_, names)| names.iter().any(|name| self.has_changed(name)));
        sight.touched.extend(changed.map(|(asset, _)| (Access::Changed, asset)));
        sight.state.iter_mut().for_each(|state| self.describe(state));
        Ok(())
    }

    async fn refresh(&mut self, wanted: Option<&BTreeSet<&Name>>) -> Result<(), Error> {
        let (moment, is_whole) = (self.watcher.moment().await?, wanted.is_none());
        if self.seen.as_ref().is_some_and(|(seen, was_whole)| *seen == moment && (*was_whole || !is_whole)) {
            return Ok(());
        }
        let (tables, is_complete) = self.watcher.tables(&self.now, wanted).await?;
        if self.is_over && !is_complete {
            return Err(Error("a table is still locked".into()));
        }
        (self.now, self.seen) = (tables.into(), is_complete.then_some((moment, is_whole)));
        Ok(())
    }

    fn has_changed(&self, name: &Name) -> bool {
        !self.start.get(name).zip(self.now.get(name)).is_some_and(|(before, now)| before.is_like(now))
    }

    /// It adds to what other databases of the sandbox have put there.
    fn describe(&self, state: &mut Args) {
        let rows: fn(&Table) -> Value = |table| (*table.rows).clone();
        for (key, part) in [("tables", rows), ("columns", |table| table.column_names().into())] {
            let all = state.entry(key).or_insert_with(|| Args::new().into()).as_object_mut();
            all.into_iter()
                .for_each(|all| all.extend(self.now.iter().map(|(name, own)| (name.to_string(), part(own)))));
        }
        let names: BTreeSet<&Name> = self.start.keys().chain(self.now.keys()).collect();
        let changed = names.into_iter().filter(|name| self.has_changed(name)).map(|name| name.to_string().into());
        if let Some(Value::Array(all)) = state.get_mut("changed") {
            all.extend(changed);
        }
    }
}
