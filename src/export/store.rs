//! The directory of an export. A batch of files, one or more for each table, arrives whole or not at all.
//!
//! Files are written with no name. Each that is whole gets one in `.staged/<batch>`, which at the end
//! is renamed to `<batch>.ready` and emptied into the tables. The next export finishes or drops
//! whatever an interrupted one left there.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::RowAccessor;
use parquet::schema::types::Type;
use rustc_hash::FxHashSet;

use crate::model::token::token;

const STAGED: &str = ".staged";
const READY: &str = "ready";

pub struct Store {
    directory: PathBuf,
    batch: PathBuf,
    _lock: File,
}

impl Store {
    /// Waits for any other export into the directory.
    pub fn open(directory: &Path) -> Result<Self> {
        let attempt = || {
            fs::create_dir_all(directory)?;
            // A network file system locks only what is open for writing.
            let lock = File::create(directory.join(".lock"))?;
            lock.lock()?;
            let random = || RandomState::new().hash_one(std::time::SystemTime::now());
            let batch = directory.join(STAGED).join(format!("{:016x}{:016x}", random(), random()));
            let store = Self { directory: directory.to_owned(), batch, _lock: lock };
            store.settle().map(|()| store)
        };
        attempt().with_context(|| format!("cannot write to {}", directory.display()))
    }

    /// The keys of the ids in a table, which an earlier release may not have made.
    pub fn keys(&self, table: &str) -> Result<FxHashSet<u128>> {
        let mut keys = FxHashSet::default();
        for entry in fs::read_dir(self.directory.join(table)).into_iter().flatten() {
            let path = entry?.path();
            let mut read = || -> Result<()> {
                let reader = SerializedFileReader::new(File::open(&path)?)?;
                let schema = reader.metadata().file_metadata().schema();
                let id = schema.get_fields().iter().filter(|field| field.name() == "id").cloned().collect();
                for row in reader
                    .get_row_iter(Some(Type::group_type_builder(schema.name()).with_fields(id).build()?))?
                {
                    keys.insert(token(row?.get_string(0)?.as_bytes()));
                }
                Ok(())
            };
            if path.extension().is_some_and(|ending| ending == "parquet") {
                read().with_context(|| format!("cannot tell what {} holds", path.display()))?;
            }
        }
        Ok(keys)
    }

    pub fn create(&self) -> io::Result<File> {
        tempfile::tempfile_in(&self.directory)
    }

    /// Adds a whole file to the batch. A table's files are numbered from 0.
    pub fn stage(&self, table: &str, number: u32, mut file: File) -> io::Result<()> {
        fs::create_dir_all(&self.batch)?;
        let mut named = File::create(self.batch.join(format!("{table}-{number}")))?;
        file.rewind()?;
        io::copy(&mut file, &mut named)?;
        named.sync_all()
    }

    pub fn commit(self) -> io::Result<()> {
        fs::rename(&self.batch, self.batch.with_extension(READY))?;
        self.settle()
    }

    fn settle(&self) -> io::Result<()> {
        let staged = self.directory.join(STAGED);
        let Ok(batches) = fs::read_dir(&staged) else { return Ok(()) };
        for batch in batches {
            let batch = batch?.path();
            if batch.extension().is_some_and(|ending| ending == READY) {
                let name = batch.file_stem().unwrap_or_default().to_string_lossy();
                for file in fs::read_dir(&batch)?.collect::<io::Result<Vec<_>>>()? {
                    let staged_name = file.file_name().to_string_lossy().into_owned();
                    let (table, number) = staged_name.split_once('-').unwrap_or((&staged_name, "0"));
                    let table = self.directory.join(table);
                    fs::create_dir_all(&table)?;
                    fs::rename(file.path(), table.join(format!("{name}-{number}.parquet")))?;
                }
            }
            fs::remove_dir_all(batch)?;
        }
        fs::remove_dir(staged)
    }
}

impl Drop for Store {
    /// Drops a batch that was not committed. If this fails, the next export does it.
    fn drop(&mut self) {
        let _ = self.settle();
    }
}
