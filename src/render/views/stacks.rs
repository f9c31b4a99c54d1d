//! `passtat report --by stack`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::ROUGH_NOTE;
use crate::model::costs::Sum;
use crate::model::stacks::Stacks;
use crate::query::share;
use crate::render::document::{Table, Unit};
use crate::thresholds::FEW_SAMPLES;

pub fn table(stacks: &Stacks, top: usize) -> Table {
    let rows = stacks.ranked();
    let whole_ns = rows.iter().map(|row| row.2.cpu_ns).sum();
    let is_rough = |samples| (1..FEW_SAMPLES).contains(&samples);
    let table = Table::of("stacks", "Where inside the compiler?", &rows, top)
        .sorted_by("self time")
        .text("frame", "frame", |row| row.1)
        .text("name", "pass", |row| row.0)
        .column("cpu_time_ns", "self", Unit::Time, |row| row.2.cpu_ns)
        .rough_if(|row| is_rough(row.2.samples))
        .column("share", "share", Unit::Share, |row| share(row.2.cpu_ns, whole_ns))
        .column("total_cpu_time_ns", "with callees", Unit::Time, |row| row.2.total_cpu_ns)
        .data("samples", |row| row.2.samples)
        .note(
            "Code with no symbol, and the C and C++ libraries, count for their nearest caller that has one.",
        )
        .when(rows.iter().take(top).any(|row| is_rough(row.2.samples)), |table| table.note(ROUGH_NOTE));
    table.done()
}

/// A line for each stack, outermost frame first, with its microseconds.
pub fn write_folded(stacks: &BTreeMap<String, Sum>, out: &mut dyn Write) -> io::Result<()> {
    stacks.iter().try_for_each(|(frames, time_ns)| writeln!(out, "{frames} {}", time_ns / 1000))
}
