//! What a pass, a function, a compile or the build cost.

use std::ops::{Add, AddAssign, Sub};

use passtat::format::{At, Log, Stage, Text};
use serde::{Deserialize, Serialize};

/// Wide enough that no sum of a log's 64-bit figures wraps.
pub type Sum = i128;

/// 0 for a figure that was not recorded.
pub fn or_zero(figure: Option<impl Into<Sum>>) -> Sum {
    figure.map_or(0, Into::into)
}

/// Nanoseconds on both clocks. Rankings, shares and verdicts go by the processor's.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Time {
    pub wall: Sum,
    pub cpu: Sum,
}

impl Time {
    /// From a record's time and its wait.
    pub fn of(time_ns: impl Into<Option<u64>>, wait_ns: Option<u64>) -> Self {
        let time_ns = time_ns.into().unwrap_or(0);
        Self { wall: time_ns.into(), cpu: time_ns.saturating_sub(wait_ns.unwrap_or(0)).into() }
    }

    /// For what was measured on the processor's clock alone.
    pub fn of_cpu(time_ns: Sum) -> Self {
        Self { wall: time_ns, cpu: time_ns }
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { wall: self.wall + other.wall, cpu: self.cpu + other.cpu }
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// What is left, and never less than nothing.
impl Sub for Time {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { wall: (self.wall - other.wall).max(0), cpu: (self.cpu - other.cpu).max(0) }
    }
}

/// The processor time of each pass and analysis of a log.
pub fn self_times<'a>(log: &'a Log) -> impl Iterator<Item = (&'a Text<'a>, u64)> {
    let passes = log.passes.iter().map(|pass| (&pass.name, pass.time_ns, pass.wait_ns));
    let analyses = log.analyses.iter().map(|analysis| (&analysis.name, analysis.time_ns, analysis.wait_ns));
    passes.chain(analyses).map(|(name, time_ns, wait_ns)| (name, Time::of(time_ns, wait_ns).cpu as u64))
}

/// The two ends of the optimizer's pipeline.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ends<T> {
    pub before: T,
    pub after: T,
}

impl<T> Ends<T> {
    pub fn at(&self, at: At) -> &T {
        if at == At::Before { &self.before } else { &self.after }
    }

    pub fn at_mut(&mut self, at: At) -> &mut T {
        if at == At::Before { &mut self.before } else { &mut self.after }
    }
}

impl<T: AddAssign> AddAssign for Ends<T> {
    fn add_assign(&mut self, other: Self) {
        self.before += other.before;
        self.after += other.after;
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum PassKind {
    Optimizer,
    Analysis,
    Backend,
}

impl From<Stage> for PassKind {
    fn from(stage: Stage) -> Self {
        if stage == Stage::Backend { Self::Backend } else { Self::Optimizer }
    }
}

impl PassKind {
    /// An analysis is the optimizer's.
    pub fn stage(self) -> Stage {
        if self == Self::Backend { Stage::Backend } else { Stage::Optimizer }
    }
}

/// What a pass did, to the build, a module or a function. The optimizer has runs, and the back end samples.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Work {
    pub time: Time,
    pub runs: Sum,
    pub samples: Sum,
    pub changed: Sum,
    pub delta: Sum,
    /// The most of its growth that can have lasted.
    pub lasting: Sum,
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.time += other.time;
        self.runs += other.runs;
        self.samples += other.samples;
        self.changed += other.changed;
        self.delta += other.delta;
        self.lasting += other.lasting;
    }
}

/// Time outside LLVM's passes.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Outside {
    pub time: Time,
    /// Two parts of its processor time.
    pub front_end_ns: Sum,
    pub link_ns: Sum,
}

impl Outside {
    pub fn unexplained_ns(&self) -> Sum {
        self.time.cpu - self.front_end_ns - self.link_ns
    }

    /// Takes a part of the front end's time away, but no more than there is.
    pub fn take_front_end(&mut self, time_ns: Sum) -> Self {
        let time = Time::of_cpu(time_ns.min(self.front_end_ns).min(self.time.wall));
        (self.time, self.front_end_ns) = (self.time - time, self.front_end_ns - time.cpu);
        Self { time, front_end_ns: time.cpu, link_ns: 0 }
    }
}

/// The cost of a function, a module, a step, or any group of those.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Of modules, steps, files or copies of a function.
    pub count: Sum,
    /// With our own overhead.
    pub optimizer: Time,
    pub backend: Time,
    pub outside: Outside,
    pub samples: Sum,
    pub instructions: Ends<Sum>,
}

impl Cost {
    pub fn of_work(kind: PassKind, work: &Work) -> Self {
        match kind {
            PassKind::Backend => Self { backend: work.time, samples: work.samples, ..Self::default() },
            _ => Self { optimizer: work.time, ..Self::default() },
        }
    }

    pub fn in_passes(&self) -> Time {
        self.optimizer + self.backend
    }

    pub fn time(&self) -> Time {
        self.in_passes() + self.outside.time
    }
}

impl From<Outside> for Cost {
    fn from(outside: Outside) -> Self {
        Self { outside, ..Self::default() }
    }
}

impl AddAssign for Cost {
    fn add_assign(&mut self, other: Self) {
        self.count += other.count;
        self.optimizer += other.optimizer;
        self.backend += other.backend;
        self.outside.time += other.outside.time;
        self.outside.front_end_ns += other.outside.front_end_ns;
        self.outside.link_ns += other.outside.link_ns;
        self.samples += other.samples;
        self.instructions += other.instructions;
    }
}

/// A `Cost` in a fifth of the room where every figure fits in 32 bits, as for nearly every function.
#[derive(Clone)]
pub enum SmallCost {
    Narrow([u32; 8]),
    Wide(Box<Cost>),
}

impl Default for SmallCost {
    fn default() -> Self {
        Self::Narrow([0; 8])
    }
}

impl From<Cost> for SmallCost {
    fn from(cost: Cost) -> Self {
        let Cost { count, optimizer, backend, outside, samples, instructions: Ends { before, after } } = cost;
        let all = [count, optimizer.wall, optimizer.cpu, backend.wall, backend.cpu, samples, before, after];
        if outside == Outside::default() && all.iter().all(|&figure| u32::try_from(figure).is_ok()) {
            Self::Narrow(all.map(|figure| figure as u32))
        } else {
            Self::Wide(Box::new(cost))
        }
    }
}

impl SmallCost {
    pub fn get(&self) -> Cost {
        let all = match self {
            Self::Wide(cost) => return **cost,
            Self::Narrow(all) => all.map(Sum::from),
        };
        Cost {
            count: all[0],
            optimizer: Time { wall: all[1], cpu: all[2] },
            backend: Time { wall: all[3], cpu: all[4] },
            outside: Outside::default(),
            samples: all[5],
            instructions: Ends { before: all[6], after: all[7] },
        }
    }
}

impl AddAssign<Cost> for SmallCost {
    fn add_assign(&mut self, mut other: Cost) {
        other += self.get();
        *self = other.into();
    }
}
