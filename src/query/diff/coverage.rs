//! What one recording has and the other lacks, and how each log counts once that is settled.

use passtat::format::{GapCause, Phase};
use rustc_hash::FxHashMap;

use super::checkouts::Checkouts;
use super::counterparts::Counterparts;
use super::inventory::{self, Inventory, LogEntry, Unit};
use super::matching::{self, FilePair};
use crate::model::recording::Recording;
use crate::query::Sum;

/// What the user says of all that is missing.
#[derive(Clone, Copy, PartialEq)]
pub enum Assumption {
    Unchanged,
    Removed,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    File,
    /// One of several.
    Compile,
    /// Of an incremental crate.
    Module,
    /// The link-time half.
    Link,
}

/// A part of a file that one side has no log of, though it may be there.
pub struct Lack {
    pub side: usize,
    pub file: String,
    pub part: Part,
    /// The other side's instructions in it. `None` if it is outside the selection.
    pub selected: Option<Sum>,
    /// Whether the old side's figures can stand for it.
    pub can_be_unchanged: bool,
}

/// How a log counts, where that isn't simply as recorded.
#[derive(Default)]
pub struct Treatment {
    /// For the size before optimization, and for that after.
    pub counts: Option<[bool; 2]>,
    /// Tells the outputs of one source apart.
    pub variant: usize,
    pub is_set_aside: bool,
    /// The file that an old log also counts for on the new side.
    pub stands_for: Option<String>,
}

#[derive(Default)]
pub struct Coverage {
    pub lacks: Vec<Lack>,
    /// Files with several outputs that differ, and can't be told apart.
    pub mixed: Vec<String>,
    /// By side, and the log's key.
    pub treatments: [FxHashMap<u128, Treatment>; 2],
}

/// One file on both sides.
struct Source<'a> {
    name: &'a str,
    paths: [Option<&'a str>; 2],
    logs: [&'a [LogEntry]; 2],
    by_module: bool,
    compiles: Counterparts<'a>,
    links: Counterparts<'a>,
}

impl Source<'_> {
    fn awaits_link(&self, side: usize) -> bool {
        self.logs[side].iter().any(LogEntry::awaits_link)
    }

    /// Whether the new side's compiles leave the linker what the old side's did.
    fn has_same_compiles(&self) -> bool {
        let is_same = |[old, new]: &[Unit; 2]| {
            old.instructions() == new.instructions() && old.logs[0].code == new.logs[0].code
        };
        self.compiles.alone[1].is_empty() && self.compiles.pairs.iter().all(is_same)
    }
}

struct Survey<'a> {
    recordings: [&'a Recording; 2],
    checkouts: Checkouts<'a>,
    assumption: Option<Assumption>,
    coverage: Coverage,
}

impl Coverage {
    pub fn of(
        inventories: &[Inventory; 2],
        recordings: [&Recording; 2],
        assumption: Option<Assumption>,
    ) -> Self {
        let paths = inventories.each_ref().map(|inventory| inventory.files.all());
        let pairs = matching::pairs([&paths[0], &paths[1]]);
        let checkouts = Checkouts::new(recordings, &paths, &pairs);
        let mut survey = Survey { recordings, checkouts, assumption, coverage: Self::default() };
        let pairs = matching::with_renamed(survey.without_namesakes(pairs, &paths), |side, file| {
            let is_still_there = side == 0 && survey.checkouts.is_across(0, &paths[0][file]) == Some(true);
            Some(inventory::names_of(&inventories[side].logs[file]))
                .filter(|&names| names != 0 && !is_still_there)
        });
        let names = matching::names(&pairs, &paths);
        let sources = pairs.iter().zip(&names).map(|(pair, name)| {
            let logs = [0, 1].map(|side| pair[side].map_or(&[][..], |file| &inventories[side].logs[file]));
            survey.source(name, [0, 1].map(|side| pair[side].map(|file| &*paths[side][file])), logs)
        });
        let (merged, sources): (Vec<_>, Vec<_>) = sources
            .partition(|source| source.logs.iter().copied().flatten().all(|log| log.phase == Phase::Lto));
        sources.iter().for_each(|source| survey.add(source));
        merged.iter().for_each(|module| survey.add_merged(module, &sources));
        survey.coverage
    }
}

impl Survey<'_> {
    fn has_gap(&self, side: usize, cause: GapCause) -> bool {
        self.recordings[side].gaps().any(|gap| gap.cause == cause)
    }

    fn is_incremental(&self, side: usize, name: &str) -> bool {
        let name = Some(crate::model::units::crate_in(name));
        self.recordings[side]
            .gaps()
            .any(|gap| gap.cause == GapCause::Incremental && gap.crate_name.as_deref() == name)
    }

    /// A new `b/util.c` is not the old `a/util.c` if that is still there. Two lone files always match.
    fn without_namesakes(&self, pairs: Vec<FilePair>, paths: &[Vec<String>; 2]) -> Vec<FilePair> {
        let is_lone = pairs.len() == 1;
        let split = |pair: FilePair| match pair {
            [Some(old), Some(new)]
                if !is_lone
                    && paths[0][old] != paths[1][new]
                    && self.checkouts.across(0, &paths[0][old]) != paths[1][new]
                    && self.checkouts.is_across(0, &paths[0][old]) == Some(true) =>
            {
                vec![[Some(old), None], [None, Some(new)]]
            }
            _ => vec![pair],
        };
        pairs.into_iter().flat_map(split).collect()
    }

    fn source<'a>(
        &self,
        name: &'a str,
        paths: [Option<&'a str>; 2],
        logs: [&'a [LogEntry]; 2],
    ) -> Source<'a> {
        // With no run file, only the names of its modules show that a crate is incremental.
        let modules = logs.map(|logs| logs.iter().filter_map(LogEntry::rust_module));
        let looks_incremental = self.recordings[1].runs.is_empty()
            && modules[0].clone().all(|module| !module.contains("-cgu."))
            && modules[0].clone().any(|old| modules[1].clone().any(|new| old == new));
        let by_module = looks_incremental || (0..2).any(|side| self.is_incremental(side, name));
        let [(old_links, old_compiles), (new_links, new_compiles)] =
            logs.map(|logs| inventory::units(logs, by_module).into_iter().partition(Unit::is_link));
        let compiles = Counterparts::of([old_compiles, new_compiles], by_module);
        Source {
            name,
            paths,
            logs,
            by_module,
            compiles,
            links: Counterparts::of([old_links, new_links], by_module),
        }
    }

    fn add(&mut self, source: &Source) {
        self.tell_outputs_apart(source);
        self.add_what_the_old_lacks(source);
        let is_incremental = self.is_incremental(1, source.name);
        let is_removed = source.paths[0]
            .is_some_and(|path| !is_incremental && self.checkouts.is_across(0, path) == Some(false));
        // A crate that is there may still have lost a target, or a module.
        let is_whole = source.by_module
            && source.paths[1].is_some()
            && !is_incremental
            && !self.recordings[1].runs.is_empty();
        if is_whole || is_removed && source.paths[1].is_none_or(|path| !path.starts_with('/')) {
            return;
        }
        let part = |part| {
            if source.paths[1].is_none() {
                Part::File
            } else if source.by_module {
                Part::Module
            } else {
                part
            }
        };
        let Source { compiles, links, .. } = source;
        for unit in &compiles.alone[0] {
            self.add_missing(source, unit, part(Part::Compile), !compiles.is_a_guess);
        }
        // A file that is now compiled without LTO, or merged by full LTO, has no link of its own.
        let needs_links = source.awaits_link(1)
            || !links.pairs.is_empty()
            || !compiles.alone[0].is_empty()
            || source.paths[1].is_none();
        let missing_links = if needs_links { &links.alone[0][..] } else { &[] };
        for unit in missing_links {
            let can_be_unchanged = source.by_module || !links.is_a_guess && source.has_same_compiles();
            self.add_missing(source, unit, part(Part::Link), can_be_unchanged);
        }
        if !compiles.alone[0].is_empty() || !missing_links.is_empty() {
            self.count_alike(source);
        } else if source.awaits_link(1) && self.has_gap(1, GapCause::ThinLtoCache) {
            self.add_unknown(1, source, Part::Link, source.has_same_compiles());
        } else if is_incremental && self.is_incremental(0, source.name) {
            self.add_unknown(1, source, Part::Module, true);
        }
    }

    /// Full LTO's module, which is missing if other sources were left waiting for it.
    fn add_merged(&mut self, module: &Source, sources: &[Source]) {
        let waiting = |side| {
            sources.iter().filter(move |source| source.awaits_link(side) && !source.awaits_link(1 - side))
        };
        let lacks_more = self.coverage.lacks.iter().any(|lack| lack.side == 1);
        if waiting(1).next().is_some() || lacks_more || sources.is_empty() || !module.links.pairs.is_empty() {
            let can_be_unchanged = !module.links.is_a_guess && waiting(1).all(Source::has_same_compiles);
            for unit in &module.links.alone[0] {
                self.add_missing(module, unit, Part::Link, can_be_unchanged);
            }
            if !module.links.alone[0].is_empty() {
                waiting(1).for_each(|source| self.count_alike(source));
            }
        }
    }

    fn add_what_the_old_lacks(&mut self, source: &Source) {
        let Some(path) = source.paths[1] else { return };
        let old = self.recordings[0];
        let may_be_skipped = match self.checkouts.is_across(1, path) {
            Some(is_there) => is_there,
            None if source.by_module && source.paths[0].is_some() => self.is_incremental(0, source.name),
            None if self.has_gap(0, GapCause::CompilerCache) => true,
            // Nothing was compiled in its directory.
            None if path.starts_with('/') => old.runs.iter().any(|run| run.has_listings()),
            None => old.runs.iter().any(|run| run.fresh_cargo.is_some()),
        };
        let part = if source.paths[0].is_none() {
            Part::File
        } else if source.by_module {
            Part::Module
        } else {
            Part::Compile
        };
        for unit in source.compiles.alone[1].iter().filter(|_| may_be_skipped) {
            let file = source.name.to_owned();
            self.coverage.lacks.push(Lack {
                side: 0,
                file,
                part,
                selected: unit.selected(),
                can_be_unchanged: false,
            });
        }
        let is_linked =
            source.logs[1].iter().any(|log| log.phase == Phase::Prelink) && !source.awaits_link(1);
        if source.awaits_link(0) && is_linked {
            self.add_unknown(0, source, Part::Link, false);
        }
    }

    fn add_missing(&mut self, source: &Source, unit: &Unit, part: Part, can_be_unchanged: bool) {
        let file = source.name.to_owned();
        let new_path =
            source.paths[1].map(str::to_owned).or_else(|| Some(self.checkouts.across(0, source.paths[0]?)));
        // Its compiler ran and left no log: it failed, or only checked.
        let has_run = part == Part::File
            && new_path.as_ref().is_some_and(|path| self.recordings[1].compiled.contains_key(path));
        let has_changed =
            !source.by_module && source.paths[0].is_some_and(|path| self.checkouts.has_changed(path));
        let can_be_unchanged = can_be_unchanged && !has_run && !has_changed;
        self.coverage.lacks.push(Lack { side: 1, file, part, selected: unit.selected(), can_be_unchanged });
        for log in &unit.logs {
            match self.assumption {
                None => self.treatment(0, log).is_set_aside = true,
                Some(Assumption::Unchanged) => self.treatment(0, log).stands_for = new_path.clone(),
                Some(Assumption::Removed) => {}
            }
        }
    }

    /// A lack with no figures to put in its place.
    fn add_unknown(&mut self, side: usize, source: &Source, part: Part, can_be_unchanged: bool) {
        let selected = source.logs.iter().copied().flatten().any(|log| log.selected.is_some()).then_some(0);
        self.coverage.lacks.push(Lack {
            side,
            file: source.name.to_owned(),
            part,
            selected,
            can_be_unchanged,
        });
    }

    /// Under LTO a log counts by which others are there. This makes like count as like.
    fn count_alike(&mut self, source: &Source) {
        let side = match self.assumption {
            None => 0,
            Some(Assumption::Unchanged) => 1,
            Some(Assumption::Removed) => return,
        };
        for pair in source.compiles.pairs.iter().chain(&source.links.pairs) {
            let counts = pair[1 - side].logs[0].counts;
            if pair[1 - side].logs.iter().all(|log| log.counts == counts) {
                pair[side].logs.iter().for_each(|log| self.treatment(side, log).counts = Some(counts));
            }
        }
    }

    fn tell_outputs_apart(&mut self, source: &Source) {
        let Source { compiles, logs, .. } = source;
        // Rust's symbols already differ between the compiles of a crate.
        if logs[0].iter().any(|log| log.rust_module().is_some())
            || compiles.pairs.len() + compiles.alone[0].len() < 2
        {
            return;
        }
        for (pair, variant) in compiles.pairs[..compiles.named].iter().zip(1..) {
            (0..2).for_each(|side| self.treatment(side, pair[side].logs[0]).variant = variant);
        }
        if compiles.mixes_code {
            self.coverage.mixed.extend(source.paths[1].map(str::to_owned));
        }
    }

    fn treatment(&mut self, side: usize, log: &LogEntry) -> &mut Treatment {
        self.coverage.treatments[side].entry(log.key).or_default()
    }
}
