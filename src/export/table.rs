//! One Parquet table, written a row group at a time.

use std::fmt::Display;
use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::Type;

use super::store::Store;

/// What bounds a table's memory.
#[derive(Clone, Copy)]
pub struct Limits {
    /// What it holds before it writes.
    pub group_bytes: usize,
    /// A writer remembers each row group until its file ends.
    pub groups_in_a_file: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { group_bytes: 6 << 20, groups_in_a_file: 100 }
    }
}

enum Values {
    /// One after the other, and where each ends.
    Texts(Vec<u8>, Vec<usize>),
    Wholes(Vec<i64>),
    Flags(Vec<bool>),
}

struct ParquetColumn {
    name: String,
    values: Values,
    /// 1 for each row with a value, and 0 for each null.
    presence: Vec<i16>,
}

/// Its first row only declares the columns. Every later row gives the same ones in the same order.
#[derive(Default)]
pub struct ParquetTable {
    name: String,
    columns: Vec<ParquetColumn>,
    next: usize,
    bytes: usize,
    writer: Option<SerializedFileWriter<File>>,
    files: u32,
    /// Figures beyond a signed 64-bit column, which were written as null.
    pub overflows: u64,
}

impl ParquetTable {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    pub fn row(&mut self) -> &mut Self {
        self.next = 0;
        self
    }

    /// `None` while the columns are being declared, and for a null.
    fn values(&mut self, name: impl Display, empty: Values, is_present: bool) -> Option<&mut Values> {
        if self.writer.is_none() {
            self.columns.push(ParquetColumn { name: name.to_string(), values: empty, presence: Vec::new() });
            return None;
        }
        let column = &mut self.columns[self.next];
        self.next += 1;
        self.bytes += 10;
        column.presence.push(is_present.into());
        is_present.then_some(&mut column.values)
    }

    pub fn text(&mut self, name: &str, text: Option<&str>) -> &mut Self {
        self.bytes += text.map_or(0, str::len);
        if let Some(Values::Texts(bytes, ends)) =
            self.values(name, Values::Texts(Vec::new(), Vec::new()), text.is_some())
        {
            bytes.extend_from_slice(text.unwrap_or_default().as_bytes());
            ends.push(bytes.len());
        }
        self
    }

    pub fn whole(&mut self, name: impl Display, figure: Option<impl TryInto<i64>>) -> &mut Self {
        let fitted = figure.map(|figure| figure.try_into().ok());
        self.overflows += u64::from(fitted == Some(None));
        if let Some(Values::Wholes(figures)) =
            self.values(name, Values::Wholes(Vec::new()), fitted.flatten().is_some())
        {
            figures.extend(fitted.flatten());
        }
        self
    }

    pub fn flag(&mut self, name: &str, flag: Option<bool>) -> &mut Self {
        if let Some(Values::Flags(flags)) = self.values(name, Values::Flags(Vec::new()), flag.is_some()) {
            flags.extend(flag);
        }
        self
    }

    /// Puts `prefix` before the name of each column that a later one repeats, until no other has that name.
    pub fn rename_repeated(&mut self, prefix: &str) {
        for index in 0..self.columns.len() {
            let mut name = self.columns[index].name.clone();
            if self.columns[index + 1..].iter().any(|later| later.name == name) {
                while self.columns.iter().any(|column| column.name == name) {
                    name.insert_str(0, prefix);
                }
                self.columns[index].name = name;
            }
        }
    }

    /// Ends the declaration, and begins a file.
    pub fn start(&mut self, store: &Store) -> Result<()> {
        let field = |column: &ParquetColumn| {
            let (physical, logical) = match column.values {
                Values::Texts(..) => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
                Values::Wholes(_) => (Physical::INT64, None),
                Values::Flags(_) => (Physical::BOOLEAN, None),
            };
            Type::primitive_type_builder(&column.name, physical)
                .with_repetition(Repetition::OPTIONAL)
                .with_logical_type(logical)
                .build()
                .map(Arc::new)
        };
        let schema = Type::group_type_builder("passtat")
            .with_fields(self.columns.iter().map(field).collect::<Result<_, _>>()?)
            .build()?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        self.writer =
            Some(SerializedFileWriter::new(store.create()?, Arc::new(schema), Arc::new(properties))?);
        Ok(())
    }

    pub fn write_if_full(&mut self, limits: Limits, store: &Store) -> Result<()> {
        if self.bytes < limits.group_bytes {
            return Ok(());
        }
        let groups = self.writer.as_ref().map_or(0, |writer| writer.flushed_row_groups().len());
        if groups >= limits.groups_in_a_file {
            self.end_file(store)?;
            self.start(store)?;
        }
        self.write()
    }

    fn write(&mut self) -> Result<()> {
        let Some(writer) = self.writer.as_mut().filter(|_| !self.columns[0].presence.is_empty()) else {
            return Ok(());
        };
        let mut group = writer.next_row_group()?;
        for column in &mut self.columns {
            let Some(mut out) = group.next_column()? else { break };
            let presence = std::mem::take(&mut column.presence);
            match &mut column.values {
                Values::Texts(bytes, ends) => {
                    let (all, ends) = (ByteArray::from(std::mem::take(bytes)), std::mem::take(ends));
                    let texts: Vec<ByteArray> = [0]
                        .iter()
                        .chain(&ends)
                        .zip(&ends)
                        .map(|(start, end)| all.slice(*start, end - start))
                        .collect();
                    out.typed::<ByteArrayType>().write_batch(&texts, Some(&presence), None)?
                }
                Values::Wholes(figures) => {
                    out.typed::<Int64Type>().write_batch(&std::mem::take(figures), Some(&presence), None)?
                }
                Values::Flags(flags) => {
                    out.typed::<BoolType>().write_batch(&std::mem::take(flags), Some(&presence), None)?
                }
            };
            out.close()?;
        }
        group.close()?;
        self.bytes = 0;
        Ok(())
    }

    pub fn finish(mut self, store: &Store) -> Result<()> {
        self.write()?;
        self.end_file(store)
    }

    fn end_file(&mut self, store: &Store) -> Result<()> {
        if let Some(writer) = self.writer.take() {
            store.stage(&self.name, self.files, writer.into_inner()?)?;
            self.files += 1;
        }
        Ok(())
    }
}
