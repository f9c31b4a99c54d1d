//! The arguments that name logs and narrow them, and the reading that every command shares.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use passtat::format::{Statistic, names};

use super::output::{Warnings, progress_bar};
use crate::model::filter::{Filter, WantedFile};
use crate::model::paths;
use crate::model::recording::{ModuleLog, Recording};
use crate::model::steps::StepLog;
use crate::query::time::totals::how_to_record;
use crate::render::units::counted;

#[derive(clap::Args)]
pub struct Places {
    /// Directories or logs [default: $PASSTAT_DIR, else passtat-out]
    #[arg(value_name = "DIR")]
    places: Vec<PathBuf>,
}

impl Places {
    pub fn paths(&self) -> Vec<PathBuf> {
        if self.places.is_empty() { vec![default_directory()] } else { self.places.clone() }
    }

    /// What `--pass` means in these logs.
    pub fn pass(&self, wanted: &Option<String>) -> Result<Option<String>> {
        wanted.as_ref().map(|wanted| Ok(Recording::find(&self.paths())?.pass_called(wanted))).transpose()
    }
}

pub fn default_directory() -> PathBuf {
    env::var_os(names::DIR)
        .filter(|directory| !directory.is_empty())
        .unwrap_or(names::DEFAULT_DIR.into())
        .into()
}

#[derive(clap::Args)]
pub struct Scope {
    /// Only this function: a symbol, or a demangled name with or without scope and parameters
    #[arg(long, value_name = "F")]
    pub function: Option<String>,
    /// Only this file, directory or crate; the end of a path is enough
    #[arg(long, value_name = "PATH")]
    pub file: Option<String>,
}

impl Scope {
    pub fn filter(&self, places: &[PathBuf], pass: Option<&String>) -> Filter {
        Filter { pass: pass.cloned(), function: self.function.clone(), file: wanted_file(&self.file, places) }
    }
}

pub fn wanted_file(text: &Option<String>, places: &[PathBuf]) -> Option<WantedFile> {
    let text = text.clone()?;
    // What can't be read is an error later.
    Some(WantedFile {
        text,
        projects: Recording::find(places).map(|found| found.projects()).unwrap_or_default(),
    })
}

/// What `--missing` takes.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Missing {
    Unchanged,
    Removed,
}

/// Visits every good log.
pub fn visit(places: &[PathBuf], visit: impl FnMut(&ModuleLog) + Send) -> Result<Recording> {
    let mut recording = Recording::find(places)?;
    let bar = progress_bar(recording.files(), "reading logs");
    recording.read(&|| bar.inc(1), visit);
    Ok(recording)
}

/// Visits every good log, and warns of the others. An error if there is nothing to show.
pub fn read(
    places: &[PathBuf],
    warnings: &mut Warnings,
    visitor: impl FnMut(&ModuleLog) + Send,
) -> Result<Recording> {
    let recording = visit(places, visitor)?;
    warnings.extend(recording.all_warnings(false));
    recording.require_something()?;
    Ok(recording)
}

/// As `read`, and then visits every step, of which a recording may have nothing else.
pub fn read_with_steps<T: Send>(
    places: &[PathBuf],
    warnings: &mut Warnings,
    state: &mut T,
    mut visit_log: impl FnMut(&mut T, &ModuleLog) + Send,
    mut visit_step: impl FnMut(&mut T, &StepLog),
) -> Result<Recording> {
    let mut recording = visit(places, |entry| visit_log(state, entry))?;
    recording.read_steps(|entry| visit_step(state, entry));
    warnings.extend(recording.all_warnings(false));
    recording.require_something()?;
    Ok(recording)
}

/// An error if no log has the statistic, and a warning if some don't.
pub fn require(recording: &Recording, statistic: Statistic, warnings: &mut Warnings) -> Result<()> {
    let (name, advice, lacking) =
        (statistic.as_str(), how_to_record(statistic), recording.lacking(statistic));
    if recording.modules > 0 && recording.uncounted == recording.modules {
        bail!("these logs have only the back end's times, since no optimizer ran: see `passtat report`");
    } else if !recording.has(statistic) {
        bail!("these logs have no {name}: {advice}");
    }
    warnings.extend(
        (lacking > 0).then(|| format!("left out {} with no {name}: {advice}", counted(lacking, "log"))),
    );
    Ok(())
}

/// Without it, a file that full LTO merged would seem to have been optimized to nothing.
pub fn warn_of_merged(recording: &Recording, scope: &Scope, warnings: &mut Warnings) {
    let Some(text) = scope.file.clone() else { return };
    let wanted = WantedFile { text, projects: recording.projects() };
    let merged = recording.merged.iter().find(|(file, _)| wanted.matches(file));
    warnings.extend(merged.map(|(_, into)| {
        let into = paths::last_part(into);
        format!("full LTO merged {wanted} into {into}, so its IR after optimization and its back end count there, and as 0 here")
    }));
}

/// For the commands that say nothing else of them.
pub fn warn_of_unfinished(recording: &Recording, warnings: &mut Warnings) {
    warnings.extend(recording.unfinished.iter().map(|compile| {
        format!("left out {}, whose compile has not finished: see `passtat report`", compile.file)
    }));
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("expected a number of seconds above 0")
}
