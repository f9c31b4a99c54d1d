//! Saves the IR from before a pass's run on a function, and runs the pass on it again.

mod candidates;

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use passtat::format::Log;
use passtat::format::names::capture;
use passtat::format::pass_names::is_called;
use tempfile::TempDir;

use self::candidates::{Candidate, candidates, is_in};
use super::job;
use crate::advice::commands::{Commands, Compile};
use crate::experiments::llvm_tools::{self, LlvmTools};
use crate::experiments::private_target::PrivateTarget;
use crate::experiments::replay::{self, Saved};
use crate::model::filter::{ActiveFilter, Filter};
use crate::model::recording::Recording;
use crate::model::symbols;
use crate::model::unfinished::{Fate, Unfinished};
use crate::query::time::reproduction::{ReplayEnd, Reproduction};
use crate::query::time::{Time, self_times};
use crate::record::recorder::{Recorder, Settings};
use crate::toolchain::discover::Clues;
use crate::toolchain::{quoted, scratch};

const IR_FILE: &str = "before.ll";
const SCRIPT: &str = "replay.sh";
/// A pipeline that cycles has no one long run, and is stopped after this many time limits.
const LIMITS_FOR_A_COMPILE: u64 = 30;

pub struct ReproduceSettings<'a> {
    pub pass: &'a str,
    /// `None` leaves the choice to us, as for a pass on the whole module.
    pub function: Option<&'a str>,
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
    all_runs_ns: u64,
    /// The compile's optimization level, where its command was recorded.
    level: Option<char>,
    /// Set if the run didn't end.
    fate: Option<Fate>,
    _scratch: TempDir,
}

pub fn run(settings: &ReproduceSettings, report: &dyn Fn(ReproduceEvent)) -> Result<Attempt> {
    let (ir, script) = (settings.output.join(IR_FILE), settings.output.join(SCRIPT));
    if ir.exists() || script.exists() {
        bail!("{} already holds a reproduction: choose another directory", settings.output.display());
    }
    let compiler = Clues::of(settings.command).compiler(settings.cc)?;
    if !compiler.host.runs_optimizer {
        bail!(
            "{}'s input is the IR already, and its command the replay: cut that down with llvm-extract",
            compiler.host.name
        );
    }
    let recorder = Recorder::start(Settings { wants_pass_names: true, ..Settings::default() })?;
    let tools = LlvmTools::of(&compiler)?;
    let target = Clues::of(settings.command).runs_cargo().then(PrivateTarget::new).transpose()?;
    let original = match compile(settings, &recorder, target.as_ref(), settings.function, true, report)? {
        CompileEnd::Saved(original) => original,
        CompileEnd::NotReached(compile) => return Ok(Attempt::NotReached(compile)),
    };

    // llc has no levels for size, and a build's own command may not show the level at all.
    let level = original
        .level
        .map(|level| OsString::from(format!("-O{}", if level.is_ascii_digit() { level } else { '2' })));
    let words = original.saved.command(&tools, &[settings.command, level.as_slice()].concat())?;
    let is_for_one_function = original.saved.is_for_one_function;
    let alone = original.saved.ir.with_extension("alone");
    let is_cut_down =
        is_for_one_function && original.saved.cut_down(&tools, &original.symbol, &alone).is_ok();
    let source = if is_cut_down { &alone } else { &original.saved.ir };
    let line = words.iter().map(quoted).chain([IR_FILE.to_owned()]).collect::<Vec<_>>().join(" ");
    let saving = replay::write_script(&line, &script).and_then(|()| fs::copy(source, &ir));
    saving.with_context(|| format!("cannot write to {}", settings.output.display()))?;

    report(ReproduceEvent::Replaying);
    let replay = replay(
        settings,
        &tools,
        &words,
        &ir,
        &original.saved,
        Some(&*original.symbol).filter(|_| is_for_one_function),
    )?;
    let CapturedRun { symbol, time_ns, all_runs_ns, fate, .. } = original;
    let pass = settings.pass.to_owned();
    Ok(Attempt::Replayed(Reproduction {
        pass,
        symbol: (is_for_one_function || settings.function.is_some()).then_some(symbol),
        time_ns,
        all_runs_ns,
        fate,
        ir,
        is_cut_down,
        script,
        command_line: line,
        replay,
    }))
}

/// The plugin knows symbols only, so a first compile may just serve to learn the function's.
fn compile(
    settings: &ReproduceSettings,
    recorder: &Recorder,
    target: Option<&PrivateTarget>,
    symbol: Option<&str>,
    may_repeat: bool,
    report: &dyn Fn(ReproduceEvent),
) -> Result<CompileEnd> {
    report(ReproduceEvent::Compiling);
    let scratch = scratch::directory()?;
    let (outcome, mut recording) = record(settings, recorder, target, symbol, scratch.path())?;
    let pass = recording.pass_called(settings.pass);
    let filter = Filter { pass: Some(pass.clone()), function: symbol.map(str::to_owned), file: None };
    let mut chosen = ActiveFilter::new(&filter);
    let slowest = candidates(&mut recording, &mut chosen, &pass, symbol)
        .into_iter()
        .max_by_key(|candidate| {
            let Candidate { fate, time_ns, module_time_ns, size, .. } = candidate;
            (fate.is_some(), *time_ns, *module_time_ns, *size)
        })
        .unwrap_or(Candidate { symbol: symbol.unwrap_or_default().to_owned(), ..Candidate::default() });
    let mut commands = Commands::new(|_, _| None);
    recording.read_steps(|entry| commands.add(entry));
    let saved = match &slowest.backend_id {
        Some(id) => Saved::of_the_backend(scratch.path(), id),
        None => Saved::of_the_optimizer(scratch.path())?,
    };
    match (saved, recording.unfinished.into_iter().next()) {
        (Some(saved), _) => Ok(CompileEnd::Saved(CapturedRun {
            time_ns: saved.time_ns.unwrap_or(slowest.time_ns),
            all_runs_ns: slowest.time_ns,
            level: commands.options(Compile { file: &slowest.file, process: None, pid: None }).level,
            saved,
            symbol: slowest.symbol,
            fate: slowest.fate,
            _scratch: scratch,
        })),
        _ if may_repeat && (slowest.symbol != symbol.unwrap_or_default() || pass != settings.pass) => {
            target.zip(slowest.crate_name).map_or(Ok(()), |(target, name)| target.forget(&name))?;
            compile(
                &ReproduceSettings { pass: &pass, ..*settings },
                recorder,
                target,
                Some(&slowest.symbol),
                false,
                report,
            )
        }
        (_, Some(compile)) if symbol.is_none() && is_in(&compile, settings.pass) => {
            bail!(
                "{} did not end on {}: to save that module, name any function in it with --function",
                settings.pass,
                compile.file
            )
        }
        (_, Some(compile)) => Ok(CompileEnd::NotReached(compile)),
        _ if !outcome.status.success() => bail!("the command failed: {}", outcome.complaint()),
        _ if recording.modules == 0 => {
            bail!("the command compiled nothing: give the compiler's own command, or clean the build first")
        }
        _ => chosen.check().and_then(|()| {
            bail!(
                "{} was not seen to run on {}",
                settings.pass,
                settings.function.unwrap_or("a module with a function")
            )
        }),
    }
}

/// Runs the user's command until it ends or is overdue. The plugin saves the IR in `scratch`.
fn record(
    settings: &ReproduceSettings,
    recorder: &Recorder,
    target: Option<&PrivateTarget>,
    symbol: Option<&str>,
    scratch: &Path,
) -> Result<(job::Outcome, Recording)> {
    let logs = [scratch.join("logs")];
    fs::create_dir(&logs[0])?;
    let mut command = Command::new(&settings.command[0]);
    recorder.apply(command.args(&settings.command[1..]));
    llvm_tools::record(&mut command, "passes,functions,backend,progress,frontend,pipeline", &logs[0]);
    target.inspect(|target| target.apply(&mut command));
    if let Some(symbol) = symbol {
        command.env(capture::DIR, scratch).env(capture::PASS, settings.pass).env(capture::SYMBOL, symbol);
    }
    let limit_ns = settings.time_limit.as_nanos() as u64;
    let is_overdue = |compile: &Unfinished| {
        compile.pass_time_ns >= limit_ns || compile.time_ns / LIMITS_FOR_A_COMPILE >= limit_ns
    };
    let outcome = job::run(&mut command, |_| {
        Recording::find(&logs).is_ok_and(|now| now.unfinished.iter().any(is_overdue))
    })?;
    Ok((outcome, Recording::find(&logs)?))
}

fn replay(
    settings: &ReproduceSettings,
    tools: &LlvmTools,
    words: &[OsString],
    ir: &Path,
    saved: &Saved,
    function: Option<&str>,
) -> Result<ReplayEnd> {
    let scratch = scratch::directory()?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).arg(std::path::absolute(ir)?);
    let timers = scratch.path().join("timers");
    if saved.is_of_the_backend() {
        command.args(["-time-passes", "-info-output-file"]).arg(&timers);
    } else {
        llvm_tools::record(
            command.arg("-load-pass-plugin").arg(&tools.plugin),
            "passes,functions",
            scratch.path(),
        );
    }
    let outcome = job::run(&mut command, |elapsed| elapsed > settings.time_limit)?;
    if outcome.was_stopped {
        return Ok(ReplayEnd::Stopped { wall_time_ns: outcome.wall_time.as_nanos() as u64 });
    } else if !outcome.status.success() {
        return Ok(ReplayEnd::Failed { complaint: outcome.complaint() });
    }
    let mut time_ns = replay::timed_by_llc(&fs::read_to_string(timers).unwrap_or_default(), settings.pass);
    Recording::find(&[scratch.path().to_owned()])?
        .read(&|| {}, |entry| time_ns += replayed_ns(entry.log, settings.pass, function));
    Ok(ReplayEnd::Finished { pass_time_ns: time_ns })
}

/// With the analyses that the pass asked for, as in the original, and without what `opt` runs around it.
fn replayed_ns(log: &Log, pass: &str, function: Option<&str>) -> u64 {
    let is_around = |name: String| {
        ["Verifier", "LoopSimplifyPass", "LCSSAPass"].iter().any(|start| name.starts_with(start))
            && !is_called(&name, pass)
    };
    let all_ns: u64 =
        self_times(log).filter(|(name, _)| !is_around(name.to_string())).map(|(_, time_ns)| time_ns).sum();
    // The IR has other functions if it couldn't be cut down.
    let own = log
        .functions
        .iter()
        .find(|own| function.is_some_and(|wanted| symbols::is_called(&own.function.to_string(), wanted)));
    own.map_or(all_ns, |own| all_ns.min(Time::of(own.time_ns, own.wait_ns).cpu as u64))
}
