//! `passtat size`.

use super::remedies::{listed, untried};
use crate::advice::remedies::{self, CompilerKind, Fact};
use crate::model::paths::{Root, last_part};
use crate::query::size::lines::Lines;
use crate::query::size::options::UsualOptions;
use crate::query::size::outputs::{Outputs, SizedOutput};
use crate::query::size::overheads::Use;
use crate::query::size::rankings::{NO_SYMBOL, Sizes};
use crate::query::{Sum, share};
use crate::render::document::{Builder, Document, Table, Unit};
use crate::render::units::{bytes, count, counted, percent_of, time};

/// Below one part in this many, no advice is worth its line.
const WORTH_ADVICE: Sum = 20;

pub struct SizeView<'a> {
    pub sizes: Sizes<'a>,
    pub lines: &'a Lines,
    /// Whether rustc made any of it.
    pub is_rust: bool,
    options: &'a UsualOptions,
    root: Root,
}

impl<'a> SizeView<'a> {
    pub fn new(sizes: Sizes<'a>, lines: &'a Lines, is_rust: bool, options: &'a UsualOptions) -> Self {
        let files: Vec<String> = sizes.files().into_iter().map(|(file, _)| file).collect();
        Self { sizes, lines, is_rust, options, root: Root::of(&files) }
    }

    fn outputs(&self) -> &'a Outputs {
        self.sizes.outputs
    }

    pub fn add_summary(&self, document: &mut Document) {
        let (all, whole) = (&self.outputs().all, self.outputs().bytes());
        let on_disk = self.outputs().file_bytes();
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
        let repeated = match all.iter().map(SizedOutput::repeated_bytes).sum::<Sum>() {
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
        let whole = self.outputs().bytes();
        table
            .summed("bytes", "bytes", Unit::Count, figure)
            .column("share", "share", Unit::Share, |row| share(figure(row), whole))
    }

    pub fn each_output(&self, top: usize) -> Table {
        let mut rows = Vec::from_iter(&self.outputs().all);
        rows.sort_by_key(|output| -output.bytes());
        let root = Root::of(rows.iter().map(|output| &output.path));
        let table = Table::of("outputs", if rows.len() > 1 { "Which outputs?" } else { "" }, &rows, top)
            .text("name", "output", |row| root.shorten(&row.path));
        self.with_bytes(table, |row: &&SizedOutput| row.bytes())
            .column("file_bytes", "on disk", Unit::Count, |row| row.file_bytes)
            .data("path", |row| &row.path)
            .done()
    }

    pub fn symbols(&self, unfolds: bool, in_depth: bool, top: usize) -> Table {
        let rows = self.sizes.symbols(unfolds);
        let shown = || rows.iter().take(top);
        let table =
            Table::of("symbols", "Which symbols?", &rows, top).text("name", "symbol", |row| &row.name);
        self.with_bytes(table, |row| row.bytes)
            .text("section", "section", |row| &row.section)
            .shown_if(shown().any(|row| row.section != ".text"))
            .column("instances", "instances", Unit::Count, |row| row.instances)
            .shown_if(shown().any(|row| row.instances > 1))
            .column("", "copies", Unit::Count, |row| row.copies)
            .shown_if(shown().any(|row| row.copies > row.instances))
            .column("instructions_before", "IR before", Unit::Count, |row| row.instructions.map(|it| it[0]))
            .column("instructions_after", "IR after", Unit::Count, |row| row.instructions.map(|it| it[1]))
            .text("cause", "grown by", |row| row.grower.as_ref().map(|(pass, _)| pass))
            .text("", "file", |row| match &row.definition {
                Some((file, line)) => Some(format!("{}:{line}", self.root.shorten(file))),
                None => row.file.as_ref().map(|file| self.root.shorten(file)),
            })
            .shown_if(in_depth)
            .data("symbol", |row| &row.symbol)
            .data("file", |row| row.file.as_ref())
            .data("location", |row| row.definition.as_ref().map(|(file, line)| format!("{file}:{line}")))
            .data("copies", |row| row.copies)
            .when(!unfolds && shown().any(|row| row.instances > 1), |table| {
                table.note("--instances opens templates and generics, and --function picks one.")
            })
            .done()
    }

    pub fn sections(&self, top: usize) -> Table {
        let rows = self.sizes.sections();
        Table::of("sections", "Which sections?", &rows, top)
            .text("name", "section", |row| &row.0)
            .summed("bytes", "bytes", Unit::Count, |row| row.1)
            .data("section", |row| &row.0)
            .text("kind", "holds", |row| name_of(Use::of_section(&row.0, row.2)))
            .text("loaded", "loaded", |row| row.2)
            .bar(|row| row.1)
            .done()
    }

    pub fn files(&self, top: usize) -> Table {
        let rows = self.sizes.files();
        let table = Table::of("files", "Which files?", &rows, top)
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
        let (lines, root) = (self.lines, Root::of(&self.lines.files()));
        let (rows, all) = lines.ranked(top);
        let table = Table::of("lines", "Which lines of your own code?", &rows, top)
            .out_of(all)
            .text("", "line", |row| format!("{}:{}", root.shorten(&lines.file(row)), row.line))
            .data("location", |row| format!("{}:{}", lines.file(row), row.line));
        self.with_bytes(table, |row| row.bytes)
            .summed("inlined_bytes", "of libraries", Unit::Count, |row| row.inlined_bytes)
            .text("callee", "mostly", |row| lines.callee(row))
            .column("functions", "functions", Unit::Count, |row| row.functions)
            .text("name", "most in", |row| lines.function(row))
            .data("section", |_| ".text")
            .when(self.lines.library_bytes > 0, |table| {
                table.note(format!(
                    "{} more bytes are library functions that were not inlined: see --by symbol.",
                    count(self.lines.library_bytes)
                ))
            })
            .done()
    }

    /// Where gcc compiled any of it, the advice is what gcc and clang both take.
    fn compiler(&self) -> CompilerKind {
        let has = |kind| self.options.compiles.iter().any(|(tool, _)| CompilerKind::of_tool(tool) == kind);
        if self.is_rust || has(CompilerKind::Rustc) {
            CompilerKind::Rustc
        } else if has(CompilerKind::Gcc) {
            CompilerKind::Gcc
        } else {
            CompilerKind::Clang
        }
    }

    fn cure(&self, kind: Use) -> Option<String> {
        let compiler = self.compiler();
        let is_rustc = |kind| kind == CompilerKind::Rustc;
        let compiles = self.options.compiles.iter();
        let its_own =
            compiles.filter(|(tool, _)| is_rustc(CompilerKind::of_tool(tool)) == is_rustc(compiler));
        let commands = Vec::from_iter(its_own.map(|(_, command)| command));
        listed(&remedies::for_bytes(kind, self.options.has_cxx, compiler, &commands), compiler, "; ")
    }

    pub fn uses(&self) -> Table {
        let rows = self.outputs().by_use();
        let loaded: Sum = rows.iter().filter(|row| row.0.is_loaded()).map(|row| row.1).sum();
        let symbols = self.outputs().all.iter().flat_map(|output| &output.symbols);
        let exported = symbols.filter(|symbol| symbol.is_exported).count();
        // An object can't do without its symbol table.
        let on_disk = self.outputs().all.iter().all(|it| it.is_linked).then(|| self.outputs().file_bytes());
        let advice = rows.iter().filter_map(|&(kind, part)| {
            let (whole, of) = if kind.is_loaded() { (loaded, "it") } else { (on_disk?, "what is on disk") };
            let least = if kind == Use::Code { whole / 2 } else { whole / WORTH_ADVICE };
            let is_worth_it = part >= least && (kind != Use::Exports || exported > 0);
            let cure = self.cure(kind).filter(|_| is_worth_it)?;
            let count = if kind == Use::Exports {
                format!(", for {}", counted(exported, "symbol"))
            } else {
                String::new()
            };
            Some(format!("{} of {of} is {}{count}. Untried: {cure}.", percent_of(part, whole), name_of(kind)))
        });
        let table = Table::of("kinds", "What are the bytes?", &rows, usize::MAX)
            .text("kind", "kind", |row| name_of(row.0))
            .column("bytes", "bytes", Unit::Count, |row| row.1)
            .column("share", "share", Unit::Share, |row| share(row.1, loaded).filter(|_| row.0.is_loaded()))
            .data("loaded", |row| row.0.is_loaded())
            .text("", " ", |row| (!row.0.is_loaded()).then_some("not loaded"))
            .data("advice", |row| self.cure(row.0));
        advice.fold(table, Builder::note).done()
    }

    /// `whole_ns` is the time of the build's compiles.
    pub fn add_dropped(&self, whole_ns: Sum, top: usize, document: &mut Document) {
        let rows = self.sizes.dropped();
        let time_ns: Sum = rows.iter().map(|row| row.cpu_ns).sum();
        document.fact("dropped_cpu_time_ns", time_ns);
        let cure = match untried(&remedies::select(&[Fact::Dropped], self.compiler(), &[]), self.compiler()) {
            Some(advice) if 100 * time_ns >= whole_ns => format!(" {advice}"),
            _ => String::new(),
        };
        let table = Table::of("dropped", "What was compiled, and then dropped by the linker?", &rows, top)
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
