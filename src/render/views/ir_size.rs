//! `passtat report --sort size`: the IR first, and the long name last.

use super::definitions::{defined_at, title_of_places};
use crate::model::paths::Root;
use crate::query::Sum;
use crate::query::time::rankings::{FileRow, FunctionRow};
use crate::query::time::size_shares::{SizeShare, size_shares};
use crate::render::document::{Builder, Table, Unit};

/// `by_time` is the usual table of the same rows, and `whole` all IR before optimization.
pub fn functions(by_time: Table, rows: &[FunctionRow], whole: Sum, root: &Root) -> Table {
    let size = |row: &FunctionRow| row.totals().before;
    let rows = size_shares(rows, size, whole);
    let table = Table::of(by_time.key, "Which functions have the most IR?", &rows, by_time.rows);
    let table = with_shares(table, size)
        .summed("", "copies", Unit::Count, |it| it.row.totals().count.max(1))
        .summed("", "IR after", Unit::Count, |it| it.row.totals().after)
        .text("", title_of_places(rows.iter().take(by_time.rows).map(|it| it.row)), |it| {
            defined_at(it.row, root)
        })
        .text("", "function", |it| &it.row.name);
    with_data_of(by_time, table.total("total").done())
}

pub fn files(by_time: Table, rows: &[FileRow], whole: Sum) -> Table {
    let size = |row: &FileRow| row.total.totals.before;
    let rows = size_shares(rows, size, whole);
    let table = Table::of(by_time.key, "Which files have the most IR?", &rows, by_time.rows);
    let table = with_shares(table, size)
        .column("", "IR after", Unit::Count, |it| it.row.total.has_after.then_some(it.row.total.totals.after))
        .column("", "time", Unit::Time, |it| it.row.time().cpu)
        .text("", "file", |it| &it.row.name);
    with_data_of(by_time, table.total("total").done())
}

fn with_shares<'a, R>(
    table: Builder<'a, SizeShare<'a, R>>,
    size: impl Fn(&R) -> Sum,
) -> Builder<'a, SizeShare<'a, R>> {
    table
        .summed("", "IR before", Unit::Count, |it| size(it.row))
        .column("size_share", "share", Unit::Share, |it| it.share)
        .column("running_size_share", "running", Unit::Share, |it| it.running)
}

/// Programs get the same columns in the same places, whatever the order of the rows.
fn with_data_of(mut by_time: Table, mut table: Table) -> Table {
    by_time.columns.retain(|column| !column.key.is_empty());
    by_time.columns.iter_mut().for_each(|column| column.title = "");
    table.columns.splice(0..0, by_time.columns);
    table
}
