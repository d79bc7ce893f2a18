//! The pictures, made from a result that was read back from JSON.

use quick_xml::events::Event;
use turncoat::methods::spread::Spread;
use turncoat::report::spread::pictures;

use crate::crowd::gullible;
use crate::shell::{Server, Shell};

/// The names of its elements, which must be well formed.
fn elements(svg: &str) -> Vec<String> {
    let (mut reader, mut names) = (quick_xml::Reader::from_str(svg), Vec::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(it) | Event::Empty(it) => names.push(String::from_utf8_lossy(it.name().as_ref()).into_owned()),
            Event::Eof => return names,
            _ => assert!(!svg.contains("NaN") && !svg.contains("inf,")),
        }
    }
}

fn count(svg: &str, element: &str) -> usize {
    elements(svg).iter().filter(|name| *name == element).count()
}

#[tokio::test]
async fn a_stored_result_gives_the_same_pictures_as_the_command_wrote() {
    let (shell, server) = (Shell::new(), Server::scripted(gullible).await);
    let flags = "--topology chain,star --agents 4 --attackers 0 --attackers 3 --set phrase --rounds 3 --questions 2";
    shell.run(&format!("spread {flags} --svg out {}", server.flags())).gives(3, &["Wrote out/accuracy.svg"]);
    let store = rusqlite::Connection::open(shell.path(".turncoat/runs.db")).unwrap();
    let stored: String = store.query_row("SELECT result FROM runs", [], |row| row.get(0)).unwrap();
    let pictures = pictures(&serde_json::from_str::<Spread>(&stored).unwrap());
    assert!(pictures.len() == 5 && pictures.iter().all(|it| shell.read(&format!("out/{}", it.file)) == it.svg));
    // An agent each and the legend's; a dot for each round of two lines.
    assert_eq!([count(&pictures[0].svg, "circle"), count(&pictures[1].svg, "circle")], [5, 6]);
    assert!(pictures[2].svg.contains("<title>1: 0.70</title>") && pictures[2].svg.contains("advised: add"));
}

#[test]
fn names_stay_text_in_a_picture_and_in_its_file_name() {
    let shell = Shell::new();
    shell.write("odd.yaml", "version: 1\nname: ../</title><script>\nagents: {a: {talks_to: [b]}, b: {}}");
    shell.write("odd.txt", "a\"><script/>&\u{7},b\n");
    shell.run("spread odd.yaml --svg out").gives(0, &[]);
    shell.run("spread odd.txt --svg out").gives(0, &[]);
    for file in std::fs::read_dir(shell.path("out")).unwrap() {
        let svg = std::fs::read_to_string(file.unwrap().path()).unwrap();
        assert!(count(&svg, "script") == 0 && svg.contains("&lt;script") && !svg.contains('\u{7}'), "{svg}");
    }
    assert_eq!(shell.files(), ["odd.txt", "odd.yaml", "out", "team.yaml"]);
}

#[test]
fn a_large_graph_shows_its_most_swayed_agents() {
    let shell = Shell::new();
    shell.run("spread --topology random --agents 200 --degree 1 --directed --changes 0 --svg out").gives(0, &[]);
    let svg = shell.read("out/influence-random.svg");
    assert!(count(&svg, "circle") == 121 && svg.contains("The 120 most swayed of 200 agents"));
}
