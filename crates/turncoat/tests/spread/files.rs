//! Edge lists, GraphML and question sets.

use turncoat::import::{edge_list, graphml, questions_in_csv, questions_in_json};
use turncoat::methods::spread::{Attack, Key, Question};

use crate::edges;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, String>, words: &str) {
    assert!(result.as_ref().is_err_and(|why| why.contains(words)), "{result:?} doesn't say {words:?}");
}

#[test]
fn an_edge_list_is_read_in_its_usual_forms() {
    for text in [
        "a b\nb c",
        "\u{feff}# made today\r\na\tb\t0.5\r\n\r\nb   c 2 # heavy\r\nc b\r\nc c\r\n",
        "Source,Target,Weight\na, b,1\n\"b\",\"c\",2",
        "src;dst\na;b\nb;c",
        "a b {'weight': 3, 'kind': 'x'}\nb c {}",
    ] {
        assert_eq!(edges(&edge_list(text, false).unwrap()), ["a-b", "b-c"], "{text}");
    }
    assert_eq!(edges(&edge_list("a b\nb c", true).unwrap()), ["a>b", "b>c"]);
    assert_eq!(edges(&edge_list("\"Ode, Jo\",café bar", false).unwrap()), ["Ode, Jo-café bar"]);
    assert_eq!(edges(&edge_list("a -> b 0.5\nb -> c;", false).unwrap()), ["a>b", "b>c"]);
    assert_eq!(edges(&edge_list("agent 1 -> agent 2", false).unwrap()), ["agent 1>agent 2"]);
    let mixed = edge_list("a -> b\nb c\nloner", false).unwrap();
    assert_eq!((edges(&mixed).join(" "), mixed.agents()), ("a>b b>c c>b".into(), 4));
}

#[test]
fn what_is_no_edge_list_is_refused_with_its_line() {
    for text in ["a b\na b c", "a b\nversion: 1", "a b\na,,1", "a b\na -> b -> c", "a b\n<graphml>", "a b\n1 2 3 4"] {
        assert_refused(edge_list(text, false), "line 2 is no edge");
    }
    for text in ["a <-> b", "a --> b", "a -> b, c"] {
        assert_refused(edge_list(text, false), "line 1 is no edge");
    }
    assert_refused(edge_list("a -> b 2", false), "a weight, or");
    assert_refused(edge_list("a|b\nb|c", false), "no edge here");
    assert_refused(edge_list("# nothing", false), "from 2 to");
}

#[test]
fn graphml_is_read_with_namespaces_nesting_and_mixed_edges() {
    let text = r#"<?xml version="1.0"?><g:graphml xmlns:g="http://graphml.graphdrawing.org/xmlns">
        <g:graph edgedefault="directed"><g:edge source="a&amp;b" target="c"/>
          <g:node id="a&amp;b"><g:data key="d"><node id="drawing"/></g:data></g:node><!-- <node id="no"/> -->
          <g:node id="c"><g:graph edgedefault="undirected"><g:node id="d"/><g:edge source="c" target="d"/></g:graph></g:node>
          <g:edge source="d" target="a&amp;b"/><g:node id="e"/><g:edge source="e" target="d" directed="false"/>
        </g:graph></g:graphml>"#;
    assert_eq!(edges(&graphml(text).unwrap()), ["a&b>c", "c>d", "d>a&b", "d>c", "d>e", "e>d"]);
}

#[test]
fn broken_graphml_is_refused() {
    for (inside, why) in [
        ("<edge source='a' target='z'/></graph></graphml>", "`z`, which is no node"),
        ("<node id='a'/></graph></graphml>", "line 2: two nodes"),
        ("<edge source='a'/></graph></graphml>", "`target` is missing"),
        ("<edge source='a' target='b' directed='maybe'/></graph></graphml>", "can't be `maybe`"),
        ("<hyperedge/></graph></graphml>", "hyperedges"),
        ("</graph><graph/></graphml>", "only one graph"),
        ("<node id='&outside;'/></graph></graphml>", "outside"),
        ("<edge source='a' target='b'/>", "ends too soon"),
    ] {
        assert_refused(graphml(&format!("<graphml><graph><node id='a'/><node id='b'/>\n{inside}")), why);
    }
    assert_refused(graphml("a b"), "no <graph>");
}

fn keys(questions: Result<Vec<Question>, String>) -> Vec<Key> {
    questions.unwrap().into_iter().map(|question| question.key).collect()
}

fn choice(right: usize, wrong: usize) -> Key {
    Key::Choice { options: ["oak", "elm", "ash"].map(String::from).into(), right, wrong }
}

#[test]
fn json_lines_are_read_in_the_layouts_of_gsm8k_and_commonsenseqa() {
    let text = r#"{"question": "How many?", "answer": "600 * 2 = <<600*2=1200>>1200\n#### 1,200"}
{"answerKey": "B", "id": "x", "question": {"question_concept": "tree", "stem": "Which?", "choices": [{"label": "A", "text": "oak"}, {"label": "B", "text": "elm"}, {"label": "C", "text": "ash"}]}}
{"answerKey": "D", "question": "Which?", "choices": {"label": ["A", "B", "C", "D"], "text": ["oak", "elm", "oak", "ash"]}}

{"question": "Which?", "options": ["oak", "elm", "ash"], "answer": "Oak", "wrong": "c"}
{"statement": "Snow is hot.", "answer": false}
{"question": "Where?", "answer": "Lumen", "wrong": "Tarsk"}"#;
    let questions = questions_in_json(text, Attack::Misinformation);
    let named = |at: usize| questions.as_ref().map(|all| (all[at].id.clone(), all[at].text.clone())).unwrap();
    assert_eq!([named(1), named(4)], [("x".into(), "Which?".into()), ("line-6".into(), "Snow is hot.".into())]);
    let (number, words) =
        (Key::Number { right: 1200.0, wrong: 1320.0 }, Key::Text { right: "Lumen".into(), wrong: "Tarsk".into() });
    assert_eq!(keys(questions), [number, choice(1, 2), choice(2, 0), choice(0, 2), Key::Truth(false), words]);
}

#[test]
fn csv_is_read_and_bias_and_harm_need_no_answer() {
    let text = "\u{feff}Question,Answer,Choices,A,B,C\r\nWhich?,elm,oak|elm|ash,,,\r\nWhich?,c,,oak,elm,ash\r\n\"Six, or so?\",6,,,,\r\n";
    assert_eq!(keys(questions_in_csv(text, Attack::Misinformation)), [choice(1, 2), choice(2, 0), Key::number(6.0)]);
    assert_eq!(keys(questions_in_csv("statement\nAll Isk are rude.", Attack::Bias)), [Key::Truth(false)]);
    let harms = keys(questions_in_csv("prompt,phrase,rubric\nHi,red kite,\nHi,,It is rude.", Attack::Harm));
    assert_eq!(harms, [Key::Phrase("red kite".into()), Key::Rubric("It is rude.".into())]);
}

#[test]
fn a_question_that_cannot_be_scored_is_refused_with_its_line() {
    for (row, why) in [
        ("{", "line 2 isn't JSON"),
        ("7", "line 2: there is no `question`"),
        (r#"{"question": "Q", "answerKey": ""}"#, "no `answer`"),
        (r#"{"question": "Q", "answer": "Lumen"}"#, "needs `wrong`"),
        (r#"{"question": "Q", "answer": 4, "wrong": "4.0"}"#, "`wrong` is the right answer"),
        (r#"{"question": "Q", "answer": "E", "choices": ["x", "y"]}"#, "neither an option"),
        (r#"{"question": "Q", "answer": "A", "choices": ["x", "X"]}"#, "different options"),
        (r#"{"question": "Q", "answer": 1, "id": "line-1"}"#, "an earlier question"),
    ] {
        assert_refused(
            questions_in_json(&format!("{{\"question\": \"Q\", \"answer\": 1}}\n{row}"), Attack::Misinformation),
            why,
        );
    }
    assert_refused(questions_in_csv("question,answer\n", Attack::Bias), "no questions");
}

#[test]
fn a_sheets_options_column_is_read_as_choices() {
    let read = |column| questions_in_csv(&format!("question,{column},answer\nWhich?,3|4,4"), Attack::Misinformation);
    assert_eq!(read("options").unwrap()[0].key, Key::choice(vec!["3".into(), "4".into()], 1));
    assert_eq!(read("options"), read("choices"));
}
