//! One module in the back end, from the end of the optimizer until its time is in a log.

use std::path::PathBuf;
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::identity::Process;
use super::module_files::ModuleFiles;
use super::progress::{HEARTBEAT, ProgressFile};
use crate::format::{Function, Log, Module, Progress, Stage, State, Statistic};
use crate::plugin::backend::{Sampler, Weight};
use crate::plugin::llvm::{Activity, BackendReader, CompiledModule};
use crate::plugin::optimizer::Recorder;
use crate::plugin::sys::signals::{Doing, Signal};

/// What the optimizer leaves.
pub(super) struct Optimized {
    pub recorder: Recorder,
    pub source: Vec<u8>,
    /// The log, and its first line.
    pub path: PathBuf,
    pub module: Module<'static>,
}

pub struct CodeGeneration {
    pub sampler: Sampler,
    process: &'static Process,
    optimized: Option<Optimized>,
    progress: Option<ProgressFile>,
    /// When the progress file was last written.
    written: Option<Instant>,
}

fn complete(function: &mut Function, weight: &Weight) {
    (function.samples, function.backend_time_ns) = (Some(weight.samples), Some(weight.time_ns));
    function.backend_wait_ns = weight.wait_ns();
}

impl CodeGeneration {
    pub(super) fn after(
        optimized: Optimized,
        progress: Option<ProgressFile>,
        process: &'static Process,
        reader: BackendReader,
    ) -> Self {
        let (size, is_fine) =
            (optimized.module.instructions_after as usize, process.collects(Statistic::Backend));
        let sampler = Sampler::start(reader, size, is_fine, HEARTBEAT);
        Self { sampler, process, optimized: Some(optimized), progress, written: None }
    }

    /// For a pipeline with no passes, as with `-disable-llvm-passes`.
    pub fn without_optimizer(
        process: &'static Process,
        reader: impl FnOnce() -> Option<BackendReader>,
    ) -> Option<Self> {
        let reader = (process.runs_backend() && process.collects(Statistic::Backend)).then(reader)??;
        let sampler = Sampler::start(reader.without_module(), usize::MAX, true, HEARTBEAT);
        Some(Self { sampler, process, optimized: None, progress: None, written: None })
    }

    /// For a host that is nothing but a back end, from before it reads its input.
    pub fn alone(process: &'static Process, reader: BackendReader) -> Self {
        let mut sampler = Sampler::start(reader, usize::MAX, true, HEARTBEAT);
        sampler.await_first_pass();
        let progress =
            process.shows_progress().then(|| ModuleFiles::new(process, Vec::new()).progress_file());
        Self { sampler, process, optimized: None, progress: progress.flatten(), written: None }
    }

    /// For such a host's end, where it was too quick for any sample to see its module.
    pub fn finish_unseen(&mut self) {
        if self.progress.as_ref().is_none_or(|file| !file.stays) {
            self.finish(Some(CompiledModule { source: Vec::new(), functions: Vec::new() }));
        }
    }

    /// Runs in a signal handler. After a crash the host may live on, to write its report.
    pub fn on_signal(&mut self, signal: Signal) {
        self.sampler.sample(|position| {
            let Some(file) = &mut self.progress else { return };
            let recorder = self.optimized.as_ref().map(|optimized| &optimized.recorder);
            let now = Instant::now();
            let is_due =
                position.is_in_passes && self.written.is_none_or(|written| now - written >= HEARTBEAT);
            if is_due || signal == Signal::Crash {
                let function = position.function.and_then(|address| recorder?.function_at(address));
                let progress = Progress {
                    stage: Stage::Backend,
                    name: position.pass.map(Into::into),
                    pass_time_ns: position.pass_time.as_nanos() as u64,
                    function_time_ns: function.map(|_| position.function_time.as_nanos() as u64),
                    ..recorder.map(|it| it.history_of(function.map(|(id, ..)| id))).unwrap_or_default()
                };
                file.write(if signal == Signal::Crash { State::Crashed } else { State::Running }, &progress);
                (file.stays, self.written) = (true, Some(now));
            }
        });
        if signal == Signal::Crash {
            self.sampler.stop();
        }
    }

    /// Runs in a signal handler.
    pub fn tell_doing(&mut self, tell: &mut dyn FnMut(Doing)) {
        self.sampler.reader.read(|activity, function| {
            let Activity::Pass(name) = activity else { return };
            let function =
                function.and_then(|address| Some(self.optimized.as_ref()?.recorder.function_at(address)?.1));
            tell(Doing { name: Some(name), function, stage: Some(Stage::Backend) });
        });
    }

    /// `compiled` is the module, if the optimizer never saw it.
    pub fn finish(&mut self, compiled: Option<CompiledModule>) {
        self.sampler.stop();
        self.sampler.samples.end();
        if self.process.collects(Statistic::Backend) {
            self.optimized.iter().for_each(|optimized| self.amend_log(optimized));
            compiled.into_iter().for_each(|compiled| self.write_log(compiled));
        }
        self.progress.iter_mut().for_each(ProgressFile::remove);
    }

    fn amend_log(&self, Optimized { recorder, source, path, module, .. }: &Optimized) {
        let module = self.process.stamp(module.clone());
        let mut log = Log { source: source.as_slice().into(), module, ..Log::default() };
        let weights = self.sampler.samples.add_to(&mut log, |address| {
            let (id, name, size) =
                recorder.function_at(address).filter(|_| self.process.collects(Statistic::Functions))?;
            Some((id as usize, name, size))
        });
        self.process.output.amend_log(path, &log, |index| {
            weights.get(&index).map(|weight| |function: &mut Function| complete(function, weight))
        });
    }

    fn write_log(&self, CompiledModule { source, functions }: CompiledModule) {
        let files = ModuleFiles::new(self.process, source);
        let module = Module { only: Some(Stage::Backend), ..files.identity() };
        let mut log = Log { source: files.source.as_slice().into(), module, ..Log::default() };
        let indexes: FxHashMap<_, usize> = functions.iter().map(|(address, _)| *address).zip(0..).collect();
        let weights = self.sampler.samples.add_to(&mut log, |address| {
            let &index = indexes.get(&address).filter(|_| self.process.collects(Statistic::Functions))?;
            Some((index, &functions[index].1, 0))
        });
        for (index, weight) in weights {
            let mut function =
                Function { function: functions[index].1.as_slice().into(), ..Function::default() };
            complete(&mut function, &weight);
            log.functions.push(function);
        }
        log.module.start = log.module.start.saturating_sub(log.module.backend_time_ns.unwrap_or(0));
        let mut text = Vec::new();
        log.write(&mut text);
        files.write_log(|out| out.write_all(&text));
    }
}
