//! The tables and sentences on the compilers' phases, and on procedural macros.

use crate::model::build::Build;
use crate::query::phases::{self, MacroRow, PhaseRow};
use crate::query::share;
use crate::render::document::{Table, Unit};
use crate::render::units::time;
use crate::thresholds::FEW_SAMPLES;

/// In a sentence.
const MOST_NAMED: usize = 5;

/// `is_whole` adds what follows the front ends.
pub fn phases(build: &Build, top: usize, is_whole: bool) -> Table {
    let rows = if is_whole { phases::all(build) } else { phases::of_the_front_ends(build) };
    let has_several = build.front_ends.compiles > 0 && !build.front_ends.crates.is_empty();
    Table::of("phases", if is_whole { "Which phases?" } else { "Which phases of the front end?" }, &rows, top)
        // clang's own come in the order in which they run.
        .sorted_by(if is_whole || build.front_ends.compiles == 0 { "time" } else { "" })
        .text("phase", "phase", |row| row.phase)
        .text("compiler", "of", |row| row.compiler)
        .shown_if(has_several)
        .column("cpu_time_ns", "time", Unit::Time, |row| row.cpu_ns)
        .column("share", "share", Unit::Share, |row| share(row.cpu_ns, build.total.time().cpu))
        .bar(|row| row.cpu_ns)
        .done()
}

pub fn macros(build: &Build, rows: &[MacroRow], top: usize) -> Table {
    Table::of("macros", "Which procedural macros?", rows, top)
        .sorted_by("time and waits")
        .text("macro", "macro", |row| row.name)
        .column("cpu_time_ns", "time", Unit::Time, |row| row.cost.cpu_ns)
        .rough_if(|row| (1..FEW_SAMPLES).contains(&row.cost.samples))
        .column("share", "share", Unit::Share, |row| share(row.cost.cpu_ns, build.total.time().cpu))
        .column("wait_ns", "waited", Unit::Time, |row| row.cost.wait_ns)
        .shown_if(rows.iter().take(top).any(|row| row.cost.wait_ns > 0))
        .column("crates", "crates", Unit::Count, |row| row.cost.crates)
        .text("crate", "most in", |row| row.most_in.map(|unit| unit.name()))
        .data("location", |row| row.most_in.and_then(|unit| unit.crate_root()))
        .data("samples", |row| row.cost.samples)
        .done()
}

/// "parsing 2.1 s, instantiation 1.0 s", for the first of some rows.
pub fn listed(rows: &[PhaseRow]) -> String {
    let named = rows.iter().take(MOST_NAMED).filter(|row| row.cpu_ns > 0);
    Vec::from_iter(named.map(|row| format!("{} {}", row.phase, time(row.cpu_ns)))).join(", ")
}

/// "In clang's front end: parsing 2.1 s, instantiation 1.0 s.", for each compiler among the rows.
pub fn sentences(mut rows: Vec<PhaseRow>) -> Vec<String> {
    rows.retain(|row| row.cpu_ns > 0);
    rows.sort_by_key(|row| (row.compiler, -row.cpu_ns));
    let sentence = |rows: &[PhaseRow]| {
        let which = if rows.len() > MOST_NAMED { ", most of all" } else { "" };
        format!("In {}'s front end{which}: {}.", rows[0].compiler.unwrap_or_default(), listed(rows))
    };
    rows.chunk_by(|a, b| a.compiler == b.compiler).map(sentence).collect()
}
