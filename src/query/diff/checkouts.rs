//! Where a file of one recording would be in the other's checkout, and whether it is there.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use passtat::format::GapCause;
use rustc_hash::FxHashSet;

use super::matching::FilePair;
use crate::model::edges::RecordedFile;
use crate::model::recording::Recording;

/// A listing has every file with one of these endings.
const SOURCE_ENDINGS: [&str; 4] = [".c", ".cc", ".cpp", ".cxx"];

pub struct Checkouts<'a> {
    recordings: [&'a Recording; 2],
    /// The old and the new beginning of paths that end alike, the commonest first.
    roots: Vec<[&'a str; 2]>,
}

impl<'a> Checkouts<'a> {
    pub fn new(recordings: [&'a Recording; 2], paths: &'a [Vec<String>; 2], pairs: &[FilePair]) -> Self {
        let mut votes: BTreeMap<[&str; 2], usize> = BTreeMap::new();
        for pair in pairs {
            let [Some(old), Some(new)] = *pair else { continue };
            let both = [&*paths[0][old], &*paths[1][new]];
            let shared = both[0]
                .rsplit('/')
                .zip(both[1].rsplit('/'))
                .take_while(|(old, new)| old == new && !old.is_empty());
            let length: usize = shared.map(|(part, _)| part.len() + 1).sum();
            if length > 0 && both.iter().all(|path| path.starts_with('/')) {
                *votes.entry(both.map(|path| &path[..path.len() - length])).or_default() += 1;
            }
        }
        let mut roots: Vec<_> = votes.keys().copied().collect();
        roots.sort_by_key(|roots| Reverse(votes[roots]));
        Self { recordings, roots }
    }

    /// The path that a file of `side` would have on the other.
    pub fn across(&self, side: usize, path: &str) -> String {
        let moved = self.roots.iter().find_map(|roots| {
            let rest = path.strip_prefix(roots[side]).filter(|rest| rest.starts_with('/'))?;
            Some(format!("{}{rest}", roots[1 - side]))
        });
        moved.unwrap_or_else(|| path.to_owned())
    }

    /// Whether the other build has a file or crate of `side`, compiled or not. `None` where nothing tells.
    pub fn is_across(&self, side: usize, path: &str) -> Option<bool> {
        let (here, there) = (self.recordings[side], self.recordings[1 - side]);
        if there.compiled.contains_key(path) {
            return Some(true);
        }
        if !path.starts_with('/') {
            return is_crate_gone(here, there, path).then_some(false);
        }
        // make deletes a source that it generated on the way, though that is still a part of the build.
        let would_be_listed =
            listed(here, path).unwrap_or_else(|| SOURCE_ENDINGS.iter().any(|ending| path.ends_with(ending)));
        // The roots are inferred, so the path as it is counts too.
        let is_there = listed(there, path)
            .filter(|&is_there| is_there)
            .or_else(|| listed(there, &self.across(side, path)))
            .or_else(|| self.is_linked_across(side, path))
            .or_else(|| self.is_in_the_checkout(side, path));
        is_there.filter(|&is_there| is_there || would_be_listed)
    }

    /// Whether the new side shows that an old source, a header of its, or its object is no longer the same.
    pub fn has_changed(&self, path: &str) -> bool {
        let [old, new] = self.recordings;
        let source = old.compiled.get(path).and_then(Option::as_deref).unwrap_or(path);
        let differs = |file: &RecordedFile| {
            let path = self.across(0, &file.path);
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
    fn is_linked_across(&self, side: usize, source: &str) -> Option<bool> {
        let (edges, source) =
            self.recordings[side].runs.iter().find_map(|run| Some((&run.edges, run.edges.file(source)?)))?;
        let (mut pending, mut seen, mut is_lacking) = (vec![source], FxHashSet::default(), true);
        while let Some(file) = pending.pop() {
            is_lacking &= edges.made_of(file).next().is_some();
            for made in edges.made_of(file).filter(|made| seen.insert(&made.path)) {
                let path = self.across(side, &made.path);
                match self.recordings[1 - side].runs.iter().find_map(|run| run.edges.file(&path)) {
                    Some(counterpart) if counterpart.is_made => {}
                    Some(_) => return Some(true),
                    None => pending.push(made),
                }
            }
        }
        is_lacking.then_some(false)
    }

    /// For a source whose object no step of the other build would take.
    fn is_in_the_checkout(&self, side: usize, path: &str) -> Option<bool> {
        let (here, there) = (self.recordings[side].runs.last()?, self.recordings[1 - side].runs.last()?);
        if there.start > here.start || there.directory != here.directory {
            return there.edges.is_on_disk(&self.across(side, path));
        }
        // In one checkout, a file that is older than a build was there for it.
        let modified = here.edges.file(path)?.modified?;
        (there.is_exact && modified < there.start).then_some(true)
    }
}

fn listed(recording: &Recording, path: &str) -> Option<bool> {
    recording.runs.iter().rev().find_map(|run| run.has_source(path))
}

/// A cargo with no earlier results compiles every dependency. It may have been asked for only some of
/// the project's own crates, so their sources must be gone too.
fn is_crate_gone(here: &Recording, there: &Recording, name: &str) -> bool {
    let is_cached = there.gaps().any(|gap| gap.cause == GapCause::CompilerCache);
    let root =
        here.compiled.get(name).and_then(Option::as_deref).filter(|root| listed(here, root) == Some(true));
    let within = root.and_then(|root| here.runs.iter().find_map(|run| root.strip_prefix(&run.directory)));
    let mut fresh = there.runs.iter().filter(|run| run.fresh_cargo == Some(true) && !is_cached);
    fresh.any(|run| {
        let Some(root) = within.map(|within| format!("{}{within}", run.directory)) else { return true };
        run.has_source(&root).or_else(|| run.edges.is_on_disk(&root)) == Some(false)
    })
}
