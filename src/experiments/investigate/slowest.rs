//! Picks the compile to investigate: the slowest of a command's, or the first that passes a limit.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;

use super::runner::{Limits, confinement_of, measure};
use crate::advice::investigation::End;
use crate::experiments::invocation::Invocation;
use crate::experiments::job;
use crate::record::processes::Running;
use crate::record::recorder::Recorder;
use crate::toolchain::scratch;

pub fn pick(
    command: &[OsString],
    limits: Limits,
    recorder: &Recorder,
    tell: &dyn Fn(&str),
) -> Result<Invocation> {
    let mut each = Invocation::of_command(command);
    if each.len() < 2 {
        return each.pop().map_or_else(|| of_a_build(command, limits, tell), Ok);
    }
    let (scratch, mut slowest) = (scratch::directory()?, (0, 0));
    for (index, one) in each.iter().enumerate() {
        tell(&format!("timing {}", one.source.display()));
        let words = one.words_with(&[], scratch.path());
        let mut compiler = Command::new(&words[0]);
        one.place(compiler.args(&words[1..]));
        confinement_of(one, recorder)?.apply(&mut compiler, scratch.path())?;
        let (measure, _) = measure(&mut compiler, limits)?;
        slowest = slowest.max((measure.cpu_time_ns, index));
        if matches!(measure.end, End::TimeLimit | End::OutOfMemory) {
            return Ok(one.clone());
        }
    }
    Ok(each.swap_remove(slowest.1))
}

fn of_a_build(command: &[OsString], limits: Limits, tell: &dyn Fn(&str)) -> Result<Invocation> {
    tell("building, to find the slowest compile");
    let mut slowest: Option<(u64, Invocation)> = None;
    let mut known: FxHashMap<u32, Invocation> = FxHashMap::default();
    let outcome = job::watch(Command::new(&command[0]).args(&command[1..]), |root, _| {
        let tree = Running::tree(root);
        known.retain(|pid, _| tree.iter().any(|process| process.pid == *pid));
        tree.iter().any(|process| {
            let (pid, time_ns) = (&process.pid, process.cpu_ns);
            let is_over = limits.are_passed(time_ns, process.peak_bytes.unwrap_or(0)).is_some();
            if !is_over && slowest.as_ref().is_some_and(|(most_ns, _)| time_ns <= *most_ns) {
                return false;
            }
            let found = known.get(pid).cloned().or_else(|| Invocation::of_process(process));
            let Some(found) = found else { return false };
            known.insert(*pid, found.clone());
            slowest = Some((time_ns, found));
            is_over
        })
    })?;
    match slowest {
        Some((_, slowest)) => Ok(slowest),
        None if !outcome.status.success() => bail!("the command failed: {}", outcome.complaint()),
        None => {
            bail!("the command ran no clang, rustc or opt for long enough to be seen: clean the build first")
        }
    }
}
