//! The whole commands of a run's compiles and links. They may hold secrets, so they stay in the user's own cache.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use passtat::format::Text;
use rustc_hash::FxHashSet;

use super::image::Image;
use crate::toolchain::cache;

/// The commands of older runs are deleted.
const MOST_RUNS: usize = 200;
const MOST_BYTES: u64 = 256 << 20;

/// A file for one run. Each line is a `command-hash` and that command's words, as a JSON array.
pub struct Commands {
    file: BufWriter<File>,
    known: FxHashSet<Text<'static>>,
}

fn directory() -> Result<PathBuf> {
    Ok(cache::directory()?.join("commands"))
}

impl Commands {
    pub fn create(run: &str) -> Result<Self> {
        let directory = directory()?;
        cache::make_private(&directory)?;
        delete_the_oldest(&directory);
        let file = File::options().write(true).create_new(true).mode(0o600).open(directory.join(run))?;
        Ok(Self { file: BufWriter::new(file), known: FxHashSet::default() })
    }

    pub(super) fn add(&mut self, image: &Image) {
        let Some((hash, line)) = image.step.command_hash.as_ref().zip(image.line.as_ref()) else { return };
        if self.known.insert(hash.clone()) {
            let words = Vec::from_iter(line.words.iter().map(|word| Text::from(word.as_slice())));
            // With no room for them, `explain` says that it has no command.
            let _ = serde_json::to_string(&words).map(|words| writeln!(self.file, "{hash} {words}"));
        }
    }
}

pub(super) fn delete_the_oldest(directory: &Path) {
    let mut runs = Vec::new();
    for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
        runs.extend(entry.metadata().map(|file| (file.modified().ok(), file.len(), entry.path())));
    }
    runs.sort();
    let mut bytes = 0;
    for (newer, (_, length, path)) in runs.iter().rev().enumerate() {
        bytes += length;
        if newer >= MOST_RUNS || newer > 0 && bytes > MOST_BYTES {
            let _ = fs::remove_file(path);
        }
    }
}

/// `None` for a run of another user or machine, or one long past.
pub fn look_up(run: &[u8], hash: &[u8]) -> Option<Vec<Vec<u8>>> {
    words(&of_run(run).find(|(known, _)| known == hash)?.1)
}

/// Each `command-hash`, with what [`words`] reads.
pub(super) fn of_run(run: &[u8]) -> impl Iterator<Item = (Vec<u8>, Vec<u8>)> + use<> {
    // A recording may come from anyone, and must not choose the file.
    let run = str::from_utf8(run).ok().filter(|run| run.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let file = run.and_then(|run| File::open(directory().ok()?.join(run)).ok());
    let lines = file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.filter_map(|mut hash| {
        let rest = hash.split_off(hash.iter().position(|&byte| byte == b' ')?);
        Some((hash, rest))
    })
}

pub(super) fn words(stored: &[u8]) -> Option<Vec<Vec<u8>>> {
    let words: Vec<Text> = serde_json::from_slice(stored).ok()?;
    Some(words.iter().map(|word| word.as_bytes().to_vec()).collect())
}
