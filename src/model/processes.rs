//! The time of each compiler's process outside LLVM's passes, and what that went to.

use passtat::format::hosts::{Host, HostKind};
use passtat::format::{self, Phase, Role};
use rustc_hash::FxHashMap;

use super::build::OutsideCost;
use super::costs::{Cost, Outside, Sum, Time, or_zero};
use super::front_end::Phases;
use super::steps::Lto;
use super::token::{Token, token};
use super::units::Unit;

/// What the logs say of one process.
#[derive(Default)]
struct Process {
    age_ns: u64,
    cpu_ns: Option<u64>,
    is_a_linker: bool,
    optimizer: Time,
    backend: Time,
    lto: Lto,
    pid: u64,
    /// The start and length of each of its modules' passes, and the module's unit.
    stretches: Vec<(u64, u64, Unit)>,
}

impl Process {
    fn cost(&mut self, step: &format::Step) -> Cost {
        let time = self.outside_of(step.time_ns, Some(step.cpu_time_ns));
        let (front_end_ns, link_ns) = match Host::named(step.tool.as_bytes()).map(|host| host.kind) {
            Some(HostKind::Rust) => (time.cpu, 0),
            Some(HostKind::Linker) => (0, time.cpu),
            _ => (Phases::of(step).map_or(0, |phases| phases.total().min(time.cpu)), 0),
        };
        let outside = Outside { time, front_end_ns, link_ns };
        Cost { count: 1, optimizer: self.optimizer, backend: self.backend, outside, ..Cost::default() }
    }

    fn outside_of(&mut self, age_ns: u64, cpu_ns: Option<u64>) -> Time {
        self.stretches.sort_unstable();
        // Threads optimize several modules at once, and on the wall clock such a moment counts once.
        let (mut in_passes_ns, mut covered_until) = (0, 0);
        for &(start, length, _) in &self.stretches {
            let end = Sum::from(start) + Sum::from(length);
            in_passes_ns += (end - covered_until.max(start.into())).max(0);
            covered_until = covered_until.max(end);
        }
        let wall = (Sum::from(age_ns) - in_passes_ns).max(0);
        let in_passes = self.optimizer + self.backend;
        Time { wall, cpu: cpu_ns.map_or(wall, |cpu_ns| (Sum::from(cpu_ns) - in_passes.cpu).max(0)) }
    }

    /// Under LTO rustc goes on from its own crate to others. A linker's time is no unit's.
    fn unit(&self) -> Option<Unit> {
        if self.is_a_linker { None } else { self.stretches.iter().min().map(|(.., unit)| unit.clone()) }
    }

    /// rustc's ThinLTO among the modules of one crate doesn't count.
    fn lto(&self) -> Lto {
        let has_other_crates = self.stretches.windows(2).any(|pair| pair[0].2 != pair[1].2);
        if self.lto.is_full || self.is_a_linker || has_other_crates { self.lto } else { Lto::default() }
    }
}

#[derive(Default)]
pub(super) struct Processes(FxHashMap<Token, Process>);

pub(super) fn process_of(module: &format::Module) -> Token {
    match &module.process {
        Some(process) => token(process.as_bytes()),
        None => token(&[module.directory.as_bytes(), &module.pid.to_le_bytes()].concat()),
    }
}

impl Processes {
    pub fn add(&mut self, module: &format::Module, unit: &Unit, cost: &Cost) {
        let process = self.0.entry(process_of(module)).or_default();
        process.age_ns = process.age_ns.max(module.process_time_ns.unwrap_or(0));
        process.cpu_ns = process.cpu_ns.max(module.process_cpu_time_ns);
        process.optimizer += cost.optimizer;
        process.backend += cost.backend;
        if matches!(module.phase, Phase::Lto | Phase::ThinLto) {
            process.lto.time_ns += cost.in_passes().cpu;
        }
        process.lto.is_full |= module.phase == Phase::Lto;
        process.pid = module.pid;
        process.is_a_linker = module.host_kind() == Some(HostKind::Linker);
        process.stretches.reserve_exact(1);
        let length = module.time_ns.saturating_add(module.backend_time_ns.unwrap_or(0));
        process.stretches.push((module.start, length, unit.clone()));
    }

    /// Whether logs tell of a step. lld writes no `.step` file, nor does a compiler without `frontend`.
    pub fn knows(&self, step: &format::Step) -> bool {
        // One that died may have spent its time in a module that left no log.
        let compiler = step.process.as_ref().filter(|_| step.status == Some(0));
        compiler.into_iter().chain(&step.linker).any(|it| self.0.contains_key(&token(it.as_bytes())))
    }

    pub fn unit_of(&self, process: Token) -> Option<Unit> {
        self.0.get(&process)?.unit()
    }

    /// Divides the time of a step by the logs of its compiler and its linker, of which it may have none.
    pub fn take(&mut self, step: &format::Step) -> (Cost, Lto) {
        let [mut compiler, mut linker] = [&step.process, &step.linker].map(|process| {
            process.as_ref().and_then(|it| self.0.remove(&token(it.as_bytes()))).unwrap_or_default()
        });
        if step.role == Some(Role::Link) {
            return (linker.cost(step), linker.lto());
        }
        let (mut cost, at_link_time) = (compiler.cost(step), linker.optimizer + linker.backend);
        let link_ns = (or_zero(step.link_cpu_time_ns) - at_link_time.cpu).max(0);
        cost.outside.link_ns += link_ns;
        cost.outside.time.cpu += link_ns;
        cost.outside.time.wall = (cost.outside.time.wall - at_link_time.wall).max(0);
        cost.optimizer += linker.optimizer;
        cost.backend += linker.backend;
        (cost, if linker.is_a_linker { linker.lto } else { compiler.lto() })
    }

    /// Of a step that was sampled, which doesn't name its linker's logs.
    pub fn lto_of(&self, step: &format::Step) -> Lto {
        let is_a_linker = Host::named(step.tool.as_bytes()).is_some_and(|host| host.kind == HostKind::Linker);
        if step.linker.is_some() || !is_a_linker {
            return Lto::default();
        }
        // Pids are used again, so the nearest in time it is.
        let distance =
            |process: &&Process| process.stretches.first().map(|first| first.0.abs_diff(step.start));
        let namesakes = self.0.values().filter(|process| process.is_a_linker && process.pid == step.pid);
        namesakes.min_by_key(distance).map(Process::lto).unwrap_or_default()
    }

    /// Those that have no step, by their logs alone, which don't see all of their lives.
    pub fn rest(self) -> impl Iterator<Item = OutsideCost> {
        self.0.into_values().map(|mut process| {
            let outside =
                Outside { time: process.outside_of(process.age_ns, process.cpu_ns), ..Outside::default() };
            OutsideCost { unit: process.unit(), outside }
        })
    }
}
