//! One compile, which can be run again and again and leaves no trace.

use std::ffi::OsString;

use anyhow::Result;

use crate::experiments::confinement::Confinement;
use crate::experiments::invocation::Invocation;
use crate::experiments::runner::{Capture, Limits, Ran, Runner};
use crate::record::recorder::Recorder;
use crate::toolchain::compiler::Compiler;

#[derive(Clone)]
pub struct Compile<'a> {
    pub invocation: Invocation,
    pub recorder: &'a Recorder,
    pub limits: Limits,
    confinement: Confinement,
}

impl<'a> Compile<'a> {
    pub fn new(invocation: Invocation, recorder: &'a Recorder, limits: Limits) -> Result<Self> {
        let named = invocation.named_paths().into_iter();
        let confinement = Confinement::new(&invocation.directory, named, recorder.directory())?;
        Ok(Self { invocation, recorder, limits, confinement })
    }

    pub fn compiler(&self) -> Result<Compiler> {
        Compiler::identify(&self.invocation.words[0])
    }

    /// The same, with `more` options, and stopped at `cpu_time_ns` if that is sooner.
    pub fn with(&self, more: &[&str], cpu_time_ns: u64) -> Self {
        let mut changed = self.clone();
        changed.invocation.words.extend(more.iter().map(OsString::from));
        changed.limits.cpu_time_ns = self.limits.cpu_time_ns.min(cpu_time_ns);
        changed
    }

    /// With nothing to `collect`, the plugin stays out.
    pub fn run(&self, collect: &str, capture: Option<Capture>) -> Result<Ran> {
        let (recorder, confinement) = (Some(self.recorder), Some(&self.confinement));
        let runner = Runner { collect, capture, recorder, confinement, ..Runner::new(self.limits)? };
        let mut command = self.invocation.command(runner.scratch.path());
        runner.run(&mut command)
    }
}
