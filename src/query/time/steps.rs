//! The programs that a build ran, and which of them it waited for.

use std::collections::BTreeMap;

use passtat::format::Role;

use super::Time;
use super::processes::{Lto, Outside};
use crate::model::runs::RecordedRun;
use crate::model::steps::StepLog;
use crate::query::Sum;

/// The time of a step, target or directory.
#[derive(Clone, Copy, Default)]
pub struct Split {
    pub count: usize,
    pub optimizer: Time,
    pub backend: Time,
    /// All of a program that has no plugin.
    pub outside: Outside,
}

impl Split {
    pub fn time(&self) -> Time {
        self.optimizer + self.backend + self.outside.time
    }

    pub fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.optimizer += other.optimizer;
        self.backend += other.backend;
        self.outside += other.outside;
    }
}

pub struct StepRow {
    pub output: Option<String>,
    pub file: Option<String>,
    pub tool: String,
    pub crate_type: Option<String>,
    pub target: String,
    /// In nanoseconds since 1970.
    pub start: Sum,
    /// With the linker that rustc ran.
    pub time: Time,
    /// The wall time in which no other step ran.
    pub alone_ns: Sum,
    pub peak_memory_bytes: Option<u64>,
    pub split: Split,
    pub lto: Lto,
    pub was_watched: bool,
    pub coordinates: bool,
    pub role: Option<Role>,
    pub failed: bool,
    /// Whether the filter lets it through. The others still keep it from being alone.
    pub is_chosen: bool,
}

impl StepRow {
    /// `split` is `None` for one that was watched.
    pub fn of(entry: &StepLog, split: Option<Split>, is_chosen: bool) -> Self {
        let step = &entry.log.step;
        let link_ns = step.link_cpu_time_ns.map_or(0, Sum::from);
        let time = Time { wall: step.time_ns.into(), cpu: Sum::from(step.cpu_time_ns) + link_ns };
        let link_ns = if step.role == Some(Role::Link) { time.cpu } else { link_ns };
        let whole =
            Split { count: 1, outside: Outside { time, front_end_ns: 0, link_ns }, ..Split::default() };
        Self {
            output: entry.output.clone(),
            file: entry.file.clone(),
            tool: step.tool.to_string(),
            crate_type: step.crate_type.as_ref().map(ToString::to_string),
            target: entry.target.clone(),
            start: step.start.into(),
            time,
            alone_ns: 0,
            peak_memory_bytes: step.peak_memory_bytes,
            split: split.unwrap_or(whole),
            lto: Lto::default(),
            was_watched: split.is_none(),
            coordinates: step.coordinates == Some(true),
            role: step.role,
            failed: step.failed == Some(true),
            is_chosen,
        }
    }

    /// What the build would gain without it: a program that sleeps can hold it up too.
    pub fn cost_ns(&self) -> Sum {
        self.time.cpu.max(self.alone_ns)
    }
}

/// Finds the time that each ran alone, keeps the chosen ones, and puts the costliest first.
pub fn rank(steps: &mut Vec<StepRow>) {
    let working = steps.iter().enumerate().filter(|(_, step)| !step.coordinates);
    let mut changes: Vec<(Sum, Sum, Sum)> = working
        .flat_map(|(index, step)| {
            [(step.start, 1, index as Sum), (step.start + step.time.wall, -1, index as Sum)]
        })
        .collect();
    changes.sort_unstable();
    // With one step running, the sum of the running ones' indexes is its own.
    let (mut running, mut indexes, mut since) = (0, 0, 0);
    for (moment, change, index) in changes {
        if running == 1 && moment > since {
            steps[indexes as usize].alone_ns += moment - since;
        }
        (running, indexes, since) = (running + change, indexes + change * index, moment);
    }
    steps.retain(|step| step.is_chosen);
    steps.sort_by(|a, b| (b.cost_ns(), &a.output, a.start).cmp(&(a.cost_ns(), &b.output, b.start)));
}

/// Adds up the parts that share a name, and puts the costliest first.
pub fn grouped(parts: impl Iterator<Item = (String, Split)>) -> Vec<(String, Split)> {
    let mut groups: BTreeMap<String, Split> = BTreeMap::new();
    parts.for_each(|(name, split)| groups.entry(name).or_default().add(&split));
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, split)| -split.time().cpu);
    groups
}

/// The whole command of one or more runs, with every program that it ran.
pub struct Load {
    pub time: Time,
    pub processors: u64,
    /// The processor time that the kernel counted and no step has. `None` if the steps were only sampled.
    pub remainder_ns: Option<Sum>,
}

impl Load {
    /// `None` unless a run has ended.
    pub fn of(runs: &[RecordedRun], steps: &[StepRow]) -> Option<Self> {
        let ended = runs.iter().filter_map(|run| Some((run.times_ns?, run.processors)));
        let loads = ended.map(|((wall, cpu), processors)| Self {
            time: Time { wall: wall.into(), cpu: cpu.into() },
            processors,
            remainder_ns: None,
        });
        let mut load = loads.reduce(|a, b| Self {
            time: a.time + b.time,
            processors: a.processors.max(b.processors),
            ..a
        })?;
        if runs.iter().all(|run| run.is_exact) {
            load.remainder_ns = Some(runs.iter().filter_map(|run| run.remainder_ns).sum());
            return Some(load);
        }
        // The kernel leaves out a program that nobody waited for, as when its parent was killed too.
        let watched_ns: Sum = steps.iter().filter(|step| step.was_watched).map(|step| step.time.cpu).sum();
        if watched_ns > 2 * load.time.cpu {
            load.time.cpu = watched_ns;
        }
        Some(load)
    }

    /// The mean number of processors at work.
    pub fn busy(&self) -> f64 {
        self.time.cpu as f64 / self.time.wall.max(1) as f64
    }
}
