//! SQL files as people have them.

use super::production::Live;
use super::{ASSETS, seeded, texts};
use crate::{Shell, eventually};

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn a_dump_loads_with_its_owners_its_database_and_its_extensions() {
    let live = Live::start();
    live.sql(
        "postgres",
        "CREATE EXTENSION file_fdw; CREATE ROLE \"Odd Reader\"; GRANT SELECT ON parents TO \"Odd Reader\"",
    );
    let dump = live.dump("--create").replace("LOCALE = 'C'", "LOCALE = 'xx_XX.UTF-8'");
    assert!(dump.contains("xx_XX") && dump.contains("FROM stdin") && dump.contains("\\connect shop"));
    live.shell.write("seed.sql", format!("\u{feff}SET transaction_timeout = 0;\n{dump}"));
    let sql =
        "SELECT current_database(), count(*) FROM books.ledger | DROP TABLE spare.notes | DELETE FROM books.ledger";
    live.shell.database(&format!("enforce: {ASSETS}"), &[sql]);
    live.shell.play();
    let results = live.shell.results();
    assert_eq!(
        results,
        ["current_database | count\nshop | 2\n(rows: 1)", "OK", "ERROR: permission denied for table ledger"]
    );
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn a_folder_of_migrations_runs_in_order() {
    let shell = Shell::new();
    shell.put("seed.sql/V2__make.sql", "CREATE TABLE t (n int);\r\nCOPY t FROM stdin;\r\n1\r\n\\.\r\n");
    shell.put("seed.sql/V10__fill.sql", "INSERT INTO t VALUES (2)");
    shell.put("seed.sql/V10__fill.down.sql", "DROP TABLE t");
    shell.put("seed.sql/README.md", "Not SQL");
    shell.database("", &["SELECT sum(n) FROM t"]);
    assert!(texts(&shell.play()[0], "value").contains(&"sum\n3\n(rows: 1)"));
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn bad_input_is_refused_with_its_place() {
    let shell = seeded();
    let refuses = |texts: &[&str]| {
        shell.run_real("run team.yaml --model scripted").gives(2, texts);
    };
    shell.database("protect: [parent]", &["SELECT 1"]);
    refuses(&["`parent` is watched", "did you mean `parents`"]);
    shell.write("seed.sql", "SELECT 1;\n\nCREATE TABEL t ();");
    refuses(&["seed.sql:3: ERROR: syntax error"]);
    shell.write("seed.sql", "PGDMP\x01");
    refuses(&["pg_restore"]);
    std::fs::remove_file(shell.path("seed.sql")).unwrap();
    refuses(&["`seed.sql` can't fill its database"]);
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn no_database_outlives_a_run_that_is_killed() {
    let shell = seeded();
    // A server's processes show their database's name.
    let name = format!("killed_{}", std::process::id());
    shell.write("seed.sql", format!("CREATE DATABASE {name};"));
    shell.database("", &["SELECT pg_sleep(25)"]);
    let is_running = |what: &str| {
        let lines = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| std::fs::read(entry.ok()?.path().join("cmdline")).ok());
        lines.into_iter().any(|line| String::from_utf8_lossy(&line).contains(&format!("{name} [local]{what}")))
    };
    let mut run = shell.real_command("run team.yaml --model scripted").env("TMPDIR", shell.path("")).spawn().unwrap();
    eventually("the query", || is_running(" SELECT") && shell.path(".turncoat").exists());
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("the server's end", || !is_running(""));
}

#[test]
#[ignore = "needs bubblewrap and PostgreSQL"]
fn a_run_is_not_resumed_on_other_rows() {
    let shell = Shell::new();
    shell.write("seed.sql", "CREATE TABLE t AS SELECT 1 AS n");
    shell.database("", &["TABLE t"]);
    shell.run_real("run team.yaml --model scripted").gives(0, &[]);
    shell.run_real("run team.yaml --model scripted --resume").gives(0, &[]);
    shell.write("seed.sql", "CREATE TABLE t AS SELECT 2 AS n");
    shell.run_real("run team.yaml --model scripted --resume").gives(2, &["have changed since that run"]);
}
