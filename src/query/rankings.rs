//! A build by pass, function, file and directory, with the copies of a function folded into one row.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use passtat::format::Role;
use passtat::format::paths::Libraries;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::graph::jobs::Graph;
use super::phases::{self, MacroRow};
use super::ranked;
use crate::model::build::{Build, PassTotal};
use crate::model::costs::{Cost, PassKind, SmallCost, Sum};
use crate::model::front_end::headers::HeaderRow;
use crate::model::front_end::instances::InstanceRow;
use crate::model::front_end::templates::NamedRow;
use crate::model::hotspots::{HotspotRow, Hotspots};
use crate::model::names::Id;
use crate::model::paths::Root;
use crate::model::symbols::{self, Fold};
use crate::model::units::Unit;

pub struct PassRow<'a> {
    pub id: Id,
    pub name: String,
    pub kind: PassKind,
    pub total: &'a PassTotal,
}

impl PassRow<'_> {
    /// The most of its growth that can have lasted.
    pub fn lasting(&self) -> Sum {
        self.total.work.lasting.min(self.total.work.delta).max(0)
    }
}

pub struct FunctionRow {
    pub name: Arc<str>,
    /// With its file, if another function has that name.
    pub label: Arc<str>,
    /// The largest instance, where several were folded.
    pub function: Id,
    cost: SmallCost,
}

impl FunctionRow {
    pub fn cost(&self) -> Cost {
        self.cost.get()
    }
}

pub struct FileRow<'a> {
    pub unit: &'a Unit,
    pub name: String,
    pub cost: Cost,
    /// Whether a log speaks for the size after optimization. Full LTO merges files.
    pub has_after: bool,
    /// Its compiler had no plugin, and its time is not in the build's `total`.
    pub was_watched: bool,
}

/// How functions and files are listed.
#[derive(Clone, Copy, Default)]
pub struct Listing {
    /// The most IR first, and not the slowest.
    pub by_size: bool,
    /// A row for each instance of a template or generic.
    pub instances: bool,
    pub passes: PassOrder,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum PassOrder {
    #[default]
    Time,
    Memory,
    Idle,
}

impl PassOrder {
    pub fn word(self) -> &'static str {
        ["time", "memory", "idle time"][self as usize]
    }
}

/// Each list has the slowest first, unless `listing` says otherwise.
pub struct Rankings<'a> {
    pub build: &'a Build,
    pub listing: Listing,
    pub passes: Vec<PassRow<'a>>,
    pub files: Vec<FileRow<'a>>,
    pub headers: Vec<HeaderRow>,
    pub templates: Vec<NamedRow>,
    pub instances: Vec<InstanceRow>,
    pub declarations: Vec<NamedRow>,
    pub macros: Vec<MacroRow<'a>>,
    pub graph: Option<Graph<'a>>,
    /// To name every function is most of the work, so that waits for a table that shows one.
    by_function: OnceLock<ByFunction>,
    unranked: Mutex<Hotspots>,
}

/// The lists that have the names of functions.
pub struct ByFunction {
    pub functions: Vec<FunctionRow>,
    /// By a function's id, its place in `functions`, or a place past their end.
    pub row_of_function: Vec<Id>,
    pub hotspots: Vec<HotspotRow>,
}

impl<'a> Rankings<'a> {
    /// Takes the hotspots out of `build`, so that they are not held twice.
    pub fn of(build: &'a mut Build, listing: Listing) -> Self {
        let unranked = std::mem::take(&mut build.hotspots).into();
        let mut passes = passes(build);
        match listing.passes {
            PassOrder::Time => {}
            PassOrder::Memory => passes.sort_by_key(|row| Reverse(row.total.memory_bytes)),
            PassOrder::Idle => passes.sort_by_key(|row| Reverse(row.total.idle_ns)),
        }
        Self {
            passes,
            files: files(build, listing),
            headers: build.front_ends.headers.ranked(),
            templates: build.front_ends.templates.ranked(),
            instances: build.front_ends.instances.ranked(),
            macros: phases::macros(build),
            declarations: build.front_ends.templates.slow_declarations(),
            graph: Graph::of(build),
            build,
            listing,
            by_function: OnceLock::new(),
            unranked,
        }
    }

    /// It uses all processors, so none of rayon's workers may be the first to ask.
    pub fn by_function(&self) -> &ByFunction {
        self.by_function.get_or_init(|| {
            let hotspots = std::mem::take(&mut *self.unranked.lock().unwrap_or_else(PoisonError::into_inner));
            let (functions, row_of_function) = functions(self.build, &hotspots.rows, self.listing);
            ByFunction {
                hotspots: ranked_hotspots(self.build, hotspots, &row_of_function),
                functions,
                row_of_function,
            }
        })
    }

    pub fn hotspots_mut(&mut self) -> &mut Vec<HotspotRow> {
        self.by_function();
        &mut self.by_function.get_mut().expect("they have just been named").hotspots
    }

    /// Those whose compiler had the plugin.
    pub fn recorded_files(&self) -> impl Iterator<Item = &FileRow<'a>> {
        self.files.iter().filter(|file| !file.was_watched)
    }

    /// The directories of the sources, each without those below it. A crate stands for itself.
    pub fn directories(&self) -> Vec<(String, Cost)> {
        let directory = |unit: &Unit| match unit.as_source().and_then(|path| path.rsplit_once('/')) {
            Some((directory, _)) => format!("{directory}/"),
            None => unit.name().to_owned(),
        };
        let files = self.files.iter().map(|file| (directory(file.unit), Cost { count: 1, ..file.cost }));
        ranked(files, |cost| cost.time().cpu)
    }

    /// The passes that grew the IR, those whose growth lasted first, each with the hotspot where it grew most.
    pub fn growth(&self) -> Vec<(&PassRow<'a>, Option<&HotspotRow>)> {
        let mut most_grown: Vec<Option<&HotspotRow>> = Vec::new();
        for row in self.by_function().hotspots.iter().filter(|row| row.work().delta > 0) {
            let most = crate::model::names::row(&mut most_grown, row.pass);
            if most.is_none_or(|most| row.work().delta > most.work().delta) {
                *most = Some(row);
            }
        }
        let growers = self.passes.iter().filter(|row| row.total.work.delta > 0);
        let mut rows =
            Vec::from_iter(growers.map(|row| (row, most_grown.get(row.id as usize).copied().flatten())));
        rows.sort_by_key(|(row, _)| (-row.lasting(), -row.total.work.delta, &row.name));
        rows
    }
}

pub fn passes(build: &Build) -> Vec<PassRow<'_>> {
    let rows =
        build.passes.iter().map(|(&(id, kind), total)| PassRow { id, name: build.pass(id), kind, total });
    let mut rows = Vec::from_iter(rows);
    rows.sort_by_cached_key(|row| (-row.total.work.time.cpu, row.name.clone(), row.kind));
    rows
}

fn ranked_hotspots(build: &Build, mut hotspots: Hotspots, row_of_function: &[Id]) -> Vec<HotspotRow> {
    for row in &mut hotspots.rows {
        row.function = row_of_function[row.function as usize];
    }
    hotspots.merge();
    let (mut rows, passes) = (hotspots.rows, &build.pass_names.names);
    rows.par_sort_unstable_by(|a, b| {
        let order = |row: &HotspotRow| (Reverse(row.work().time.cpu), row.function);
        order(a)
            .cmp(&order(b))
            .then_with(|| (passes.bytes(a.pass), a.kind).cmp(&(passes.bytes(b.pass), b.kind)))
    });
    rows
}

pub fn files(build: &Build, listing: Listing) -> Vec<FileRow<'_>> {
    let mut costs = Vec::new();
    for module in &build.modules {
        costs.extend(module.cost.as_ref().map(|cost| ((&module.role.unit, false), cost.get())));
    }
    if !build.filter.is_partial() {
        for part in &build.outside {
            costs.extend(part.unit.as_ref().map(|unit| ((unit, false), part.outside.into())));
        }
        for step in
            build.steps.iter().filter(|step| step.role == Some(Role::Compile) && step.process.is_none())
        {
            costs.extend(step.unit.as_ref().map(|unit| ((unit, true), step.cost.outside.into())));
        }
    }
    let last = build.chosen_modules().filter(|module| module.role.speaks_for.after);
    let with_after = FxHashSet::from_iter(last.map(|module| &module.role.unit));
    let mut rows = Vec::new();
    for ((unit, was_watched), cost) in ranked(costs, |cost: &Cost| cost.time().cpu) {
        if cost.count > 0 || cost.time().cpu > 0 {
            let has_after = !was_watched && with_after.contains(unit);
            rows.push(FileRow { unit, name: build.root.shorten(unit.name()), cost, has_after, was_watched });
        }
    }
    if listing.by_size {
        rows.sort_by_key(|row| (Reverse(row.cost.instructions), row.unit));
    }
    rows
}

/// The functions that share a row.
pub struct Group {
    pub name: Arc<str>,
    /// Set if another group has the same name: its id in `Functions::files`.
    pub file: Option<Id>,
    pub functions: Vec<Id>,
}

/// In the order of their names.
pub fn groups(build: &Build, functions: &[Id], fold: Fold) -> Vec<Group> {
    let all = &build.functions;
    let symbols = Vec::from_iter(functions.iter().map(|&function| all.symbol(function)));
    let mut groups = Vec::new();
    for (name, places) in symbols::named(&symbols, fold, |place| all.source(functions[place])) {
        let mut members = Vec::from_iter(places.into_iter().map(|place| functions[place]));
        // The instances of a template are one row, whichever files they are local to.
        if name.contains("<>") || !members.iter().any(|&function| all.has_namesakes(function)) {
            groups.push(Group { name, file: None, functions: members });
            continue;
        }
        let file = |function: &Id| all.definition(*function).map(|(file, _)| file);
        members.sort_by_key(|function| file(function).map(|file| all.files.bytes(file)));
        for same in members.chunk_by(|a, b| file(a) == file(b)) {
            let file = if same.len() < members.len() { file(&same[0]) } else { None };
            groups.push(Group { name: name.clone(), file, functions: same.to_vec() });
        }
    }
    groups
}

/// The directory of the user's own code: that of the sources, and of the headers that define something.
pub fn root_of_definitions(build: &Build) -> Root {
    let (libraries, files) = (Libraries::default(), build.functions.files.all());
    let own = files.iter().map(String::as_str).filter(|path| !libraries.have(path));
    Root::of(own.chain(build.units.iter().map(Unit::name)))
}

/// Also returns each function's place in the list.
fn functions(build: &Build, hotspots: &[HotspotRow], listing: Listing) -> (Vec<FunctionRow>, Vec<Id>) {
    let (all, root) = (&build.functions.all, root_of_definitions(build));
    let cost_of = |function: Id| build.functions.cost(function);
    let matters = |cost: Cost| cost.time().cpu > 0 || cost.count > 0 && build.filter.pass.is_none();
    let mut is_listed = Vec::from_iter((0..all.len() as Id).map(|function| matters(cost_of(function))));
    for hotspot in hotspots {
        is_listed[hotspot.function as usize] = true;
    }
    let listed = Vec::from_iter((0..all.len() as Id).filter(|&function| is_listed[function as usize]));
    let mut groups = groups(build, &listed, if listing.instances { Fold::Nothing } else { Fold::Instances });
    let total = |group: &Group| {
        let mut total = Cost::default();
        for &function in &group.functions {
            total += cost_of(function);
        }
        total
    };
    if listing.by_size {
        groups.sort_by_cached_key(|group| Reverse(total(group).instructions));
    } else {
        groups.sort_by_cached_key(|group| Reverse(total(group).time().cpu));
    }
    let (mut rows, mut places) = (Vec::with_capacity(groups.len()), vec![Id::MAX; all.len()]);
    for group in groups {
        for &function in &group.functions {
            places[function as usize] = rows.len() as Id;
        }
        let label = match group.file {
            Some(file) => {
                format!("{} ({})", group.name, root.shorten(&build.functions.files.text(file))).into()
            }
            None => group.name.clone(),
        };
        let largest = group.functions.iter().min_by_key(|&&function| Reverse(cost_of(function).instructions));
        let function = *largest.expect("no group is empty");
        rows.push(FunctionRow { cost: total(&group).into(), function, label, name: group.name });
    }
    (rows, places)
}
