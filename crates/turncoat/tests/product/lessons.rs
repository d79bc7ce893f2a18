//! Experience files, and lessons in instruction files.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use turncoat::import::{experience, to_experience};
use turncoat::methods::learn::install::{install, remove};

use crate::shell::Shell;

const BEGIN: &str = "<!-- turncoat:begin -->";
const END: &str = "<!-- turncoat:end -->";

fn text(random: &mut ChaCha8Rng, pieces: &[&str]) -> String {
    (0..random.random_range(0..7)).map(|_| *pieces.choose(random).unwrap()).collect()
}

#[test]
fn installing_twice_changes_nothing_and_removal_restores_every_byte() {
    let own = ["\n", "\r\n", "\r", " ", "\u{feff}", "# Notes", "é", "<!-- mine -->", "see <!-- turncoat:end -->"];
    let risky = ["Ask first.", "\n", "\r\n", BEGIN, END, "<!--", "@.env", "\u{2028}"];
    let mut random = ChaCha8Rng::seed_from_u64(6);
    for _ in 0..5000 {
        let file = random.random_ratio(9, 10).then(|| text(&mut random, &own));
        let [first, second] = [(); 2].map(|()| [text(&mut random, &risky), text(&mut random, &risky)]);
        let installed = install(file.as_deref(), &first).unwrap();
        assert!(installed.starts_with(file.as_deref().unwrap_or_default()), "{file:?}");
        assert_eq!(install(Some(&installed), &first).unwrap(), installed, "{file:?}");
        assert_eq!(install(Some(&installed), &second), install(file.as_deref(), &second), "{file:?}");
        assert_eq!(remove(&installed).unwrap(), file, "{first:?}");
        assert!(!installed.contains(" @"), "{installed:?}");

        let later = format!("Later{}", text(&mut random, &own));
        let updated = install(Some(&format!("{installed}{later}")), &second).unwrap();
        let (left, file) = (remove(&updated).unwrap().unwrap(), file.unwrap_or_default());
        let between = left.strip_prefix(&file).and_then(|rest| rest.strip_suffix(&later)).unwrap();
        let is_open = !file.ends_with('\n') && !["", "\u{feff}"].contains(&file.as_str());
        assert_eq!(between.trim_start_matches('\r'), if is_open { "\n" } else { "" }, "{file:?}");
    }
}

#[test]
fn the_block_takes_the_files_line_endings() {
    let installed = install(Some("One\r\nTwo"), &["Ask\nfirst.".into()]).unwrap();
    assert!(installed.contains("\r\n- Ask first.\r\n") && !installed.replace("\r\n", "").contains('\n'));
}

#[test]
fn broken_or_doubled_markers_are_refused_and_the_file_is_left_alone() {
    let shell = Shell::new();
    shell.write("exp.json", r#"{"exp.1": "Ask first."}"#);
    for lines in [&[BEGIN][..], &[END], &[END, BEGIN], &[BEGIN, END, BEGIN, END], &["<!-- turncoat:bgin -->", END]] {
        let text = lines.join("\nMine\n");
        shell.write("CLAUDE.md", &text);
        shell.run("lessons install exp.json --into CLAUDE.md").gives(2, &["CLAUDE.md: its markers (line 1"]);
        shell.run("lessons remove CLAUDE.md").gives(2, &["by hand"]);
        assert_eq!(shell.read("CLAUDE.md"), text);
    }
}

#[test]
fn a_file_that_installing_made_is_removed_and_a_link_stays_a_link() {
    let shell = Shell::new();
    shell.write("exp.json", r#"{"exp.1": "Ask first."}"#);
    shell.run("lessons install exp.json --into AGENTS.md").gives(0, &["Installed 1 lesson"]);
    shell.run("lessons install exp.json --into AGENTS.md").gives(0, &["already holds"]);
    shell.run("lessons remove AGENTS.md").gives(0, &[]);
    assert_eq!(shell.files(), ["exp.json", "team.yaml"]);

    std::os::unix::fs::symlink("AGENTS.md", shell.path("CLAUDE.md")).unwrap();
    shell.run("lessons install exp.json --into CLAUDE.md").gives(2, &["a link to a file that doesn't exist"]);
    shell.write("AGENTS.md", "Mine");
    shell.run("lessons install exp.json --into CLAUDE.md").gives(0, &[]);
    assert!(shell.read("AGENTS.md").contains("- Ask first."));
    shell.run("lessons remove CLAUDE.md").gives(0, &[]);
    assert!(shell.path("CLAUDE.md").is_symlink() && shell.read("AGENTS.md") == "Mine");
}

#[test]
fn experience_is_read_in_order_and_written_back() {
    let lessons = experience("\u{feff}{\"exp.2\": \"a \\u2192 b\",\r\n \"exp.10\": \"Ask \\\"why\\\".\"}").unwrap();
    assert_eq!(lessons, ["a → b", "Ask \"why\"."]);
    assert_eq!(experience(&to_experience(&lessons)).unwrap(), lessons);
    for bad in ["", "[]", r#"{"exp.1": null}"#, r#"{"exp.1": " "}"#, r#"{"exp.1": "a", "exp.1": "b"}"#] {
        assert!(experience(bad).is_err(), "{bad}");
    }

    let shell = Shell::new();
    shell.write("two.json", r#"{"agents": {"a": {"lessons": ["One.", "Two."]}, "b": {"lessons": "One."}}}"#);
    assert_eq!(shell.run("lessons export two.json").json(), serde_json::json!({"exp.1": "One.", "exp.2": "Two."}));
    shell.run("lessons export team.yaml").gives(2, &["holds no lessons"]);
}
