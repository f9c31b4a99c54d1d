//! What the iterations of one configuration measured.

use std::collections::{BTreeMap, BTreeSet};

use passtat::format::Statistic;

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::units::Unit;
use crate::query::rollup;
use crate::query::steps::parts;

pub struct Benchmark {
    /// Its configuration's.
    pub name: String,
    pub projects: BTreeMap<String, ProjectSamples>,
    pub warnings: Vec<String>,
}

impl Benchmark {
    pub fn llvm_versions(&self) -> String {
        let all = self.projects.values().flat_map(|project| &project.llvm_versions);
        Vec::from_iter(BTreeSet::from_iter(all.map(String::as_str))).join(" and ")
    }
}

#[derive(Default)]
pub struct ProjectSamples {
    pub seconds: Vec<f64>,
    pub bytes: Vec<f64>,
    /// Of the whole build, where that was recorded.
    pub cpu_seconds: Vec<f64>,
    /// For each iteration that left logs, each pass's seconds.
    pub passes: Vec<BTreeMap<String, f64>>,
    /// For each iteration that left steps, the seconds of each of its `parts`.
    pub parts: Vec<Vec<(&'static str, f64)>>,
    /// For each pass of the back end, its samples in all iterations.
    pub ticks: BTreeMap<String, f64>,
    /// The instructions that each pass added in the last iteration, if that was recorded.
    pub deltas: Option<BTreeMap<String, Sum>>,
    pub files: BTreeMap<String, FileSamples>,
    pub llvm_versions: BTreeSet<String>,
}

/// Each list has a figure for each iteration that recorded one.
#[derive(Default)]
pub struct FileSamples {
    /// After optimization.
    pub instructions: Vec<f64>,
    /// The processor time of its compiles, and the part of that in passes.
    pub cpu_ns: Vec<f64>,
    pub pass_ns: Vec<f64>,
    /// Each pass's processor time in all iterations.
    pub passes: BTreeMap<String, f64>,
}

impl ProjectSamples {
    /// Adds the recording of one iteration.
    pub fn add(&mut self, build: &Build) {
        let (recording, seconds) = (&build.recording, |time_ns: Sum| time_ns as f64 / 1e9);
        let passes = || build.passes.iter().map(|(&(pass, _), total)| (build.pass(pass), total.work));
        if recording.damaged > 0 {
            return;
        }
        self.llvm_versions.extend(build.llvm_versions().into_iter().map(str::to_owned));
        if recording.steps > 0 {
            self.parts
                .push(parts(build).into_iter().map(|(name, time_ns)| (name, seconds(time_ns))).collect());
        }
        if recording.modules > 0 {
            self.passes.push(rollup(passes().map(|(name, work)| (name, seconds(work.time.cpu)))));
            let is_counted = recording.lacking(Statistic::Opcodes) == 0;
            self.deltas = is_counted.then(|| rollup(passes().map(|(name, work)| (name, work.delta))));
        }
        for (name, work) in passes() {
            *self.ticks.entry(name).or_default() += work.samples as f64;
        }
    }

    /// Adds one iteration's figures of each source. With a `name`, they all are of that one file.
    pub fn add_files(&mut self, build: &Build, name: Option<&str>) {
        if build.recording.damaged > 0 {
            return;
        }
        let name_of =
            |unit: Option<&Unit>| name.map(str::to_owned).or(unit.map(|it| build.root.shorten(it.name())));
        let (mut instructions, mut pass_ns) =
            (BTreeMap::<String, f64>::new(), BTreeMap::<String, f64>::new());
        for module in &build.modules {
            let Some(file) = name_of(Some(&module.role.unit)) else { continue };
            if let Some(after) =
                module.chosen_after.filter(|_| module.is_counted && module.role.speaks_for.after)
            {
                *instructions.entry(file.clone()).or_default() += after as f64;
            }
            let (passes, in_passes) = (&mut self.file(file.clone()).passes, pass_ns.entry(file).or_default());
            for (pass, _, work) in module.passes.rows() {
                *passes.entry(build.pass(pass)).or_default() += work.time.cpu as f64;
                *in_passes += work.time.cpu as f64;
            }
        }
        instructions.into_iter().for_each(|(file, count)| self.file(file).instructions.push(count));
        pass_ns.into_iter().for_each(|(file, time_ns)| self.file(file).pass_ns.push(time_ns));
        let steps = build.steps.iter().filter_map(|step| Some((name_of(step.unit.as_ref())?, step.time.cpu)));
        rollup(steps).into_iter().for_each(|(file, time_ns)| self.file(file).cpu_ns.push(time_ns as f64));
    }

    fn file(&mut self, name: String) -> &mut FileSamples {
        self.files.entry(name).or_default()
    }
}
