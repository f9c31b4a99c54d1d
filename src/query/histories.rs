//! What happened to each copy of a function, from its first pass to its last. Under LTO that spans two modules.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::build::Build;
use crate::model::costs::{Ends, PassKind, Sum, Time};
use crate::model::lasting::adds_only_scaffolding;
use crate::model::modules::{Hotspot, Module};
use crate::model::names::Id;
use crate::model::units::Unit;
use crate::thresholds::changes::CAUSE_OF_GROWTH;

pub struct History<'a> {
    pub function: Id,
    pub first_module: &'a Module,
    /// The one in which it took longest.
    pub module: &'a Module,
    /// False for a body that ThinLTO imported.
    pub is_own: bool,
    /// Whether it is in the code that the back end gets.
    pub is_final: bool,
    pub instructions: Ends<Sum>,
    pub time: Time,
    /// In the order of their weightiest runs, and each stage's back end after its optimizer.
    pub hotspots: Vec<Hotspot>,
}

impl<'a> History<'a> {
    pub fn growth(&self, build: &Build) -> impl Iterator<Item = &Hotspot> {
        self.hotspots.iter().filter(|hotspot| hotspot.is_growth(build))
    }

    /// At its larger end.
    pub fn size(&self) -> Sum {
        self.instructions.before.max(self.instructions.after)
    }

    /// The unit that compiled it, though full LTO's may have gone on with it.
    pub fn unit(&self) -> &'a Unit {
        &self.first_module.role.unit
    }

    /// The unit that has most of its time.
    pub fn module_unit(&self) -> &'a Unit {
        &self.module.role.unit
    }
}

impl Hotspot {
    /// Whether it is a pass of the optimizer that added instructions of its own.
    pub fn is_growth(&self, build: &Build) -> bool {
        let name = build.pass_names.names.bytes(self.pass);
        self.kind == PassKind::Optimizer && self.work.delta > 0 && !adds_only_scaffolding(name)
    }
}

/// Which of some passes is the cause of a growth, given what each added. Growth that later passes took
/// back explains nothing, and nor does a small part of it.
pub fn cause_of_growth<T: Ord>(added: impl IntoIterator<Item = (T, Sum)>, growth: Sum) -> Option<T> {
    let (most, cause) = added.into_iter().map(|(cause, added)| (added, cause)).max()?;
    (growth > 0 && most >= CAUSE_OF_GROWTH.of(growth)).then_some(cause)
}

/// In the order of the units. The build must have been loaded with its histories.
pub fn histories(build: &Build) -> impl Iterator<Item = History<'_>> {
    within(&build.modules)
}

/// As far as the unit's own modules tell them. Full LTO's module is a unit of its own.
pub fn histories_of<'a>(build: &'a Build, unit: &Unit) -> impl Iterator<Item = History<'a>> + use<'a> {
    within(build.modules_of(unit))
}

fn within(modules: &[Module]) -> impl Iterator<Item = History<'_>> {
    let by_id = FxHashMap::from_iter(modules.iter().map(|module| (module.id, module)));
    let continued = FxHashSet::from_iter(modules.iter().flat_map(|module| &module.role.continues));
    modules.iter().filter(move |module| !continued.contains(&module.id)).flat_map(move |last| {
        let compiles = last.role.continues.iter().filter_map(|id| by_id.get(id).copied());
        through(compiles.chain([last]))
    })
}

fn through<'a>(stages: impl Iterator<Item = &'a Module>) -> Vec<History<'a>> {
    let (mut all, mut places) = (Vec::<History>::new(), FxHashMap::default());
    for module in stages {
        let (first_new, is_last) = (all.len(), module.role.speaks_for.after);
        for copy in module.functions.rows() {
            let Ends { before, after } = copy.instructions;
            let place = *places.entry(copy.function).or_insert(all.len());
            if place == all.len() {
                all.push(History {
                    function: copy.function,
                    first_module: module,
                    module,
                    is_own: copy.is_own,
                    is_final: false,
                    instructions: Ends { before: before.into(), after: 0 },
                    time: Time::default(),
                    hotspots: Vec::new(),
                });
            }
            let history = &mut all[place];
            if copy.time().cpu > history.time.cpu {
                history.module = module;
            }
            history.time += copy.time();
            history.instructions.after = after.into();
            history.is_final = is_last && copy.is_own && after > 0;
        }
        let mut hotspots = Vec::from_iter(module.hotspots.rows());
        hotspots.sort_by_key(|hotspot| hotspot.order.unwrap_or(u64::MAX));
        for hotspot in hotspots {
            // Of the copies that full LTO merges, it goes on with the first.
            match places.get(&hotspot.function) {
                Some(&place) if place >= first_new || module.is_of_a_link() => {
                    all[place].hotspots.push(hotspot)
                }
                _ => {}
            }
        }
    }
    all
}
