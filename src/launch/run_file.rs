//! Stores what `passtat run` knows of a build beside its logs, so that a later check knows it too.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use passtat::format::hosts::HostKind;
use passtat::format::names::FileKind;
use passtat::format::{
    Listing, Log, MAX_LINE_BYTES, Module, Phase, Progress, RunFile, Step, StepFile, Text, paths,
};

/// What one run left in its directory.
#[derive(Default)]
pub struct Inventory {
    pub logs: u64,
    /// Whether clang left bitcode for a link, and whether a link was recorded.
    pub awaits_a_link: bool,
    pub has_a_link: bool,
    /// Whether clang ran a back end of distributed ThinLTO.
    pub distributes_thin_lto: bool,
    /// The ids of the processes that had the plugin, and didn't finish.
    pub unfinished: BTreeSet<u64>,
    sources: BTreeSet<PathBuf>,
    /// The process id and start of each `.step` file.
    steps: BTreeSet<(u64, u64)>,
}

impl Inventory {
    /// Reads only each file's first line.
    pub fn take(directory: &Path, run: &str) -> io::Result<Self> {
        let mut inventory = Self::default();
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            match path.file_name().and_then(|name| FileKind::of(name.as_bytes())) {
                Some(FileKind::Log) => match Log::parse_first_line(&first_line(&path)) {
                    Ok((source, module)) if module.run == Some(run.into()) => inventory.add(&source, &module),
                    _ => {}
                },
                Some(FileKind::Step) => match StepFile::parse_first_line(&first_line(&path)) {
                    Ok((_, step)) if step.run == Some(run.into()) => inventory.add_step(&step),
                    _ => {}
                },
                Some(FileKind::Progress) => match Progress::parse(&first_line(&path)) {
                    Ok((_, progress)) if progress.run == Some(run.into()) => {
                        _ = inventory.unfinished.insert(progress.pid)
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        Ok(inventory)
    }

    pub fn has_steps(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Whether a process that was watched also wrote its own figures, which are exact.
    pub fn has_its_own_file(&self, step: &Step) -> bool {
        // Ids come round again in a long build, and a watched start is only an estimate.
        const SLACK_NS: u64 = 2_000_000_000;
        let (first, last) = (step.start.saturating_sub(SLACK_NS), step.start + step.time_ns + SLACK_NS);
        self.steps.range((step.pid, first)..=(step.pid, last)).next().is_some()
    }

    fn add(&mut self, source: &Text, module: &Module) {
        self.logs += 1;
        self.has_a_link |=
            matches!(module.phase, Phase::ThinLto | Phase::Lto) && module.host_kind() != Some(HostKind::Rust);
        if module.host_kind() == Some(HostKind::Driver) {
            self.awaits_a_link |= module.phase == Phase::Prelink;
            self.sources.insert(paths::absolute(&module.directory, source).into());
        }
    }

    fn add_step(&mut self, step: &Step) {
        self.steps.insert((step.pid, step.start));
        self.distributes_thin_lto |=
            step.command.iter().any(|word| word.as_bytes().starts_with(b"-fthinlto-index="));
        // The project's own crates, and not the registry's.
        let root = paths::crate_root(step).map(PathBuf::from);
        self.sources.extend(root.filter(|root| env::current_dir().is_ok_and(|here| root.starts_with(here))));
    }

    /// Each directory with a source in it, and those above up to where they meet the working directory.
    pub fn listings(&self) -> Vec<Listing<'static>> {
        let here = env::current_dir().unwrap_or_default();
        let is_above_all = |root: &&Path| self.sources.iter().all(|source| source.starts_with(root));
        let root = here.ancestors().find(is_above_all).unwrap_or(&here);
        let above = self.sources.iter().flat_map(|source| source.ancestors().skip(1));
        let directories: BTreeSet<&Path> = above.filter(|directory| directory.starts_with(root)).collect();
        directories.into_iter().filter_map(|directory| listing(directory).ok()).collect()
    }
}

/// Empty if it can't be read.
fn first_line(path: &Path) -> Vec<u8> {
    let mut line = Vec::new();
    // Opening a FIFO would wait for a writer.
    if let Some(Ok(file)) = path.is_file().then(|| File::open(path)) {
        let _ = BufReader::new(file.take(MAX_LINE_BYTES as u64)).read_until(b'\n', &mut line);
    }
    line
}

fn listing(directory: &Path) -> io::Result<Listing<'static>> {
    // These are many, and never what a compiler was given.
    let is_a_product = |path: &Path| {
        path.extension().is_some_and(|ending| {
            ["o", "obj", "d", "log", "step", "a", "so"].iter().any(|known| ending == *known)
        })
    };
    let mut listing = Listing::default();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if !is_a_product(&entry.path()) || entry.path().is_dir() {
            listing.names.push(entry.file_name().into_vec().into());
        }
    }
    listing.names.sort();
    listing.directory = directory.as_os_str().as_bytes().to_vec().into();
    Ok(listing)
}

/// Writes the file whole or not at all, over an earlier state of itself.
pub fn store(directory: &Path, file: &RunFile) -> io::Result<()> {
    let mut text = Vec::new();
    file.write(&mut text);
    store_whole(&directory.join(format!("{}.run", file.run.id)), &text)
}

pub fn store_whole(path: &Path, text: &[u8]) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    let mut builder = tempfile::Builder::new();
    let partial =
        builder.prefix(".passtat-").permissions(fs::Permissions::from_mode(0o666)).tempfile_in(directory)?;
    fs::write(&partial, text)?;
    partial.persist(path)?;
    Ok(())
}
