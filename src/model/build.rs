//! The one model of a build, of which every command is a rollup, or of two an alignment.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use passtat::format::Phase;
use passtat::format::hosts::HostKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::code::Code;
use super::costs::{Cost, Outside, PassKind, Sum, Time, Work};
use super::filter::{Filter, Selection};
use super::fingerprints::Fingerprints;
use super::front_end::FrontEnds;
use super::functions::Functions;
use super::hotspots::Hotspots;
use super::modules::Module;
use super::names::{Id, miss};
use super::opcodes::ByOpcode;
use super::paths::Root;
use super::pipeline::Pipelines;
use super::products::Products;
use super::read::recording::Recording;
use super::steps::Step;
use super::units::Unit;

#[derive(Default)]
pub struct PassTotal {
    pub work: Work,
    pub opcodes: ByOpcode,
    /// What it added to the peak, in the compile where that was most.
    pub memory_bytes: Option<u64>,
    /// The processor time of the runs that changed nothing, where that was recorded.
    pub idle_ns: Option<Sum>,
    /// The runs that changed the IR and said otherwise.
    pub false_claims: Sum,
    /// The user's plugin that has it.
    pub library: Option<String>,
}

/// A part of the compilers' time outside passes.
pub struct OutsideCost {
    /// `None` for a linker's.
    pub unit: Option<Unit>,
    pub outside: Outside,
}

/// What `filter` lets through of a recording.
pub struct Build {
    pub recording: Recording,
    pub filter: Filter,
    /// All that the recording names, chosen or not.
    pub units: BTreeSet<Unit>,
    /// Those whose compiler had the plugin, logs or not.
    pub compiled: FxHashSet<Unit>,
    /// The directory of the sources, which reports leave out.
    pub root: Root,
    /// One for each log, chosen or not, in the order of their units.
    pub modules: Vec<Module>,
    /// The costliest first.
    pub steps: Vec<Step>,
    /// Of the compilers on the chosen units, whatever the pass or function. It is the base of every share.
    pub total: Cost,
    pub overhead: Time,
    /// They add up to that of `total`.
    pub outside: Vec<OutsideCost>,
    pub pass_names: Selection,
    pub passes: FxHashMap<(Id, PassKind), PassTotal>,
    pub functions: Functions,
    pub hotspots: Hotspots,
    pub code: Code,
    pub pipelines: Pipelines,
    pub fingerprints: Fingerprints,
    pub front_ends: FrontEnds,
    pub products: Products,
    /// Each with the version of its LLVM.
    pub hosts: BTreeSet<(String, String)>,
    /// Whether every log tells work from waiting.
    pub knows_waits: bool,
    /// The back end's time that no samples divide.
    pub undivided: Time,
    /// Whether `verify` could name the passes behind some changes.
    pub has_unattributed: bool,
}

impl Build {
    /// An error if a part of the filter matched nothing.
    pub fn check_filter(&self) -> Result<()> {
        self.check_file()?;
        self.functions.symbols.check()?;
        self.pass_names.check()
    }

    pub fn check_file(&self) -> Result<()> {
        if let Some(wanted) = &self.filter.file
            && !self.units.iter().any(|unit| self.filter.has_unit(unit))
        {
            return Err(miss("file", wanted, self.units.iter().map(|unit| self.root.shorten(unit.name()))));
        }
        Ok(())
    }

    pub fn chosen_modules(&self) -> impl Iterator<Item = &Module> {
        self.modules.iter().filter(|module| module.cost.is_some())
    }

    pub fn modules_of(&self, unit: &Unit) -> &[Module] {
        let rest = &self.modules[self.modules.partition_point(|module| module.role.unit < *unit)..];
        &rest[..rest.partition_point(|module| module.role.unit == *unit)]
    }

    /// The units that full LTO merged into another, and so have no figure of their own after optimization.
    pub fn merged_units(&self) -> BTreeMap<&Unit, &Unit> {
        let links = self.modules.iter().filter(|module| module.phase == Phase::Lto);
        let into = FxHashMap::from_iter(
            links.flat_map(|link| link.role.continues.iter().map(|id| (id, &link.role.unit))),
        );
        self.modules.iter().filter_map(|module| Some((&module.role.unit, *into.get(&module.id)?))).collect()
    }

    /// Whether a source was there after the build. `None` where the recording doesn't tell.
    pub fn has_source(&self, path: &str) -> Option<bool> {
        self.recording.runs.iter().rev().find_map(|run| run.has_source(path))
    }

    /// Whether rustc compiled a crate from its own earlier results.
    pub fn is_incremental(&self, unit: &Unit) -> bool {
        unit.as_crate()
            .is_some_and(|it| self.recording.gaps().any(|gap| gap.crate_name.as_ref() == Some(&it.name)))
    }

    /// As `root`, with the user's own headers below it too.
    pub fn root_of_headers(&self) -> Root {
        let headers = self.front_ends.headers.own();
        Root::of(headers.iter().map(String::as_str).chain(self.units.iter().filter_map(Unit::as_source)))
    }

    /// Without its large tables: as much as says which files it has, and what it made.
    pub fn outline(mut self) -> Self {
        (self.functions, self.modules) = (Functions::new(&self.filter, false), Vec::new());
        (self.code, self.fingerprints) = Default::default();
        self.products.forget_symbols();
        self
    }

    pub fn pass(&self, id: Id) -> String {
        self.pass_names.names.get(id)
    }

    pub fn llvm_versions(&self) -> BTreeSet<&str> {
        self.hosts.iter().map(|(_, version)| version.as_str()).collect()
    }

    pub fn has_rust(&self) -> bool {
        self.modules.iter().any(|module| module.host_kind() == Some(HostKind::Rust))
    }

    /// Of all steps, with the programs that had no plugin.
    pub fn steps_cpu_ns(&self) -> Sum {
        self.steps.iter().map(|step| step.time.cpu).sum()
    }
}
