//! `passtat size`.

use serde_json::{Value as Json, json};

use super::remedies::{listed, untried};
use crate::advice::finding::Finding;
use crate::advice::size::{self, Bytes};
use crate::model::costs::Sum;
use crate::model::paths::{Root, last_part};
use crate::model::products::uses::Use;
use crate::model::products::{Product, Products};
use crate::query::share;
use crate::query::sizes::{NO_SYMBOL, Sizes};
use crate::render::document::{Builder, Document, Table, Unit};
use crate::render::units::{bytes, count, counted, percent_of, time};
use crate::render::visible;
use crate::thresholds::findings::WORTH_SHRINKING;

/// The smaller ones could not be seen.
const SYMBOLS_IN_A_TREEMAP: usize = 5_000;

pub struct SizeView<'a> {
    sizes: &'a Sizes<'a>,
    root: Root,
}

impl<'a> SizeView<'a> {
    pub fn new(sizes: &'a Sizes) -> Self {
        Self { sizes, root: Root::of(sizes.files().iter().map(|(file, _)| file)) }
    }

    fn products(&self) -> &'a Products {
        self.sizes.products()
    }

    pub fn add_summary(&self, document: &mut Document) {
        let (all, whole) = (&self.products().all, self.products().bytes());
        let on_disk = self.products().file_bytes();
        document.fact("bytes", whole);
        document.fact("file_bytes", on_disk);
        let subject = match &all[..] {
            [only] => format!("{} takes", last_part(&only.path)),
            _ => format!("{} take", counted(all.len(), "output")),
        };
        let inputs = match all.iter().map(|output| output.inputs).sum::<u64>() {
            0 => String::new(),
            inputs => format!(
                " The objects and archives that were linked in ({}) are not counted again.",
                count(inputs)
            ),
        };
        let loose = Vec::from_iter(all.iter().filter(|output| !output.is_linked));
        let loose = match loose.len() {
            some if some == 0 || some == all.len() => String::new(),
            some => format!(
                " {} bytes are in {} that no link took. To measure a static library whole, record a build of it alone.",
                count(loose.iter().map(|output| output.bytes()).sum::<Sum>()),
                counted(some, "file")
            ),
        };
        let repeated = match all.iter().map(Product::repeated_bytes).sum::<Sum>() {
            0 => String::new(),
            repeated => {
                format!(" A link would drop another {} bytes of copies, which are left out.", count(repeated))
            }
        };
        document.say(format!(
            "{subject} {} bytes when loaded, and {} on disk.{inputs}{loose}{repeated}",
            count(whole),
            bytes(on_disk as f64)
        ));
    }

    fn with_bytes<'b, R>(
        &self,
        table: Builder<'b, R>,
        figure: impl Fn(&'b R) -> Sum + Copy,
    ) -> Builder<'b, R> {
        let whole = self.products().bytes();
        table
            .summed("bytes", "bytes", Unit::Count, figure)
            .column("share", "share", Unit::Share, |row| share(figure(row), whole))
    }

    pub fn each_output(&self, top: usize) -> Table {
        let mut rows = Vec::from_iter(&self.products().all);
        rows.sort_by_key(|output| -output.bytes());
        let root = Root::of(rows.iter().map(|output| &output.path));
        let table = Table::of("outputs", if rows.len() > 1 { "Which outputs?" } else { "" }, &rows, top)
            .sorted_by("bytes")
            .text("name", "output", |row| root.shorten(&row.path));
        self.with_bytes(table, |row: &&Product| row.bytes())
            .column("file_bytes", "on disk", Unit::Count, |row| row.file_bytes)
            .data("path", |row| &row.path)
            .done()
    }

    pub fn symbols(&self, unfolds: bool, in_depth: bool, top: usize) -> Table {
        let rows = self.sizes.symbols(unfolds);
        let shown = || rows.iter().take(top);
        let table = Table::of("symbols", "Which symbols?", &rows, top)
            .sorted_by("bytes")
            .data("name", |row| &row.name)
            .text("", "symbol", |row| match &row.unit {
                Some(unit) if row.has_namesakes && !in_depth => {
                    format!("{} ({})", row.name, self.root.shorten(unit.name()))
                }
                _ => row.name.clone(),
            });
        self.with_bytes(table, |row| row.bytes)
            .text("section", "section", |row| &row.section)
            .shown_if(shown().any(|row| row.section != ".text"))
            .column("instances", "instances", Unit::Count, |row| row.instances)
            .shown_if(shown().any(|row| row.instances > 1))
            .column("", "copies", Unit::Count, |row| row.copies)
            .shown_if(shown().any(|row| row.copies > row.instances))
            .column("instructions_before", "IR before", Unit::Count, |row| {
                row.instructions.map(|it| it.before)
            })
            .column("instructions_after", "IR after", Unit::Count, |row| row.instructions.map(|it| it.after))
            .text("cause", "grown by", |row| row.grower.as_ref())
            .text("", "file", |row| match &row.definition {
                Some((file, line)) => Some(format!("{}:{line}", self.root.shorten(file))),
                None => row.unit.as_ref().map(|unit| self.root.shorten(unit.name())),
            })
            .shown_if(in_depth)
            .data("symbol", |row| &row.symbol)
            .data("file", |row| row.unit.as_ref().map(|unit| unit.name()))
            .data("location", |row| row.definition.as_ref().map(|(file, line)| format!("{file}:{line}")))
            .data("copies", |row| row.copies)
            .when(!unfolds && shown().any(|row| row.instances > 1), |table| {
                table.note("--instances opens templates and generics, and --function picks one.")
            })
            .done()
    }

    /// For a page's treemap: the largest symbols, each with its file and section.
    pub fn tree(&self) -> Json {
        let rows = self.sizes.symbols(false);
        let cells = rows.iter().take(SYMBOLS_IN_A_TREEMAP).map(|row| {
            let file = row.unit.as_ref().map(|unit| visible(&self.root.shorten(unit.name())));
            json!([visible(&row.name), row.bytes as f64, file, visible(&row.section)])
        });
        let whole = if self.sizes.is_narrowed() {
            rows.iter().map(|row| row.bytes).sum()
        } else {
            self.products().bytes()
        };
        json!({"whole": whole as f64, "symbols": Json::from_iter(cells)})
    }

    pub fn sections(&self, top: usize) -> Table {
        let rows = self.sizes.sections();
        Table::of("sections", "Which sections?", &rows, top)
            .sorted_by("bytes")
            .text("name", "section", |row| &row.0.0)
            .summed("bytes", "bytes", Unit::Count, |row| row.1)
            .data("section", |row| &row.0.0)
            .text("kind", "holds", |row| name_of(Use::of_section(&row.0.0, row.0.1)))
            .text("loaded", "loaded", |row| row.0.1)
            .bar(|row| row.1)
            .done()
    }

    pub fn files(&self, top: usize) -> Table {
        let rows = self.sizes.files();
        let table =
            Table::of("files", "Which files?", &rows, top)
                .sorted_by("bytes")
                .text("name", "file", |row| self.root.shorten(&row.0));
        self.with_bytes(table, |row| row.1)
            .data("section", |_| None::<&str>)
            .data("path", |row| Some(&row.0).filter(|path| !path.starts_with('(')))
            .bar(|row| row.1)
            .when(rows.iter().take(top).any(|row| row.0 == NO_SYMBOL), |table| {
                table.note(format!(
                    "{NO_SYMBOL} is strings, padding, and the tables of the linker and the unwinder."
                ))
            })
            .done()
    }

    pub fn lines(&self, top: usize) -> Table {
        let lines = &self.products().lines;
        let root = Root::of(&lines.files());
        let ((rows, all), library_bytes) =
            (lines.ranked(self.sizes.filter, top), lines.library_bytes(self.sizes.filter));
        let table = Table::of("lines", "Which lines of your own code?", &rows, top)
            .sorted_by("bytes")
            .out_of(all)
            .text("", "line", |row| format!("{}:{}", root.shorten(&lines.file(row)), row.line))
            .data("location", |row| format!("{}:{}", lines.file(row), row.line));
        self.with_bytes(table, |row| row.bytes)
            .summed("inlined_bytes", "of libraries", Unit::Count, |row| row.inlined_bytes)
            .text("callee", "mostly", |row| lines.callee(row))
            .column("functions", "functions", Unit::Count, |row| row.functions)
            .text("name", "most in", |row| lines.function(row))
            .data("section", |_| ".text")
            .when(library_bytes > 0, |table| {
                table.note(format!(
                    "{} more bytes are library functions that were not inlined: see --by symbol.",
                    count(library_bytes)
                ))
            })
            .done()
    }

    pub fn uses(&self) -> Table {
        let (rows, loaded) = (size::findings(self.sizes.build), self.products().bytes());
        let cure = |row: &Finding<Bytes, Sum>| listed(&row.remedies, row.compiler, "; ");
        let mut table = Table::of("kinds", "What are the bytes?", &rows, usize::MAX)
            .sorted_by("bytes, loaded first")
            .text("kind", "kind", |row| name_of(row.subject.kind))
            .column("bytes", "bytes", Unit::Count, |row| row.cost)
            .column("share", "share", Unit::Share, |row| {
                share(row.cost, if row.subject.kind.is_loaded() { loaded } else { 0 })
            })
            .data("loaded", |row| row.subject.kind.is_loaded())
            .text("", " ", |row| (!row.subject.kind.is_loaded()).then_some("not loaded"))
            .data("advice", cure);
        for row in &rows {
            let (kind, Some(whole), Some(cure)) = (row.subject.kind, row.subject.part_of, cure(row)) else {
                continue;
            };
            let of = if kind.is_loaded() { "it" } else { "what is on disk" };
            let mut note = format!("{} of {of} is {}", percent_of(row.cost, whole), name_of(kind));
            if kind == Use::Exports {
                note += &format!(", for {}", counted(self.products().exported(), "symbol"));
            }
            table = table.note(format!(
                "{note}. Untried: {cure}. That may save about {}.",
                bytes(row.saving() as f64)
            ));
        }
        if let Some(best) = size::settings(self.sizes.build)
            .into_iter()
            .find(|it| it.is_safe && it.estimate >= WORTH_SHRINKING.of(loaded))
        {
            table = table.note(format!(
                "With {}, about {} may go. Under CMake or cargo, `passtat tune --goal bytes -- COMMAND` measures such changes.",
                best.change,
                bytes(best.estimate as f64)
            ));
        }
        table.done()
    }

    pub fn add_dropped(&self, top: usize, document: &mut Document) {
        let (rows, whole_ns) = (self.sizes.dropped(), self.sizes.build.total.time().cpu);
        let time_ns: Sum = rows.iter().map(|row| row.cpu_ns).sum();
        document.fact("dropped_cpu_time_ns", time_ns);
        let finding = size::dropped(self.sizes.build, time_ns);
        let cure =
            untried(&finding.remedies, finding.compiler).map_or(String::new(), |text| format!(" {text}"));
        let table = Table::of("dropped", "What was compiled, and then dropped by the linker?", &rows, top)
            .sorted_by("time")
            .text("name", "function", |row| &row.name)
            .summed("copies", "copies", Unit::Count, |row| row.copies)
            .summed("cpu_time_ns", "time", Unit::Time, |row| row.cpu_ns)
            .note(format!(
                "That is {} in passes, or {} of the compiles.{cure}",
                time(time_ns),
                percent_of(time_ns, whole_ns)
            ));
        document.add(table.done().hidden_if_empty());
    }
}

fn name_of(kind: Use) -> &'static str {
    match kind {
        Use::Code => "code",
        Use::Constants => "constants",
        Use::Data => "data",
        Use::Zeros => "zeroed data",
        Use::Exports => "exported and imported names",
        Use::Unwinding => "unwind tables",
        Use::Relocations => "relocations",
        Use::Other => "other",
        Use::Debug => "debug information",
        Use::Tables => "symbol table and headers",
    }
}
