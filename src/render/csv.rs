//! One table, with raw figures and no total.

use std::io::{self, Write};

use super::document::{Document, Value};
use crate::logs::csv_output::inert;

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let is_main = |key| document.csv_table.is_none_or(|main| main == key);
    let Some(table) = document.tables().find(|table| is_main(table.key)) else { return Ok(()) };
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(table.for_programs().map(|column| &column.key))?;
    for row in 0..table.rows {
        writer.write_record(table.for_programs().map(|column| cell(&column.values[row])))?;
    }
    // The csv crate would hide a closed pipe inside an error of its own.
    out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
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
