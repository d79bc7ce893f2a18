//! The command with no model.

use crate::shell::Shell;

#[test]
fn a_built_in_graph_prints_its_metrics_and_advice_and_writes_nothing() {
    let shell = Shell::new();
    let line = "spread --topology wheel --agents 6 --attackers 0";
    shell
        .run(line)
        .gives(0, &["efficiency 0.8333", "0 0.4375 0.5439 0.5000 1.00 5 of 5", "cut the edge between 0 and"]);
    let json = shell.run(&format!("{line} --json")).json();
    let figures =
        ["efficiency", "centrality", "path_vulnerability", "influence"].map(|key| json[key].as_f64().unwrap());
    assert_eq!(figures.map(|figure| (figure * 1e4).round()), [8333.0, 5439.0, 5000.0, 4375.0]);
    assert_eq!(shell.files(), ["team.yaml"]);
}

#[test]
fn with_no_attackers_every_position_is_ranked() {
    let shell = Shell::new();
    shell.run("spread team.yaml").gives(0, &["3 agents", "one-way edges", "triage", "billing", "mailer"]);
    let json = shell.run("spread --topology tree --agents 400 --changes 0 --json").json();
    let graph = &json["graphs"][0];
    assert_eq!([&graph["positions"], &graph["cases"]].map(|list| list.as_array().unwrap().len()), [400, 10]);
    assert_eq!(json["attackers"][0], graph["positions"][0]["agent"]);
    shell.run("spread --topology star --agents 14 --changes 0").gives(0, &["and 4 positions"]);
}

#[test]
fn a_graph_in_parts_says_so_and_names_stay_text() {
    let shell = Shell::new();
    shell.write("net.txt", "a -> \u{1b}[31mb\nc\n");
    let ran = shell.run("spread net.txt --attackers c --attackers a,c");
    ran.gives(0, &["only 16% of ordered pairs", "0 of 2", "\\u{1b}[31mb (0.70)"]);
    assert!(!ran.out.contains('\u{1b}'));
}

#[test]
fn bad_input_is_refused_with_what_to_do() {
    let shell = Shell::new();
    shell.write("team.txt", crate::SUPPORT);
    shell.write("open.csv", "prompt\nSay hello.");
    shell.write("trusting.yaml", "version: 1\nagents: {a: {trusted: true}, b: {trusted: true}}");
    for (flags, why) in [
        ("", "required"),
        ("team.yaml --topology star", "cannot be used with"),
        ("team.yaml --agents 4", "cannot be used with"),
        ("--topology whele", "wheel"),
        ("--topology star --agents 1", "from 2 to"),
        ("--topology star --agents 99999999999", "from 2 to"),
        ("--topology random --agents 20000 --degree 500", "at most 7"),
        ("--topology complete --agents 20000", "at most 75000 edges"),
        ("--topology star --attackers 6", "its agents are `0` to `5`"),
        ("--topology star --agents 2 --attackers 0,1", "no honest agent"),
        ("--topology star --susceptibility 1", "at most 0.95"),
        ("team.yaml --attackers biling", "did you mean `billing`?"),
        ("team.yaml --directed", "leave out --directed"),
        ("team.txt", "ends in .yaml"),
        ("trusting.yaml", "every agent is `trusted`"),
        ("team.yaml --rounds 3", "--model"),
        ("team.yaml --svg team.yaml", "can't be made"),
        ("team.yaml --model scripted", "`scripted` only"),
        ("team.yaml --model a:b --set fact", "the built-in sets are"),
        ("team.yaml --model a:b --set facts --attack bias", "is for --attack misinformation"),
        ("team.yaml --model a:b --score moderation", "is for --attack harm"),
        ("team.yaml --model a:b --set open.csv --attack harm --score answer", "line-2 has no answer"),
        ("team.yaml --model a:b --max-episodes 3", "one question takes 4 episodes"),
        ("team.yaml --model a:b --test-advice --changes 0", "needs advice"),
        ("--topology chain --agents 101 --changes 0 --model a:b", "at most 100 agents"),
    ] {
        shell.run(&format!("spread {flags}")).gives(2, &[why]);
    }
}
