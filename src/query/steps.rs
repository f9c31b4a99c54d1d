//! A build's steps together.

use passtat::format::Role;

use super::ranked;
use crate::model::build::Build;
use crate::model::costs::{Cost, Sum, Time};

pub const ALL_STEPS: &str = "all steps";
pub const FRONT_END: &str = "front end";

/// The large parts of a build's processor time, the whole first. One that was not recorded is left out,
/// which is not the same as 0.
pub fn parts(build: &Build) -> Vec<(&'static str, Sum)> {
    let (outside, mut parts) = (build.total.outside, vec![(ALL_STEPS, build.steps_cpu_ns())]);
    if outside.front_end_ns > 0 {
        parts.push((FRONT_END, outside.front_end_ns));
    }
    if build.front_ends.compiles > 0 {
        parts.extend(build.front_ends.phases.named());
    }
    if outside.link_ns > 0 {
        parts.push(("linking", outside.link_ns));
    }
    parts
}

/// make's own time is no target's, nor is a probe's.
pub fn targets(build: &Build) -> Vec<(String, Cost)> {
    let steps = build.steps.iter().filter(|step| !step.coordinates && step.role != Some(Role::Probe));
    ranked(steps.map(|step| (step.target.clone(), step.cost)), |cost| cost.time().cpu)
}

/// The whole command of one or more runs, with every program that it ran.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub time: Time,
    pub processors: u64,
    /// The processor time that the kernel counted and no step has. `None` if the steps were only sampled.
    pub remainder_ns: Option<Sum>,
}

impl Load {
    /// `None` unless a run has ended, and all of it is asked about.
    pub fn of(build: &Build) -> Option<Self> {
        let (runs, mut load) = (&build.recording.runs, Self::default());
        if build.filter.file.is_some() || runs.iter().all(|run| run.times_ns.is_none()) {
            return None;
        }
        for run in runs {
            let Some((wall, cpu)) = run.times_ns else { continue };
            load.time += Time { wall: wall.into(), cpu: cpu.into() };
            load.processors = load.processors.max(run.processors);
        }
        let watched_ns: Sum =
            build.steps.iter().filter(|step| step.was_watched).map(|step| step.time.cpu).sum();
        if runs.iter().all(|run| run.is_exact) {
            load.remainder_ns = Some(runs.iter().filter_map(|run| run.remainder_ns).sum());
        } else if watched_ns > 2 * load.time.cpu {
            // The kernel leaves out a program that nobody waited for, as when its parent was killed too.
            load.time.cpu = watched_ns;
        }
        Some(load)
    }

    /// The mean number of processors at work.
    pub fn busy(&self) -> f64 {
        self.time.cpu as f64 / self.time.wall.max(1) as f64
    }
}
