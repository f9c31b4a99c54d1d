//! The tables of `passtat compare` that go file by file.

use crate::query::benchmark::Comparison;
use crate::query::benchmark::files::{self, FileRatios, ratio};
use crate::render::document::{Table, Unit, Value};

pub fn shown(ratio: Option<f64>) -> Option<Value> {
    ratio.map(|ratio| Value::Formatted(format!("{ratio:.3}"), ratio))
}

pub fn means(comparison: &Comparison) -> Table {
    let rows = files::means(&comparison.files);
    let title = format!("How does a file fare, as a ratio to {}?", comparison.names[0]);
    let Comparison { names, llvm_versions: versions, .. } = comparison;
    let version = |config: &str| names.iter().position(|name| name == config).map(|place| &versions[place]);
    let (has_empty_files, is_one_llvm) =
        (rows.iter().any(|row| row.empty_files > 0), versions.iter().all(|it| *it == versions[0]));
    let table = Table::of("configs", title, &rows, usize::MAX)
        .text("config", "config", |row| row.config)
        .text("llvm", "LLVM", |row| version(row.config))
        .shown_if(!is_one_llvm)
        .column("files", "files", Unit::Count, |row| row.files)
        .column("empty_files", "with no IR", Unit::Count, |row| row.empty_files)
        .shown_if(has_empty_files)
        .column("instructions_ratio", "IR instructions", Unit::Number, |row| shown(row.instructions))
        .column("cpu_time_ratio", "processor time", Unit::Number, |row| shown(row.cpu_time))
        .column("pass_cpu_time_ratio", "in passes", Unit::Number, |row| shown(row.pass_time))
        .note("Geometric means over the files, with no test for noise. --by file lists them.");
    table
        .when(has_empty_files, |table| {
            table.note("A file with no IR on one side is not in the mean of instructions.")
        })
        .when(!versions[0].is_empty(), |table| table.note(format!("{} has LLVM {}.", names[0], versions[0])))
        .done()
}

pub fn files(comparison: &Comparison, top: usize) -> Table {
    let mut rows = Vec::from_iter(&comparison.files);
    rows.sort_by_key(|row| (&row.project, &row.file));
    let whole = |figure: Option<f64>| figure.map(|figure| figure.round() as u64);
    let mut table =
        Table::of("files", format!("Each file, as a ratio to {}", comparison.names[0]), &rows, top)
            .text("project", "project", |row| &row.project)
            .shown_if(rows.iter().any(|row| row.project != rows[0].project))
            .text("file", "file", |row| &row.file)
            .text("config", "config", |row| &row.config);
    let measures: [(_, _, _, _, fn(&FileRatios) -> _); 3] = [
        ("instructions", "", "IR instructions", Unit::Count, |row| row.instructions),
        ("cpu_time", "_ns", "processor time", Unit::Time, |row| row.cpu_ns),
        ("pass_cpu_time", "_ns", "in passes", Unit::Time, |row| row.pass_ns),
    ];
    for (key, suffix, title, unit, figures) in measures {
        table = table
            .data(&format!("old_{key}{suffix}"), |row| whole(figures(row).map(|it| it.old)))
            .column(&format!("new_{key}{suffix}"), title, unit, |row| whole(figures(row).map(|it| it.new)))
            .column(&format!("{key}_ratio"), "ratio", Unit::Number, |row| shown(ratio(figures(row))));
    }
    table.done()
}
