//! Saves the IR from before a pass's run on a function, and runs the pass on it again.

mod candidates;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use tempfile::TempDir;

use self::candidates::{Candidate, candidates, is_in};
use super::llvm_tools::LlvmTools;
use super::private_target::PrivateTarget;
use super::replay::{IR_FILE, Replay, SCRIPT};
use super::runner::{Capture, Limits, Ran, Runner, nanoseconds};
use super::saved::Saved;
use crate::advice::reproduction::{PassRun, Reproduction};
use crate::model::filter::{Filter, Selection};
use crate::model::read::recording::Recording;
use crate::model::unfinished::Unfinished;
use crate::record::recorder::{Recorder, Settings};
use crate::thresholds::investigation::LIMITS_FOR_A_COMPILE;
use crate::toolchain::discover::Clues;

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
    NotReached(Box<Unfinished>),
}

enum CompileEnd {
    /// With the function that the IR was saved for, and the place where it is.
    Saved(Saved, Candidate, TempDir),
    NotReached(Unfinished),
}

pub fn run(settings: &ReproduceSettings, report: &dyn Fn(ReproduceEvent)) -> Result<Attempt> {
    if settings.output.join(IR_FILE).exists() || settings.output.join(SCRIPT).exists() {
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
    let (saved, function, _scratch) =
        match compile(settings, &recorder, target.as_ref(), settings.function, true, report)? {
            CompileEnd::Saved(saved, function, scratch) => (saved, function, scratch),
            CompileEnd::NotReached(compile) => return Ok(Attempt::NotReached(Box::new(compile))),
        };
    let original = PassRun {
        pass: settings.pass.to_owned(),
        symbol: (saved.is_for_one_function || settings.function.is_some()).then_some(function.symbol),
        time_ns: saved.time_ns.unwrap_or(function.time_ns),
        all_runs_ns: function.time_ns,
        fate: function.fate,
    };
    let replay = Replay::of(&saved, &tools)?;
    report(ReproduceEvent::Replaying);
    let limits = Limits::of_a_compile(nanoseconds(settings.time_limit));
    Ok(Attempt::Replayed(replay.save(&original, settings.output, limits)?))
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
    let ran = record(settings, recorder, target, symbol)?;
    let mut recording = Recording::find(std::slice::from_ref(&ran.logs))?;
    let pass = recording.pass_called(settings.pass);
    let filter =
        Filter { pass: Some(pass.clone()), function: symbol.map(str::to_owned), ..Filter::default() };
    let (mut passes, mut functions) = (Selection::of_passes(&filter), Selection::of_symbols(&filter));
    let slowest = candidates(&mut recording, &mut passes, &mut functions, &pass, symbol)
        .into_iter()
        .max_by_key(|candidate| {
            let Candidate { fate, time_ns, module_time_ns, size, .. } = candidate;
            (fate.is_some(), *time_ns, *module_time_ns, *size)
        })
        .unwrap_or(Candidate { symbol: symbol.unwrap_or_default().to_owned(), ..Candidate::default() });
    let saved = match &slowest.backend_id {
        Some(id) => Saved::of_the_backend(ran.scratch.path(), id),
        None => Saved::of_the_optimizer(ran.scratch.path())?,
    };
    match (saved, recording.unfinished.into_iter().next()) {
        (Some(saved), _) => Ok(CompileEnd::Saved(saved, slowest, ran.scratch)),
        _ if may_repeat && (slowest.symbol != symbol.unwrap_or_default() || pass != settings.pass) => {
            if let Some((target, name)) = target.zip(slowest.crate_name) {
                target.forget(&name)?;
            }
            let settings = ReproduceSettings { pass: &pass, ..*settings };
            compile(&settings, recorder, target, Some(&slowest.symbol), false, report)
        }
        (_, Some(compile)) if symbol.is_none() && is_in(&compile, settings.pass) => {
            bail!(
                "{} did not end on {}: to save that module, name any function in it with --function",
                settings.pass,
                compile.file
            )
        }
        (_, Some(compile)) => Ok(CompileEnd::NotReached(compile)),
        _ => {
            ran.check()?;
            if recording.modules == 0 {
                bail!(
                    "the command compiled nothing: give the compiler's own command, or clean the build first"
                );
            }
            functions.check()?;
            passes.check()?;
            let function = settings.function.unwrap_or("a module with a function");
            bail!("{} was not seen to run on {function}", settings.pass)
        }
    }
}

/// Runs the user's command until it ends or a pass is overdue. The plugin saves the IR of `symbol`.
fn record(
    settings: &ReproduceSettings,
    recorder: &Recorder,
    target: Option<&PrivateTarget>,
    symbol: Option<&str>,
) -> Result<Ran> {
    let runner = Runner {
        collect: "passes,functions,backend,progress,frontend,pipeline",
        recorder: Some(recorder),
        capture: symbol.map(|symbol| Capture { mode: "", pass: settings.pass, symbol }),
        ..Runner::new(Limits::NONE)?
    };
    let mut command = Command::new(&settings.command[0]);
    command.args(&settings.command[1..]);
    if let Some(target) = target {
        target.apply(&mut command);
    }
    let (logs, limit_ns) = ([runner.logs.clone()], nanoseconds(settings.time_limit));
    let is_overdue = |compile: &Unfinished| {
        compile.pass_time_ns >= limit_ns || compile.time_ns / LIMITS_FOR_A_COMPILE >= limit_ns
    };
    runner.run_until(&mut command, |_| {
        Recording::find(&logs).is_ok_and(|now| now.unfinished.iter().any(is_overdue))
    })
}
