//! Logs as Parquet: a table for each kind of line, and one for each kind's opcodes.

pub mod store;
mod table;

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, bail};
use passtat::format::*;

use crate::logs::recording::ModuleLog;
use store::Store;
use table::{Limits, Table};

pub struct Export {
    store: Store,
    limits: Limits,
    tables: BTreeMap<&'static str, Table>,
    labels: Vec<(String, String)>,
}

fn decoded<'a>(text: &'a Text) -> Cow<'a, str> {
    std::str::from_utf8(text.as_bytes()).map_or_else(|_| text.to_string().into(), Cow::Borrowed)
}

/// Adds columns to a row, each named as the record's field that it holds.
macro_rules! columns {
    ($row:expr, $record:expr; $($kind:ident $($field:ident)*),*) => {{
        let row: &mut Table = $row;
        $($(columns!(@$kind row, stringify!($field), $record.$field);)*)*
        row
    }};
    (@text $row:ident, $name:expr, $value:expr) => { $row.text($name, Some(&decoded(&$value))) };
    (@maybe_text $row:ident, $name:expr, $value:expr) => { $row.text($name, $value.as_ref().map(decoded).as_deref()) };
    (@word $row:ident, $name:expr, $value:expr) => { $row.text($name, Some($value.as_str())) };
    (@whole $row:ident, $name:expr, $value:expr) => { $row.whole($name, Some($value)) };
    (@maybe_whole $row:ident, $name:expr, $value:expr) => { $row.whole($name, $value) };
}

impl Export {
    pub fn start(store: Store, labels: Vec<(String, String)>) -> Result<Self> {
        let mut export = Self { store, limits: Limits::default(), tables: BTreeMap::new(), labels };
        export.add_rows(&ModuleLog {
            log: &one_of_everything(),
            file: "",
            counts_before: true,
            counts_after: true,
        });
        if let Some(name) = export.tables.values().find_map(Table::repeated_name) {
            bail!("there already is a column named {name}: choose another label");
        }
        export.tables.values_mut().try_for_each(|table| table.start(&export.store))?;
        Ok(export)
    }

    pub fn add(&mut self, entry: &ModuleLog) -> Result<()> {
        self.add_rows(entry);
        self.tables
            .iter_mut()
            .try_for_each(|(name, table)| table.write_if_full(name, self.limits, &self.store))
    }

    /// Puts the tables in place, and returns the number of figures too large for their columns.
    pub fn finish(self) -> Result<u64> {
        let overflows = self.tables.values().map(|table| table.overflows).sum();
        self.tables.into_iter().try_for_each(|(name, table)| table.finish(name, &self.store))?;
        self.store.commit()?;
        Ok(overflows)
    }

    fn row(&mut self, table: &'static str, id: &str) -> &mut Table {
        let row = self.tables.entry(table).or_default().row().text("id", Some(id));
        self.labels.iter().fold(row, |row, (name, value)| row.text(name, Some(value)))
    }

    fn add_rows(&mut self, entry: &ModuleLog) {
        let (log, module) = (entry.log, &entry.log.module);
        let id = &*decoded(&module.id);
        let collect: Vec<&str> = module.collect.iter().map(Statistic::as_str).collect();
        let row =
            self.row("module", id).text("source", Some(&decoded(&log.source))).text("path", Some(entry.file));
        columns!(row, module; text directory llvm host, word phase, maybe_text process run crate_name,
            whole format pid start instructions_before instructions_after overhead_ns time_ns,
            maybe_whole imported_before imported_after samples backend_time_ns process_time_ns)
        .text("collect", Some(&collect.join(",")))
        .flag("counts_before", entry.counts_before)
        .flag("counts_after", entry.counts_after);

        for pass in &log.passes {
            columns!(self.row("pass", id), pass; text name, word stage, maybe_whole runs changed delta samples, whole time_ns);
            for (opcode, delta) in pass.opcodes.iter() {
                columns!(self.row("pass_opcode", id), pass; text name)
                    .text("opcode", Some(&decoded(opcode)))
                    .whole("delta", Some(delta));
            }
        }
        for analysis in &log.analyses {
            columns!(self.row("analysis", id), analysis; text name, whole runs time_ns);
        }
        log.histograms
            .iter()
            .for_each(|histogram| self.add_histogram(id, histogram, module.collect.has(Statistic::Sizes)));
        for function in &log.functions {
            columns!(self.row("function", id), function; text function, maybe_text was,
                whole instructions_before instructions_after time_ns, maybe_whole samples backend_time_ns)
            .flag("imported", function.body.is_some());
        }
        for hotspot in &log.hotspots {
            columns!(self.row("hotspot", id), hotspot; text name function, word stage,
                whole instructions_before instructions_after time_ns, maybe_whole order runs delta samples);
            for (opcode, delta) in hotspot.opcodes.iter() {
                columns!(self.row("hotspot_opcode", id), hotspot; text name function)
                    .text("opcode", Some(&decoded(opcode)))
                    .whole("delta", Some(delta));
            }
        }
        self.add_optional_rows(id, log);
    }

    fn add_histogram(&mut self, id: &str, histogram: &Histogram, has_sizes: bool) {
        columns!(self.row("histogram", id), histogram; word at, maybe_text function, whole blocks,
            maybe_whole debug_intrinsics globals entry_allocas external_functions internal_functions declared_functions);
        for (opcode, count) in histogram.opcodes.iter() {
            let opcode = &*decoded(opcode);
            columns!(self.row("histogram_opcode", id), histogram; word at, maybe_text function)
                .text("opcode", Some(opcode))
                .whole("count", Some(count))
                .whole("size", has_sizes.then(|| histogram.sizes.get(opcode)))
                .whole("saved_size", has_sizes.then(|| histogram.saved.get(opcode)))
                .whole("uncosted", has_sizes.then(|| histogram.uncosted.get(opcode)));
        }
    }

    fn add_optional_rows(&mut self, id: &str, log: &Log) {
        for origin in &log.origins {
            columns!(self.row("origin", id), origin; word at, maybe_text function origin file, maybe_whole line, whole inlined sites);
            for (opcode, count) in origin.opcodes.iter() {
                columns!(self.row("origin_opcode", id), origin; word at, maybe_text function origin file, maybe_whole line)
                    .text("opcode", Some(&decoded(opcode)))
                    .whole("count", Some(count));
            }
        }
        for hoist in &log.hoists {
            let all: u128 = hoist.opcodes.iter().map(|(_, count)| u128::from(count)).sum();
            columns!(self.row("hoist", id), hoist; text name, maybe_text function).whole("count", Some(all));
            for (opcode, count) in hoist.opcodes.iter() {
                columns!(self.row("hoist_opcode", id), hoist; text name, maybe_text function)
                    .text("opcode", Some(&decoded(opcode)))
                    .whole("count", Some(count));
            }
        }
        for fingerprint in &log.fingerprints {
            columns!(self.row("fingerprint", id), fingerprint; text symbol hash, word kind)
                .flag("local", fingerprint.local);
            for used in &fingerprint.uses {
                columns!(self.row("fingerprint_use", id), fingerprint; text symbol)
                    .text("uses", Some(&decoded(used)));
            }
        }
        for span in &log.spans {
            columns!(self.row("span", id), span; text name, maybe_text function, whole depth start_ns time_ns, maybe_whole instructions);
        }
    }
}

/// A log that gives every table one row, from which it learns its columns.
fn one_of_everything() -> Log<'static> {
    let text = b"Module a format:1 id:0 #Lines:10\nPass a name:a #op.a:0\nAnalysis a name:a\nHistogram a at:after #op.a:0\n\
                 Function a function:a\nHotspot a name:a #op.a:0\nOrigin a at:after #op.a:0\nHoist a name:a #op.a:0\n\
                 Fingerprint a hash:0 uses:a,\nSpan a name:a\n";
    Log::parse(text).expect("the text is a log")
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::path::Path;

    use parquet::file::reader::{FileReader, SerializedFileReader};

    use super::*;

    const LOG: &[u8] = b"Module a.c format:1 id:1 #Lines:3\nPass a.c name:A\nPass a.c name:B\n";

    /// With room for one log in a row group, and two groups in a file.
    fn five_logs(directory: &Path) -> Export {
        let mut export = Export::start(Store::open(directory).unwrap(), Vec::new()).unwrap();
        export.limits = Limits { group_bytes: 1, groups_in_a_file: 2 };
        let mut log = Log::parse(LOG).unwrap();
        for id in ["1", "2", "3", "4", "5"] {
            log.module.id = id.into();
            export
                .add(&ModuleLog { log: &log, file: "a.c", counts_before: true, counts_after: true })
                .unwrap();
        }
        export
    }

    #[test]
    fn a_long_table_goes_on_in_more_files() {
        let directory = tempfile::tempdir().unwrap();
        five_logs(directory.path()).finish().unwrap();
        let rows_of = |entry: std::io::Result<fs::DirEntry>| {
            let reader = SerializedFileReader::new(File::open(entry.unwrap().path()).unwrap()).unwrap();
            reader.metadata().file_metadata().num_rows()
        };
        let mut rows: Vec<_> = fs::read_dir(directory.path().join("pass")).unwrap().map(rows_of).collect();
        rows.sort();
        assert_eq!(rows, [2, 4, 4]);
        assert_eq!(Store::open(directory.path()).unwrap().keys().unwrap().len(), 5);
    }

    #[test]
    fn an_export_that_is_not_finished_leaves_none_of_its_files() {
        let directory = tempfile::tempdir().unwrap();
        drop(five_logs(directory.path()));
        let names: Vec<_> =
            fs::read_dir(directory.path()).unwrap().map(|entry| entry.unwrap().file_name()).collect();
        assert_eq!(names, [".lock"]);
    }
}
