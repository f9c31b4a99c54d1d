//! Names files, and writes them whole or not at all.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, BufReader, BufWriter, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::ffi::system;
use super::settings::{SETTINGS, Settings};
use super::{fault, process};
use crate::format::{Function, Log};

const BUFFER_BYTES: usize = 64 << 10;
/// What a file system allows in a name, less room for the longest ending.
const MAX_PREFIX_BYTES: usize = 255 - 42;

/// The files of one module.
pub struct Output {
    /// `[<module>-][<unique>-]`
    prefix: Vec<u8>,
}

impl Output {
    pub fn new(source: &[u8]) -> Self {
        Self { prefix: prefix(&SETTINGS, source) }
    }

    pub fn path(&self, ending: &str) -> PathBuf {
        SETTINGS.output_dir.join(OsStr::from_bytes(&[&self.prefix, ending.as_bytes()].concat()))
    }

    pub fn write_log(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Option<PathBuf> {
        reported(self.claim(write, |count| match count {
            0 => "statistics.log".to_owned(),
            _ => format!("statistics-{count}.log"),
        }))
    }

    /// Replaces the log with one that has the additions too.
    pub fn amend_log(&self, path: &Path, additions: &Log, complete: impl Fn(usize, &mut Function) -> bool) {
        let attempt = || {
            let old = BufReader::with_capacity(BUFFER_BYTES, File::open(path)?);
            let file = temporary(|out| {
                additions.amend(old, &mut BufWriter::with_capacity(BUFFER_BYTES, out), complete)
            })?;
            // After an exchange the temporary name has the old log, and takes it along.
            if system::exchange(file.path(), path) {
                Ok(())
            } else {
                file.persist(path).map(drop).map_err(|failure| failure.error)
            }
        };
        reported(attempt());
    }

    pub fn write_snapshot(&self, text: &[u8]) {
        reported(self.claim(|out| out.write_all(text), |count| format!("histogram-{count}.log")));
    }

    /// Gives a finished file the first name that is free.
    fn claim(
        &self,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
        ending: impl Fn(u64) -> String,
    ) -> io::Result<PathBuf> {
        let mut file = temporary(write)?;
        let mut count = 0;
        loop {
            let path = self.path(&ending(count));
            match file.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
                Err(failure) => return Err(failure.error),
            }
            count += 1;
        }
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

fn temporary(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<NamedTempFile> {
    fs::create_dir_all(&SETTINGS.output_dir)?;
    let mut builder = tempfile::Builder::new();
    // The umask takes from these. tempfile's default would keep the log from other users.
    builder.prefix(".passtat-").suffix(".tmp").permissions(Permissions::from_mode(0o666));
    let mut file = builder.tempfile_in(&SETTINGS.output_dir)?;
    write(&mut Limited { file: file.as_file_mut(), room: system::file_size_limit().unwrap_or(u64::MAX) })?;
    Ok(file)
}

fn reported<T>(result: io::Result<T>) -> Option<T> {
    let complain = |error: &io::Error| {
        // tempfile appends its random name, which would make one fault many.
        let error = error.to_string();
        let cause = error.split(" at path ").next().unwrap_or_default();
        fault::report(&format!("cannot write to {}: {cause}", SETTINGS.output_dir.display()));
    };
    result.inspect_err(complain).ok()
}

fn prefix(settings: &Settings, source: &[u8]) -> Vec<u8> {
    let stem = match source {
        b"-" | b"<stdin>" => b"stdin",
        _ => Path::new(OsStr::from_bytes(source)).file_stem().unwrap_or_default().as_bytes(),
    };
    let module = settings.module.as_deref().unwrap_or(stem);
    let unique = settings.unique.clone().unwrap_or_else(random_letters);
    let unique = shortened(&unique, MAX_PREFIX_BYTES / 2);
    let module = shortened(module, MAX_PREFIX_BYTES - unique.len() - 2);
    let parts = [module, unique].into_iter().filter(|part| !part.is_empty());
    let in_one_name = |&byte| if byte == b'/' || byte == 0 { b'_' } else { byte };
    parts.flat_map(|part| part.iter().map(in_one_name).chain([b'-'])).collect()
}

/// Cuts between characters, where the name is UTF-8.
fn shortened(name: &[u8], limit: usize) -> &[u8] {
    let continues_a_character = |index: usize| name.get(index).is_some_and(|byte| byte & 0xC0 == 0x80);
    let end = (limit - 3..=limit).rfind(|&end| !continues_a_character(end)).unwrap_or(limit);
    &name[..end.min(name.len())]
}

fn random_letters() -> Vec<u8> {
    const ALPHABET: &[u8; 62] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let random = process::random();
    (0..6).map(|place| ALPHABET[(random / 62u64.pow(place) % 62) as usize]).collect()
}
