//! `passtat run`.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::time::{Instant, SystemTime};
use std::{env, fs, thread};

use anyhow::{Context, Result};
use passtat::format::{Collect, GapCause, RunFile, Statistic, names};

use super::input;
use super::output::{tell, warn};
use crate::launch::gaps::Omission;
use crate::launch::inject::Injection;
use crate::launch::output_dir::Claim;
use crate::launch::run_file::{self, Inventory};
use crate::launch::watch::Watcher;
use crate::launch::{child, processes};
use crate::logs::recording::EARLIER_RUN;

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
        tell(&format!(
            "error: cannot run {}: {}",
            program.display(),
            if exists { "not executable" } else { "not found" }
        ));
        return Ok(ExitCode::from(if exists { NOT_EXECUTABLE } else { NOT_FOUND }));
    }
    let injection = Injection::prepare(&arguments.command, arguments.cc.as_deref())?;
    let claim = Claim::take(&directory, arguments.append, EARLIER_RUN)?;
    if let Some(aside) = &claim.moved_to {
        tell(&format!("moved the logs of an earlier run to {}", aside.display()));
    }

    let id = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
    let mut file = RunFile::default();
    (file.source, file.run.id) = (env::current_dir()?.into_os_string().into_vec().into(), id.as_str().into());
    file.run.start = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as u64);
    file.run.appends = arguments.append;
    file.run.processors = thread::available_parallelism().map_or(1, |count| count.get() as u64);
    // The build may remove the directory, and the next log make it again.
    let directory_now = std::path::absolute(&directory)?;
    run_file::store(&directory_now, &file)
        .with_context(|| format!("cannot write to {}", directory.display()))?;

    // By the file system's own clock, which is coarser than ours.
    let since = fs::metadata(directory_now.join(format!("{id}.run")))?.modified()?;

    let mut command = injection.command(&arguments.command);
    command.env(names::DIR, &directory_now).env(names::RUN, &id).env(names::COLLECT, collect_setting());
    let started = Instant::now();
    let (mut watcher, earlier) = (None, processes::all());
    let watch = |pid| watcher = Watcher::start(pid, earlier, file.run.processors as usize);
    let (status, processor_time) = match child::run_in_foreground(&mut command, watch) {
        Ok(end) => end,
        Err(error) => {
            tell(&format!("error: cannot run {}: {error}", program.display()));
            return Ok(ExitCode::from(NOT_EXECUTABLE));
        }
    };
    file.run.time_ns = Some(started.elapsed().as_nanos() as u64);
    file.run.cpu_time_ns = Some(processor_time.as_nanos() as u64);
    file.run.status = Some(child::code_of(status).into());
    file.steps = watcher.map(Watcher::finish).unwrap_or_default();
    // The command's status is what counts, whatever happens from here on.
    match conclude(&directory_now, file, &injection, status) {
        Ok(()) => summarize(&directory, &id, since, arguments),
        Err(error) => warn(&format!("cannot write to {}: {error}", directory.display())),
    }
    drop((injection, claim));
    Ok(child::exit_like(status))
}

/// The user's, with the front end added to the default.
fn collect_setting() -> String {
    let theirs = env::var(names::COLLECT).unwrap_or_default();
    let only_adjusts =
        theirs.split(',').map(str::trim).all(|word| word.is_empty() || word.starts_with(['+', '-']));
    if only_adjusts { format!("+frontend,{theirs}") } else { theirs }
}

fn conclude(
    directory: &Path,
    file: RunFile,
    injection: &Injection,
    status: ExitStatus,
) -> std::io::Result<()> {
    std::fs::create_dir_all(directory)?;
    let inventory = Inventory::take(directory, &file.run.id.to_string())?;
    let mut omissions = injection.omissions();
    let has_a_link_cache = omissions.iter().any(|omission| omission.cause == GapCause::ThinLtoCache);
    if inventory.awaits_a_link && !inventory.has_a_link && !has_a_link_cache {
        let text = "the build uses -flto, and no link-time optimization was recorded";
        let reason = match inventory.distributes_thin_lto {
            true => "up to LLVM 22, clang gives no plugin to the back ends of distributed ThinLTO".to_owned(),
            false => injection.linker_problem(),
        };
        omissions.insert(Omission::unrecorded(format!("{text}: {reason}")));
    }
    let no_clang = injection
        .no_clang
        .as_ref()
        .filter(|reason| !omissions.iter().any(|known| known.text.contains(*reason)));
    omissions.extend(
        no_clang.map(|reason| {
            Omission::unrecorded(format!("the passes of C and C++ were not recorded: {reason}"))
        }),
    );
    let mut file = RunFile::clone(&file);
    file.steps.retain(|step| !inventory.has_its_own_file(step));
    if omissions.is_empty()
        && status.success()
        && Collect::from_setting(&collect_setting()).0.has(Statistic::Frontend)
    {
        omissions.extend(
            file.steps
                .iter()
                .filter(|step| !inventory.unfinished.contains(&step.pid))
                .filter_map(Omission::of_missed_host),
        );
    }
    (file.run.logs, file.run.fresh_cargo) = (Some(inventory.logs), injection.had_fresh_cargo());
    (file.gaps, file.listings) = (omissions.iter().map(Omission::record).collect(), inventory.listings());
    if inventory.logs == 0 && !inventory.has_steps() && inventory.unfinished.is_empty() {
        warn(&match file.steps.iter().find(|step| step.input.is_some() && step.output.is_some()) {
            Some(step) if step.tool == "rustc" && file.gaps.is_empty() => {
                "recorded 0 compiles from the inside: rustc gets the plugin only from cargo, or as the command itself".to_owned()
            }
            Some(step) => format!(
                "recorded 0 compiles from the inside: {} ran with no plugin, so only the time and memory of its steps are known",
                step.tool
            ),
            None => format!("recorded 0 compiles{}", why_nothing(!file.gaps.is_empty(), status)),
        });
    }
    run_file::store(directory, &file)
}

fn why_nothing(has_other_reason: bool, status: ExitStatus) -> String {
    let collect = Collect::from_setting(&env::var(names::COLLECT).unwrap_or_default()).0;
    if collect.iter().next().is_none() {
        format!(": {} asks for nothing", names::COLLECT)
    } else if has_other_reason {
        String::new()
    } else if !status.success() {
        format!(": the command failed ({status}) before one finished")
    } else {
        ": is the build up to date (clean it first), or made with gcc (try CC=clang)?".to_owned()
    }
}

/// In a process of its own, so that nothing in the logs or the outputs can cost the build its status.
fn summarize(directory: &Path, id: &str, since: SystemTime, arguments: &Arguments) {
    let mut summary = Command::new("/proc/self/exe");
    summary
        .args(["summary", id])
        .arg(since.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos().to_string())
        .args(arguments.quiet.then_some("--quiet"))
        .arg("--")
        .arg(directory)
        .args(arguments.command.windows(2).filter(|pair| pair[0] == "-o").map(|pair| &pair[1]))
        .stdin(Stdio::null());
    if !child::run_in_foreground(&mut summary, drop).is_ok_and(|(status, _)| status.success()) {
        warn("there is no summary, but the logs are there");
    }
}
