//! One compile, which can be run again and again and leaves no trace.

use std::ffi::OsString;
use std::rc::Rc;

use anyhow::Result;

use crate::experiments::confinement::Confinement;
use crate::experiments::invocation::Invocation;
use crate::experiments::private_target::PrivateTarget;
use crate::experiments::runner::{Capture, Limits, Ran, Runner};
use crate::record::recorder::Recorder;
use crate::toolchain::compiler::Compiler;

#[derive(Clone)]
pub struct Compile<'a> {
    pub invocation: Invocation,
    pub recorder: &'a Recorder,
    pub limits: Limits,
    confinement: Confinement,
    /// Where its dependencies are, if not in the user's build.
    _target: Option<Rc<PrivateTarget>>,
}

impl<'a> Compile<'a> {
    pub fn new(
        invocation: Invocation,
        target: Option<PrivateTarget>,
        recorder: &'a Recorder,
        limits: Limits,
    ) -> Result<Self> {
        let named = invocation.named_paths().into_iter();
        let confinement = Confinement::new(&invocation.directory, named, recorder.directory())?;
        Ok(Self { invocation, recorder, limits, confinement, _target: target.map(Rc::new) })
    }

    pub fn compiler(&self) -> Result<Compiler> {
        Compiler::identify(&self.invocation.words[0])
    }

    /// The same, with `more` options, and stopped at `cpu_time_ns`.
    pub fn with(&self, more: &[&str], cpu_time_ns: u64) -> Self {
        let mut changed = self.clone();
        changed.invocation.words.extend(more.iter().map(OsString::from));
        changed.limits.cpu_time_ns = cpu_time_ns;
        changed
    }

    /// With nothing to `collect`, the plugin stays out.
    pub fn run(&self, collect: &str, capture: Option<Capture>) -> Result<Ran> {
        self.run_writing(collect, capture, &[])
    }

    /// Each of `options` is given the scratch place as its value.
    pub fn run_writing(&self, collect: &str, capture: Option<Capture>, options: &[&str]) -> Result<Ran> {
        let (recorder, confinement) = (Some(self.recorder), Some(&self.confinement));
        let runner = Runner { collect, capture, recorder, confinement, ..Runner::new(self.limits)? };
        let mut command = self.invocation.command(runner.scratch.path());
        command.args(options.iter().map(|option| format!("{option}={}", runner.scratch.path().display())));
        runner.run(&mut command)
    }
}
