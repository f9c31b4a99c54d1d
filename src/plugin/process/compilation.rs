//! One module in the optimizer, from its first pass to its log.

use std::path::PathBuf;

use super::capture::Capture;
use super::code_generation::{CodeGeneration, Optimized};
use super::identity::Process;
use super::module_files::ModuleFiles;
use super::phase::Hints;
use super::progress::{HEARTBEAT, ProgressFile};
use super::{stacks, waits};
use crate::format::{Phase, Progress, State, Statistic};
use crate::plugin::collectors::Snapshots;
use crate::plugin::llvm::{BackendReader, Ir, Module, Unit};
use crate::plugin::optimizer::{Optimizer, Spelling};
use crate::plugin::sys::rescue;
use crate::plugin::sys::signals::{Signal, SignalTimer};

pub struct Compilation {
    pub optimizer: Optimizer,
    process: &'static Process,
    files: ModuleFiles,
    progress: Option<ProgressFile>,
    heartbeat: Option<SignalTimer>,
    capture: Option<Capture>,
    snapshots: Snapshots,
}

impl Compilation {
    pub fn start(process: &'static Process, ir: Module, spellings: Vec<Spelling>) -> Self {
        // opt 14 registers each plugin before it loads the next, so only now are they all there.
        stacks::note_libraries();
        waits::end();
        let files = ModuleFiles::new(process, ir.source());
        let progress = process.shows_progress().then(|| files.progress_file()).flatten();
        let heartbeat = progress.as_ref().and_then(|_| SignalTimer::on_thread_time(HEARTBEAT));
        let capture = process
            .settings
            .capture
            .as_ref()
            .filter(|wanted| !wanted.skips)
            .map(|wanted| Capture::new(wanted, &files.id, process, ir));
        let mut optimizer =
            Optimizer::start(ir, process.settings.collect, spellings, !process.is_the_host_itself);
        if capture.is_some() {
            optimizer.follow_pipeline();
        }
        Self { optimizer, process, files, progress, heartbeat, capture, snapshots: Snapshots::default() }
    }

    #[inline]
    pub fn begin_pass<'a>(&mut self, ir: Module<'a>, name: &'static [u8], unit: Unit<Module<'a>>) {
        let Some(capture) = &mut self.capture else { return self.optimizer.begin_pass(ir, name, unit) };
        let class = String::from_utf8_lossy(name);
        let alias = self.optimizer.pipeline.alias(&class);
        let is_saved = capture.begin_pass(&class, alias, unit, self.optimizer.recorder.depth(), ir);
        self.optimizer.begin_pass(ir, name, unit);
        if is_saved {
            capture.describe(self.optimizer.pipeline.text(), unit);
        }
    }

    #[inline]
    pub fn end_pass<'a>(
        &mut self,
        ir: Module<'a>,
        scc: impl FnOnce() -> Option<<Module<'a> as Ir>::Scc>,
        reports_change: bool,
    ) {
        self.optimizer.end_pass(ir, scc, reports_change);
        if let Some(capture) = &mut self.capture {
            capture.end_pass(self.optimizer.recorder.depth());
        }
    }

    pub fn snapshot<'a>(&mut self, ir: Module<'a>, instance: usize, label: &[u8], unit: Unit<Module<'a>>) {
        self.snapshots.take(instance, label, unit, ir, self.process.settings.collect);
        if matches!(unit, Unit::Module) {
            self.write_snapshots();
        }
    }

    fn write_snapshots(&mut self) {
        self.snapshots
            .write(&self.files.source, self.process.settings.collect, |text| self.files.write_snapshot(text));
    }

    /// Runs in a signal handler. After a crash the host may live on, to write its report.
    pub fn on_signal(&mut self, signal: Signal, ir: Option<Module>, hints: Hints) {
        let Some(file) = self.progress.as_mut().filter(|file| !file.stays) else { return };
        let state = if signal == Signal::Crash { State::Crashed } else { State::Running };
        file.write(state, &self.optimizer.recorder.position());
        if let (Signal::Crash, Some(ir)) = (signal, ir) {
            // The copy has another.
            let pid = std::process::id();
            rescue::in_a_copy(|| {
                self.name_the_broken_function(ir);
                self.optimizer.abandon(ir);
                self.write_log(hints, pid);
            });
        }
    }

    /// The verifier fails on a whole module.
    fn name_the_broken_function(&mut self, ir: Module) {
        let (recorder, Some(file)) = (&self.optimizer.recorder, &mut self.progress) else { return };
        let Progress { name, function: None, pass_time_ns, .. } = recorder.position() else { return };
        if name != Some("VerifierPass".into()) {
            return;
        }
        let is_broken = |&id: &u32| ir.watched(id).is_some_and(|it| ir.has_body(it) && ir.is_broken(it));
        let broken = recorder.history_of(recorder.function_ids().find(is_broken));
        file.write(State::Crashed, &Progress { name, pass_time_ns, ..broken });
    }

    /// Returns its path and its first line.
    fn write_log(&self, hints: Hints, pid: u32) -> Option<(PathBuf, crate::format::Module<'static>)> {
        let (source, ran) = (self.files.source.as_slice(), |pass: &str| {
            self.optimizer.recorder.pass_names().any(|name| name == pass)
        });
        let phase = hints.phase(self.process.host_kind(), source, ran);
        let records = self.optimizer.records(phase == Phase::ThinLto);
        let module =
            crate::format::Module { phase, pid: pid.into(), ..records.module(self.files.identity()) };
        Some((self.files.write_log(|out| records.write(out, &source.into(), &module))?, module))
    }

    /// Writes the log. `ir` is `None` if the host has freed the module. Where a back end may follow
    /// and there is a `reader` for it, returns what waits for that.
    pub fn finish(
        mut self,
        ir: Option<Module>,
        hints: Hints,
        reader: impl FnOnce() -> Option<BackendReader>,
    ) -> Option<CodeGeneration> {
        let process = self.process;
        self.heartbeat = None;
        // clang outlives a crash, which has left its log.
        if self.progress.as_ref().is_some_and(|file| file.stays) {
            return None;
        }
        self.write_snapshots();
        self.optimizer.finish(ir);
        let passes = || self.optimizer.recorder.pass_names();
        let storing_passes = process.host.map_or(&[][..], |host| host.storing_passes);
        let stores_ir = passes().any(|name| storing_passes.contains(&name));
        // The first step of `-save-temps` only stores the front end's IR, and is no module's optimizer.
        if !storing_passes.is_empty()
            && passes().all(|name| storing_passes.contains(&name) || name == "VerifierPass")
        {
            return if stores_ir { None } else { CodeGeneration::without_optimizer(process, reader) };
        }
        let ir = ir.filter(|_| process.runs_backend() && !stores_ir);
        if let Some((capture, ir)) = self.capture.as_ref().zip(ir) {
            capture.end_optimizer(ir);
        }
        let (path, module) = self.write_log(hints, std::process::id())?;
        ir.filter(|_| process.collects(Statistic::Backend) || process.collects(Statistic::Progress))?;

        // The log is whole for now. The back end, if one comes, marks it unfinished at its first pass.
        self.progress.iter_mut().for_each(ProgressFile::remove);
        self.optimizer.release();
        let Self { optimizer, files, progress, .. } = self;
        let optimized = Optimized { recorder: optimizer.recorder, source: files.source, path, module };
        Some(CodeGeneration::after(optimized, progress, process, reader()?))
    }
}
