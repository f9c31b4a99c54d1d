//! A build by the phases of its compilers, and by procedural macro.

use super::{ranked, rollup};
use crate::model::activities::Activity;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::front_end::crates::{CrateWork, MacroCost};
use crate::model::units::Unit;

/// Of compilers whose front end has no samples.
const UNDIVIDED: &str = "front end (undivided)";

pub struct PhaseRow<'a> {
    /// `None` for what all compilers share.
    pub compiler: Option<&'static str>,
    pub phase: &'a str,
    pub cpu_ns: Sum,
}

fn longest_first(mut rows: Vec<PhaseRow>) -> Vec<PhaseRow> {
    rows.sort_by_key(|row| -row.cpu_ns);
    rows
}

pub fn of_the_front_ends(build: &Build) -> Vec<PhaseRow<'_>> {
    let (front_ends, mut rows) = (&build.front_ends, Vec::new());
    if front_ends.compiles > 0 {
        rows.extend(front_ends.phases.named().map(|(phase, cpu_ns)| PhaseRow {
            compiler: Some("clang"),
            phase,
            cpu_ns,
        }));
    }
    rows.extend(of_crates(&front_ends.crates));
    rows
}

/// The longest first.
pub fn of_crates<'a>(crates: impl IntoIterator<Item = &'a CrateWork>) -> Vec<PhaseRow<'a>> {
    let sums = rollup(crates.into_iter().flat_map(|it| &it.parts).map(|part| (&*part.phase, part.cpu_ns)));
    longest_first(Vec::from_iter(sums.into_iter().map(|(phase, cpu_ns)| PhaseRow {
        compiler: Some("rustc"),
        phase,
        cpu_ns,
    })))
}

/// With what follows the front ends, so that they come to all of the compilers' time. The longest first.
pub fn all(build: &Build) -> Vec<PhaseRow<'_>> {
    let (total, mut rows) = (build.total, of_the_front_ends(build));
    let rest_ns = total.outside.front_end_ns - rows.iter().map(|row| row.cpu_ns).sum::<Sum>();
    let others = [
        (UNDIVIDED, rest_ns),
        ("optimizer", total.optimizer.cpu),
        ("back end", total.backend.cpu),
        (Activity::Linking.phase(), total.outside.link_ns),
        ("unexplained", total.outside.unexplained_ns()),
    ];
    rows.extend(others.map(|(phase, cpu_ns)| PhaseRow { compiler: None, phase, cpu_ns }));
    rows.retain(|row| row.cpu_ns > 0);
    longest_first(rows)
}

pub fn crates_of<'a>(build: &'a Build, unit: &'a Unit) -> impl Iterator<Item = &'a CrateWork> {
    build.front_ends.crates.iter().filter(move |work| work.unit.as_ref() == Some(unit))
}

/// The longest first.
pub fn activities<'a>(crates: impl Iterator<Item = &'a CrateWork>) -> Vec<(Activity, Sum)> {
    let parts = crates.flat_map(|work| &work.parts);
    ranked(parts.filter_map(|part| Some((part.activity?, part.cpu_ns))), |time_ns| *time_ns)
}

/// The work and the waits of the procedural macros in one crate.
pub fn in_macros(build: &Build, unit: &Unit) -> MacroCost {
    let mut sum = MacroCost::default();
    for (_, cost) in crates_of(build, unit).flat_map(|work| &work.macros) {
        sum += *cost;
    }
    sum
}

pub struct MacroRow<'a> {
    pub name: &'a str,
    pub cost: MacroCost,
    /// The crate in which it took longest.
    pub most_in: Option<&'a Unit>,
}

/// By their work and their waits together.
pub fn macros<'a>(build: &'a Build) -> Vec<MacroRow<'a>> {
    let uses =
        || build.front_ends.crates.iter().flat_map(|work| work.macros.iter().map(move |it| (work, it)));
    let rows = ranked(uses().map(|(_, (name, cost))| (&**name, *cost)), MacroCost::weight_ns);
    let row = |(name, cost): (&'a str, MacroCost)| {
        let most = uses().filter(|(_, it)| *it.0 == *name).max_by_key(|(_, it)| it.1.weight_ns());
        MacroRow { name, cost, most_in: most.and_then(|(work, _)| work.unit.as_ref()) }
    };
    rows.into_iter().map(row).collect()
}
