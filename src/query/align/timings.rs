//! Where the processor time of two builds differs: in parts, headers, templates, steps, targets and passes.

use std::collections::BTreeMap;

use super::paths::{by_key, by_path};
use super::sides::{OldNew, Pair, Side};
use crate::model::build::Build;
use crate::model::costs::{Sum, Time};
use crate::model::paths::Root;
use crate::model::steps::Step;
use crate::query::steps::parts;
use crate::thresholds::changes::{
    LEAST_OF_THE_BUILD, LONE_STEPS, Margin, OF_A_PART, OF_A_PASS, OF_A_ROW, SAMPLE_DEVIATIONS,
};

fn exceeds(margin: Margin, times_ns: OldNew<Sum>) -> bool {
    times_ns.change().abs() >= margin.least_ns + margin.share.of(times_ns.old.max(times_ns.new))
}

pub struct Timing {
    pub name: String,
    /// Where the name is short for one.
    pub path: Option<String>,
    pub times_ns: Pair<Sum>,
    pub is_notable: bool,
}

impl Timing {
    fn new(name: String, times_ns: Pair<Sum>, margin: Margin) -> Self {
        Self {
            name,
            path: None,
            times_ns,
            is_notable: exceeds(margin, times_ns.map(Option::unwrap_or_default)),
        }
    }

    pub fn figures(&self) -> OldNew<Sum> {
        self.times_ns.map(Option::unwrap_or_default)
    }

    pub fn delta(&self) -> Sum {
        self.figures().change()
    }
}

/// Each list but `parts` has the notable rows first, and then the largest change.
pub struct Timings {
    /// Those that both sides recorded. The first is all steps.
    pub parts: Vec<Timing>,
    pub headers: Vec<Timing>,
    pub templates: Vec<Timing>,
    pub steps: Vec<Timing>,
    pub targets: Vec<Timing>,
    /// Whether the new build may have skipped work, which is no gain.
    pub is_partial: bool,
}

impl Timings {
    /// `None` unless both sides have steps.
    pub fn of(builds: OldNew<&Build>, is_partial: bool) -> Option<Self> {
        if builds.iter().any(|build| build.steps.is_empty()) {
            return None;
        }
        let whole_ns = builds.old.steps_cpu_ns().max(builds.new.steps_cpu_ns());
        let margin = Margin { least_ns: OF_A_ROW.least_ns.max(LEAST_OF_THE_BUILD.of(whole_ns)), ..OF_A_ROW };
        let (OldNew { old, new }, mut parts) = (builds.map(parts), Vec::new());
        for (name, old) in old {
            let Some(&(_, new)) = new.iter().find(|part| part.0 == name) else { continue };
            let part = Timing::new(name.to_owned(), OldNew { old, new }.map(Some), OF_A_PART);
            parts.push(Timing {
                is_notable: part.is_notable && !is_partial && part.delta().abs() >= margin.least_ns,
                ..part
            });
        }
        let (steps, targets) = steps_and_targets(builds, margin);
        let mut timings =
            Self { parts, headers: Vec::new(), templates: Vec::new(), steps, targets, is_partial };
        if builds.iter().all(|build| build.front_ends.compiles > 0) {
            (timings.headers, timings.templates) = (headers(builds, margin), templates(builds, margin));
        }
        for rows in [&mut timings.headers, &mut timings.templates, &mut timings.steps, &mut timings.targets] {
            for row in rows.iter_mut() {
                row.is_notable &= !is_partial;
            }
            rows.sort_by_key(|row| (!row.is_notable, -row.delta().abs()));
        }
        Some(timings)
    }

    pub fn part(&self, name: &str) -> Option<&Timing> {
        self.parts.iter().find(|part| part.name == name)
    }

    pub fn has_notable(&self) -> bool {
        let lists = [&self.parts, &self.headers, &self.templates, &self.steps, &self.targets];
        lists.into_iter().flatten().any(|row| row.is_notable)
    }

    /// How many steps only this side ran, and their time, if that is worth a mention.
    pub fn only_on(&self, side: Side) -> Option<(usize, Sum)> {
        let alone = || self.steps.iter().filter(|step| step.times_ns[side.other()].is_none());
        let time_ns: Sum = alone().map(|step| step.figures()[side]).sum();
        (time_ns > LONE_STEPS.of(self.parts[0].figures()[side])).then(|| (alone().count(), time_ns))
    }
}

/// Those whose time changed by more than two runs usually differ, the largest change first.
pub fn passes(builds: OldNew<&Build>) -> Vec<(String, OldNew<Time>)> {
    let mut times: BTreeMap<String, OldNew<Time>> = BTreeMap::new();
    for side in Side::BOTH {
        for (&(pass, _), total) in &builds[side].passes {
            times.entry(builds[side].pass(pass)).or_default()[side] += total.work.time;
        }
    }
    let is_marked = |times: OldNew<Sum>| {
        times.change().abs() >= OF_A_PASS.least_ns.max(OF_A_PASS.share.of(times.old.max(times.new)))
    };
    let mut rows =
        Vec::from_iter(times.into_iter().filter(|(_, times)| is_marked(times.map(|time| time.cpu))));
    rows.sort_by_key(|(_, times)| -(times.new.cpu - times.old.cpu).abs());
    rows
}

fn headers(builds: OldNew<&Build>, margin: Margin) -> Vec<Timing> {
    let (roots, mut timings) = (builds.map(Build::root_of_headers), Vec::new());
    for pair in by_path(builds.map(|build| build.front_ends.headers.ranked()), |row| &row.path) {
        let (side, row) = pair.latest();
        let name = roots[side].header(&row.path, row.figures.is_system);
        let timing = Timing::new(name, pair.each().map(|row| Some(row.as_ref()?.figures.cpu_ns)), margin);
        // What a system header includes only repeats that header's change.
        let is_direct = pair.iter().flatten().any(|row| row.figures.is_direct);
        timings.push(Timing {
            path: Some(row.path.clone()),
            is_notable: timing.is_notable && is_direct,
            ..timing
        });
    }
    timings
}

fn templates(builds: OldNew<&Build>, margin: Margin) -> Vec<Timing> {
    let mut timings = Vec::new();
    for pair in
        by_key(builds.map(|build| build.front_ends.templates.ranked()), |_, row| Some(row.name.clone()))
    {
        let figures = pair.each().map(|row| row.as_ref().map(|row| row.figures));
        let timing = Timing::new(pair.latest().1.name.clone(), figures.map(|it| Some(it?.cpu_ns)), margin);
        let samples = figures.map(|figures| figures.map_or(0.0, |figures| figures.samples as f64));
        let is_no_chance = samples.change().abs() >= SAMPLE_DEVIATIONS * (samples.old + samples.new).sqrt();
        timings.push(Timing { is_notable: timing.is_notable && is_no_chance, ..timing });
    }
    timings
}

fn steps_and_targets(builds: OldNew<&Build>, margin: Margin) -> (Vec<Timing>, Vec<Timing>) {
    let grouped = builds.map(|build| {
        let mut groups: BTreeMap<String, (Sum, &Step)> = BTreeMap::new();
        for step in &build.steps {
            groups.entry(step.identity()).or_insert((0, step)).0 += step.time.cpu;
        }
        Vec::from_iter(groups)
    });
    let roots = grouped.each().map(|groups| Root::of(groups.iter().map(|(identity, _)| identity)));
    let (mut steps, mut renamed) = (Vec::new(), BTreeMap::new());
    for pair in by_path(grouped, |(identity, _)| identity) {
        let (side, (identity, _)) = pair.latest();
        let groups = pair.each().map(|group| group.as_ref().map(|(_, group)| *group));
        steps.push(Timing::new(roots[side].shorten(identity), groups.map(|group| Some(group?.0)), margin));
        // Loose objects are called after their directory, which may be the checkout.
        if let (Some((_, old)), Some((_, new))) = (groups.old, groups.new)
            && old.target.starts_with('(')
            && new.target.starts_with('(')
        {
            renamed.insert((Side::Old, &old.target), &new.target);
        }
    }
    let mut targets: BTreeMap<&str, Pair<Sum>> = BTreeMap::new();
    for side in Side::BOTH {
        for step in builds[side].steps.iter().filter(|step| !step.coordinates) {
            let name = renamed.get(&(side, &step.target)).copied().unwrap_or(&step.target);
            *targets.entry(name).or_default()[side].get_or_insert(0) += step.time.cpu;
        }
    }
    (
        steps,
        targets.into_iter().map(|(name, times_ns)| Timing::new(name.to_owned(), times_ns, margin)).collect(),
    )
}
