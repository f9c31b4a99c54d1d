//! Where a file of one build would be in the other's checkout, and whether it is there.

use std::cell::OnceCell;

use passtat::format::GapCause;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lineage::{ancestors, stale_outputs};
use super::paths::{by_path, split};
use super::sides::{OldNew, Side};
use crate::model::build::Build;
use crate::model::edges::RecordedFile;
use crate::model::units::{CrateKey, Unit};
use crate::query::ranked;

/// A listing has every file with one of these endings.
const SOURCE_ENDINGS: [&str; 4] = [".c", ".cc", ".cpp", ".cxx"];

pub struct Checkouts<'a> {
    pub builds: OldNew<&'a Build>,
    /// The beginnings of paths that end alike, the commonest first.
    roots: Vec<OldNew<&'a str>>,
    /// Whether one command ran in one directory, so that a path means the same on both sides.
    pub is_in_place: bool,
    crates: OldNew<FxHashMap<CrateKey<'a>, &'a Unit>>,
    stale: OnceCell<FxHashSet<String>>,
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
        let commands = builds.map(|build| {
            build.recording.runs.last().and_then(|run| Some((&run.directory, run.command_hash.as_ref()?)))
        });
        let is_in_place = commands.old.is_some() && commands.old == commands.new;
        let roots =
            ranked(votes, |&votes| votes).into_iter().map(|(roots, _)| roots).filter(|_| !is_in_place);
        let crates = builds
            .map(|build| build.units.iter().filter_map(|unit| Some((unit.crate_key()?, unit))).collect());
        Self { builds, roots: roots.collect(), is_in_place, crates, stale: OnceCell::new() }
    }

    /// The path that a file of `side` would have on the other.
    pub fn across(&self, side: Side, path: &str) -> String {
        let moved = self.roots.iter().find_map(|roots| {
            let rest = path.strip_prefix(roots[side]).filter(|rest| rest.starts_with('/'))?;
            Some(format!("{}{rest}", roots[side.other()]))
        });
        moved.unwrap_or_else(|| path.to_owned())
    }

    /// A crate's label gains its version when the build gains a second one.
    pub fn unit_across(&self, side: Side, unit: &Unit) -> Unit {
        match unit.as_source() {
            Some(path) => Unit::Source(self.across(side, path).into()),
            None => unit
                .crate_key()
                .and_then(|key| self.crates[side.other()].get(&key).copied())
                .unwrap_or(unit)
                .clone(),
        }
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
        let source = self.builds.old.compiled.get(unit).and_then(Unit::crate_root).unwrap_or(unit.name());
        let mut edges = self.builds.old.recording.runs.iter().map(|run| &run.edges);
        edges.any(|edges| {
            edges
                .file(source)
                .is_some_and(|source| edges.made_of(source).any(|made| self.is_stale(&made.path)))
        })
    }

    /// The same, of an old output and all that went into it.
    pub fn is_stale(&self, output: &str) -> bool {
        let OldNew { old, new } = self.builds.map(|build| &build.recording.runs);
        let differs = |file: &RecordedFile| {
            let path = self.across(Side::Old, &file.path);
            // An object may hold the path of its checkout.
            if file.is_made && old.last()?.directory != new.last()?.directory {
                return None;
            }
            let now = new.iter().rev().find_map(|run| run.edges.file(&path)?.hash.as_ref())?;
            Some(now != file.hash.as_ref()?)
        };
        self.stale.get_or_init(|| stale_outputs(self.builds.old, differs)).contains(output)
    }

    /// Whether the new output has each source of the old one that is still there, and so is that output under
    /// another name. A second program has a `main` of its own. `None` where no edge tells.
    pub fn is_renamed(&self, outputs: OldNew<&str>) -> Option<bool> {
        let behind = OldNew::from_fn(|side| ancestors(self.builds[side], outputs[side]));
        let is_in_both = |file: &RecordedFile| behind.new.contains_key(&*self.across(Side::Old, &file.path));
        let mut is_shared = None;
        for edges in self.builds.old.recording.runs.iter().map(|run| &run.edges) {
            for source in
                behind.old.keys().filter_map(|path| edges.file(path)).filter(|file| file.is_a_source)
            {
                if is_in_both(source) || edges.made_of(source).any(is_in_both) {
                    is_shared = Some(true);
                } else if self.is_across(Side::Old, &Unit::Source(source.path.as_str().into())) == Some(false)
                {
                    is_shared.get_or_insert(false);
                } else {
                    return Some(false);
                }
            }
        }
        is_shared
    }

    /// The units that a cache answered for on the new side, and that the old side has no figures for.
    pub fn new_from_a_cache(&self) -> impl Iterator<Item = &'a Unit> {
        let cached =
            self.builds.new.steps.iter().filter(|step| step.is_cached).filter_map(|step| step.unit.as_ref());
        cached.filter(|unit| !self.builds.old.units.contains(&self.unit_across(Side::New, unit)))
    }

    /// Follows a source into what was made of it. If `b.c` gave `b.o` and that went into `app`, the other
    /// build has `b.c` if it took a `b.o`, and lacks it if it linked `app` without one.
    fn is_linked_across(&self, side: Side, source: &str) -> Option<bool> {
        let (here, there) = (&self.builds[side].recording.runs, &self.builds[side.other()].recording.runs);
        // With a base, one run may have compiled what another linked.
        let made_of = |path: &str| {
            let in_runs = here.iter().filter_map(|run| Some(run.edges.made_of(run.edges.file(path)?)));
            Vec::from_iter(in_runs.flatten())
        };
        let (mut pending, mut seen, mut is_lacking) = (vec![source], FxHashSet::default(), true);
        while let Some(file) = pending.pop() {
            let mut all = made_of(file);
            // A depfile lies beside the object that is taken further.
            if all.iter().any(|made| !made_of(&made.path).is_empty()) {
                all.retain(|made| !made_of(&made.path).is_empty());
            }
            is_lacking &= !all.is_empty();
            for made in all.into_iter().filter(|made| seen.insert(&made.path)) {
                let path = self.across(side, &made.path);
                match there.iter().find_map(|run| run.edges.file(&path)) {
                    Some(counterpart) if counterpart.is_made => {}
                    Some(_) => return Some(true),
                    None => pending.push(&made.path),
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
    let mut asked_for = here.steps.iter().filter(|step| step.is_primary).peekable();
    let is_a_dependency =
        asked_for.peek().is_some() && asked_for.all(|step| step.unit.as_ref() != Some(unit));
    let within = root
        .filter(|_| !is_a_dependency)
        .and_then(|root| here.recording.runs.iter().find_map(|run| root.strip_prefix(&run.directory)));
    let mut fresh = there.recording.runs.iter().filter(|run| run.fresh_cargo == Some(true));
    !there.recording.has_gap(GapCause::CompilerCache)
        && fresh.any(|run| {
            let Some(root) = within.map(|within| format!("{}{within}", run.directory)) else { return true };
            run.has_source(&root).or_else(|| run.edges.is_on_disk(&root)) == Some(false)
        })
}
