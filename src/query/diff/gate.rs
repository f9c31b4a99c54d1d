//! Whether two recordings prove a check's result.

use std::collections::BTreeSet;

use passtat::format::{GapCause, Phase};

use super::budget::{Check, Metric, Resource, Rule};
use super::coverage::{Assumption, Coverage, Lack, Part};
use super::inventory::Inventory;
use super::resources::Each;
use super::sameness::Sameness;
use crate::model::filter::Filter;
use crate::model::paths::Root;
use crate::model::paths::last_part;
use crate::model::recording::Recording;
use crate::query::{Outcome, Sum};

/// What was asked for.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub filter: &'a Filter,
    pub assumption: Option<Assumption>,
    pub same_code: bool,
    pub rules: &'a [Rule],
    pub each: Option<Each>,
}

impl Question<'_> {
    pub fn is_a_check(&self) -> bool {
        self.same_code || !self.rules.is_empty()
    }

    /// Whether a check rests on the logs, and not only on steps and outputs.
    pub fn checks_logs(&self) -> bool {
        self.same_code || self.rules.iter().any(|rule| rule.resource().is_none())
    }

    pub fn shows_counts(&self) -> bool {
        !self.same_code || !self.rules.is_empty()
    }

    pub fn judges(&self, resource: Resource) -> bool {
        self.rules.iter().any(|rule| rule.resource() == Some(resource))
    }
}

/// Why no check can pass.
pub enum Doubt {
    /// A side is damaged, or its build failed.
    Flawed(usize),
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

pub struct Gate<'a> {
    pub assumption: Option<Assumption>,
    /// Those that bear on the selection, for each side.
    pub lacks: [Vec<&'a Lack>; 2],
    pub doubts: Vec<Doubt>,
    is_flawed: [bool; 2],
    /// The last parts of the paths of files with an open lack, for each side.
    open: [BTreeSet<&'a str>; 2],
    /// The instructions that were set aside, which may have been removed. `None` where that is no bound.
    set_aside: Option<Sum>,
    follows_calls: bool,
}

impl<'a> Gate<'a> {
    pub fn new(
        coverage: &'a Coverage,
        inventories: &[Inventory; 2],
        recordings: [&Recording; 2],
        question: &Question,
    ) -> Self {
        let &Question { filter, assumption, same_code, .. } = question;
        let follows_calls = same_code && filter.function.is_some();
        // Any file may hold an init array, or a function that is no longer where it was.
        let is_lost = filter.function.is_some() && inventories[1].all().all(|log| log.selected.is_none());
        let bears = |lack: &&Lack| follows_calls || is_lost || lack.selected.is_some();
        let lacks = [0, 1]
            .map(|side| Vec::from_iter(coverage.lacks.iter().filter(bears).filter(|lack| lack.side == side)));
        let open = [0, 1].map(|side| {
            let is_open = |lack: &&Lack| match assumption {
                None => true,
                Some(Assumption::Unchanged) => !lack.can_be_unchanged,
                Some(Assumption::Removed) => false,
            };
            Vec::from_iter(lacks[side].iter().copied().filter(is_open))
        });
        let hits = recordings.map(|recording| {
            let cached = recording.gaps().filter(|gap| gap.cause == GapCause::CompilerCache);
            cached.filter_map(|gap| gap.compiles).fold(0, u64::saturating_add)
        });
        let is_unselected = filter.file.is_none() && filter.function.is_none();
        let hits_bear = hits[1] > 0 && assumption.is_none() && (is_unselected || follows_calls || is_lost);
        let is_flawed = recordings.map(Recording::is_flawed);

        let mut doubts: Vec<Doubt> = (0..2).filter(|&side| is_flawed[side]).map(Doubt::Flawed).collect();
        match assumption {
            _ if open[1].is_empty() => doubts.extend(hits_bear.then_some(Doubt::CacheHits(hits[1]))),
            None => doubts.push(Doubt::Missing),
            Some(_) => doubts.push(Doubt::NoStandIn(Vec::from_iter(BTreeSet::from_iter(
                open[1].iter().map(|lack| lack.file.clone()),
            )))),
        }
        doubts.extend(open[0].iter().any(|lack| lack.part == Part::Link).then_some(Doubt::OldUnlinked));
        let some = |files: Vec<String>| Some(files).filter(|files| !files.is_empty());
        let merged =
            some(merged(&inventories[1], question)).or_else(|| some(merged(&inventories[0], question)));
        let root = Root::of(&inventories[1].files.all());
        let mixed =
            coverage.mixed.iter().filter(|path| same_code && (follows_calls || is_chosen(filter, path)));
        doubts.extend(some(mixed.map(|path| root.shorten(path)).collect()).map(Doubt::Mixed));

        let is_unbounded = merged.is_some() && question.each != Some(Each::File)
            || hits_bear && hits[0] > 0
            || open[1].iter().any(|lack| lack.part == Part::Link || assumption.is_some());
        doubts.extend(merged.map(Doubt::Merged));
        let set_aside = (!is_unbounded).then(|| open[1].iter().filter_map(|lack| lack.selected).sum());
        let open = open.map(|lacks| lacks.iter().map(|lack| last_part(&lack.file)).collect());
        Self { assumption, lacks, doubts, is_flawed, open, set_aside, follows_calls }
    }

    /// The other side's instructions in what a side lacks, where no assumption settles that.
    pub fn unsettled(&self, side: usize) -> Sum {
        self.lacks[side].iter().filter(|_| !self.open[side].is_empty()).filter_map(|lack| lack.selected).sum()
    }

    fn is_open(&self, side: usize, file: &str) -> bool {
        self.open[side].contains(last_part(file))
    }

    fn outcome(&self, has_failed: bool, is_certain: bool) -> Outcome {
        match has_failed {
            true if is_certain => Outcome::Fails,
            false if self.doubts.is_empty() => Outcome::Passes,
            _ => Outcome::Unknown,
        }
    }

    pub fn of_check(&self, check: &Check) -> Outcome {
        let (file, is_a_ceiling) = (&check.item.file, check.rule.is_a_ceiling());
        let is_old_whole = !self.is_flawed[0]
            && if file.is_empty() { self.open[0].is_empty() } else { !self.is_open(0, file) };
        let is_broken_anyway = match self.set_aside {
            _ if !file.is_empty() => !self.is_open(1, file),
            None => false,
            Some(0) => true,
            Some(_) if check.rule.metric == Metric::Size => is_a_ceiling,
            Some(more) => check.figures[1] > check.rule.allowed(check.figures[0] + more),
        };
        self.outcome(
            check.is_broken(),
            !self.is_flawed[1] && (is_a_ceiling || is_old_whole) && is_broken_anyway,
        )
    }

    pub fn of_checks(&self, checks: &[Check]) -> Outcome {
        checks.iter().map(|check| self.of_check(check)).fold(self.outcome(false, false), Outcome::max)
    }

    pub fn of_sameness(&self, sameness: &Sameness) -> Outcome {
        // Through a file that the old side lacks, the new side reaches more.
        let reaches_more = self.follows_calls && !self.open[0].is_empty();
        let is_certain = sameness.mismatches.iter().any(|mismatch| {
            (0..2).all(|side| !self.is_flawed[side] && !self.is_open(side, &mismatch.file))
                && (mismatch.exists[0] || !reaches_more)
        });
        self.outcome(!sameness.mismatches.is_empty(), is_certain)
    }
}

fn is_chosen(filter: &Filter, path: &str) -> bool {
    filter.file.as_ref().is_none_or(|wanted| wanted.matches(path))
}

/// The files that are asked about one by one, though full LTO has merged them.
fn merged(inventory: &Inventory, question: &Question) -> Vec<String> {
    let paths = inventory.files.all();
    let is_chosen = |file: &usize| is_chosen(question.filter, &paths[*file]);
    let modules =
        (0..paths.len()).filter(|&file| inventory.logs[file].iter().any(|log| log.phase == Phase::Lto));
    if question.each != Some(Each::File) && modules.chain(inventory.merged()).all(|file| is_chosen(&file)) {
        return Vec::new();
    }
    let root = Root::of(&paths);
    Vec::from_iter(
        inventory.merged().filter(is_chosen).map(|file| root.shorten(&paths[file])).collect::<BTreeSet<_>>(),
    )
}
