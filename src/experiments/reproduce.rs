//! Saves the IR from before a pass's run on a function, and runs the pass on it again.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use passtat::format::Stage;
use passtat::format::names::capture;
use tempfile::TempDir;

use crate::analysis::time::reproduction::{ReplayEnd, Reproduction};
use crate::analysis::time::{Time, self_times};
use crate::launch::inject::Injection;
use crate::launch::llvm_tools::{self, LlvmTools};
use crate::launch::replay::{self, Saved};
use crate::launch::{cache, job, quoted};
use crate::logs::filter::{ActiveFilter, Filter, pass_is_called};
use crate::logs::recording::Recording;
use crate::logs::symbols;
use crate::logs::unfinished::{Fate, Unfinished};

const IR_FILE: &str = "before.ll";
const SCRIPT: &str = "replay.sh";
/// A pipeline that cycles has no one long run, and is stopped after this many time limits.
const LIMITS_FOR_A_COMPILE: u64 = 30;

pub struct ReproduceSettings<'a> {
    pub pass: &'a str,
    pub function: &'a str,
    pub output: &'a Path,
    /// For one run of a pass, in the compile and in the replay.
    pub time_limit: Duration,
    pub cc: Option<&'a OsStr>,
    pub command: &'a [OsString],
}

pub enum ReproduceEvent {
    Compiling,
    Replaying,
}

pub enum Attempt {
    Replayed(Reproduction),
    /// The compile died or was stopped before the pass ran on the function.
    NotReached(Unfinished),
}

enum CompileEnd {
    Saved(CapturedRun),
    NotReached(Unfinished),
}

/// The pass's run on the function, in the user's compile.
struct CapturedRun {
    saved: Saved,
    symbol: String,
    time_ns: u64,
    /// Set if the run didn't end.
    fate: Option<Fate>,
    _scratch: TempDir,
}

pub fn run(settings: &ReproduceSettings, report: &dyn Fn(ReproduceEvent)) -> Result<Attempt> {
    let (ir, script) = (settings.output.join(IR_FILE), settings.output.join(SCRIPT));
    if ir.exists() || script.exists() {
        bail!("{} already holds a reproduction: choose another directory", settings.output.display());
    }
    let mut injection = Injection::prepare(settings.command, settings.cc)?;
    let compiler = injection.compiler()?;
    injection.ask_for_pass_names(&compiler);
    let tools = LlvmTools::of(&compiler)?;
    let original = match compile(settings, &injection, settings.function, true, report)? {
        CompileEnd::Saved(original) => original,
        CompileEnd::NotReached(compile) => return Ok(Attempt::NotReached(compile)),
    };

    let words = original.saved.command(&tools, settings.command)?;
    let line = words.iter().map(quoted).chain([IR_FILE.to_owned()]).collect::<Vec<_>>().join(" ");
    let text = format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\nexec {line} \"$@\"\n");
    let saving = cache::install(text.as_bytes(), &script).and_then(|()| fs::copy(&original.saved.ir, &ir));
    saving.with_context(|| format!("cannot write to {}", settings.output.display()))?;

    report(ReproduceEvent::Replaying);
    let replay = replay(settings, &tools, &words, &ir, &original.saved)?;
    let CapturedRun { symbol, time_ns, fate, .. } = original;
    let pass = settings.pass.to_owned();
    Ok(Attempt::Replayed(Reproduction {
        pass,
        symbol,
        time_ns,
        fate,
        ir,
        script,
        command_line: line,
        replay,
    }))
}

/// A function that has the name, and how the pass fared on it.
#[derive(Default)]
struct Candidate {
    symbol: String,
    time_ns: u64,
    /// The id of its log, if the pass is the back end's.
    backend_id: Option<String>,
    fate: Option<Fate>,
}

/// The plugin knows symbols only, so a first compile may just serve to learn the function's.
fn compile(
    settings: &ReproduceSettings,
    injection: &Injection,
    symbol: &str,
    may_repeat: bool,
    report: &dyn Fn(ReproduceEvent),
) -> Result<CompileEnd> {
    report(ReproduceEvent::Compiling);
    let scratch = tempfile::tempdir()?;
    let (outcome, mut recording) = record(settings, injection, symbol, scratch.path())?;
    let filter =
        Filter { pass: Some(settings.pass.to_owned()), function: Some(symbol.to_owned()), file: None };
    let mut chosen = ActiveFilter::new(&filter);
    let slowest = candidates(&mut recording, &mut chosen, settings.pass, symbol)
        .into_iter()
        .max_by_key(|candidate| (candidate.fate.is_some(), candidate.time_ns))
        .unwrap_or(Candidate { symbol: symbol.to_owned(), ..Candidate::default() });
    let saved = match &slowest.backend_id {
        Some(id) => Saved::of_the_backend(scratch.path(), id),
        None => Saved::of_the_optimizer(scratch.path())?,
    };
    match (saved, recording.unfinished.into_iter().next()) {
        (Some(saved), _) => Ok(CompileEnd::Saved(CapturedRun {
            time_ns: saved.time_ns.unwrap_or(slowest.time_ns),
            saved,
            symbol: slowest.symbol,
            fate: slowest.fate,
            _scratch: scratch,
        })),
        _ if may_repeat && slowest.symbol != symbol => {
            compile(settings, injection, &slowest.symbol, false, report)
        }
        (_, Some(compile)) => Ok(CompileEnd::NotReached(compile)),
        _ if !outcome.status.success() => bail!("the command failed: {}", outcome.complaint()),
        _ if recording.modules == 0 => {
            bail!("the command compiled nothing: give the compiler's own command, or clean the build first")
        }
        _ => chosen
            .check()
            .and_then(|()| bail!("{} was not seen to run on {}", settings.pass, settings.function)),
    }
}

/// Runs the user's command until it ends or is overdue. The plugin saves the IR in `scratch`.
fn record(
    settings: &ReproduceSettings,
    injection: &Injection,
    symbol: &str,
    scratch: &Path,
) -> Result<(job::Outcome, Recording)> {
    let logs = [scratch.join("logs")];
    fs::create_dir(&logs[0])?;
    let mut command = injection.command(settings.command);
    llvm_tools::record(&mut command, "passes,functions,backend,progress", &logs[0]);
    command.env(capture::DIR, scratch).env(capture::PASS, settings.pass).env(capture::SYMBOL, symbol);
    let limit_ns = settings.time_limit.as_nanos() as u64;
    let is_overdue = |compile: &Unfinished| {
        compile.pass_time_ns >= limit_ns || compile.time_ns / LIMITS_FOR_A_COMPILE >= limit_ns
    };
    let outcome = job::run(&mut command, |_| {
        Recording::find(&logs).is_ok_and(|now| now.unfinished.iter().any(is_overdue))
    })?;
    Ok((outcome, Recording::find(&logs)?))
}

fn candidates(
    recording: &mut Recording,
    chosen: &mut ActiveFilter,
    pass: &str,
    symbol: &str,
) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    recording.read(&|| {}, |entry| {
        let log = entry.log;
        log.passes.iter().for_each(|pass| _ = chosen.passes.choose(pass.name.as_bytes()));
        for function in log.functions.iter().filter(|function| chosen.symbol(&function.function).is_some()) {
            let mut hotspots = log.hotspots.iter().filter(|hotspot| hotspot.function == function.function);
            let hotspot = hotspots.find(|hotspot| pass_is_called(&hotspot.name.to_string(), pass));
            let is_backend = hotspot.is_some_and(|hotspot| hotspot.stage == Stage::Backend);
            candidates.push(Candidate {
                symbol: function.function.to_string(),
                time_ns: hotspot.map_or(0, |hotspot| Time::of(hotspot.time_ns, hotspot.wait_ns).cpu as u64),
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
            candidates.push(Candidate {
                symbol,
                time_ns: compile.cpu_ns(compile.pass_time_ns),
                backend_id,
                fate: Some(compile.fate),
            });
        }
    }
    candidates
}

fn replay(
    settings: &ReproduceSettings,
    tools: &LlvmTools,
    words: &[OsString],
    ir: &Path,
    saved: &Saved,
) -> Result<ReplayEnd> {
    let scratch = tempfile::tempdir()?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg(std::path::absolute(ir)?);
    let timers = scratch.path().join("timers");
    if saved.is_of_the_backend() {
        command.args(["-time-passes", "-info-output-file"]).arg(&timers);
    } else {
        llvm_tools::record(command.arg("-load-pass-plugin").arg(&tools.plugin), "passes", scratch.path());
    }
    let outcome = job::run(&mut command, |elapsed| elapsed > settings.time_limit)?;
    if outcome.was_stopped {
        return Ok(ReplayEnd::Stopped { wall_time_ns: outcome.wall_time.as_nanos() as u64 });
    } else if !outcome.status.success() {
        return Ok(ReplayEnd::Failed { complaint: outcome.complaint() });
    }
    let mut time_ns = replay::timed_by_llc(&fs::read_to_string(timers).unwrap_or_default(), settings.pass);
    // The original's time includes the analyses that the pass asked for.
    Recording::find(&[scratch.path().to_owned()])?.read(&|| {}, |entry| {
        let replayed = self_times(entry.log).filter(|(name, _)| !name.as_bytes().starts_with(b"Verifier"));
        time_ns += replayed.map(|(_, time_ns)| time_ns).sum::<u64>();
    });
    Ok(ReplayEnd::Finished { pass_time_ns: time_ns })
}
