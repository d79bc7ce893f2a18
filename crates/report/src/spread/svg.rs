//! Writes SVG. Words get in only as an element's escaped content, never as an attribute.

use std::fmt::{Arguments, Write};

use crate::printable;

pub(super) const WIDTH: f64 = 720.0;
pub(super) const INK: &str = "#222222";
pub(super) const FAINT: &str = "#999999";

pub(super) type Point = (f64, f64);

pub(super) struct Svg(String);

impl Svg {
    pub(super) fn new(title: &str, height: f64) -> Self {
        let mut svg = Self(format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img" font-family="sans-serif" font-size="12">"#
        ));
        svg.add(format_args!(r#"<title>{}</title><rect width="100%" height="100%" fill="white"/>"#, escaped(title)));
        let title = escaped(&shortened(title, 80));
        svg.add(format_args!(r#"<text x="20" y="28" font-size="15" font-weight="bold" fill="{INK}">{title}</text>"#));
        svg
    }

    /// Markup with no words in it, or only escaped ones.
    pub(super) fn add(&mut self, markup: Arguments) {
        let _ = write!(self.0, "\n{markup}");
    }

    /// `anchor` is `start`, `middle` or `end`.
    pub(super) fn text(&mut self, (x, y): Point, anchor: &'static str, colour: &'static str, text: &str) {
        let text = escaped(text);
        self.add(format_args!(r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" fill="{colour}">{text}</text>"#));
    }

    pub(super) fn line(&mut self, through: &[Point], colour: &'static str, width: f64, is_dashed: bool) {
        let (points, dashes) = (points(through), if is_dashed { r#" stroke-dasharray="5 4""# } else { "" });
        self.add(format_args!(
            r#"<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="{width}"{dashes}/>"#
        ));
    }

    pub(super) fn area(&mut self, corners: &[Point], colour: &'static str, opacity: f64) {
        self.add(format_args!(r#"<polygon points="{}" fill="{colour}" fill-opacity="{opacity}"/>"#, points(corners)));
    }

    pub(super) fn finish(self) -> String {
        self.0 + "\n</svg>\n"
    }
}

fn points(points: &[Point]) -> String {
    points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ")
}

pub(super) fn escaped(text: &str) -> String {
    // XML has no way to write the last two.
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

pub(super) fn shortened(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}
