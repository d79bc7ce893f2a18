//! Spells strings so that they read back unchanged.

use crate::scalar;
use crate::tree::Style;

/// Whether YAML needs an escape for the character, or some reader takes it for a line break.
fn needs_escape(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

/// One line, quoted as `like` is where that can be done, and otherwise as lightly as possible.
pub(super) fn inline(text: &str, in_flow: bool, like: Option<Style>) -> String {
    let single = match like {
        Some(Style::Single) => true,
        Some(Style::Double) => false,
        _ if is_plain(text, in_flow) => return text.to_owned(),
        _ => text.contains(['"', '\\']),
    };
    if single && !text.contains(needs_escape) { format!("'{}'", text.replace('\'', "''")) } else { quoted(text) }
}

/// A string that is both JSON and YAML.
pub(super) fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            _ if needs_escape(c) => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out + "\""
}

fn is_plain(text: &str, in_flow: bool) -> bool {
    // Other programs that read the file may follow YAML 1.1, where these are booleans, dates, times and numbers.
    let typed_in_1_1 = ["yes", "no", "on", "off", "="].iter().any(|word| text.eq_ignore_ascii_case(word))
        || text.chars().all(|c| c.is_ascii_digit() || "+-:._".contains(c));
    let syntax = text.starts_with(|c| " -?:,[]{}#&*!|>'\"%@`".contains(c))
        || text.starts_with("...")
        || text.ends_with([' ', ':'])
        || text.contains(": ")
        || text.contains(" #")
        || text == "<<"
        || (in_flow && text.contains([',', '[', ']', '{', '}', '?']));
    !typed_in_1_1 && !syntax && !text.contains(needs_escape) && scalar::resolve(text) == Ok(None)
}

/// A `|` or `>` scalar whose lines stand at `indent`, if one can hold the text. Folding is for a single paragraph.
pub(super) fn block(text: &str, indent: usize, fold_at: Option<usize>) -> Option<String> {
    let (body, chomp) = text.strip_suffix('\n').map_or((text, "-"), |body| (body, ""));
    let untidy = body.is_empty() || body.starts_with([' ', '\t', '\n']) || body.ends_with([' ', '\t', '\n']);
    if untidy || body.contains(|c| needs_escape(c) && c != '\n' && c != '\t') {
        return None;
    }
    let (mark, lines) = match fold_at {
        Some(width) if !body.contains(['\n', '\t']) => ('>', fold(body, width.saturating_sub(indent))),
        _ => ('|', body.split('\n').collect()),
    };
    let mut out = format!("{mark}{chomp}");
    for line in lines {
        out.push('\n');
        if !line.is_empty() {
            out.push_str(&" ".repeat(indent));
            out.push_str(line);
        }
    }
    Some(out)
}

/// Breaks only at a lone space, which is what a folded line break reads back as.
fn fold(text: &str, width: usize) -> Vec<&str> {
    let spaces = text.match_indices(' ').map(|(at, _)| at);
    let breaks = spaces.filter(|at| !text[..*at].ends_with(' ') && !text[at + 1..].starts_with(' '));
    let (mut lines, mut start, mut last) = (Vec::new(), 0, 0);
    for at in breaks.chain([text.len()]) {
        if at - start > width && last > start {
            lines.push(&text[start..last]);
            start = last + 1;
        }
        last = at;
    }
    lines.push(&text[start..]);
    lines
}
