//! `passtat diff`: the time of the front end and the steps.

use crate::model::costs::Sum;
use crate::query::align::timings::{Timing, Timings};
use crate::query::align::{OldNew, Side};
use crate::query::share;
use crate::query::steps::{ALL_STEPS, FRONT_END};
use crate::render::document::{Block, Document, Table, Unit, Value};
use crate::render::units::{counted, time};

fn signed(time_ns: Sum) -> String {
    format!("{}{}", if time_ns > 0 { "+" } else { "" }, time(time_ns))
}

fn movement(part: &Timing) -> String {
    let OldNew { old, new } = part.figures();
    let change = share(part.delta(), old).filter(|_| part.is_notable);
    let change = change.map_or(String::new(), |change| format!(" ({})", Unit::Change.show(&change.into())));
    format!("from {} to {}{change}", time(old), time(new))
}

fn add_facts(timings: &Timings, document: &mut Document) {
    for (part, key) in [(ALL_STEPS, "steps_cpu_time_ns"), (FRONT_END, "frontend_time_ns")] {
        for (side, name) in Side::BOTH.map(|side| (side, side.name())) {
            document.fact(&format!("{name}_{key}"), timings.part(part).and_then(|part| part.times_ns[side]));
        }
    }
}

fn summary(timings: &Timings) -> String {
    let front_end = timings.part(FRONT_END).map(|part| format!(", and the front end's {}", movement(part)));
    let mut text = format!(
        "The processor time of all steps went {}{}.",
        movement(&timings.parts[0]),
        front_end.unwrap_or_default()
    );
    if !timings.is_partial && !timings.has_notable() {
        return text + " That is within the noise of one run each.";
    }
    if let Some(header) = timings.headers.first().filter(|header| header.is_notable) {
        text += &format!(" Of the headers, {} changed most, by {}.", header.name, signed(header.delta()));
    }
    for (side, name) in Side::BOTH.map(|side| (side, side.name())) {
        if let Some((steps, time_ns)) = timings.only_on(side) {
            text += &format!(" {} ({}) ran only in the {name} build.", counted(steps, "step"), time(time_ns));
        }
    }
    text + match timings.is_partial {
        true => " The new build may have skipped work, so these totals don't compare.",
        false => " Each side is one run: `passtat bench` can confirm a change.",
    }
}

/// Without `all_rows`, only what stands out from the noise.
fn add_tables(timings: &Timings, all_rows: bool, top: usize, document: &mut Document) {
    let lists = [
        ("parts", "part", "Which parts of the build?", &timings.parts),
        ("headers", "header", "Which headers, with what they include?", &timings.headers),
        ("templates", "template", "Which templates?", &timings.templates),
        ("steps", "step", "Which steps?", &timings.steps),
        ("targets", "target", "Which targets?", &timings.targets),
    ];
    for (key, noun, title, rows) in lists {
        let mut table = table(key, noun, title, rows, all_rows, top).hidden_if_empty();
        // A lone target would only repeat the total.
        if !all_rows && key == "targets" && rows.len() == 1 {
            table.title.clear();
        }
        document.add(table);
    }
}

fn table(
    key: &'static str,
    noun: &'static str,
    title: &str,
    rows: &[Timing],
    all_rows: bool,
    top: usize,
) -> Table {
    let omits_rows = !all_rows && key != "parts" && rows.iter().any(|row| !row.is_notable);
    let rows: Vec<&Timing> = rows.iter().filter(|row| all_rows || row.is_notable).collect();
    Table::of(key, title, &rows, top)
        .sorted_by("change")
        .worse_if(|row| row.is_notable && row.delta() > 0)
        .text(noun, noun, |row| &row.name)
        .column("old_cpu_time_ns", "old", Unit::Time, |row| row.times_ns.old)
        .column("new_cpu_time_ns", "new", Unit::Time, |row| row.times_ns.new)
        .column("", "change", Unit::Time, |row| Value::Formatted(signed(row.delta()), row.delta() as f64))
        .data("delta_cpu_time_ns", |row| row.delta())
        .text("notable", "notable", |row| row.is_notable)
        .shown_if(all_rows)
        .when(key == "headers", |table| table.data("path", |row| row.path.as_ref()))
        .bar(|row| row.delta())
        .when(omits_rows, |table| {
            table.note(format!("Only the notable changes are shown: --by {noun} lists all."))
        })
        .done()
}

/// The summary goes among the paragraphs from `first` on. It leads them if it has news, or is all there is.
pub fn add(times: &Timings, first: usize, is_all: bool, all_rows: bool, top: usize, document: &mut Document) {
    add_facts(times, document);
    let paragraphs =
        document.blocks[first..].iter().take_while(|block| matches!(block, Block::Paragraph(_))).count();
    let place = first + if is_all || times.has_notable() { 0 } else { paragraphs };
    document.blocks.insert(place, Block::Paragraph(summary(times)));
    add_tables(times, all_rows, top, document);
}
