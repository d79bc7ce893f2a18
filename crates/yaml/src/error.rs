//! What went wrong, where, and what to do about it.

use granit_parser::{ErrorKind, ScanError};

use crate::{MAX_DEPTH, text};

/// A place in a text. Both numbers start at 1, and columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub(crate) fn of(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let breaks = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        Self { line: breaks + 1, column: before[text::line_start(before, before.len())..].chars().count() + 1 }
    }
}

/// Why a text was refused. It displays as the message alone, since the caller knows the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub at: Option<Position>,
}

/// An error whose place is still a byte offset.
#[derive(Debug)]
pub(crate) struct Fault {
    pub message: String,
    pub offset: Option<usize>,
}

pub(crate) const TAG: &str = "YAML reads a value that starts with `!` as a tag; put the whole value in quotes";
const FLOW: &str = "expected `,` or a closing bracket here; inside brackets, put a value that holds `: ` or any of \
                    `,[]{}` in quotes";

impl Fault {
    pub fn at(offset: usize, message: impl Into<String>) -> Self {
        Self { message: message.into(), offset: Some(offset) }
    }

    pub fn whole(message: impl Into<String>) -> Self {
        Self { message: message.into(), offset: None }
    }

    pub fn too_deep(offset: usize) -> Self {
        Self::at(offset, format!("lists and maps nest more than {MAX_DEPTH} deep here; flatten them"))
    }

    pub fn placed_in(self, text: &str) -> Error {
        Error { message: self.message, at: self.offset.map(|offset| Position::of(text, offset)) }
    }

    /// What comes with text copied from elsewhere. The parser may notice it only a line later.
    fn pasted(text: &str, offset: usize) -> Option<Self> {
        let own = text::line_start(text, offset);
        let before = text::line_start(text, text[..own].trim_end_matches(['\r', '\n']).len());
        [own, before].into_iter().find_map(|start| {
            let start = text::skip_blanks(text, start);
            let line = &text[start..text::line_end(text, start)];
            let space = line.starts_with('\u{a0}').then_some(0).or(line.find(":\u{a0}").map(|colon| colon + 1));
            match space {
                Some(at) => Some(Self::at(start + at, "this is a no-break space; type an ordinary one")),
                None if line.starts_with("//") => {
                    Some(Self::at(start, "`//` doesn't start a comment here; use `#`, or remove it"))
                }
                None => None,
            }
        })
    }

    /// Rewords the parser's error for someone who doesn't know YAML's grammar.
    pub fn syntax(error: &ScanError, text: &str) -> Self {
        use ErrorKind::*;
        let offset = text.floor_char_boundary(error.marker().byte_offset().unwrap_or(0));
        let line = &text[text::line_start(text, offset)..text::line_end(text, offset)];
        if let Some(fault) = Self::pasted(text, offset) {
            return fault;
        }
        let message = match error.kind() {
            RecursionLimitExceeded => return Self::too_deep(offset),
            TabNotAllowed | TabInBlockIndentation | TabInIndentation | TabInPlainScalar | TabAtBlockScalarStart => {
                let tab = text[offset..].find('\t').filter(|_| !line.contains('\t')).unwrap_or(0);
                return Self::at(offset + tab, "YAML can't be indented with a tab; use spaces");
            }
            // The parser reads ahead, so the rest of an expression can trip it before the tag is seen.
            _ if line.contains(": !") || line.contains("- !") => TAG,
            InvalidTagTerminator | InvalidTagEscape | InvalidGlobalTagCharacter | UndeclaredTagHandle => TAG,
            MappingValueNotAllowed | InvalidColonPlacement if line.matches(": ").count() > 1 => {
                "this value holds `: `, which YAML reads as another key; put the whole value in quotes"
            }
            MappingValueNotAllowed | InvalidColonPlacement => {
                "a key can't start here; line it up with its neighbours, or put a value that holds `:` in quotes"
            }
            ExpectedFlowMappingSeparator | ExpectedFlowSequenceSeparator => FLOW,
            InvalidTrailingSingleQuotedScalar | InvalidTrailingDoubleQuotedScalar => {
                "text follows a closing quote; add the missing comma, or put the whole value in the other kind of quotes"
            }
            UnknownQuotedScalarEscape => {
                "unknown escape between double quotes; write the backslash twice, or use single quotes"
            }
            UnclosedQuotedScalar => "this quote is never closed; add the closing quote",
            UnknownAnchor | MissingAnchorOrAliasName => {
                "YAML reads `*` as an alias and `&` as an anchor, and this names none; put the whole value in quotes"
            }
            ExpectedBlockMappingKey | ExpectedBlockSequenceEntry | InvalidIndentation => {
                "this doesn't line up with the entries before it; check its indentation, brackets and quotes"
            }
            SimpleKeyExpected => "expected `key: value` here; add the colon and a space, or indent the line further",
            UnexpectedCharacter { .. } if line.starts_with("```") => "this is a Markdown code fence; remove it",
            UnexpectedCharacter { character } if character.is_control() => {
                let escape = format!("\\u{:04x}", u32::from(*character));
                return Self::at(offset, format!("remove this control character, or write {escape} in double quotes"));
            }
            UnexpectedCharacter { character } => {
                return Self::at(offset, format!("{character:?} can't stand here; put the value in double quotes"));
            }
            _ => return Self::at(offset, error.info()),
        };
        Self::at(offset, message)
    }
}
