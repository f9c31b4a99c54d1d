//! What each file spent on each pass, function, header and template. Ids are those of `Times`.

use std::collections::BTreeSet;

use passtat::format::{Stage, Text};
use rustc_hash::FxHashMap;

use super::heaviest::{self, Heaviest};
use super::tree::Tree;
use crate::model::names::{Id, Names};
use crate::model::paths;
use crate::model::recording::ModuleLog;
use crate::model::steps::StepLog;
use crate::query::packed::{Packed, Packer};
use crate::query::time::Time;
use crate::query::time::totals::{Place, Times};

/// What is large matters as what is slow does. An instruction or a byte weighs about what it takes to compile.
pub const NS_PER_UNIT_OF_SIZE: u64 = 10_000;

pub struct FilePass {
    pub file: Id,
    pub pass: (Id, Place),
    pub cpu_ns: u64,
    /// Runs, or in the back end samples.
    pub count: u64,
    pub delta: i64,
}

pub struct FileFunction {
    pub file: Id,
    pub symbol: Id,
    pub cpu_ns: u64,
    /// Before and after optimization. One pass's time has none.
    pub instructions: Option<[u64; 2]>,
}

pub struct FileInclude {
    pub file: Id,
    /// In `Links::includes`.
    pub node: Id,
    pub cpu_ns: u64,
    pub self_cpu_ns: u64,
    pub line: Option<u64>,
}

pub struct FileTemplate {
    pub file: Id,
    /// In `Links::texts`, as is the file that asked for it.
    pub name: Id,
    pub requested_at: Option<(Id, u64)>,
    pub cpu_ns: u64,
    pub samples: u64,
}

/// The sizes of a function's largest copy.
pub struct Curve(Packed);

impl Curve {
    fn new(ends: [u64; 2], runs: impl Iterator<Item = (Id, [u64; 2])>) -> Self {
        let mut packer = Packer::default();
        let runs = runs.flat_map(|(pass, [before, after])| [pass.into(), before, after]);
        ends.into_iter().chain(runs).for_each(|figure| packer.figure(figure.into()));
        Self(packer.done())
    }

    pub fn ends(&self) -> [u64; 2] {
        let mut figures = self.0.read();
        [(); 2].map(|()| figures.figure() as u64)
    }

    /// The weightiest run of each pass that changed it, in their order, with the sizes around that run.
    pub fn runs(&self) -> impl Iterator<Item = (Id, [u64; 2])> {
        let mut rest = self.0.read();
        let _ends = [rest.figure(), rest.figure()];
        std::iter::from_fn(move || {
            (!rest.is_empty()).then(|| (rest.figure() as Id, [rest.figure() as u64, rest.figure() as u64]))
        })
    }
}

#[derive(Default)]
pub struct Links {
    pub passes: Heaviest<FilePass>,
    pub functions: Heaviest<FileFunction>,
    pub headers: Heaviest<FileInclude>,
    pub templates: Heaviest<FileTemplate>,
    /// By symbol.
    pub curves: FxHashMap<Id, Curve>,
    /// Its names are the ids of `Headers`.
    pub includes: Tree,
    pub texts: Names,
    /// Each with the version of its LLVM.
    pub hosts: BTreeSet<(String, String)>,
}

fn cpu_ns(time_ns: impl Into<Option<u64>>, wait_ns: Option<u64>) -> u64 {
    Time::of(time_ns, wait_ns).cpu as u64
}

pub fn weight(cpu_ns: u64, size: u64) -> u64 {
    cpu_ns.max(size.saturating_mul(NS_PER_UNIT_OF_SIZE))
}

impl Links {
    pub fn add(&mut self, entry: &ModuleLog, times: &mut Times) {
        let Some(file) = times.chosen.files.choose(entry.file.as_bytes()) else { return };
        self.hosts.insert((entry.log.module.host.to_string(), entry.log.module.llvm.to_string()));
        if !times.chosen.symbols.is_narrowed() {
            self.add_passes(entry, file, times);
        }
        let mut runs: FxHashMap<&Text, Vec<_>> = FxHashMap::default();
        for hotspot in &entry.log.hotspots {
            let Some(pass) = times.chosen.passes.choose(hotspot.name.as_bytes()) else { continue };
            let Some(symbol) = times.chosen.symbol(&hotspot.function) else { continue };
            let sizes = [hotspot.instructions_before, hotspot.instructions_after];
            if let Some(order) = hotspot.order.filter(|_| sizes[0] != sizes[1]) {
                runs.entry(&hotspot.function).or_default().push((order, pass, sizes));
            }
            // Hotspots are all that a log says of one pass on one function.
            let cpu_ns = cpu_ns(hotspot.time_ns, hotspot.wait_ns);
            if times.chosen.symbols.is_narrowed() {
                let (count, delta) =
                    (hotspot.samples.or(hotspot.runs).unwrap_or(0), hotspot.delta.unwrap_or(0));
                self.add_pass(FilePass { file, pass: (pass, hotspot.stage.into()), cpu_ns, count, delta });
            }
            if times.chosen.passes.is_narrowed() {
                self.functions.push(cpu_ns, FileFunction { file, symbol, cpu_ns, instructions: None });
            }
        }
        for function in &entry.log.functions {
            let Some(symbol) = times.chosen.symbol(&function.function) else { continue };
            let ends = [function.instructions_before, function.instructions_after];
            if let Some(mut runs) = runs.remove(&function.function) {
                runs.sort_unstable();
                self.add_curve(symbol, Curve::new(ends, runs.into_iter().map(|run| (run.1, run.2))));
            }
            if !times.chosen.passes.is_narrowed() {
                let cpu_ns = cpu_ns(function.time_ns, function.wait_ns)
                    .saturating_add(cpu_ns(function.backend_time_ns, function.backend_wait_ns));
                let counts =
                    [entry.counts_before, entry.counts_after].map(|it| it && function.body.is_none());
                let instructions = Some([0, 1].map(|end| ends[end] * u64::from(counts[end])));
                let row = FileFunction { file, symbol, cpu_ns, instructions };
                self.functions.push(weight(cpu_ns, ends[1]), row);
            }
        }
        self.trim();
    }

    fn trim(&mut self) {
        heaviest::trim(&mut [&mut self.passes, &mut self.functions, &mut self.headers, &mut self.templates]);
    }

    fn add_passes(&mut self, entry: &ModuleLog, file: Id, times: &mut Times) {
        for pass in &entry.log.passes {
            let Some(name) = times.chosen.passes.choose(entry.name_of(pass)) else { continue };
            let count = if pass.stage == Stage::Backend { pass.samples } else { pass.runs }.unwrap_or(0);
            let (cpu_ns, delta) = (cpu_ns(pass.time_ns, pass.wait_ns), pass.delta.unwrap_or(0));
            self.add_pass(FilePass { file, pass: (name, pass.stage.into()), cpu_ns, count, delta });
        }
        for analysis in &entry.log.analyses {
            let Some(name) = times.chosen.passes.choose(analysis.name.as_bytes()) else { continue };
            let (cpu_ns, count) = (cpu_ns(analysis.time_ns, analysis.wait_ns), analysis.runs);
            self.add_pass(FilePass { file, pass: (name, Place::Analysis), cpu_ns, count, delta: 0 });
        }
    }

    fn add_pass(&mut self, row: FilePass) {
        self.passes.push(weight(row.cpu_ns, row.delta.max(0) as u64), row);
    }

    fn add_curve(&mut self, symbol: Id, curve: Curve) {
        // Logs come in no fixed order, so the sizes alone choose.
        let size = |it: &Curve| (it.ends()[1], it.ends()[0], Vec::from_iter(it.runs().map(|run| run.1)));
        if self.curves.get(&symbol).is_none_or(|known| size(known) < size(&curve)) {
            self.curves.insert(symbol, curve);
        }
    }

    pub fn add_step(&mut self, entry: &StepLog, times: &mut Times) {
        let file = entry.file.as_ref().and_then(|file| times.chosen.files.choose(file.as_bytes()));
        let Some(file) = file.filter(|_| !times.is_partial()) else { return };
        let mut nodes: Vec<Id> = Vec::new();
        for (header, id) in entry.log.headers.iter().zip(times.front_ends.headers.ids(entry)) {
            let parent = header.includer.and_then(|place| nodes.get(place as usize).copied());
            let (cpu_ns, self_cpu_ns) = (header.cpu_time_ns, header.self_cpu_time_ns);
            let node = self.includes.add(parent, id, cpu_ns);
            self.headers.push(cpu_ns, FileInclude { file, node, cpu_ns, self_cpu_ns, line: header.line });
            nodes.push(node);
        }
        for template in &entry.log.templates {
            let name = self.texts.id(template.name.as_bytes());
            let asker = |file| self.texts.id(paths::absolute(&entry.log.step.directory, file).as_bytes());
            let requested_at = template.file.as_ref().map(asker).zip(template.line);
            let (cpu_ns, samples) = (template.cpu_time_ns, template.samples);
            self.templates.push(cpu_ns, FileTemplate { file, name, requested_at, cpu_ns, samples });
        }
        self.trim();
    }
}
