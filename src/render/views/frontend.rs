//! The tables and sentences on clang's front end.

use crate::advice::precompiled::Precompiled;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::front_end::Location;
use crate::model::front_end::headers::HeaderRow;
use crate::model::front_end::instances::InstanceRow;
use crate::model::front_end::templates::NamedRow;
use crate::model::paths::{self, Root};
use crate::query::rankings::Rankings;
use crate::query::share;
use crate::render::document::{Builder, Table, Unit};
use crate::render::units::{percent_of, time};
use crate::thresholds::FEW_SAMPLES;

const MOST_NAMED: usize = 5;

pub struct FrontEndView<'a> {
    build: &'a Build,
    rankings: &'a Rankings<'a>,
    root: Root,
}

impl<'a> FrontEndView<'a> {
    pub fn new(rankings: &'a Rankings) -> Self {
        Self { build: rankings.build, rankings, root: rankings.build.root_of_headers() }
    }

    pub fn header(&self, row: &HeaderRow) -> String {
        self.root.header(&row.path, row.figures.is_system)
    }

    pub fn location(&self, location: &Location) -> String {
        let file = self.root.shorten(&location.file);
        location.line.map_or(format!("{file} (-include)"), |line| format!("{file}:{line}"))
    }

    /// From the source to the header.
    pub fn chain(&self, row: &HeaderRow) -> String {
        let own_files =
            row.included_at.as_ref().and_then(|at| row.chain.iter().position(|file| *file == at.file));
        let shown = row.chain.iter().enumerate().map(|(place, file)| {
            let as_system = paths::as_included(file).filter(|_| Some(place) > own_files);
            as_system.unwrap_or_else(|| self.root.shorten(file))
        });
        shown.chain([self.header(row)]).collect::<Vec<_>>().join(" → ")
    }

    fn share(&self, time_ns: Sum) -> Option<f64> {
        share(time_ns, self.build.total.time().cpu)
    }

    /// `in_depth` adds the columns for which one screen has no room.
    pub fn headers(&self, top: usize, in_depth: bool) -> Table {
        let rows = &self.rankings.headers;
        let advice = Precompiled::of(rows, &self.build.front_ends)
            .map(|advice| self.precompiled(&advice, if in_depth { usize::MAX } else { MOST_NAMED }));
        let mut table = Table::of("headers", "Which headers?", rows, top)
            .sorted_by("time, your own includes first")
            .text("", "header", |row| self.header(row))
            .data("header", |row| self.root.shorten(&row.path))
            .data("path", |row| &row.path)
            .column("cpu_time_ns", "time", Unit::Time, |row| row.figures.cpu_ns)
            .column("share", "share", Unit::Share, |row| self.share(row.figures.cpu_ns))
            .column("self_cpu_time_ns", "self", Unit::Time, |row| row.figures.self_cpu_ns)
            .column("includes", "reads", Unit::Count, |row| row.figures.includes)
            .data("compiles", |row| row.figures.compiles)
            .text("included_at", "included at", |row| row.included_at.as_ref().map(|at| self.location(at)))
            .data("chain", |row| self.chain(row))
            .data("system", |row| row.figures.is_system)
            .data("direct", |row| row.figures.is_direct)
            .done();
        table.notes.extend(advice);
        if in_depth {
            let first = || rows.iter().take(top.min(4 * MOST_NAMED));
            let is_in_another = |row: &HeaderRow| first().any(|other| other.chain.contains(&row.path));
            let deep = first().filter(|row| row.chain.len() > 1 && !is_in_another(row)).take(MOST_NAMED);
            table.notes.extend(deep.map(|row| format!("Chain: {}", self.chain(row))));
            table.notes.push(
                "Time is with what a header includes, and self without. Your own headers and those that you include \
                 come first."
                    .to_owned(),
            );
        }
        table
    }

    pub fn precompiled(&self, advice: &Precompiled, most: usize) -> String {
        let mut names: Vec<String> = advice.headers.iter().take(most).map(|row| self.header(row)).collect();
        names.extend((advice.headers.len() > most).then(|| format!("{} more", advice.headers.len() - most)));
        format!(
            "Precompiling {} would save up to {} ({}).",
            names.join(", "),
            time(advice.saving_ns),
            percent_of(advice.saving_ns, self.build.total.time().cpu)
        )
    }

    /// For programs: all that belongs in a precompiled header.
    pub fn precompiled_headers(&self) -> (Table, Option<Sum>) {
        let advice = Precompiled::of(&self.rankings.headers, &self.build.front_ends);
        let rows = advice.as_ref().map_or(&[][..], |advice| &advice.headers);
        let table = Table::of("precompile", "", rows, usize::MAX)
            .data("path", |row| &row.path)
            .data("cpu_time_ns", |row| row.figures.cpu_ns);
        (table.done(), advice.as_ref().map(|advice| advice.saving_ns))
    }

    pub fn templates(&self, top: usize, in_depth: bool) -> Table {
        let is_counted = self.rankings.templates.iter().any(|row| row.figures.instances > 0);
        let table =
            Table::of("templates", "Which templates?", &self.rankings.templates, top).sorted_by("time");
        self.sampled(table.text("template", "template", |row| &row.name))
            .column("self_cpu_time_ns", "self", Unit::Time, |row| row.figures.self_cpu_ns)
            .shown_if(in_depth)
            .data("outermost_cpu_time_ns", |row| row.figures.outermost_cpu_ns)
            .column("instances", "instances", Unit::Count, |row| {
                Some(row.figures.instances).filter(|&it| it > 0)
            })
            .shown_if(is_counted)
            .column("compiles", "compiles", Unit::Count, |row| {
                Some(row.figures.compiles).filter(|&it| it > 0)
            })
            .shown_if(is_counted && in_depth)
            .text("requested_at", "most at", |row| row.location.as_ref().map(|at| self.location(at)))
            .column("requested_at_cpu_time_ns", "there", Unit::Time, |row| {
                row.location.is_some().then_some(row.location_cpu_ns)
            })
            .done()
    }

    pub fn instances(&self, top: usize) -> Table {
        let rows = &self.rankings.instances;
        let lines = |row: &InstanceRow| {
            let each =
                row.lines.iter().map(|(at, time_ns)| format!("{} ({})", self.location(at), time(*time_ns)));
            Vec::from_iter(each).join(", ")
        };
        let mut table = Table::of("templates", "Which instances?", rows, top).sorted_by("time")
            .text("template", "instance", |row| &row.name)
            .column("cpu_time_ns", "time", Unit::Time, |row| row.cpu_ns)
            .rough_if(|row| row.samples < FEW_SAMPLES)
            .column("share", "share", Unit::Share, |row| self.share(row.cpu_ns))
            .data("samples", |row| row.samples)
            .column("compiles", "compiles", Unit::Count, |row| row.compiles)
            .text("requested_at", "most at", |row| row.lines.first().map(|(at, _)| self.location(at)))
            .column("requested_at_cpu_time_ns", "there", Unit::Time, |row| row.lines.first().map(|line| line.1))
            .data("lines", lines)
            .data("extern_template", |row| row.declaration.as_ref().map(|it| format!("extern template {it};")))
            .note("These are the instances that your own lines ask for, in the compiles in which a sample saw them.")
            .done();
        let declarations = rows.iter().take(top).filter_map(|row| row.declaration.as_ref());
        table
            .notes
            .extend(declarations.take(MOST_NAMED).map(|it| format!("Untried: `extern template {it};`")));
        for row in rows.iter().take(top.min(MOST_NAMED)).filter(|row| row.lines.len() > 1) {
            table.notes.push(format!("{} is asked for at {}.", row.name, lines(row)));
        }
        table
    }

    pub fn declarations(&self, top: usize) -> Table {
        let table = Table::of("declarations", "Which declarations?", &self.rankings.declarations, top)
            .sorted_by("time");
        self.sampled(table.text("declaration", "declaration", |row| &row.name))
            .text("location", "at", |row| row.location.as_ref().map(|at| self.location(at)))
            .column("statement", "most on line", Unit::Text, |row| row.statement)
            .shown_if(self.rankings.declarations.iter().take(top).any(|row| row.statement.is_some()))
            .done()
    }

    fn sampled(&self, table: Builder<'a, NamedRow>) -> Builder<'a, NamedRow> {
        table
            .column("cpu_time_ns", "time", Unit::Time, |row| row.figures.cpu_ns)
            .rough_if(|row| row.figures.samples < FEW_SAMPLES)
            .column("share", "share", Unit::Share, |row| self.share(row.figures.cpu_ns))
            .data("samples", |row| row.figures.samples)
    }
}

/// Why a table of the front end is empty.
pub(super) fn not_recorded(compiler: &str) -> String {
    format!(
        "{compiler}'s front end was not recorded here. That takes a build with {compiler}, under `passtat run`, \
         with no PASSTAT_COLLECT that leaves out `frontend`."
    )
}
