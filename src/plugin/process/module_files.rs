//! The files of one module, and what they are called.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use super::identity::{Process, random};
use super::progress::ProgressFile;
use super::settings::Settings;
use crate::format::Module;
use crate::format::hosts::HostKind;

/// What a file system allows in a name, less room for the longest ending.
const MAX_PREFIX_BYTES: usize = 255 - 42;

pub struct ModuleFiles {
    process: &'static Process,
    pub id: String,
    pub source: Vec<u8>,
    start: u64,
    /// `[<module>-][<unique>-]`
    prefix: Vec<u8>,
}

impl ModuleFiles {
    pub fn new(process: &'static Process, source: Vec<u8>) -> Self {
        let start = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as u64);
        // flang calls every module the same.
        let is_named = !source.is_empty() && process.host_kind() != Some(HostKind::Fortran);
        let given = || process.command_line.sources().first().map(|source| source.bytes().to_vec());
        let source = if is_named { Some(source) } else { given() };
        process.has_seen_a_source.store(true, Ordering::Relaxed);
        let source = source.unwrap_or_else(|| b"(unnamed)".to_vec());
        let id = format!("{:016x}{:016x}", random(), random());
        Self { process, id, prefix: prefix(&process.settings, &source), source, start }
    }

    /// The log's first line, with no figures.
    pub fn identity(&self) -> Module<'static> {
        let (id, collect) = (self.id.clone().into_bytes().into(), self.process.settings.collect);
        self.process.stamp(Module { id, collect, start: self.start, ..Module::default() })
    }

    pub fn progress_file(&self) -> Option<ProgressFile> {
        let path = self.process.output.path(&self.prefix, &format!("{}.progress", self.id));
        ProgressFile::new(path, &self.process.settings, &self.id, &self.source)
    }

    pub fn write_log(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Option<PathBuf> {
        let ending = |count| match count {
            0 => "statistics.log".to_owned(),
            _ => format!("statistics-{count}.log"),
        };
        self.process.output.write(&self.prefix, ending, write)
    }

    pub fn write_snapshot(&self, text: &[u8]) {
        self.process.output.write(
            &self.prefix,
            |count| format!("histogram-{count}.log"),
            |out| out.write_all(text),
        );
    }
}

pub(super) fn prefix(settings: &Settings, source: &[u8]) -> Vec<u8> {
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
    let random = random();
    (0..6).map(|place| ALPHABET[(random / 62u64.pow(place) % 62) as usize]).collect()
}
