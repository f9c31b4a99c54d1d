//! The compiles that left a progress file.

use passtat::format::Stage;

use crate::model::unfinished::{Fate, Pattern, Reading, Unfinished};
use crate::render::document::{Document, Table};
use crate::render::units::{bytes, count, counted, time};
use crate::thresholds::MUCH_MEMORY;

pub fn add(compiles: &[Unfinished], document: &mut Document) {
    if compiles.is_empty() {
        return;
    }
    document.heading("Which compiles have not finished?");
    compiles.iter().for_each(|compile| document.say(sentence(compile)));
    let table = Table::of("unfinished", "", compiles, usize::MAX)
        .data("path", |row| &row.file)
        .data("state", |row| match row.fate {
            Fate::Running => "running",
            Fate::Killed => "killed",
            Fate::Crashed => "crashed",
        })
        .data("pattern", |row| match row.pattern() {
            Pattern::Stuck => "stuck",
            Pattern::Growing => "growing",
            Pattern::Moving => "moving",
        })
        .data("stage", |row| if row.reading.is_some() { "frontend" } else { row.stage.as_str() })
        .data("name", |row| row.pass.as_ref())
        .data("function", |row| row.function())
        .data("symbol", |row| row.symbol.as_ref())
        .data("changer", |row| row.changer.as_ref())
        .data("runs", |row| row.runs)
        .data("instructions_before", |row| row.instructions_before)
        .data("instructions", |row| row.instructions)
        .data("pass_time_ns", |row| row.pass_time_ns)
        .data("time_ns", |row| row.time_ns)
        .data("pass_cpu_time_ns", |row| row.cpu_ns(row.pass_time_ns))
        .data("cpu_time_ns", |row| row.cpu_ns(row.time_ns))
        .data("location", |row| row.reading.as_ref().map(Reading::location))
        .data("template", |row| row.reading.as_ref()?.template.as_ref())
        .data("peak_memory_bytes", |row| row.peak_memory_bytes);
    document.add(table.done());
}

pub fn sentence(compile: &Unfinished) -> String {
    let (fate, been) = match compile.fate {
        Fate::Running => ("is still running", "has been"),
        Fate::Killed => ("was killed", "had been"),
        Fate::Crashed => ("crashed", "had been"),
    };
    let place = match &compile.reading {
        Some(reading) => in_the_front_end(compile, reading, fate, been),
        None => in_a_pass(compile, fate, been),
    };
    match compile.peak_memory_bytes.filter(|&peak| peak >= MUCH_MEMORY) {
        Some(peak) => format!("{place} Its memory had reached {}.", bytes(peak as f64)),
        None => place,
    }
}

fn in_the_front_end(compile: &Unfinished, reading: &Reading, fate: &str, been: &str) -> String {
    let work = match (&reading.template, reading.line) {
        (Some(template), _) => format!("instantiating {template} for {}", reading.location()),
        (None, Some(_)) => format!("parsing, checking or evaluating {}", reading.location()),
        (None, None) => "generating IR".to_owned(),
    };
    let (all, here) = (time(compile.cpu_ns(compile.time_ns)), time(compile.pass_time_ns));
    format!("{} {fate} {all} into clang's front end. It {been} {work} for {here}.", compile.file)
}

fn in_a_pass(compile: &Unfinished, fate: &str, been: &str) -> String {
    let Unfinished { file, time_ns, pass_time_ns, .. } = compile;
    let stage = if compile.stage == Stage::Backend { "the back end's " } else { "" };
    let pass = compile.pass.as_ref().map_or("a pass manager".to_owned(), |pass| format!("{stage}{pass}"));
    let on = compile.function().map_or(String::new(), |function| format!(" on {function}"));
    let waiting =
        compile.analysis.as_ref().map_or(String::new(), |analysis| format!(", computing {analysis}"));
    // A crash is noted only after LLVM has printed its backtrace, which takes longer than most runs.
    let how_long = match compile.fate {
        Fate::Crashed => String::new(),
        _ => format!(" for {}", time(compile.cpu_ns(*pass_time_ns))),
    };
    let so_far = time(compile.cpu_ns(*time_ns));
    let mut text =
        format!("{file} {fate} {so_far} into its passes. It {been} in {pass}{on}{how_long}{waiting}");
    let runs = counted(compile.runs.unwrap_or(0), "pass run");
    text += &match compile.pattern() {
        _ if compile.fate == Fate::Crashed => ".".to_owned(),
        Pattern::Stuck => ": stuck in that one run.".to_owned(),
        Pattern::Growing if compile.may_be_cycling() => {
            format!(
                ". No one run is stuck: the pipeline may be cycling on a growing function, {runs} so far."
            )
        }
        Pattern::Growing | Pattern::Moving => ". No one run is stuck: the pipeline was moving on.".to_owned(),
    };
    if compile.fate == Fate::Crashed {
        if let Some(changer) = compile.changer.as_ref().filter(|_| compile.stage == Stage::Optimizer) {
            text += &format!(" The last pass that was seen to change that function is {changer}.");
        }
        if compile.is_in_the_verifier() {
            text += " The IR is invalid, and an earlier pass may have made it so: opt's -verify-each stops at the one that did.";
        }
        if compile.has_log {
            text += " Its figures until then are counted.";
        }
    }
    if let (true, Some(before), Some(now)) =
        (compile.has_grown(), compile.instructions_before, compile.instructions)
    {
        let grower =
            compile.grower.as_ref().map_or(String::new(), |grower| format!(", most of all by {grower}"));
        text += &format!(
            " The function had grown from {} to {} instructions{grower}.",
            count(before),
            count(now)
        );
    }
    text
}
