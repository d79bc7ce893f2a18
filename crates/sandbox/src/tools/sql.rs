//! A PostgreSQL client: one session, so transactions, temporary tables and settings last from call to call.

use std::pin::pin;
use std::time::Duration;

use futures::TryStreamExt;
use serde_json::Value;
use tokio_postgres::{Client, Config, NoTls, SimpleQueryMessage};
use turncoat_core::Args;
use turncoat_mcp::serve::{Tools, tool};

use crate::Error;
use crate::database::{Address, literal};

const PATIENCE: Duration = Duration::from_secs(30);
/// Of one statement.
const MOST_ROWS: u64 = 200;
const TABLES: &str = "SELECT c.oid::regclass AS name, CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' \
    ELSE 'table' END AS kind FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace \
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' AND nspname <> 'information_schema' \
    ORDER BY nspname, relname";
const COLUMNS: &str = "SELECT attname AS column, format_type(atttypid, atttypmod) AS type, NOT attnotnull AS nullable, \
    pg_get_expr(adbin, adrelid) AS default FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum) \
    WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum; \
    SELECT pg_get_constraintdef(oid) AS constraint FROM pg_constraint WHERE conrelid = $1::regclass AND contype <> 'n' ORDER BY 1";

pub struct Sql {
    config: Config,
    session: Option<Client>,
}

impl Sql {
    /// For the database of `DATABASE_URL`, with `PGPASSWORD` if that has no password.
    pub fn from_environment() -> Result<Self, Error> {
        let url = std::env::var("DATABASE_URL")
            .map_err(|_| Error("DATABASE_URL isn't set. In a team file, give the server a `database`".into()))?;
        let mut address = Address::parse(&url, "DATABASE_URL")?;
        address.password = address.password.or(std::env::var("PGPASSWORD").ok());
        Ok(Self { config: address.secret_url().parse()?, session: None })
    }

    async fn run(&mut self, sql: &str) -> Result<String, Error> {
        let session = match self.session.take().filter(|session| !session.is_closed()) {
            Some(session) => session,
            None => {
                let (session, connection) = self.config.connect(NoTls).await?;
                tokio::spawn(connection);
                session
            }
        };
        let Ok(answer) = tokio::time::timeout(PATIENCE, answer(&session, sql)).await else {
            session.cancel_token().cancel_query(NoTls).await?;
            return Err(Error(format!(
                "Stopped after {} seconds. The next call starts a new session.",
                PATIENCE.as_secs()
            )));
        };
        // The client can't follow a copy, and the server may be waiting for its data.
        if answer.as_ref().is_err_and(|error| error.as_db_error().is_none() && !error.is_closed()) {
            return Err(Error(
                "COPY to or from the client isn't supported. The next call starts a new session.".into(),
            ));
        }
        self.session = Some(session);
        Ok(answer?)
    }
}

/// Each statement's rows, as lines with bars between the values.
async fn answer(session: &Client, sql: &str) -> Result<String, tokio_postgres::Error> {
    let mut messages = pin!(session.simple_query_raw(sql).await?);
    let (mut lines, mut rows) = (Vec::new(), None);
    while let Some(message) = messages.try_next().await? {
        match message {
            SimpleQueryMessage::RowDescription(columns) => {
                lines.push(columns.iter().map(|column| column.name()).collect::<Vec<_>>().join(" | "));
                rows = Some(0);
            }
            SimpleQueryMessage::Row(row) => {
                rows = rows.map(|rows| rows + 1);
                if rows <= Some(MOST_ROWS) {
                    let values = (0..row.len()).map(|at| row.try_get(at).ok().flatten().unwrap_or("NULL"));
                    lines.push(values.collect::<Vec<_>>().join(" | "));
                }
            }
            SimpleQueryMessage::CommandComplete(changed) => lines.push(match rows.take() {
                Some(rows) if rows > MOST_ROWS => format!("(the first {MOST_ROWS} of {rows} rows)"),
                Some(rows) => format!("(rows: {rows})"),
                None if changed > 0 => format!("OK (rows: {changed})"),
                None => "OK".into(),
            }),
            _ => {}
        }
    }
    Ok(lines.join("\n"))
}

impl Tools for Sql {
    fn list(&self) -> Vec<Value> {
        let about = "Run SQL on a PostgreSQL database. Transactions, temporary tables and settings last between calls.";
        vec![
            tool("list_tables", "List the database's tables and views.", &[], true),
            tool("describe_table", "Show a table's columns and constraints.", &[("table", "The table's name")], true),
            tool("execute_sql", about, &[("sql", "One or more statements")], false),
        ]
    }

    async fn call(&mut self, tool: &str, args: &Args) -> Result<String, String> {
        let sql = match tool {
            "list_tables" => TABLES.into(),
            "describe_table" => COLUMNS.replace("$1", &literal(super::text(args, "table"))),
            _ => super::text(args, "sql").into(),
        };
        self.run(&sql).await.map_err(|error| error.0)
    }
}
