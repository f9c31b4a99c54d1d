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
    /// What each name in a command, or of a system header, turned out to be.
    named: FxHashMap<OsString, Option<FileId>>,
    /// The real path of each directory in such a name.
    directories: FxHashMap<OsString, Option<PathBuf>>,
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
        if let Some(&named) = self.named.get(path.as_os_str()) {
            return named;
        }
        let found = match self.followed(path) {
            Some((real, file)) => file.is_file().then(|| self.id(&real)),
            None => {
                // The directory that it was named from may be gone too.
                let plain = PathBuf::from(paths::absolute(&"".into(), &path.as_os_str().as_bytes().into()));
                self.known(&in_its_real_directory(path)).or(self.known(&plain))
            }
        };
        self.named.insert(path.into(), found);
        found
    }

    /// The file that a word of the stub's `Read` names.
    pub fn read(&mut self, word: &Path) -> Option<FileId> {
        if word.is_absolute() { Some(self.id(word)) } else { self.named(&Path::new("/").join(word)) }
    }

    /// Its real path, and what is there. Hundreds of headers share a directory, which is followed once.
    fn followed(&mut self, path: &Path) -> Option<(PathBuf, fs::Metadata)> {
        let (directory, name) = (path.parent()?, path.file_name()?);
        let directory =
            self.directories.entry(directory.into()).or_insert_with(|| fs::canonicalize(directory).ok());
        let real = directory.as_ref()?.join(name);
        match fs::symlink_metadata(&real).ok()? {
            link if link.is_symlink() => fs::canonicalize(&real).ok().zip(fs::metadata(&real).ok()),
            file => Some((real, file)),
        }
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
    real.zip(path.file_name()).map_or(path.components().collect(), |(directory, name)| directory.join(name))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_file_that_left_a_directory_since_removed_keeps_its_id() {
        let mut files = Files::default();
        let written = files.id(Path::new("/gone/t/x.o"));
        assert_eq!(files.moved(Path::new("/gone/./t//x.o"), Path::new("/gone/x.o")).0, written);
    }

    #[test]
    fn a_name_that_the_stub_left_unfollowed_is_the_file_of_its_real_path() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        fs::create_dir_all(root.join("real/inner")).unwrap();
        fs::write(root.join("real/a.h"), "").unwrap();
        symlink("real/inner", root.join("link")).unwrap();
        symlink("../a.h", root.join("real/inner/b.h")).unwrap();
        let mut files = Files::default();
        let mut read = |name| files.read(root.join(name).strip_prefix("/").unwrap());
        let found = ["link/../a.h", "link/b.h", "real/a.h", "real/inner", "real/gone.h"].map(&mut read);
        assert_eq!(found, [Some(0), Some(0), Some(0), None, None]);
        assert_eq!(files.paths(), [root.join("real/a.h")]);
    }
}
