//! One recording, added up.

use passtat::format::GapCause;

use super::precompiling::Precompiling;
use super::series::{Metric, Partial, Point};
use super::sources::Sources;
use crate::model::filter::Filter;
use crate::model::names::{Id, Names, row};
use crate::model::paths;
use crate::model::recording::{ModuleLog, Recording};
use crate::model::steps::StepLog;
use crate::query::Sum;
use crate::query::frontend::Location;
use crate::query::size::outputs::Outputs;
use crate::query::time::totals::{Depth, Times};

pub struct Build {
    pub times: Times,
    pub outputs: Outputs,
    pub(super) sources: Sources,
    pub(super) precompiling: Precompiling,
    /// The files that have a log.
    pub(super) files: Names,
    /// The files that define functions, which may be headers.
    defining: Names,
    /// By symbol, its file in `defining` and its line.
    places: Vec<Option<(Id, Option<u64>)>>,
}

impl Build {
    pub fn new() -> Self {
        Self {
            times: Times::down_to(Depth::Functions, &Filter::default()),
            outputs: Outputs::default(),
            sources: Sources::default(),
            precompiling: Precompiling::default(),
            files: Names::default(),
            defining: Names::default(),
            places: Vec::new(),
        }
    }

    pub fn add(&mut self, entry: &ModuleLog) {
        self.times.add(entry);
        self.files.id(entry.file.as_bytes());
        for function in entry.log.functions.iter().filter(|function| function.body.is_none()) {
            let Some(symbol) = self.times.chosen.symbol(&function.function) else { continue };
            let defined =
                function.file.as_ref().map(|file| paths::absolute(&entry.log.module.directory, file));
            let file = defined.as_deref().unwrap_or(entry.file).as_bytes();
            // Logs come in no fixed order, so of several copies the first path counts.
            let place = row(&mut self.places, symbol);
            if place.is_none_or(|(known, _)| file < self.defining.bytes(known)) {
                *place = Some((self.defining.id(file), function.line));
            }
        }
    }

    pub fn add_step(&mut self, entry: &StepLog) {
        self.times.add_step(entry);
        self.sources.add(entry);
        self.precompiling.add(entry);
    }

    pub(super) fn place_of(&self, symbol: Id) -> Option<Location> {
        let (file, line) = (*self.places.get(symbol as usize)?)?;
        Some(Location { file: self.defining.get(file), line })
    }

    fn figure(&self, metric: Metric, recording: &Recording) -> Option<Sum> {
        let (steps, has_logs) = (&self.times.steps, recording.modules > 0);
        match metric {
            Metric::Time if steps.is_empty() => has_logs.then(|| self.times.whole().cpu),
            Metric::Time => Some(steps.iter().map(|step| step.time.cpu).sum()),
            Metric::Memory => steps.iter().filter_map(|step| step.peak_memory_bytes).max().map(Sum::from),
            Metric::Instructions => has_logs.then_some(self.times.total.after),
            Metric::Bytes => (!self.outputs.all.is_empty()).then(|| self.outputs.bytes()),
            Metric::SourceBytes => self.sources.bytes,
        }
    }

    pub(super) fn point(&self, name: String, recording: &Recording) -> Point {
        Point {
            recording: name,
            figures: Metric::ALL.map(|metric| self.figure(metric, recording)),
            has_steps: !self.times.steps.is_empty(),
            partial: self.partial(recording),
        }
    }

    /// What the recording says of itself.
    fn partial(&self, recording: &Recording) -> Option<Partial> {
        let of_gaps = recording.gaps().find_map(|gap| match gap.cause {
            // A cache that did answer leaves files out, which shows beside the other recordings.
            GapCause::CompilerCache if gap.is_only_possible() => None,
            GapCause::CompilerCache | GapCause::ThinLtoCache => Some(Partial::Cached),
            GapCause::Incremental => Some(Partial::Incremental),
            _ => None,
        });
        let has_failed = self.times.steps.iter().any(|step| step.failed) && recording.runs.is_empty();
        let reuses_crates = recording.runs.first().is_some_and(|run| run.fresh_cargo == Some(false));
        let is_empty = recording.modules == 0 && self.times.steps.iter().all(|step| step.coordinates);
        ((recording.is_flawed() || has_failed).then_some(Partial::Flawed))
            .or(of_gaps)
            .or(reuses_crates.then_some(Partial::Incremental))
            .or(is_empty.then_some(Partial::Empty))
    }
}
