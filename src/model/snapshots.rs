//! Reads the files of `passtat-snapshot`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use passtat::format::Snapshot;

use super::recording::{Recording, read_lines};

pub struct SnapshotFile<'a> {
    /// The path up to the count, which the snapshots of one compile share.
    pub series: PathBuf,
    pub index: u64,
    pub snapshot: Snapshot<'a>,
}

/// Calls `visit` with each good snapshot, in no fixed order.
pub fn read(recording: &mut Recording, mut visit: impl FnMut(SnapshotFile)) -> Result<()> {
    if recording.snapshots.is_empty() {
        bail!("no snapshots: put passtat-snapshot<label> into opt's -passes, where you want one");
    }
    let mut buffer = Vec::new();
    for path in recording.snapshots.clone() {
        match parse(&path, &mut buffer) {
            Ok(file) => visit(file),
            Err(error) => recording.leave_out(&path, &error),
        }
    }
    Ok(())
}

fn parse<'a>(path: &Path, buffer: &'a mut Vec<u8>) -> Result<SnapshotFile<'a>> {
    read_lines(path, buffer, |head| Snapshot::parse(head).err())?;
    let snapshot = Snapshot::parse(buffer)?;
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let (series, index) = stem.rsplit_once('-').unwrap_or_default();
    Ok(SnapshotFile { series: path.with_file_name(series), index: index.parse()?, snapshot })
}
