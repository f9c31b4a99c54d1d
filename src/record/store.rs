//! Writes a recording's files whole, and reads their first lines.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use passtat::format::{MAX_LINE_BYTES, RunFile};

/// Empty if it can't be read.
pub(super) fn first_line(path: &Path) -> Vec<u8> {
    let mut line = Vec::new();
    // Opening a FIFO would wait for a writer.
    if let Some(Ok(file)) = path.is_file().then(|| File::open(path)) {
        let _ = BufReader::new(file.take(MAX_LINE_BYTES as u64)).read_until(b'\n', &mut line);
    }
    line
}

/// Writes the file whole or not at all, over an earlier state of itself.
pub fn run(directory: &Path, file: &RunFile) -> io::Result<()> {
    let mut text = Vec::new();
    file.write(&mut text);
    whole(&directory.join(format!("{}.run", file.run.id)), &text)
}

pub fn whole(path: &Path, text: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    let partial =
        builder.prefix(".passtat-").permissions(fs::Permissions::from_mode(0o666)).tempfile_in(directory)?;
    fs::write(&partial, text)?;
    partial.persist(path)?;
    Ok(())
}
