//! One module's trip through a pipeline, from its first pass to its log.

use std::os::unix::ffi::OsStrExt;

use super::ffi::{Clock, HostIr, LLVM_VERSION, OPCODE_NAMES};
use super::output::Output;
use super::phase::Hints;
use super::process;
use super::recorder::{Recorder, Unit};
use super::settings::SETTINGS;
use super::snapshot::Snapshots;
use crate::format::{Log, Phase};

/// All that clang runs when it only stores the front end's IR, as the first step of `-save-temps`.
const STORING_PASSES: [&str; 3] = ["BitcodeWriterPass", "PrintModulePass", "VerifierPass"];

pub struct Pipeline {
    pub recorder: Recorder<HostIr, Clock>,
    id: String,
    source: Vec<u8>,
    start: u64,
    output: Output,
    snapshots: Snapshots,
}

impl Pipeline {
    pub fn start(ir: HostIr) -> Self {
        let start = process::nanoseconds_since_1970();
        let mut source = ir.source();
        if source.is_empty() {
            source = b"(unnamed)".to_vec();
        }
        Self {
            id: format!("{:016x}{:016x}", process::random(), process::random()),
            output: Output::new(&source),
            source,
            start,
            snapshots: Snapshots::default(),
            recorder: Recorder::start(ir, Clock::start(), SETTINGS.collect),
        }
    }

    pub fn snapshot(&mut self, instance: usize, label: &[u8], unit: Unit) {
        self.snapshots.take(instance, label, unit, self.recorder.ir());
        if unit == Unit::Module {
            self.snapshots.write(&self.source, &OPCODE_NAMES, &self.output);
        }
    }

    pub fn finish(mut self, hints: Hints) {
        self.snapshots.write(&self.source, &OPCODE_NAMES, &self.output);
        self.recorder.finish();
        let host = process::HOST.as_str();
        if host == "clang" && self.recorder.pass_names().all(|name| STORING_PASSES.contains(&name)) {
            return;
        }
        let phase =
            hints.phase(host, &self.source, |pass| self.recorder.pass_names().any(|name| name == pass));
        let mut text = Vec::new();
        self.log(phase).write(&mut text);
        self.output.write_log(&text);
    }

    fn log(&self, phase: Phase) -> Log<'_> {
        let mut log = self.recorder.records(&OPCODE_NAMES, phase == Phase::ThinLto);
        log.source = self.source.as_slice().into();
        let module = &mut log.module;
        module.id = self.id.as_str().into();
        module.directory = SETTINGS.working_dir.as_os_str().as_bytes().into();
        module.llvm = LLVM_VERSION.as_str().into();
        module.host = process::HOST.as_str().into();
        module.phase = phase;
        module.collect = SETTINGS.collect;
        module.pid = std::process::id().into();
        module.start = self.start;
        module.process = Some(process::TOKEN.as_str().into());
        module.run = SETTINGS.run.as_deref().map(Into::into);
        module.crate_name = process::CRATE.as_deref().map(Into::into);
        module.process_time_ns = process::age().map(|age| age.as_nanos() as u64);
        log
    }
}
