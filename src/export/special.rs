//! Where the released tables differ from what the records' definitions would give.

use passtat::format::Statistic;
use passtat::format::cells::Cell;

use super::fields::{NamedCell, decoded};
use super::table::ParquetTable;
use crate::model::read::recording::ModuleLog;

/// The lists of a histogram that are columns of `histogram_opcode`, and those columns' names.
const SIZE_COLUMNS: [(&str, &str); 3] =
    [("sizes", "size"), ("saved", "saved_size"), ("uncosted", "uncosted")];

pub fn is_left_out(kind: &str, field: &str) -> bool {
    match (kind, field) {
        // It is the length of a file, and no figure of a build.
        (_, "lines") => true,
        // Every row starts with it.
        ("Module" | "Run" | "Output", "id") => true,
        // It is a place among lines that have no table.
        ("Step", "parent") => true,
        ("Histogram", _) => SIZE_COLUMNS.iter().any(|(list, _)| *list == field),
        _ => false,
    }
}

/// Whether the tables of a record's lists repeat the field, to say which record a row is of.
pub fn is_key(kind: &str, field: &NamedCell) -> bool {
    match (kind, field.name) {
        ("Origin", "line") => true,
        ("Pass" | "Hotspot", "stage") | ("Fingerprint", "kind" | "hash") => false,
        _ => matches!(field.cell, Cell::Text(_) | Cell::Word(_)),
    }
}

fn cell<'a>(fields: &'a [NamedCell], name: &str) -> &'a Cell<'a> {
    &fields.iter().find(|field| field.name == name).expect("a released field stays").cell
}

pub fn add_columns(kind: &str, fields: &[NamedCell], entry: &ModuleLog, row: &mut ParquetTable) {
    if kind == "Module" {
        row.text("source", Some(&decoded(&entry.log.source)))
            .text("path", Some(entry.role.unit.name()))
            .flag("counts_before", Some(entry.role.speaks_for.before))
            .flag("counts_after", Some(entry.role.speaks_for.after));
    } else if kind == "Function" {
        row.flag("imported", Some(matches!(cell(fields, "body"), Cell::Word(Some(_)))));
    } else if kind == "Hoist"
        && let Cell::Counts(opcodes) = cell(fields, "opcodes")
    {
        row.whole("count", Some(opcodes.iter().map(|(_, count)| u128::from(count)).sum::<u128>()));
    }
}

pub fn add_opcode_columns(
    kind: &str,
    fields: &[NamedCell],
    opcode: &str,
    entry: &ModuleLog,
    row: &mut ParquetTable,
) {
    if kind != "Histogram" {
        return;
    }
    let has_sizes = entry.log.module.collect.has(Statistic::Sizes);
    for (list, column) in SIZE_COLUMNS {
        let figure = match cell(fields, list) {
            Cell::Counts(figures) if has_sizes => Some(i128::from(figures.get(opcode))),
            Cell::Changes(figures) if has_sizes => Some(i128::from(figures.get(opcode))),
            _ => None,
        };
        row.whole(column, figure);
    }
}
