//! Runs one compile again and again, under limits, with its outputs in a scratch place.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use passtat::format::names::capture;
use signal_hook::consts::SIGKILL;
use tempfile::TempDir;

use crate::advice::investigation::{End, Measure};
use crate::experiments::confinement::Confinement;
use crate::experiments::invocation::Invocation;
use crate::experiments::job::{self, Outcome};
use crate::experiments::llvm_tools;
use crate::record::processes::Running;
use crate::record::recorder::Recorder;
use crate::toolchain::compiler::Compiler;
use crate::toolchain::scratch;

/// On processor time, so that a crowded machine changes no verdict.
#[derive(Clone, Copy)]
pub struct Limits {
    pub time_ns: u64,
    pub memory_bytes: u64,
}

impl Limits {
    pub fn are_passed(self, time_ns: u64, memory_bytes: u64) -> Option<End> {
        (memory_bytes > self.memory_bytes)
            .then_some(End::OutOfMemory)
            .or((time_ns > self.time_ns).then_some(End::TimeLimit))
    }
}

pub fn measure(command: &mut Command, limits: Limits) -> Result<(Measure, Outcome)> {
    /// A compile that only waits, as for its input, is stopped after this many time limits and a minute.
    const MOST_WAITING: u128 = 20;
    let (mut end, mut seen_ns) = (None, 0);
    let outcome = job::watch(command, |root, elapsed| {
        let tree = Running::tree(root);
        seen_ns = tree.iter().map(|process| process.cpu_ns).sum();
        let peak_bytes = tree.iter().filter_map(|process| process.peak_bytes).max();
        let is_asleep =
            elapsed.as_secs() > 60 && elapsed.as_nanos() > MOST_WAITING * u128::from(limits.time_ns);
        end = limits.are_passed(seen_ns, peak_bytes.unwrap_or(0)).or(is_asleep.then_some(End::TimeLimit));
        end.is_some()
    })?;
    let ran_out = || {
        let said = outcome.output();
        outcome.status.signal() == Some(SIGKILL)
            || ["out of memory", "bad_alloc", "memory allocation of"].iter().any(|words| said.contains(words))
    };
    let end = match end {
        _ if outcome.status.success() => End::Finished,
        Some(end) => end,
        None if ran_out() => End::OutOfMemory,
        None => End::Failed(outcome.complaint()),
    };
    let cpu_time_ns = seen_ns.max(outcome.processor_time.as_nanos() as u64);
    Ok((Measure { end, cpu_time_ns, peak_bytes: outcome.peak_bytes }, outcome))
}

/// What the plugin is to do with a pass on a function.
pub struct Target<'a> {
    /// Empty to save the IR.
    pub mode: &'static str,
    pub pass: &'a str,
    pub symbol: &'a str,
}

pub struct Ran {
    pub measure: Measure,
    pub outcome: Outcome,
    /// It has what was captured, and the recording in `logs`.
    pub scratch: TempDir,
}

impl Ran {
    pub fn logs(&self) -> PathBuf {
        self.scratch.path().join("logs")
    }

    /// The first file in `directory` whose name ends so.
    pub fn file(&self, directory: &str, ending: &str) -> Option<PathBuf> {
        let mut paths =
            fs::read_dir(self.scratch.path().join(directory)).ok()?.flatten().map(|entry| entry.path());
        paths.find(|path| path.to_string_lossy().ends_with(ending))
    }
}

pub(super) fn confinement_of(invocation: &Invocation, recorder: &Recorder) -> Result<Confinement> {
    Confinement::new(&invocation.directory, invocation.named_paths().into_iter(), recorder.directory())
}

pub struct Runner {
    pub invocation: Invocation,
    pub recorder: Recorder,
    pub(super) confinement: Confinement,
    pub limits: Limits,
}

impl Runner {
    pub fn compiler(&self) -> Result<Compiler> {
        Compiler::identify(&self.invocation.words[0])
    }

    /// With nothing to `collect`, the plugin stays out.
    pub fn run(
        &self,
        more: &[OsString],
        collect: &str,
        target: Option<Target>,
        limit_ns: u64,
    ) -> Result<Ran> {
        self.run_as(&self.invocation, more, collect, target, limit_ns)
    }

    pub fn run_as(
        &self,
        invocation: &Invocation,
        more: &[OsString],
        collect: &str,
        target: Option<Target>,
        limit_ns: u64,
    ) -> Result<Ran> {
        let scratch = scratch::directory()?;
        let (words, logs) = (invocation.words_with(more, scratch.path()), scratch.path().join("logs"));
        fs::create_dir(&logs)?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]);
        if !collect.is_empty() {
            llvm_tools::record(&mut command, collect, &logs);
        }
        if let Some(Target { mode, pass, symbol }) = target {
            command.env(capture::DIR, scratch.path()).env(capture::MODE, mode);
            command.env(capture::PASS, pass).env(capture::SYMBOL, symbol);
        }
        invocation.place(&mut command);
        self.confinement.apply(&mut command, scratch.path())?;
        if !collect.is_empty() {
            self.recorder.apply(&mut command);
        }
        let (measure, outcome) = measure(&mut command, Limits { time_ns: limit_ns, ..self.limits })?;
        Ok(Ran { measure, outcome, scratch })
    }
}
