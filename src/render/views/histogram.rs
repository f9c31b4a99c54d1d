//! `passtat histogram`: what the IR is made of, and who made it so.

use passtat::format::{At, Statistic};

use super::definitions::location;
use crate::model::build::Build;
use crate::model::code::SCOPES;
use crate::model::costs::{Ends, Sum};
use crate::model::origins::SourceFunction;
use crate::model::paths::Root;
use crate::model::read::recording::how_to_record;
use crate::model::snapshots::Snapshots;
use crate::query::opcodes::rows::{OpcodeRow, OpcodeRows};
use crate::query::opcodes::{OpcodeQuery, hoists_by_pass, snapshot_rows, types};
use crate::query::share;
use crate::render::document::{Builder, Table, Unit};
use crate::render::units::{changes, count, counted, percent};
use crate::thresholds::findings::MUCH_LIBRARY_CODE;

const SIZE_NOTE: &str = "Sizes are the target's code-size cost units, not bytes.";
const SAVED_NOTE: &str = "\"Saved\" is an opcode's size with that of what would be dead without it. \
                          Those shares overlap, so they don't add up to 100%.";
const NO_LOCATION: &str = "(no location)";

pub struct Histograms<'a> {
    pub build: &'a Build,
    /// Both ends, side by side, if `None`.
    pub at: Option<At>,
    pub opcode: Option<&'a str>,
    pub top: usize,
}

impl<'a> Histograms<'a> {
    fn query(&self) -> OpcodeQuery<'a> {
        OpcodeQuery { build: self.build, at: self.at, opcode: self.opcode }
    }

    fn noting_gaps<'b, R>(&self, table: Builder<'b, R>, statistic: Statistic) -> Builder<'b, R> {
        let lacking = self.build.recording.lacking(statistic);
        let note = format!(
            "No {} in {}: {}.",
            statistic.as_str(),
            counted(lacking, "log"),
            how_to_record(statistic)
        );
        table.when(lacking > 0, |table| table.note(note))
    }

    pub fn opcodes(&self) -> Table {
        let all = self.query().opcodes();
        let title = match self.at {
            Some(at) => format!("What is the IR made of {} optimization?", at.as_str()),
            None => "What is the IR made of, before and after optimization?".to_owned(),
        };
        self.with_figures(Table::of("opcodes", title, &all.rows, self.top).sorted_by("count"), &all)
    }

    pub fn types(&self) -> Table {
        let rows = types::by_type(self.build, self.opcode);
        let table = Table::of("types", "Which opcodes, of which types?", &rows, self.top)
            .sorted_by("the larger count")
            .text("opcode", "opcode", |row| row.0.0)
            .text("type", "type", |row| row.0.1);
        self.with_ends(table)
    }

    pub fn intrinsics(&self) -> Table {
        let rows = types::by_intrinsic(self.build, self.opcode);
        self.with_ends(
            Table::of("intrinsics", "Which intrinsics?", &rows, self.top).sorted_by("the larger count").text(
                "name",
                "intrinsic",
                |row| row.0,
            ),
        )
    }

    fn with_ends<K>(&self, table: Builder<(K, Ends<Sum>)>) -> Table {
        let has_ends = self.build.filter.pass.is_none();
        let table = table.when(has_ends, |table| {
            table.summed("before", "before", Unit::Count, |row| row.1.before).summed(
                "after",
                "after",
                Unit::Count,
                |row| row.1.after,
            )
        });
        self.noting_gaps(
            table.summed("delta", "change", Unit::Signed, |row| row.1.after - row.1.before),
            Statistic::Types,
        )
        .done()
    }

    /// One row a function, for people.
    pub fn functions(&self) -> Table {
        let rows = self.query().functions();
        let table = Table::of("functions", "What is each function made of?", &rows, self.top)
            .sorted_by("instructions")
            .text("", "function", |row| &row.name)
            .text("", "file", |row| &row.file)
            .column("", "copies", Unit::Count, |row| row.copies)
            .shown_if(rows.iter().take(self.top).any(|row| row.copies > 1));
        let table = match self.at {
            None => table
                .summed("", "before", Unit::Count, |row| row.instructions.before)
                .summed("", "after", Unit::Count, |row| row.instructions.after)
                .summed("", "change", Unit::Signed, |row| row.instructions.after - row.instructions.before),
            Some(at) => table.summed("", "count", Unit::Count, |row| *row.instructions.at(at)),
        };
        let table = table
            .text("", "mostly", |row| {
                changes(&row.opcodes.get().ranked(&self.build.code.opcodes), 3).replace('+', "")
            })
            .note("--function or --opcode gives a row for each opcode.");
        self.noting_gaps(self.noting_gaps(table, Statistic::Functions), Statistic::Opcodes).done()
    }

    /// A histogram for every file, or every function, the largest first.
    pub fn each(&self, function: bool) -> Table {
        let all =
            if function { self.query().opcodes_of_functions() } else { self.query().opcodes_of_files() };
        let title = format!("What is each {} made of?", if function { "function" } else { "file" });
        let table = Table::of("opcodes", title, &all.rows, self.top)
            .sorted_by("instructions")
            .when(function, |table| {
                table.text("function", "function", |row| all.owner(row).function.as_ref())
            })
            .text("file", "file", |row| all.owner(row).file.as_ref())
            .when(function, |table| self.noting_gaps(table, Statistic::Functions));
        self.with_figures(table, &all)
    }

    fn with_figures(&self, table: Builder<OpcodeRow>, all: &OpcodeRows) -> Table {
        let has_sizes = self.build.recording.has(Statistic::Sizes);
        let table = table.text("opcode", "opcode", |row| self.build.code.opcodes.get(row.opcode));
        let table = match self.at {
            None => table
                .summed("count_before", "before", Unit::Count, |row| all.count(row, At::Before))
                .summed("count_after", "after", Unit::Count, |row| all.count(row, At::After))
                .summed("delta", "change", Unit::Signed, |row| all.delta(row))
                .column("share", "share", Unit::Share, |row| all.share(row))
                .when(has_sizes, |table| {
                    table
                        .summed("size_before", "size before", Unit::Count, |row| all.size(row, At::Before))
                        .summed("size_after", "size after", Unit::Count, |row| all.size(row, At::After))
                }),
            Some(at) => table
                .summed("count", "count", Unit::Count, |row| all.count(row, at))
                .column("share", "share", Unit::Share, |row| all.share(row))
                .when(has_sizes, |table| {
                    table.column("mean_size", "mean size", Unit::Number, |row| all.mean_size(row)).summed(
                        "size",
                        "size",
                        Unit::Count,
                        |row| all.size(row, at),
                    )
                }),
        };
        let table = table.when(has_sizes, |table| {
            table
                .column("saved_size", "saved", Unit::Count, |row| all.saved(row))
                .column("saved_share", "saved share", Unit::Share, |row| all.saved_share(row))
                .summed("uncosted", "no cost", Unit::Count, |row| all.uncosted(row))
                .shown_if(all.rows.iter().any(|row| all.uncosted(row) > 0))
                .note(format!("{SIZE_NOTE} {SAVED_NOTE}"))
        });
        let table = self.noting_gaps(table.bar(|row| all.count(row, self.query().end())), Statistic::Opcodes);
        self.noting_gaps(table, Statistic::Sizes).done()
    }

    /// The changes of the passes that the filter chose, by opcode.
    pub fn changes(&self, pass: &str) -> Table {
        let rows = self.query().changes_by_opcode();
        let table = Table::of("changes", format!("What did {pass} change?"), &rows, self.top)
            .sorted_by("change")
            .text("opcode", "opcode", |row| &row.0)
            .summed("delta", "change", Unit::Signed, |row| row.1)
            .bar(|row| row.1);
        self.noting_partial_changes(table)
    }

    /// The passes that changed the number of the chosen opcode.
    pub fn changers(&self, opcode: &str) -> Table {
        let rows = self.query().changes_by_pass();
        let table = Table::of("passes", format!("Which passes added or removed {opcode}?"), &rows, self.top)
            .sorted_by("change")
            .text("name", "pass", |row| &row.0)
            .summed("delta", "change", Unit::Signed, |row| row.1)
            .bar(|row| row.1);
        self.noting_partial_changes(table)
    }

    fn noting_partial_changes<R>(&self, table: Builder<R>) -> Table {
        let table = table.when(self.build.filter.function.is_some(), |table| {
            table.note("A log keeps only the passes that took long on the function or grew it, so this list is incomplete.")
        });
        self.noting_gaps(self.noting_gaps(table, Statistic::Passes), Statistic::Opcodes).done()
    }

    fn with_source<'b, R>(
        &self,
        table: Builder<'b, R>,
        source: impl Fn(&'b R) -> &'b Option<SourceFunction>,
    ) -> Builder<'b, R> {
        let (sources, origins) =
            (self.build.units.iter().filter_map(|unit| unit.as_source()), &self.build.code.origins);
        // A crate has no path to go by.
        let root = match sources.clone().next() {
            Some(_) => Root::of(sources),
            None => Root::of(origins.totals.keys().flatten().map(|source| &source.path)),
        };
        let table = table
            .text("origin", "source function", |row| {
                source(row).as_ref().map_or(NO_LOCATION, |source| &source.name)
            })
            .text("", "defined at", |row| {
                source(row).as_ref().map(|source| location(&source.path, Some(source.line), &root))
            })
            .data("path", |row| source(row).as_ref().map(|source| &source.path))
            .data("line", |row| source(row).as_ref().map(|source| source.line));
        self.noting_missing_locations(table)
    }

    fn noting_missing_locations<'b, R>(&self, table: Builder<'b, R>) -> Builder<'b, R> {
        let has_no_locations = self.build.recording.has(Statistic::Origins)
            && self.build.code.origins.totals.keys().all(Option::is_none);
        let hint = "No instruction has a location: compile with -gline-tables-only (rustc: -Cdebuginfo=line-tables-only).";
        self.noting_gaps(table.when(has_no_locations, |table| table.note(hint)), Statistic::Origins)
    }

    /// For each opcode, the `most` source functions that it came from most.
    pub fn origins(&self, most: usize) -> Table {
        let rows = self.query().origins(most);
        let title =
            format!("Where did the instructions come from, {} optimization?", self.query().end().as_str());
        let table = Table::of("origins", title, &rows, usize::MAX).sorted_by("count").text(
            "opcode",
            "opcode",
            |row| &row.opcode,
        );
        self.with_source(table, |row| &row.source)
            .column("count", "count", Unit::Count, |row| row.count)
            .column("share", "share", Unit::Share, |row| row.share)
            .done()
    }

    pub fn inlined(&self) -> Table {
        let (rows, whole) = (self.query().inlined(), self.query().of_all_origins());
        let table = Table::of("inlined", "Which inlined functions cost the most?", &rows, self.top)
            .sorted_by("inlined instructions");
        let libraries = self.query().inlined_libraries();
        let has_sites = libraries.without_site < libraries.instructions;
        let note = libraries.share.filter(|&share| has_sites && share >= MUCH_LIBRARY_CODE).map(|share| {
            format!("{} of this is library code. `passtat histogram --inlined --by line` ranks the lines of yours that pulled it in.", percent(share))
        });
        let table = note.into_iter().fold(table, Builder::note);
        self.with_source(table, |row| &row.source)
            .summed("inlined", "inlined", Unit::Count, |row| row.total.inlined)
            .column("share", "of all IR", Unit::Share, |row| share(row.total.inlined, whole))
            .column("sites", "sites", Unit::Count, |row| row.total.sites)
            .column("instances", "instances", Unit::Count, |row| row.total.instances.len())
            .shown_if(rows.iter().take(self.top).any(|row| row.total.instances.len() > 1))
            .data("count", |row| row.total.opcodes.total())
            .done()
    }

    /// The user's own lines, by the library code that was inlined there.
    pub fn sites(&self) -> Table {
        let (rows, without_site) = (self.query().sites(), self.query().inlined_libraries().without_site);
        let root = Root::of(
            self.build.units.iter().map(|unit| unit.name()).chain(rows.iter().map(|row| &*row.path)),
        );
        let whole = self.query().of_all_origins();
        let rest = format!(
            "Not listed: {} of inlined library code with no line of yours, as in a library's own functions.",
            counted(without_site, "instruction")
        );
        let table = Table::of("lines", "Which lines pulled in the most library code?", &rows, self.top)
            .sorted_by("inlined instructions")
            .text("location", "location", |row| format!("{}:{}", root.shorten(&row.path), row.line))
            .text("callee", "mostly from", |row| &row.callee)
            .summed("inlined", "inlined", Unit::Count, |row| row.inlined)
            .column("share", "of all IR", Unit::Share, |row| share(row.inlined, whole))
            .data("path", |row| &row.path)
            .data("line", |row| row.line)
            .when(without_site > 0, |table| table.note(rest));
        self.noting_missing_locations(table).done()
    }

    /// By pass, function and opcode for programs. People get the totals of each pass first.
    pub fn hoisting(&self) -> [Table; 3] {
        let rows = self.query().hoists();
        let passes = hoists_by_pass(&rows);
        let by_pass = Table::of("hoisting_passes", "Which passes hoisted instructions?", &passes, self.top)
            .sorted_by("count")
            .text("name", "pass", |row| row.name)
            .summed("count", "hoisted", Unit::Count, |row| row.count)
            .text("", "mostly", |row| changes(&row.opcodes, 3).replace('+', ""));
        let by_function = Table::of("hoisting", "What was hoisted where?", &rows, self.top)
            .sorted_by("count")
            .text("name", "pass", |row| &row.pass)
            .text("function", "function", |row| row.function.as_ref())
            .text("opcode", "opcode", |row| &row.opcode)
            .column("count", "hoisted", Unit::Count, |row| row.count);
        let scopes: Vec<usize> =
            (0..SCOPES.len()).filter(|_| self.build.recording.has(Statistic::Hoisting)).collect();
        let total = &self.build.code.scopes;
        let scopes = Table::of("scopes", "What lives at the top of a scope?", &scopes, usize::MAX)
            .text("kind", "kind", |&row| SCOPES[row])
            .column("count_before", "before", Unit::Count, |&row| total.before[row])
            .column("count_after", "after", Unit::Count, |&row| total.after[row]);
        [self.noting_gaps(by_pass, Statistic::Hoisting).done(), by_function.done(), scopes.done()]
    }
}

/// A row for each opcode of each snapshot, with its change since the file's snapshot before.
pub fn snapshots(snapshots: &Snapshots, opcode: Option<&str>, top: usize) -> Table {
    let rows = snapshot_rows(snapshots, opcode);
    let totals: Vec<String> = snapshots
        .all
        .iter()
        .take(20)
        .map(|taken| format!("{} {}", taken.label, count(taken.code.counts.total())))
        .collect();
    Table::of("snapshots", "What did each snapshot hold?", &rows, top)
        .text("file", "file", |row| &row.snapshot.source)
        .column("index", "#", Unit::Count, |row| row.snapshot.index)
        .text("label", "label", |row| &row.snapshot.label)
        .text("opcode", "opcode", |row| &row.opcode)
        .column("count", "count", Unit::Count, |row| row.count)
        .column("delta", "change", Unit::Signed, |row| row.delta)
        .when(rows.iter().any(|row| row.snapshot.code.sizes.total() > 0), |table| {
            table.column("size", "size", Unit::Count, |row| row.size).note(SIZE_NOTE)
        })
        .bar(|row| row.count)
        .note(format!("Instructions in all: {}.", totals.join(", ")))
        .done()
}
