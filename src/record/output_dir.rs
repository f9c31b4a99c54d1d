//! Keeps two runs' logs apart, without deleting any.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use passtat::format::names::FileKind;

/// A run's hold on its output directory, for as long as this lives.
pub struct Claim {
    _lock: File,
    /// Where an earlier run's files went.
    pub moved_to: Option<PathBuf>,
}

/// They keep a recording out of `git status`, version strings and packages. The directory may hold other files.
const IGNORED_BY_GIT: &str = "\
# Written by passtat.
/.gitignore
/.passtat-*
/earlier-*/
/*statistics*.log
/*histogram-*.log
/*.progress
/*????????????????.run
/*????????????????.size
/*????????????????.stacks
/*????????????????.step
/*.spare
";
const FOR_CARGO: &str =
    "# Written by passtat. Outside git, only this file keeps cargo from taking these for sources.\n";

/// It follows the name of a file that is no part of a recording, and is kept for the next `--base`.
pub(super) const SPARE: &str = ".spare";

/// Spare or not.
pub(super) fn kind_of(path: &Path) -> Option<FileKind> {
    let name = path.file_name()?.as_bytes();
    FileKind::of(name.strip_suffix(SPARE.as_bytes()).unwrap_or(name))
}

impl Claim {
    /// Makes the directory, in such a way that no build takes it for a part of the project.
    pub fn prepare(directory: &Path) -> io::Result<()> {
        fs::create_dir_all(directory)?;
        let add = |name: &str, text: &str| match File::create_new(directory.join(name)) {
            Ok(mut file) => file.write_all(text.as_bytes()),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
            Err(error) => Err(error),
        };
        let real = fs::canonicalize(directory)?;
        let is_below = |name: &str| real.ancestors().any(|above| above.join(name).exists());
        let is_new = fs::read_dir(directory)?.next().is_none();
        if is_new && is_below("Cargo.toml") && !is_below(".git") {
            add("Cargo.toml", FOR_CARGO)?;
        }
        if is_below(".git") { add(".gitignore", IGNORED_BY_GIT) } else { Ok(()) }
    }

    /// Unless the run `appends`, earlier files move to a new directory named `prefix` and a number.
    pub fn take(directory: &Path, appends: bool, prefix: &str) -> Result<Self> {
        let shown = directory.display();
        let lock = Self::prepare(directory).and_then(|()| File::open(directory));
        let lock = lock.with_context(|| format!("cannot make the directory {shown}"))?;
        tempfile::tempfile_in(directory).with_context(|| format!("cannot write to {shown}"))?;
        if let Err(fs::TryLockError::WouldBlock) =
            if appends { lock.try_lock_shared() } else { lock.try_lock() }
        {
            bail!(
                "another passtat run is recording into {shown}: choose another with -o, or give both --append"
            );
        }
        let mut earlier = Vec::new();
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            if kind_of(&entry.path()).is_some_and(|kind| is_ours(&entry.path(), kind)) {
                earlier.push(entry.file_name());
            }
        }
        if appends || earlier.is_empty() {
            return Ok(Self { _lock: lock, moved_to: None });
        }
        let aside = new_directory(directory, prefix)?;
        for name in earlier {
            fs::rename(directory.join(&name), aside.join(&name))
                .with_context(|| format!("cannot move {}", name.display()))?;
        }
        Ok(Self { _lock: lock, moved_to: Some(aside) })
    }
}

/// Another program's `statistics.log` is not ours to move.
fn is_ours(path: &Path, kind: FileKind) -> bool {
    let mut start = Vec::new();
    // Opening a FIFO would wait for a writer.
    if !path.is_file() {
        return false;
    }
    let _ = File::open(path).and_then(|file| file.take(16).read_to_end(&mut start));
    let start = start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&start);
    start.starts_with(match kind {
        FileKind::Log => b"Module ",
        FileKind::Snapshot => b"Histogram ",
        FileKind::Run => b"Run ",
        FileKind::Step => b"Step ",
        FileKind::Stacks => b"Library ",
        FileKind::Size => b"Output ",
        _ => b"Progress ",
    })
}

fn new_directory(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    let mut number = 1;
    loop {
        let path = parent.join(format!("{prefix}{number}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            result => return result.map(|()| path),
        }
    }
}
