//! The few figures that a trend keeps of each build.

use std::collections::BTreeMap;

use passtat::format::GapCause;

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::query::metric::Metric;

/// Why a recording is not of a whole build.
#[derive(Clone, PartialEq)]
pub enum Partial {
    Flawed,
    Cached,
    Incremental,
    Empty,
    /// It lacks some of the files that another recording compiled.
    Skipped {
        files: usize,
        first: String,
        other: usize,
    },
}

pub struct Point {
    pub recording: String,
    figures: BTreeMap<Metric, Sum>,
    /// Without them its time is only what the logs saw of the compilers.
    pub has_steps: bool,
    pub partial: Option<Partial>,
}

impl Point {
    pub(super) fn of(recording: String, build: &Build) -> Self {
        let figures = Metric::OF_A_TREND.into_iter().filter_map(|metric| Some((metric, metric.of(build)?)));
        Self {
            recording,
            figures: figures.collect(),
            has_steps: !build.steps.is_empty(),
            partial: partial(build),
        }
    }

    pub fn figure(&self, metric: Metric) -> Option<Sum> {
        self.figures.get(&metric).copied()
    }
}

/// What the recording says of itself.
fn partial(Build { recording, steps, .. }: &Build) -> Option<Partial> {
    // A cache that may have answered leaves files out if it did, which shows beside the other recordings.
    let is_cached =
        recording.gaps().any(|gap| gap.cause == GapCause::CompilerCache && !gap.is_only_possible());
    let reuses_crates =
        recording.runs.iter().find(|run| !run.is_carried()).is_some_and(|run| run.fresh_cargo == Some(false));
    if recording.is_flawed() || recording.runs.is_empty() && steps.iter().any(|step| step.failed) {
        Some(Partial::Flawed)
    } else if is_cached || recording.has_gap(GapCause::ThinLtoCache) {
        Some(Partial::Cached)
    } else if reuses_crates || recording.has_gap(GapCause::Incremental) {
        Some(Partial::Incremental)
    } else if recording.modules == 0 && steps.iter().all(|step| step.coordinates) {
        Some(Partial::Empty)
    } else {
        None
    }
}
