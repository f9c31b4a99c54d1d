//! rustc's own work on each crate, by phase and by procedural macro.

use std::collections::BTreeMap;

use passtat::format::{self, StepFile};

use crate::model::activities::Activity;
use crate::model::costs::{Outside, Sum, or_zero};
use crate::model::read::stacks::Sample;
use crate::model::units::Unit;

pub const START_UP: &str = "start-up";

pub struct Part {
    pub phase: Box<str>,
    /// `None` for the start-up, and for a word of a later release.
    pub activity: Option<Activity>,
    pub cpu_ns: Sum,
}

#[derive(Clone, Copy, Default)]
pub struct MacroCost {
    pub cpu_ns: Sum,
    pub wait_ns: Sum,
    pub samples: Sum,
    pub crates: Sum,
}

impl MacroCost {
    /// What the build would gain without it.
    pub fn weight_ns(&self) -> Sum {
        self.cpu_ns + self.wait_ns
    }
}

impl std::ops::AddAssign for MacroCost {
    fn add_assign(&mut self, other: Self) {
        self.cpu_ns += other.cpu_ns;
        self.wait_ns += other.wait_ns;
        self.samples += other.samples;
        self.crates += other.crates;
    }
}

/// Of one run of rustc.
pub struct CrateWork {
    pub unit: Option<Unit>,
    pub parts: Vec<Part>,
    pub macros: Vec<(Box<str>, MacroCost)>,
}

impl CrateWork {
    /// `None` for a compile with no samples. Otherwise `outside` keeps as its front end only what they explain.
    pub(in crate::model) fn of(log: &StepFile, unit: &Option<Unit>, outside: &mut Outside) -> Option<Self> {
        if log.activities.is_empty() {
            return None;
        }
        let start_up_ns = or_zero(log.step.start_up_cpu_time_ns).min(outside.front_end_ns);
        let sampled_ns: Sum = log.activities.iter().map(|line| Sum::from(line.cpu_time_ns)).sum();
        // Samples may come to more than the clocks leave for them. They are never stretched to fill a gap.
        let room_ns = (outside.front_end_ns - start_up_ns).min(sampled_ns);
        let fitted = |time_ns: u64| Sum::from(time_ns).saturating_mul(room_ns) / sampled_ns.max(1);
        let mut parts = vec![Part { phase: START_UP.into(), activity: None, cpu_ns: start_up_ns }];
        outside.front_end_ns = start_up_ns;
        for line in &log.activities {
            let (phase, cpu_ns) = (line.phase.to_string(), fitted(line.cpu_time_ns));
            if phase == Activity::Linking.phase() {
                outside.link_ns += cpu_ns;
                continue;
            }
            outside.front_end_ns += cpu_ns;
            let activity = Activity::of_word(line.name.as_bytes());
            parts.push(Part { phase: phase.into(), activity, cpu_ns });
        }
        let macros = log.macros.iter().map(|line| {
            let (cpu_ns, wait_ns) = (fitted(line.cpu_time_ns), or_zero(line.wait_ns));
            (
                line.name.to_string().into(),
                MacroCost { cpu_ns, wait_ns, samples: line.samples.into(), crates: 1 },
            )
        });
        Some(Self { unit: unit.clone(), parts, macros: macros.collect() })
    }
}

/// Sums rustc's stacks up, while the files that name their frames are still at hand.
pub fn add_samples(samples: &[Sample], file: &mut StepFile) {
    let mut activities: BTreeMap<_, format::Activity> = BTreeMap::new();
    let mut macros: BTreeMap<&str, format::Macro> = BTreeMap::new();
    for sample in samples {
        let Some(doing) = sample.doing() else { continue };
        let count = u64::from(sample.wait_ns == 0);
        let line = activities.entry((doing.within.phase(), doing.activity.word())).or_default();
        (line.samples, line.cpu_time_ns) = (line.samples + count, line.cpu_time_ns + sample.cpu_time_ns);
        if let Some(name) = sample.procedural_macro() {
            let line = macros.entry(name).or_default();
            (line.samples, line.cpu_time_ns) = (line.samples + count, line.cpu_time_ns + sample.cpu_time_ns);
            if sample.wait_ns > 0 {
                *line.wait_ns.get_or_insert(0) += sample.wait_ns;
            }
        }
    }
    (file.activities, file.macros) = (Vec::new(), Vec::new());
    for ((phase, name), mut line) in activities {
        (line.phase, line.name) = (phase.into(), name.into());
        file.activities.push(line);
    }
    for (name, mut line) in macros {
        line.name = name.as_bytes().to_vec().into();
        file.macros.push(line);
    }
}
