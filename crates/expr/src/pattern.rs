//! Regular expressions: checked when loaded, compiled when first used.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use regex_automata::MatchKind;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_syntax::hir::{Class, Hir, HirKind};

const MAX_LENGTH: usize = 4096;
const MAX_NESTING: u32 = 64;
/// Characters and character ranges, once counted repetitions are written out.
const MAX_WEIGHT: usize = 100_000;

#[derive(Clone)]
pub(crate) struct Pattern(Arc<Inner>);

struct Inner {
    source: String,
    hir: Hir,
    regex: OnceLock<Option<Regex>>,
    dfa: OnceLock<Option<DFA>>,
}

impl Pattern {
    /// A pattern in CEL's syntax (RE2), where `\d`, `\w`, `\s` and `\b` know only ASCII.
    pub fn cel(source: &str) -> Result<Self, String> {
        if source.len() > MAX_LENGTH {
            return Err(format!("it is longer than {MAX_LENGTH} bytes"));
        }
        let mut ascii = String::new();
        let mut chars = source.chars();
        while let Some(c) = chars.next() {
            match (c == '\\').then(|| chars.next()).flatten() {
                Some('d') => ascii.push_str("[0-9]"),
                Some('D') => ascii.push_str("[^0-9]"),
                Some('w') => ascii.push_str("[0-9A-Za-z_]"),
                Some('W') => ascii.push_str("[^0-9A-Za-z_]"),
                Some('s') => ascii.push_str(r"[\t\n\f\r\x20]"),
                Some('S') => ascii.push_str(r"[^\t\n\f\r\x20]"),
                Some(edge @ ('b' | 'B')) => ascii.push_str(&format!(r"(?-u:\{edge})")),
                escaped => ascii.extend([c].into_iter().chain(escaped)),
            }
        }
        Self::rust(&ascii)
    }

    /// A pattern in JSON Schema's syntax (ECMA-262), unless it needs backtracking or is invalid.
    pub fn ecma(source: &str) -> Option<Self> {
        Self::rust(&jsonschema_regex::to_standard_regex(source).ok()?).ok()
    }

    /// A pattern in the regex crate's own syntax.
    pub fn rust(source: &str) -> Result<Self, String> {
        let hir = regex_syntax::ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(source);
        let hir = hir.map_err(|error| match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            error => error.to_string(),
        })?;
        if weight(&hir) > MAX_WEIGHT {
            return Err("it is too large once its repetitions are written out; use size() for lengths".into());
        }
        Ok(Self(Arc::new(Inner { source: source.into(), hir, regex: OnceLock::new(), dfa: OnceLock::new() })))
    }

    pub fn hir(&self) -> &Hir {
        &self.0.hir
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn is_match(&self, text: &str) -> bool {
        // Building fails only on a size limit, and `MAX_WEIGHT` stands in for that.
        let config = Regex::config().nfa_size_limit(None).which_captures(WhichCaptures::Implicit).dfa(false);
        let regex = self.0.regex.get_or_init(|| Regex::builder().configure(config).build_from_hir(self.hir()).ok());
        regex.as_ref().is_some_and(|regex| regex.is_match(text))
    }

    /// An automaton that reports every match, and fails rather than renumber its states.
    pub fn dfa(&self) -> Option<&DFA> {
        let build = || {
            let captures = thompson::Config::new().which_captures(WhichCaptures::None);
            let nfa = thompson::Compiler::new().configure(captures).build_from_hir(self.hir()).ok()?;
            let config =
                DFA::config().match_kind(MatchKind::All).cache_capacity(8 << 20).minimum_cache_clear_count(Some(0));
            DFA::builder().configure(config).build_from_nfa(nfa).ok()
        };
        self.0.dfa.get_or_init(build).as_ref()
    }
}

fn weight(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Class(Class::Unicode(class)) => class.ranges().len().max(1),
        HirKind::Repetition(repeat) => {
            weight(&repeat.sub).saturating_mul(repeat.max.unwrap_or(repeat.min).max(1) as usize)
        }
        kind => kind.subs().iter().map(weight).fold(1, usize::saturating_add),
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.source == other.0.source
    }
}

impl Eq for Pattern {}

impl Hash for Pattern {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.source.hash(state);
    }
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}/", self.0.source)
    }
}
