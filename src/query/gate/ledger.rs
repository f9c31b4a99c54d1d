//! Sets the steps or products of two builds side by side, and notes what keeps them from being compared.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Question;
use super::logs::cache_hits;
use super::usage::{Artifact, Portion};
use crate::model::costs::Sum;
use crate::model::paths::last_part;
use crate::model::units::Unit;
use crate::query::align::checkouts::Checkouts;
use crate::query::align::coverage::Assumption;
use crate::query::align::paths::{by_path, split};
use crate::query::align::{OldNew, Pair, Side};
use crate::query::metric::Metric;

/// Why a budget can't be judged.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Absence {
    /// A step or product that only the old side has, and that may still be a part of the build.
    FromNew(String),
    /// One that only the new side has, and that the old build may have skipped.
    FromOld(String),
    /// The new side has an object, and not the program that it would have changed.
    Unlinked(String),
    /// A compile of which only one side tells the figure, as when gcc took over from clang.
    Unmeasured(String),
    /// One side has only the steps that were long enough to be sampled.
    Sampled,
    /// An input of a step that didn't run is new, or no longer the same.
    Changed(String),
    /// A crate that only one side compiled from its own earlier results.
    Incremental(String),
    /// A product of a kind whose sections can't be read.
    Unweighed(String),
    /// The growth is too near its limit.
    Noise(String),
    CacheHits,
    Flawed,
}

impl Absence {
    pub fn name(&self) -> Option<&String> {
        match self {
            Self::FromNew(name) | Self::FromOld(name) | Self::Unlinked(name) | Self::Unmeasured(name) => {
                Some(name)
            }
            Self::Changed(name) | Self::Incremental(name) | Self::Unweighed(name) | Self::Noise(name) => {
                Some(name)
            }
            Self::Sampled | Self::CacheHits | Self::Flawed => None,
        }
    }

    /// Whether what is missing could undo a growth, in a way that `Ledger::unmatched` doesn't bound.
    fn may_hide_a_fall(&self) -> bool {
        !matches!(self, Self::FromNew(_) | Self::Changed(_) | Self::Noise(_) | Self::CacheHits)
    }
}

/// A portion, with an old one's files where the new checkout has them.
#[derive(Clone)]
pub struct Entry {
    pub portion: Portion,
    artifact: Arc<str>,
    /// For time: its old figure, if it had the same work to do.
    pub unchanged: Option<Sum>,
    /// Whether it is the old one, by the user's word.
    pub is_assumed: bool,
}

impl Entry {
    /// The source or crate that it counts for, else the step or the product.
    pub fn file(&self) -> &str {
        self.portion.unit.as_ref().map_or(&self.artifact, Unit::name)
    }

    pub fn in_crate(&self) -> Option<&str> {
        self.portion.unit.as_ref().filter(|unit| unit.as_crate().is_some()).map(Unit::name)
    }
}

#[derive(Default)]
pub struct Ledger {
    pub entries: OldNew<Vec<Entry>>,
    /// The old entries of what the new side didn't make.
    pub unmatched: Vec<Entry>,
    pub absences: BTreeSet<Absence>,
    pub may_have_shrunk: bool,
}

struct Bookkeeper<'a> {
    ledger: Ledger,
    metric: Metric,
    checkouts: &'a Checkouts<'a>,
    assumption: Option<Assumption>,
    linked_units: OldNew<BTreeSet<Unit>>,
    lacks_a_link: bool,
    new_objects: Vec<String>,
}

impl Ledger {
    pub fn of(
        artifacts: OldNew<Vec<Artifact>>,
        metric: Metric,
        checkouts: &Checkouts,
        question: &Question,
    ) -> Self {
        let linked_units =
            artifacts.each().map(|all| all.iter().flat_map(|it| it.linked_units.iter().cloned()).collect());
        let (ledger, assumption, new_objects) = (Self::default(), question.assumption, Vec::new());
        let mut keeper = Bookkeeper {
            ledger,
            metric,
            checkouts,
            assumption,
            linked_units,
            lacks_a_link: false,
            new_objects,
        };
        for pair in keeper.pairs(artifacts) {
            match (pair.old, pair.new) {
                (Some(old), Some(new)) => keeper.add_both(old, new),
                (Some(old), None) => keeper.add_old(old),
                (None, Some(new)) => keeper.add_new(new),
                (None, None) => {}
            }
        }
        let mut ledger = keeper.ledger;
        if keeper.lacks_a_link {
            for name in keeper.new_objects {
                // The old link speaks for it.
                ledger.absences.remove(&Absence::FromOld(name.clone()));
                ledger.absences.insert(Absence::Unlinked(name));
            }
        }
        ledger.absences.extend(mismatches(metric, checkouts, question));
        ledger.may_have_shrunk = ledger.absences.iter().any(Absence::may_hide_a_fall);
        ledger
    }
}

fn name(artifact: &Artifact) -> String {
    last_part(&artifact.path).to_owned()
}

impl Bookkeeper<'_> {
    fn pairs(&self, mut artifacts: OldNew<Vec<Artifact>>) -> Vec<Pair<Artifact>> {
        let is_renamed = |old: &Artifact, new: &Artifact| {
            self.checkouts.is_renamed(OldNew { old: &*old.path, new: &*new.path })
        };
        if let ([old], [new]) = (&artifacts.old[..], &artifacts.new[..])
            && old.is_linked == new.is_linked
            && is_renamed(old, new).unwrap_or(self.assumption.is_none())
        {
            return vec![OldNew::from_fn(|side| artifacts[side].pop())];
        }
        let (mut both, mut alone) = split(by_path(artifacts, |artifact| unversioned(&artifact.path)));
        if self.checkouts.is_in_place {
            // A new `two/app` is not the old `one/app`.
            let are_namesakes = |OldNew { old, new }: &mut OldNew<Artifact>| {
                unversioned(&old.path) != unversioned(&new.path) && is_renamed(old, new) == Some(false)
            };
            for namesakes in both.extract_if(.., are_namesakes) {
                alone.old.push(namesakes.old);
                alone.new.push(namesakes.new);
            }
        }
        let old = alone.old.into_iter().map(|old| OldNew { old: Some(old), new: None });
        let new = alone.new.into_iter().map(|new| OldNew { old: None, new: Some(new) });
        old.chain(both.into_iter().map(|pair| pair.map(Some))).chain(new).collect()
    }

    fn entries(&self, side: Side, artifact: Artifact) -> Vec<Entry> {
        let mut path = artifact.path;
        let mut portions = artifact.portions;
        if side == Side::Old {
            path = self.checkouts.across(side, &path);
            for unit in portions.iter_mut().filter_map(|portion| portion.unit.as_mut()) {
                *unit = self.checkouts.unit_across(side, unit);
            }
        }
        let artifact: Arc<str> = path.into();
        let entry =
            |portion| Entry { portion, artifact: artifact.clone(), unchanged: None, is_assumed: false };
        portions.into_iter().map(entry).collect()
    }

    /// An object is a product of its own only while no link takes it.
    fn is_linked_across(&self, side: Side, artifact: &Artifact) -> bool {
        let across = artifact.source.as_ref().map(|source| self.checkouts.unit_across(side, source));
        across.is_some_and(|source| self.linked_units[side.other()].contains(&source))
    }

    fn is_source_across(&self, side: Side, artifact: &Artifact) -> Option<bool> {
        self.checkouts.is_across(side, artifact.source.as_ref()?)
    }

    fn add_both(&mut self, old: Artifact, new: Artifact) {
        if self.metric == Metric::SourceBytes && old.portions.is_empty() != new.portions.is_empty() {
            self.ledger.absences.insert(Absence::Unmeasured(name(&new)));
        }
        let had_the_same_work = self.metric == Metric::Time && old.work.is_some() && old.work == new.work;
        let (old, mut new) = (self.entries(Side::Old, old), self.entries(Side::New, new));
        if had_the_same_work {
            new[0].unchanged = Some(old[0].portion.figure);
        }
        self.ledger.entries.old.extend(old);
        self.ledger.entries.new.extend(new);
    }

    fn add_old(&mut self, old: Artifact) {
        let is_gone = self.is_linked_across(Side::Old, &old)
            || self.is_source_across(Side::Old, &old) == Some(false)
            || old.portions.is_empty()
            || self.assumption == Some(Assumption::Removed);
        self.lacks_a_link |= !is_gone && old.is_linked;
        let has_changed = || {
            self.checkouts.is_stale(&old.path)
                || old.source.as_ref().is_some_and(|source| self.checkouts.has_changed(source))
        };
        let absence = match self.assumption {
            _ if is_gone => None,
            Some(_) => has_changed().then(|| Absence::Changed(name(&old))),
            None => {
                (old.source.is_some() || self.metric == Metric::Bytes).then(|| Absence::FromNew(name(&old)))
            }
        };
        let entries = self.entries(Side::Old, old);
        // A link or a generator that didn't run is no saving, though the rest can be judged without it.
        if absence.is_some() || !is_gone && self.assumption.is_none() {
            self.ledger.absences.extend(absence);
            return self.ledger.unmatched.extend(entries);
        }
        if !is_gone {
            self.ledger
                .entries
                .new
                .extend(entries.iter().map(|entry| Entry { is_assumed: true, ..entry.clone() }));
        }
        self.ledger.entries.old.extend(entries);
    }

    fn add_new(&mut self, new: Artifact) {
        let is_a_product = self.metric == Metric::Bytes;
        if self.assumption != Some(Assumption::Removed) && (is_a_product || !new.portions.is_empty()) {
            if is_a_product && !new.is_linked {
                self.new_objects.push(name(&new));
            }
            if self.is_source_across(Side::New, &new) == Some(true) && !self.is_linked_across(Side::New, &new)
            {
                self.ledger.absences.insert(Absence::FromOld(name(&new)));
            }
        }
        self.ledger.entries.new.extend(self.entries(Side::New, new));
    }
}

/// What makes the two sides' figures unlike in kind, whichever steps they have.
fn mismatches(metric: Metric, checkouts: &Checkouts, question: &Question) -> Vec<Absence> {
    let (builds, mut absences) = (checkouts.builds, Vec::new());
    for side in Side::BOTH {
        let (build, other) = (builds[side], builds[side.other()]);
        if build.recording.is_flawed() {
            absences.push(Absence::Flawed);
        }
        if metric == Metric::Bytes {
            absences.extend(
                build.recording.unweighed.iter().map(|path| Absence::Unweighed(last_part(path).to_owned())),
            );
        } else if !metric.is_exact() {
            let cold_there = other
                .compiled
                .iter()
                .filter(|unit| build.is_incremental(unit) && !other.is_incremental(unit));
            absences.extend(
                cold_there.filter_map(|unit| Some(Absence::Incremental(unit.as_crate()?.name.clone()))),
            );
        }
    }
    let is_unsettled = question.assumption.is_none() && question.filter.file.is_none();
    if metric != Metric::Bytes && is_unsettled && cache_hits(builds.new) > 0 {
        absences.push(Absence::CacheHits);
    }
    if metric != Metric::Bytes && question.assumption == Some(Assumption::Unchanged) {
        let cached = checkouts.new_from_a_cache().filter(|unit| question.filter.has_unit(unit));
        absences.extend(cached.map(|unit| Absence::Changed(last_part(unit.name()).to_owned())));
    }
    let is_exact = builds.map(|build| build.recording.runs.iter().any(|run| run.is_exact));
    if metric == Metric::Time && is_exact.old != is_exact.new {
        absences.push(Absence::Sampled);
    }
    absences
}

/// `libz.so.1.3` is the same product as `libz.so.1.4`, and a test harness stays one when cargo's hash changes.
fn unversioned(path: &str) -> &str {
    let has_a_hash =
        |(_, hash): &(&str, &str)| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    match path.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        library if library.ends_with(".so") => library,
        _ => path.rsplit_once('-').filter(has_a_hash).map_or(path, |(name, _)| name),
    }
}
