//! The tables that rest on a build's edges.

use passtat::format::UsedBy;

use super::frontend::not_recorded;
use super::steps::StepNames;
use super::{reasons, some_of};
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::filter::Filter;
use crate::model::front_end::savings::SavingRow;
use crate::model::units::Package;
use crate::query::graph::dependencies::dependencies;
use crate::query::graph::edits::edits;
use crate::query::graph::jobs::Graph;
use crate::query::graph::reasons::Reasons;
use crate::query::share;
use crate::query::sizes::Sizes;
use crate::render::document::{Builder, Table, Unit};
use crate::render::units::{bytes, counted, time};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Question {
    Reason,
    Edit,
    CriticalPath,
    Jobs,
    Include,
    Dependency,
}

impl Question {
    pub const ALL: [Self; 6] =
        [Self::Reason, Self::Edit, Self::CriticalPath, Self::Jobs, Self::Include, Self::Dependency];
}

pub struct GraphView<'a> {
    pub build: &'a Build,
    pub graph: &'a Graph<'a>,
    pub sizes: &'a Sizes<'a>,
    /// It chooses rows, since each row depends on the whole build.
    pub filter: &'a Filter,
    pub top: usize,
}

impl<'a> GraphView<'a> {
    /// The main one first. `commits` says how often a file has changed.
    pub fn tables(&self, question: Question, commits: impl FnMut(&'a str) -> Option<u64>) -> Vec<Table> {
        let mut table = match question {
            Question::Reason => return self.reasons(),
            Question::Include => return vec![self.includes()],
            Question::Edit => self.edits(commits),
            Question::CriticalPath => self.critical_path(),
            Question::Jobs => self.jobs(),
            Question::Dependency => self.dependencies(),
        };
        table.notes.extend(self.up_to_date().into_iter().chain(self.unseen()));
        vec![table]
    }

    fn reasons(&self) -> Vec<Table> {
        let mut all = Reasons::of(self.graph);
        let is_chosen =
            |path: Option<&str>| path.map_or(self.filter.file.is_none(), |it| self.filter.has_path(it));
        all.roots.retain(|&(reason, _)| is_chosen(reasons::path(reason)));
        all.wasted.retain(|job| self.filter.has_step(&job.step().unit));
        let mut roots = reasons::roots(&all, &self.graph.root, self.top);
        roots.notes.extend(self.unseen());
        vec![roots, reasons::wasted(&all, &StepNames::of(&self.build.steps), self.top)]
    }

    fn edits(&self, commits: impl FnMut(&'a str) -> Option<u64>) -> Table {
        let mut rows = edits(self.graph, commits);
        rows.retain(|row| self.filter.has_path(row.path));
        let has_commits = rows.iter().any(|row| row.commits.is_some());
        Table::of("edits", "What does an edit cost?", &rows, self.top)
            .sorted_by("time × commits")
            .text("", "file", |row| self.graph.root.shorten(row.path))
            .data("path", |row| row.path)
            .column("steps", "steps", Unit::Count, |row| row.reach.jobs)
            .column("cpu_time_ns", "time", Unit::Time, |row| row.reach.cpu_ns)
            .column("link_time_ns", "of it linking", Unit::Time, |row| row.reach.link_ns)
            .column("commits", "commits", Unit::Count, |row| row.commits)
            .shown_if(has_commits)
            .column("weighted_cpu_time_ns", "all edits", Unit::Time, |row| row.weighted_ns())
            .shown_if(has_commits)
            .note("The time is that of all the steps that an edit to the file runs again.")
            .when(has_commits, |table| {
                table.note(
                    "The order is by all edits: that time, for each recent commit that changed the file.",
                )
            })
            .done()
    }

    fn critical_path(&self) -> Table {
        let (rows, names) = (self.graph.critical_path(), StepNames::of(&self.build.steps));
        let whole_ns = rows.iter().map(|row| row.time_ns).sum();
        Table::of("critical_path", "What did the build have to wait for?", &rows, self.top)
            .text("", "step", |row| names.for_people(row.job.step()))
            .data("output", |row| names.output(row.job.step()))
            .data("path", |row| row.job.step().output.as_ref())
            .text("tool", "tool", |row| &row.job.step().tool)
            .summed("time_ns", "time", Unit::Time, |row| row.time_ns)
            .column("", "share", Unit::Share, |row| share(row.time_ns, whole_ns))
            .column("step_time_ns", "whole step", Unit::Time, |row| row.job.time_ns)
            .shown_if(rows.iter().any(|row| row.time_ns < row.job.time_ns))
            .column("start_ns", "", Unit::Time, |row| row.start_ns)
            .bar(|row| row.time_ns)
            .note("Each step needs the one above it, and its time lasts until the next can start. More jobs can't make the build shorter than their sum.")
            .when(self.build.steps.iter().any(|step| step.crate_type.is_some()), |table| {
                table.note("rustc generates a crate's code on several threads, as far as the recorded build had jobs to spare.")
            })
            .done()
    }

    fn jobs(&self) -> Table {
        let rows = self.graph.forecasts();
        let memory = self.build.recording.runs.last().and_then(|run| run.memory_bytes);
        let fit = memory.filter(|_| !rows.is_empty()).map(|memory| {
            let machine = format!("the {} of the machine that ran the build", bytes(memory as f64));
            match rows.iter().take_while(|row| row.peak_memory_bytes <= memory).last() {
                Some(most) if most.jobs == rows[rows.len() - 1].jobs => {
                    format!("All of these fit in {machine}.")
                }
                Some(most) => format!("Of these, up to {} fit in {machine}.", counted(most.jobs, "job")),
                None => format!("Even one job needs more than {machine}."),
            }
        });
        let table = Table::of("jobs", "What would more processors buy?", &rows, self.top)
            .column("jobs", "jobs", Unit::Count, |row| row.jobs)
            .column("time_ns", "time", Unit::Time, |row| row.time_ns)
            .column("", "speed-up", Unit::Number, |row| share(rows[0].time_ns, row.time_ns))
            .column("peak_memory_bytes", "memory, at most", Unit::Bytes, |row| row.peak_memory_bytes)
            .bar(|row| row.time_ns)
            .note(format!(
                "This is a forecast, with a processor for each job. The critical path takes {}. An order that the build tool keeps though no file requires it is not seen.",
                time(self.graph.critical_path_ns())
            ));
        fit.into_iter().fold(table, Builder::note).done()
    }

    fn includes(&self) -> Table {
        let savings = &self.build.front_ends.savings;
        let (mut rows, root) = (savings.ranked(), &self.graph.root);
        rows.retain(|row| self.filter.has_path(&row.included_at.file));
        let at = |row: &SavingRow| {
            format!("{}:{}", root.shorten(&row.included_at.file), row.included_at.line.unwrap_or(0))
        };
        let mark = |used_by| match used_by {
            UsedBy::Nobody => "unused",
            UsedBy::Others => "by its includers",
            _ => "used",
        };
        let table = Table::of("include_lines", "What is an #include worth?", &rows, self.top)
            .sorted_by("saving")
            .text("included_at", "included at", at)
            .text("header", "header", |row| root.header(&row.header, row.saving.is_system))
            .data("path", |row| &row.header)
            .column("cpu_time_ns", "saves", Unit::Time, |row| row.saving.cpu_ns)
            .column("compiles", "compiles", Unit::Count, |row| row.saving.compiles)
            .data("used_by", |row| row.saving.used_by.map(UsedBy::as_str))
            .text("", "use", |row| row.saving.used_by.map(mark));
        let unused = rows.iter().filter(|row| row.saving.used_by == Some(UsedBy::Nobody));
        let unused = Vec::from_iter(unused.map(|row| format!("{} ({})", at(row), time(row.saving.cpu_ns))));
        let table =
            table.when(!unused.is_empty(), |table| table.note(format!("Unused: {}.", some_of(unused))));
        let note = match savings.compiles {
            0 => &not_recorded("clang"),
            _ => {
                "A line saves only the headers that arrive by no other line. Where only the includers of its file use it, move it to those. A removal was not tried."
            }
        };
        table.note(note).done()
    }

    fn dependencies(&self) -> Table {
        let mut rows = dependencies(self.graph, self.sizes);
        rows.retain(|(package, _)| {
            self.filter.file.as_ref().is_none_or(|it| it.replace('_', "-") == package.name.replace('_', "-"))
        });
        let has_bytes = rows.iter().any(|(_, row)| row.bytes > 0);
        let names = |packages: &mut dyn Iterator<Item = &&Package>| {
            Vec::from_iter(packages.map(|it| it.name.clone()))
        };
        let table = Table::of("dependencies", "What is a dependency worth?", &rows, self.top)
            .sorted_by("exclusive time")
            .text("package", "package", |(package, _)| &package.name)
            .data("version", |(package, _)| &package.version)
            .text("", "version", |(package, row)| match &row.other_versions[..] {
                [] => package.version.clone(),
                others => format!("{} (also {})", package.version, others.join(", ")),
            })
            .data("other_versions", |(_, row)| row.other_versions.join(" "))
            .column("cpu_time_ns", "own time", Unit::Time, |(_, row)| row.cpu_ns)
            .column("exclusive_cpu_time_ns", "brings in", Unit::Time, |(_, row)| row.exclusive_cpu_ns)
            .column("exclusive_packages", "packages", Unit::Count, |(_, row)| row.exclusive_packages)
            .column("bytes", "bytes", Unit::Bytes, |(_, row)| has_bytes.then_some(row.exclusive_bytes))
            .shown_if(has_bytes)
            .column("own_bytes", "", Unit::Bytes, |(_, row)| has_bytes.then_some(row.bytes))
            .data("asked_for_by", |(_, row)| names(&mut row.asked_for_by.iter()).join(" "))
            .text("", "asked for by", |(_, row)| some_of(names(&mut row.asked_for_by.iter())))
            .data("features", |(_, row)| Vec::from_iter(row.features.iter().cloned()).join(" "))
            .text("", "features", |(_, row)| some_of(row.features.iter().cloned().collect()));
        let note = match rows.is_empty() && self.filter.file.is_none() {
            true => "cargo compiled no package here.",
            false => {
                "A package brings in itself and the packages that nothing else needs. The bytes are those of all their symbols."
            }
        };
        table.note(note).done()
    }

    fn up_to_date(&self) -> Option<String> {
        let example = self.graph.root.shorten(&self.graph.up_to_date().next()?.path);
        Some(format!(
            "This leaves out what was up to date, such as {example}. For the whole build, record a clean one, or use `run --base`."
        ))
    }

    fn unseen(&self) -> Option<String> {
        let mut tools = Vec::from_iter(self.graph.unseen().map(|step| step.tool.clone()));
        let steps = Some(tools.len() as Sum).filter(|&steps| steps > 0)?;
        tools.sort();
        tools.dedup();
        Some(format!(
            "An edge may be unknown: the files of {} ({}) could not be seen, as in a program that is statically linked or behind a cache.",
            counted(steps, "step"),
            some_of(tools)
        ))
    }
}
