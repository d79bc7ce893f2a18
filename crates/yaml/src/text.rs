//! Lines and gaps in source text. Every position is a byte offset.

pub(crate) const BLANKS: [char; 2] = [' ', '\t'];

pub(crate) fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

pub(crate) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(['\n', '\r']).map_or(0, |found| found + 1)
}

/// Where the line's break begins.
pub(crate) fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\n', '\r']).map_or(text.len(), |found| at + found)
}

/// The first thing from `at` on that is neither white space nor a comment.
pub(crate) fn next_token(text: &str, mut at: usize) -> usize {
    loop {
        match text.as_bytes().get(at) {
            Some(b' ' | b'\t' | b'\n' | b'\r') => at += 1,
            Some(b'#') => at = line_end(text, at),
            _ => return at,
        }
    }
}

pub(crate) fn skip_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches(BLANKS).len()
}

/// The start of the line break before `at`, if only indentation lies between them.
pub(crate) fn break_before(text: &str, at: usize) -> Option<usize> {
    let before = text[..at].trim_end_matches(BLANKS).strip_suffix('\n')?;
    Some(before.strip_suffix('\r').unwrap_or(before).len())
}

/// The indentation before `at`, if it is the first thing on its line.
pub(crate) fn indentation(text: &str, at: usize) -> Option<&str> {
    break_before(text, at).map(|_| &text[line_start(text, at)..at])
}

pub(crate) fn column(text: &str, at: usize) -> usize {
    at - line_start(text, at)
}

/// Whether at most a comment follows `at` on its line.
pub(crate) fn ends_line(text: &str, at: usize) -> bool {
    matches!(text.as_bytes().get(skip_blanks(text, at)), None | Some(b'#' | b'\r' | b'\n'))
}

/// The lines after the one that holds `at`, each with its end.
pub(crate) fn lines_after(text: &str, at: usize) -> impl Iterator<Item = (&str, usize)> {
    let mut end = line_end(text, at);
    std::iter::from_fn(move || {
        let start = end + text[end..].find('\n')? + 1;
        end = line_end(text, start);
        Some((&text[start..end], end))
    })
}

pub(crate) fn indent_of(line: &str) -> usize {
    skip_blanks(line, 0)
}

/// Whether the text opens with the header of a block scalar that owns the blank lines after it, such as `|+`.
pub(crate) fn keeps_blanks(text: &str) -> bool {
    text.strip_prefix(['|', '>']).is_some_and(|rest| rest.trim_start_matches(char::is_numeric).starts_with('+'))
}
