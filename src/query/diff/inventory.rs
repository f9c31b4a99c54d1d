//! Which compiles and links a recording holds, so that another can be checked for the same.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use passtat::format::hosts::HostKind;
use passtat::format::{Phase, Text};
use rustc_hash::FxBuildHasher;

use crate::model::filter::{ActiveFilter, Filter};
use crate::model::names::{self, Names};
use crate::model::recording::{ModuleLog, key_of};
use crate::model::{paths, symbols};
use crate::query::Sum;

/// What is kept of one log.
pub struct LogEntry {
    pub key: u128,
    pub phase: Phase,
    /// Whether it speaks for the size before optimization, and for that after.
    pub counts: [bool; 2],
    pub instructions: u64,
    /// Its instructions after optimization in the selection. `None` if it has nothing of the selection.
    pub selected: Option<Sum>,
    /// In Rust: the module's name, and the process.
    rust: Option<(String, Vec<u8>)>,
    output: Option<String>,
    /// A hash of the names that it defines, or 0 for none.
    names: u64,
    /// A hash of its fingerprints.
    pub code: u64,
}

impl LogEntry {
    pub fn is_link(&self) -> bool {
        matches!(self.phase, Phase::ThinLto | Phase::Lto)
    }

    /// Whether its figures stand in for those of a link that was not recorded.
    pub fn awaits_link(&self) -> bool {
        self.phase == Phase::Prelink && self.counts[1]
    }

    pub fn rust_module(&self) -> Option<&str> {
        self.rust.as_ref().map(|(module, _)| module.as_str())
    }
}

/// The logs that a build makes or skips together: one compile of a file, or one link of it.
pub struct Unit<'a> {
    /// What tells it from the file's other units: an output's path, or in Rust a module's name.
    pub name: Option<&'a str>,
    pub logs: Vec<&'a LogEntry>,
}

impl Unit<'_> {
    pub fn is_link(&self) -> bool {
        self.logs.iter().all(|log| log.is_link())
    }

    pub fn instructions(&self) -> Sum {
        self.logs.iter().map(|log| Sum::from(log.instructions)).sum()
    }

    pub fn names(&self) -> u64 {
        names_of(self.logs.iter().copied())
    }

    /// What it adds to the selection's figure, if it has any of the selection.
    pub fn selected(&self) -> Option<Sum> {
        let figures = self.logs.iter().filter_map(|log| Some(log.selected? * Sum::from(log.counts[1])));
        figures.reduce(|sum, figure| sum + figure)
    }
}

pub fn names_of<'a>(logs: impl IntoIterator<Item = &'a LogEntry>) -> u64 {
    logs.into_iter().fold(0, |sum, log| sum.wrapping_add(log.names))
}

/// `by_module` is for a crate that was compiled incrementally, where rustc skips single modules.
pub fn units(logs: &[LogEntry], by_module: bool) -> Vec<Unit<'_>> {
    let mut units: BTreeMap<(&[u8], u128), Unit> = BTreeMap::new();
    for log in logs {
        let (key, name) = match &log.rust {
            Some((module, _)) if by_module => ((module.as_bytes(), log.is_link().into()), Some(&**module)),
            Some((module, process)) => ((&**process, 0), module.split_once("-cgu.").map(|parts| parts.0)),
            None => ((&[][..], log.key), log.output.as_deref()),
        };
        let unit = units.entry(key).or_insert(Unit { name, logs: Vec::new() });
        unit.name = unit.name.max(name);
        unit.logs.push(log);
    }
    units.into_values().collect()
}

pub struct Inventory {
    chosen: ActiveFilter,
    pub files: Names,
    /// By the id of their file.
    pub logs: Vec<Vec<LogEntry>>,
}

impl Inventory {
    pub fn new(filter: &Filter) -> Self {
        Self { chosen: ActiveFilter::new(filter), files: Names::default(), logs: Vec::new() }
    }

    pub fn add(&mut self, entry: &ModuleLog) {
        let (log, module) = (entry.log, &entry.log.module);
        if module.only.is_some() {
            return;
        }
        let own = || log.functions.iter().filter(|function| function.body.is_none());
        let selected = match self.chosen.files.choose(entry.file.as_bytes()) {
            None => None,
            Some(_) if self.chosen.symbols.is_narrowed() => {
                let chosen = own().filter(|function| self.chosen.symbol(&function.function).is_some());
                chosen
                    .map(|function| Sum::from(function.instructions_after))
                    .reduce(|sum, figure| sum + figure)
            }
            Some(_) => {
                Some(module.instructions_after.saturating_sub(module.imported_after.unwrap_or(0)).into())
            }
        };
        let hash = |text: &Text| FxBuildHasher.hash_one(symbols::without_promotion(text.as_bytes()));
        let names = match &log.fingerprints[..] {
            [] => own().map(|function| hash(&function.function)).fold(0, u64::wrapping_add),
            all => all.iter().map(|fingerprint| hash(&fingerprint.symbol)).fold(0, u64::wrapping_add),
        };
        let process =
            || module.process.as_ref().map_or(module.pid.to_le_bytes().into(), |tag| tag.as_bytes().into());
        names::row(&mut self.logs, self.files.id(entry.file.as_bytes())).push(LogEntry {
            key: key_of(module.id.as_bytes()),
            phase: module.phase,
            counts: [entry.counts_before, entry.counts_after],
            instructions: module.instructions_after,
            selected,
            rust: (module.host_kind() == Some(HostKind::Rust)).then(|| (log.source.to_string(), process())),
            output: module.output.as_ref().map(|output| paths::absolute(&module.directory, output)),
            names,
            code: log
                .fingerprints
                .iter()
                .map(|fingerprint| hash(&fingerprint.hash))
                .fold(0, u64::wrapping_add),
        });
    }

    pub fn all(&self) -> impl Iterator<Item = &LogEntry> {
        self.logs.iter().flatten()
    }

    /// The ids of the files that full LTO merged, which have no figure of their own after optimization.
    pub fn merged(&self) -> impl Iterator<Item = usize> {
        (0..self.logs.len()).filter(|&file| {
            let count = |phase, counts| {
                self.logs[file].iter().filter(|log| (log.phase, log.counts[1]) == (phase, counts)).count()
            };
            count(Phase::Prelink, false) > count(Phase::ThinLto, true)
        })
    }
}
