//! The tables and sentences on a build's steps, targets and directories.

use passtat::format::Role;

use crate::model::build::Build;
use crate::model::costs::{Cost, Sum};
use crate::model::paths::{Root, last_part};
use crate::model::steps::Step;
use crate::query::rankings::Rankings;
use crate::query::steps::{self, Load};
use crate::render::document::{Builder, Table, Unit};
use crate::render::units::{counted, number, time};
use crate::thresholds::HALF;
use crate::thresholds::findings::OTHER_PROGRAMS;

/// Names steps by their outputs.
pub struct StepNames(Root);

impl StepNames {
    pub fn of(steps: &[Step]) -> Self {
        // A compile that also links leaves its object in a temporary file.
        let lasting = steps.iter().filter(|step| !step.coordinates).filter_map(|step| step.output.as_ref());
        Self(Root::of(lasting))
    }

    /// What it wrote, else what it read, else what it is.
    pub fn output(&self, step: &Step) -> String {
        match (&step.output, step.file()) {
            (Some(output), _) => self.0.shorten(output),
            (None, Some(file)) => format!("({})", last_part(file)),
            (None, None) if step.target.starts_with('(') => step.target.clone(),
            (None, None) => format!("({})", step.target),
        }
    }

    pub fn for_people(&self, step: &Step) -> String {
        let name = match (step.crate_label(), &step.script) {
            (Some(label), _) => label,
            (_, Some(script)) => format!("the run of {}", script.name()),
            _ => self.output(step),
        };
        if step.failed { name + " (failed)" } else { name }
    }
}

/// `in_depth` adds the columns for which one screen has no room.
pub fn steps(build: &Build, load: Option<&Load>, top: usize, in_depth: bool) -> Table {
    let (rows, names) = (&build.steps, StepNames::of(&build.steps));
    let first_start = rows.iter().map(|row| row.start).min().unwrap_or(0);
    let shown = || rows.iter().take(top);
    let recorded = |row: &Step| Some(row.cost).filter(|_| !row.was_watched);
    let is_split = in_depth && shown().any(|row| row.cost.outside.front_end_ns > 0);
    Table::of("steps", "Which steps?", rows, top)
        .sorted_by("processor time, or time alone")
        .text("", "step", |row| names.for_people(row))
        .data("output", |row| names.output(row))
        .text("tool", "tool", |row| &row.tool)
        .column("time_ns", "wall", Unit::Time, |row| row.time.wall)
        .column("cpu_time_ns", "processor", Unit::Time, |row| row.time.cpu)
        .column("alone_time_ns", "alone", Unit::Time, |row| row.alone_ns)
        .column("peak_memory_bytes", "memory", Unit::Bytes, |row| row.peak_memory_bytes)
        .column("frontend_time_ns", "front end", Unit::Time, |row| Some(recorded(row)?.outside.front_end_ns))
        .shown_if(is_split)
        .column("llvm_time_ns", "LLVM", Unit::Time, |row| recorded(row).map(|it| it.in_passes().cpu))
        .shown_if(is_split)
        .column("", "of it LTO", Unit::Time, |row| Some(row.lto.time_ns).filter(|&it| it > 0))
        .shown_if(in_depth && shown().any(|row| row.lto.time_ns > 0))
        .column("link_time_ns", "link", Unit::Time, |row| Some(row.cost.outside.link_ns).filter(|&it| it > 0))
        .shown_if(in_depth && shown().any(|row| row.cost.outside.link_ns > 0))
        .data("unexplained_time_ns", |row| Some(recorded(row)?.outside.unexplained_ns()))
        .data("start_ns", |row| row.start - first_start)
        .data("input", |row| row.file())
        .data("path", |row| row.output.as_ref())
        .data("target", |row| &row.target)
        .data("crate_type", |row| row.crate_type.as_ref())
        .data("role", |row| row.role.map(Role::as_str))
        .data("failed", |row| row.failed)
        .data("watched", |row| row.was_watched)
        .data("lto_time_ns", |row| row.lto.time_ns)
        .when(in_depth, |table| table.note("Alone is the wall time in which no other step ran."))
        .when(in_depth, |table| load.and_then(balance).into_iter().fold(table, Builder::note))
        .done()
}

fn balance(load: &Load) -> Option<String> {
    let (counted, remainder_ns) = (load.time.cpu, load.remainder_ns?);
    Some(format!(
        "The steps used {} of processor time, and the kernel counted {}: {} is in no step.",
        time(counted - remainder_ns),
        time(counted),
        time(remainder_ns.max(0))
    ))
}

pub fn targets(build: &Build, top: usize) -> Table {
    let rows = steps::targets(build);
    let table = Table::of("targets", "Which targets?", &rows, top).sorted_by("time").text(
        "target",
        "target",
        |row| &row.0,
    );
    with_times(table, build).column("steps", "steps", Unit::Count, |row| row.1.count).done()
}

pub fn directories(rankings: &Rankings, top: usize) -> Table {
    let (rows, build) = (rankings.directories(), rankings.build);
    let short = |path: &str| {
        Some(build.root.shorten(path).trim_end_matches('/').to_owned()).filter(|name| !name.is_empty())
    };
    let table = Table::of("directories", "Which directories?", &rows, top)
        .sorted_by("time")
        .text("directory", "directory", |row| short(&row.0).unwrap_or(".".to_owned()))
        .data("path", |row| &row.0);
    with_times(table, build).column("files", "files", Unit::Count, |row| row.1.count).done()
}

fn with_times<'a>(table: Builder<'a, (String, Cost)>, build: &Build) -> Builder<'a, (String, Cost)> {
    table
        .time("time_ns", "time", |row| row.1.time())
        .column("frontend_time_ns", "front end", Unit::Time, |row| row.1.outside.front_end_ns)
        .shown_if(build.total.outside.front_end_ns > 0 && !build.filter.is_partial())
        .time("optimizer_time_ns", "optimizer", |row| row.1.optimizer)
        .shown_if(build.total.count > 0)
        .time("backend_time_ns", "back end", |row| row.1.backend)
        .shown_if(build.total.backend.wall > 0)
        .time("outside_time_ns", "", |row| row.1.outside.time)
        .column("", "other", Unit::Time, |row| row.1.outside.time.cpu - row.1.outside.front_end_ns)
        .shown_if(build.total.count > 0 && !build.filter.is_partial())
}

pub fn load(load: &Load, build: &Build) -> String {
    let others_ns = load.time.cpu - build.total.time().cpu;
    let others = match build.total.time().cpu {
        0 => format!(", for {} of processor time", time(load.time.cpu)),
        _ if others_ns >= OTHER_PROGRAMS.of(load.time.cpu) => {
            let links = build.steps.iter().filter(|step| step.was_watched && step.role == Some(Role::Link));
            let is_linking = links.map(|step| step.time.cpu).sum::<Sum>() >= HALF.of(others_ns);
            format!(
                "; other programs{} used {}",
                if is_linking { ", mostly linkers," } else { "" },
                time(others_ns)
            )
        }
        _ => String::new(),
    };
    format!(
        "The build took {} and kept {} of {} busy{others}.",
        time(load.time.wall),
        number(load.busy()),
        counted(load.processors, "processor")
    )
}
