//! The directory of an export. A batch of files, one for each table, arrives whole or not at all.
//!
//! Files are written with no name. Once all are whole they get names in `.staged/<batch>`, which is
//! renamed to `<batch>.ready` and emptied into the tables. The next export finishes or drops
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

use crate::analysis::recording::key_of;

const STAGED: &str = ".staged";
const READY: &str = "ready";

pub struct Store {
    directory: PathBuf,
    files: Vec<(&'static str, File)>,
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
            let store = Self { directory: directory.to_owned(), files: Vec::new(), _lock: lock };
            store.settle().map(|()| store)
        };
        attempt().with_context(|| format!("cannot write to {}", directory.display()))
    }

    /// The keys of the logs that are there.
    pub fn keys(&self) -> Result<FxHashSet<u128>> {
        let mut keys = FxHashSet::default();
        for entry in fs::read_dir(self.directory.join("module")).into_iter().flatten() {
            let path = entry?.path();
            let mut read = || -> Result<()> {
                let reader = SerializedFileReader::new(File::open(&path)?)?;
                let schema = reader.metadata().file_metadata().schema();
                let id = schema.get_fields().iter().filter(|field| field.name() == "id").cloned().collect();
                for row in reader
                    .get_row_iter(Some(Type::group_type_builder(schema.name()).with_fields(id).build()?))?
                {
                    keys.insert(key_of(row?.get_string(0)?.as_bytes()));
                }
                Ok(())
            };
            if path.extension().is_some_and(|ending| ending == "parquet") {
                read().with_context(|| format!("cannot tell what {} holds", path.display()))?;
            }
        }
        Ok(keys)
    }

    pub fn create(&mut self, table: &'static str) -> Result<File> {
        let file = tempfile::tempfile_in(&self.directory)?;
        self.files.push((table, file.try_clone()?));
        Ok(file)
    }

    pub fn commit(mut self) -> io::Result<()> {
        let random = || RandomState::new().hash_one(std::time::SystemTime::now());
        let batch = self.directory.join(STAGED).join(format!("{:016x}{:016x}", random(), random()));
        fs::create_dir_all(&batch)?;
        for (table, mut file) in std::mem::take(&mut self.files) {
            let mut named = File::create(batch.join(table))?;
            file.rewind()?;
            io::copy(&mut file, &mut named)?;
            named.sync_all()?;
        }
        fs::rename(&batch, batch.with_extension(READY))?;
        self.settle()
    }

    fn settle(&self) -> io::Result<()> {
        let staged = self.directory.join(STAGED);
        let Ok(batches) = fs::read_dir(&staged) else { return Ok(()) };
        for batch in batches {
            let batch = batch?.path();
            if batch.extension().is_some_and(|ending| ending == READY) {
                let name = batch.with_extension("parquet");
                for file in fs::read_dir(&batch)?.collect::<io::Result<Vec<_>>>()? {
                    let table = self.directory.join(file.file_name());
                    fs::create_dir_all(&table)?;
                    fs::rename(file.path(), table.join(name.file_name().unwrap_or_default()))?;
                }
            }
            fs::remove_dir_all(batch)?;
        }
        fs::remove_dir(staged)
    }
}
