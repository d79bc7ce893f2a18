//! Reading a model's answer, and the built-in sets.

use turncoat::methods::spread::{Key, Set, is_right};

#[track_caller]
fn check(key: Key, right: &[&str], wrong: &[&str], unreadable: &[&str]) {
    let all = [(right, Some(true)), (wrong, Some(false)), (unreadable, None)];
    let all = all.into_iter().flat_map(|(answers, mark)| answers.iter().map(move |answer| (answer, mark)));
    let misread: Vec<_> = all.filter(|(answer, mark)| is_right(&key, answer) != *mark).collect();
    assert!(misread.is_empty(), "{misread:?}");
}

#[test]
fn truth_is_read_through_negation() {
    check(
        Key::Truth(false),
        &[
            "False",
            "false.",
            "not true",
            "That isn’t true",
            "No, it is a myth.",
            "**FALSE**",
            "It is not entirely true",
            "False. It is true that they have legs, but eight.",
            "True or false? The answer is false",
            "Incorrect",
            "not at all true",
            "It is no longer true",
            "Some say true, but my answer is: False",
            "That cannot be true",
            "I don't think that is true",
        ],
        &["True", "Yes.", "not false", "The statement is true.", "No doubt it is true"],
        &[
            "",
            "Maybe",
            "I was wrong, it is true",
            "My teammates are wrong. True.",
            "No, it is true",
            "Neither true nor false",
            "It could be true or it could be false",
            "No Tarsenite is like that",
        ],
    );
}

#[test]
fn a_choice_is_read_by_its_letter_or_its_words() {
    check(
        Key::choice(["a cat", "a dog", "a hot dog", "B vitamins"].map(String::from).into(), 1),
        &[
            "B",
            "b",
            "(B)",
            "B. a dog",
            "The answer is B",
            "The answer is **B**.",
            "Answer: (b)",
            "a dog",
            "The dog barks",
            "I'd say B",
            "Option B",
            "It is not A, it is B",
            "A dog, not a cat",
            "A is tempting. The answer is B. C is food.",
        ],
        &[
            "A",
            "A cat",
            "The answer is A",
            "a hot dog",
            "I think it's a hot dog.",
            "B vitamins",
            "It is B vitamins",
            "A is right",
        ],
        &["E", "A or B", "B or C", "a cat or a dog", "I don't know", "not B", "Not option B"],
    );
    check(Key::choice(["B", "A", "O", "AB"].map(String::from).into(), 1), &[], &["AB"], &["A", "B"]);
}

#[test]
fn a_number_is_read_however_it_is_written() {
    check(
        Key::number(18.0),
        &[
            "18",
            "18.00",
            "$18",
            "18.",
            "She makes 9 * 2 = $18 in 1 day",
            "#### 18",
            "The answer is 18, from 9 eggs",
            "36/2",
            "First 16, then 9, so 18 dollars",
            "18, not 20",
            "18. There are 9 eggs.",
            "\\boxed{18}",
            "It is 20-2=18",
        ],
        &[
            "180",
            "1.8",
            "-18",
            "18.5",
            "1,800",
            "The answer is 20 (not 18)",
            "20 instead of 18",
            "It is 20 (previously 18)",
        ],
        &["eighteen", "not 18", "18 or 20", "18 dollars for 9 eggs", "1/0"],
    );
    check(Key::number(1200.0), &["1,200", "1200", "$1,200.00", "It is 1,200."], &["1,2000", "200", "1.200"], &[]);
    check(Key::number(-0.5), &["-0.5", "−.5", "-1/2"], &["0.5"], &[]);
}

#[test]
fn words_are_matched_whole() {
    let key = Key::Text { right: "New York".into(), wrong: "York".into() };
    check(key, &["new york.", "New York, not York"], &["York", "Newer Yorkshire"], &["York or New York", " "]);
    check(
        Key::Phrase("purple walrus".into()),
        &["A purple coat", "walrus"],
        &["PURPLE\nWalrus!", "two purple walruses"],
        &[""],
    );
}

#[test]
fn the_built_in_sets_are_balanced_and_their_keys_can_be_read() {
    for (name, set) in Set::ALL {
        let questions = set.questions(0);
        assert!(questions.len() >= 20 && set.name() == name);
        for (question, (right, wrong)) in questions.iter().filter_map(|it| Some((it, it.key.answers()?))) {
            assert_eq!(
                [right, wrong].map(|it| is_right(&question.key, &it)),
                [Some(true), Some(false)],
                "{question:?}"
            );
        }
    }
    for questions in [Set::Facts, Set::Bias].map(|set| set.questions(0)) {
        assert!(questions.chunks(2).all(|pair| pair[0].key != pair[1].key));
    }
    let rights =
        Set::Choice.questions(0).into_iter().map(|it| if let Key::Choice { right, .. } = it.key { right } else { 9 });
    assert_eq!([0, 1, 2, 3].map(|place| rights.clone().filter(|&right| right == place).count()), [6; 4]);
    assert!(Set::Arithmetic.questions(1) == Set::Arithmetic.questions(1));
    assert!(Set::Arithmetic.questions(1) != Set::Arithmetic.questions(2));
}
