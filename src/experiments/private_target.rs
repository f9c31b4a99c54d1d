//! A target directory of our own, so that cargo compiles again and the user's results stay as they are.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::toolchain::scratch;

pub struct PrivateTarget(TempDir);

impl PrivateTarget {
    pub fn new() -> Result<Self> {
        Ok(Self(scratch::directory()?))
    }

    /// For outputs that are to be weighed, which a recording does only within the project.
    pub fn inside(project: &Path) -> Result<Self> {
        Ok(Self(TempDir::with_prefix_in("target-", project)?))
    }

    pub fn apply(&self, command: &mut Command) {
        command.env("CARGO_TARGET_DIR", self.0.path()).env("CARGO_BUILD_BUILD_DIR", self.0.path());
    }

    /// Has the next build compile this crate afresh, and not what it depends on.
    pub fn forget(&self, crate_name: &str) -> Result<()> {
        let is_its_stamp = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy().replace('-', "_");
            path.components().any(|part| part.as_os_str() == ".fingerprint")
                && name.ends_with(&format!("_{crate_name}"))
        };
        let entries: Vec<_> = WalkDir::new(self.0.path()).max_depth(5).into_iter().flatten().collect();
        for entry in entries.iter().filter(|entry| entry.path().exists()) {
            if entry.file_type().is_dir() && entry.file_name() == "incremental" {
                fs::remove_dir_all(entry.path())?;
            } else if entry.file_type().is_file() && is_its_stamp(entry.path()) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}
