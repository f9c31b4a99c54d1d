//! `passtat report --sort size`: the IR first, and the long name last.

use super::definitions::{defined_at, title_of_places};
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::paths::Root;
use crate::query::rankings::{FileRow, FunctionRow};
use crate::query::share;
use crate::render::document::{Builder, Table, Unit};

/// A row, its IR before optimization, and that with the IR of the rows above it.
type Sized<'a, R> = (&'a R, Sum, Sum);

/// `by_time` is the usual table of the same rows.
pub fn functions(by_time: Table, rows: &[FunctionRow], build: &Build, root: &Root) -> Table {
    let sized = running(rows, |row| row.cost().instructions.before);
    let table = with_shares(
        Table::of(by_time.key, "Which functions have the most IR?", &sized, by_time.rows)
            .sorted_by("IR before"),
        build,
    )
    .summed("", "copies", Unit::Count, |(row, ..)| row.cost().count.max(1))
    .summed("", "IR after", Unit::Count, |(row, ..)| row.cost().instructions.after)
    .text("", title_of_places(build, rows, by_time.rows), |(row, ..)| defined_at(build, row, root))
    .text("", "function", |(row, ..)| &row.name);
    with_data_of(by_time, table.total("total").done())
}

pub fn files(by_time: Table, rows: &[FileRow], build: &Build) -> Table {
    let sized = running(rows, |row| row.cost.instructions.before);
    let table = with_shares(
        Table::of(by_time.key, "Which files have the most IR?", &sized, by_time.rows).sorted_by("IR before"),
        build,
    )
    .column("", "IR after", Unit::Count, |(row, ..)| row.has_after.then_some(row.cost.instructions.after))
    .column("", "time", Unit::Time, |(row, ..)| row.cost.time().cpu)
    .text("", "file", |(row, ..)| &row.name);
    with_data_of(by_time, table.total("total").done())
}

fn running<R>(rows: &[R], size: impl Fn(&R) -> Sum) -> Vec<Sized<'_, R>> {
    let (mut sized, mut so_far) = (Vec::new(), 0);
    for row in rows {
        so_far += size(row);
        sized.push((row, size(row), so_far));
    }
    sized
}

fn with_shares<'a, R>(table: Builder<'a, Sized<'a, R>>, build: &Build) -> Builder<'a, Sized<'a, R>> {
    let whole = build.total.instructions.before;
    table
        .summed("", "IR before", Unit::Count, |row| row.1)
        .column("size_share", "share", Unit::Share, |row| share(row.1, whole))
        .column("running_size_share", "running", Unit::Share, |row| share(row.2, whole))
}

/// Programs get the same columns in the same places, whatever the order of the rows.
fn with_data_of(mut by_time: Table, mut table: Table) -> Table {
    by_time.columns.retain(|column| !column.key.is_empty());
    for column in &mut by_time.columns {
        column.title = "";
    }
    table.columns.splice(0..0, by_time.columns);
    table
}
