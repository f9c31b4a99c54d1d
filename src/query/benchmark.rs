//! Compares two benchmarks.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use passtat::format::names::UNDIVIDED;

use super::align::{OldNew, Side};
use super::statistics::{self, BoxPlot, holm, least_p, mann_whitney, median};
use super::steps::{FRONT_END, parts};
use super::{Outcome, rollup};
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::thresholds::changes::{LEAST_SHARE_OF_A_PASS, SIGNIFICANCE};

const OTHER_PASSES: &str = "(other passes)";

#[derive(Default)]
pub struct ProjectSamples {
    pub seconds: Vec<f64>,
    pub bytes: Vec<f64>,
    /// For each iteration that left logs, each pass's seconds.
    pub passes: Vec<BTreeMap<String, f64>>,
    /// For each iteration that left steps, the seconds of each of its `parts`.
    pub parts: Vec<Vec<(&'static str, f64)>>,
    /// For each pass of the back end, its samples in all iterations.
    pub ticks: BTreeMap<String, f64>,
}

impl ProjectSamples {
    /// Adds the recording of one iteration.
    pub fn add(&mut self, build: &Build) {
        let (recording, seconds) = (&build.recording, |time_ns: Sum| time_ns as f64 / 1e9);
        let passes = || build.passes.iter().map(|(&(pass, _), total)| (build.pass(pass), total.work));
        if recording.damaged > 0 {
            return;
        }
        if recording.steps > 0 {
            self.parts
                .push(parts(build).into_iter().map(|(name, time_ns)| (name, seconds(time_ns))).collect());
        }
        if recording.modules > 0 {
            self.passes.push(rollup(passes().map(|(name, work)| (name, seconds(work.time.cpu)))));
        }
        for (name, work) in passes() {
            *self.ticks.entry(name).or_default() += work.samples as f64;
        }
    }
}

pub struct Benchmark {
    pub projects: BTreeMap<String, ProjectSamples>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Changed,
    Unchanged,
    /// No result that these samples could have had would be significant.
    TooFewSamples,
}

/// One measure of one project, old and new.
pub struct Measure {
    pub project: String,
    /// `time`, `memory`, a part of the build, or a pass.
    pub measure: String,
    pub samples: OldNew<Vec<f64>>,
    pub medians: OldNew<f64>,
    pub p: f64,
    pub corrected_p: f64,
    pub verdict: Verdict,
    /// A smaller difference may be the sampler's doing.
    resolution: f64,
    ratio_interval: OnceCell<Option<[f64; 2]>>,
}

impl Measure {
    fn new(project: &str, measure: &str, samples: OldNew<Vec<f64>>) -> Self {
        let (medians, p) =
            (samples.each().map(|side| median(side)), mann_whitney(&samples.old, &samples.new));
        Self {
            project: project.to_owned(),
            measure: measure.to_owned(),
            samples,
            medians,
            p,
            corrected_p: p,
            verdict: Verdict::Unchanged,
            resolution: 0.0,
            ratio_interval: OnceCell::new(),
        }
    }

    /// Of the medians: new less old.
    pub fn difference(&self) -> f64 {
        self.medians.change()
    }

    /// Of the medians: 0.1 is 10% more.
    pub fn change(&self) -> Option<f64> {
        (self.medians.old > 0.0).then(|| self.medians.new / self.medians.old - 1.0)
    }

    pub fn interval(&self) -> Option<[f64; 2]> {
        let ratios = self
            .ratio_interval
            .get_or_init(|| statistics::ratio_interval(&self.samples.old, &self.samples.new));
        let ([low, high], change) = ((*ratios)?, self.change()?);
        Some([change.min(low - 1.0), change.max(high - 1.0)])
    }

    /// Of each side's samples, divided by the old mean. `None` where that leaves no finite one.
    pub fn relative_boxes(&self) -> OldNew<Option<BoxPlot>> {
        let mean = self.samples.old.iter().sum::<f64>() / self.samples.old.len() as f64;
        self.samples.each().map(|side| {
            let ratios = side.iter().map(|sample| sample / mean).filter(|ratio| ratio.is_finite());
            BoxPlot::of(&ratios.collect::<Vec<_>>())
        })
    }

    fn is_worse_than(&self, percent: f64) -> bool {
        self.verdict == Verdict::Changed
            && self.change().map_or(self.medians.new > 0.0, |change| change * 100.0 > percent)
    }
}

/// Corrects for the number of tests, and gives each its verdict.
fn judged(mut rows: Vec<Measure>) -> Vec<Measure> {
    let (corrected, tests) = (holm(&rows.iter().map(|row| row.p).collect::<Vec<_>>()), rows.len() as f64);
    for (row, corrected_p) in rows.iter_mut().zip(corrected) {
        let least = least_p(row.samples.old.len(), row.samples.new.len());
        // With ties the approximation can promise more than so few samples can.
        let is_significant = corrected_p <= SIGNIFICANCE
            && least <= SIGNIFICANCE
            && (row.resolution == 0.0 || row.difference().abs() > row.resolution);
        row.corrected_p = corrected_p;
        row.verdict = match is_significant {
            true => Verdict::Changed,
            false if least * tests > SIGNIFICANCE => Verdict::TooFewSamples,
            false => Verdict::Unchanged,
        };
    }
    rows
}

pub struct Comparison {
    /// Time, then memory, for each project.
    pub rows: Vec<Measure>,
    /// The largest difference first.
    pub passes: Vec<Measure>,
    /// All steps, the front end, its phases and linking, for each project.
    pub parts: Vec<Measure>,
    pub only: OldNew<Vec<String>>,
}

impl Comparison {
    pub fn of(old: &Benchmark, new: &Benchmark) -> Result<Self> {
        let (mut rows, mut passes, mut parts) = (Vec::new(), Vec::new(), Vec::new());
        for (project, before) in &old.projects {
            let Some(after) = new.projects.get(project) else { continue };
            let sides = OldNew { old: before, new: after };
            rows.push(Measure::new(project, "time", sides.map(|side| side.seconds.clone())));
            rows.push(Measure::new(project, "memory", sides.map(|side| side.bytes.clone())));
            parts.extend(part_rows(project, sides));
            if !before.passes.is_empty() && !after.passes.is_empty() {
                passes.extend(pass_rows(project, sides));
            }
        }
        let only = |here: &Benchmark, there: &Benchmark| -> Vec<String> {
            here.projects.keys().filter(|project| !there.projects.contains_key(*project)).cloned().collect()
        };
        let only = OldNew { old: only(old, new), new: only(new, old) };
        if rows.is_empty() {
            bail!(
                "the files have no project in common: the old has {}, and the new {}",
                only.old.join(", "),
                only.new.join(", ")
            );
        }
        passes.sort_by(|a, b| b.difference().abs().total_cmp(&a.difference().abs()));
        Ok(Self { rows: judged(rows), passes: judged(passes), parts: judged(parts), only })
    }

    pub fn worse_than(&self, percent: f64) -> impl Iterator<Item = &Measure> {
        self.rows.iter().filter(move |row| row.is_worse_than(percent))
    }

    pub fn has_too_few_samples(&self) -> bool {
        self.rows.iter().any(|row| row.verdict == Verdict::TooFewSamples)
    }

    /// `excuses_missing` says that the projects which only the old side has are accounted for.
    pub fn outcome(&self, percent: f64, excuses_missing: bool) -> Outcome {
        if self.worse_than(percent).next().is_some() {
            Outcome::Fails
        } else if self.has_too_few_samples() || !excuses_missing && !self.only.old.is_empty() {
            Outcome::Unknown
        } else {
            Outcome::Passes
        }
    }

    pub fn changed_times(&self) -> impl Iterator<Item = &Measure> {
        self.rows.iter().filter(|row| row.measure == "time" && row.verdict == Verdict::Changed)
    }

    pub fn changed_passes(&self) -> impl Iterator<Item = &Measure> {
        self.passes.iter().filter(|row| row.verdict == Verdict::Changed)
    }

    /// The front end of a project, if it changed in the same direction as its `time`.
    pub fn front_end_behind(&self, time: &Measure) -> Option<&Measure> {
        let row = self.parts.iter().find(|row| row.project == time.project && row.measure == FRONT_END)?;
        (row.verdict == Verdict::Changed && row.difference() * time.difference() > 0.0).then_some(row)
    }

    /// The passes of a project that changed in the same direction as its `time`.
    pub fn passes_behind(&self, time: &Measure) -> impl Iterator<Item = &Measure> {
        self.changed_passes()
            .filter(|row| row.project == time.project && row.difference() * time.difference() > 0.0)
    }

    /// The geometric mean's change.
    pub fn overall(&self, measure: &str) -> Option<f64> {
        let rows = self.rows.iter().filter(|row| row.measure == measure);
        let logarithms: Vec<f64> = rows
            .filter_map(Measure::change)
            .map(f64::ln_1p)
            .filter(|logarithm| logarithm.is_finite())
            .collect();
        (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp_m1())
    }
}

/// Those that both sides recorded.
fn part_rows(project: &str, sides: OldNew<&ProjectSamples>) -> Vec<Measure> {
    let of_part = |name: &str| {
        sides.map(|side| {
            Vec::from_iter(side.parts.iter().flatten().filter(|part| part.0 == name).map(|part| part.1))
        })
    };
    let fullest = sides.old.parts.iter().max_by_key(|parts| parts.len());
    let samples = fullest.into_iter().flatten().map(|&(name, _)| (name, of_part(name)));
    samples
        .filter(|(_, OldNew { old, new })| {
            !new.is_empty() && old.iter().chain(new).any(|&seconds| seconds > 0.0)
        })
        .map(|(name, samples)| Measure::new(project, name, samples))
        .collect()
}

/// What sampling alone can do to the time of some passes. The timer falls on much the same passes in
/// every iteration, so more iterations don't shrink its error.
fn resolution(sides: OldNew<&ProjectSamples>, is_in: &dyn Fn(&String) -> bool) -> f64 {
    let (mut variance, mut undivided, mut is_sampled) = (0.0, 0.0, is_in(&UNDIVIDED.to_owned()));
    for side in sides.iter() {
        let builds = side.passes.len() as f64;
        for (name, ticks) in side.ticks.iter().filter(|(name, ticks)| **ticks > 0.0 && is_in(name)) {
            let seconds: f64 = side.passes.iter().filter_map(|build| build.get(name)).sum();
            variance += (seconds / builds) * (seconds / ticks);
            is_sampled = true;
        }
        // Time that had no samples may be any pass's.
        undivided += side.passes.iter().filter_map(|build| build.get(UNDIVIDED)).fold(0.0, |a, &b| b.max(a));
    }
    if is_sampled { 2.0 * f64::sqrt(variance) + undivided } else { 0.0 }
}

fn pass_rows(project: &str, samples: OldNew<&ProjectSamples>) -> Vec<Measure> {
    let sides = samples.map(|side| &side.passes);
    let summed = |is_in: &dyn Fn(&String) -> bool| {
        let sum = |build: &BTreeMap<String, f64>| {
            build.iter().filter(|(name, _)| is_in(name)).map(|(_, seconds)| seconds).sum()
        };
        sides.map(|side| side.iter().map(sum).collect::<Vec<f64>>())
    };
    let wholes = summed(&|_| true).map(|side| median(&side));
    let names: BTreeSet<&String> = sides.iter().copied().flatten().flat_map(BTreeMap::keys).collect();
    let of_pass = |pass: &String| {
        sides.map(|side| side.iter().map(|build| build.get(pass).copied().unwrap_or(0.0)).collect())
    };
    let mut rows: Vec<Measure> = names
        .into_iter()
        .map(|pass| Measure {
            resolution: resolution(samples, &|name| name == pass),
            ..Measure::new(project, pass, of_pass(pass))
        })
        .collect();
    rows.retain(|row| {
        Side::BOTH.into_iter().any(|side| row.medians[side] >= LEAST_SHARE_OF_A_PASS * wholes[side])
    });
    let is_other = |name: &String| rows.iter().all(|row| row.measure != *name);
    let others = Measure {
        resolution: resolution(samples, &is_other),
        ..Measure::new(project, OTHER_PASSES, summed(&is_other))
    };
    rows.push(others);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 12 projects of 20 samples with 3% noise, the first of them slowed by a factor.
    fn simulated(state: &mut u64, slowdown: f64) -> Benchmark {
        let mut uniform = || {
            *state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            ((*state >> 11) + 1) as f64 / (1u64 << 53) as f64
        };
        let mut normal = || (-2.0 * uniform().ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos();
        let mut draw = |mean: f64| (0..20).map(|_| mean * (1.0 + 0.03 * normal())).collect::<Vec<_>>();
        let project = |index: usize| {
            let samples = ProjectSamples {
                seconds: draw(if index == 0 { slowdown } else { 1.0 }),
                bytes: draw(1e8),
                ..ProjectSamples::default()
            };
            (index.to_string(), samples)
        };
        Benchmark { projects: (0..12).map(project).collect(), warnings: Vec::new() }
    }

    #[test]
    fn noise_seldom_raises_an_alarm_and_a_tenth_more_always_does() {
        let mut state = 1;
        let mut alarms = |trials: usize, slowdown: f64| {
            let comparisons = (0..trials).map(|_| {
                Comparison::of(&simulated(&mut state, 1.0), &simulated(&mut state, slowdown)).unwrap()
            });
            comparisons.filter(|comparison| comparison.rows.iter().any(|row| row.is_worse_than(0.0))).count()
        };
        let false_alarms = alarms(1000, 1.0);
        println!("false alarms in 1000: {false_alarms}");
        assert!(false_alarms <= 50);
        assert_eq!(alarms(200, 1.1), 200);
    }
}
