//! The large parts of a build's processor time, which `diff` and `compare` set side by side.

use super::totals::Times;
use crate::query::Sum;

pub const ALL_STEPS: &str = "all steps";
pub const FRONT_END: &str = "front end";
const LINKING: &str = "linking";

/// With the programs that had no plugin.
pub fn all_steps_ns(times: &Times) -> Sum {
    times.steps.iter().map(|step| step.time.cpu).sum()
}

/// The whole first. A part that was not recorded is left out, which is not the same as 0.
pub fn of(times: &Times) -> Vec<(&'static str, Sum)> {
    let recorded = |name, time_ns: Sum| (time_ns > 0).then_some((name, time_ns));
    let phases = (times.front_ends.compiles > 0).then(|| times.front_ends.phases.named());
    [(ALL_STEPS, all_steps_ns(times))]
        .into_iter()
        .chain(recorded(FRONT_END, times.outside.front_end_ns))
        .chain(phases.into_iter().flatten())
        .chain(recorded(LINKING, times.outside.link_ns))
        .collect()
}
