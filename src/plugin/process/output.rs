//! Writes files whole or not at all.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::format::{Function, Log};
use crate::plugin::sys::{fault, files};

pub struct OutputDirectory {
    directory: PathBuf,
}

impl OutputDirectory {
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    pub fn path(&self, prefix: &[u8], ending: &str) -> PathBuf {
        self.directory.join(OsStr::from_bytes(&[prefix, ending.as_bytes()].concat()))
    }

    /// Gives a finished file the first name that is free, with the endings for 0, 1 and so on.
    pub fn write(
        &self,
        prefix: &[u8],
        ending: impl Fn(u64) -> String,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Option<PathBuf> {
        let attempt = || {
            let (mut file, mut count) = (self.temporary(write)?, 0);
            loop {
                let path = self.path(prefix, &ending(count));
                let Err(failure) = file.persist_noclobber(&path) else { return Ok(path) };
                file = failure.file;
                // A file system with neither hard links nor RENAME_NOREPLACE can still reserve a name.
                match File::create_new(&path) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => count += 1,
                    reserved => return reserved.and_then(|_| Ok(file.persist(&path)?)).map(|_| path),
                }
            }
        };
        self.reported(attempt())
    }

    /// Replaces the log with one that has the additions too.
    pub fn amend_log<C: Fn(&mut Function)>(
        &self,
        path: &Path,
        additions: &Log,
        completion: impl Fn(usize) -> Option<C>,
    ) {
        let attempt = || {
            let old = File::open(path)?;
            let file = self.temporary(|out| additions.amend(old, out, completion))?;
            // After an exchange the temporary name has the old log, and takes it along.
            if !files::exchange(file.path(), path) {
                file.persist(path)?;
            }
            Ok(())
        };
        self.reported(attempt());
    }

    fn temporary(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        // The umask takes from these. tempfile's default would keep the log from other users.
        builder.prefix(".passtat-").suffix(".tmp").permissions(Permissions::from_mode(0o666));
        let create = || builder.tempfile_in(&self.directory);
        let mut file = create().or_else(|_| fs::create_dir_all(&self.directory).and_then(|()| create()))?;
        write(&mut Limited { file: file.as_file_mut(), room: files::file_size_limit().unwrap_or(u64::MAX) })?;
        Ok(file)
    }

    fn reported<T>(&self, result: io::Result<T>) -> Option<T> {
        let complain = |error: &io::Error| {
            // tempfile appends its random name, which would make one fault many.
            let error = error.to_string();
            let cause = error.split(" at path ").next().unwrap_or_default();
            fault::report(&format!("cannot write to {}: {cause}", self.directory.display()));
        };
        result.inspect_err(complain).ok()
    }
}

/// Writing past the limit of `ulimit -f` would raise a signal that kills the host.
struct Limited<'a> {
    file: &'a mut File,
    room: u64,
}

impl Write for Limited<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.room = self.room.checked_sub(bytes.len() as u64).ok_or(ErrorKind::FileTooLarge)?;
        self.file.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
