//! One module's trip through a pipeline, from its first pass to its log.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Instant;

use super::backend::{Activity, Samples};
use super::capture::Capture;
use super::ffi::{AlarmClock, Clock, HostIr, LLVM_VERSION, Lookout, OPCODE_NAMES, sha256};
use super::monitor::{Monitor, Subject};
use super::output::Output;
use super::phase::Hints;
use super::progress::ProgressFile;
use super::recorder::{Handle, Recorder, Unit};
use super::settings::SETTINGS;
use super::snapshot::Snapshots;
use super::{fingerprint, process};
use crate::format::{Log, Module, Phase, Statistic};

/// The passes with which clang stores IR. No back end follows them.
const STORING_PASSES: [&str; 3] = ["BitcodeWriterPass", "ThinLTOBitcodeWriterPass", "PrintModulePass"];

pub struct Pipeline {
    pub recorder: Recorder<HostIr, Clock>,
    capture: Option<Capture>,
    monitor: Monitor,
    id: String,
    source: Vec<u8>,
    start: u64,
    phase: Phase,
    output: Output,
    /// The log, once it is written.
    path: Option<PathBuf>,
    snapshots: Snapshots,
    /// The log's first line.
    module: Module<'static>,
}

impl Pipeline {
    pub fn start(ir: HostIr) -> Self {
        let start = process::nanoseconds_since_1970();
        let mut source = ir.source();
        if source.is_empty() {
            source = b"(unnamed)".to_vec();
        }
        let id = format!("{:016x}{:016x}", process::random(), process::random());
        let output = Output::new(&source);
        let shows_progress = SETTINGS.collect.has(Statistic::Progress) && process::is_known_host();
        let progress =
            shows_progress.then(|| ProgressFile::new(output.path(&format!("{id}.progress")), &source));
        let monitor = Monitor::start(progress.flatten());
        let mut recorder = Recorder::start(ir, Clock::start(), SETTINGS.collect);
        if SETTINGS.capture.is_some() {
            recorder.close_lane_for_good();
        }
        Self {
            capture: SETTINGS.capture.as_ref().map(|wanted| Capture::new(wanted, &id)),
            monitor,
            id,
            source,
            start,
            phase: Phase::Compile,
            output,
            path: None,
            snapshots: Snapshots::default(),
            module: Module::default(),
            recorder,
        }
    }

    #[inline]
    pub fn begin_pass(&mut self, name: &'static [u8], unit: Unit) {
        if let Some(capture) = &mut self.capture {
            capture.begin_pass(name, unit, self.recorder.depth(), self.recorder.ir());
        }
        self.recorder.begin_pass(name, unit);
    }

    #[inline]
    pub fn end_pass(&mut self, scc: impl FnOnce() -> Option<Handle>, reports_change: bool) {
        self.recorder.end_pass(scc, reports_change);
        if let Some(capture) = &mut self.capture {
            capture.end_pass(self.recorder.depth());
        }
    }

    pub fn snapshot(&mut self, instance: usize, label: &[u8], unit: Unit) {
        self.snapshots.take(instance, label, unit, self.recorder.ir());
        if unit == Unit::Module {
            self.snapshots.write(&self.source, &OPCODE_NAMES, &self.output);
        }
    }

    /// Writes the log, and says whether a back end may follow that is worth waiting for.
    pub fn end_optimizer(&mut self, hints: Hints) -> bool {
        self.snapshots.write(&self.source, &OPCODE_NAMES, &self.output);
        // Any other host may have destroyed a module with no function left to tell us.
        let has_module = self.recorder.finish(process::is_known_host());
        let host = process::HOST.as_str();
        let ran = |pass: &str| self.recorder.pass_names().any(|name| name == pass);
        // The first step of `-save-temps` only stores the front end's IR.
        if host == "clang"
            && self.recorder.pass_names().all(|name| STORING_PASSES.contains(&name) || name == "VerifierPass")
        {
            return false;
        }
        let may_have_backend = process::is_known_host()
            && host != "opt"
            && !(host == "clang" && STORING_PASSES.into_iter().any(ran));
        self.phase = hints.phase(host, &self.source, ran);
        if let Some(capture) = self.capture.as_ref().filter(|_| may_have_backend) {
            capture.end_optimizer(self.recorder.ir());
        }
        let wants_fingerprints = has_module && SETTINGS.collect.has(Statistic::Fingerprints);
        let text = wants_fingerprints.then(|| self.recorder.ir().bare_text()).flatten();
        let fingerprints = text.map(|text| fingerprint::fingerprints(&text, sha256)).unwrap_or_default();
        let records = self.recorder.records(&OPCODE_NAMES, self.phase == Phase::ThinLto, fingerprints);
        self.module = self.identified(&records.module());
        self.path =
            self.output.write_log(|out| records.write(out, &self.source.as_slice().into(), &self.module));
        let watches_backend =
            SETTINGS.collect.has(Statistic::Backend) || SETTINGS.collect.has(Statistic::Progress);
        may_have_backend && watches_backend && self.path.is_some()
    }

    pub fn await_backend(&mut self, lookout: Lookout) {
        self.recorder.release();
        let samples = Samples::new(self.module.instructions_after as usize);
        self.monitor.await_backend(lookout, samples, SETTINGS.collect.has(Statistic::Backend));
    }

    /// Adds the back end to the log if it has ended, and says whether it has.
    pub fn backend_yielded(&mut self, is_ours: impl Fn(&Lookout) -> bool) -> bool {
        let ended = Instant::now();
        let Some(backend) = &mut self.monitor.backend else { return true };
        if !is_ours(&backend.lookout) || backend.lookout.look().0 != Activity::Emission {
            return false;
        }
        self.monitor.stop();
        if let (Some(backend), Some(path), true) =
            (&self.monitor.backend, &self.path, SETTINGS.collect.has(Statistic::Backend))
        {
            let mut log =
                Log { source: self.source.as_slice().into(), module: self.module.clone(), ..Log::default() };
            log.module.process_time_ns = process::age().map(|age| age.as_nanos() as u64);
            let function_of =
                |id| SETTINGS.collect.has(Statistic::Functions).then(|| self.recorder.name_and_size(id));
            let functions =
                backend.samples.add_to(&mut log, ended, |pass| backend.lookout.name(pass), function_of);
            self.output.amend_log(path, &log, |index, function| {
                (function.samples, function.backend_time_ns) =
                    functions.get(&(index as u32)).copied().unzip();
                function.samples.is_some()
            });
        }
        self.monitor.remove_progress();
        true
    }

    /// This and `crashed` run in signal handlers.
    pub fn tick(&mut self, clock: AlarmClock) {
        self.monitor.tick(&Subject { id: &self.id, source: &self.source, recorder: &self.recorder }, clock);
    }

    pub fn crashed(&mut self) {
        self.monitor.crashed(&Subject { id: &self.id, source: &self.source, recorder: &self.recorder });
    }

    fn identified(&self, figures: &Module) -> Module<'static> {
        Module {
            id: self.id.clone().into_bytes().into(),
            directory: SETTINGS.working_dir.as_os_str().as_bytes().into(),
            llvm: LLVM_VERSION.as_str().into(),
            host: process::HOST.as_str().into(),
            phase: self.phase,
            collect: SETTINGS.collect,
            pid: std::process::id().into(),
            start: self.start,
            process: Some(process::TOKEN.as_str().into()),
            run: SETTINGS.run.as_deref().map(Into::into),
            crate_name: process::CRATE.as_deref().map(Into::into),
            instructions_before: figures.instructions_before,
            instructions_after: figures.instructions_after,
            imported_before: figures.imported_before,
            imported_after: figures.imported_after,
            overhead_ns: figures.overhead_ns,
            time_ns: figures.time_ns,
            process_time_ns: process::age().map(|age| age.as_nanos() as u64),
            ..Module::default()
        }
    }
}
