//! Reads an input that people write, and refuses one that is too large to be it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};

pub fn read(path: &Path, most_mib: u64) -> Result<Vec<u8>> {
    let (shown, limit) = (path.display(), most_mib << 20);
    let cannot_read = || format!("cannot read {shown}");
    let too_large = || format!("{shown} is larger than the limit of {most_mib} MiB: is it the right file?");
    let file = File::open(path).with_context(cannot_read)?;
    ensure!(file.metadata().with_context(cannot_read)?.len() <= limit, too_large());
    // A pipe doesn't tell its size.
    let mut bytes = Vec::new();
    file.take(limit + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
    ensure!(bytes.len() as u64 <= limit, too_large());
    Ok(bytes)
}
