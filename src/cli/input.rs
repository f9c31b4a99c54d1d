//! The arguments that name logs and narrow them, and the reading that every command shares.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use passtat::format::{Statistic, names, pass_names};

use super::output::{Warnings, progress_bar};
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::paths;
use crate::model::read::recording::{Progress, Recording, how_to_record};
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
    pub fn filter(&self, pass: Option<String>) -> Filter {
        let parameters =
            Vec::from_iter(pass_names::parameters(pass.as_deref().unwrap_or_default()).map(str::to_owned));
        Filter {
            parameters,
            pass,
            function: self.function.clone(),
            file: self.file.clone(),
            ..Filter::default()
        }
    }
}

/// Shows how far the reading of logs has got.
pub fn with_progress<T>(read: impl FnOnce(Progress) -> T) -> T {
    let bar = progress_bar(0, "reading logs");
    read(&|all| {
        bar.set_length(all as u64);
        bar.inc(1);
    })
}

pub fn load(places: &[PathBuf], filter: &Filter, detail: Detail) -> Result<Build> {
    with_progress(|progress| Build::load(places, filter, detail, progress))
}

/// Warns of the files that can't be used. An error if there is nothing to show.
pub fn load_some(places: &Places, filter: &Filter, detail: Detail, warnings: &mut Warnings) -> Result<Build> {
    let build = load(&places.paths(), filter, detail)?;
    warnings.extend(build.recording.all_warnings());
    build.recording.require_something()?;
    if !filter.parameters.is_empty() && !detail.pipelines {
        let warning = "this has all runs of that pass, whatever their parameters: only `report --by pipeline` tells those apart";
        warnings.extend([warning.to_owned()]);
    }
    Ok(build)
}

/// An error if no log has the statistic, and a warning if some don't.
pub fn require(recording: &Recording, statistic: Statistic, warnings: &mut Warnings) -> Result<()> {
    let (name, advice, lacking) =
        (statistic.as_str(), how_to_record(statistic), recording.lacking(statistic));
    if recording.modules == 0 && recording.steps > 0 {
        bail!("no passes were recorded in {}, only steps: see `passtat report`", recording.places);
    } else if recording.modules > 0 && recording.uncounted == recording.modules {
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
pub fn warn_of_merged(build: &Build, warnings: &mut Warnings) {
    let Some(wanted) = &build.filter.file else { return };
    let merged =
        build.merged_units().into_iter().find(|(unit, into)| unit != into && build.filter.has_unit(unit));
    warnings.extend(merged.map(|(_, into)| {
        let into = paths::last_part(into.name());
        format!("full LTO merged {wanted} into {into}, so its IR after optimization and its back end count there, and as 0 here")
    }));
}

/// For the commands that say nothing else of them.
pub fn warn_of_unfinished(recording: &Recording, warnings: &mut Warnings) {
    warnings.extend(recording.unfinished.iter().map(|compile| {
        if compile.has_log {
            format!(
                "{} counts only as far as its compile came before it crashed: see `passtat report`",
                compile.file
            )
        } else {
            format!("left out {}, whose compile has not finished: see `passtat report`", compile.file)
        }
    }));
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|seconds| !seconds.is_zero()).ok_or("expected a number of seconds above 0")
}
