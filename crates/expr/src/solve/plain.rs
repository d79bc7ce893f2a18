//! The strings that read best in an example.

use std::sync::LazyLock;

use super::strings::{Spec, Test};
use crate::format::Format;
use crate::pattern::Pattern;

const MAX_PADDING: usize = 1 << 20;

/// Whole values, then pieces that complete a required start or end.
pub(super) fn samples(format: Option<Format>) -> (&'static [&'static str], &'static [&'static str]) {
    match format {
        None => (&["text", "other", "another", "abc", "ab", "a", "b"], &[""]),
        Some(Format::Email) => (
            &["someone@example.com", "someone@example.org", "other@example.com", "other@example.org"],
            &["someone", "someone@", "someone@not", "other", "@example.com", "example.com", "", ".example.org"],
        ),
        Some(Format::Url) => (
            &["https://example.com/", "https://example.org/", "http://example.com/", "https://example.com/page"],
            &["", "/", "page", "example.com/", "example.org/", ".example.org/", "https://example.com/file"],
        ),
        Some(Format::Path) => {
            (&["/tmp/file", "/tmp/other", "/file", "file", "../file"], &["file", "", "/file", "other"])
        }
    }
}

/// Strings worth trying before any automaton is built.
pub(super) fn candidates(spec: &Spec) -> impl Iterator<Item = String> {
    let (mut start, mut middle, mut end) = ("", String::new(), "");
    for test in spec.required() {
        match test {
            Test::StartsWith(part) | Test::After(part) if part.len() > start.len() => start = part,
            Test::EndsWith(part) if part.len() > end.len() => end = part,
            Test::Contains(part) if !middle.contains(&**part) => middle.push_str(part),
            _ => {}
        }
    }
    let (wholes, pieces) = samples(spec.format());
    let bare = start.is_empty() && middle.is_empty() && end.is_empty();
    let fillers = if bare { [wholes, &[""]] } else { [pieces, wholes] };
    fillers.into_iter().flatten().flat_map(move |filler| {
        let length = [start, &middle, filler, end].iter().map(|part| part.chars().count()).sum();
        let padding = "x".repeat(spec.shortest.saturating_sub(length).min(MAX_PADDING));
        let first = [start, &middle, filler, &padding, end].concat();
        let second = [start, &padding, filler, &middle, end].concat();
        let second = (second != first).then_some(second);
        [first].into_iter().chain(second)
    })
}

/// Patterns that steer an automaton towards a natural value, best first.
pub(super) fn styles(format: Option<Format>) -> &'static [Pattern] {
    fn compile(sources: &[&str]) -> Vec<Pattern> {
        sources.iter().filter_map(|source| Pattern::rust(source).ok()).collect()
    }
    static EMAIL: LazyLock<Vec<Pattern>> = LazyLock::new(|| compile(&[r"^[a-z0-9.]+@[a-z0-9.-]+\.[a-z]{2,}$"]));
    static URL: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
        compile(&[
            r"^https?://(?:[a-z][a-z0-9]*[.-])+[a-z]{2,}/[a-zA-Z0-9/._~?=&@:-]*$",
            r"^[a-z]+://[a-z][a-z0-9.-]*[a-z]/[a-zA-Z0-9/._~?=&@:-]*$",
            "^[a-z]+:[a-z][!-~]*$",
        ])
    });
    match format {
        Some(Format::Email) => &EMAIL,
        Some(Format::Url) => &URL,
        Some(Format::Path) | None => &[],
    }
}
