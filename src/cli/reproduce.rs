//! `passtat reproduce`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use passtat::format::Stage;
use passtat::format::names::capture;
use tempfile::TempDir;

use super::output::{tell, to_stdout};
use crate::analysis::time::totals::self_times;
use crate::launch::inject::Injection;
use crate::launch::llvm_tools::{self, LlvmTools};
use crate::launch::replay::{self, Saved};
use crate::launch::{cache, job, quoted};
use crate::logs::filter::{ActiveFilter, Filter, pass_is_called};
use crate::logs::recording::Recording;
use crate::logs::symbols;
use crate::logs::unfinished::{Fate, Unfinished};
use crate::render::units::time;
use crate::render::visible;

const IR_FILE: &str = "before.ll";
const SCRIPT: &str = "replay.sh";
/// A pipeline that cycles has no one long run, and is stopped after this many time limits.
const LIMITS_FOR_A_COMPILE: u64 = 30;

/// Save the IR before a slow pass, with the opt or llc command that replays it
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  passtat reproduce --pass InstCombine --function parse -o repro -- clang -O2 -c parse.c

The exit status is 0 if the slowness reproduced, and 1 if not.")]
pub struct Arguments {
    /// The pass, with or without its `Pass` suffix
    #[arg(long, value_name = "P")]
    pass: String,
    /// The function. Any name but its symbol takes a second compile
    #[arg(long, value_name = "F")]
    function: String,
    /// Where before.ll and replay.sh go
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How long one run of a pass may take, in the compile and in the replay
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = super::input::seconds)]
    time_limit: Duration,
    /// The compiler that the command uses [default: from the command, $CC or PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
    /// What compiles the file
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// The pass's run on the function, in the user's compile.
struct Original {
    saved: Saved,
    symbol: String,
    time_ns: u64,
    /// Set if the run didn't end.
    fate: Option<Fate>,
    _scratch: TempDir,
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let (ir, script) = (arguments.output.join(IR_FILE), arguments.output.join(SCRIPT));
    if ir.exists() || script.exists() {
        bail!("{} already holds a reproduction: choose another directory", arguments.output.display());
    }
    let mut injection = Injection::prepare(&arguments.command, arguments.cc.as_deref())?;
    let compiler = injection
        .compiler
        .clone()
        .with_context(|| injection.no_clang.clone().unwrap_or("name the compiler with --cc".into()))?;
    injection.ask_for_pass_names();
    let tools = LlvmTools::of(&compiler)?;
    let original = compile(arguments, &injection, &arguments.function, true)?;

    let words = original.saved.command(&tools, &arguments.command)?;
    let line = words.iter().map(quoted).chain([IR_FILE.to_owned()]).collect::<Vec<_>>().join(" ");
    let text = format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\nexec {line} \"$@\"\n");
    let saving = cache::install(text.as_bytes(), &script).and_then(|()| fs::copy(&original.saved.ir, &ir));
    saving.with_context(|| format!("cannot write to {}", arguments.output.display()))?;

    tell("replaying");
    let (has_reproduced, verdict) = replay(arguments, &tools, &words, &ir, &original)?;
    let run = match original.fate {
        None => format!("took {}", time(original.time_ns)),
        Some(Fate::Crashed) => "crashed".to_owned(),
        Some(_) => format!("had not ended after {}", time(original.time_ns)),
    };
    let summary =
        format!("In the compile, {} on {} {run}.", arguments.pass, symbols::demangled(&original.symbol));
    let files = format!("{} holds the IR from just before, and {} runs:", ir.display(), script.display());
    to_stdout(|out| {
        [&summary, &files, &format!("  {line}"), &verdict]
            .iter()
            .try_for_each(|text| writeln!(out, "{}", visible(text)))
    })?;
    Ok(super::verdict(has_reproduced))
}

/// A function that has the name, and how the pass fared on it.
#[derive(Default)]
struct Sighting {
    symbol: String,
    time_ns: u64,
    /// The id of its log, if the pass is the back end's.
    backend_id: Option<String>,
    fate: Option<Fate>,
}

/// The plugin knows symbols only, so a first compile may just serve to learn the function's.
fn compile(arguments: &Arguments, injection: &Injection, symbol: &str, may_repeat: bool) -> Result<Original> {
    let scratch = tempfile::tempdir()?;
    let (outcome, mut recording) = record(arguments, injection, symbol, scratch.path())?;
    let filter = Filter { pass: Some(arguments.pass.clone()), function: Some(symbol.to_owned()), file: None };
    let mut chosen = ActiveFilter::new(&filter);
    let slowest = sightings(&mut recording, &mut chosen, &arguments.pass, symbol)
        .into_iter()
        .max_by_key(|sighting| (sighting.fate.is_some(), sighting.time_ns))
        .unwrap_or(Sighting { symbol: symbol.to_owned(), ..Sighting::default() });
    let saved = match &slowest.backend_id {
        Some(id) => Saved::of_the_backend(scratch.path(), id),
        None => Saved::of_the_optimizer(scratch.path())?,
    };
    match (saved, recording.unfinished.first()) {
        (Some(saved), _) => Ok(Original {
            time_ns: saved.time_ns.unwrap_or(slowest.time_ns),
            saved,
            symbol: slowest.symbol,
            fate: slowest.fate,
            _scratch: scratch,
        }),
        _ if may_repeat && slowest.symbol != symbol => compile(arguments, injection, &slowest.symbol, false),
        (_, Some(compile)) => {
            bail!("the compile never got there. {}", crate::render::views::unfinished::sentence(compile))
        }
        _ if !outcome.status.success() => bail!("the command failed: {}", outcome.complaint()),
        _ if recording.modules == 0 => {
            bail!("the command compiled nothing: give the compiler's own command, or clean the build first")
        }
        _ => chosen
            .check()
            .and_then(|()| bail!("{} was not seen to run on {}", arguments.pass, arguments.function)),
    }
}

/// Runs the user's command until it ends or is overdue. The plugin saves the IR in `scratch`.
fn record(
    arguments: &Arguments,
    injection: &Injection,
    symbol: &str,
    scratch: &Path,
) -> Result<(job::Outcome, Recording)> {
    tell("compiling");
    let logs = [scratch.join("logs")];
    fs::create_dir(&logs[0])?;
    let mut command = injection.command(&arguments.command);
    llvm_tools::record(&mut command, "passes,functions,backend,progress", &logs[0]);
    command.env(capture::DIR, scratch).env(capture::PASS, &arguments.pass).env(capture::SYMBOL, symbol);
    let limit_ns = arguments.time_limit.as_nanos() as u64;
    let is_overdue = |compile: &Unfinished| {
        compile.pass_time_ns >= limit_ns || compile.time_ns / LIMITS_FOR_A_COMPILE >= limit_ns
    };
    let outcome = job::run(&mut command, |_| {
        Recording::find(&logs).is_ok_and(|now| now.unfinished.iter().any(is_overdue))
    })?;
    Ok((outcome, Recording::find(&logs)?))
}

fn sightings(
    recording: &mut Recording,
    chosen: &mut ActiveFilter,
    pass: &str,
    symbol: &str,
) -> Vec<Sighting> {
    let mut sightings = Vec::new();
    recording.read(&|| {}, |entry| {
        let log = entry.log;
        log.passes.iter().for_each(|pass| _ = chosen.passes.choose(pass.name.as_bytes()));
        for function in log.functions.iter().filter(|function| chosen.symbol(&function.function).is_some()) {
            let mut hotspots = log.hotspots.iter().filter(|hotspot| hotspot.function == function.function);
            let hotspot = hotspots.find(|hotspot| pass_is_called(&hotspot.name.to_string(), pass));
            let is_backend = hotspot.is_some_and(|hotspot| hotspot.stage == Stage::Backend);
            sightings.push(Sighting {
                symbol: function.function.to_string(),
                time_ns: hotspot.map_or(0, |hotspot| hotspot.time_ns),
                backend_id: is_backend.then(|| log.module.id.to_string()),
                fate: None,
            });
        }
    });
    for compile in &recording.unfinished {
        if compile.pass.as_ref().is_some_and(|running| pass_is_called(running, pass))
            && let Some(symbol) = compile.symbol.clone().filter(|found| symbols::is_called(found, symbol))
        {
            let backend_id =
                (compile.stage == Stage::Backend).then(|| String::from_utf8_lossy(&compile.id).into_owned());
            sightings.push(Sighting {
                symbol,
                time_ns: compile.pass_time_ns,
                backend_id,
                fate: Some(compile.fate),
            });
        }
    }
    sightings
}

fn replay(
    arguments: &Arguments,
    tools: &LlvmTools,
    words: &[OsString],
    ir: &Path,
    original: &Original,
) -> Result<(bool, String)> {
    let scratch = tempfile::tempdir()?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg(std::path::absolute(ir)?);
    let timers = scratch.path().join("timers");
    if original.saved.is_of_the_backend() {
        command.args(["-time-passes", "-info-output-file"]).arg(&timers);
    } else {
        llvm_tools::record(command.arg("-load-pass-plugin").arg(&tools.plugin), "passes", scratch.path());
    }
    let outcome = job::run(&mut command, |elapsed| elapsed > arguments.time_limit)?;
    let has_crashed = original.fate == Some(Fate::Crashed);
    if outcome.was_stopped {
        return Ok((
            true,
            format!(
                "It reproduced: the replay was stopped after {}.",
                time(outcome.wall_time.as_nanos() as u64)
            ),
        ));
    } else if !outcome.status.success() {
        let verdict = if has_crashed {
            "It reproduced: the replay crashed too"
        } else {
            "It did not reproduce: the replay failed"
        };
        return Ok((has_crashed, format!("{verdict} ({}).", outcome.complaint())));
    }
    let mut time_ns = replay::timed_by_llc(&fs::read_to_string(timers).unwrap_or_default(), &arguments.pass);
    // The original's time includes the analyses that the pass asked for.
    Recording::find(&[scratch.path().to_owned()])?.read(&|| {}, |entry| {
        let replayed = self_times(entry.log).filter(|(name, _)| !name.as_bytes().starts_with(b"Verifier"));
        time_ns += replayed.map(|(_, time_ns)| time_ns).sum::<u64>();
    });
    let has_reproduced = !has_crashed && time_ns >= original.time_ns / 3;
    Ok((
        has_reproduced,
        match has_reproduced {
            true => format!("It reproduced: the pass took {} in the replay.", time(time_ns)),
            false => format!(
                "It did not reproduce: the pass took {} in the replay. It may depend on parameters or options that the replay lacks.",
                time(time_ns)
            ),
        },
    ))
}
