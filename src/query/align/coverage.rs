//! What one build has logs of and the other lacks, and how each log counts once that is settled.

use passtat::format::{GapCause, Phase};
use rustc_hash::FxHashMap;

use super::checkouts::Checkouts;
use super::counterparts::{Counterparts, Job};
use super::sides::{OldNew, Side};
use super::units::{UnitPair, align, counted_modules};
use crate::model::build::Build;
use crate::model::costs::{Ends, Sum};
use crate::model::modules::Module;
use crate::model::token::Token;
use crate::model::units::Unit;

/// What the user says of all that is missing.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Assumption {
    Unchanged,
    Removed,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    File,
    /// One of several.
    Compile,
    /// Of an incremental crate.
    Module,
    /// The link-time half.
    Link,
}

/// A part of a unit that one side has no log of, though it may be there.
#[derive(Clone)]
pub struct Lack {
    pub side: Side,
    pub file: String,
    pub extent: Extent,
    /// The other side's instructions in it. `None` if the filter chose nothing of it.
    pub chosen: Option<Sum>,
    /// Whether the old side's figures can stand for it.
    pub can_be_unchanged: bool,
}

/// How a log counts, where that isn't simply as recorded.
#[derive(Default)]
pub struct Treatment {
    pub speaks_for: Option<Ends<bool>>,
    /// Tells the outputs of one source apart.
    pub variant: usize,
    pub is_set_aside: bool,
    /// The unit that an old log also counts for on the new side.
    pub stands_for: Option<Unit>,
}

#[derive(Default)]
pub struct Coverage {
    /// One that an old log stands for is on both sides.
    pub units: Vec<UnitPair>,
    pub lacks: Vec<Lack>,
    /// The new side's units with several outputs that differ, and can't be told apart.
    pub mixed: Vec<Unit>,
    pub treatments: OldNew<FxHashMap<Token, Treatment>>,
}

/// One unit on both sides.
struct Source<'a> {
    name: &'a str,
    units: OldNew<Option<&'a Unit>>,
    modules: OldNew<Vec<&'a Module>>,
    is_incremental: OldNew<bool>,
    by_module: bool,
    compiles: Counterparts<'a>,
    links: Counterparts<'a>,
}

impl<'a> Source<'a> {
    fn of(pair: &'a UnitPair, builds: OldNew<&'a Build>) -> Self {
        let (units, unit) = (pair.units.each().map(Option::as_ref), pair.units.latest().1);
        let modules = OldNew::from_fn(|side| {
            Vec::from_iter(units[side].iter().flat_map(|it| counted_modules(builds[side], it)))
        });
        let is_incremental = builds.map(|build| build.is_incremental(unit));
        // With no run file, only the names of its modules show that a crate is incremental.
        let names = modules.each().map(|modules| modules.iter().filter_map(|module| module.name.as_deref()));
        let looks_incremental = unit.as_crate().is_some()
            && builds.new.recording.runs.is_empty()
            && names.old.clone().all(|name| !name.contains("-cgu."))
            && names.old.clone().any(|old| names.new.clone().any(|new| old == new));
        let by_module = looks_incremental || is_incremental.old || is_incremental.new;
        let (mut links, mut compiles) = (OldNew::default(), OldNew::default());
        for side in Side::BOTH {
            (links[side], compiles[side]) =
                Job::all_of(&modules[side], by_module).into_iter().partition(Job::is_a_link);
        }
        let (compiles, links) = (Counterparts::of(compiles, by_module), Counterparts::of(links, by_module));
        Self { name: &pair.name, units, modules, is_incremental, by_module, compiles, links }
    }

    fn awaits_link(&self, side: Side) -> bool {
        self.modules[side].iter().any(|module| module.awaits_link())
    }

    /// Whether the new side's compiles leave the linker what the old side's did.
    fn has_same_compiles(&self) -> bool {
        let is_same = |OldNew { old, new }: &OldNew<Job>| {
            old.instructions() == new.instructions() && old.code() == new.code()
        };
        self.compiles.alone.new.is_empty() && self.compiles.pairs.iter().all(is_same)
    }

    /// How much of it is missing from a side that lacks one of its jobs.
    fn extent(&self, side: Side, of_the_job: Extent) -> Extent {
        match self.units[side] {
            None => Extent::File,
            Some(_) if self.by_module => Extent::Module,
            Some(_) => of_the_job,
        }
    }
}

struct Audit<'a> {
    checkouts: Checkouts<'a>,
    builds: OldNew<&'a Build>,
    assumption: Option<Assumption>,
    coverage: Coverage,
}

impl Coverage {
    pub fn of(builds: OldNew<&Build>, assumption: Option<Assumption>) -> Self {
        let mut audit =
            Audit { checkouts: Checkouts::of(builds), builds, assumption, coverage: Self::default() };
        let mut units = align(&audit.checkouts);
        let (merged, sources): (Vec<_>, Vec<_>) = (units.iter().map(|pair| Source::of(pair, builds)))
            .partition(|source| source.modules.iter().flatten().all(|module| module.phase == Phase::Lto));
        for source in &sources {
            audit.tell_outputs_apart(source);
            audit.add_what_the_old_lacks(source);
            audit.add_what_the_new_lacks(source);
        }
        for module in &merged {
            audit.add_merged(module, &sources);
        }
        if assumption == Some(Assumption::Unchanged) {
            for unit in audit.checkouts.new_from_a_cache() {
                let (file, extent) = (builds.new.root.shorten(unit.name()), Extent::File);
                audit.coverage.lacks.push(Lack {
                    side: Side::New,
                    file,
                    extent,
                    chosen: Some(0),
                    can_be_unchanged: false,
                });
            }
        }
        for OldNew { old, new } in units.iter_mut().map(|pair| &mut pair.units).filter(|it| it.new.is_none())
        {
            let mut modules = old.iter().flat_map(|unit| builds.old.modules_of(unit));
            *new =
                modules.find_map(|module| audit.coverage.treatments.old.get(&module.id)?.stands_for.clone());
        }
        Self { units, ..audit.coverage }
    }
}

impl Audit<'_> {
    fn add_what_the_new_lacks(&mut self, source: &Source) {
        let (Source { compiles, links, units, is_incremental, .. }, new) =
            (source, &self.builds.new.recording);
        let is_removed =
            units.old.is_some_and(|unit| self.checkouts.is_across(Side::Old, unit) == Some(false));
        // A crate that is there may still have lost a target, or a module.
        let is_whole = source.by_module && units.new.is_some() && !new.runs.is_empty();
        if !is_incremental.new
            && (is_whole || is_removed && units.new.is_none_or(|unit| unit.as_crate().is_some()))
        {
            return;
        }
        for job in &compiles.alone.old {
            self.add_missing(source, job, source.extent(Side::New, Extent::Compile), !compiles.is_a_guess);
        }
        // A file that is now compiled without LTO, or merged by full LTO, has no link of its own.
        let needs_links = source.awaits_link(Side::New)
            || !links.pairs.is_empty()
            || !compiles.alone.old.is_empty()
            || units.new.is_none();
        let missing_links = if needs_links { &links.alone.old[..] } else { &[] };
        for job in missing_links {
            let can_be_unchanged = source.by_module || !links.is_a_guess && source.has_same_compiles();
            self.add_missing(source, job, source.extent(Side::New, Extent::Link), can_be_unchanged);
        }
        if !compiles.alone.old.is_empty() || !missing_links.is_empty() {
            self.count_alike(source);
        } else if source.awaits_link(Side::New) && new.has_gap(GapCause::ThinLtoCache) {
            self.add_unknown(Side::New, source, Extent::Link, source.has_same_compiles());
        } else if is_incremental.new && is_incremental.old {
            self.add_unknown(Side::New, source, Extent::Module, true);
        }
    }

    /// Full LTO's module, which is missing if other sources were left waiting for it.
    fn add_merged(&mut self, module: &Source, sources: &[Source]) {
        let waiting = Vec::from_iter(
            sources.iter().filter(|it| it.awaits_link(Side::New) && !it.awaits_link(Side::Old)),
        );
        let lacks_more = self.coverage.lacks.iter().any(|lack| lack.side == Side::New);
        if waiting.is_empty() && !lacks_more && !sources.is_empty() && module.links.pairs.is_empty() {
            return;
        }
        let can_be_unchanged =
            !module.links.is_a_guess && waiting.iter().all(|source| source.has_same_compiles());
        for job in &module.links.alone.old {
            self.add_missing(module, job, Extent::Link, can_be_unchanged);
            for source in &waiting {
                self.count_alike(source);
            }
        }
    }

    fn add_what_the_old_lacks(&mut self, source: &Source) {
        let (Some(unit), old) = (source.units.new, &self.builds.old.recording) else { return };
        let may_be_skipped = match self.checkouts.is_across(Side::New, unit) {
            Some(is_there) => is_there,
            None if source.by_module && source.units.old.is_some() => source.is_incremental.old,
            None if old.has_gap(GapCause::CompilerCache) => true,
            // Nothing was compiled in its directory.
            None if unit.as_source().is_some() => old.runs.iter().any(|run| run.has_listings()),
            None => old.runs.iter().any(|run| run.fresh_cargo.is_some()),
        };
        if may_be_skipped {
            for job in &source.compiles.alone.new {
                self.add_lack(
                    Side::Old,
                    source,
                    source.extent(Side::Old, Extent::Compile),
                    job.chosen(),
                    false,
                );
            }
        }
        let has_a_prelink = source.modules.new.iter().any(|module| module.phase == Phase::Prelink);
        if source.awaits_link(Side::Old) && has_a_prelink && !source.awaits_link(Side::New) {
            self.add_unknown(Side::Old, source, Extent::Link, false);
        }
    }

    fn add_missing(&mut self, source: &Source, job: &Job, extent: Extent, can_be_unchanged: bool) {
        let old = &job.modules[0].role.unit;
        let new = source.units.new.cloned().unwrap_or_else(|| self.checkouts.unit_across(Side::Old, old));
        // Its compiler ran and left no log: it failed, or only checked.
        let has_run = extent == Extent::File && self.builds.new.compiled.contains(&new);
        let has_changed = !source.by_module && self.checkouts.has_changed(old);
        self.add_lack(Side::New, source, extent, job.chosen(), can_be_unchanged && !has_run && !has_changed);
        for module in &job.modules {
            match self.assumption {
                None => self.treatment(Side::Old, module).is_set_aside = true,
                Some(Assumption::Unchanged) => {
                    self.treatment(Side::Old, module).stands_for = Some(new.clone())
                }
                Some(Assumption::Removed) => {}
            }
        }
    }

    /// A lack with no figures to put in its place.
    fn add_unknown(&mut self, side: Side, source: &Source, extent: Extent, can_be_unchanged: bool) {
        let is_chosen = source.modules.iter().flatten().any(|module| module.chosen_after.is_some());
        self.add_lack(side, source, extent, is_chosen.then_some(0), can_be_unchanged);
    }

    fn add_lack(
        &mut self,
        side: Side,
        source: &Source,
        extent: Extent,
        chosen: Option<Sum>,
        can_be_unchanged: bool,
    ) {
        self.coverage.lacks.push(Lack {
            side,
            file: source.name.to_owned(),
            extent,
            chosen,
            can_be_unchanged,
        });
    }

    /// Under LTO a log counts by which others are there. Say the old side compiled and linked `a.c`, and
    /// the new only compiled it. With the old link set aside, the old compile must speak for the size after
    /// optimization, as the new one does. With the old link standing in, the new compile must not.
    fn count_alike(&mut self, source: &Source) {
        let side = match self.assumption {
            None => Side::Old,
            Some(Assumption::Unchanged) => Side::New,
            Some(Assumption::Removed) => return,
        };
        for pair in source.compiles.pairs.iter().chain(&source.links.pairs) {
            let others = &pair[side.other()].modules;
            if others.iter().all(|other| other.role.speaks_for == others[0].role.speaks_for) {
                for module in &pair[side].modules {
                    self.treatment(side, module).speaks_for = Some(others[0].role.speaks_for);
                }
            }
        }
    }

    fn tell_outputs_apart(&mut self, Source { compiles, units, .. }: &Source) {
        // Rust's symbols already differ between the compiles of a crate.
        if units.latest().1.as_crate().is_some() || compiles.pairs.len() + compiles.alone.old.len() < 2 {
            return;
        }
        for (pair, variant) in compiles.pairs[..compiles.named].iter().zip(1..) {
            for side in Side::BOTH {
                self.treatment(side, pair[side].modules[0]).variant = variant;
            }
        }
        if compiles.mixes_code {
            self.coverage.mixed.extend(units.new.cloned());
        }
    }

    fn treatment(&mut self, side: Side, module: &Module) -> &mut Treatment {
        self.coverage.treatments[side].entry(module.id).or_default()
    }
}
