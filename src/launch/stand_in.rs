//! Links under which this program takes another's place, adds an option, and runs it.

use std::ffi::OsStr;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::{env, fs, io};

use anyhow::Result;

use super::cache;
use super::llvm::majors_on_path;

/// A directory in which this program has the names. It stays, as CMake may store its path.
pub fn directory(kind: &str, names: impl IntoIterator<Item = String>) -> Result<PathBuf> {
    let (program, names) = (env::current_exe()?, Vec::from_iter(names));
    let key = names.iter().map(String::as_bytes).chain([program.as_os_str().as_encoded_bytes()]);
    let directory = cache::directory()?.join(format!("{kind}-{}", cache::digest(key)));
    fs::create_dir_all(&directory)?;
    for name in names {
        match symlink(&program, directory.join(name)) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
    }
    Ok(directory)
}

/// Those of the names that are on PATH, with or without a version.
pub fn on_path(names: &[&str]) -> Vec<String> {
    let majors = majors_on_path(names);
    let versioned =
        |name| majors.iter().map(move |major| format!("{name}-{major}")).chain([String::from(name)]);
    names.iter().copied().flat_map(versioned).filter(|name| which::which(name).is_ok()).collect()
}

/// The first on PATH that is no passtat: one run may be inside another's.
pub fn real_program(name: &OsStr) -> Option<PathBuf> {
    let us = env::current_exe().ok();
    let is_ours = |real: PathBuf| real.ends_with("passtat") || Some(real) == us;
    which::which_all(name).ok()?.find(|path| !fs::canonicalize(path).is_ok_and(is_ours))
}
