//! How the wrappers inside a build tell `passtat run` what they saw. Their stderr won't do: a
//! build system may hide it, or store it and replay it in later builds.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// Names a directory that lasts as long as the run. Not a setting: only `passtat run` sets it.
pub const SCRATCH: &str = "PASSTAT_SCRATCH";
pub const FILE: &str = "notes";

pub fn scratch() -> Option<PathBuf> {
    env::var_os(SCRATCH).map(PathBuf::from).filter(|directory| directory.is_dir())
}

/// A note that can't be left is no reason to fail a compile.
pub fn leave(scratch: &Path, note: &str) {
    if let Ok(mut file) = fs::File::options().create(true).append(true).open(scratch.join(FILE)) {
        let _ = file.write_all(format!("{}\n", note.replace('\n', " ")).as_bytes());
    }
}

/// Each note once.
pub fn gather(scratch: &Path) -> BTreeSet<String> {
    fs::read_to_string(scratch.join(FILE)).unwrap_or_default().lines().map(str::to_owned).collect()
}

pub fn cache_note(cache: &str) -> String {
    format!("the build goes through {cache}, and a compile that hits its cache leaves no log")
}
