//! The one object that stands for the compiler, from when the plugin loads.

use std::env;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::SystemTime;

use once_cell::sync::Lazy;

use super::output::OutputDirectory;
use super::settings::Settings;
use crate::format::hosts::{Host, HostKind};
use crate::format::{Module, Statistic};
use crate::plugin::llvm::version::LLVM_VERSION;
use crate::plugin::sys::process_clock::ProcessClock;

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
    token: String,
    crate_name: Option<String>,
    output_file: Option<Vec<u8>>,
    clock: ProcessClock,
}

impl Process {
    fn start() -> Self {
        let clock = ProcessClock::start();
        let path = env::current_exe().unwrap_or_default();
        let program = path.file_name().unwrap_or("unknown".as_ref()).to_string_lossy().into_owned();
        let exact = Host::of_program(&program);
        let host = exact.or_else(|| Host::resembling(&program));
        let settings = Settings::read();
        Self {
            output: OutputDirectory::new(settings.output_dir.clone()),
            settings,
            host,
            is_the_host_itself: exact.is_some(),
            program,
            token: format!("{:016x}", random()),
            crate_name: host.filter(|host| host.kind == HostKind::Rust).and_then(|_| crate_name()),
            output_file: host.filter(|host| host.kind == HostKind::Driver).and_then(|_| output_file()),
            clock,
        }
    }

    pub fn collects(&self, statistic: Statistic) -> bool {
        self.settings.collect.has(statistic)
    }

    pub(super) fn host_kind(&self) -> Option<HostKind> {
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
            host: self.host.map_or(&*self.program, |host| host.name).into(),
            pid: std::process::id().into(),
            process: Some(self.token.as_str().into()),
            run: self.settings.run.as_deref().map(Into::into),
            crate_name: self.crate_name.as_deref().map(Into::into),
            output: self.output_file.as_deref().map(Into::into),
            process_time_ns: self.clock.wall_time().map(|time| time.as_nanos() as u64),
            process_cpu_time_ns: Some(self.clock.processor_time().as_nanos() as u64),
            ..module
        }
    }
}

/// The value of the last `-o`, or of clang-cl's `/Fo`.
fn output_file() -> Option<Vec<u8>> {
    let words: Vec<Vec<u8>> = env::args_os().map(OsStringExt::into_vec).collect();
    let separate = words.windows(2).rfind(|pair| pair[0] == b"-o").map(|pair| &pair[1][..]);
    let joined =
        || words.iter().rev().find_map(|word| word.strip_prefix(b"/Fo").or(word.strip_prefix(b"-Fo")));
    separate.or_else(joined).map(<[u8]>::to_vec)
}

/// rustc's `--crate-name`, else what it derives from the source's name.
fn crate_name() -> Option<String> {
    let words: Vec<String> = env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let separate = words.windows(2).find(|pair| pair[0] == "--crate-name").map(|pair| pair[1].as_str());
    let joined = || words.iter().find_map(|word| word.strip_prefix("--crate-name="));
    let source = || words.iter().find_map(|word| word.strip_suffix(".rs")?.rsplit('/').next());
    separate.or_else(joined).or_else(source).map(|name| name.replace('-', "_"))
}

/// `std` seeds each thread's hash keys from the system, which spares us a dependency.
pub(super) fn random() -> u64 {
    RandomState::new().hash_one((std::process::id(), SystemTime::now()))
}
