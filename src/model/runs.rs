//! What `passtat run` knew of a whole build: what its `.run` file says.

use std::path::{Path, PathBuf};

use passtat::format::{GapCause, RunFile, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::edges::Edges;

/// Work that a run's logs lack, or may lack.
pub struct RunGap {
    pub cause: GapCause,
    pub crate_name: Option<String>,
    pub text: String,
    pub compiles: Option<u64>,
}

impl RunGap {
    /// Whether a cache was there, and may not have answered anything.
    pub fn is_only_possible(&self) -> bool {
        self.compiles.is_none() && matches!(self.cause, GapCause::CompilerCache | GapCause::ThinLtoCache)
    }
}

pub struct RecordedRun {
    pub id: Vec<u8>,
    /// Its `.run` file.
    pub path: PathBuf,
    pub directory: String,
    /// Differs where the command does.
    pub command_hash: Option<String>,
    pub start: u64,
    pub status: Option<u64>,
    pub appends: bool,
    /// Whether it has all of the build's steps, and their files. Otherwise it has samples, and listings.
    pub is_exact: bool,
    pub edges: Edges,
    pub processors: u64,
    pub memory_bytes: Option<u64>,
    /// Wall and processor time, once it has ended.
    pub times_ns: Option<(u64, u64)>,
    /// The processor time that the kernel counted and no step has. `None` if the steps were only sampled.
    pub remainder_ns: Option<i128>,
    /// Set if cargo compiled: whether no crate was up to date.
    pub fresh_cargo: Option<bool>,
    pub gaps: Vec<RunGap>,
    pub announced_logs: u64,
    /// `None` until the logs are read.
    pub(super) found_logs: Option<u64>,
    listings: FxHashMap<String, FxHashSet<String>>,
}

impl RecordedRun {
    pub(super) fn of(file: &RunFile, path: &Path) -> Self {
        let gaps = file.gaps.iter().map(|gap| RunGap {
            cause: gap.cause,
            crate_name: gap.name.as_ref().map(Text::to_string),
            text: gap.text.to_string(),
            compiles: gap.compiles,
        });
        let listings = file.listings.iter().map(|listing| {
            let directory = listing.directory.to_string().trim_end_matches('/').to_owned();
            (directory, listing.names.iter().map(Text::to_string).collect())
        });
        let times = file.steps.iter().flat_map(|step| [step.cpu_time_ns, step.link_cpu_time_ns.unwrap_or(0)]);
        let in_steps_ns: i128 = times.map(i128::from).sum();
        Self {
            id: file.run.id.as_bytes().to_vec(),
            path: path.to_owned(),
            directory: file.source.to_string(),
            command_hash: file.steps.first().and_then(|step| Some(step.command_hash.as_ref()?.to_string())),
            start: file.run.start,
            status: file.run.status,
            is_exact: file.run.exact == Some(true),
            edges: Edges::of(file),
            appends: file.run.appends,
            processors: file.run.processors,
            memory_bytes: file.run.memory_bytes,
            times_ns: file.run.time_ns.zip(file.run.cpu_time_ns),
            remainder_ns: file.run.exact.and(file.run.cpu_time_ns).map(|all| i128::from(all) - in_steps_ns),
            fresh_cargo: file.run.fresh_cargo,
            gaps: gaps.collect(),
            announced_logs: file.run.logs.unwrap_or(0),
            found_logs: None,
            listings: listings.collect(),
        }
    }

    /// Why its logs are not those of a whole build, if they aren't.
    pub fn flaw(&self) -> Option<String> {
        let (announced_logs, found_logs) = (self.announced_logs, self.found_logs.unwrap_or(u64::MAX));
        match self.status {
            None => {
                Some("the build has not ended, or was killed, so the recording may be partial".to_owned())
            }
            Some(0) if found_logs >= announced_logs => None,
            Some(0) => Some(format!("only {found_logs} of the build's {announced_logs} logs could be read")),
            Some(status) => {
                Some(format!("the build failed (status {status}), so the recording may be partial"))
            }
        }
    }

    /// Whether its steps were only taken over by `--base`, and ran for an earlier build.
    pub fn is_carried(&self) -> bool {
        self.status.is_some() && self.times_ns.is_none()
    }

    pub fn has_listings(&self) -> bool {
        !self.listings.is_empty()
    }

    /// Whether a source was there after the build. `None` where the run doesn't tell.
    pub fn has_source(&self, path: &str) -> Option<bool> {
        if let Some(file) = self.edges.file(path) {
            return Some(file.modified.is_some());
        }
        let mut rest = path;
        while let Some((directory, name)) = rest.rsplit_once('/') {
            if let Some(names) = self.listings.get(directory) {
                // A directory that is there and has no listing may hold anything.
                return Some(names.contains(name)).filter(|&is_there| !is_there || rest == path);
            }
            rest = directory;
        }
        None
    }
}
