//! Stores what `passtat run` knows of a build beside its logs, so that a later check knows it too.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use passtat::format::hosts::HostKind;
use passtat::format::names::FileKind;
use passtat::format::{Listing, Log, MAX_LINE_BYTES, Module, Phase, RunFile, Text};

/// What one run left in its directory.
#[derive(Default)]
pub struct Inventory {
    pub logs: u64,
    /// Whether clang left bitcode for a link, and whether a link was recorded.
    pub awaits_a_link: bool,
    pub has_a_link: bool,
    sources: BTreeSet<PathBuf>,
}

impl Inventory {
    /// Reads only each log's first line.
    pub fn take(directory: &Path, run: &str) -> io::Result<Self> {
        let mut inventory = Self::default();
        for entry in fs::read_dir(directory)? {
            let (path, mut line) = (entry?.path(), Vec::new());
            if path.file_name().and_then(|name| FileKind::of(name.as_bytes())) == Some(FileKind::Log)
                && path.is_file()
            {
                let read = File::open(&path).and_then(|file| {
                    BufReader::new(file.take(MAX_LINE_BYTES as u64)).read_until(b'\n', &mut line)
                });
                match read.ok().and_then(|_| Log::parse_first_line(&line).ok()) {
                    Some((source, module)) if module.run == Some(run.into()) => {
                        inventory.add(&source, &module)
                    }
                    _ => {}
                }
            }
        }
        Ok(inventory)
    }

    fn add(&mut self, source: &Text, module: &Module) {
        self.logs += 1;
        self.has_a_link |=
            matches!(module.phase, Phase::ThinLto | Phase::Lto) && module.host_kind() != Some(HostKind::Rust);
        if module.host_kind() == Some(HostKind::Driver) {
            self.awaits_a_link |= module.phase == Phase::Prelink;
            let path = |text: &Text| PathBuf::from(OsStr::from_bytes(text.as_bytes()));
            let mut plain = PathBuf::new();
            // By the text alone, as reports name files.
            for part in path(&module.directory).join(path(source)).components() {
                if part == std::path::Component::ParentDir { _ = plain.pop() } else { plain.push(part) }
            }
            self.sources.insert(plain);
        }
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
    let mut builder = tempfile::Builder::new();
    let partial =
        builder.prefix(".passtat-").permissions(fs::Permissions::from_mode(0o666)).tempfile_in(directory)?;
    fs::write(&partial, text)?;
    partial.persist(directory.join(format!("{}.run", file.run.id)))?;
    Ok(())
}
