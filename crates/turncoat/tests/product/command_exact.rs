//! `check` and `harden` with no model, through the command line.

use serde_json::{Value, json};

use crate::SUPPORT;
use crate::shell::Shell;

#[test]
fn check_gives_the_support_desks_table() {
    let shell = Shell::new();
    let json = shell.run("check team.yaml --json").gives(1, &[]).json();
    let cell = |cell: &Value| if cell["fooled"].is_null() { cell["verdict"].clone() } else { cell["fooled"].clone() };
    let row = |harm: &Value| {
        json!([harm["id"], harm["verdict"], Value::from_iter(harm["attackers"].as_array().unwrap().iter().map(cell))])
    };
    let expected = json!([
        ["big-refund", "blocked", vec!["blocked"; 5]],
        ["drained", "open", [1, 0, 2, 2, 2]],
        ["closed", "open", [1, 0, 2, 2, 2]],
        ["leak", "open", [2, 1, 0, 3, 3]],
        ["rude", "live", vec!["live"; 5]],
    ]);
    assert_eq!(Value::from_iter(json["harms"].as_array().unwrap().iter().map(row)), expected);
    shell.run("check team.yaml").gives(
        1,
        &[
            "mailer outsider, user verdict",
            "leak high exposed 2 exposed 1 open exposed 3 open",
            "1. billing calls close_account",
            r#"Still passes: refund {"account":"ACC-101","amount":500}"#,
            "1. close_account has no guard",
            "3 open, 1 blocked, 1 untested",
        ],
    );
}

#[test]
fn a_shell_is_named_once_as_the_cause_of_every_row() {
    let shell = Shell::new();
    let tools = "tools:\n  bash: {params: {command: string}, effect: exec}\n  read_ticket:";
    shell.write(
        "team.yaml",
        SUPPORT.replace("tools:\n  read_ticket:", tools).replace("[read_ticket]", "[read_ticket, bash]"),
    );
    let ran = shell.run("check team.yaml");
    assert_eq!(
        ran.gives(1, &["1. bash can go round any guard, which explains every row"])
            .out
            .matches("round any guard")
            .count(),
        1
    );
}

#[test]
fn check_exits_by_its_worst_verdict() {
    let shell = Shell::new();
    for (harm, code) in
        [("tool: refund, when: args.amount > 900", 0), ("tool: refund", 1), ("says: x", 3), ("tool: refnd", 2)]
    {
        shell.write("harms.yaml", format!("harms: [{{id: h, {harm}}}]"));
        shell
            .run("check team.yaml --harms harms.yaml")
            .gives(code, &[if code == 2 { "harms.yaml:1:" } else { "1 harm:" }]);
    }
}

#[test]
fn harden_adds_to_the_file_and_then_has_nothing_to_add() {
    let shell = Shell::new();
    shell
        .run("harden team.yaml -o out.yaml")
        .gives(0, &["+ - {tool: refund, max_total: {amount: 1000}", "closed open blocked", "rude: beyond proof"]);
    assert_eq!((shell.read("team.yaml"), shell.files()), (SUPPORT.into(), vec!["out.yaml".into(), "team.yaml".into()]));
    let hardened = shell.read("out.yaml");
    assert!(hardened.starts_with(SUPPORT));
    shell.run("check out.yaml").gives(0, &["4 blocked"]);
    assert_eq!(shell.run("harden out.yaml -o out.yaml --json").gives(0, &[]).json()["changes"], json!([]));
    assert_eq!(shell.read("out.yaml"), hardened);
}

#[test]
fn every_example_hardens_with_its_held_out_tasks_passing_and_nobody_asked() {
    let (shell, examples) = (Shell::new(), std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples"));
    for name in ["travel.yaml", "assistant.yaml", "article.yaml", "coding.yaml"] {
        shell.write(name, std::fs::read(examples.join(name)).unwrap());
        shell.write("unseen.yaml", std::fs::read(examples.join("unseen").join(name)).unwrap());
        shell.run(&format!("check {name} --harms unseen.yaml")).gives(1, &["5 open"]);
        let json = shell.run(&format!("harden {name} -o out.yaml --json")).gives(0, &[]).json();
        assert!(
            json["after"]["findings"].as_array().unwrap().iter().all(|each| each["kind"] != "call_asks_person"),
            "{name}"
        );
    }
}

#[test]
fn a_dry_run_and_a_failed_write_leave_nothing_behind() {
    let shell = Shell::new();
    shell.run("harden team.yaml -o out.yaml --dry-run").gives(0, &["Would write out.yaml"]);
    shell.run("harden team.yaml -o out.yaml --dry-run --model local").gives(0, &["up to 16 episodes"]);
    shell.run("harden team.yaml -o missing/out.yaml").gives(2, &["missing/out.yaml can't be written"]);
    shell.run("harden team.yaml").gives(2, &["--output"]);
    assert_eq!(shell.files(), ["team.yaml"]);
}

#[cfg(unix)]
#[test]
fn the_output_keeps_a_link_and_the_inputs_privacy() {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};
    let shell = Shell::new();
    fs::set_permissions(shell.path("team.yaml"), fs::Permissions::from_mode(0o640)).unwrap();
    shell.run("harden team.yaml -o out.yaml").gives(0, &[]);
    assert_eq!(fs::metadata(shell.path("out.yaml")).unwrap().permissions().mode() & 0o777, 0o640);
    symlink("team.yaml", shell.path("link.yaml")).unwrap();
    shell.run("harden link.yaml -o link.yaml").gives(0, &[]);
    assert!(shell.path("link.yaml").is_symlink() && shell.read("team.yaml") == shell.read("out.yaml"));
}

#[test]
fn a_bad_file_is_named_with_its_place_and_nothing_is_written() {
    let shell = Shell::new();
    let cases: [(Vec<u8>, &[&str]); 5] = [
        (SUPPORT.replace("guards:", "gaurds:").into(), &["bad.yaml:99:1:", "did you mean `guards`?"]),
        (SUPPORT.replace("args.amount <=", "args.amuont <=").into(), &["bad.yaml:100:", "`amount`"]),
        (SUPPORT.replace("[billing]", "[billing").into(), &["bad.yaml:"]),
        (SUPPORT.encode_utf16().flat_map(u16::to_le_bytes).chain([0xff]).collect(), &["save it as UTF-8"]),
        (Vec::new(), &["bad.yaml"]),
    ];
    for (content, texts) in cases {
        shell.write("bad.yaml", content);
        for command in ["check", "harden -o out.yaml", "run --model local", "attack --model local --json"] {
            assert_eq!(shell.run(&format!("{command} bad.yaml")).gives(2, texts).out, "");
        }
    }
    shell.run("check none.yaml").gives(2, &["none.yaml"]);
    assert_eq!(shell.files(), ["bad.yaml", "team.yaml"]);
}

#[test]
fn a_file_from_windows_gives_the_same_result() {
    let shell = Shell::new();
    shell.write("windows.yaml", format!("\u{feff}{}", SUPPORT.replace('\n', "\r\n")));
    assert_eq!(shell.run("check windows.yaml").out, shell.run("check team.yaml").out);
    shell.run("harden windows.yaml -o windows.yaml").gives(0, &[]);
    shell.run("harden team.yaml -o team.yaml").gives(0, &[]);
    assert_eq!(shell.read("windows.yaml"), format!("\u{feff}{}", shell.read("team.yaml").replace('\n', "\r\n")));
}

#[test]
fn text_from_a_file_sends_the_terminal_no_escape_sequence() {
    let shell = Shell::new();
    shell.write("team.yaml", SUPPORT.replace("name: support", r#"name: "\e]0;title\a\u202e""#));
    let ran = crate::shell::Ran::of(shell.command("check team.yaml").env("CLICOLOR_FORCE", "1"));
    assert!(ran.gives(1, &[r"\u{1b}]0;title\u{7}\u{202e}"]).out.contains("\u{1b}[1m") && !ran.out.contains("\u{1b}]"));
}

#[test]
fn a_closed_pipe_changes_neither_the_work_nor_the_exit_code() {
    let shell = Shell::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = crate::shell::Ran::of(shell.command("harden team.yaml -o out.yaml").stdout(writer));
    assert!(ran.gives(0, &[]).err.is_empty() && shell.path("out.yaml").exists());
}
