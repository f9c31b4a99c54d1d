//! What the report's page needs to lead from one thing to another: the parts of each file, each
//! function's size along the pipeline, and the tree of includes.

pub mod heat;

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::histories::histories;
use crate::model::build::Build;
use crate::model::costs::{Cost, Ends, PassKind, Sum};
use crate::model::front_end::TemplateUse;
use crate::model::hotspots::HotspotRow;
use crate::model::names::Id;
use crate::model::packed::Packed;
use crate::model::tree::Tree;
use crate::model::units::Unit;

/// More rows of one kind would fill most of a page.
const MOST_ROWS: usize = if cfg!(test) { 8 } else { 100_000 };
/// A function with a curve takes three rows.
const MOST_CURVES: usize = MOST_ROWS / 3;
/// What is large matters as what is slow does. An instruction or a byte weighs about what it takes to compile.
const NS_PER_UNIT_OF_SIZE: Sum = 10_000;

pub fn weight(cpu_ns: Sum, size: Sum) -> u64 {
    cpu_ns.max(size.saturating_mul(NS_PER_UNIT_OF_SIZE)).clamp(0, i64::MAX.into()) as u64
}

/// A list that stays small by dropping its lightest rows.
pub struct Heaviest<'a, T> {
    pub rows: Vec<(u64, &'a Unit, T)>,
    /// The weight of the heaviest row that was dropped.
    pub dropped: Option<u64>,
}

impl<T> Default for Heaviest<'_, T> {
    fn default() -> Self {
        Self { rows: Vec::new(), dropped: None }
    }
}

impl<'a, T> Heaviest<'a, T> {
    fn push(&mut self, weight: u64, unit: &'a Unit, row: T) {
        if Some(weight) > self.dropped {
            self.rows.push((weight, unit, row));
        }
        if self.rows.len() > MOST_ROWS + MOST_ROWS / 4 {
            let floor = self.rows.select_nth_unstable_by_key(MOST_ROWS, |row| Reverse(row.0)).1.0;
            self.rows.retain(|row| row.0 > floor);
            self.dropped = Some(floor);
        }
    }
}

pub fn weight_of_function(cost: &Cost) -> u64 {
    weight(cost.time().cpu, cost.instructions.after)
}

pub fn weight_of_hotspot(row: &HotspotRow) -> u64 {
    weight(row.work().time.cpu, row.work().delta)
}

/// Returns the weight of the heaviest that was dropped.
pub fn keep_heaviest(hotspots: &mut Vec<HotspotRow>) -> Option<u64> {
    hotspots.sort_unstable_by_key(|row| (Reverse(weight_of_hotspot(row)), row.function, row.pass));
    let cut = hotspots.get(MOST_ROWS).map(weight_of_hotspot);
    hotspots.truncate(MOST_ROWS);
    hotspots.shrink_to_fit();
    cut
}

pub struct FilePass {
    pub pass: (Id, PassKind),
    pub cpu_ns: u64,
    /// Runs, or in the back end samples.
    pub count: u64,
    pub delta: i64,
}

pub struct FileFunction {
    pub function: Id,
    pub cpu_ns: u64,
    /// One pass's time has none.
    pub instructions: Option<Ends<u64>>,
}

pub struct FileInclude {
    /// In `Links::includes`.
    pub node: Id,
    pub cpu_ns: u64,
    pub self_cpu_ns: u64,
    pub line: Option<u64>,
}

/// The sizes of a function's largest copy.
pub struct Curve {
    pub instructions: Ends<u64>,
    /// The weightiest run of each pass that changed it, in their order, with the sizes around that run.
    pub runs: Packed<Vec<(Id, Ends<u64>)>>,
}

#[derive(Default)]
pub struct Links<'a> {
    pub passes: Heaviest<'a, FilePass>,
    pub functions: Heaviest<'a, FileFunction>,
    pub headers: Heaviest<'a, FileInclude>,
    pub templates: Heaviest<'a, TemplateUse>,
    /// By function.
    pub curves: FxHashMap<Id, Curve>,
    /// The weight of the heaviest function that was too light for a curve.
    pub dropped_curve: Option<u64>,
    /// Its names are the ids of `Headers`.
    pub includes: Tree,
}

impl<'a> Links<'a> {
    pub fn of(build: &'a Build) -> Self {
        let mut links = Self::default();
        links.add_modules(build);
        links.add_curves(build);
        if !build.filter.is_partial() {
            links.add_steps(build);
        }
        links
    }

    fn add_modules(&mut self, build: &'a Build) {
        for module in &build.modules {
            let unit = &module.role.unit;
            for (pass, kind, work) in module.passes.rows() {
                let (cpu_ns, count, delta) =
                    (work.time.cpu as u64, (work.runs + work.samples) as u64, work.delta as i64);
                self.passes.push(
                    weight(work.time.cpu, work.delta),
                    unit,
                    FilePass { pass: (pass, kind), cpu_ns, count, delta },
                );
            }
            if build.filter.pass.is_some() {
                for hotspot in module.hotspots.rows() {
                    let (function, cpu_ns) = (hotspot.function, hotspot.work.time.cpu as u64);
                    self.functions.push(cpu_ns, unit, FileFunction { function, cpu_ns, instructions: None });
                }
                continue;
            }
            for copy in module.functions.rows() {
                let (Ends { before, after }, cpu_ns) =
                    (copy.cost(module.role.speaks_for).instructions, copy.time().cpu);
                let instructions = Some(Ends { before: before as u64, after: after as u64 });
                let row = FileFunction { function: copy.function, cpu_ns: cpu_ns as u64, instructions };
                self.functions.push(weight(cpu_ns, copy.instructions.after.into()), unit, row);
            }
        }
    }

    fn add_curves(&mut self, build: &Build) {
        let weights = Vec::from_iter(
            (0..build.functions.all.len() as Id).map(|it| weight_of_function(&build.functions.cost(it))),
        );
        if weights.len() > MOST_CURVES {
            self.dropped_curve =
                Some(*weights.clone().select_nth_unstable_by_key(MOST_CURVES, |&it| Reverse(it)).1);
        }
        for history in histories(build) {
            if !history.is_own || Some(weights[history.function as usize]) <= self.dropped_curve {
                continue;
            }
            let changes = history
                .hotspots
                .iter()
                .filter(|it| it.order.is_some() && it.instructions.before != it.instructions.after);
            let runs = Vec::from_iter(changes.map(|hotspot| (hotspot.pass, hotspot.instructions)));
            let instructions =
                Ends { before: history.instructions.before as u64, after: history.instructions.after as u64 };
            let is_larger = |known: &Curve| {
                (instructions.after, instructions) > (known.instructions.after, known.instructions)
            };
            if !runs.is_empty() && self.curves.get(&history.function).is_none_or(is_larger) {
                self.curves.insert(history.function, Curve { instructions, runs: Packed::of(&runs) });
            }
        }
    }

    fn add_steps(&mut self, build: &'a Build) {
        for step in &build.steps {
            let Some(unit) = &step.unit else { continue };
            let mut nodes: Vec<Id> = Vec::new();
            for include in step.includes.rows() {
                let (cpu_ns, self_cpu_ns) = (include.cpu_ns, include.self_cpu_ns);
                let node =
                    self.includes.add(include.includer.map(|place| nodes[place]), include.header, cpu_ns);
                self.headers.push(
                    cpu_ns,
                    unit,
                    FileInclude { node, cpu_ns, self_cpu_ns, line: include.line },
                );
                nodes.push(node);
            }
            for template in step.templates.rows() {
                self.templates.push(template.cpu_ns, unit, template);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_all_rows_above_the_heaviest_that_it_dropped() {
        let (mut list, unit) = (Heaviest::default(), Unit::Source("/a.c".into()));
        for weight in (0..101).map(|index| index * 37 % 101) {
            list.push(weight, &unit, ());
        }
        assert_eq!(list.rows.len() as u64, 100 - list.dropped.unwrap());
        assert!((MOST_ROWS..=MOST_ROWS + 2).contains(&list.rows.len()));
    }
}
