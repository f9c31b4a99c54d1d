//! Budgets on bytes, source bytes, time and memory, which outputs and steps have, and logs don't.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use passtat::format::GapCause;

use super::budget::{Resource, Rule, Verdict};
use super::checkouts::Checkouts;
use super::coverage::Assumption;
use super::difference::change;
use super::noise::Noise;
use super::usage::{self, Include, Part, Subject, Unit, Usage};
use super::{matching, timings};
use crate::model::filter::Filter;
use crate::model::paths::{Root, last_part};
use crate::model::recording::Recording;
use crate::model::runs::RunGap;
use crate::model::units::crate_in;
use crate::query::{Outcome, Sum};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Each {
    Function,
    File,
}

/// Why a budget on a resource can't be judged.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Absence {
    /// A step or output that only the old side has, and that may still be a part of the build.
    FromNew(String),
    /// One that only the new side has, and that the old build may have skipped.
    FromOld(String),
    /// The new side has an object, and not the program that it would have changed.
    Unlinked(String),
    /// A compile of which only one side tells the figure, as when gcc took over from clang.
    Unmeasured(String),
    /// One side has only the steps that were long enough to be sampled.
    Sampled,
    /// An input of a compile that didn't run is no longer the same.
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
}

pub struct ResourceGate<'a> {
    pub usages: &'a [Usage; 2],
    pub recordings: [&'a Recording; 2],
    pub filter: &'a Filter,
    pub assumption: Option<Assumption>,
    pub each: Option<Each>,
}

/// What one verdict is of. Neither is set for the total.
type FileAndFunction = (Option<String>, Option<String>);

/// The parts that count on each side, with the old side's files where the new checkout has them.
#[derive(Default)]
struct Ledger {
    parts: [Vec<Part>; 2],
    /// The old parts of what the new side didn't make. At best they are gone.
    unmatched: Vec<Part>,
    absences: BTreeSet<Absence>,
    /// For time, by the place of a new part: its old figure, if it had the same work to do.
    unchanged: BTreeMap<usize, Sum>,
    /// The places of the new parts that are the old ones, by the user's word.
    skipped: BTreeSet<usize>,
    /// Whether anything else that is missing could undo a growth.
    may_have_shrunk: bool,
}

impl ResourceGate<'_> {
    /// Those that are broken, the worst first, or else the closest call. Adds to `absences`.
    pub fn verdicts<'r>(
        &self,
        rule: &'r Rule,
        resource: Resource,
        absences: &mut BTreeSet<Absence>,
    ) -> Result<Vec<Verdict<'r>>> {
        if resource != Resource::Bytes
            && (self.filter.function.is_some() || self.each == Some(Each::Function))
        {
            bail!("{} is not divided by function: only bytes and the counts of IR are", rule.text);
        }
        let units = usage::units(self.usages, resource, self.filter);
        let has_parts = units.each_ref().map(|units| units.iter().any(|unit| !unit.parts.is_empty()));
        let is_selected = self.filter.file.is_some() || self.filter.function.is_some();
        if has_parts == [false; 2] && is_selected {
            bail!("nothing that {} measures matches --file or --function", rule.text);
        } else if !has_parts[0] && !is_selected || self.recordings[1].runs.is_empty() && units[1].is_empty() {
            let what = match resource {
                Resource::Bytes => "outputs with sizes",
                Resource::SourceBytes => "compiles by clang, the only compiler that tells what it read,",
                _ => "steps",
            };
            bail!("{} needs {what} on both sides: record both with this passtat's `run`", rule.text);
        }
        let ledger = self.ledger(units, resource);
        let root = Root::of(ledger.parts.iter().flatten().map(|part| &part.file));
        let key_of = |part: &Part| match (self.each, &part.subject) {
            (None, _) => Some((None, None)),
            (Some(Each::File), _) => Some((Some(root.shorten(&part.file)), None)),
            (Some(Each::Function), Subject::Symbol(name)) => {
                Some((Some(root.shorten(&part.file)), Some(name.clone())))
            }
            (Some(Each::Function), _) => None,
        };
        let mut groups: BTreeMap<FileAndFunction, [Vec<&Part>; 2]> = BTreeMap::new();
        groups.extend(self.each.is_none().then(Default::default));
        for (side, part) in (0..2).flat_map(|side| ledger.parts[side].iter().map(move |part| (side, part))) {
            key_of(part).into_iter().for_each(|key| groups.entry(key).or_default()[side].push(part));
        }
        let mut unmatched: BTreeMap<FileAndFunction, Vec<Sum>> = BTreeMap::new();
        for part in &ledger.unmatched {
            key_of(part).into_iter().for_each(|key| unmatched.entry(key).or_default().push(part.figure));
        }

        let noise = Noise::of(&Vec::from_iter(
            ledger.unchanged.iter().map(|(&new, &old)| (old, ledger.parts[1][new].figure)),
        ));
        // By group, its time with each unchanged step at its old figure, and the times of the others.
        let mut times: BTreeMap<FileAndFunction, (Sum, Vec<Sum>)> = BTreeMap::new();
        for (place, part) in ledger.parts[1].iter().enumerate().filter(|_| resource == Resource::Time) {
            let Some((same_work, changed)) = key_of(part).map(|key| times.entry(key).or_default()) else {
                continue;
            };
            *same_work += ledger.unchanged.get(&place).unwrap_or(&part.figure);
            if !ledger.unchanged.contains_key(&place) && !ledger.skipped.contains(&place) {
                changed.push(part.figure);
            }
        }
        let total = |figures: &mut dyn Iterator<Item = Sum>| {
            if resource == Resource::Memory { figures.max().unwrap_or(0) } else { figures.sum() }
        };
        let allowed_after = |old: Sum| {
            let (limit, (fixed, percent)) = (rule.allowed(old), rule.noise());
            limit + fixed + limit * percent / 100
        };
        let verdict = |(key, parts): (FileAndFunction, [Vec<&Part>; 2])| {
            let figures = parts.each_ref().map(|parts| total(&mut parts.iter().map(|part| part.figure)));
            let whole_old =
                total(&mut unmatched.get(&key).into_iter().flatten().copied().chain([figures[0]]));
            let (least, most) = match times.get(&key).filter(|_| !rule.is_a_ceiling()) {
                Some((same_work, changed)) => noise.bounds(figures[1], *same_work, changed),
                None => (figures[1], figures[1]),
            };
            let ((file, function), allowed) = (key, allowed_after(figures[0]));
            let is_broken_anyway = !ledger.may_have_shrunk && least > allowed_after(whole_old)
                || rule.is_a_ceiling() && !ledger.absences.contains(&Absence::Flawed);
            let outcome = if least > allowed && is_broken_anyway {
                Outcome::Fails
            } else if most <= allowed && ledger.absences.is_empty() {
                Outcome::Passes
            } else {
                Outcome::Unknown
            };
            if least <= allowed && allowed < most {
                absences.insert(Absence::Noise(rule.text.clone()));
            }
            let has_parts = figures[1] > allowed && function.is_none();
            let contributors = has_parts.then(|| contributors(&parts, rule, resource, &root));
            Verdict { rule, function, file, figures, allowed, outcome, contributors }
        };
        let mut verdicts: Vec<Verdict> = groups.into_iter().map(verdict).collect();
        verdicts.sort_by_key(|verdict| (Reverse(verdict.outcome), verdict.allowed - verdict.figures[1]));
        let is_of_note = |verdict: &Verdict| verdict.figures[1] > verdict.allowed;
        let mut place = 0..;
        verdicts.retain(|verdict| place.next() == Some(0) || is_of_note(verdict));
        absences.extend(ledger.absences);
        Ok(verdicts)
    }

    /// Whether each side's only output is the same one, whatever its name. A second program has other sources.
    fn is_renamed(&self, old: &Unit, new: &Unit, checkouts: &Checkouts) -> bool {
        let sources = |unit: &Unit| {
            BTreeSet::from_iter(unit.linked_sources.iter().filter(|it| **it != unit.path).cloned())
        };
        let (then, now) = (sources(old), sources(new));
        let shares_a_source = then.iter().any(|source| now.contains(&checkouts.across(0, source)));
        old.is_linked == new.is_linked
            && (self.assumption.is_none() && (!old.is_linked || then.is_empty() || now.is_empty())
                || old.is_linked && shares_a_source)
    }

    /// What makes the two sides' figures unlike in kind, whichever steps they have.
    fn mismatches(&self, resource: Resource) -> Vec<Absence> {
        let mut absences = Vec::new();
        for (recording, other) in
            [(self.recordings[0], self.recordings[1]), (self.recordings[1], self.recordings[0])]
        {
            let is_warm = |recording: &Recording, name: &String| {
                recording.gaps().any(|gap| gap.crate_name.as_ref() == Some(name))
            };
            match resource {
                Resource::Bytes => absences.extend(
                    recording.unweighed.iter().map(|path| Absence::Unweighed(last_part(path).to_owned())),
                ),
                Resource::Time | Resource::Memory => {
                    let warm = recording.gaps().filter_map(|gap| gap.crate_name.as_ref());
                    let is_cold_there = |name: &&String| {
                        !is_warm(other, name) && other.compiled.keys().any(|it| crate_in(it) == *name)
                    };
                    absences.extend(warm.filter(is_cold_there).cloned().map(Absence::Incremental));
                }
                Resource::SourceBytes => {}
            }
        }
        absences
    }

    fn ledger(&self, mut units: [Vec<Unit>; 2], resource: Resource) -> Ledger {
        let files = units.each_ref().map(|units| {
            let all = units.iter().flat_map(|unit| unit.parts.iter().map(|part| part.file.clone()));
            Vec::from_iter(BTreeSet::from_iter(all))
        });
        let checkouts = Checkouts::new(self.recordings, &files, &matching::pairs([&files[0], &files[1]]));
        let paths =
            units.each_ref().map(|units| Vec::from_iter(units.iter().map(|unit| unversioned(&unit.path))));
        let is_exact = self.recordings.map(|recording| recording.runs.iter().any(|run| run.is_exact));
        let pairs = match &units {
            [old, new]
                if old.len() == 1 && new.len() == 1 && self.is_renamed(&old[0], &new[0], &checkouts) =>
            {
                vec![[Some(0), Some(0)]]
            }
            _ => timings::pairs(&paths),
        };
        let linked_sources = units.each_ref().map(|units| {
            BTreeSet::from_iter(units.iter().flat_map(|unit| unit.linked_sources.iter().cloned()))
        });
        // An object is an output of its own only while no link takes it.
        let is_linked_across = |side: usize, unit: &Unit| {
            unit.source
                .as_ref()
                .is_some_and(|source| linked_sources[1 - side].contains(&checkouts.across(side, source)))
        };
        let (mut ledger, mut lacks_a_link, mut new_objects) = (Ledger::default(), false, Vec::new());
        for pair in pairs {
            // Each unit is in one pair, and goes with it, so that no part is held twice.
            let taken = [0, 1].map(|side| pair[side].map(|index| std::mem::take(&mut units[side][index])));
            let [old, new] = taken.each_ref().map(Option::as_ref);
            let moved = |part: &Part| Part { file: checkouts.across(0, &part.file), ..part.clone() };
            let old_parts = || old.into_iter().flat_map(|unit| unit.parts.iter().map(moved));
            let is_there =
                |side, unit: &Unit| unit.source.as_ref().map(|source| checkouts.is_across(side, source));
            let name = |unit: &Unit| last_part(&unit.path).to_owned();
            match (old, new) {
                (Some(unit), None) if is_linked_across(0, unit) => {}
                (Some(unit), None) if is_there(0, unit) != Some(Some(false)) && !unit.parts.is_empty() => {
                    lacks_a_link |= unit.is_linked && self.assumption != Some(Assumption::Removed);
                    match self.assumption {
                        Some(Assumption::Unchanged)
                            if unit.source.as_ref().is_some_and(|it| checkouts.has_changed(it)) =>
                        {
                            ledger.absences.insert(Absence::Changed(name(unit)));
                            ledger.unmatched.extend(old_parts());
                            continue;
                        }
                        Some(Assumption::Unchanged) => {
                            for part in old_parts() {
                                ledger.skipped.insert(ledger.parts[1].len());
                                ledger.parts[1].push(part);
                            }
                        }
                        None if unit.source.is_some() || resource == Resource::Bytes => {
                            ledger.absences.insert(Absence::FromNew(name(unit)));
                            ledger.unmatched.extend(old_parts());
                            continue;
                        }
                        _ => {}
                    }
                }
                (Some(old), Some(new))
                    if resource == Resource::SourceBytes && old.parts.is_empty() != new.parts.is_empty() =>
                {
                    ledger.absences.insert(Absence::Unmeasured(name(new)));
                    ledger.may_have_shrunk = true;
                }
                (None, Some(unit))
                    if self.assumption != Some(Assumption::Removed)
                        && (resource == Resource::Bytes || !unit.parts.is_empty()) =>
                {
                    new_objects.extend((resource == Resource::Bytes && !unit.is_linked).then(|| name(unit)));
                    if is_there(1, unit) == Some(Some(true)) && !is_linked_across(1, unit) {
                        ledger.absences.insert(Absence::FromOld(name(unit)));
                        ledger.may_have_shrunk = true;
                    }
                }
                _ => {}
            }
            if let (Resource::Time, Some(old), Some(new)) = (resource, old, new)
                && old.work.is_some()
                && old.work == new.work
            {
                ledger.unchanged.insert(ledger.parts[1].len(), old.parts[0].figure);
            }
            ledger.parts[0].extend(old_parts());
            ledger.parts[1].extend(new.into_iter().flat_map(|unit| unit.parts.iter().cloned()));
        }
        for name in new_objects.into_iter().filter(|_| lacks_a_link) {
            // The old link speaks for it.
            ledger.absences.remove(&Absence::FromOld(name.clone()));
            ledger.absences.insert(Absence::Unlinked(name));
        }
        let is_a_hit = |gap: &RunGap| gap.cause == GapCause::CompilerCache && gap.compiles.is_some();
        if resource != Resource::Bytes
            && self.assumption.is_none()
            && self.filter.file.is_none()
            && self.recordings[1].gaps().any(is_a_hit)
        {
            ledger.absences.insert(Absence::CacheHits);
        }
        let mismatches = self.mismatches(resource);
        ledger.may_have_shrunk |= !mismatches.is_empty();
        ledger.absences.extend(mismatches);
        if resource == Resource::Time && is_exact[0] != is_exact[1] {
            ledger.absences.insert(Absence::Sampled);
        }
        ledger
            .absences
            .extend(self.recordings.iter().any(|recording| recording.is_flawed()).then_some(Absence::Flawed));
        ledger.may_have_shrunk |= ledger
            .absences
            .iter()
            .any(|it| matches!(it, Absence::Flawed | Absence::Sampled | Absence::Unlinked(_)));
        ledger
    }
}

/// `libz.so.1.3` is the same product as `libz.so.1.4`, and a test harness stays one when cargo's hash changes.
fn unversioned(path: &str) -> String {
    let has_a_hash =
        |(_, hash): &(&str, &str)| hash.len() == 16 && hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    match path.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        library if library.ends_with(".so") => library.to_owned(),
        _ => path.rsplit_once('-').filter(has_a_hash).map_or(path, |(name, _)| name).to_owned(),
    }
}

fn contributors(parts: &[Vec<&Part>; 2], rule: &Rule, resource: Resource, root: &Root) -> Vec<(String, Sum)> {
    // Lines move, and so may a symbol, so neither its line nor its file tells a part from another.
    let mut sums: BTreeMap<String, (String, [Sum; 2])> = BTreeMap::new();
    let mut reads: BTreeMap<String, [u64; 2]> = BTreeMap::new();
    for (side, part) in (0..2).flat_map(|side| parts[side].iter().map(move |part| (side, part))) {
        let file = root.shorten(&part.file);
        let (key, label) = match &part.subject {
            Subject::Symbol(name) => (name.clone(), format!("{name} ({file})")),
            Subject::Section(name) => (name.clone(), format!("{name} outside symbols")),
            Subject::Include(include) => {
                let Include { header, includer, line, .. } = &**include;
                let place = line.map_or(String::new(), |line| format!(":{line}"));
                (
                    format!("{} {}", last_part(header), last_part(includer)),
                    format!("{} at {}{place}", root.shorten(header), root.shorten(includer)),
                )
            }
            Subject::Itself => (file.clone(), file),
        };
        if let Subject::Include(include) = &part.subject {
            reads.entry(key.clone()).or_default()[side] += include.reads;
        }
        let sum = sums.entry(key).or_default();
        sum.0 = label;
        sum.1[side] = if resource == Resource::Memory {
            sum.1[side].max(part.figure)
        } else {
            sum.1[side] + part.figure
        };
    }
    // A system header with no guard is read again for each new `#include` that needs it. That is not its own line's doing.
    let is_only_read_again =
        |key: &String| key.contains('>') && reads.get(key).is_some_and(|&[old, new]| 0 < old && old < new);
    sums.retain(|key, _| rule.is_a_ceiling() || !is_only_read_again(key));
    let weight = |figures: [Sum; 2]| if rule.is_a_ceiling() { figures[1] } else { change(figures) };
    let mut rows: Vec<_> =
        sums.into_values().map(|(label, figures)| (label, weight(figures))).filter(|row| row.1 > 0).collect();
    rows.sort_by_key(|row| -row.1);
    rows
}
