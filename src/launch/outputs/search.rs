//! Finds the ELF files and archives that a build wrote. Links are too quick to be watched, and a cache
//! runs no compiler, so this goes by the files' times.

use std::collections::{BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHashSet;

/// A working directory may be someone's home.
const MOST_DIRECTORIES: usize = 20_000;
/// They hold what a build system makes for its own use, or nothing of a build.
const NO_PRODUCTS: [&str; 6] =
    ["CMakeScratch", "CMakeTmp", "meson-private", "node_modules", "lost+found", "__pycache__"];

pub struct Search {
    pub since: SystemTime,
    /// Each is searched with all that is below it.
    pub trees: BTreeSet<PathBuf>,
    /// Files that the build is known to have named.
    pub named: BTreeSet<PathBuf>,
    pub left_out: Vec<PathBuf>,
}

impl Search {
    /// Of several hard links to one file, the one nearest the top.
    pub fn files(&self) -> Vec<PathBuf> {
        let is_new = |path: &Path| {
            fs::metadata(path).and_then(|it| it.modified()).is_ok_and(|time| time >= self.since)
        };
        let mut pending: VecDeque<PathBuf> = self.trees.iter().cloned().collect();
        let (mut seen, mut files) = (FxHashSet::default(), self.named.clone());
        while let Some(directory) = pending.pop_front().filter(|_| seen.len() < MOST_DIRECTORIES) {
            if self.left_out.contains(&directory) || !seen.insert(directory.clone()) {
                continue;
            }
            // Linkers and compilers replace a file, which changes its directory.
            let has_changed = is_new(&directory);
            for entry in fs::read_dir(&directory).into_iter().flatten().flatten() {
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() && may_hold_products(&entry.path()) => {
                        pending.push_back(entry.path())
                    }
                    Ok(kind) if kind.is_file() && has_changed => _ = files.insert(entry.path()),
                    _ => {}
                }
            }
        }
        let mut files: Vec<PathBuf> = files
            .into_iter()
            .filter(|path| is_new(path) && is_a_product(path) && is_compiled(path))
            .collect();
        files.sort_by_cached_key(|path| (path.components().count(), path.clone()));
        let mut inodes = FxHashSet::default();
        files.retain(|path| fs::metadata(path).is_ok_and(|file| inodes.insert((file.dev(), file.ino()))));
        files
    }
}

fn is_cargos(directory: Option<&Path>) -> bool {
    directory.is_some_and(|profile| profile.join(".cargo-lock").exists())
}

fn may_hold_products(directory: &Path) -> bool {
    let name = directory.file_name().unwrap_or_default().to_string_lossy();
    let is_hidden = name.starts_with('.') && name != ".libs";
    let is_a_probe = name.starts_with("CompilerId") || NO_PRODUCTS.contains(&&*name);
    let is_for_cargo = (name == "build" || name == "incremental") && is_cargos(directory.parent());
    !(is_hidden || is_a_probe || is_for_cargo)
}

/// In cargo's `deps`, only tests are not a part of something else.
fn is_a_product(path: &Path) -> bool {
    let directory = path.parent().unwrap_or(path);
    let is_a_dependency =
        directory.ends_with("deps") && path.extension().is_some() && is_cargos(directory.parent());
    let is_a_probe =
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"CMakeDetermine"));
    let is_left_over = path.ancestors().skip(1).take(4).any(|above| {
        above.file_name().is_some_and(|name| !name.as_encoded_bytes().starts_with(b"."))
            && !may_hold_products(above)
    });
    !(is_a_dependency || is_a_probe || is_left_over)
}

fn is_compiled(path: &Path) -> bool {
    let mut start = [0; 8];
    // Opening a FIFO would wait for a writer.
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && (start.starts_with(b"\x7fELF") || start == *b"!<arch>\n")
}
