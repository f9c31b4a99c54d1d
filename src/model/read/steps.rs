//! The steps of a recording. A compile is told of twice: by its `.step` file from the inside, and by the
//! `.run` file as a job of the build. Readers get one step.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::Result;
use passtat::format::command_line::{CommandLine, Program};
use passtat::format::{MAX_LINE_BYTES, Role, RunFile, Step, StepFile, Text};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::recording::{Recording, read_lines};
use super::targets::target_of;
use crate::model::paths;
use crate::model::token::token;
use crate::model::units::{Unit, Units};

/// One step, and what reports call it.
pub struct StepLog<'a> {
    pub log: &'a StepFile<'a>,
    /// `None` for a step with no source, such as a link.
    pub unit: Option<Unit>,
    /// The build script that it is the run of.
    pub script: Option<Unit>,
    /// Absolute.
    pub output: Option<String>,
    /// Whether a compiler told of it from the inside.
    pub has_its_own_file: bool,
    pub target: String,
    /// The `command-hash` and the directory of the cargo that ran it.
    pub cargo: Option<(Text<'static>, String)>,
    /// Equal for two compiles or links that had the same work to do, in whatever checkout.
    pub work: Option<u64>,
    /// That of its line in its `.run` file.
    pub place: Option<usize>,
}

/// How much of each compiler's own file is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Whole,
    Includes,
    Nothing,
}

impl<'a> StepLog<'a> {
    pub fn of(log: &'a StepFile<'a>, units: &Units, has_its_own_file: bool) -> Self {
        let step = &log.step;
        let (unit, script) = (units.of_step(step), units.script_run_by(step));
        let output = step.output.as_ref().filter(|output| !matches!(output.as_bytes(), b"-" | b"/dev/null"));
        let output = output.map(|output| paths::absolute(&step.directory, output));
        let target = target_of(step, unit.as_ref().or(script.as_ref()), output.as_deref());
        Self { log, unit, script, output, has_its_own_file, target, cargo: None, work: None, place: None }
    }

    /// The same for every copy of it.
    pub fn id(&self) -> Vec<u8> {
        let step = &self.log.step;
        let made_up = || format!("{}-{}", step.pid, step.start).into_bytes();
        step.process.as_ref().map_or_else(made_up, |process| process.as_bytes().to_vec())
    }
}

/// The process that a `.step` or `.stacks` file is called after.
pub fn token_in(path: &Path) -> &[u8] {
    let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
    &stem[stem.len().saturating_sub(16)..]
}

impl Recording {
    /// Calls `visit` with each step once, in an order that depends on the files alone.
    pub fn read_steps(&mut self, extent: Extent, mut visit: impl FnMut(&StepLog)) {
        let mut seen = FxHashSet::default();
        let mut admit = |entry: StepLog| {
            if seen.insert(token(&entry.id())) {
                visit(&entry);
            }
        };
        let mut paths: Vec<PathBuf> = self.step_files.clone();
        paths.sort_unstable_by(|a, b| (a.file_name(), a).cmp(&(b.file_name(), b)));
        let (runs, own_files): (Vec<_>, Vec<_>) =
            paths.iter().partition(|path| path.extension() == Some("run".as_ref()));
        let own_files = if extent == Extent::Nothing { Vec::new() } else { own_files };
        let mut unclaimed = FxHashMap::from_iter(own_files.iter().map(|path| (token_in(path), *path)));
        for path in runs {
            if let Err(error) = self.read_run(path, extent, &mut unclaimed, &mut admit) {
                self.leave_out(path, &error);
            }
        }
        let mut buffer = Vec::new();
        for path in own_files.into_iter().filter(|path| unclaimed.contains_key(token_in(path))) {
            if let Some(log) = self.read_own_file(path, extent, &mut buffer) {
                admit(StepLog::of(&log, &self.units, true));
            }
        }
        self.steps = seen.len();
    }

    fn read_run(
        &mut self,
        path: &Path,
        extent: Extent,
        unclaimed: &mut FxHashMap<&[u8], &PathBuf>,
        visit: &mut dyn FnMut(StepLog),
    ) -> Result<()> {
        let (mut text, mut buffer) = (Vec::new(), Vec::new());
        read_lines(path, &mut text, |head| RunFile::parse(head).err())?;
        let run = RunFile::parse(&text)?;
        let contents =
            Vec::from_iter(run.files.iter().map(|file| FxBuildHasher.hash_one((&file.hash, file.bytes))));
        for (place, step) in run.steps.iter().enumerate() {
            let own_file = step.process.as_ref().and_then(|process| unclaimed.remove(process.as_bytes()));
            let inside = own_file.and_then(|path| self.read_own_file(path, extent, &mut buffer));
            let has_its_own_file = inside.is_some();
            let mut log = inside.unwrap_or_default();
            log.step = if has_its_own_file { merged(step, log.step) } else { without_secrets(step.clone()) };
            log.step.run = Some(run.run.id.clone());
            let (cargo, work) = (cargo_above(step, &run.steps), work_of(step, &run, &contents));
            visit(StepLog {
                cargo,
                work,
                place: Some(place),
                ..StepLog::of(&log, &self.units, has_its_own_file)
            });
        }
        Ok(())
    }

    fn read_own_file<'a>(
        &mut self,
        path: &Path,
        extent: Extent,
        buffer: &'a mut Vec<u8>,
    ) -> Option<StepFile<'a>> {
        let read = if extent == Extent::Whole { whole(path, buffer) } else { includes(path, buffer) };
        let mut log = read.inspect_err(|error| self.leave_out(path, error)).ok()?;
        self.unknown_lines += log.unknown_lines;
        log.step = without_secrets(log.step);
        Some(log)
    }
}

fn whole<'a>(path: &Path, buffer: &'a mut Vec<u8>) -> Result<StepFile<'a>> {
    read_lines(path, buffer, |head| StepFile::parse(head).err())?;
    Ok(StepFile::parse(buffer)?)
}

/// They follow the first line, and are a small part of the file.
fn includes<'a>(path: &Path, buffer: &'a mut Vec<u8>) -> Result<StepFile<'a>> {
    let mut file = BufReader::new(File::open(path)?.take(MAX_LINE_BYTES as u64));
    buffer.clear();
    let mut end = 0;
    while file.read_until(b'\n', buffer)? > 0 {
        let line = buffer[end..].trim_ascii();
        if !buffer[..end].trim_ascii().is_empty() && !line.is_empty() && !line.starts_with(b"Include ") {
            break;
        }
        end = buffer.len();
    }
    Ok(StepFile::parse_includes(&buffer[..end])?)
}

/// The job's figures take in its driver, its linker and its own end. The compiler knows its source and its phases.
fn merged<'a>(job: &Step<'a>, inside: Step<'a>) -> Step<'a> {
    let mut step = job.clone();
    (step.directory, step.tool, step.input) = (inside.directory, inside.tool, inside.input.or(step.input));
    step.failed = step.failed.or(inside.failed);
    (step.format, step.lines, step.source_bytes) = (inside.format, inside.lines, inside.source_bytes);
    (step.start_up_cpu_time_ns, step.parsing_cpu_time_ns) =
        (inside.start_up_cpu_time_ns, inside.parsing_cpu_time_ns);
    step.instantiation_cpu_time_ns = inside.instantiation_cpu_time_ns;
    step.generation_cpu_time_ns = inside.generation_cpu_time_ns;
    step
}

/// By the contents of what it read, its options, and the size of what it made of those.
fn work_of(step: &Step, run: &RunFile, contents: &[u64]) -> Option<u64> {
    step.role.filter(|_| step.cache.is_none())?;
    let read =
        step.reads.as_ref()?.below(contents.len()).map(|file| contents[file]).fold(0, u64::wrapping_add);
    let written = step.writes.iter().flat_map(|writes| writes.below(contents.len()));
    let bytes = written.filter_map(|file| run.files[file].bytes).fold(0, u64::wrapping_add);
    // Paths get into options and objects, and differ between checkouts.
    let options = Vec::from_iter(step.options.iter().filter(|option| !option.as_bytes().contains(&b'/')));
    Some(FxBuildHasher.hash_one((read, bytes >> 10, options)))
}

fn cargo_above(step: &Step, steps: &[Step]) -> Option<(Text<'static>, String)> {
    step.package.as_ref()?;
    let parent_of = |step: &Step| steps.get(usize::try_from(step.parent?).ok()?);
    let mut above = std::iter::successors(parent_of(step), |step| parent_of(step)).take(steps.len());
    let mut cargo = above.find(|step| step.tool == "cargo")?;
    // `cargo clippy` is a program of its own, which runs `cargo check`.
    if let Some(subcommand) = parent_of(cargo).filter(|step| step.tool.as_bytes().starts_with(b"cargo-")) {
        cargo = subcommand;
    }
    Some((cargo.command_hash.clone()?.into_owned(), cargo.directory.to_string()))
}

/// A step that holds its whole command gets what is stored in its place today, and loses the rest.
fn without_secrets(mut step: Step) -> Step {
    if step.command.is_empty() {
        return step;
    }
    let words = Vec::from_iter(std::mem::take(&mut step.command).iter().map(|word| word.as_bytes().to_vec()));
    let line = CommandLine::of_program(Program::named(step.tool.as_bytes()), words);
    step.options = line.stored();
    step.role =
        (line.compiles() || line.program != Program::Other && step.input.is_some()).then_some(Role::Compile);
    if line.program == Program::Rustc {
        step.crate_root = line.sources().first().map(|source| source.bytes().to_vec().into());
    } else if line.program == Program::Other && step.process.is_none() {
        // These were guessed from its words, and `curl -o Proxy=me:secret https://me:secret@host/a.py` has neither.
        step.output.take_if(|output| line.words.iter().any(|word| word.ends_with(output.as_bytes())));
        step.input.take_if(|input| input.as_bytes().iter().any(|byte| b":=@?".contains(byte)));
    }
    step
}
