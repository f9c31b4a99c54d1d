//! `passtat run`.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use anyhow::Result;
use passtat::format::hosts::HostKind;
use passtat::format::{Collect, Phase, names};
use rustc_hash::FxHashSet;

use super::output::{progress_bar, tell, terminal, warn};
use super::{input, report};
use crate::analysis::time::rankings::Rankings;
use crate::analysis::time::totals::Times;
use crate::launch::inject::Injection;
use crate::launch::output_dir::Claim;
use crate::launch::{child, quoted};
use crate::logs::filter::Filter;
use crate::logs::recording::{EARLIER_RUN, Recording};
use crate::logs::unfinished::Fate;
use crate::render::units::counted;
use crate::render::views::report::{Report, Section};
use crate::render::{self, Format};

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
    /// The compiler that the build uses [default: from the command, a CMake cache, $CC or PATH]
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

    let run = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
    let mut command = injection.command(&arguments.command);
    command.env(names::DIR, std::path::absolute(&directory)?).env(names::RUN, &run);
    let status = match child::run_in_foreground(&mut command) {
        Ok(status) => status,
        Err(error) => {
            tell(&format!("error: cannot run {}: {error}", program.display()));
            return Ok(ExitCode::from(NOT_EXECUTABLE));
        }
    };
    // The command's status is what counts, whatever happens to the summary.
    if let Err(error) = summarize(&directory, &run, &injection, status, arguments.quiet) {
        warn(&format!("{error:#}"));
    }
    drop((injection, claim));
    Ok(child::exit_like(status))
}

fn summarize(
    directory: &Path,
    run: &str,
    injection: &Injection,
    status: ExitStatus,
    is_quiet: bool,
) -> Result<()> {
    let mut recording = Recording::find(&[directory.to_owned()])?;
    if !status.success() && recording.unfinished.iter().any(|compile| compile.fate == Fate::Running) {
        // A compiler that was killed along with the command takes a moment to die.
        std::thread::sleep(Duration::from_millis(300));
        recording = Recording::find(&[directory.to_owned()])?;
    }
    let mut times = Times::new(&Filter::default(), false);
    let (mut compiles, mut links, mut others) = (FxHashSet::default(), 0usize, 0usize);
    let mut awaits_a_link = false;
    let bar = progress_bar(recording.files(), "reading logs");
    recording.read(&|| bar.inc(1), |entry| {
        times.add(entry);
        let module = &entry.log.module;
        awaits_a_link |= module.phase == Phase::Prelink && module.host_kind() == Some(HostKind::Driver);
        match module.phase {
            _ if module.run.as_ref().is_none_or(|own| *own != run) => others += 1,
            Phase::ThinLto | Phase::Lto => links += 1,
            // rustc makes many modules of a crate.
            _ => drop(compiles.insert((module.pid, module.process.as_ref().map(ToString::to_string)))),
        }
    });
    drop(bar);
    let compiles = compiles.len();
    times.finish();
    if !is_quiet && compiles + links + recording.unfinished.len() > 0 {
        let rankings = Rankings::of(&mut times);
        let report = Report { recording: &recording, times: &times, rankings: &rankings };
        let document = report.document(&Section::ALL, report::screenful);
        let mut text = vec![b'\n'];
        render::write(&document, Format::Text(terminal(io::stderr())), &mut text)?;
        text.push(b'\n');
        io::Write::write_all(&mut io::stderr(), &text)?;
    }

    recording.warnings.iter().chain(&injection.notes()).for_each(|warning| warn(warning));
    if others > 0 {
        warn(&format!(
            "{} also holds {} from before this run, which reports add in",
            directory.display(),
            counted(others, "log")
        ));
    }
    if awaits_a_link && links == 0 {
        let cure = injection.no_lld.as_deref().unwrap_or("it is recorded when clang links with -fuse-ld=lld");
        warn(&format!("the build uses -flto, and no link-time optimization was recorded: {cure}"));
    }
    if compiles + links + recording.unfinished.len() == 0 {
        warn(&format!("recorded 0 compiles: {}", why_nothing(injection, status)));
        return Ok(());
    }
    if let Some(reason) = injection.no_clang.as_ref().filter(|_| injection.names_a_c_compiler) {
        warn(&format!("C and C++ were not recorded: {reason}"));
    }
    if !status.success() {
        warn(&format!("the command failed ({status}), so the recording may be partial"));
    }
    if !is_quiet {
        let links =
            if links > 0 { format!(" and {} at link time", counted(links, "module")) } else { String::new() };
        let compiles = counted(compiles, "compile");
        tell(&format!(
            "recorded {compiles}{links}; what was up to date is not among them. For more: passtat report {}",
            quoted(directory)
        ));
    }
    Ok(())
}

fn why_nothing(injection: &Injection, status: ExitStatus) -> String {
    let collect = Collect::from_setting(&std::env::var(names::COLLECT).unwrap_or_default()).0;
    match (&injection.no_clang, &injection.guessed) {
        _ if collect.iter().next().is_none() => format!("{} asks for nothing", names::COLLECT),
        (Some(reason), _) => reason.clone(),
        _ if !status.success() => format!("the command failed ({status}) before one finished"),
        (_, Some(clang)) => format!(
            "is the build up to date (clean it first), or does it use gcc (try CC={})? For another clang, give --cc",
            clang.display()
        ),
        _ => "is the build up to date (clean it first), answered from a cache, only a check, or made with \
 another compiler (name a clang with --cc)?"
            .to_owned(),
    }
}
