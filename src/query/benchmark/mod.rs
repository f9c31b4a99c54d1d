//! Compares benchmarks with the first of them.

pub mod files;
pub mod samples;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use passtat::format::names::UNDIVIDED;

use super::Outcome;
use super::align::{OldNew, Side};
use super::statistics::{self, geometric_mean, holm, least_p, mann_whitney, median};
use super::steps::FRONT_END;
use crate::model::costs::Sum;
use crate::thresholds::changes::{LEAST_SHARE_OF_A_PASS, SIGNIFICANCE};
use files::FileRatios;
use samples::{Benchmark, ProjectSamples};

pub const CPU_TIME: &str = "cpu_time";
const OTHER_PASSES: &str = "(other passes)";

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Changed,
    Unchanged,
    /// No result that these samples could have had would be significant. With so many on each side, one could.
    TooFewSamples {
        enough: usize,
    },
}

/// One measure of one project, under the baseline and under another configuration.
pub struct Measure {
    pub config: String,
    pub project: String,
    /// `time`, `memory`, `cpu_time`, a part of the build, or a pass.
    pub measure: String,
    pub samples: OldNew<Vec<f64>>,
    pub medians: OldNew<f64>,
    pub p: f64,
    pub corrected_p: f64,
    pub verdict: Verdict,
    /// For a pass, the instructions that it added, and the geometric mean of its time's ratios by file.
    pub deltas: Option<OldNew<Sum>>,
    pub mean_ratio: Option<f64>,
    /// A smaller difference may be the sampler's doing.
    resolution: f64,
    ratio_interval: OnceCell<Option<[f64; 2]>>,
}

/// One project's samples under the baseline, and under `config`.
#[derive(Clone, Copy)]
struct Pair<'a> {
    config: &'a str,
    project: &'a str,
    sides: OldNew<&'a ProjectSamples>,
}

impl Measure {
    fn new(Pair { config, project, .. }: Pair, measure: &str, samples: OldNew<Vec<f64>>) -> Self {
        let (medians, p) =
            (samples.each().map(|side| median(side)), mann_whitney(&samples.old, &samples.new));
        Self {
            config: config.to_owned(),
            project: project.to_owned(),
            measure: measure.to_owned(),
            samples,
            medians,
            p,
            corrected_p: p,
            verdict: Verdict::Unchanged,
            deltas: None,
            mean_ratio: None,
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

    /// Counts are exact, and need no test.
    pub fn has_other_deltas(&self) -> bool {
        self.deltas.is_some_and(|deltas| deltas.change() != 0)
    }

    fn is_beside(&self, other: &Self) -> bool {
        (&self.config, &self.project) == (&other.config, &other.project)
    }

    fn is_worse_than(&self, percent: f64) -> bool {
        self.verdict == Verdict::Changed
            && self.change().map_or(self.medians.new > 0.0, |change| change * 100.0 > percent)
    }
}

/// Corrects for the number of tests, and gives each its verdict.
fn judged(mut rows: Vec<Measure>) -> Vec<Measure> {
    let (corrected, tests) = (holm(&rows.iter().map(|row| row.p).collect::<Vec<_>>()), rows.len() as f64);
    let enough = (1..).find(|&each| least_p(each, each) * tests <= SIGNIFICANCE).unwrap_or_default();
    for (row, corrected_p) in rows.iter_mut().zip(corrected) {
        let least = least_p(row.samples.old.len(), row.samples.new.len());
        // With ties the approximation can promise more than so few samples can.
        let is_significant = corrected_p <= SIGNIFICANCE
            && least <= SIGNIFICANCE
            && (row.resolution == 0.0 || row.difference().abs() > row.resolution);
        row.corrected_p = corrected_p;
        row.verdict = match is_significant {
            true => Verdict::Changed,
            false if least * tests > SIGNIFICANCE => Verdict::TooFewSamples { enough },
            false => Verdict::Unchanged,
        };
    }
    rows
}

/// The samples on each side with which all of these rows could be decided, if some can't.
pub fn enough_samples<'a>(rows: impl IntoIterator<Item = &'a Measure>) -> Option<usize> {
    let enough =
        |row: &Measure| if let Verdict::TooFewSamples { enough } = row.verdict { Some(enough) } else { None };
    rows.into_iter().filter_map(enough).max()
}

/// Of the changes in one measure, over the projects.
pub fn mean_change<'a>(rows: impl Iterator<Item = &'a Measure>) -> Option<f64> {
    geometric_mean(rows.filter_map(Measure::change).map(|change| change + 1.0)).map(|ratio| ratio - 1.0)
}

pub struct Comparison {
    /// Of the configurations, the baseline's first.
    pub names: Vec<String>,
    pub llvm_versions: Vec<String>,
    /// Time, then memory, for each project.
    pub rows: Vec<Measure>,
    /// Of each project whose sides both have that.
    pub cpu_times: Vec<Measure>,
    /// Of those that every configuration has, since means over other files would not compare.
    pub files: Vec<FileRatios>,
    pub files_left_out: Vec<String>,
    /// The largest difference first.
    pub passes: Vec<Measure>,
    /// All steps, the front end, its phases and linking, for each project.
    pub parts: Vec<Measure>,
    pub only: OldNew<Vec<String>>,
}

impl Comparison {
    pub fn of(old: &Benchmark, others: &[Benchmark]) -> Result<Self> {
        let (mut rows, mut cpu_times, mut files) = (Vec::new(), Vec::new(), Vec::new());
        let (mut passes, mut parts, mut only) = (Vec::new(), Vec::new(), OldNew::<Vec<String>>::default());
        for new in others {
            let alone = |here: &Benchmark, there: &Benchmark| {
                Vec::from_iter(here.projects.keys().filter(|it| !there.projects.contains_key(*it)).cloned())
            };
            let (lost, added) = (alone(old, new), alone(new, old));
            if lost.len() == old.projects.len() {
                let (old, new) = (lost.join(", "), added.join(", "));
                bail!("the files have no project in common: the old has {old}, and the new {new}");
            }
            let named =
                |project| if others.len() > 1 { format!("{project} ({})", new.name) } else { project };
            only.old.extend(lost.into_iter().map(named));
            only.new.extend(added.into_iter().map(named));
            for (project, before) in &old.projects {
                let Some(after) = new.projects.get(project) else { continue };
                let sides = OldNew { old: before, new: after };
                let pair = Pair { config: &new.name, project, sides };
                rows.push(Measure::new(pair, "time", sides.map(|side| side.seconds.clone())));
                rows.push(Measure::new(pair, "memory", sides.map(|side| side.bytes.clone())));
                if sides.iter().all(|side| !side.cpu_seconds.is_empty()) {
                    cpu_times.push(Measure::new(pair, CPU_TIME, sides.map(|side| side.cpu_seconds.clone())));
                }
                parts.extend(part_rows(pair));
                files.extend(files::ratios(&new.name, project, sides));
                if sides.iter().all(|side| !side.passes.is_empty()) {
                    passes.extend(pass_rows(pair));
                }
            }
        }
        passes.sort_by(|a, b| b.difference().abs().total_cmp(&a.difference().abs()));
        let all = || [old].into_iter().chain(others);
        let partial = files::not_in_all(&Vec::from_iter(all()));
        files.retain(|row| !partial.contains(&(&row.project, &row.file)));
        let files_left_out = partial.into_iter().map(|(_, file)| file.clone()).collect();
        let (names, llvm_versions) = all().map(|side| (side.name.clone(), side.llvm_versions())).unzip();
        let [rows, cpu_times, passes, parts] = [rows, cpu_times, passes, parts].map(judged);
        Ok(Self { names, llvm_versions, rows, cpu_times, files, files_left_out, passes, parts, only })
    }

    /// As `rows`, with processor time in place of the wall's where both sides have it: it is the steadier.
    pub fn headline(&self) -> impl Iterator<Item = &Measure> {
        let steadier =
            |row: &Measure| self.cpu_times.iter().find(|it| row.measure == "time" && it.is_beside(row));
        self.rows.iter().map(move |row| steadier(row).unwrap_or(row))
    }

    /// For all tables.
    pub fn enough_samples(&self) -> Option<usize> {
        enough_samples([&self.rows, &self.cpu_times, &self.parts, &self.passes].into_iter().flatten())
    }

    /// The wall times that changed, where `headline` has a processor time that didn't change that way.
    pub fn dissenting_times(&self) -> impl Iterator<Item = &Measure> {
        let way = |row: &Measure| (row.verdict == Verdict::Changed).then(|| row.difference() > 0.0);
        let pairs = self.rows.iter().zip(self.headline());
        pairs.filter(move |(wall, lead)| way(wall).is_some() && way(wall) != way(lead)).map(|(wall, _)| wall)
    }

    pub fn worse_than(&self, percent: f64) -> impl Iterator<Item = &Measure> {
        self.rows.iter().filter(move |row| row.is_worse_than(percent))
    }

    /// `excuses_missing` says that the projects which only the old side has are accounted for.
    pub fn outcome(&self, percent: f64, excuses_missing: bool) -> Outcome {
        if self.worse_than(percent).next().is_some() {
            Outcome::Fails
        } else if enough_samples(&self.rows).is_some() || !excuses_missing && !self.only.old.is_empty() {
            Outcome::Unknown
        } else {
            Outcome::Passes
        }
    }

    pub fn changed_times(&self) -> impl Iterator<Item = &Measure> {
        self.headline().filter(|row| row.measure != "memory" && row.verdict == Verdict::Changed)
    }

    pub fn changed_passes(&self) -> impl Iterator<Item = &Measure> {
        self.passes.iter().filter(|row| row.verdict == Verdict::Changed)
    }

    /// The front end of a project, if it changed in the same direction as its `time`.
    pub fn front_end_behind(&self, time: &Measure) -> Option<&Measure> {
        let row = self.parts.iter().find(|row| row.is_beside(time) && row.measure == FRONT_END)?;
        (row.verdict == Verdict::Changed && row.difference() * time.difference() > 0.0).then_some(row)
    }

    /// The passes of a project that changed in the same direction as its `time`.
    pub fn passes_behind(&self, time: &Measure) -> impl Iterator<Item = &Measure> {
        self.changed_passes().filter(|row| row.is_beside(time) && row.difference() * time.difference() > 0.0)
    }
}

/// Those that both sides recorded.
fn part_rows(pair @ Pair { sides, .. }: Pair) -> Vec<Measure> {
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
        .map(|(name, samples)| Measure::new(pair, name, samples))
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

fn pass_rows(pair @ Pair { sides: samples, .. }: Pair) -> Vec<Measure> {
    let sides = samples.map(|side| &side.passes);
    let summed = |is_in: &dyn Fn(&String) -> bool| {
        let sum = |build: &BTreeMap<String, f64>| {
            build.iter().filter(|(name, _)| is_in(name)).map(|(_, seconds)| seconds).sum()
        };
        sides.map(|side| side.iter().map(sum).collect::<Vec<f64>>())
    };
    let deltas = |is_in: &dyn Fn(&String) -> bool| {
        let sides = OldNew { old: samples.old.deltas.as_ref()?, new: samples.new.deltas.as_ref()? };
        Some(sides.map(|side| side.iter().filter(|(name, _)| is_in(name)).map(|(_, delta)| delta).sum()))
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
            deltas: deltas(&|name| name == pass),
            mean_ratio: files::mean_ratio_of_pass(pass, samples),
            ..Measure::new(pair, pass, of_pass(pass))
        })
        .collect();
    rows.retain(|row| {
        row.has_other_deltas()
            || Side::BOTH.into_iter().any(|side| row.medians[side] >= LEAST_SHARE_OF_A_PASS * wholes[side])
    });
    let is_other = |name: &String| rows.iter().all(|row| row.measure != *name);
    let others = Measure {
        resolution: resolution(samples, &is_other),
        deltas: deltas(&is_other),
        ..Measure::new(pair, OTHER_PASSES, summed(&is_other))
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
        Benchmark { name: String::new(), projects: (0..12).map(project).collect(), warnings: Vec::new() }
    }

    #[test]
    fn noise_seldom_raises_an_alarm_and_a_tenth_more_always_does() {
        let mut state = 1;
        let mut alarms = |trials: usize, slowdown: f64| {
            let comparisons = (0..trials).map(|_| {
                Comparison::of(&simulated(&mut state, 1.0), &[simulated(&mut state, slowdown)]).unwrap()
            });
            comparisons.filter(|comparison| comparison.rows.iter().any(|row| row.is_worse_than(0.0))).count()
        };
        let false_alarms = alarms(1000, 1.0);
        println!("false alarms in 1000: {false_alarms}");
        assert!(false_alarms <= 50);
        assert_eq!(alarms(200, 1.1), 200);
    }
}
