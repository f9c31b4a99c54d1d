//! Where a file of one build would be in the other's checkout, and whether it is there.

use passtat::format::GapCause;
use rustc_hash::FxHashSet;

use super::paths::{by_path, split};
use super::sides::{OldNew, Side};
use crate::model::build::Build;
use crate::model::edges::RecordedFile;
use crate::model::units::Unit;
use crate::query::ranked;

/// A listing has every file with one of these endings.
const SOURCE_ENDINGS: [&str; 4] = [".c", ".cc", ".cpp", ".cxx"];

pub struct Checkouts<'a> {
    pub builds: OldNew<&'a Build>,
    /// The beginnings of paths that end alike, the commonest first.
    roots: Vec<OldNew<&'a str>>,
}

impl<'a> Checkouts<'a> {
    pub fn of(builds: OldNew<&'a Build>) -> Self {
        let sources = builds.map(|build| build.units.iter().filter_map(Unit::as_source).collect());
        let products = builds.map(|build| build.products.all.iter().map(|product| &*product.path).collect());
        let mut votes = Vec::new();
        for paths in
            [sources, products].into_iter().flat_map(|paths| split(by_path::<&str>(paths, |path| path)).0)
        {
            let parts = paths.old.rsplit('/').zip(paths.new.rsplit('/'));
            let shared = parts.take_while(|(old, new)| old == new && !old.is_empty());
            let length: usize = shared.map(|(part, _)| part.len() + 1).sum();
            votes.push((paths.map(|path| &path[..path.len().saturating_sub(length)]), 1));
        }
        Self { builds, roots: ranked(votes, |&votes| votes).into_iter().map(|(roots, _)| roots).collect() }
    }

    /// The path that a file of `side` would have on the other.
    pub fn across(&self, side: Side, path: &str) -> String {
        let moved = self.roots.iter().find_map(|roots| {
            let rest = path.strip_prefix(roots[side]).filter(|rest| rest.starts_with('/'))?;
            Some(format!("{}{rest}", roots[side.other()]))
        });
        moved.unwrap_or_else(|| path.to_owned())
    }

    pub fn unit_across(&self, side: Side, unit: &Unit) -> Unit {
        unit.as_source().map_or(unit.clone(), |path| Unit::Source(self.across(side, path).into()))
    }

    /// Whether the other build has a unit of `side`, compiled or not. `None` where nothing tells.
    pub fn is_across(&self, side: Side, unit: &Unit) -> Option<bool> {
        let (here, there) = (self.builds[side], self.builds[side.other()]);
        if there.compiled.contains(unit) {
            return Some(true);
        }
        let Some(path) = unit.as_source() else { return is_crate_gone(here, there, unit).then_some(false) };
        // The roots are inferred, so the path as it is counts too.
        if there.has_source(path) == Some(true) {
            return Some(true);
        }
        let is_there = there.has_source(&self.across(side, path));
        let is_there = is_there
            .or_else(|| self.is_linked_across(side, path))
            .or_else(|| self.is_in_the_checkout(side, path));
        // make deletes a source that it generated on the way, though that is still a part of the build.
        let would_be_listed =
            here.has_source(path).unwrap_or_else(|| SOURCE_ENDINGS.iter().any(|it| path.ends_with(it)));
        is_there.filter(|&is_there| is_there || would_be_listed)
    }

    /// Whether the new side shows that an old source, a header of its, or its object is no longer the same.
    pub fn has_changed(&self, unit: &Unit) -> bool {
        let OldNew { old, new } = self.builds.map(|build| &build.recording);
        let source = self.builds.old.compiled.get(unit).and_then(Unit::crate_root).unwrap_or(unit.name());
        let differs = |file: &RecordedFile| {
            let path = self.across(Side::Old, &file.path);
            let now = new.runs.iter().rev().find_map(|run| run.edges.file(&path)?.hash.as_ref());
            now.zip(file.hash.as_ref()).is_some_and(|(now, then)| now != then)
        };
        old.runs.iter().any(|run| {
            let Some(source) = run.edges.file(source) else { return false };
            // An object may hold the path of its checkout.
            let is_same_checkout = new.runs.iter().all(|other| other.directory == run.directory);
            run.edges.inputs_of(source).any(differs)
                || is_same_checkout && run.edges.made_of(source).any(differs)
        })
    }

    /// Follows a source into what was made of it. If `b.c` gave `b.o` and that went into `app`, the other
    /// build has `b.c` if it took a `b.o`, and lacks it if it linked `app` without one.
    fn is_linked_across(&self, side: Side, source: &str) -> Option<bool> {
        let (here, there) = (&self.builds[side].recording.runs, &self.builds[side.other()].recording.runs);
        let (edges, source) = here.iter().find_map(|run| Some((&run.edges, run.edges.file(source)?)))?;
        let (mut pending, mut seen, mut is_lacking) = (vec![source], FxHashSet::default(), true);
        while let Some(file) = pending.pop() {
            is_lacking &= edges.made_of(file).next().is_some();
            for made in edges.made_of(file).filter(|made| seen.insert(&made.path)) {
                let path = self.across(side, &made.path);
                match there.iter().find_map(|run| run.edges.file(&path)) {
                    Some(counterpart) if counterpart.is_made => {}
                    Some(_) => return Some(true),
                    None => pending.push(made),
                }
            }
        }
        is_lacking.then_some(false)
    }

    /// For a source whose object no step of the other build would take.
    fn is_in_the_checkout(&self, side: Side, path: &str) -> Option<bool> {
        let last_run = self.builds.map(|build| build.recording.runs.last());
        let (here, there) = (last_run[side]?, last_run[side.other()]?);
        if there.start > here.start || there.directory != here.directory {
            return there.edges.is_on_disk(&self.across(side, path));
        }
        // In one checkout, a file that is older than a build was there for it.
        let modified = here.edges.file(path)?.modified?;
        (there.is_exact && modified < there.start).then_some(true)
    }
}

/// A cargo with no earlier results compiles every dependency. It may have been asked for only some of
/// the project's own crates, so their sources must be gone too.
fn is_crate_gone(here: &Build, there: &Build, unit: &Unit) -> bool {
    let root =
        here.compiled.get(unit).and_then(Unit::crate_root).filter(|root| here.has_source(root) == Some(true));
    let within =
        root.and_then(|root| here.recording.runs.iter().find_map(|run| root.strip_prefix(&run.directory)));
    let mut fresh = there.recording.runs.iter().filter(|run| run.fresh_cargo == Some(true));
    !there.recording.has_gap(GapCause::CompilerCache)
        && fresh.any(|run| {
            let Some(root) = within.map(|within| format!("{}{within}", run.directory)) else { return true };
            run.has_source(&root).or_else(|| run.edges.is_on_disk(&root)) == Some(false)
        })
}
