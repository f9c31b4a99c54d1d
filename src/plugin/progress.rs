//! The file that says where a compile is. It is written from signal handlers, so nothing here
//! allocates after `new`.

use std::ffi::CString;
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use super::ffi::system;
use super::settings::SETTINGS;
use crate::format::{Progress, Text};

/// Longer names are cut. Percent-encoding can triple each of the four.
const MAX_NAME_BYTES: usize = 16 << 10;

pub struct ProgressFile {
    path: CString,
    /// The output directory and those above it, outermost first.
    directories: Vec<CString>,
    file: Option<File>,
    line: Vec<u8>,
}

pub fn name(name: &[u8]) -> Text<'_> {
    name[..name.len().min(MAX_NAME_BYTES)].into()
}

impl ProgressFile {
    /// Makes no file yet: most compiles end before there is a reason to.
    pub fn new(path: PathBuf, source: &[u8]) -> Option<Self> {
        let fixed =
            source.len() + SETTINGS.working_dir.as_os_str().len() + SETTINGS.run.as_ref().map_or(0, Vec::len);
        let room = 3 * (4 * MAX_NAME_BYTES + fixed) + 1024;
        let directories = path
            .ancestors()
            .skip(1)
            .filter_map(|directory| CString::new(directory.as_os_str().as_bytes()).ok());
        let mut directories: Vec<CString> = directories.collect();
        directories.reverse();
        let path = CString::new(path.into_os_string().into_vec()).ok()?;
        let fits = system::file_size_limit().is_none_or(|limit| room as u64 <= limit);
        fits.then(|| Self { path, directories, file: None, line: Vec::with_capacity(room) })
    }

    /// A failure is silent here: writing the log meets it too, and reports it.
    pub fn write(&mut self, source: &[u8], progress: &Progress) {
        let length = self.line.len();
        self.line.clear();
        progress.write(&source.into(), &mut self.line);
        // Blank lines cover the end of a longer one.
        self.line.resize(length.max(self.line.len()), b'\n');
        if self.file.is_none() {
            self.file = system::create_locked(&self.path).or_else(|| {
                self.directories.iter().for_each(|directory| system::make_directory(directory));
                system::create_locked(&self.path)
            });
        }
        if let Some(file) = &self.file {
            let _ = file.write_all_at(&self.line, 0);
        }
    }

    pub fn remove(&mut self) {
        if self.file.is_some() {
            system::remove_file(&self.path);
            self.file = None;
        }
    }
}
