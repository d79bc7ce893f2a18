//! Text for a terminal. All of it passes through [`printable`], so no file or model can send an escape sequence.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use textwrap::core::display_width;
use textwrap::{Options, WordSeparator, WordSplitter};
pub use turncoat_core::printable;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const DOUBT: Style = AnsiColor::Yellow.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();

const GAP: usize = 2;
/// A list shows this many items, unless the page shows all.
const LISTED: usize = 10;

pub(crate) type Cell = (String, Style);

pub struct Page {
    text: String,
    pub(crate) width: usize,
    /// Leave nothing out of long lists.
    pub(crate) all: bool,
}

/// `1 agent`, `2 agents`.
pub fn count(number: impl fmt::Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

impl Page {
    pub fn new(width: usize, all: bool) -> Self {
        Self { text: String::new(), width, all }
    }

    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(crate) fn heading(&mut self, text: &str) {
        self.gap();
        self.styled("", text, BOLD);
    }

    /// A paragraph. Its later lines are indented as far as `lead` reaches.
    pub fn say(&mut self, lead: &str, text: &str) {
        self.styled(lead, text, PLAIN);
    }

    pub(crate) fn styled(&mut self, lead: &str, text: &str, style: Style) {
        let indent = " ".repeat(display_width(lead));
        let options = Options::new(self.width).initial_indent(lead).subsequent_indent(&indent).break_words(false);
        let options = options.word_separator(WordSeparator::AsciiSpace).word_splitter(WordSplitter::NoHyphenation);
        textwrap::wrap(&printable(text), options).iter().for_each(|line| self.unwrapped(line, style));
    }

    pub(crate) fn unwrapped(&mut self, line: &str, style: Style) {
        let _ = writeln!(self.text, "{style}{}{style:#}", printable(line));
    }

    /// A headed list, or nothing if it is empty.
    pub(crate) fn list<T>(&mut self, heading: &str, items: &[T], show: impl FnMut(&mut Self, &T)) {
        self.long_list(heading, items, LISTED, show);
    }

    pub(crate) fn long_list<T>(
        &mut self,
        heading: &str,
        items: &[T],
        most: usize,
        mut show: impl FnMut(&mut Self, &T),
    ) {
        if !items.is_empty() {
            self.heading(heading);
        }
        let shown = if self.all { items.len() } else { items.len().min(most) };
        items[..shown].iter().for_each(|item| show(self, item));
        if shown < items.len() {
            self.styled("  ", &format!("and {} more: --all shows them", items.len() - shown), DIM);
        }
    }

    pub(crate) fn bullets(&mut self, heading: &str, items: &[String]) {
        self.list(heading, items, |page, item| page.say("  - ", item));
    }

    /// Names in a sentence.
    pub(crate) fn some(&self, names: &[&str]) -> String {
        match names.split_at_checked(LISTED) {
            Some((shown, rest)) if !self.all && rest.len() > 1 => {
                format!("{} and {} more", shown.join(", "), rest.len())
            }
            _ => names.join(", "),
        }
    }

    pub(crate) fn fits(&self, rows: &[Vec<Cell>]) -> bool {
        widths(rows).iter().map(|width| width + GAP).sum::<usize>() <= self.width + GAP
    }

    pub(crate) fn grid(&mut self, rows: &[Vec<Cell>]) {
        self.gap();
        let widths = widths(rows);
        for row in rows {
            let mut padding = 0;
            for ((text, style), width) in row.iter().zip(&widths) {
                let text = printable(text);
                if !text.is_empty() {
                    let _ = write!(self.text, "{:padding$}{style}{text}{style:#}", "");
                    padding = 0;
                }
                padding += width - display_width(&text) + GAP;
            }
            self.text.push('\n');
        }
    }
}

pub(crate) fn header<T: Into<String>>(names: impl IntoIterator<Item = T>) -> Vec<Cell> {
    names.into_iter().map(|name| (name.into(), BOLD)).collect()
}

fn widths(rows: &[Vec<Cell>]) -> Vec<usize> {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell: &Cell| display_width(&printable(&cell.0))).max()
    };
    (0..columns).filter_map(width).collect()
}

/// With colours as ANSI codes.
impl fmt::Display for Page {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
