//! What the earlier runs in a directory saw of their files. It stays in the user's own cache.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::commands::delete_the_oldest;
use crate::toolchain::cache;

/// A file, as the last run that had it left it.
#[derive(Default, Serialize, Deserialize)]
pub struct Known {
    pub modified: u64,
    pub hash: Vec<u8>,
    /// As in its `File` line.
    pub same: Option<bool>,
    /// The run and the `command-hash` of the step that made it.
    pub command: Option<(Vec<u8>, Vec<u8>)>,
    /// The variables that this step watched, each with a hash of its value.
    pub variables: Vec<(Vec<u8>, Option<u64>)>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Earlier {
    pub files: FxHashMap<Vec<u8>, Known>,
    /// The last output of each crate. Another option gives that another name.
    pub crates: FxHashMap<Vec<u8>, Vec<u8>>,
    /// The outputs that the last run's steps failed to make.
    pub failed: FxHashSet<Vec<u8>>,
}

/// A release that stores other things changes the number.
fn place_of(directory: &Path) -> Result<PathBuf> {
    Ok(cache::directory()?.join("files-1").join(cache::digest([directory.as_os_str().as_bytes()])))
}

impl Earlier {
    /// Empty if no run is known.
    pub fn load(directory: &Path) -> Self {
        let read = || postcard::from_bytes(&fs::read(place_of(directory).ok()?).ok()?).ok();
        read().unwrap_or_default()
    }

    pub fn save(&self, directory: &Path) -> Result<()> {
        let path = place_of(directory)?;
        let all = path.parent().unwrap_or(&path);
        cache::make_private(all)?;
        delete_the_oldest(all);
        let mut file = tempfile::NamedTempFile::new_in(all)?;
        file.write_all(&postcard::to_allocvec(self).map_err(anyhow::Error::msg)?)?;
        file.persist(&path)?;
        Ok(())
    }
}
