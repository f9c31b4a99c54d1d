//! Turns figures into text. A view lays out a `Document`, and each format writes any document.

pub mod csv;
pub mod document;
mod html;
mod json;
mod markdown;
pub mod plot;
pub mod text;
pub mod trace;
pub mod units;
pub mod views;

use std::io::{self, Write};

use document::Document;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Text(text::Terminal),
    Markdown,
    Csv,
    Json,
    Html,
}

pub fn write(document: &Document, format: Format, out: &mut dyn Write) -> io::Result<()> {
    match format {
        Format::Text(terminal) => text::write(document, terminal, out),
        Format::Markdown => markdown::write(document, out),
        Format::Csv => csv::write(document, out),
        Format::Json => json::write(document, out),
        Format::Html => html::write(document, out),
    }
}

/// Spells out what would steer a terminal or reorder a line, so that a name stays text.
pub fn visible(text: &str) -> String {
    let steers = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if steers(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}
