//! The files that a build's programs touched, each under one name.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use passtat::format::paths;
use rustc_hash::FxHashMap;

pub type FileId = u32;

/// The files that one step touched.
#[derive(Default)]
pub struct Edges {
    pub reads: Vec<FileId>,
    pub writes: Vec<FileId>,
    pub externs: Vec<FileId>,
    /// What its command names, if that is a file.
    pub source: Option<FileId>,
    pub output: Option<FileId>,
    /// Set if its standard output was led into a file for it.
    pub stdout: Option<FileId>,
    /// Whether another program of the build takes its standard output.
    pub is_piped: bool,
    /// Whether it is a compile, a link or an archive.
    pub is_of_a_tool: bool,
    pub links: bool,
    pub is_under_a_build_script: bool,
    /// Whether it sets a build up, and so has no one output.
    pub configures: bool,
}

#[derive(Default)]
pub struct Files {
    paths: Vec<PathBuf>,
    /// By a path's bytes, which are quicker to hash than its parts.
    ids: FxHashMap<OsString, FileId>,
    /// What each name in a command turned out to be.
    named: FxHashMap<PathBuf, Option<FileId>>,
    /// The name that a file was last given, by renaming or linking.
    moves: FxHashMap<FileId, FileId>,
}

impl Files {
    /// `path` is absolute, and through no link.
    pub fn id(&mut self, path: &Path) -> FileId {
        self.known(path).unwrap_or_else(|| {
            self.ids.insert(path.into(), self.paths.len() as FileId);
            self.paths.push(path.to_owned());
            self.paths.len() as FileId - 1
        })
    }

    fn known(&self, path: &Path) -> Option<FileId> {
        self.ids.get(path.as_os_str()).copied()
    }

    /// The file that a word of a command names, if there is or was one.
    pub fn named(&mut self, path: &Path) -> Option<FileId> {
        if let Some(known) = self.known(path) {
            return Some(known);
        }
        if !self.named.contains_key(path) {
            let found = match fs::canonicalize(path) {
                Ok(real) => real.is_file().then(|| self.id(&real)),
                Err(_) => {
                    // The directory that it was named from may be gone too.
                    let plain =
                        PathBuf::from(paths::absolute(&"".into(), &path.as_os_str().as_bytes().into()));
                    self.known(&in_its_real_directory(path)).or(self.known(&plain))
                }
            };
            self.named.insert(path.to_owned(), found);
        }
        self.named[path]
    }

    pub fn moved(&mut self, old: &Path, new: &Path) -> (FileId, FileId) {
        let (old, new) = (self.id(&in_its_real_directory(old)), self.id(&in_its_real_directory(new)));
        self.moves.insert(old, new);
        (old, new)
    }

    /// A file's name, and those that it was given later.
    pub fn names_of(&self, file: FileId) -> Vec<FileId> {
        let mut names = vec![file];
        while let Some(&next) = self.moves.get(&names[names.len() - 1]).filter(|next| !names.contains(next)) {
            names.push(next);
        }
        names
    }

    /// By their ids.
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub fn path(&self, id: FileId) -> &Path {
        &self.paths[id as usize]
    }
}

/// The last part stays as it is: it may be gone, or be the link that was renamed.
pub fn in_its_real_directory(path: &Path) -> PathBuf {
    let real = path.parent().and_then(|directory| fs::canonicalize(directory).ok());
    real.zip(path.file_name()).map_or(path.to_owned(), |(directory, name)| directory.join(name))
}
