//! A copy of a project in a scratch place, and the patch that its edits amount to.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use similar::TextDiff;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::toolchain::scratch;

pub struct ProjectCopy {
    pub original: PathBuf,
    pub root: PathBuf,
    /// What each edited file held, by its path from the root.
    edited: BTreeMap<PathBuf, String>,
    _scratch: TempDir,
}

impl ProjectCopy {
    /// `original` is absolute, and has no link in it.
    pub fn of(original: &Path) -> Result<Self> {
        let scratch = scratch::directory()?;
        let place = fs::canonicalize(scratch.path())?;
        let mirrored = |path: &Path| place.join(path.strip_prefix("/").unwrap_or(path));
        let is_a_build =
            |path: &Path| ["CACHEDIR.TAG", "CMakeCache.txt"].iter().any(|it| path.join(it).exists());
        let is_copied =
            |path: &Path| path == original || !(is_a_build(path) || path.ends_with(".git") || path == place);
        for entry in WalkDir::new(original).into_iter().filter_entry(|entry| is_copied(entry.path())) {
            let (entry, cannot) = (entry?, |path: &Path| format!("cannot copy {}", path.display()));
            let (path, kind) = (entry.path(), entry.file_type());
            if kind.is_dir() {
                fs::create_dir_all(mirrored(path))?;
            } else if kind.is_symlink() {
                symlink(fs::read_link(path)?, mirrored(path))?;
            } else if kind.is_file() {
                fs::copy(path, mirrored(path)).with_context(|| cannot(path))?;
            }
        }
        if original.join(".git").exists() {
            symlink(original.join(".git"), mirrored(original).join(".git"))?;
        }
        Ok(Self {
            original: original.to_owned(),
            root: mirrored(original),
            edited: BTreeMap::new(),
            _scratch: scratch,
        })
    }

    /// For a project that reads beyond its root, as cargo does for `../common` and a parent's settings.
    pub fn link_what_is_around(&self) -> Result<()> {
        for (above, mirrored) in self.original.ancestors().zip(self.root.ancestors()).skip(1) {
            let entries = fs::read_dir(above).into_iter().flatten().flatten();
            for entry in entries.filter(|entry| !self.original.starts_with(entry.path())) {
                symlink(entry.path(), mirrored.join(entry.file_name()))?;
            }
        }
        Ok(())
    }

    /// `file` is a path from the root.
    pub fn edit(&mut self, file: &Path, change: impl FnOnce(&str) -> Result<String>) -> Result<()> {
        let path = self.root.join(file);
        let old = fs::read_to_string(&path).with_context(|| format!("cannot read {}", file.display()))?;
        let mut new = change(&old.replace("\r\n", "\n"))?;
        if old.contains("\r\n") {
            new = new.replace('\n', "\r\n");
        }
        self.replace(file, &new)?;
        self.edited.entry(file.to_owned()).or_insert(old);
        Ok(())
    }

    /// Moves a file's lines down, as an edit does, and keeps that out of the patch.
    pub fn touch(&self, file: &Path) -> Result<()> {
        self.replace(file, &fs::read_to_string(self.root.join(file))?.replacen('\n', "\n\n", 1))
    }

    pub fn patch(&self) -> Result<String> {
        let mut patch = String::new();
        for (file, old) in &self.edited {
            let (new, name) = (fs::read_to_string(self.root.join(file))?, file.display());
            let diff = TextDiff::from_lines(old, &new);
            patch += &diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string();
        }
        Ok(patch)
    }

    /// A link may lead to the user's own file, which must not be written.
    fn replace(&self, file: &Path, text: &str) -> Result<()> {
        let path = self.root.join(file);
        if !fs::canonicalize(&path)?.starts_with(&self.root) {
            bail!("{} is a link out of the project", file.display());
        }
        Ok(fs::write(path, text)?)
    }
}
