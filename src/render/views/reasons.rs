//! Why a build's steps ran, as tables and in sentences.

use super::some_of;
use super::steps::StepNames;
use crate::model::costs::Sum;
use crate::model::paths::Root;
use crate::query::graph::Reach;
use crate::query::graph::reasons::{Reason, Reasons};
use crate::render::document::{Table, Unit};
use crate::render::units::{count, counted, time};

pub fn word(reason: Reason) -> &'static str {
    match reason {
        Reason::Edited(_) => "edited",
        Reason::Touched(_) => "touched",
        Reason::Newer(_) => "newer",
        Reason::Rewritten(_) => "rewritten",
        Reason::Options(_) => "option",
        Reason::Variables(_) => "variable",
        Reason::Command(_) => "command",
        Reason::Missing(_) => "missing",
        Reason::Unknown(..) => "unknown",
        Reason::Clean => "clean",
    }
}

pub fn path(reason: Reason<'_>) -> Option<&str> {
    match reason {
        Reason::Edited(path) | Reason::Touched(path) | Reason::Newer(path) | Reason::Rewritten(path) => {
            Some(path)
        }
        Reason::Command(output) | Reason::Missing(output) | Reason::Unknown(output, _) => output,
        Reason::Options(_) | Reason::Variables(_) | Reason::Clean => None,
    }
}

pub fn name(reason: Reason) -> Option<String> {
    match reason {
        Reason::Options(names) => Some(names.join(", ")),
        Reason::Variables(names) => Some(names.join(" or ")),
        Reason::Unknown(_, tool) => Some(tool.to_owned()),
        _ => None,
    }
}

/// It follows "because".
fn clause(reason: Reason, root: &Root) -> String {
    let file = path(reason).map_or("an output".to_owned(), |path| root.shorten(path));
    match reason {
        Reason::Edited(_) => format!("{file} was edited"),
        Reason::Touched(_) => format!("{file} was touched, though its contents are the same"),
        Reason::Newer(_) => format!("{file} was newer than what is made of it"),
        Reason::Rewritten(_) => format!("a step wrote {file} again, with the same contents"),
        Reason::Options(names) => format!("the options changed ({})", some_of(names.to_vec())),
        Reason::Variables([name]) => format!("the variable {name} changed"),
        Reason::Variables(names) => format!("a watched variable changed ({})", some_of(names.to_vec())),
        Reason::Command(_) => format!("the command for {file} changed"),
        Reason::Missing(_) => format!("{file} was missing"),
        Reason::Unknown(_, tool) => format!("{tool} ran, for no reason that was seen"),
        Reason::Clean => "the build was clean".to_owned(),
    }
}

/// "4 steps (1.20 s) ran because tiny.h was edited."
pub fn sentence(&(reason, reach): &(Reason, Reach), root: &Root) -> String {
    let wasted = match reach.marked_jobs {
        0 => String::new(),
        all if all == reach.jobs => " That made only the bytes that were there.".to_owned(),
        some => format!(
            " {} of them ({}) made the bytes that were there.",
            count(some as Sum),
            time(reach.marked_cpu_ns)
        ),
    };
    format!(
        "{} ({}) ran because {}.{wasted}",
        counted(reach.jobs, "step"),
        time(reach.cpu_ns),
        clause(reason, root)
    )
}

pub fn roots(reasons: &Reasons, root: &Root, top: usize) -> Table {
    let (rows, all_ns) = (&reasons.roots, reasons.jobs.iter().map(|job| job.cpu_ns).sum::<Sum>());
    let has = |word_of_it| rows.iter().take(top).any(|row| word(row.0) == word_of_it);
    let has_waste = rows.iter().any(|row| row.1.marked_jobs > 0);
    Table::of("reasons", "Why did it run?", rows, top)
        .sorted_by("time")
        .text("reason", "reason", |row| word(row.0))
        .text("", "of", |row| path(row.0).map(|path| root.shorten(path)).or(name(row.0)))
        .data("path", |row| path(row.0))
        .data("name", |row| name(row.0))
        .column("steps", "steps", Unit::Count, |row| row.1.jobs)
        .column("cpu_time_ns", "time", Unit::Time, |row| row.1.cpu_ns)
        .column("link_time_ns", "of it linking", Unit::Time, |row| row.1.link_ns)
        .column("wasted_steps", "wasted steps", Unit::Count, |row| row.1.marked_jobs)
        .shown_if(has_waste)
        .column("wasted_cpu_time_ns", "wasted time", Unit::Time, |row| row.1.marked_cpu_ns)
        .shown_if(has_waste)
        .when(rows.len() > 1, |table| {
            table.note(format!(
                "{} ran, in {}. One with several reasons counts under each.",
                counted(reasons.jobs.len(), "step"),
                time(all_ns)
            ))
        })
        .when(has("newer"), |table| {
            table.note("Newer is edited or touched: no earlier run in this directory saw the file.")
        })
        .when(has("unknown"), |table| {
            table.note("Unknown: nothing that passtat can see changed. The step may always run.")
        })
        .done()
}

pub fn wasted(reasons: &Reasons, names: &StepNames, top: usize) -> Table {
    Table::of("wasted", "Which steps made the bytes that were there?", &reasons.wasted, top)
        .sorted_by("time")
        .text("", "step", |job| names.for_people(job.step()))
        .data("output", |job| names.output(job.step()))
        .text("tool", "tool", |job| &job.step().tool)
        .summed("cpu_time_ns", "time", Unit::Time, |job| job.cpu_ns)
        .done()
        .hidden_if_empty()
}
