//! Finds the incremental builds of a series: make leaves no trace of what it skipped.

use std::collections::BTreeSet;

use super::series::{Partial, Point};
use crate::model::build::Build;
use crate::model::units::Unit;
use crate::query::align::checkouts::Checkouts;
use crate::query::align::paths::{by_path, split};
use crate::query::align::{OldNew, Side};

/// The latest build that was taken as whole.
struct Reference {
    index: usize,
    build: Build,
    /// Whether no earlier one vouches for it.
    is_first: bool,
}

#[derive(Default)]
pub struct Skips {
    reference: Option<Reference>,
    /// The build that was last found to lack some of the reference's files, and which.
    lacking: Option<(usize, Vec<Unit>)>,
}

impl Skips {
    /// `build` is that of the last point.
    pub fn check(&mut self, points: &mut [Point], build: Build) {
        let index = points.len() - 1;
        let Some(old) = &self.reference else {
            self.reference = Some(Reference { index, build, is_first: true });
            return;
        };
        let lacks = lacks(OldNew { old: &old.build, new: &build });
        if old.is_first && !lacks.old.is_empty() {
            points[old.index].partial = Some(skipped(&lacks.old, index));
        }
        match self.lacking.take() {
            _ if lacks.new.is_empty() => {}
            // The same few files twice in a row have left the build, though they are still on disk.
            Some((before, same)) if same == lacks.new && same.len() < units_of(&build).len() => {
                points[before].partial = None
            }
            _ => {
                points[index].partial = Some(skipped(&lacks.new, old.index));
                self.lacking = Some((index, lacks.new));
                return;
            }
        }
        self.reference = Some(Reference { index, build, is_first: points[old.index].partial.is_some() });
    }
}

fn skipped(lacking: &[Unit], other: usize) -> Partial {
    Partial::Skipped { files: lacking.len(), first: lacking[0].name().to_owned(), other }
}

/// Without the sources that the build deleted again, as a configure step does.
fn units_of(build: &Build) -> Vec<&Unit> {
    let all = BTreeSet::from_iter(
        build.modules.iter().map(|module| &module.role.unit).chain(build.compiled.iter()),
    );
    all.into_iter().filter(|unit| build.has_source(unit.name()) != Some(false)).collect()
}

/// For each side, the other's units that it didn't compile, and that were not removed or added between.
fn lacks(builds: OldNew<&Build>) -> OldNew<Vec<Unit>> {
    let (units, checkouts) = (builds.map(units_of), Checkouts::of(builds));
    let counts = units.each().map(Vec::len);
    let alone = split(by_path(units, |unit| unit.name())).1;
    OldNew::from_fn(|side: Side| {
        let (build, other) = (builds[side], side.other());
        // A directory where nothing was compiled has no listing. With no listings at all, the number decides.
        let if_unknown = build.recording.runs.iter().any(|run| run.has_listings())
            || 2 * alone[other].len() > counts[other] && counts != OldNew { old: 1, new: 1 };
        let is_lacking = |unit: &&&Unit| {
            checkouts.is_across(other, unit).unwrap_or(if_unknown)
                && !does_without(build, unit, builds[other])
        };
        alone[other].iter().filter(is_lacking).map(|&unit| unit.clone()).collect()
    })
}

/// Whether `other` precompiled a header, and `build` had no use for that. Its source stays on disk.
fn does_without(build: &Build, unit: &Unit, other: &Build) -> bool {
    let mut compiles = other.steps.iter().filter(|step| step.unit.as_ref() == Some(unit));
    compiles.any(|step| step.output.as_ref().is_some_and(|output| output.ends_with(".pch")))
        && !build.steps.iter().any(|step| step.command.has_any("-include -include-pch"))
}
