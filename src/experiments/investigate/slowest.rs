//! Picks the compile to investigate: the slowest of a command's, or the first that passes a limit.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;

use super::compile::Compile;
use crate::advice::measure::End;
use crate::experiments::invocation::Invocation;
use crate::experiments::runner::{Limits, Runner};
use crate::record::processes::Running;
use crate::record::recorder::Recorder;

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
    let mut slowest = (0, 0);
    for (index, one) in each.iter().enumerate() {
        tell(&format!("timing {}", one.source.display()));
        let measure = Compile::new(one.clone(), recorder, limits)?.run("", None)?.measure;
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
    // The limits are for each compile, and not for the build.
    let ran =
        Runner::new(Limits::NONE)?.run_until(Command::new(&command[0]).args(&command[1..]), |root| {
            let tree = Running::tree(root);
            known.retain(|pid, _| tree.iter().any(|process| process.pid == *pid));
            tree.iter().any(|process| {
                let (pid, time_ns) = (&process.pid, process.cpu_ns);
                let is_over = time_ns > limits.cpu_time_ns || process.peak_bytes > Some(limits.memory_bytes);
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
    let Some((_, slowest)) = slowest else {
        ran.check()?;
        bail!("the command ran no clang, rustc or opt for long enough to be seen: clean the build first");
    };
    Ok(slowest)
}
