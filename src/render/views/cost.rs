//! `passtat cost`.

use crate::query::cost::{Costs, Timing};
use crate::render::document::{Document, Table, Unit};
use crate::render::units::{count, counted, fine_time};

pub fn document(pipeline: &str, mode: &str, run: &Timing, costs: &Costs, top: usize) -> Document {
    let mut document = Document::new("passtat cost");
    let whole = costs.pipeline;
    document.fact("pipeline", pipeline);
    document.fact("mode", mode);
    document.fact("copies", run.copies);
    document.fact("instructions", run.instructions_before);
    document.fact("ns_per_instruction", whole.ns_per_instruction);
    document.fact("ns_per_copy", whole.ns_per_copy);
    document.fact("fixed_ns", whole.fixed_ns);
    document.fact("noise", whole.ns_per_copy.is_none());
    let basis = format!(
        "{mode}, {} × {}",
        count(run.copies),
        counted(run.instructions_before / run.copies, "instruction")
    );
    let fixed = whole
        .fixed_ns
        .map_or(String::new(), |fixed_ns| format!(", on top of a fixed {}", fine_time(fixed_ns)));
    document.say(match whole.ns_per_instruction.zip(whole.ns_per_copy) {
        Some((each, copy)) => format!(
            "{pipeline} costs {} an instruction, or {} a copy{fixed} ({basis}).",
            fine_time(each),
            fine_time(copy)
        ),
        None => format!(
            "Twice the code took less time, which is noise and no cost ({basis}): raise --min-instructions."
        ),
    });
    let rows = &costs.passes;
    let table = Table::of("passes", "What does each pass cost?", rows, top)
        .sorted_by("time for an instruction")
        .text("name", "pass or analysis", |row| &row.0)
        .column("ns_per_instruction", "an instruction", Unit::Time, |row| row.1.ns_per_instruction)
        .column("ns_per_copy", "a copy", Unit::Time, |row| row.1.ns_per_copy)
        .column("fixed_ns", "fixed", Unit::Time, |row| row.1.fixed_ns)
        .shown_if(rows.iter().any(|row| row.1.fixed_ns.is_some()))
        .text("noise", "noise", |row| row.1.ns_per_copy.is_none())
        .shown_if(rows.iter().take(top).any(|row| row.1.ns_per_copy.is_none()))
        .bar(|row| row.1.ns_per_instruction);
    document.add(table.done());
    document
}

/// `ratio` is how many times as long twice the code took.
pub fn nonlinearity_warning(ratio: f64) -> String {
    let cause = if ratio < 2.0 {
        "a fixed cost or noise dominates, so raise --min-instructions"
    } else {
        "these figures hold for this size alone"
    };
    format!("the cost is far from linear: twice the code took {ratio:.1} times as long; {cause}")
}
