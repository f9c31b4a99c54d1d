//! Where the processor time of two builds differs: in parts, headers, templates, steps and targets.

use std::collections::BTreeMap;

use super::difference::change;
use super::matching;
use crate::model::paths::{self, Root};
use crate::query::Sum;
use crate::query::frontend::headers::HeaderRow;
use crate::query::time::parts;
use crate::query::time::steps::StepRow;
use crate::query::time::totals::Times;

/// What a change between two single measurements must reach to be worth a look.
#[derive(Clone, Copy)]
struct Noise {
    least_ns: Sum,
    /// Of the larger time, on top of `least_ns`.
    percent: Sum,
}

const OF_A_PART: Noise = Noise { least_ns: 200_000_000, percent: 15 };
/// Wider, as there are many rows, and less averages out in each.
const OF_A_ROW: Noise = Noise { least_ns: 50_000_000, percent: 33 };

pub struct Timing {
    pub name: String,
    /// Where the name is short for one.
    pub path: Option<String>,
    /// `None` on a side that doesn't have it.
    pub times_ns: [Option<Sum>; 2],
    pub is_notable: bool,
}

impl Timing {
    fn new(name: String, times_ns: [Option<Sum>; 2], noise: Noise) -> Self {
        let [old, new] = times_ns.map(|time_ns| time_ns.unwrap_or(0));
        let is_notable = (new - old).abs() >= noise.least_ns + old.max(new) * noise.percent / 100;
        Self { name, path: None, times_ns, is_notable }
    }

    pub fn figures(&self) -> [Sum; 2] {
        self.times_ns.map(|time_ns| time_ns.unwrap_or(0))
    }

    pub fn delta(&self) -> Sum {
        change(self.figures())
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
    pub fn of(sides: [&Times; 2], is_partial: bool) -> Option<Self> {
        if sides.iter().any(|side| side.steps.is_empty()) {
            return None;
        }
        let [old, new] = sides.map(parts::of);
        let on_both = old.into_iter().filter_map(|(name, old)| {
            let new = new.iter().find(|part| part.0 == name)?.1;
            Some(Timing::new(name.to_owned(), [Some(old), Some(new)], OF_A_PART))
        });
        let mut parts: Vec<Timing> = on_both.collect();
        let whole_ns = parts[0].figures().into_iter().max().unwrap_or(0);
        let noise = Noise { least_ns: OF_A_ROW.least_ns.max(whole_ns / 100), ..OF_A_ROW };
        parts
            .iter_mut()
            .for_each(|part| part.is_notable &= !is_partial && part.delta().abs() >= noise.least_ns);

        let has_front_ends = sides.iter().all(|side| side.front_ends.compiles > 0);
        let (headers, templates) = if has_front_ends {
            (headers(sides, noise), templates(sides, noise))
        } else {
            Default::default()
        };
        let (steps, targets) = steps_and_targets(sides, noise);
        let [headers, templates, steps, targets] = [headers, templates, steps, targets].map(|mut rows| {
            rows.iter_mut().for_each(|row| row.is_notable &= !is_partial);
            rows.sort_by_key(|row| (!row.is_notable, -row.delta().abs()));
            rows
        });
        Some(Self { parts, headers, templates, steps, targets, is_partial })
    }

    pub fn part(&self, name: &str) -> Option<&Timing> {
        self.parts.iter().find(|part| part.name == name)
    }

    pub fn has_notable(&self) -> bool {
        let lists = [&self.parts, &self.headers, &self.templates, &self.steps, &self.targets];
        lists.into_iter().flatten().any(|row| row.is_notable)
    }

    /// How many steps only this side ran, and their time, if that is a twentieth of the side's.
    pub fn only_on(&self, side: usize) -> Option<(usize, Sum)> {
        let alone = || self.steps.iter().filter(|step| step.times_ns[1 - side].is_none());
        let time_ns: Sum = alone().map(|step| step.figures()[side]).sum();
        (20 * time_ns > self.parts[0].figures()[side]).then(|| (alone().count(), time_ns))
    }
}

/// As files are paired, except that two lone ones need the same name.
pub(super) fn pairs(paths: &[Vec<String>; 2]) -> Vec<matching::FilePair> {
    let name = |side: usize, index: usize| paths[side][index].rsplit('/').next();
    let split = |pair: matching::FilePair| match pair {
        [Some(old), Some(new)] if name(0, old) != name(1, new) => vec![[Some(old), None], [None, Some(new)]],
        _ => vec![pair],
    };
    matching::pairs([&paths[0], &paths[1]]).into_iter().flat_map(split).collect()
}

fn headers(sides: [&Times; 2], noise: Noise) -> Vec<Timing> {
    let rows = sides.map(|side| side.front_ends.headers.ranked());
    let paths = rows.each_ref().map(|rows| Vec::from_iter(rows.iter().map(|row| row.path.clone())));
    let roots = [0, 1].map(|side| {
        let own = rows[side].iter().filter(|row| !row.figures.is_system).map(|row| &row.path);
        Root::of(own.chain(&sides[side].chosen.files.names.all()))
    });
    let timing = |pair: matching::FilePair| {
        let both: [Option<&HeaderRow>; 2] = [0, 1].map(|side| pair[side].map(|index| &rows[side][index]));
        let side = usize::from(both[1].is_some());
        let HeaderRow { path, figures, .. } = both[side]?;
        let name = paths::as_included(path).filter(|_| figures.is_system);
        let name = name.unwrap_or_else(|| roots[side].shorten(path));
        let timing = Timing::new(name, both.map(|row| Some(row?.figures.cpu_ns)), noise);
        // What a system header includes only repeats that header's change.
        let is_direct = both.iter().flatten().any(|row| row.figures.is_direct);
        Some(Timing { path: Some(path.clone()), is_notable: timing.is_notable && is_direct, ..timing })
    };
    pairs(&paths).into_iter().filter_map(timing).collect()
}

fn templates(sides: [&Times; 2], noise: Noise) -> Vec<Timing> {
    let mut rows: BTreeMap<String, ([Option<Sum>; 2], [f64; 2])> = BTreeMap::new();
    for (side, times) in sides.into_iter().enumerate() {
        for row in times.front_ends.templates.ranked() {
            let (times_ns, samples) = rows.entry(row.name).or_default();
            (times_ns[side], samples[side]) = (Some(row.figures.cpu_ns), row.figures.samples as f64);
        }
    }
    let timing = |(name, (times_ns, [old, new])): (String, (_, [f64; 2]))| {
        let timing = Timing::new(name, times_ns, noise);
        // A count of samples varies by its square root.
        Timing { is_notable: timing.is_notable && (new - old).abs() >= 3.0 * (new + old).sqrt(), ..timing }
    };
    rows.into_iter().map(timing).collect()
}

/// Whether a driver made the name up for an object that it goes on to link: `a-1f2e3d.o`, `ccAb12Cd.o`.
fn is_temporary(output: &str) -> bool {
    let Some(stem) = output.rsplit('/').next().and_then(|name| name.strip_suffix(".o")) else { return false };
    let is_random = |tail: &str| tail.len() == 6 && tail.bytes().all(|byte| byte.is_ascii_hexdigit());
    stem.rsplit_once('-').is_some_and(|(_, tail)| is_random(tail))
        || stem.len() == 8 && stem.starts_with("cc")
}

/// What stays the same from one build to the next. rustc's outputs have hashes in their names.
pub(super) fn identity(step: &StepRow) -> String {
    match (&step.crate_type, &step.file, &step.output) {
        (Some(kind), Some(name), _) => crate::model::units::with_kind(name, kind),
        (_, Some(file), output) if output.as_deref().is_none_or(is_temporary) => file.clone(),
        _ if step.tool.starts_with("build-script-") => format!("({})", step.target),
        (.., Some(output)) if !step.coordinates => output.clone(),
        _ => format!("({})", step.tool),
    }
}

fn steps_and_targets(sides: [&Times; 2], noise: Noise) -> (Vec<Timing>, Vec<Timing>) {
    let grouped = sides.map(|side| {
        let mut groups: BTreeMap<String, (Sum, &StepRow)> = BTreeMap::new();
        side.steps
            .iter()
            .for_each(|step| groups.entry(identity(step)).or_insert((0, step)).0 += step.time.cpu);
        Vec::from_iter(groups)
    });
    let paths = grouped.each_ref().map(|groups| Vec::from_iter(groups.iter().map(|group| group.0.clone())));
    let pairs = pairs(&paths);
    let of_pair =
        |pair: &matching::FilePair| [0, 1].map(|side| pair[side].map(|index| grouped[side][index].1));
    let steps = pairs.iter().zip(matching::names(&pairs, &paths));
    let steps = steps.map(|(pair, name)| Timing::new(name, of_pair(pair).map(|step| Some(step?.0)), noise));

    // Loose objects are called after their directory, which may be the checkout.
    let renamed: BTreeMap<&str, &str> = (pairs.iter().map(of_pair))
        .filter_map(|[old, new]| Some((&*old?.1.target, &*new?.1.target)))
        .filter(|(old, new)| old.starts_with('(') && new.starts_with('('))
        .collect();
    let mut targets: BTreeMap<&str, [Option<Sum>; 2]> = BTreeMap::new();
    for (side, times) in sides.into_iter().enumerate() {
        for step in times.steps.iter().filter(|step| !step.coordinates) {
            let name = renamed.get(&*step.target).copied().filter(|_| side == 0).unwrap_or(&step.target);
            *targets.entry(name).or_default()[side].get_or_insert(0) += step.time.cpu;
        }
    }
    let targets = targets.into_iter().map(|(name, times_ns)| Timing::new(name.to_owned(), times_ns, noise));
    (steps.collect(), targets.collect())
}
