//! Pairs the units that have logs.

use super::checkouts::Checkouts;
use super::paths::{by_key, by_path, split};
use super::sides::{OldNew, Pair, Side};
use crate::model::build::Build;
use crate::model::modules::Module;
use crate::model::units::Unit;

pub struct UnitPair {
    pub units: Pair<Unit>,
    /// Its new path, else its old one, less that side's root.
    pub name: String,
}

/// Those in which an optimizer ran.
pub fn counted_modules<'a>(build: &'a Build, unit: &Unit) -> impl Iterator<Item = &'a Module> + use<'a> {
    build.modules_of(unit).iter().filter(|module| module.is_counted)
}

/// By their paths, and a renamed file by the names that it defines. Two lone files match, unless one command made both.
pub fn align(checkouts: &Checkouts) -> Vec<UnitPair> {
    let builds = checkouts.builds;
    let units = builds.map(|build| {
        let counted = build.modules.iter().filter(|module| module.is_counted);
        let mut units = Vec::from_iter(counted.map(|module| module.role.unit.clone()));
        units.dedup();
        units
    });
    let is_still_there = |unit: &Unit| checkouts.is_across(Side::Old, unit) == Some(true);
    let (mut pairs, mut alone) = match (&units.old[..], &units.new[..]) {
        ([old], [new]) => (vec![OldNew { old, new }.map(Unit::clone)], OldNew::default()),
        _ => split(by_path(units.clone(), Unit::name)),
    };
    // A new `b/util.c` is not the old `a/util.c` if that is still there.
    let is_a_namesake = |OldNew { old, new }: &mut OldNew<Unit>| {
        old != new && checkouts.unit_across(Side::Old, old) != *new && is_still_there(old)
    };
    if checkouts.is_in_place || units.iter().any(|units| units.len() > 1) {
        for namesakes in pairs.extract_if(.., is_a_namesake) {
            alone.old.push(namesakes.old);
            alone.new.push(namesakes.new);
        }
    }
    let renamed = by_key(alone, |side, unit| {
        let names =
            counted_modules(builds[side], unit).fold(0, |sum, module| module.names_hash.wrapping_add(sum));
        (names != 0 && (side == Side::New || !is_still_there(unit))).then_some(names)
    });
    let mut all: Vec<Pair<Unit>> = pairs.into_iter().map(|pair| pair.map(Some)).chain(renamed).collect();
    all.sort_by(|a, b| (&a.new, &a.old).cmp(&(&b.new, &b.old)));
    let named = |units: Pair<Unit>| {
        let (side, unit) = units.latest();
        UnitPair { name: builds[side].root.shorten(unit.name()), units }
    };
    all.into_iter().map(named).collect()
}
