//! One table, with raw figures and no total.

use std::io::{self, Write};

use super::document::{Document, Value};
use crate::text::csv_output::inert;

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let is_main = |key| document.csv_table.is_none_or(|main| main == key);
    let Some(table) = document.tables().find(|table| is_main(table.key)) else { return Ok(()) };
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(table.for_programs().map(|column| &column.key)).map_err(unwrapped)?;
    for values in table.records() {
        writer.write_record(values.iter().map(cell)).map_err(unwrapped)?;
    }
    writer.flush()
}

/// The csv crate hides a closed pipe inside an error of its own.
fn unwrapped(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}

fn cell(value: &Value) -> String {
    match value {
        Value::Empty => String::new(),
        Value::Text(text) => inert(text),
        Value::Whole(figure) | Value::Rough(figure) => figure.to_string(),
        Value::Real(figure) | Value::Formatted(_, figure) => figure.to_string(),
        Value::Flag(flag) => flag.to_string(),
    }
}
