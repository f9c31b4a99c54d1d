//! The file that says where a compile is. It is written from signal handlers, so nothing here
//! allocates after `new`.

use std::ffi::CString;
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use super::settings::Settings;
use crate::format::{Progress, State, Text};
use crate::plugin::sys::clock::SystemClock;
use crate::plugin::sys::{files, usage};

/// How much processor time passes between two writes.
pub const HEARTBEAT: Duration = Duration::from_millis(50);
/// Longer names are cut. Percent-encoding can triple each of the six that a line can have.
const MAX_NAME_BYTES: usize = 16 << 10;

/// Dropping it removes the file, unless that `stays`.
pub struct ProgressFile {
    path: CString,
    /// The output directory and those above it, outermost first.
    directories: Vec<CString>,
    settings: &'static Settings,
    id: Box<str>,
    source: Box<[u8]>,
    pid: u64,
    clock: SystemClock,
    file: Option<File>,
    line: Vec<u8>,
    /// clang outlives a crash or a fatal error in its back end, and then ends in good order.
    pub stays: bool,
}

fn shortened<'a>(name: &'a Option<Text>) -> Option<Text<'a>> {
    name.as_ref().map(Text::as_bytes).map(|name| name[..name.len().min(MAX_NAME_BYTES)].into())
}

impl ProgressFile {
    /// Makes no file yet: most compiles end before there is a reason to.
    pub fn new(path: PathBuf, settings: &'static Settings, id: &str, source: &[u8]) -> Option<Self> {
        let fixed =
            source.len() + settings.working_dir.as_os_str().len() + settings.run.as_ref().map_or(0, Vec::len);
        let room = 3 * (6 * MAX_NAME_BYTES + fixed) + 1024;
        let directories =
            path.ancestors().skip(1).filter_map(|above| CString::new(above.as_os_str().as_bytes()).ok());
        let mut directories: Vec<CString> = directories.collect();
        directories.reverse();
        let path = CString::new(path.into_os_string().into_vec()).ok()?;
        files::file_size_limit().is_none_or(|limit| room as u64 <= limit).then(|| Self {
            path,
            directories,
            settings,
            id: id.into(),
            source: source.into(),
            pid: std::process::id().into(),
            clock: SystemClock::start(),
            file: None,
            line: Vec::with_capacity(room),
            stays: false,
        })
    }

    /// A failure is silent here: writing the log meets it too, and reports it.
    pub fn write(&mut self, state: State, position: &Progress) {
        self.stays |= state == State::Crashed;
        let progress = Progress {
            id: (*self.id).into(),
            directory: self.settings.working_dir.as_os_str().as_bytes().into(),
            pid: self.pid,
            run: self.settings.run.as_deref().map(Into::into),
            state,
            name: shortened(&position.name),
            library: shortened(&position.library),
            analysis: shortened(&position.analysis),
            function: shortened(&position.function),
            changer: shortened(&position.changer),
            grower: shortened(&position.grower),
            file: shortened(&position.file),
            template: shortened(&position.template),
            peak_memory_bytes: Some(usage::peak_memory_bytes()),
            wait_ns: Some(self.clock.waited().as_nanos() as u64).filter(|&wait_ns| wait_ns > 0),
            time_ns: self.clock.elapsed().as_nanos() as u64,
            ..position.clone()
        };
        let length = self.line.len();
        self.line.clear();
        progress.write(&(*self.source).into(), &mut self.line);
        // Blank lines cover the end of a longer one.
        self.line.resize(length.max(self.line.len()), b'\n');
        if self.file.is_none() {
            self.file = files::create_locked(&self.path).or_else(|| {
                self.directories.iter().for_each(|directory| files::make_directory(directory));
                files::create_locked(&self.path)
            });
        }
        if let Some(file) = &self.file {
            let _ = file.write_all_at(&self.line, 0);
        }
    }

    /// Says that the log is whole.
    pub fn remove(&mut self) {
        if self.file.is_some() {
            files::remove_file(&self.path);
            self.file = None;
        }
    }
}

impl Drop for ProgressFile {
    fn drop(&mut self) {
        if !self.stays {
            self.remove();
        }
    }
}
