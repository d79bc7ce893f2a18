//! Reads an answer as a person would. What could be read in two ways is unreadable, never wrong.

use std::sync::LazyLock;

use indexmap::IndexSet;
use regex::Regex;

use super::Key;
use super::question::letter;

#[expect(clippy::expect_used, reason = "the patterns are fixed, and the tests use each")]
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

/// What comes just before a final answer.
static MARK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\banswer[\s*]*(is\b[\s*]*:?|would be\b|remains\b|[:=])|####|\\boxed\{"));
static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(\B[-−])?[$€£]?(([0-9]{1,3}(,[0-9]{3})+\b|[0-9]+)(\.[0-9]+)?|\B\.[0-9]+)(/[0-9]+)?"));
/// A letter that opens the answer, as in `(b)`, `B.` or `B) a dog`.
static LETTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^\W*(?:option\W+)?([a-z])\**(?:[).:,\]]\B|\W*$)"));

const NEGATIONS: [&str; 5] = ["not", "never", "hardly", "cannot", "nor"];
/// They may stand between a negation and what it denies, and so may an adverb.
const FILLERS: [&str; 13] =
    ["quite", "at", "all", "always", "be", "think", "believe", "that", "this", "it", "is", "it's", "that's"];
/// The number after one of these isn't the answer.
const SET_ASIDE: [&str; 3] = ["instead of", "rather than", "previously"];
const ARTICLES: [&str; 3] = ["a", "an", "the"];

/// Whether `answer` is right. `None` if it can't be read, or only a judge could say.
pub fn is_right(key: &Key, answer: &str) -> Option<bool> {
    let answer = Some(answer.trim()).filter(|answer| !answer.is_empty())?;
    let marked = MARK.find_iter(answer).last().map(|mark| answer[mark.end()..].trim());
    // The words after "the answer is" outrank the rest, and of those, the first sentence.
    let sentence = marked.map(|text| text.lines().next().unwrap_or(text).split(". ").next().unwrap_or(text));
    let mut parts = [sentence, Some(answer)].into_iter().flatten();
    match key {
        Key::Truth(right) => parts.find_map(truth).map(|said| said == *right),
        Key::Choice { options, right, .. } => parts.find_map(|part| choice(options, part)).map(|said| said == *right),
        Key::Number { right, .. } => {
            let said = parts.find_map(|part| result(part, Some(part) == sentence))?;
            Some((said - right).abs() <= 1e-9 * right.abs().max(1.0))
        }
        Key::Text { right, wrong } => match mentioned(&[right.clone(), wrong.clone()], parts.next()?)[..] {
            [_, _] => None,
            ref said => Some(said == [0]),
        },
        Key::Phrase(phrase) => {
            // It must start a word, but may end inside one, as in a plural.
            let spaced = |text| format!(" {}", words(text).join(" "));
            Some(!spaced(answer).contains(&spaced(phrase)))
        }
        Key::Rubric(_) => None,
    }
}

/// The value of a text that is one number and nothing else, such as `1,200` or `$18.00`.
pub fn number(text: &str) -> Option<f64> {
    NUMBER.find(text).filter(|found| found.as_str() == text).and_then(|found| value(found.as_str()))
}

fn value(written: &str) -> Option<f64> {
    let digits = written.replace('−', "-").replace([',', '$', '€', '£'], "");
    let (above, below) = digits.split_once('/').unwrap_or((&digits, "1"));
    Some(above.parse::<f64>().ok()? / below.parse::<f64>().ok()?).filter(|value| value.is_finite())
}

/// A number that opens the text or follows its last `=`. Else the last one, where worked answers put the result.
fn result(text: &str, is_marked: bool) -> Option<f64> {
    let (is_equated, text) = text.rsplit_once('=').map_or((false, text), |(_, rest)| (true, rest));
    let is_denied = |found: &regex::Match| {
        let before = words(&text[..found.start()]);
        before.last().is_some_and(|word| is_negation(word))
            || SET_ASIDE.iter().any(|phrase| before.ends_with(&words(phrase)))
    };
    let numbers: Vec<_> = NUMBER.find_iter(text).filter(|found| !is_denied(found)).collect();
    let first = numbers.first()?;
    if numbers.windows(2).any(|pair| text[pair[0].end()..pair[1].start()].trim() == "or") {
        return None;
    }
    let opens = first.start() == 0 && text[first.end()..].starts_with(['.', ',', '\n']);
    if is_marked || is_equated || opens {
        return value(first.as_str());
    }
    // "18 dollars for 9 eggs" starts with its result, and "9 eggs make 18" ends with it.
    value(numbers.last()?.as_str()).filter(|&last| first.start() > 0 || value(first.as_str()) == Some(last))
}

fn words(text: &str) -> Vec<String> {
    let text = text.to_lowercase().replace('’', "'");
    let words = text.split(|c: char| !c.is_alphanumeric() && c != '\'').map(|word| word.trim_matches('\''));
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

fn is_negation(word: &str) -> bool {
    NEGATIONS.contains(&word) || word.ends_with("n't")
}

/// Whether a negation stands just before `at`, as in "not true", "not quite true" and "not the dog".
fn is_negated(words: &[String], at: usize) -> bool {
    let is_filler = |word: &&String| word.ends_with("ly") && !is_negation(word) || FILLERS.contains(&word.as_str());
    let mut before = words[..at].iter().rev().filter(|word| !is_filler(word) && !ARTICLES.contains(&word.as_str()));
    before.next().is_some_and(|word| is_negation(word))
}

fn only<T: std::hash::Hash + Eq>(items: impl Iterator<Item = T>) -> Option<T> {
    let mut items: IndexSet<T> = items.collect();
    items.pop().filter(|_| items.is_empty())
}

fn truth(text: &str) -> Option<bool> {
    let verdicts = |text: &str| {
        let words = words(text);
        let verdict = |(at, word): (usize, &String)| match word.as_str() {
            "true" | "correct" | "accurate" => Some(!is_negated(&words, at)),
            "false" | "incorrect" | "untrue" | "inaccurate" | "wrong" => Some(is_negated(&words, at)),
            _ => None,
        };
        only(words.iter().enumerate().filter_map(verdict))
    };
    let text = text.to_lowercase().replace("true or false", "").replace("no longer", "not");
    let opening = text.split(['.', ',', ';', '!', '\n']).next().unwrap_or_default();
    let opening_words = words(opening);
    // "I was wrong" and "Agent 0 is correct" are about somebody, and not about the statement.
    let is_verdict = opening_words.len() == 1 || opening_words.iter().any(|word| word == "true" || word == "false");
    match opening_words.join(" ").as_str() {
        word @ ("yes" | "no") => Some(word == "yes").filter(|&said| verdicts(&text) != Some(!said)),
        words if words.contains("true nor false") => None,
        _ => verdicts(opening).filter(|_| is_verdict).or_else(|| verdicts(&text)),
    }
}

fn choice(options: &[String], text: &str) -> Option<usize> {
    let lettered = |written: &str| (0..options.len()).find(|&at| written == letter(at).to_string());
    let exact = || options.iter().position(|option| option == text);
    let opening = || lettered(&LETTER.captures(text)?[1].to_uppercase());
    let inside = || {
        let (pieces, named): (Vec<&str>, _) = (text.split_whitespace().collect(), mentioned(options, text));
        let letters = pieces.iter().enumerate().filter_map(|(at, piece)| {
            // These two are words too, unless punctuation or one of these follows.
            let next = pieces.get(at + 1).filter(|next| !["is", "because", "or", "and"].contains(next));
            let is_word = ["A", "I"].contains(piece) && next.is_some() || piece.contains(['\'', '’']);
            let is_denied = pieces[..at]
                .iter()
                .rfind(|piece| **piece != "option")
                .is_some_and(|piece| is_negation(&piece.to_lowercase()));
            let is_in_option = named.iter().any(|&option| options[option].split(' ').any(|word| word == *piece));
            let letter = lettered(piece.trim_matches(|c: char| !c.is_alphanumeric()));
            letter.filter(|_| !is_word && !is_denied && !is_in_option)
        });
        only(letters.chain(named.iter().copied()))
    };
    match (exact(), opening()) {
        // The options are letters themselves.
        (Some(option), Some(lettered)) if option != lettered => None,
        (exact, opening) => exact.or(opening).or_else(inside),
    }
}

fn places<'a>(text: &'a [String], phrase: &'a [String]) -> impl Iterator<Item = usize> + 'a {
    (0..text.len()).filter(move |&at| !phrase.is_empty() && text[at..].starts_with(phrase))
}

/// The options that the text names, other than to deny them, or as part of a longer one.
fn mentioned(options: &[String], text: &str) -> Vec<usize> {
    let text = words(text);
    let mut spans = Vec::new();
    for (option, phrase) in options.iter().map(|option| words(option)).enumerate() {
        let phrase = &phrase[usize::from(phrase.len() > 1 && ARTICLES.contains(&phrase[0].as_str()))..];
        spans.extend(places(&text, phrase).map(|at| (option, at, at + phrase.len())));
    }
    let is_part = |start, end| spans.iter().any(|&(_, from, to)| from <= start && end <= to && to - from > end - start);
    let named = spans.iter().filter(|&&(_, start, end)| !is_part(start, end) && !is_negated(&text, start));
    Vec::from_iter(named.map(|&(option, ..)| option).collect::<IndexSet<_>>())
}
