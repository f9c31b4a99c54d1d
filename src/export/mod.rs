//! Logs, steps, runs and outputs as Parquet. The tables and their columns follow from the records' definitions.

mod fields;
mod special;
mod steps;
pub mod store;
mod table;

use std::collections::BTreeMap;

use anyhow::Result;
use passtat::format::cells::{Cell, Cells};
use passtat::format::{Log, Run, SizeFile, StepFile, Text};
use serde_json::{Number, Value as Json};

use crate::model::read::lto::Role;
use crate::model::read::recording::ModuleLog;
use crate::model::read::steps::StepLog;
use crate::model::runs::RecordedRun;
use fields::{NamedCell, decoded};
pub use steps::id_text;
use store::Store;
use table::{Limits, ParquetTable};

pub struct Export {
    store: Store,
    limits: Limits,
    /// By kind of record, and by field for those that hold a list.
    tables: BTreeMap<(&'static str, Option<&'static str>), ParquetTable>,
    labels: Vec<(String, String)>,
    /// Set while blank records give each table the row from which it learns its columns.
    is_declaring: bool,
}

impl Export {
    pub fn start(store: Store, labels: Vec<(String, String)>) -> Result<Self> {
        for (index, (name, _)) in labels.iter().enumerate() {
            if name == "id" || labels[..index].iter().any(|(earlier, _)| earlier == name) {
                anyhow::bail!("there already is a column named {name}: choose another label");
            }
        }
        let mut export =
            Self { store, limits: Limits::default(), tables: BTreeMap::new(), labels, is_declaring: true };
        let log = &Log::of_each_kind();
        export.add_log(&ModuleLog { log, role: &Role::whole(log, &Default::default()) });
        export.add_step_rows(&StepLog::of(&StepFile::of_each_kind(), &Default::default(), false));
        export.add_plain_record(&Run::default(), "");
        export.add_output_rows(&SizeFile::of_each_kind());
        export.tables.values_mut().for_each(|table| table.rename_repeated("label_"));
        export.is_declaring = false;
        export.tables.values_mut().try_for_each(|table| table.start(&export.store))?;
        Ok(export)
    }

    /// Gives a label another value, for the rows to come.
    pub fn relabel(&mut self, key: &str, value: &str) {
        self.labels.iter_mut().filter(|label| label.0 == key).for_each(|label| label.1 = value.to_owned());
    }

    pub fn add(&mut self, entry: &ModuleLog) -> Result<()> {
        self.add_log(entry);
        self.write_full_tables()
    }

    pub fn add_step(&mut self, entry: &StepLog) -> Result<()> {
        self.add_step_rows(entry);
        self.write_full_tables()
    }

    pub fn add_run(&mut self, run: &RecordedRun) -> Result<()> {
        self.add_plain_record(&steps::record_of(run), &id_text(&run.id));
        self.write_full_tables()
    }

    pub fn add_output(&mut self, file: &SizeFile) -> Result<()> {
        self.add_output_rows(file);
        self.write_full_tables()
    }

    /// Adds the rows of a table that a query has made of a run. `columns` says which hold text.
    pub fn add_table(
        &mut self,
        name: &'static str,
        run: &RecordedRun,
        columns: &[(&str, bool)],
        rows: impl Iterator<Item = Vec<Json>>,
    ) -> Result<()> {
        let add = |export: &mut Self, values: &[Json]| {
            let row = export.row(name, None, &id_text(&run.id));
            for (place, &(column, is_text)) in columns.iter().enumerate() {
                let value = values.get(place).unwrap_or(&Json::Null);
                if is_text {
                    row.text(column, value.as_str())
                } else {
                    row.whole(column, value.as_number().and_then(Number::as_i128))
                };
            }
        };
        if !self.tables.contains_key(&(name, None)) {
            add(self, &[]);
            let table = self.tables.get_mut(&(name, None)).expect("it has just got its columns");
            table.rename_repeated("label_");
            table.start(&self.store)?;
        }
        for values in rows {
            add(self, &values);
            self.write_full_tables()?;
        }
        Ok(())
    }

    fn write_full_tables(&mut self) -> Result<()> {
        self.tables.values_mut().try_for_each(|table| table.write_if_full(self.limits, &self.store))
    }

    /// Puts the tables in place, and returns the number of figures too large for their columns.
    pub fn finish(self) -> Result<u64> {
        let overflows = self.tables.values().map(|table| table.overflows).sum();
        self.tables.into_values().try_for_each(|table| table.finish(&self.store))?;
        self.store.commit()?;
        Ok(overflows)
    }

    fn add_log(&mut self, entry: &ModuleLog) {
        let id = decoded(&entry.log.module.id);
        self.add_record(&entry.log.module, &id, entry);
        entry.log.each_record(&mut |record| self.add_record(record, &id, entry));
    }

    fn add_step_rows(&mut self, entry: &StepLog) {
        let (id, step) = (id_text(&entry.id()), &entry.log.step);
        steps::add_step_columns(entry, self.add_plain_record(step, &id));
        let (process, mut headers) =
            (step.process.as_ref().map(decoded), entry.log.headers.iter().enumerate());
        entry.log.each_record(&mut |record| {
            let row = self.add_plain_record(record, &id).text("process", process.as_deref());
            if let Some((place, header)) = (record.kind() == "Header").then(|| headers.next()).flatten() {
                steps::add_header_columns(step, place, header, row);
            }
        });
    }

    fn add_output_rows(&mut self, file: &SizeFile) {
        let id = decoded(&file.output.id);
        self.add_plain_record(&file.output, &id);
        file.each_record(&mut |record| {
            self.add_plain_record(record, &id);
        });
    }

    /// For a record with no list to export. Returns its row, for more columns.
    fn add_plain_record(&mut self, record: &dyn Cells, id: &str) -> &mut ParquetTable {
        let (kind, fields) = (record.kind(), fields::of(record));
        let row = self.row(kind, None, id);
        fields
            .iter()
            .filter(|field| !special::is_left_out(kind, field.name))
            .for_each(|field| field.add_to(row));
        row
    }

    /// One row in the kind's table, and one for each item of a list in that list's table.
    fn add_record(&mut self, record: &dyn Cells, id: &str, entry: &ModuleLog) {
        let (kind, fields) = (record.kind(), fields::of(record));
        let exported = || fields.iter().filter(|field| !special::is_left_out(kind, field.name));
        let row = self.row(kind, None, id);
        exported().for_each(|field| field.add_to(row));
        fields::add_cpu_times(&fields, row);
        special::add_columns(kind, &fields, entry, row);

        let keys: Vec<&NamedCell> = exported().filter(|field| special::is_key(kind, field)).collect();
        let blank = Text::default();
        for &NamedCell { name, ref cell } in exported() {
            let (items, figure_column): (Vec<(&Text, i128)>, _) = match cell {
                Cell::Counts(counts) => {
                    (counts.iter().map(|(opcode, n)| (opcode, n.into())).collect(), Some("count"))
                }
                Cell::Changes(changes) => {
                    (changes.iter().map(|(opcode, n)| (opcode, n.into())).collect(), Some("delta"))
                }
                Cell::Names(names) => (names.iter().map(|name| (name, 0)).collect(), None),
                _ => continue,
            };
            for (item, figure) in items.into_iter().chain(self.is_declaring.then_some((&blank, 0))) {
                let (row, item) = (self.row(kind, Some(name), id), decoded(item));
                keys.iter().for_each(|key| key.add_to(row));
                if let Some(column) = figure_column {
                    row.text("opcode", Some(&item)).whole(column, Some(figure));
                    special::add_opcode_columns(kind, &fields, &item, entry, row);
                } else {
                    row.text(name, Some(&item));
                }
            }
        }
    }

    fn row(&mut self, kind: &'static str, list: Option<&'static str>, id: &str) -> &mut ParquetTable {
        let table =
            self.tables.entry((kind, list)).or_insert_with(|| ParquetTable::new(table_name(kind, list)));
        self.labels
            .iter()
            .fold(table.row().text("id", Some(id)), |row, (name, value)| row.text(name, Some(value)))
    }
}

/// The kind in snake case, and the list in the singular: `pass`, `pass_opcode`, `fingerprint_use`.
fn table_name(kind: &str, list: Option<&str>) -> String {
    let mut name = String::new();
    for letter in kind.chars() {
        name.extend((letter.is_ascii_uppercase() && !name.is_empty()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    match list {
        Some(list) => format!("{name}_{}", list.strip_suffix('s').unwrap_or(list)),
        None => name,
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};
    use std::path::Path;

    use parquet::file::reader::{FileReader, SerializedFileReader};

    use super::*;
    use crate::model::read::lto::Role;
    use crate::model::units::Units;

    const LOG: &[u8] = b"Module a.c format:1 id:1 #Lines:3\nPass a.c name:A\nPass a.c name:B\n";

    /// With room for one log in a row group, and two groups in a file.
    fn five_logs(directory: &Path) -> Export {
        let mut export = Export::start(Store::open(directory).unwrap(), Vec::new()).unwrap();
        export.limits = Limits { group_bytes: 1, groups_in_a_file: 2 };
        let mut log = Log::parse(LOG).unwrap();
        for id in ["1", "2", "3", "4", "5"] {
            log.module.id = id.into();
            export.add(&ModuleLog { log: &log, role: &Role::whole(&log, &Units::default()) }).unwrap();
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
        assert_eq!(Store::open(directory.path()).unwrap().keys("module").unwrap().len(), 5);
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
