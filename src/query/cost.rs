//! From timed runs of a pipeline to a cost for each instruction.

use std::collections::{BTreeMap, BTreeSet};

use passtat::format::Log;

use crate::model::costs::{Time, self_times};

/// Twice the code should take twice the time, give or take these.
const LINEAR: std::ops::RangeInclusive<f64> = 1.3..=2.8;

/// The pipeline on some copies of the code.
#[derive(Clone, Default)]
pub struct Timing {
    pub copies: u64,
    pub instructions_before: u64,
    pub instructions_after: u64,
    time_ns: u64,
    passes: BTreeMap<String, u64>,
}

impl Timing {
    pub fn of(copies: u64) -> Self {
        Self { copies, ..Self::default() }
    }

    pub fn add(&mut self, log: &Log) {
        self.instructions_before += log.module.instructions_before;
        self.instructions_after += log.module.instructions_after;
        self.time_ns += (Time::of(log.module.time_ns, log.module.wait_ns)
            - Time::of(log.module.overhead_ns, log.module.overhead_wait_ns))
        .cpu as u64;
        for (name, time_ns) in self_times(log) {
            *self.passes.entry(name.to_string()).or_default() += time_ns;
        }
    }

    /// Of two runs of the same work, the lower of each time: noise only ever adds.
    pub fn lower(mut self, other: Self) -> Self {
        self.time_ns = self.time_ns.min(other.time_ns);
        self.passes.iter_mut().for_each(|(name, time_ns)| {
            *time_ns = (*time_ns).min(*other.passes.get(name).unwrap_or(time_ns))
        });
        self
    }

    /// How many times as long `double` took, if that is far from twice.
    pub fn nonlinearity(&self, double: &Self) -> Option<f64> {
        Some(double.time_ns as f64 / self.time_ns as f64).filter(|ratio| !LINEAR.contains(ratio))
    }
}

/// Both costs are `None` where the difference was negative, which is noise.
#[derive(Clone, Copy)]
pub struct Cost {
    pub ns_per_instruction: Option<f64>,
    pub ns_per_copy: Option<f64>,
    pub fixed_ns: Option<f64>,
}

pub struct Costs {
    pub pipeline: Cost,
    /// The dearest first.
    pub passes: Vec<(String, Cost)>,
}

impl Costs {
    /// Of `run`, or with a `baseline` of what `run` took beyond it.
    pub fn of(run: &Timing, baseline: Option<&Timing>) -> Self {
        let nothing = Timing::default();
        let base = baseline.unwrap_or(&nothing);
        let cost = |time_ns: u64, base_ns: u64| {
            let more_ns = time_ns.checked_sub(base_ns).map(|more_ns| more_ns as f64);
            let ns_per_instruction = more_ns
                .map(|more_ns| more_ns / run.instructions_before.abs_diff(base.instructions_before) as f64);
            let fixed_ns = baseline
                .and(ns_per_instruction)
                .map(|slope| base_ns as f64 - slope * base.instructions_before as f64);
            let ns_per_copy = more_ns.map(|more_ns| more_ns / (run.copies - base.copies) as f64);
            Cost { ns_per_instruction, ns_per_copy, fixed_ns: fixed_ns.filter(|&fixed_ns| fixed_ns >= 0.0) }
        };
        let names: BTreeSet<&String> = run.passes.keys().chain(base.passes.keys()).collect();
        let time_of = |run: &Timing, name| run.passes.get(name).copied().unwrap_or(0);
        let mut passes: Vec<_> = names
            .into_iter()
            .map(|name| (name.clone(), cost(time_of(run, name), time_of(base, name))))
            .collect();
        passes.sort_by(|a, b| {
            b.1.ns_per_instruction.unwrap_or(-1.0).total_cmp(&a.1.ns_per_instruction.unwrap_or(-1.0))
        });
        Self { pipeline: cost(run.time_ns, base.time_ns), passes }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(copies: u64, instructions_before: u64, time_ns: u64, noisy_ns: u64) -> Timing {
        Timing {
            copies,
            instructions_before,
            instructions_after: 0,
            time_ns,
            passes: [("Noisy".to_owned(), noisy_ns)].into(),
        }
    }

    #[test]
    fn the_middle_half_cancels_the_fixed_cost_and_flags_noise() {
        let costs = Costs::of(&run(4, 210, 1420, 5), Some(&run(2, 110, 1220, 9)));
        let Cost { ns_per_instruction, ns_per_copy, fixed_ns } = costs.pipeline;
        assert_eq!([ns_per_instruction, ns_per_copy, fixed_ns], [Some(2.0), Some(100.0), Some(1000.0)]);
        assert_eq!(costs.passes[0].1.ns_per_instruction, None);
    }

    #[test]
    fn the_minimum_is_taken_field_by_field() {
        let costs = Costs::of(&run(2, 100, 800, 100).lower(run(2, 100, 600, 300)), None);
        assert_eq!(
            [costs.pipeline.ns_per_copy, costs.passes[0].1.ns_per_copy, costs.pipeline.fixed_ns],
            [Some(300.0), Some(50.0), None]
        );
        assert_eq!(
            [400, 200].map(|time_ns| run(1, 1, 100, 0).nonlinearity(&run(2, 2, time_ns, 0))),
            [Some(4.0), None]
        );
    }
}
