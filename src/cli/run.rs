//! `passtat run`.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use passtat::format::{Collect, Role, RunFile, Statistic, names};

use super::input;
use super::output::{tell, warn};
use crate::model::read::recording::EARLIER_RUN;
use crate::record::base::Base;
use crate::record::before::Before;
use crate::record::commands::Commands;
use crate::record::output_dir::Claim;
use crate::record::recorder::{Recorder, Settings};
use crate::record::{child, now_ns, processes, run_file, store};
use crate::render::units::counted;
use crate::toolchain::compiler::Compiler;
use crate::toolchain::discover::Clues;

/// As a shell has them.
const NOT_FOUND: u8 = 127;
const NOT_EXECUTABLE: u8 = 126;

/// Record a build, then print where the time went
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat run -- make -j8 CC=clang
  passtat run -- cmake --build build --clean-first
  passtat run -- cargo build --release
  passtat run -o slow -- clang++ -O2 -c slow.cpp

The summary goes to stderr, and the exit status is the command's.")]
pub struct Arguments {
    /// Where the logs go [default: $PASSTAT_DIR, else passtat-out]
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// A compiler whose plugin is to be built before the build starts. Otherwise each is prepared on first use
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
    /// Add to the logs in DIR, which otherwise move to DIR/earlier-N
    #[arg(long)]
    append: bool,
    /// Make the recording of an incremental build whole, with the steps in DIR whose inputs and outputs are unchanged
    #[arg(long, value_name = "DIR", conflicts_with = "append")]
    base: Option<PathBuf>,
    /// Print warnings, and no summary
    #[arg(short, long)]
    quiet: bool,
    /// The build
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let directory = arguments.output.clone().unwrap_or_else(input::default_directory);
    let program = &arguments.command[0];
    if which::which(program).is_err() {
        let exists = program.as_encoded_bytes().contains(&b'/') && Path::new(program).exists();
        let reason = if exists { "not executable" } else { "not found" };
        tell(&format!("error: cannot run {}: {reason}", program.display()));
        return Ok(ExitCode::from(if exists { NOT_EXECUTABLE } else { NOT_FOUND }));
    }
    let chosen = arguments.cc.as_ref().map(Compiler::identify).transpose()?;
    let mut command = Command::new(program);
    command.args(&arguments.command[1..]);
    if is_being_recorded_into(&directory) {
        return Ok(become_the(command));
    }
    let claim = match Claim::take(&directory, arguments.append, EARLIER_RUN) {
        Ok(claim) => claim,
        Err(error) if arguments.output.is_some() => return Err(error),
        Err(error) => return Ok(go_on_unrecorded(command, &error)),
    };
    if let Some(aside) = &claim.moved_to {
        tell(&format!("moved the logs of an earlier run to {}", aside.display()));
    }
    let base = arguments.base.as_ref().and_then(|base| {
        let was_moved = claim
            .moved_to
            .as_ref()
            .filter(|_| fs::canonicalize(base).ok() == fs::canonicalize(&directory).ok());
        // The first job of a branch has no baseline yet.
        Base::open(was_moved.unwrap_or(base))
            .inspect_err(|error| warn(&format!("there is no base: {error:#}")))
            .ok()
    });
    // Here the user sees the progress, and not in the middle of the build's own output.
    let compiler = chosen.map(|chosen| chosen.path).or_else(|| Clues::of(&arguments.command).named_host());
    match Recording::start(&directory, arguments.append, compiler) {
        Ok(recording) => Ok(recording.run(command, base.as_ref(), arguments.quiet)),
        Err(error) => Ok(go_on_unrecorded(command, &error)),
    }
}

/// Whether this run is a part of a build that an outer one records, into the same place.
fn is_being_recorded_into(directory: &Path) -> bool {
    let real = |path: &Path| fs::canonicalize(path).ok();
    let outer = env::var_os(names::DIR).and_then(|outer| real(outer.as_ref()));
    let is_running = env::var_os(names::SOCKET).is_some_and(|socket| Path::new(&socket).exists());
    is_running && outer.is_some() && outer == real(directory)
}

fn go_on_unrecorded(command: Command, error: &anyhow::Error) -> ExitCode {
    warn(&format!("the build is not recorded: {error:#}"));
    become_the(command)
}

/// Returns only if the command can't be started.
fn become_the(mut command: Command) -> ExitCode {
    let error = command.exec();
    cannot_run(&command, &error)
}

fn cannot_run(command: &Command, error: &std::io::Error) -> ExitCode {
    tell(&format!("error: cannot run {}: {error}", command.get_program().display()));
    ExitCode::from(NOT_EXECUTABLE)
}

struct Recording<'a> {
    /// As the user knows it.
    directory: &'a Path,
    /// The build may change its directory, remove this one, and have the next log make it again.
    absolute: PathBuf,
    file: RunFile<'static>,
    recorder: Recorder,
}

impl<'a> Recording<'a> {
    fn start(directory: &'a Path, appends: bool, compiler: Option<PathBuf>) -> Result<Self> {
        let id = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        let recorder = Recorder::start(Settings {
            commands: Commands::create(&id).ok(),
            before: Before::of(&env::current_dir()?),
            compiler,
            wants_pass_names: false,
        })?;
        let mut file = RunFile::default();
        (file.source, file.run.id) =
            (env::current_dir()?.into_os_string().into_vec().into(), id.into_bytes().into());
        (file.run.start, file.run.appends) = (now_ns(), appends);
        file.run.processors = thread::available_parallelism().map_or(1, |count| count.get() as u64);
        file.run.memory_bytes = processes::physical_memory_bytes();
        let absolute = std::path::absolute(directory)?;
        store::run(&absolute, &file).with_context(|| format!("cannot write to {}", directory.display()))?;
        Ok(Self { directory, absolute, file, recorder })
    }

    fn run(mut self, mut command: Command, base: Option<&Base>, is_quiet: bool) -> ExitCode {
        let id = self.file.run.id.to_string();
        command.env(names::DIR, &self.absolute).env(names::RUN, &id).env(names::COLLECT, collect_setting());
        let started = std::time::Instant::now();
        let status = match self.recorder.run(&mut command) {
            Ok(status) => status,
            Err(error) => return cannot_run(&command, &error),
        };
        self.file.run.time_ns = Some(started.elapsed().as_nanos() as u64);
        self.file.run.status = Some(child::code_of(status).into());
        // The command's status is what counts, whatever happens from here on.
        let directory = self.directory;
        match self.conclude(status, base, is_quiet) {
            Ok(()) => summarize(directory, &id, is_quiet),
            Err(error) => warn(&format!("cannot write to {}: {error}", directory.display())),
        }
        child::exit_like(status)
    }

    fn conclude(mut self, status: ExitStatus, base: Option<&Base>, is_quiet: bool) -> Result<()> {
        let (observed, collect) = (self.recorder.finish()?, Collect::from_setting(&collect_setting()).0);
        Claim::prepare(&self.absolute)?;
        let carried = run_file::complete(
            &mut self.file,
            observed,
            &self.absolute,
            base,
            collect.iter().next().is_some(),
        )?;
        if base.is_some() && !is_quiet {
            tell(&format!("took {} from the base", counted(carried, "unchanged compile")));
        }
        if let Some(reason) = why_nothing(&self.file, collect, status).filter(|_| carried == 0) {
            warn(&format!("recorded 0 compiles{reason}"));
        }
        Ok(store::run(&self.absolute, &self.file)?)
    }
}

/// The user's, with the front end added to the default.
fn collect_setting() -> String {
    let theirs = env::var(names::COLLECT).unwrap_or_default();
    let only_adjusts =
        theirs.split(',').map(str::trim).all(|word| word.is_empty() || word.starts_with(['+', '-']));
    if only_adjusts { format!("+{},{theirs}", Statistic::Frontend.as_str()) } else { theirs }
}

/// `None` if a compile was recorded from the inside, or a gap says why none was.
fn why_nothing(file: &RunFile, collect: Collect, status: ExitStatus) -> Option<String> {
    if collect.iter().next().is_none() {
        return Some(format!(": {} asks for nothing", names::COLLECT));
    }
    let compiles = Vec::from_iter(file.steps.iter().filter(|step| step.role == Some(Role::Compile)));
    if file.run.logs != Some(0) || !file.gaps.is_empty() || compiles.iter().any(|step| step.process.is_some())
    {
        return None;
    }
    Some(match compiles.first() {
        Some(step) => format!(
            " from the inside: {} has no LLVM passes that a plugin could see, so only its steps are known. For passes, \
             build with clang, as in CC=clang",
            step.tool
        ),
        None if !status.success() => format!(": the command failed ({status}) before one began"),
        None if file.steps.iter().any(|step| matches!(step.role, Some(Role::Link | Role::Archive))) => {
            return None;
        }
        None => ": is the build up to date? Clean it first".to_owned(),
    })
}

/// In a process of its own, so that nothing in the logs or the outputs can cost the build its status.
fn summarize(directory: &Path, id: &str, is_quiet: bool) {
    let mut summary = Command::new("/proc/self/exe");
    summary
        .args(["summary", id])
        .args(is_quiet.then_some("--quiet"))
        .arg("--")
        .arg(directory)
        .stdin(Stdio::null());
    if !child::run_in_foreground(&mut summary, drop, |_| {}).is_ok_and(|status| status.success()) {
        warn("there is no summary, but the logs are there");
    }
}
