//! How often the files of a git checkout change.

use std::path::Path;
use std::process::Stdio;

use rustc_hash::FxHashMap;

use super::compiler::unrecorded;

/// Older commits say little of what people edit today.
pub const MOST_COMMITS: usize = 1000;

/// Asks git once for each checkout.
#[derive(Default)]
pub struct Commits<'a> {
    /// By directory, the top of its checkout.
    tops: FxHashMap<&'a Path, Option<&'a Path>>,
    /// By that top. `None` if git didn't answer.
    counts: FxHashMap<&'a Path, Option<FxHashMap<Vec<u8>, u64>>>,
}

impl<'a> Commits<'a> {
    /// How many of the last commits changed a file. `None` unless it is in a checkout on this machine.
    pub fn of(&mut self, path: &'a str) -> Option<u64> {
        let (path, directory) = (Path::new(path), Path::new(path).parent()?);
        let top = (*self
            .tops
            .entry(directory)
            .or_insert_with(|| directory.ancestors().find(|it| it.join(".git").exists())))?;
        let counts = self.counts.entry(top).or_insert_with(|| count(top)).as_ref()?;
        Some(counts.get(path.strip_prefix(top).ok()?.as_os_str().as_encoded_bytes()).copied().unwrap_or(0))
    }
}

/// A recording names the checkout, so git must run no program of that one's choosing, and fetch nothing.
fn count(top: &Path) -> Option<FxHashMap<Vec<u8>, u64>> {
    let mut git = unrecorded("git");
    git.args(["log", "--no-show-signature", "--no-renames", "--no-merges", "--name-only", "--format=", "-z"]);
    git.arg(format!("-n{MOST_COMMITS}")).current_dir(top).stdin(Stdio::null());
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "").env_remove("GIT_DIR");
    let (names, mut counts) =
        (git.output().ok().filter(|it| it.status.success())?.stdout, FxHashMap::default());
    for name in names.split(|&byte| byte == 0) {
        *counts.entry(name.to_vec()).or_default() += 1;
    }
    Some(counts)
}
