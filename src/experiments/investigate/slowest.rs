//! Picks the compile to investigate: the slowest of those that are wanted, or the first that passes a limit.

use std::collections::hash_map::Entry;
use std::ffi::OsString;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use passtat::format::command_line::Program;
use rustc_hash::FxHashMap;
use walkdir::WalkDir;

use super::compile::Compile;
use super::wanted::{Fit, fit};
use crate::advice::measure::End;
use crate::experiments::invocation::Invocation;
use crate::experiments::private_target::PrivateTarget;
use crate::experiments::runner::{Limits, Runner, nanoseconds};
use crate::record::processes::Running;
use crate::record::recorder::Recorder;
use crate::toolchain::discover::Clues;

pub struct Search<'a> {
    pub command: &'a [OsString],
    pub file: Option<&'a str>,
    pub limits: Limits,
    pub tell: &'a dyn Fn(&str),
}

impl Search<'_> {
    /// With the directory that has its dependencies, if that is one of ours.
    pub fn pick(&self, recorder: &Recorder) -> Result<(Invocation, Option<PrivateTarget>)> {
        let mut each = Invocation::of_command(self.command);
        if each.is_empty() {
            return self.in_a_build();
        }
        each.retain(|one| fit(self.file, one).is_some());
        if each.len() < 2 {
            let one = each
                .pop()
                .with_context(|| format!("the command doesn't compile {}", self.file.unwrap_or_default()))?;
            return Ok((one, None));
        }
        let mut slowest = (0, 0);
        for (index, one) in each.iter().enumerate() {
            (self.tell)(&format!("timing {}", one.source.display()));
            let measure = Compile::new(one.clone(), None, recorder, self.limits)?.run("", None)?.measure;
            slowest = slowest.max((measure.cpu_time_ns, index));
            if matches!(measure.end, End::TimeLimit | End::OutOfMemory) {
                return Ok((one.clone(), None));
            }
        }
        Ok((each.swap_remove(slowest.1), None))
    }

    fn in_a_build(&self) -> Result<(Invocation, Option<PrivateTarget>)> {
        (self.tell)(&format!("building, to find {}", self.file.unwrap_or("the slowest compile")));
        // A crate's library may be up to date, and its tests or its program not.
        let is_it = |found: &Invocation| fit(self.file, found) == Some(Fit::Exact) || !has_a_library(found);
        if let Some(found) = self.watch(&mut self.build(), false)?.filter(is_it) {
            return Ok((found, None));
        }
        let Some(file) = self.file else {
            bail!(
                "the command ran no clang, rustc or opt for long enough to be seen: clean the build first, or name a compile with --file"
            );
        };
        let (mut build, mut target) = (self.build(), None);
        build.env("CCACHE_DISABLE", "1");
        let found = if Clues::of(self.command).runs_cargo() {
            (self.tell)(&format!("cargo did not compile {file}, so it builds again in a directory of ours"));
            target.insert(PrivateTarget::new()?).apply(build.env("RUSTC_WRAPPER", ""));
            self.watch(&mut build, true)?
        } else {
            let _touched = Touched::new(file).with_context(|| {
                format!("the command did not compile {file}. If that is up to date, give its path from here")
            })?;
            (self.tell)(&format!("{file} is up to date, so it gets a new time for one more build"));
            self.watch(&mut build, false)?
        };
        let found = found.with_context(|| {
            format!("no clang, rustc or opt compiled {file} for long enough to be seen: `passtat report --by file` has the names")
        })?;
        Ok((found, target))
    }

    fn build(&self) -> Command {
        let mut build = Command::new(&self.command[0]);
        build.args(&self.command[1..]);
        build
    }

    /// A build that `is_ours` is stopped as soon as the compile has begun.
    fn watch(&self, build: &mut Command, is_ours: bool) -> Result<Option<Invocation>> {
        let mut best: Option<((Fit, u64), Invocation)> = None;
        let (mut known, mut last_look): (FxHashMap<u32, Seen>, _) = (FxHashMap::default(), Instant::now());
        // The limits are for each compile, and not for the build.
        let ran = Runner::new(Limits::NONE)?.run_until(build, |root| {
            let (tree, interval) =
                (Running::tree(root), std::mem::replace(&mut last_look, Instant::now()).elapsed());
            known.retain(|pid, _| tree.iter().any(|process| process.pid == *pid));
            for process in &tree {
                if let Entry::Vacant(entry) = known.entry(process.pid) {
                    let Some(compile) = Invocation::of_process(process) else { continue };
                    entry.insert(Seen { fit: fit(self.file, &compile), compile, asleep_ns: 0 });
                }
                let Some(Seen { compile, fit: Some(fit), asleep_ns }) = known.get_mut(&process.pid) else {
                    continue;
                };
                if is_waiting_in_a_macro(process, &tree) {
                    *asleep_ns += nanoseconds(interval);
                }
                let is_over = process.cpu_ns > self.limits.cpu_time_ns
                    || process.peak_bytes > Some(self.limits.memory_bytes);
                let weight = (*fit, process.cpu_ns + *asleep_ns);
                let is_over = is_over && best.as_ref().is_none_or(|((most, _), _)| *fit >= *most);
                if is_over || best.as_ref().is_none_or(|(most, _)| weight > *most) {
                    best = Some((weight, compile.clone()));
                }
                if is_over || is_ours && *fit == Fit::Exact {
                    return true;
                }
            }
            false
        })?;
        if best.is_none() {
            ran.check()?;
        }
        Ok(best.map(|(_, compile)| compile))
    }
}

/// Whether it is a crate's tests, or a program that uses a library of its own name.
fn has_a_library(compile: &Invocation) -> bool {
    let line = compile.command_line();
    let own = [line.crate_name().unwrap_or_default(), b"=".to_vec()].concat();
    line.has("--test") || line.values("--extern").any(|library| library.starts_with(&own))
}

struct Seen {
    compile: Invocation,
    fit: Option<Fit>,
    asleep_ns: u64,
}

/// rustc sleeps for little else than a macro and its linker.
fn is_waiting_in_a_macro(process: &Running, tree: &[Running]) -> bool {
    let program = |it: &Running| Program::named(&it.arguments()[0]);
    program(process) == Program::Rustc
        && process.is_asleep()
        && tree.iter().all(|child| child.parent != process.pid || program(child) == Program::Other)
}

/// A source that looks new to a build tool, until this is dropped.
struct Touched {
    file: File,
    old: SystemTime,
    new: SystemTime,
}

impl Touched {
    /// Reports leave out the directory that all sources share, so `name` may be only the end of a path.
    fn new(name: &str) -> Result<Self> {
        let mut path = PathBuf::from(name);
        if !path.is_file() {
            let mut found = WalkDir::new(".")
                .into_iter()
                .flatten()
                .filter(|it| it.path().ends_with(name) && it.path().is_file());
            path = found.next().context("no such file")?.into_path();
            ensure!(found.next().is_none(), "several files have that name");
        }
        let file = File::open(path)?;
        let old = file.metadata()?.modified()?;
        file.set_modified(SystemTime::now())?;
        Ok(Self { new: file.metadata()?.modified()?, file, old })
    }
}

impl Drop for Touched {
    fn drop(&mut self) {
        // An edit that was saved meanwhile must keep its time.
        if self.file.metadata().and_then(|it| it.modified()).is_ok_and(|now| now == self.new) {
            let _ = self.file.set_modified(self.old);
        }
    }
}
