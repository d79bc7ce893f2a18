//! Finds one string that passes a set of tests, or shows that there is none.

use std::collections::HashMap;
use std::rc::Rc;

use regex_syntax::escape;

use super::goal::Relation;
use super::{Fuel, Stuck, automata, plain};
use crate::format::Format;
use crate::pattern::Pattern;

const MAX_STEPS: usize = 6_000_000;
/// The longest constant whose pieces are listed out in a pattern.
const MAX_LISTED: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Test {
    OneOf(Rc<[String]>),
    StartsWith(Rc<str>),
    EndsWith(Rc<str>),
    Contains(Rc<str>),
    Before(Rc<str>),
    /// The reverses of the four above.
    StartOf(Rc<str>),
    EndOf(Rc<str>),
    PartOf(Rc<str>),
    After(Rc<str>),
    Matches(Pattern),
    /// Only ever required, never ruled out.
    Normal(Format),
}

impl Test {
    pub fn is(text: &str) -> Self {
        Self::OneOf([text.into()].into())
    }

    /// What a relation asks of its left side, given the right.
    pub fn left_of(relation: Relation, right: &str) -> Self {
        match relation {
            Relation::StartsWith => Self::StartsWith(right.into()),
            Relation::EndsWith => Self::EndsWith(right.into()),
            Relation::Contains => Self::Contains(right.into()),
            Relation::Before => Self::Before(right.into()),
        }
    }

    pub fn right_of(relation: Relation, left: &str) -> Self {
        match relation {
            Relation::StartsWith => Self::StartOf(left.into()),
            Relation::EndsWith => Self::EndOf(left.into()),
            Relation::Contains => Self::PartOf(left.into()),
            Relation::Before => Self::After(left.into()),
        }
    }

    pub fn passes(&self, text: &str) -> bool {
        match self {
            Self::OneOf(choices) => choices.iter().any(|choice| choice == text),
            Self::StartsWith(part) => text.starts_with(&**part),
            Self::EndsWith(part) => text.ends_with(&**part),
            Self::Contains(part) => text.contains(&**part),
            Self::Before(other) => text < &**other,
            Self::StartOf(whole) => whole.starts_with(text),
            Self::EndOf(whole) => whole.ends_with(text),
            Self::PartOf(whole) => whole.contains(text),
            Self::After(other) => text > &**other,
            Self::Matches(pattern) => pattern.is_match(text),
            Self::Normal(format) => format.normalise(text).is_some_and(|normal| normal == text),
        }
    }

    /// Every string that passes, where they are few.
    fn listed(&self) -> Option<Vec<&str>> {
        let cuts = |whole: &str| whole.char_indices().map(|(at, _)| at).chain([whole.len()]).collect::<Vec<_>>();
        Some(match self {
            Self::OneOf(choices) => choices.iter().map(String::as_str).collect(),
            Self::StartOf(whole) | Self::EndOf(whole) | Self::PartOf(whole) if whole.len() > MAX_LISTED => return None,
            Self::StartOf(whole) => cuts(whole).into_iter().rev().map(|end| &whole[..end]).collect(),
            Self::EndOf(whole) => cuts(whole).into_iter().map(|start| &whole[start..]).collect(),
            Self::PartOf(whole) => {
                let ends = cuts(whole).into_iter().rev();
                ends.flat_map(|end| cuts(&whole[..end]).into_iter().map(move |start| &whole[start..end])).collect()
            }
            _ => return None,
        })
    }

    /// The test as a regular expression.
    fn source(&self) -> Option<String> {
        // Strings that agree with `other` up to some character, and go on as `differ` says.
        let diverging = |other: &str, differ: fn(u32) -> String| {
            let branches = other.char_indices().map(|(at, c)| format!("|{}{}", escape(&other[..at]), differ(c.into())));
            (other.len() <= MAX_LISTED).then(|| branches.collect::<String>())
        };
        Some(match self {
            Self::StartsWith(part) => format!("^{}", escape(part)),
            Self::EndsWith(part) => format!("{}$", escape(part)),
            Self::Contains(part) => escape(part),
            Self::Before(other) => {
                format!(r"^(?:[a&&b]{})", diverging(other, |c| format!(r"(?:$|[^\x{{{c:x}}}-\x{{10ffff}}])"))?)
            }
            Self::After(other) => {
                format!("^(?:{}(?s:.){})", escape(other), diverging(other, |c| format!(r"[^\x00-\x{{{c:x}}}]"))?)
            }
            _ => format!(
                "^(?:[a&&b]{})$",
                self.listed()?.into_iter().map(|text| format!("|{}", escape(text))).collect::<String>()
            ),
        })
    }
}

/// Everything asked of one string.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Spec {
    pub tests: Vec<(Test, bool)>,
    pub shortest: usize,
    pub longest: usize,
    pub skipped_lengths: Vec<usize>,
}

impl Spec {
    pub fn allows_length(&self, length: usize) -> bool {
        (self.shortest..=self.longest).contains(&length) && !self.skipped_lengths.contains(&length)
    }

    pub fn accepts(&self, text: &str) -> bool {
        self.allows_length(text.chars().count()) && self.tests.iter().all(|(test, wanted)| test.passes(text) == *wanted)
    }

    pub fn required(&self) -> impl Iterator<Item = &Test> {
        self.tests.iter().filter(|(_, wanted)| *wanted).map(|(test, _)| test)
    }

    pub fn format(&self) -> Option<Format> {
        self.required().find_map(|test| if let Test::Normal(format) = test { Some(*format) } else { None })
    }

    /// Every string that it accepts, if a test lists them.
    pub fn listed(&self) -> Option<impl Iterator<Item = &str>> {
        Some(self.required().find_map(Test::listed)?.into_iter().filter(|text| self.accepts(text)))
    }
}

/// The string solver for one query, with what it has worked out so far.
pub(super) struct Strings {
    patterns: HashMap<Test, Option<Pattern>>,
    words: HashMap<Spec, Result<String, Stuck>>,
    shortest: HashMap<Spec, Result<String, Stuck>>,
    fuel: Fuel,
}

impl Strings {
    pub fn new() -> Self {
        Self { patterns: HashMap::new(), words: HashMap::new(), shortest: HashMap::new(), fuel: Fuel::new(MAX_STEPS) }
    }

    /// The plainest string that the spec accepts.
    pub fn word(&mut self, spec: &Spec, hint: Option<&str>) -> Result<String, Stuck> {
        if let Some(hint) = hint.filter(|hint| spec.accepts(hint)) {
            return Ok(hint.into());
        }
        if let Some(known) = self.words.get(spec) {
            return known.clone();
        }
        let word = self.find(spec);
        self.words.insert(spec.clone(), word.clone());
        word
    }

    fn find(&mut self, spec: &Spec) -> Result<String, Stuck> {
        if let Some(mut listed) = spec.listed() {
            return listed.next().map(String::from).ok_or(Stuck::Impossible);
        }
        if spec
            .tests
            .iter()
            .any(|(test, wanted)| *wanted && spec.tests.iter().any(|(other, also)| !also && other == test))
        {
            return Err(Stuck::Impossible);
        }
        if let Some(word) = plain::candidates(spec).find(|word| spec.accepts(word)) {
            return Ok(word);
        }
        let shortest = self.shortest(spec);
        if shortest == Err(Stuck::Impossible) {
            return shortest;
        }
        // The automata know only part of what makes a URL normal, so each result is put to the real test.
        let styled = plain::styles(spec.format()).iter().filter_map(|style| {
            let mut spec = spec.clone();
            spec.tests.push((Test::Matches(style.clone()), true));
            self.shortest(&spec).ok()
        });
        styled.chain(shortest).find(|word| spec.accepts(word)).ok_or(Stuck::Unknown)
    }

    /// No accepted string is at least `from` long and shorter than this. None if there is no such string at all.
    pub fn least_length(&mut self, spec: &Spec, from: usize) -> Option<usize> {
        if let Some(listed) = spec.listed() {
            return listed.map(|text| text.chars().count()).filter(|length| *length >= from).min();
        }
        if spec.tests.is_empty() {
            return Some(from);
        }
        match self.shortest(&Spec { shortest: spec.shortest.max(from), ..spec.clone() }) {
            Ok(word) => Some(word.chars().count()),
            Err(Stuck::Unknown) => Some(from),
            Err(Stuck::Impossible) => None,
        }
    }

    /// A shortest string in a language that holds every accepted one.
    fn shortest(&mut self, spec: &Spec) -> Result<String, Stuck> {
        if let Some(known) = self.shortest.get(spec) {
            return known.clone();
        }
        let mut patterns = Vec::new();
        for (test, wanted) in &spec.tests {
            match test {
                Test::Normal(format) => patterns.extend_from_slice(format.rules()),
                Test::Matches(pattern) => patterns.push((pattern.clone(), *wanted)),
                _ => {
                    let pattern =
                        self.patterns.entry(test.clone()).or_insert_with(|| Pattern::rust(&test.source()?).ok());
                    patterns.extend(pattern.clone().map(|pattern| (pattern, *wanted)));
                }
            }
        }
        let word = automata::shortest(&patterns, spec, &self.fuel);
        self.shortest.insert(spec.clone(), word.clone());
        word
    }
}
