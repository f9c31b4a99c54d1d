//! Adds up a build's logs by pass, function, file and hotspot.

use std::collections::BTreeMap;

use passtat::format::names::{UNATTRIBUTED, UNDIVIDED};
use passtat::format::{Role, Statistic};
use rustc_hash::FxHashMap;

use super::Time;
use super::definitions::{Definitions, LogFiles};
use super::hotspots::{HotspotRow, Hotspots};
use super::processes::{Outside, Processes};
use super::steps::{self, Split, StepRow};
pub use super::work::{Place, Work};
use crate::model::filter::{ActiveFilter, Filter};
use crate::model::names::{Id, Names, row};
use crate::model::recording::ModuleLog;
use crate::model::steps::StepLog;
use crate::query::Sum;
use crate::query::frontend::FrontEnds;
use crate::query::frontend::headers::inner_sources;
use crate::query::lasting::Remains;
use crate::query::opcodes::by_opcode::ByOpcode;

/// Below this, nobody is waiting.
pub const NOTICEABLE_NS: Sum = 20_000_000;

#[derive(Default)]
pub struct PassTotal {
    pub work: Work,
    pub changed: Sum,
    /// The most of its growth that can have lasted.
    pub lasting: Sum,
    pub opcodes: ByOpcode,
}

/// What a function, a file or the build cost.
#[derive(Clone, Copy, Default)]
pub struct Totals {
    /// Modules, or copies of a function.
    pub count: Sum,
    /// With our own overhead.
    pub optimizer: Time,
    pub backend: Time,
    pub samples: Sum,
    pub before: Sum,
    pub after: Sum,
}

impl Totals {
    pub fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.optimizer += other.optimizer;
        self.backend += other.backend;
        self.samples += other.samples;
        self.before += other.before;
        self.after += other.after;
    }

    pub fn time(&self) -> Time {
        self.optimizer + self.backend
    }

    /// Orders by the IR before optimization, and then by that after it.
    pub fn size(&self) -> (Sum, Sum) {
        (self.before, self.after)
    }

    fn add_work(&mut self, place: Place, work: &Work) {
        *if place == Place::Backend { &mut self.backend } else { &mut self.optimizer } += work.time;
        self.samples += work.samples;
    }
}

/// `Totals` in a third of the room where every figure fits in 32 bits, as for nearly every function.
#[derive(Clone)]
pub enum SmallTotals {
    Narrow([u32; 8]),
    Wide(Box<Totals>),
}

impl Default for SmallTotals {
    fn default() -> Self {
        Self::Narrow([0; 8])
    }
}

impl From<Totals> for SmallTotals {
    fn from(totals: Totals) -> Self {
        let Totals { count, optimizer, backend, samples, before, after } = totals;
        let all = [count, optimizer.wall, optimizer.cpu, backend.wall, backend.cpu, samples, before, after];
        if all.iter().all(|&figure| u32::try_from(figure).is_ok()) {
            Self::Narrow(all.map(|figure| figure as u32))
        } else {
            Self::Wide(Box::new(totals))
        }
    }
}

impl SmallTotals {
    pub fn get(&self) -> Totals {
        match self {
            Self::Wide(totals) => **totals,
            Self::Narrow(all) => {
                let figure = |at: usize| Sum::from(all[at]);
                let time = |at: usize| Time { wall: figure(at), cpu: figure(at + 1) };
                Totals {
                    count: figure(0),
                    optimizer: time(1),
                    backend: time(3),
                    samples: figure(5),
                    before: figure(6),
                    after: figure(7),
                }
            }
        }
    }

    fn update(&mut self, change: impl FnOnce(&mut Totals)) {
        let mut totals = self.get();
        change(&mut totals);
        *self = totals.into();
    }
}

/// Which of the large tables to keep. Each has those before it.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    Files,
    Functions,
    /// With where each function is defined.
    Hotspots,
}

#[derive(Clone, Copy, Default)]
pub struct FileTotal {
    pub totals: Totals,
    /// Whether a log speaks for the size after optimization. Full LTO merges files.
    pub has_after: bool,
    pub outside: Outside,
}

pub struct Times {
    pub chosen: ActiveFilter,
    pub opcodes: Names,
    /// Of the chosen files, whatever the pass or function.
    pub total: Totals,
    pub overhead: Time,
    pub outside: Outside,
    pub front_ends: FrontEnds,
    pub steps: Vec<StepRow>,
    /// Whether every log tells work from waiting.
    pub knows_waits: bool,
    undivided_ns: Sum,
    /// By pass, the runs that changed the IR and said otherwise.
    pub false_claims: BTreeMap<String, Sum>,
    /// Whether `verify` could name more of them.
    pub has_unattributed: bool,
    pub passes: FxHashMap<(Id, Place), PassTotal>,
    pub functions: Vec<SmallTotals>,
    pub definitions: Definitions,
    pub files: Vec<FileTotal>,
    /// The sources that had no plugin. Their time is in no total of the compiles that had one.
    pub watched_files: Vec<FileTotal>,
    /// By pass, what it added to the peak, in the compile where that was most.
    pub memory_bytes: FxHashMap<Id, u64>,
    pub hotspots: Hotspots,
    processes: Processes,
    keeps_opcodes: bool,
    depth: Depth,
}

fn known(figure: Option<impl Into<Sum>>) -> Sum {
    figure.map_or(0, Into::into)
}

impl Times {
    pub fn new(filter: &Filter, keeps_opcodes: bool) -> Self {
        Self {
            chosen: ActiveFilter::new(filter),
            opcodes: Names::default(),
            total: Totals::default(),
            overhead: Time::default(),
            outside: Outside::default(),
            front_ends: FrontEnds::default(),
            steps: Vec::new(),
            knows_waits: true,
            undivided_ns: 0,
            false_claims: BTreeMap::new(),
            has_unattributed: false,
            passes: FxHashMap::default(),
            functions: Vec::new(),
            definitions: Definitions::default(),
            files: Vec::new(),
            watched_files: Vec::new(),
            memory_bytes: FxHashMap::default(),
            hotspots: Hotspots::default(),
            processes: Processes::default(),
            keeps_opcodes,
            depth: Depth::Hotspots,
        }
    }

    /// For a reader that makes no rankings.
    pub fn down_to(depth: Depth, filter: &Filter) -> Self {
        Self { depth, ..Self::new(filter, false) }
    }

    pub fn add(&mut self, entry: &ModuleLog) {
        let Some(file) = self.chosen.files.choose(entry.file.as_bytes()) else {
            return self.processes.leave_out(&entry.log.module);
        };
        let module = &entry.log.module;
        let own = |all: u64, imported: Option<u64>| Sum::from(all) - known(imported);
        let whole = Totals {
            count: 1,
            optimizer: Time::of(module.time_ns, module.wait_ns),
            backend: Time::of(module.backend_time_ns, module.backend_wait_ns),
            samples: known(module.samples),
            before: if entry.counts_before {
                own(module.instructions_before, module.imported_before)
            } else {
                0
            },
            after: if entry.counts_after { own(module.instructions_after, module.imported_after) } else { 0 },
        };
        self.total.add(&whole);
        self.overhead += Time::of(module.overhead_ns, module.overhead_wait_ns);
        self.knows_waits &= module.process_cpu_time_ns.is_some();
        self.processes.add(module, file);

        let (of_passes, of_functions, of_hotspots) =
            (self.add_passes(entry), self.add_functions(entry), self.add_hotspots(entry));
        let sized = |times: Totals, sizes: Totals| Totals {
            count: times.count.min(1),
            before: sizes.before,
            after: sizes.after,
            ..times
        };
        let total = row(&mut self.files, file);
        total.totals.add(&match (self.chosen.passes.is_narrowed(), self.chosen.symbols.is_narrowed()) {
            (false, false) => whole,
            (true, false) => sized(of_passes, whole),
            (false, true) => sized(of_functions, of_functions),
            (true, true) => sized(of_hotspots, of_functions),
        });
        total.has_after |= entry.counts_after;
    }

    /// Comes after all logs.
    pub fn add_step(&mut self, entry: &StepLog) {
        let own_file = entry.file.as_ref().and_then(|file| self.chosen.files.choose(file.as_bytes()));
        let is_chosen = own_file.is_some() || !self.chosen.files.is_narrowed();
        if !entry.has_its_own_file && !self.processes.knows_linker_of(&entry.log.step) {
            let lto = self.processes.lto_of(&entry.log.step);
            let step = StepRow { lto, ..StepRow::of(entry, None, is_chosen) };
            let has_no_log = step.role == Some(Role::Compile) && entry.log.step.process.is_none();
            if let Some(file) = own_file.filter(|_| has_no_log && !self.is_partial()) {
                row(&mut self.watched_files, file).outside += step.split.outside;
            }
            return self.steps.push(step);
        }
        let (process, mut outside) = self.processes.take(&entry.log.step);
        let split = Split { count: 1, optimizer: process.optimizer, backend: process.backend, outside };
        self.steps.push(StepRow { lto: process.lto(), ..StepRow::of(entry, Some(split), is_chosen) });
        for (source, time_ns) in inner_sources(entry) {
            let inner = self.chosen.files.choose(source.as_bytes());
            if inner.is_some() {
                self.add_outside(outside.take_front_end(time_ns), inner);
            }
        }
        if is_chosen {
            self.add_outside(outside, own_file.or(process.file()));
            self.front_ends.add(entry);
        }
    }

    fn add_outside(&mut self, outside: Outside, file: Option<Id>) {
        self.outside += outside;
        file.into_iter().for_each(|file| row(&mut self.files, file).outside += outside);
    }

    /// This and the next two return the totals of what the filter chose.
    fn add_passes(&mut self, entry: &ModuleLog) -> Totals {
        let mut totals = Totals::default();
        let is_whole = !self.chosen.symbols.is_narrowed();
        let remains = Remains::of(entry.log, None);
        for pass in &entry.log.passes {
            let time = Time::of(pass.time_ns, pass.wait_ns);
            let name = entry.name_of(pass);
            self.undivided_ns += if name == UNDIVIDED.as_bytes() { time.cpu } else { 0 };
            let Some(name) = self.chosen.passes.choose(name).filter(|_| is_whole) else {
                continue;
            };
            if let Some(runs) = pass.unreported {
                *self.false_claims.entry(pass.name.to_string()).or_default() += Sum::from(runs);
            }
            self.has_unattributed |=
                pass.name == UNATTRIBUTED && !entry.log.module.collect.has(Statistic::Verify);
            let (runs, delta, samples) = (known(pass.runs), known(pass.delta), known(pass.samples));
            let work = Work { time, runs, delta, samples };
            let total = self.passes.entry((name, pass.stage.into())).or_default();
            total.work.add(&work);
            total.changed += known(pass.changed);
            total.lasting += remains.lasting(&pass.name, delta, &pass.opcodes);
            if self.keeps_opcodes {
                total.opcodes.add_record(&pass.opcodes, 1, &mut self.opcodes);
            }
            totals.add_work(pass.stage.into(), &work);
            totals.count += 1;
        }
        for memory in entry.log.memory.iter().filter(|_| is_whole) {
            if let Some(name) = self.chosen.passes.choose(memory.name.as_bytes()) {
                let most = self.memory_bytes.entry(name).or_default();
                *most = memory.bytes.max(*most);
            }
        }
        for analysis in &entry.log.analyses {
            let Some(name) = self.chosen.passes.choose(analysis.name.as_bytes()).filter(|_| is_whole) else {
                continue;
            };
            let work = Work {
                time: Time::of(analysis.time_ns, analysis.wait_ns),
                runs: analysis.runs.into(),
                ..Work::default()
            };
            self.passes.entry((name, Place::Analysis)).or_default().work.add(&work);
            totals.add_work(Place::Analysis, &work);
            totals.count += 1;
        }
        totals
    }

    fn add_functions(&mut self, entry: &ModuleLog) -> Totals {
        let (mut sum, mut files) = (Totals::default(), LogFiles::default());
        let is_needed = self.depth >= Depth::Functions || self.is_partial();
        for function in entry.log.functions.iter().filter(|_| is_needed) {
            let Some(symbol) = self.chosen.symbol(&function.function) else { continue };
            if self.depth == Depth::Hotspots {
                self.definitions.add(symbol, function, entry, &mut files);
            }
            let is_own = function.body.is_none();
            let mut totals = Totals {
                count: Sum::from(is_own && entry.counts_before),
                before: if is_own && entry.counts_before { function.instructions_before.into() } else { 0 },
                after: if is_own && entry.counts_after { function.instructions_after.into() } else { 0 },
                ..Totals::default()
            };
            if !self.chosen.passes.is_narrowed() {
                totals.optimizer = Time::of(function.time_ns, function.wait_ns);
                totals.backend = Time::of(function.backend_time_ns, function.backend_wait_ns);
                totals.samples = known(function.samples);
            }
            row(&mut self.functions, symbol).update(|sum| sum.add(&totals));
            sum.add(&Totals { count: 1, ..totals });
        }
        sum
    }

    fn add_hotspots(&mut self, entry: &ModuleLog) -> Totals {
        let mut totals = Totals::default();
        let is_needed = self.depth == Depth::Hotspots || self.is_partial();
        for hotspot in entry.log.hotspots.iter().filter(|_| is_needed) {
            let Some(name) = self.chosen.passes.choose(hotspot.name.as_bytes()) else { continue };
            let Some(symbol) = self.chosen.symbol(&hotspot.function) else { continue };
            let own = HotspotRow::of(hotspot, name, symbol);
            let (place, work) = (own.place, own.work());
            self.hotspots.add(own);
            // Hotspots are all that a log says of one pass on one function.
            if self.chosen.symbols.is_narrowed() {
                let total = self.passes.entry((name, place)).or_default();
                total.work.add(&work);
                if work.delta > 0 {
                    let remains = Remains::of(entry.log, Some(&hotspot.function));
                    total.lasting += remains.lasting(&hotspot.name, work.delta, &hotspot.opcodes);
                }
                total.opcodes.add_record(&hotspot.opcodes, 1, &mut self.opcodes);
            }
            if self.chosen.passes.is_narrowed() {
                row(&mut self.functions, symbol).update(|sum| sum.add_work(place, &work));
            }
            totals.add_work(place, &work);
            totals.count += 1;
        }
        totals
    }

    /// Comes after all logs and steps.
    pub fn finish(&mut self) {
        for mut process in self.processes.drain() {
            self.add_outside(process.outside(), process.file());
        }
        steps::rank(&mut self.steps);
    }

    /// The base of every share.
    pub fn whole(&self) -> Time {
        self.total.time() + self.outside.time
    }

    /// The back end's time that no samples divide, if that is enough to mislead.
    pub fn undivided_ns(&self) -> Option<Sum> {
        Some(self.undivided_ns).filter(|&time_ns| time_ns >= NOTICEABLE_NS.max(self.total.backend.cpu / 10))
    }

    /// Whether the filter takes a part of each compile.
    pub fn is_partial(&self) -> bool {
        self.chosen.passes.is_narrowed() || self.chosen.symbols.is_narrowed()
    }
}

/// The setting that records a statistic, for a message.
pub fn how_to_record(statistic: Statistic) -> String {
    format!("record with PASSTAT_COLLECT=+{}", statistic.as_str())
}
