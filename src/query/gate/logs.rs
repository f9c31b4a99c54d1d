//! Checks on the IR, and whether two builds' logs prove their results.

use std::collections::BTreeSet;

use passtat::format::{GapCause, Phase};

use super::budget::{Rule, Verdict, of_note};
use super::contributors::{Weight, heaviest};
use super::{Each, Question};
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::paths::last_part;
use crate::query::Outcome;
use crate::query::align::coverage::{Assumption, Coverage, Extent, Lack};
use crate::query::align::difference::{Difference, Item};
use crate::query::align::sameness::Sameness;
use crate::query::align::{OldNew, Side};
use crate::query::metric::Metric;

/// Why no check can pass.
pub enum Doubt {
    /// A side is damaged, or its build failed.
    Flawed(Side),
    /// The new side lacks something.
    Missing,
    CacheHits(u64),
    /// Files whose missing parts the old figures can't stand for.
    NoStandIn(Vec<String>),
    /// The old side has only the figures from before some files were linked.
    OldUnlinked,
    Merged(Vec<String>),
    Mixed(Vec<String>),
}

pub struct Gate {
    pub assumption: Option<Assumption>,
    /// Those that bear on what the filter chose.
    pub lacks: OldNew<Vec<Lack>>,
    pub doubts: Vec<Doubt>,
    is_flawed: OldNew<bool>,
    /// The last parts of the paths of files with a lack that no assumption settles.
    open: OldNew<BTreeSet<String>>,
    /// The instructions that were set aside, which may have been removed. `None` where that is no bound.
    set_aside: Option<Sum>,
    follows_calls: bool,
}

impl Gate {
    pub fn new(coverage: &Coverage, builds: OldNew<&Build>, question: &Question) -> Self {
        let &Question { filter, assumption, same_code, .. } = question;
        let follows_calls = same_code && filter.function.is_some();
        // Any file may hold an init array, or a function that is no longer where it was.
        let is_lost =
            filter.function.is_some() && builds.new.modules.iter().all(|it| it.chosen_after.is_none());
        let bearing = coverage.lacks.iter().filter(|lack| follows_calls || is_lost || lack.chosen.is_some());
        let lacks =
            OldNew::from_fn(|side| Vec::from_iter(bearing.clone().filter(|lack| lack.side == side).cloned()));
        let is_open = |lack: &&Lack| match assumption {
            None => true,
            Some(Assumption::Unchanged) => !lack.can_be_unchanged,
            Some(Assumption::Removed) => false,
        };
        let open = lacks.each().map(|lacks| Vec::from_iter(lacks.iter().filter(is_open)));
        let hits = builds.map(cache_hits);
        let hits_bear =
            hits.new > 0 && assumption.is_none() && (!filter.is_narrowed() || follows_calls || is_lost);
        let is_flawed = builds.map(|build| build.recording.is_flawed());

        let mut doubts =
            Vec::from_iter(Side::BOTH.into_iter().filter(|&side| is_flawed[side]).map(Doubt::Flawed));
        if !open.new.is_empty() {
            let files = Vec::from_iter(BTreeSet::from_iter(open.new.iter().map(|lack| lack.file.clone())));
            doubts.push(if assumption.is_none() { Doubt::Missing } else { Doubt::NoStandIn(files) });
        } else if hits_bear {
            doubts.push(Doubt::CacheHits(hits.new));
        }
        if open.old.iter().any(|lack| lack.extent == Extent::Link) {
            doubts.push(Doubt::OldUnlinked);
        }
        let mixed = coverage.mixed.iter().filter(|unit| follows_calls || builds.new.filter.has_unit(unit));
        let mixed = Vec::from_iter(mixed.map(|unit| builds.new.root.shorten(unit.name())));
        if same_code && !mixed.is_empty() {
            doubts.push(Doubt::Mixed(mixed));
        }
        let merged = [builds.new, builds.old]
            .into_iter()
            .map(|build| merged(build, question))
            .find(|it| !it.is_empty());
        let is_unbounded = merged.is_some() && question.each != Some(Each::File)
            || hits_bear && hits.old > 0
            || open.new.iter().any(|lack| lack.extent == Extent::Link || assumption.is_some());
        doubts.extend(merged.map(Doubt::Merged));
        let set_aside = (!is_unbounded).then(|| open.new.iter().filter_map(|lack| lack.chosen).sum());
        let open = open.map(|lacks| lacks.iter().map(|lack| last_part(&lack.file).to_owned()).collect());
        Self { assumption, lacks, doubts, is_flawed, open, set_aside, follows_calls }
    }

    /// The new side's instructions in what the old lacks, where no assumption settles that.
    pub fn unsettled(&self) -> Sum {
        if self.open.old.is_empty() { 0 } else { self.lacks.old.iter().filter_map(|lack| lack.chosen).sum() }
    }

    fn is_open(&self, side: Side, file: &str) -> bool {
        self.open[side].contains(last_part(file))
    }

    pub fn outcome(&self, has_failed: bool, is_certain: bool) -> Outcome {
        match has_failed {
            true if is_certain => Outcome::Fails,
            false if self.doubts.is_empty() => Outcome::Passes,
            _ => Outcome::Unknown,
        }
    }

    /// For a rule on the IR.
    pub fn verdicts<'a>(
        &self,
        rule: &'a Rule,
        each: Option<Each>,
        difference: &Difference,
    ) -> Vec<Verdict<'a>> {
        let items = match each {
            Some(Each::Function) => &difference.functions[..],
            Some(Each::File) => &difference.files,
            None => std::slice::from_ref(&difference.total),
        };
        of_note(items.iter().map(|item| {
            let figures = item.figures(rule.metric);
            let (function, file) = (item.function(), item.file.as_ref().map(|file| file.name.clone()));
            let allowed = rule.allowed(figures.old);
            let outcome =
                self.outcome(figures.new > allowed, self.is_certain(rule, file.as_deref(), figures));
            let has_parts = figures.new > allowed && function.is_none();
            let contributors = has_parts.then(|| contributors(rule, item, difference));
            Verdict { rule, function, file, figures, allowed, outcome, contributors }
        }))
    }

    /// Whether a budget that is over its limit would be so, whatever is missing.
    fn is_certain(&self, rule: &Rule, file: Option<&str>, figures: OldNew<Sum>) -> bool {
        let is_old_open = file.map_or(!self.open.old.is_empty(), |file| self.is_open(Side::Old, file));
        let is_broken_anyway = match (file, self.set_aside) {
            (Some(file), _) => !self.is_open(Side::New, file),
            (_, None) => false,
            (_, Some(0)) => true,
            (_, Some(_)) if rule.metric == Metric::Size => rule.is_a_ceiling(),
            (_, Some(more)) => figures.new > rule.allowed(figures.old + more),
        };
        is_broken_anyway
            && !self.is_flawed.new
            && (rule.is_a_ceiling() || !self.is_flawed.old && !is_old_open)
    }

    pub fn of_sameness(&self, sameness: &Sameness) -> Outcome {
        // Through a file that the old side lacks, the new side reaches more.
        let reaches_more = self.follows_calls && !self.open.old.is_empty();
        let is_certain = sameness.mismatches.iter().any(|mismatch| {
            Side::BOTH.into_iter().all(|side| !self.is_flawed[side] && !self.is_open(side, &mismatch.file))
                && (mismatch.exists.old || !reaches_more)
        });
        self.outcome(!sameness.mismatches.is_empty(), is_certain)
    }
}

pub fn cache_hits(build: &Build) -> u64 {
    let cached = build.recording.gaps().filter(|gap| gap.cause == GapCause::CompilerCache);
    cached.filter_map(|gap| gap.compiles).fold(0, u64::saturating_add)
}

fn contributors(rule: &Rule, whole: &Item, difference: &Difference) -> Vec<(String, Sum)> {
    let parts = if difference.functions.is_empty() { &difference.files } else { &difference.functions };
    let parts = parts.iter().filter(|part| whole.file.is_none() || part.file == whole.file);
    heaviest(parts.filter_map(|part| {
        let (file, weight) = (part.file.as_ref()?, rule.weight(part.figures(rule.metric)));
        let in_crate = (file.is_a_crate && whole.file.is_none() && !difference.functions.is_empty())
            .then_some(&*file.name);
        (weight != 0).then(|| Weight {
            label: part.function().unwrap_or_else(|| file.name.clone()),
            in_crate,
            weight,
        })
    }))
}

/// The files that are asked about one by one, though full LTO has merged them.
fn merged(build: &Build, question: &Question) -> Vec<String> {
    let (merged, is_chosen) = (build.merged_units(), |unit| build.filter.has_unit(unit));
    let links =
        build.modules.iter().filter(|module| module.phase == Phase::Lto).map(|module| &module.role.unit);
    if question.each != Some(Each::File) && links.chain(merged.keys().copied()).all(is_chosen) {
        return Vec::new();
    }
    merged.into_keys().filter(|&unit| is_chosen(unit)).map(|unit| build.root.shorten(unit.name())).collect()
}
