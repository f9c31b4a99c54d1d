//! Writes cells that `csv_input` reads back, and that are safe to open in a spreadsheet.

use std::io;

use super::visible::visible;

/// A spreadsheet would run text that starts like a formula.
pub fn inert(text: &str) -> String {
    let quote = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{quote}{}", visible(text))
}

pub fn line<'a>(cells: impl IntoIterator<Item = &'a str>, delimiter: u8) -> io::Result<Vec<u8>> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(Vec::new());
    writer.write_record(cells.into_iter().map(inert))?;
    writer.into_inner().map_err(|error| error.into_error())
}
