//! Turns figures into text. A view lays out a `Document`, and each format writes any document.

mod csv;
pub mod document;
mod html;
mod json;
pub mod markdown;
mod packed;
pub mod plot;
mod shorten;
pub mod text;
pub mod trace;
pub mod units;
mod value;
pub mod views;

use std::io::{self, Write};

pub use crate::text::visible::visible;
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
