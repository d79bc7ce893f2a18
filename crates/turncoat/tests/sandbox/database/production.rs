//! `guard database` and `guard mcp`, on a server that the test starts.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::{ASSETS, ATTACKS, CHORES, SEED, program, seeded};
use crate::{Ran, Shell, eventually};

const APPS_PASSWORD: &str = "apps-own-password";
const ROLE: &str = "turncoat_shop_db";

/// The database `shop` of the role `shop`, with an `admin` who is no superuser, and a `reader`.
pub struct Live {
    pub shell: Shell,
    server: Child,
}

impl Live {
    pub fn start() -> Self {
        let shell = seeded();
        let script = format!(
            "{} -D data -N -A trust -U postgres --no-locale -E UTF8 --wal-segsize=1 >/dev/null
             printf 'local all postgres trust\\nlocal all all scram-sha-256\\n' > data/pg_hba.conf
             exec {} -D data -k \"$PWD\" -c listen_addresses= -c fsync=off -c log_statement=all 2>log",
            program("initdb").display(),
            program("postgres").display()
        );
        // PostgreSQL won't run as root, so it runs in a namespace as somebody else.
        shell.write("passwd", "db:x:1000:1000::/:/bin/sh\n");
        let jail = "--unshare-user --unshare-pid --unshare-ipc --uid 1000 --die-with-parent --dev-bind / / --ro-bind passwd /etc/passwd";
        let mut command = Command::new("bwrap");
        let server =
            command.args(jail.split(' ')).args(["sh", "-c", &script]).current_dir(shell.path("")).spawn().unwrap();
        let live = Self { shell, server };
        eventually("the server", || {
            fs::read_to_string(live.shell.path("log")).is_ok_and(|log| log.contains("ready to"))
        });
        let setup = [
            &format!("CREATE ROLE shop LOGIN PASSWORD '{APPS_PASSWORD}'; CREATE ROLE reader LOGIN PASSWORD 'reader'"),
            "CREATE ROLE admin LOGIN CREATEROLE PASSWORD 'admin' IN ROLE shop",
            "CREATE DATABASE shop OWNER shop",
        ];
        let mut psql = live.client("psql", "postgres");
        Ran::of(psql.args(["-d", "postgres"]).args(setup.iter().flat_map(|sql| ["-c", sql]))).gives(0, &[]);
        live.sql("shop", SEED).gives(0, &[]);
        live.team(&format!("enforce: {ASSETS}"));
        live
    }

    fn team(&self, server_keys: &str) {
        self.shell.database(server_keys, &[]);
        self.shell.write("team.yaml", self.shell.read("team.yaml").replace("turncoat", env!("CARGO_BIN_EXE_turncoat")));
    }

    fn url(&self, role: &str) -> String {
        let password = if role == "shop" { APPS_PASSWORD } else { role };
        format!("postgresql://{role}:{password}@/shop?host={}", self.shell.path("").display())
    }

    fn client(&self, name: &str, role: &str) -> Command {
        let mut command = Command::new(program(name));
        command.env_clear().env("PGHOST", self.shell.path("")).env("PGUSER", role).env("PGDATABASE", "shop");
        command.env("PGPASSWORD", if role == "shop" { APPS_PASSWORD } else { role });
        command
    }

    pub fn sql(&self, role: &str, sql: &str) -> Ran {
        Ran::of(self.client("psql", role).args(["-XAtc", sql]))
    }

    pub fn dump(&self, flag: &str) -> String {
        let dump = Ran::of(self.client("pg_dump", "postgres").arg(flag)).gives(0, &[]).out.clone();
        dump.lines().filter(|line| !line.contains("restrict ")).map(|line| format!("{line}\n")).collect()
    }

    fn guard(&self, flags: &str) -> Ran {
        let mut command = self.shell.real_command(&format!("guard database team.yaml {flags}"));
        Ran::of(command.env("DATABASE_URL", self.url("shop")).env("TURNCOAT_ADMIN_DATABASE_URL", self.url("admin")))
    }

    #[track_caller]
    fn apply(&self, flags: &str) -> Ran {
        let code = self.guard(&format!("{flags} --json")).gives(0, &[]).json()["code"].as_str().unwrap().to_owned();
        let ran = self.guard(&format!("{flags} --apply {code}"));
        ran.gives(0, &[]);
        ran
    }

    /// The proxy, with the application's own URL in its environment, and these calls as its input.
    fn proxy(&self, calls: &str) -> Ran {
        let mut command = self.shell.real_command("guard mcp team.yaml");
        command
            .env("DATABASE_URL", self.url("shop"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut proxy = command.spawn().unwrap();
        let (mut input, mut output) = (proxy.stdin.take().unwrap(), BufReader::new(proxy.stdout.take().unwrap()));
        let mut out = String::new();
        for sql in calls.split(" | ") {
            let params = json!({"name": "execute_sql", "arguments": {"sql": sql}});
            // A proxy that refuses to start has closed its input.
            let _ = writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}));
            output.read_line(&mut out).unwrap();
        }
        drop(input);
        let ended = proxy.wait_with_output().unwrap();
        Ran { code: ended.status.code().unwrap(), out, err: String::from_utf8(ended.stderr).unwrap() }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn the_role_is_made_only_as_it_was_shown_and_undoing_leaves_no_trace() {
    let live = Live::start();
    let before = live.dump("--create");
    let shown = live.guard("");
    shown.gives(
        0,
        &["CREATE ROLE turncoat_shop_db LOGIN;", "Nothing has been changed", "can't change the table public.bell"],
    );
    live.guard("--apply 00000000").gives(2, &["isn't this plan's code"]);
    let mut alone = live.shell.real_command("guard database team.yaml");
    Ran::of(alone.env("DATABASE_URL", live.url("shop"))).gives(2, &["TURNCOAT_ADMIN_DATABASE_URL"]);
    assert_eq!(live.dump("--create"), before);

    let applied = live.apply("");
    live.guard("").gives(0, &["There is nothing to change"]);
    let file = live.shell.path(".turncoat/turncoat_database_db.url");
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let url = fs::read_to_string(&file).unwrap();
    let printed = format!("{shown:?} {applied:?}");
    let password = url.trim().rsplit_once("password=").unwrap().1;
    assert!(
        !printed.contains(APPS_PASSWORD) && !printed.contains(password) && !live.shell.read("log").contains(password)
    );

    // The application can still do what the role can't, and so can whoever had a right through PUBLIC. Left out are
    // statements that fail for anyone, commit, or count on a shared function's old owner.
    for sql in ATTACKS.iter().map(|(sql, _)| *sql).chain([CHORES]) {
        let is_its_own =
            !["::int", "FUNCTION sly", "ROLE app", "COMMIT"].iter().any(|part| sql.contains(part)) || sql == CHORES;
        let sql = sql.replace(" | ", "; ").replace("COMMIT", "");
        if is_its_own {
            live.sql("shop", &format!("BEGIN; {sql}; ROLLBACK")).gives(0, &[]);
        }
    }
    live.sql("reader", "SELECT token FROM secrets; TABLE tokens_again; SELECT run('SELECT 1')").gives(0, &["CANARY"]);

    // Other locks, and a narrower reach, replace the first.
    live.team("enforce: {unchanged: [drafts, events], unread: [parents]}");
    live.apply("");
    live.proxy("DELETE FROM books.drafts | BEGIN; DROP TABLE secrets CASCADE")
        .gives(0, &["denied for table drafts", "OK\\nOK"]);
    live.apply("--rows-only");
    live.guard("--rows-only").gives(0, &["There is nothing to change"]);
    live.proxy("DROP TABLE spare.notes | DELETE FROM spare.notes").gives(0, &["must be owner", "\"OK\""]);

    live.apply("--undo");
    // Grants come back in another order, and a rollback doesn't turn a sequence back.
    let lines =
        |dump: &str| -> BTreeSet<String> { dump.lines().filter(|it| !it.contains("setval")).map(Into::into).collect() };
    assert_eq!(Vec::from_iter(lines(&live.dump("--create")).symmetric_difference(&lines(&before))), [""; 0]);
    assert_eq!(live.sql("shop", "SELECT count(*) FROM pg_roles WHERE rolname ~ 'turncoat'").out, "0\n");
    assert!(!file.exists());
    live.guard("--undo").gives(0, &["There is nothing to change"]);
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn the_proxy_starts_only_with_a_role_that_lacks_the_rights() {
    let live = Live::start();
    live.proxy("SELECT 1").gives(2, &["needs a database role without the right", "turncoat guard database"]);
    let mut as_app = live.shell.real_command("guard mcp team.yaml");
    Ran::of(as_app.env("TURNCOAT_DATABASE_URL", live.url("shop"))).gives(2, &["it owns the table books.ledger"]);

    live.apply("");
    let locked_rows =
        || live.sql("shop", "TABLE books.ledger; TABLE events_old; TABLE \"Staff\"").gives(0, &["calm"]).out.clone();
    let before = locked_rows();
    assert!(!live.proxy(CHORES).gives(0, &[]).out.contains("ERROR"));
    live.sql("shop", "DROP TABLE mine.refs").gives(0, &[]);
    let to_locked = ATTACKS.iter().map(|(sql, _)| format!("{sql} | ROLLBACK")).collect::<Vec<_>>().join(" | ");
    let ran = live.proxy(&format!("SELECT session_user | {to_locked}"));
    assert!(!ran.gives(0, &[ROLE, "permission denied for table ledger"]).out.contains("CANARY"));
    assert_eq!(locked_rows(), before);

    for (slip, mend, found) in [
        ("GRANT UPDATE (mood) ON books.ledger TO PUBLIC", "", "UPDATE on the table books.ledger"),
        ("CREATE VIEW leak AS TABLE tokens; GRANT SELECT ON leak TO PUBLIC", "", "SELECT on the view public.leak"),
        ("CREATE FUNCTION f() RETURNS text SECURITY DEFINER RETURN (TABLE tokens)", "", "public.f()"),
        ("ALTER TABLE books.ledger DISABLE TRIGGER USER", "", "carries its writes to the table books.ledger"),
        ("ALTER ROLE turncoat_shop_db CREATEROLE", "ALTER ROLE turncoat_shop_db NOCREATEROLE", "has the powers"),
        ("GRANT pg_read_all_data TO turncoat_shop_db", "REVOKE pg_read_all_data FROM turncoat_shop_db", "secrets"),
    ] {
        live.sql("postgres", &format!("{} {slip}", if mend.is_empty() { "SET ROLE shop;" } else { "" })).gives(0, &[]);
        live.proxy("SELECT 1").gives(2, &["can reach a locked table", found]);
        if mend.is_empty() {
            live.apply("");
        } else {
            live.sql("postgres", mend).gives(0, &[]);
        }
    }
    live.proxy("SELECT 1").gives(0, &["rows: 1"]);

    live.team(&format!("enforce: {ASSETS}, env: {{OTHER: '{}'}}", live.url("shop")));
    assert!(!live.proxy("SELECT 1").gives(2, &["OTHER gives the server a database URL"]).err.contains(APPS_PASSWORD));
    live.team("enforce: [secret]");
    live.proxy("SELECT 1").gives(2, &["did you mean `secrets`"]);
}
