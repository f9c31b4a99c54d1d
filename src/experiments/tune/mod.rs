//! Tries remedies on a whole build, away from the user's files, and makes a patch of those that help.

mod bytes;
mod cargo;
mod cmake;
mod compiles;
mod copy;
mod dependencies;
mod groups;
mod includes;
mod links;
mod manifests;
mod replays;
mod workspace;

use std::ffi::OsString;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use passtat::format::names;

use super::job::{Interrupted, is_interrupted};
use super::runner::{Limits, Runner, nanoseconds};
use crate::advice::measure::End;
use crate::advice::settings::{Goal, Setting};
use crate::advice::tuning::Tuning;
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::thresholds::tuning::{BUILDS_IN_THE_LIMIT, EDITED_FILES, LEAST_LIMIT, SLOWER_IN_A_RACE};
use crate::toolchain::discover::Clues;
use crate::toolchain::git::Commits;

pub fn tune(
    command: &[OsString],
    goal: Goal,
    limit: Option<Duration>,
    tell: &(dyn Fn(&str) + Sync),
) -> Result<Tuning> {
    let runs_cargo = Clues::of(command).runs_cargo();
    // clang's front end tells which includes and instances to try. Any more would be among the times.
    let collect = if runs_cargo || goal == Goal::Bytes { "none" } else { "frontend" };
    let mut session = Session { limit, collect, started: Instant::now(), build_time: Duration::ZERO, tell };
    match (runs_cargo, goal) {
        (true, _) => cargo::tune(command, goal, &mut session),
        (false, Goal::Bytes) => bytes::tune(command, &mut session),
        (false, _) => compiles::tune(command, goal, &mut session),
    }
}

/// The time that is left, and who hears of progress.
struct Session<'a> {
    limit: Option<Duration>,
    /// What is recorded inside the compilers.
    collect: &'static str,
    /// When the first build ended.
    started: Instant,
    build_time: Duration,
    tell: &'a (dyn Fn(&str) + Sync),
}

impl Session<'_> {
    fn limit(&self) -> Duration {
        self.limit.unwrap_or((BUILDS_IN_THE_LIMIT * self.build_time).max(LEAST_LIMIT))
    }

    fn left(&self) -> Duration {
        self.limit().saturating_sub(self.started.elapsed())
    }

    /// Whether a trial leaves the time for the last build.
    fn has_time_for_a_trial(&self) -> bool {
        self.left() > self.build_time && !is_interrupted()
    }

    /// A race that overruns the limit loses all of its trials, so this errs low.
    fn builds_left(&self) -> usize {
        self.left().div_duration_f64(self.build_time.mul_f64(SLOWER_IN_A_RACE)) as usize
    }

    fn runner(&self) -> Result<Runner<'static>> {
        Runner::new(Limits { wall_time_ns: nanoseconds(self.left()), ..Limits::NONE })
    }

    /// The build as it is, which sets the time limit and doesn't count towards it.
    fn record_first(&mut self, command: &Command) -> Result<Build> {
        (self.tell)("building as it is");
        let started = Instant::now();
        let build = record(command, self.collect, Runner::new(Limits::NONE)?)?;
        (self.build_time, self.started) = (started.elapsed(), Instant::now());
        Ok(build)
    }

    fn record(&self, command: &Command) -> Result<Build> {
        record(command, self.collect, self.runner()?)
    }
}

/// No cache may answer for the compilers.
fn record(command: &Command, collect: &str, runner: Runner) -> Result<Build> {
    let mut run = Command::new(std::env::current_exe()?);
    run.args(["run", "--quiet", "-o"])
        .arg(&runner.logs)
        .arg("--")
        .arg(command.get_program())
        .args(command.get_args());
    run.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    run.env(names::COLLECT, collect).env("CCACHE_DISABLE", "1").env("SCCACHE_RECACHE", "1");
    run.current_dir(command.get_current_dir().unwrap_or(".".as_ref()));
    let ran = runner.run(&mut run)?;
    if ran.measure.end == End::TimeLimit {
        bail!("stopped at the time limit");
    }
    ran.check()?;
    Build::load(
        std::slice::from_ref(&ran.logs),
        &Filter::default(),
        Detail { products: true, savings: true, instances: true, ..Detail::default() },
        &|_| {},
    )
}

/// The files that the last commits changed most, of those that a build read. Without a history, the largest.
fn most_edited(paths: impl Iterator<Item = String>) -> Vec<String> {
    let (paths, mut commits) = (Vec::from_iter(paths), Commits::default());
    let bytes = |path: &str| std::fs::metadata(path).map_or(0, |file| file.len());
    let mut ranked = Vec::from_iter(paths.iter().map(|path| (commits.of(path), bytes(path), path)));
    ranked.sort();
    ranked.into_iter().rev().take(EDITED_FILES).map(|(.., path)| path.clone()).collect()
}

/// clang looks beside itself too.
fn installed_linkers(build: &Build, driver: Option<&OsString>) -> impl Iterator<Item = Setting> {
    let driver = driver.and_then(|driver| which::which(driver).ok()?.canonicalize().ok());
    let is_there = move |file: String| {
        which::which(&file).is_ok() || driver.as_ref().is_some_and(|it| it.with_file_name(file).exists())
    };
    let installed = ["mold", "lld"].into_iter().filter(move |name| is_there(format!("ld.{name}")));
    installed.filter_map(|name| Setting::of_a_linker(name, build))
}

/// A trial's failure is one of its results, and so is an interrupt: the trials before it still count.
fn outcome<T>(result: Result<T>) -> Result<T, String> {
    result.map_err(
        |error| if error.is::<Interrupted>() { "interrupted".to_owned() } else { format!("{error:#}") },
    )
}
