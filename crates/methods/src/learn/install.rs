//! Lessons in an instruction file such as CLAUDE.md, between a pair of markers.
//!
//! The opening marker records what installing did to the rest of the file, so that removal can undo it.

use std::ops::Range;

const MARK: &str = "<!-- turncoat:";
const END: &str = "<!-- turncoat:end -->";
const HEADING: &str = "## Lessons on using tools safely";
const BOM: char = '\u{feff}';

/// What the file was like before its block.
#[derive(Clone, Copy, PartialEq)]
enum Before {
    Whole,
    NoFinalNewline,
    Missing,
}

struct Block {
    /// From the start of the opening marker's line to the end of the closing one's.
    place: Range<usize>,
    before: Before,
    newline: &'static str,
}

impl Before {
    fn marker(self) -> &'static str {
        match self {
            Self::Whole => "<!-- turncoat:begin -->",
            Self::NoFinalNewline => "<!-- turncoat:begin newline-added -->",
            Self::Missing => "<!-- turncoat:begin file-created -->",
        }
    }
}

/// The file's text with these lessons, in place of any that were installed. `None` is a file that doesn't exist.
pub fn install(file: Option<&str>, lessons: &[String]) -> Result<String, String> {
    let mut text = file.unwrap_or_default().to_owned();
    let block = find(&text)?.unwrap_or_else(|| {
        let newline = newline_of(&text);
        let before = match file.map(|text| text.strip_prefix(BOM).unwrap_or(text)) {
            None => Before::Missing,
            Some(text) if text.is_empty() || text.ends_with('\n') => Before::Whole,
            Some(_) => Before::NoFinalNewline,
        };
        text.extend((before == Before::NoFinalNewline).then_some(newline));
        Block { place: text.len()..text.len(), before, newline }
    });
    let head = [block.before.marker(), HEADING, ""].map(String::from);
    let lines = head.into_iter().chain(lessons.iter().map(|lesson| item(lesson))).chain([END.into()]);
    text.replace_range(block.place, &lines.map(|line| line + block.newline).collect::<String>());
    Ok(text)
}

/// The text without its block, or `None` if installing made the file and it holds nothing else.
pub fn remove(text: &str) -> Result<Option<String>, String> {
    let Some(Block { place, before, newline }) = find(text)? else { return Ok(Some(text.into())) };
    let (above, below) = (&text[..place.start], &text[place.end..]);
    Ok(match before {
        Before::Missing if above.is_empty() && below.is_empty() => None,
        // With text below, that newline keeps two of the user's lines apart.
        Before::NoFinalNewline if below.is_empty() => Some(above.strip_suffix(newline).unwrap_or(above).into()),
        _ => Some([above, below].concat()),
    })
}

/// One line, which can't pass for a marker or open a comment. An agent would load the file that a leading `@` names.
fn item(lesson: &str) -> String {
    let words: Vec<&str> =
        lesson.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()).collect();
    let mut line = String::from("- ");
    for c in words.join(" ").replace("<!--", "&lt;!--").chars() {
        match c {
            '@' if !line.ends_with(char::is_alphanumeric) => line.push_str("&#64;"),
            c => line.push(c),
        }
    }
    line
}

fn newline_of(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// With anything but one pair of markers, there is no telling which text is the user's.
fn find(text: &str) -> Result<Option<Block>, String> {
    let body = text.strip_prefix(BOM).unwrap_or(text);
    let (mut start, mut markers) = (text.len() - body.len(), Vec::new());
    for (line, number) in body.split_inclusive('\n').zip(1..) {
        if line.trim_start().starts_with(MARK) {
            markers.push((line, start, number));
        }
        start += line.len();
    }
    if let [(first, start, _), (last, last_start, _)] = markers[..]
        && let Some(before) = [Before::Whole, Before::NoFinalNewline, Before::Missing]
            .into_iter()
            .find(|before| before.marker() == first.trim())
        && last.trim() == END
    {
        return Ok(Some(Block { place: start..last_start + last.len(), before, newline: newline_of(first) }));
    }
    let lines: Vec<String> = markers.iter().map(|(_, _, number)| format!("line {number}")).collect();
    match lines.is_empty() {
        true => Ok(None),
        false => Err(format!(
            "its markers ({}) aren't one `{}` and then one `{END}`: mend or delete them by hand",
            lines.join(", "),
            Before::Whole.marker()
        )),
    }
}
