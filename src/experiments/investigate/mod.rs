//! Finds why one compile is slow, as a maintainer would: it looks, and then tries what that suggests.

pub mod bug_report;
pub mod compile;
mod evidence;
mod looks;
mod rustc;
mod slowest;
mod wanted;

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use passtat::format::Stage;
use passtat::format::hosts::HostKind;
use passtat::format::names::capture;

use super::invocation::Invocation;
use super::runner::{Capture, Limits, nanoseconds};
use crate::advice::investigation::{Candidate, Change, Investigation, Proof, Trial};
use crate::advice::measure::End;
use crate::record::recorder::Recorder;
use crate::thresholds::investigation::{MOST_TRIALS, RELEASES_AHEAD};
use crate::toolchain::compiler::Compiler;
use crate::toolchain::fit::Fit;
use compile::Compile;
use slowest::Search;

pub enum InvestigateEvent<'a> {
    Stage(&'a str),
    Trying(&'a Investigation, &'a Change),
}

pub fn run<'a>(
    recorder: &'a Recorder,
    command: &[OsString],
    file: Option<&str>,
    time_limit: Duration,
    report: &dyn Fn(InvestigateEvent),
) -> Result<(Investigation, Compile<'a>)> {
    let tell = |text: &str| report(InvestigateEvent::Stage(text));
    let limits = Limits::of_a_compile(nanoseconds(time_limit));
    let (invocation, target) = Search { command, file, limits, tell: &tell }.pick(recorder)?;
    // Building its plugin must not count against the compile's limits.
    if let Ok(compiler) = which::which(&invocation.words[0]) {
        Fit::of_compiler(&compiler);
    }
    let compile = Compile::new(invocation, target, recorder, limits)?;

    tell(&format!("profiling {}", compile.invocation.source.display()));
    let mut found = evidence::first_look(&compile)?;
    if matches!(found.baseline.end, End::Failed(_)) {
        return Ok((found, compile));
    }
    if found.is_slow_in_the_front_end() && (found.is_in_one_place() || found.kind == HostKind::Rust) {
        tell("looking into the front end");
        looks::look_at_the_source(&compile, &mut found)?;
    }
    let look = |found: &mut Investigation, pass: &str, with_sizes| {
        tell("measuring the function");
        looks::look_at_the_function(&compile, found, pass, with_sizes)
    };
    let slowest = found.spot.pass.clone().filter(|_| found.is_in_one_place());
    if let Some((pass, Stage::Backend)) = &slowest {
        look(&mut found, pass, true)?;
    }
    let options = found.dear_options();
    try_until_one_helps(&compile, &mut found, options, report)?;
    let causes = found.causes();
    try_until_one_helps(&compile, &mut found, causes, report)?;
    let culprit = found.culprit().unwrap_or_default().to_owned();
    let was_skipped = found.helpful().any(|trial| matches!(trial.tried.change, Change::Skip(_)));
    if slowest.is_some_and(|(_, stage)| was_skipped || stage == Stage::Optimizer) {
        look(&mut found, &culprit, false)?;
    }
    if !found.has_a_culprit() {
        return Ok((found, compile));
    }
    let remedies = found.remedies();
    try_until_one_helps(&compile, &mut found, remedies, report)?;
    if let Some(name) =
        compile.compiler().ok().and_then(|compiler| newer_release(&compiler, &compile.invocation))
    {
        let (change, rank) = (Change::Compiler(name), Some(usize::MAX));
        let newer = Candidate { change, proves: Proof::Nothing, gives_up: None, rank };
        try_until_one_helps(&compile, &mut found, vec![newer], report)?;
    }
    Ok((found, compile))
}

/// The newest on PATH, by the names that distributions give: `clang++-22` for `clang++-19`.
fn newer_release(compiler: &Compiler, invocation: &Invocation) -> Option<String> {
    // A plugin is built for one LLVM.
    invocation.words.iter().all(|word| !word.to_string_lossy().contains("pass-plugin")).then_some(())?;
    let name = Path::new(&invocation.words[0]).file_name()?.to_str()?;
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
    let newer = (compiler.major + 1..=compiler.major + RELEASES_AHEAD).rev();
    newer.map(|major| format!("{stem}-{major}")).find(|name| which::which(name).is_ok())
}

fn try_until_one_helps(
    compile: &Compile,
    found: &mut Investigation,
    candidates: Vec<Candidate>,
    report: &dyn Fn(InvestigateEvent),
) -> Result<()> {
    for tried in candidates {
        let change = &tried.change;
        if found.trials.len() == MOST_TRIALS || found.trials.iter().any(|trial| trial.tried.change == *change)
        {
            continue;
        }
        let (copy, symbol) = (
            tempfile::NamedTempFile::new()?,
            found.spot.symbol.as_deref().filter(|_| found.is_in_one_place()).unwrap_or_default(),
        );
        let (mut changed, mut capture) = (compile.clone(), None);
        changed.limits.cpu_time_ns = found.target_ns();
        match change {
            Change::Skip(pass) => {
                // What the first unroller leaves, the second would do.
                let pass =
                    if pass == "LoopFullUnrollPass" { "LoopFullUnrollPass,LoopUnrollPass" } else { pass };
                capture = Some(Capture { mode: capture::SKIP, pass, symbol });
            }
            Change::Compiler(name) => changed.invocation.words[0] = name.into(),
            Change::Options(words) => changed.invocation.words.extend(words.iter().map(Into::into)),
            Change::Without(names, _) => changed.invocation.remove_options(names),
            Change::Source((file, line), edit) => {
                let text = fs::read(compile.invocation.directory.join(file)).unwrap_or_default();
                let Some(edited) = edit.apply(&String::from_utf8_lossy(&text), *line) else { continue };
                fs::write(&copy, edited)?;
                // clang reads the copy under the file's own name.
                let pair = format!("{file};{}", copy.path().display());
                changed.invocation.words.extend(["-Xclang", "-remap-file", "-Xclang", &pair].map(Into::into));
            }
        }
        report(InvestigateEvent::Trying(found, change));
        let collect = if capture.is_some() || tried.proves == Proof::Option { "progress" } else { "" };
        let ran = changed.run(collect, capture)?;
        let measure = ran.measure.clone();
        let helps = measure.end == End::Finished && measure.cpu_time_ns <= found.target_ns();
        if helps && tried.proves == Proof::Option {
            found.growth_by_the_option = evidence::growth_since(&ran, found.instructions)?;
        }
        found.trials.push(Trial { tried, measure, helps });
        if helps {
            break;
        }
    }
    Ok(())
}
