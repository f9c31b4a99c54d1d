//! The time of each compiler process outside LLVM's passes, and what that went to.

use std::ops::AddAssign;

use passtat::format::hosts::{Host, HostKind};
use passtat::format::{Module, Phase, Role, Step, Text};
use rustc_hash::FxHashMap;

use super::Time;
use crate::model::names::Id;
use crate::model::recording::key_of;
use crate::query::Sum;
use crate::query::frontend::Phases;

#[derive(Clone, Copy, Default)]
pub struct Outside {
    pub time: Time,
    /// Two parts of its processor time.
    pub front_end_ns: Sum,
    pub link_ns: Sum,
}

impl Outside {
    pub fn of_front_end(time_ns: Sum) -> Self {
        Self { time: Time { wall: time_ns, cpu: time_ns }, front_end_ns: time_ns, link_ns: 0 }
    }

    pub fn unexplained_ns(&self) -> Sum {
        self.time.cpu - self.front_end_ns - self.link_ns
    }

    /// Takes a part of the front end's time away, but no more than there is.
    pub fn take_front_end(&mut self, time_ns: Sum) -> Self {
        let part = Self::of_front_end(time_ns.min(self.front_end_ns).min(self.time.wall));
        (self.time, self.front_end_ns) = (self.time - part.time, self.front_end_ns - part.front_end_ns);
        part
    }
}

impl AddAssign for Outside {
    fn add_assign(&mut self, other: Self) {
        self.time += other.time;
        self.front_end_ns += other.front_end_ns;
        self.link_ns += other.link_ns;
    }
}

/// The passes of a process that ran at link time.
#[derive(Clone, Copy, Default)]
pub struct Lto {
    /// Processor time.
    pub time_ns: Sum,
    pub is_full: bool,
}

/// What the logs say of one process.
#[derive(Default)]
pub struct Process {
    age_ns: u64,
    cpu_ns: Option<u64>,
    is_a_linker: bool,
    /// Whether it is a driver whose linker optimized.
    ran_lto: bool,
    pub optimizer: Time,
    pub backend: Time,
    lto: Lto,
    pid: u64,
    /// The start and length of each of its modules' passes, and the module's file.
    stretches: Vec<(u64, u64, Id)>,
}

impl Process {
    /// By its logs alone, which don't see all of its life.
    pub fn outside(&mut self) -> Outside {
        Outside { time: self.outside_of(self.age_ns, self.cpu_ns), ..Outside::default() }
    }

    fn outside_by(&mut self, step: &Step, left_out: Time) -> Outside {
        let own = self.outside_of(step.time_ns, Some(step.cpu_time_ns)) - left_out;
        let (front_end_ns, link_ns) = match Host::named(step.tool.as_bytes()).map(|host| host.kind) {
            Some(HostKind::Rust) => (own.cpu, 0),
            Some(HostKind::Linker) => (0, own.cpu),
            _ => (Phases::of(step).map_or(0, |phases| phases.total().min(own.cpu)), 0),
        };
        Outside { time: own, front_end_ns, link_ns }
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

    /// rustc's ThinLTO among the modules of one crate doesn't count.
    pub fn lto(&self) -> Lto {
        let has_other_crates = self.stretches.windows(2).any(|pair| pair[0].2 != pair[1].2);
        if self.lto.is_full || self.is_a_linker || self.ran_lto || has_other_crates {
            self.lto
        } else {
            Lto::default()
        }
    }

    /// Under LTO rustc goes on from its own crate to others. A linker's time is no file's.
    pub fn file(&self) -> Option<Id> {
        self.stretches.iter().min().map(|&(.., file)| file).filter(|_| !self.is_a_linker)
    }
}

#[derive(Default)]
pub struct Processes {
    known: FxHashMap<u128, Process>,
    /// The passes of modules that the filter left out, which are not outside either.
    left_out: FxHashMap<u128, Time>,
}

fn key(module: &Module) -> u128 {
    match &module.process {
        Some(token) => key_of(token.as_bytes()),
        None => key_of(&[module.directory.as_bytes(), &module.pid.to_le_bytes()].concat()),
    }
}

fn passes_of(module: &Module) -> [Time; 2] {
    [Time::of(module.time_ns, module.wait_ns), Time::of(module.backend_time_ns, module.backend_wait_ns)]
}

impl Processes {
    pub fn add(&mut self, module: &Module, file: Id) {
        let (process, [optimizer, backend]) = (self.known.entry(key(module)).or_default(), passes_of(module));
        process.age_ns = process.age_ns.max(module.process_time_ns.unwrap_or(0));
        process.cpu_ns = process.cpu_ns.max(module.process_cpu_time_ns);
        process.optimizer += optimizer;
        process.backend += backend;
        if matches!(module.phase, Phase::Lto | Phase::ThinLto) {
            process.lto.time_ns += optimizer.cpu + backend.cpu;
        }
        process.lto.is_full |= module.phase == Phase::Lto;
        process.pid = module.pid;
        process.is_a_linker = module.host_kind() == Some(HostKind::Linker);
        process.stretches.reserve_exact(1);
        let length = module.time_ns.saturating_add(module.backend_time_ns.unwrap_or(0));
        process.stretches.push((module.start, length, file));
    }

    pub fn leave_out(&mut self, module: &Module) {
        let [optimizer, backend] = passes_of(module);
        *self.left_out.entry(key(module)).or_default() += optimizer + backend;
    }

    /// Whether the linker of a step left logs. lld runs no exit handlers, so it has no `.step` file.
    pub fn knows_linker_of(&self, step: &Step) -> bool {
        step.linker.as_ref().is_some_and(|token| self.known.contains_key(&key_of(token.as_bytes())))
    }

    /// The process of a step, which may have had no module, with its linker's. Also its time outside all passes.
    pub fn take(&mut self, step: &Step) -> (Process, Outside) {
        let mut take = |token: &Option<Text>| {
            let key = key_of(token.as_ref().map_or(&[], Text::as_bytes));
            (self.known.remove(&key).unwrap_or_default(), self.left_out.remove(&key).unwrap_or_default())
        };
        let ((mut compiler, left_out), (mut linker, left_out_of_the_link)) =
            (take(&step.process), take(&step.linker));
        if step.role == Some(Role::Link) {
            let outside = linker.outside_by(step, left_out_of_the_link);
            return (linker, outside);
        }
        let mut outside = compiler.outside_by(step, left_out);
        let at_link_time = linker.optimizer + linker.backend + left_out_of_the_link;
        let link_ns = (step.link_cpu_time_ns.map_or(0, Sum::from) - at_link_time.cpu).max(0);
        outside.link_ns += link_ns;
        outside.time =
            Time { wall: (outside.time.wall - at_link_time.wall).max(0), cpu: outside.time.cpu + link_ns };
        compiler.optimizer += linker.optimizer;
        compiler.backend += linker.backend;
        if linker.is_a_linker {
            (compiler.lto, compiler.ran_lto) = (linker.lto, true);
        }
        (compiler, outside)
    }

    /// Of a step that was sampled, which doesn't name its linker's logs.
    pub fn lto_of(&self, step: &Step) -> Lto {
        if step.linker.is_some()
            || Host::named(step.tool.as_bytes()).is_none_or(|host| host.kind != HostKind::Linker)
        {
            return Lto::default();
        }
        // Pids are used again, so the nearest in time it is.
        let distance =
            |process: &&Process| process.stretches.first().map(|first| first.0.abs_diff(step.start));
        let namesakes = self.known.values().filter(|process| process.is_a_linker && process.pid == step.pid);
        namesakes.min_by_key(distance).map(Process::lto).unwrap_or_default()
    }

    /// Those that have no step.
    pub fn drain(&mut self) -> impl Iterator<Item = Process> + use<> {
        std::mem::take(self).known.into_values()
    }
}
