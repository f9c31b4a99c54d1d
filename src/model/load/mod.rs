//! Makes a `Build` of a recording.

mod logs;
mod steps;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use passtat::format::Text;
use passtat::format::command_line::CommandLine;
use rustc_hash::FxHashMap;

use super::build::{Build, OutsideCost};
use super::costs::{Cost, Time};
use super::detail::Detail;
use super::filter::{Filter, Selection};
use super::functions::Functions;
use super::paths::Root;
use super::processes::Processes;
use super::read::lto::Role;
use super::read::recording::{ModuleLog, Progress, Recording};
use super::read::steps::Extent;
use super::steps::find_time_alone;
use super::token::{Token, token};
use super::units::Unit;

/// What each log of a recording is to count for, where that is not as recorded. `None` leaves a log out.
pub type Roles<'a> = &'a (dyn Fn(Token, &Role) -> Option<Role> + Sync);

impl Build {
    /// Each place is a directory, searched with all that is below it, or a file.
    pub fn load(places: &[PathBuf], filter: &Filter, detail: Detail, progress: Progress) -> Result<Self> {
        let mut recording = Recording::find(places)?;
        let mut loader = Loader::new(&recording.resolve(filter), detail);
        if !detail.without_logs {
            recording.read(progress, |entry| loader.add_log(entry));
        }
        let extent = match detail {
            Detail { without_front_ends: false, .. } => Extent::Whole,
            Detail { savings: true, .. } => Extent::Includes,
            _ => Extent::Nothing,
        };
        recording.read_steps(extent, |entry| loader.add_step(entry));
        if detail.products {
            recording.read_outputs(|file| loader.build.products.add(file, detail));
        }
        Ok(Self { recording, ..loader.finish() })
    }

    /// Reads the logs again, in other roles, and with some of another recording's.
    pub fn recounted(self, roles: Roles, more: Option<(&Recording, Roles)>, detail: Detail) -> Result<Self> {
        let mut loader = Loader::new(&self.filter, detail);
        for (known, roles) in [(&self.recording, roles)].into_iter().chain(more) {
            let mut recording = Recording::find(&known.paths)?;
            recording.read(&|_| {}, |entry| {
                if let Some(role) = &roles(token(entry.log.module.id.as_bytes()), entry.role) {
                    loader.add_log(&ModuleLog { log: entry.log, role });
                }
            });
            if recording.modules != known.modules {
                bail!("{} changed while it was read: wait for its build", known.places);
            }
        }
        let Self { recording, products, .. } = self;
        Ok(Self { recording, products, ..loader.finish() })
    }
}

struct Loader {
    build: Build,
    detail: Detail,
    /// Whether each function gets its total, which a diff and `size` have no use for.
    keeps_costs: bool,
    processes: Processes,
    /// Most steps share their options with others.
    commands: FxHashMap<(String, Vec<Text<'static>>), Arc<CommandLine>>,
}

impl Loader {
    fn new(filter: &Filter, detail: Detail) -> Self {
        let build = Build {
            recording: Recording::default(),
            filter: filter.clone(),
            units: BTreeSet::new(),
            compiled: Default::default(),
            root: Root::default(),
            modules: Vec::new(),
            steps: Vec::new(),
            total: Cost::default(),
            overhead: Time::default(),
            outside: Vec::new(),
            pass_names: Selection::of_passes(filter),
            passes: FxHashMap::default(),
            functions: Functions::new(filter, detail.types),
            hotspots: Default::default(),
            code: Default::default(),
            pipelines: Default::default(),
            fingerprints: Default::default(),
            front_ends: Default::default(),
            products: Default::default(),
            hosts: BTreeSet::new(),
            knows_waits: true,
            undivided: Time::default(),
            has_unattributed: false,
        };
        // A filter's totals are made of the lines that it chooses.
        let keeps_costs = detail.functions || detail.hotspots;
        let functions = keeps_costs || detail.histories || detail.opcodes_of_functions;
        let detail = Detail { functions: functions || filter.is_partial(), ..detail };
        Self { build, detail, keeps_costs, processes: Processes::default(), commands: FxHashMap::default() }
    }

    /// False if the filter leaves it out.
    fn add_outside(&mut self, cost: OutsideCost) -> bool {
        let is_chosen = self.build.filter.has_step(&cost.unit);
        if is_chosen {
            self.build.total += cost.outside.into();
            self.build.outside.push(cost);
        }
        is_chosen
    }

    fn finish(mut self) -> Build {
        for cost in std::mem::take(&mut self.processes).rest() {
            self.add_outside(cost);
        }
        let mut build = self.build;
        build.root = Root::of(build.units.iter().filter_map(Unit::as_source));
        build
            .modules
            .sort_unstable_by(|a, b| (&a.role.unit, a.phase, a.id).cmp(&(&b.role.unit, b.phase, b.id)));
        // A step that the filter leaves out still keeps another from being alone.
        find_time_alone(&mut build.steps);
        build.steps.retain(|step| build.filter.has_step(&step.unit));
        build
            .steps
            .sort_by(|a, b| (b.weight_ns(), &a.output, a.start).cmp(&(a.weight_ns(), &b.output, b.start)));
        build
    }
}
