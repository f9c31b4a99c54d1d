//! The steps of a recording: its `.step` files, and the programs that `passtat run` watched.

use std::path::{Path, PathBuf};

use anyhow::Result;
use passtat::format::{RunFile, StepFile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::paths;
use super::recording::{Recording, key_of, read_lines};

/// One step, and what reports call it.
pub struct StepLog<'a> {
    pub log: &'a StepFile<'a>,
    /// As a `ModuleLog` has it. `None` for a step with no source, such as a link.
    pub file: Option<String>,
    /// Absolute.
    pub output: Option<String>,
}

impl<'a> StepLog<'a> {
    fn of(log: &'a StepFile<'a>) -> Self {
        let step = &log.step;
        let file = step.input.as_ref().map(|input| match step.crate_type {
            Some(_) => paths::crate_of(input.to_string(), &step.directory),
            None => paths::absolute(&step.directory, input),
        });
        let output = step.output.as_ref().filter(|output| !matches!(output.as_bytes(), b"-" | b"/dev/null"));
        Self { log, file, output: output.map(|output| paths::absolute(&step.directory, output)) }
    }

    /// Whether it had no plugin, so that its figures are from samples.
    pub fn was_watched(&self) -> bool {
        self.log.step.process.is_none()
    }

    /// The same for every copy of it.
    pub fn id(&self) -> Vec<u8> {
        let step = &self.log.step;
        let made_up = || format!("{}-{}", step.pid, step.start).into_bytes();
        step.process.as_ref().map_or_else(made_up, |process| process.as_bytes().to_vec())
    }
}

impl Recording {
    /// Calls `visit` with each step once, in an order that depends on the files' names alone.
    pub fn read_steps(&mut self, mut visit: impl FnMut(&StepLog)) {
        let (mut seen, mut buffer, mut compiled) = (FxHashSet::default(), Vec::new(), FxHashMap::default());
        let mut paths: Vec<PathBuf> = self.step_files.clone();
        paths.sort_unstable_by(|a, b| (a.file_name(), a).cmp(&(b.file_name(), b)));
        let mut admit = |log: &StepFile| {
            let entry = StepLog::of(log);
            if seen.insert(key_of(&entry.id())) {
                if let Some(file) = entry.file.clone().filter(|_| !entry.was_watched()) {
                    compiled.insert(file, paths::crate_root(&log.step));
                }
                visit(&entry);
            }
        };
        for path in paths {
            match read(&path, &mut buffer, &mut admit) {
                Ok(unknown_lines) => self.unknown_lines += unknown_lines,
                Err(error) => self.leave_out(&path, &error),
            }
        }
        (self.steps, self.compiled) = (seen.len(), compiled);
    }
}

/// Returns how many lines were unknown.
fn read(path: &Path, buffer: &mut Vec<u8>, visit: &mut dyn FnMut(&StepFile)) -> Result<u64> {
    if path.extension().is_some_and(|ending| ending == "run") {
        read_lines(path, buffer, |head| RunFile::parse(head).err())?;
        let run = RunFile::parse(buffer)?;
        for step in run.steps {
            let mut log = StepFile::default();
            log.step = step;
            log.step.run = Some(run.run.id.clone());
            visit(&log);
        }
        return Ok(0);
    }
    read_lines(path, buffer, |head| StepFile::parse(head).err())?;
    let log = StepFile::parse(buffer)?;
    visit(&log);
    Ok(log.unknown_lines)
}
