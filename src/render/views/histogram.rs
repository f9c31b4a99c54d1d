//! `passtat histogram`: what the IR is made of, and who made it so.

use passtat::format::{At, Statistic};
use rustc_hash::FxHashMap;

use crate::analysis::opcodes::by_opcode::ByOpcode;
use crate::analysis::opcodes::code::{BeforeAfter, Code, OpcodeCounts, OriginTotal, SCOPES, Source};
use crate::analysis::opcodes::snapshots::Snapshots;
use crate::analysis::time::totals::how_to_record;
use crate::analysis::{Sum, share};
use crate::logs::names::Id;
use crate::logs::paths::Root;
use crate::logs::recording::Recording;
use crate::logs::symbols;
use crate::render::document::{Builder, Table, Unit};
use crate::render::units::{changes, count, counted};

const SIZE_NOTE: &str = "Sizes are the target's code-size cost units, not bytes.";
const SAVED_NOTE: &str = "\"Saved\" is an opcode's size with that of what would be dead without it. \
                          Those shares overlap, so they don't add up to 100%.";
const NO_LOCATION: &str = "(no location)";

pub struct Histograms<'a> {
    pub recording: &'a Recording,
    pub code: &'a Code,
    /// Both ends, side by side, if `None`.
    pub at: Option<At>,
    pub opcode: Option<&'a str>,
    pub top: usize,
}

/// One opcode in some part of the build, which `label` names.
struct Row<'a> {
    label: [Option<String>; 2],
    name: String,
    opcode: Id,
    ends: &'a BeforeAfter,
}

impl<'a> Histograms<'a> {
    fn end(&self) -> At {
        self.at.unwrap_or(At::After)
    }

    fn is_wanted(&self, opcode: Id) -> bool {
        self.opcode.is_none_or(|wanted| self.code.opcodes.get(opcode) == wanted)
    }

    fn wanted(&self, figures: &ByOpcode) -> Vec<(String, Sum)> {
        let mut ranked = figures.ranked(&self.code.opcodes);
        ranked.retain(|(name, _)| self.opcode.is_none_or(|wanted| name == wanted));
        ranked
    }

    fn noting_gaps<'b, R>(&self, table: Builder<'b, R>, statistic: Statistic) -> Builder<'b, R> {
        let lacking = self.recording.lacking(statistic);
        let note = format!(
            "No {} in {}: {}.",
            statistic.as_str(),
            counted(lacking, "log"),
            how_to_record(statistic)
        );
        table.when(lacking > 0, |table| table.note(note))
    }

    fn rows_of(&self, ends: &'a BeforeAfter, label: [Option<String>; 2]) -> Vec<Row<'a>> {
        let sides = [At::Before, At::After].into_iter().filter(|&side| self.at.is_none_or(|at| at == side));
        let mut opcodes: Vec<Id> =
            sides.flat_map(|side| ends.at(side).counts.iter()).map(|entry| entry.0).collect();
        opcodes.sort_unstable();
        opcodes.dedup();
        let row = |opcode| Row { label: label.clone(), name: self.code.opcodes.get(opcode), opcode, ends };
        let mut rows: Vec<Row> =
            opcodes.into_iter().filter(|&opcode| self.is_wanted(opcode)).map(row).collect();
        let order =
            |row: &Row| (-ends.at(self.end()).counts.get(row.opcode), -ends.before.counts.get(row.opcode));
        rows.sort_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.name.cmp(&b.name)));
        rows
    }

    pub fn opcodes(&self) -> Table {
        let rows = self.rows_of(&self.code.total, [None, None]);
        let title = match self.at {
            Some(at) => format!("What is the IR made of {} optimization?", at.as_str()),
            None => "What is the IR made of, before and after optimization?".to_owned(),
        };
        self.with_figures(Table::of("opcodes", title, &rows, self.top), &rows)
    }

    /// A histogram for every file, or every function, the largest first.
    pub fn each(&self, function: bool) -> Table {
        let chosen = &self.code.chosen;
        let root = chosen.root();
        let file = |id: Id| Some(root.shorten(&chosen.files.names.get(id)));
        let mut parts: Vec<([Option<String>; 2], &BeforeAfter)> = if function {
            let name = |id: Id| Some(symbols::demangled(&chosen.symbols.names.get(id)));
            self.code
                .functions
                .iter()
                .map(|(&(path, symbol), ends)| ([file(path), name(symbol)], ends))
                .collect()
        } else {
            self.code.files.iter().map(|(&path, ends)| ([file(path), None], ends)).collect()
        };
        let size = |ends: &BeforeAfter| {
            self.wanted(&ends.at(self.end()).counts).iter().map(|entry| entry.1).sum::<Sum>()
        };
        parts.sort_by_cached_key(|(label, ends)| (-size(ends), label.clone()));
        let rows: Vec<Row> = parts.into_iter().flat_map(|(label, ends)| self.rows_of(ends, label)).collect();
        let title = format!("What is each {} made of?", if function { "function" } else { "file" });
        let table = Table::of("opcodes", title, &rows, self.top)
            .when(function, |table| table.text("function", "function", |row| row.label[1].as_ref()))
            .text("file", "file", |row| row.label[0].as_ref())
            .when(function, |table| self.noting_gaps(table, Statistic::Functions));
        self.with_figures(table, &rows)
    }

    fn with_figures<'b>(&self, table: Builder<'b, Row<'b>>, rows: &[Row]) -> Table {
        let mix = |row: &Row<'b>| -> &'b OpcodeCounts { row.ends.at(self.end()) };
        let counted_at = |at| move |row: &Row| row.ends.at(at).counts.get(row.opcode);
        let sized_at = |at| move |row: &Row| row.ends.at(at).sizes.get(row.opcode);
        let has_sizes = self.recording.has(Statistic::Sizes);
        let share_of_count = |row: &Row<'b>| share(mix(row).counts.get(row.opcode), mix(row).counts.total());
        let table = table.text("opcode", "opcode", |row| &row.name);
        let table = match self.at {
            None => table
                .summed("count_before", "before", Unit::Count, counted_at(At::Before))
                .summed("count_after", "after", Unit::Count, counted_at(At::After))
                .summed("delta", "change", Unit::Signed, |row| {
                    counted_at(At::After)(row) - counted_at(At::Before)(row)
                })
                .column("share", "share", Unit::Share, share_of_count)
                .when(has_sizes, |table| {
                    table.summed("size_before", "size before", Unit::Count, sized_at(At::Before)).summed(
                        "size_after",
                        "size after",
                        Unit::Count,
                        sized_at(At::After),
                    )
                }),
            Some(at) => table
                .summed("count", "count", Unit::Count, counted_at(at))
                .column("share", "share", Unit::Share, share_of_count)
                .when(has_sizes, |table| {
                    let costed = |row: &Row<'b>| counted_at(at)(row) - mix(row).uncosted.get(row.opcode);
                    table
                        .column("mean_size", "mean size", Unit::Number, |row| {
                            share(sized_at(at)(row), costed(row))
                        })
                        .summed("size", "size", Unit::Count, sized_at(at))
                }),
        };
        let table = table.when(has_sizes, |table| {
            let saved = |row: &Row<'b>| mix(row).saved.get(row.opcode);
            table
                .column("saved_size", "saved", Unit::Count, saved)
                .column("saved_share", "saved share", Unit::Share, |row| {
                    share(saved(row), mix(row).sizes.total())
                })
                .summed("uncosted", "no cost", Unit::Count, |row| mix(row).uncosted.get(row.opcode))
                .shown_if(rows.iter().any(|row| row.ends.at(self.end()).uncosted.get(row.opcode) > 0))
                .note(format!("{SIZE_NOTE} {SAVED_NOTE}"))
        });
        let table = self.noting_gaps(table.bar(counted_at(self.end())), Statistic::Opcodes);
        self.noting_gaps(table, Statistic::Sizes).done()
    }

    /// The changes of the passes that the filter chose, by opcode.
    pub fn changes(&self, pass: &str) -> Table {
        let mut all = ByOpcode::default();
        self.code.passes.values().for_each(|figures| all.merge(figures));
        let rows = self.wanted(&all);
        let table = Table::of("changes", format!("What did {pass} change?"), &rows, self.top)
            .text("opcode", "opcode", |row| &row.0)
            .summed("delta", "change", Unit::Signed, |row| row.1)
            .bar(|row| row.1);
        self.noting_partial_changes(table)
    }

    /// The passes that changed the number of the chosen opcode.
    pub fn changers(&self, opcode: &str) -> Table {
        let named = |(&pass, figures): (&Id, &ByOpcode)| {
            Some((self.code.chosen.passes.names.get(pass), self.wanted(figures).pop()?.1))
        };
        let mut rows: Vec<(String, Sum)> = self.code.passes.iter().filter_map(named).collect();
        rows.sort_by(|a, b| (b.1.abs(), &a.0).cmp(&(a.1.abs(), &b.0)));
        let table = Table::of("passes", format!("Which passes added or removed {opcode}?"), &rows, self.top)
            .text("name", "pass", |row| &row.0)
            .summed("delta", "change", Unit::Signed, |row| row.1)
            .bar(|row| row.1);
        self.noting_partial_changes(table)
    }

    fn noting_partial_changes<R>(&self, table: Builder<R>) -> Table {
        let table = table.when(self.code.chosen.symbols.is_narrowed(), |table| {
            table.note("From hotspots: only where a pass matters to the function, by time or by growth.")
        });
        self.noting_gaps(self.noting_gaps(table, Statistic::Passes), Statistic::Opcodes).done()
    }

    fn with_source<'b, R>(
        &self,
        table: Builder<'b, R>,
        source: impl Fn(&'b R) -> &'b Source,
    ) -> Builder<'b, R> {
        let paths = || self.code.origins.keys().flatten().map(|(_, path, _)| path);
        let own_files = self.code.chosen.files.names.all();
        let root = Root::of(
            own_files.iter().chain(paths().filter(|_| own_files.iter().all(|file| !file.starts_with('/')))),
        );
        let table = table
            .text("origin", "source function", |row| {
                source(row).as_ref().map_or(NO_LOCATION, |source| &source.0)
            })
            .text("", "defined at", |row| {
                source(row).as_ref().map(|(_, path, line)| format!("{}:{line}", root.shorten(path)))
            })
            .data("path", |row| source(row).as_ref().map(|source| &source.1))
            .data("line", |row| source(row).as_ref().map(|source| source.2));
        let has_no_locations = self.recording.has(Statistic::Origins) && paths().next().is_none();
        let hint = "No instruction has a location: compile with -gline-tables-only (rustc: -Cdebuginfo=line-tables-only).";
        self.noting_gaps(table.when(has_no_locations, |table| table.note(hint)), Statistic::Origins)
    }

    /// For each opcode, the `most` source functions that it came from most.
    pub fn origins(&self, most: usize) -> Table {
        let mut by_opcode: FxHashMap<Id, Vec<(Sum, &Source)>> = FxHashMap::default();
        for (source, total) in &self.code.origins {
            for (opcode, count) in total.opcodes.iter().filter(|entry| self.is_wanted(entry.0)) {
                by_opcode.entry(opcode).or_default().push((-count, source));
            }
        }
        let mut rows: Vec<(Sum, String, Sum, &Source)> = Vec::new();
        for (opcode, mut sources) in by_opcode {
            let total: Sum = sources.iter().map(|entry| -entry.0).sum();
            sources.sort();
            rows.extend(
                sources
                    .into_iter()
                    .take(most)
                    .map(|(count, source)| (total, self.code.opcodes.get(opcode), -count, source)),
            );
        }
        rows.sort_by(|a, b| (b.0, &a.1).cmp(&(a.0, &b.1)));
        let title = format!("Where did the instructions come from, {} optimization?", self.end().as_str());
        let table = Table::of("origins", title, &rows, usize::MAX).text("opcode", "opcode", |row| &row.1);
        self.with_source(table, |row| row.3)
            .column("count", "count", Unit::Count, |row| row.2)
            .column("share", "share", Unit::Share, |row| share(row.2, row.0))
            .done()
    }

    pub fn inlined(&self) -> Table {
        let origins = &self.code.origins;
        let whole: Sum = origins.values().map(|total| total.opcodes.total()).sum();
        let mut rows: Vec<(&Source, &OriginTotal)> =
            origins.iter().filter(|(_, total)| total.inlined > 0).collect();
        rows.sort_by_key(|&(source, total)| (-total.inlined, source));
        let table = Table::of("inlined", "Which inlined functions cost the most?", &rows, self.top);
        self.with_source(table, |row| row.0)
            .summed("inlined", "inlined", Unit::Count, |row| row.1.inlined)
            .column("share", "of all IR", Unit::Share, |row| share(row.1.inlined, whole))
            .column("sites", "sites", Unit::Count, |row| row.1.sites)
            .column("instances", "instances", Unit::Count, |row| row.1.instances.len())
            .shown_if(rows.iter().take(self.top).any(|row| row.1.instances.len() > 1))
            .data("count", |row| row.1.opcodes.total())
            .done()
    }

    /// By pass, function and opcode for programs. People get the totals of each pass first.
    pub fn hoisting(&self) -> [Table; 3] {
        let chosen = &self.code.chosen;
        let mut passes: FxHashMap<Id, ByOpcode> = FxHashMap::default();
        let mut rows = Vec::new();
        for (&(pass, symbol), figures) in &self.code.hoists {
            passes.entry(pass).or_default().merge(figures);
            let function = symbol.map(|symbol| symbols::demangled(&chosen.symbols.names.get(symbol)));
            let row = |(opcode, count): (String, Sum)| {
                (-count, chosen.passes.names.get(pass), function.clone(), opcode)
            };
            rows.extend(self.wanted(figures).into_iter().map(row));
        }
        rows.sort();
        let mut passes: Vec<_> = (passes.iter())
            .map(|(&pass, figures)| (self.wanted(figures), chosen.passes.names.get(pass)))
            .filter(|(opcodes, _)| !opcodes.is_empty())
            .map(|(opcodes, name)| (-opcodes.iter().map(|entry| entry.1).sum::<Sum>(), name, opcodes))
            .collect();
        passes.sort();
        let by_pass = Table::of("hoisting_passes", "Which passes hoisted instructions?", &passes, self.top)
            .text("name", "pass", |row| &row.1)
            .summed("count", "hoisted", Unit::Count, |row| -row.0)
            .text("", "mostly", |row| changes(&row.2, 3).replace('+', ""));
        let by_function = Table::of("hoisting", "What was hoisted where?", &rows, self.top)
            .text("name", "pass", |row| &row.1)
            .text("function", "function", |row| row.2.as_ref())
            .text("opcode", "opcode", |row| &row.3)
            .column("count", "hoisted", Unit::Count, |row| -row.0);
        let scopes: Vec<usize> =
            (0..SCOPES.len()).filter(|_| self.recording.has(Statistic::Hoisting)).collect();
        let total = &self.code.total;
        let scopes = Table::of("scopes", "What lives at the top of a scope?", &scopes, usize::MAX)
            .text("kind", "kind", |&row| SCOPES[row])
            .column("count_before", "before", Unit::Count, |&row| total.before.scopes[row])
            .column("count_after", "after", Unit::Count, |&row| total.after.scopes[row]);
        [self.noting_gaps(by_pass, Statistic::Hoisting).done(), by_function.done(), scopes.done()]
    }
}

/// A row for each opcode of each snapshot, with its change since the file's snapshot before.
pub fn snapshots(snapshots: &Snapshots, opcode: Option<&str>, top: usize) -> Table {
    let mut rows = Vec::new();
    let none = ByOpcode::default();
    for (index, taken) in snapshots.taken.iter().enumerate() {
        let before = snapshots.taken[..index].last().filter(|before| before.series == taken.series);
        let mut present = taken.mix.counts.clone();
        present.merge(before.map_or(&none, |before| &before.mix.counts));
        let mut own: Vec<_> = (present.iter().map(|(id, _)| (id, snapshots.opcodes.get(id))))
            .filter(|(_, name)| opcode.is_none_or(|wanted| wanted == name))
            .map(|(id, name)| {
                (taken, name, taken.mix.counts.get(id), before.map(|before| before.mix.counts.get(id)), id)
            })
            .collect();
        own.sort_by(|a, b| (b.2, &a.1).cmp(&(a.2, &b.1)));
        rows.extend(own);
    }
    let totals: Vec<String> = snapshots
        .taken
        .iter()
        .take(20)
        .map(|taken| format!("{} {}", taken.label, count(taken.mix.counts.total())))
        .collect();
    Table::of("snapshots", "What did each snapshot hold?", &rows, top)
        .text("file", "file", |row| &row.0.source)
        .column("index", "#", Unit::Count, |row| row.0.index)
        .text("label", "label", |row| &row.0.label)
        .text("opcode", "opcode", |row| &row.1)
        .column("count", "count", Unit::Count, |row| row.2)
        .column("delta", "change", Unit::Signed, |row| row.3.map(|before| row.2 - before))
        .when(rows.iter().any(|row| row.0.mix.sizes.total() > 0), |table| {
            table.column("size", "size", Unit::Count, |row| row.0.mix.sizes.get(row.4)).note(SIZE_NOTE)
        })
        .bar(|row| row.2)
        .note(format!("Instructions in all: {}.", totals.join(", ")))
        .done()
}
