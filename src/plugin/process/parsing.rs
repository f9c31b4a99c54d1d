//! One source in clang's front end, from its first token until its optimizer starts.

use std::time::Duration;

use super::identity::Process;
use super::module_files::ModuleFiles;
use super::progress::{HEARTBEAT, ProgressFile};
use crate::format::{Progress, State, Text};
use crate::plugin::frontend::FrontEnd;
use crate::plugin::sys::clock::process_time;
use crate::plugin::sys::signals::Signal;

/// Dropping it hands its figures to the process.
pub struct Parsing {
    pub front_end: FrontEnd,
    pub has_errors: bool,
    process: &'static Process,
    source: Vec<u8>,
    output: Vec<u8>,
    progress: Option<ProgressFile>,
    /// The processor time at which the progress file is next written.
    due: Duration,
}

impl Parsing {
    pub fn start(process: &'static Process, source: &[u8], output: &[u8]) -> Self {
        let progress =
            process.shows_progress().then(|| ModuleFiles::new(process, source.to_vec()).progress_file());
        Self {
            progress: progress.flatten(),
            front_end: FrontEnd::start(process.clock.processor_time()),
            has_errors: false,
            process,
            source: source.to_vec(),
            output: output.to_vec(),
            due: process_time() + HEARTBEAT,
        }
    }

    /// Runs in a signal handler.
    pub fn write_progress(&mut self, signal: Signal) {
        let now = process_time();
        let Some(file) = self.progress.as_mut().filter(|_| now >= self.due || signal == Signal::Crash) else {
            return;
        };
        self.due = now + HEARTBEAT;
        let position = self.front_end.position();
        let progress = Progress {
            file: Some(if position.file.is_empty() { &self.source } else { position.file }.into()),
            line: position.line.map(Into::into),
            template: position.template.map(Into::into),
            pass_time_ns: position.time.as_nanos() as u64,
            ..Progress::default()
        };
        file.write(if signal == Signal::Crash { State::Crashed } else { State::Running }, &progress);
    }
}

impl Drop for Parsing {
    fn drop(&mut self) {
        let mut results = self.front_end.finish();
        let named = |name: &mut Vec<u8>| Some(Text::from(std::mem::take(name))).filter(|name| *name != "");
        (results.step.input, results.step.output) = (named(&mut self.source), named(&mut self.output));
        results.step.failed = self.has_errors.then_some(true);
        *self.process.front_end.lock() = results;
    }
}
