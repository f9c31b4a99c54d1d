//! The one object that stands for the compiler, from when the plugin loads.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use super::output::OutputDirectory;
use super::settings::Settings;
use crate::format::command_line::{CommandLine, Program};
use crate::format::hosts::{Host, HostKind};
use crate::format::{Module, Statistic, StepFile};
use crate::plugin::llvm::version::LLVM_VERSION;
use crate::plugin::sys::process_clock::ProcessClock;
use crate::plugin::sys::{libraries, usage};

pub static PROCESS: Lazy<Process> = Lazy::new(Process::start);

pub struct Process {
    pub settings: Settings,
    /// `None` for a program with no row, which gets no timers.
    pub host: Option<&'static Host>,
    /// Whether it has the host's very name, and so is likely to keep its module until the end.
    pub(super) is_the_host_itself: bool,
    pub(super) output: OutputDirectory,
    program: String,
    /// Process ids get reused.
    pub(super) token: String,
    pub(super) command_line: CommandLine,
    pub(super) crate_name: Option<Vec<u8>>,
    pub(super) output_file: Option<Vec<u8>>,
    /// A driver may leave all of its sources to processes of their own.
    pub(super) has_seen_a_source: AtomicBool,
    pub(super) clock: ProcessClock,
    /// A wrapper's, from before the `exec`.
    pub(super) earlier_time_of_children: Duration,
    /// What clang's front end has left for the step's file.
    pub(super) front_end: Mutex<StepFile<'static>>,
}

impl Process {
    fn start() -> Self {
        let clock = ProcessClock::start();
        let path = env::current_exe().unwrap_or_default();
        let program = path.file_name().unwrap_or("unknown".as_ref()).to_string_lossy().into_owned();
        let exact = Host::of_program(&program);
        let host = exact.or_else(|| Host::resembling(&program));
        let settings = Settings::read();
        let command_line = CommandLine::of_program(
            host.map_or(Program::Tool, |host| Program::named(host.name.as_bytes())),
            env::args_os().map(std::ffi::OsString::into_encoded_bytes).collect(),
        );
        usage::note_inherited_peak();
        Self {
            output: OutputDirectory::new(settings.output_dir.clone()),
            settings,
            host,
            is_the_host_itself: exact.is_some(),
            program,
            token: libraries::token_from_the_stub().unwrap_or_else(|| format!("{:016x}", random())),
            crate_name: command_line.crate_name(),
            output_file: command_line.output(),
            has_seen_a_source: AtomicBool::new(false),
            command_line,
            earlier_time_of_children: usage::time_of_children(),
            front_end: Mutex::default(),
            clock,
        }
    }

    pub(super) fn name(&self) -> &str {
        self.host.map_or(&self.program, |host| host.name)
    }

    pub fn collects(&self, statistic: Statistic) -> bool {
        self.settings.collect.has(statistic)
    }

    pub fn host_kind(&self) -> Option<HostKind> {
        self.host.map(|host| host.kind)
    }

    pub fn shows_progress(&self) -> bool {
        self.collects(Statistic::Progress) && self.host.is_some()
    }

    pub fn runs_backend(&self) -> bool {
        self.host.is_some_and(|host| host.runs_backend)
    }

    /// Gives a log's first line what all of the process's logs share, and its times so far.
    pub(super) fn stamp<'a>(&'a self, module: Module<'a>) -> Module<'a> {
        Module {
            directory: self.settings.working_dir.as_os_str().as_bytes().into(),
            llvm: LLVM_VERSION.as_str().into(),
            host: self.name().into(),
            pid: std::process::id().into(),
            process: Some(self.token.as_str().into()),
            run: self.settings.run.as_deref().map(Into::into),
            crate_name: self.crate_name.as_deref().map(Into::into),
            output: self
                .output_file
                .as_deref()
                .filter(|_| matches!(self.host_kind(), Some(HostKind::Driver | HostKind::Fortran)))
                .map(Into::into),
            pipeline: self.collects(Statistic::Pipeline).then(|| self.command_line.pipeline().into()),
            process_time_ns: self.clock.wall_time().map(|time| time.as_nanos() as u64),
            process_cpu_time_ns: Some(self.clock.processor_time().as_nanos() as u64),
            ..module
        }
    }
}

/// `std` seeds each thread's hash keys from the system, which spares us a dependency.
pub(super) fn random() -> u64 {
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}
