//! One slow function, and why it was slow.

use super::commands::Compile;
use crate::model::build::Build;
use crate::model::costs::{Ends, PassKind, Sum};
use crate::model::modules::Hotspot;
use crate::query::histories::History;
use crate::thresholds::findings::{
    BEYOND_GROWTH_FACTOR, GROWTH_FACTOR, LEADING_PASS, LEAST_START, SLOW_FACTOR, USUAL_NS,
};
use crate::thresholds::{FEW_SAMPLES, HALF, NEARLY_ALL, NOTICEABLE_NS};

/// A pass's cost on one function.
#[derive(Clone, Copy)]
pub struct Speed {
    pub instructions: Sum,
    /// In ns an instruction.
    pub here: f64,
    /// The same for the rest of the build, where there is enough other code.
    pub elsewhere: Option<f64>,
}

impl Speed {
    pub fn of(time_ns: Sum, instructions: Sum, elsewhere: Option<f64>) -> Self {
        Self { instructions, here: time_ns as f64 / instructions.max(1) as f64, elsewhere }
    }

    pub fn is_slow(&self) -> bool {
        self.here >= SLOW_FACTOR * self.elsewhere.unwrap_or(0.0).max(USUAL_NS)
    }

    /// Whether something other than the count of instructions must set the time.
    pub fn is_beyond_growth(&self) -> bool {
        self.is_slow() && self.here >= BEYOND_GROWTH_FACTOR * USUAL_NS
    }
}

pub enum Cause {
    /// An earlier pass, or the slow one itself, grew the function.
    Growth(Box<Hotspot>),
    /// Growth that can't account for the time may still be what sets the pass off.
    SlowPass { speed: Speed, trigger: Option<Box<Hotspot>> },
    /// It is no slower than its size suggests.
    Size,
    /// The same, and yet it has nearly all of its file's time.
    Large,
    /// There is too little time to judge by.
    Slight,
    /// No optimizer ran, so its size is not known.
    Uncounted,
    /// The same code was fast in other compiles, with this mean time.
    Refuted { copies: Sum, time_ns: Sum },
}

impl Cause {
    pub fn grower(&self) -> Option<&Hotspot> {
        match self {
            Self::Growth(grower) => Some(grower),
            Self::SlowPass { trigger, .. } => trigger.as_deref(),
            _ => None,
        }
    }

    /// Whether nothing is wrong.
    pub fn is_ordinary(&self) -> bool {
        matches!(self, Self::Size | Self::Slight | Self::Refuted { .. })
    }
}

pub struct Suspect<'a> {
    pub history: History<'a>,
    pub symbol: String,
    pub build: &'a Build,
}

impl<'a> Suspect<'a> {
    pub(super) fn of(history: History<'a>, build: &'a Build) -> Self {
        Self { symbol: build.functions.symbol(history.function).into_owned(), history, build }
    }

    pub fn compile(&self) -> Compile<'a> {
        Compile { process: Some(self.history.module.process), ..Compile::of(self.history.module_unit()) }
    }

    pub fn slowest(&self) -> Option<&Hotspot> {
        self.history.hotspots.iter().max_by_key(|hotspot| hotspot.work.time.cpu)
    }

    /// The pass that multiplied the function's size, if that growth was still there for the slowest pass.
    fn grower(&self, slowest: &Hotspot) -> Option<Box<Hotspot>> {
        let (Ends { before: first, after: last }, size) = (self.history.instructions, size_at(slowest));
        // What was removed only afterwards was still there to be paid for.
        let paid_for = |pass: &Hotspot| pass.work.delta.min(pass.work.lasting + (size - last).max(0));
        let until = self.history.hotspots.iter().position(|hotspot| std::ptr::eq(hotspot, slowest))?;
        let earlier = self.history.hotspots[..=until].iter().filter(|hotspot| hotspot.is_growth(self.build));
        let grower = earlier.max_by_key(|&hotspot| paid_for(hotspot))?;
        let before = Sum::from(grower.instructions.before);
        let from = if first > 0 { first.min(before) } else { before }.max(LEAST_START);
        ((from + paid_for(grower)).min(size) >= GROWTH_FACTOR * from).then(|| Box::new(grower.clone()))
    }

    /// Whether it outgrew its whole module. Otherwise code may only have moved into it.
    pub(super) fn has_multiplied(&self) -> bool {
        let module = self.history.first_module.instructions.before;
        self.history.hotspots.iter().any(|hotspot| hotspot.instructions.after > module)
    }

    pub(super) fn is_its_whole_module(&self) -> bool {
        self.history.instructions.after >= NEARLY_ALL.of(self.history.module.instructions.after.into())
    }

    /// `elsewhere` is the slowest pass's cost for an instruction in the rest of the build.
    pub(super) fn cause(&self, elsewhere: Option<f64>) -> Cause {
        let (Some(slowest), NOTICEABLE_NS..) = (self.slowest(), self.history.time.cpu) else {
            return Cause::Slight;
        };
        if !self.history.module.is_counted {
            return Cause::Uncounted;
        }
        let time_ns = slowest.work.time.cpu;
        let speed = Speed::of(time_ns, self.history.size().max(size_at(slowest)), elsewhere);
        let is_measured = time_ns >= NOTICEABLE_NS
            && (slowest.kind != PassKind::Backend || slowest.work.samples >= FEW_SAMPLES);
        let leads =
            time_ns >= if elsewhere.is_some() { LEADING_PASS } else { HALF }.of(self.history.time.cpu);
        let is_slow = is_measured && (leads && speed.is_slow() || speed.is_beyond_growth());
        match self.grower(slowest) {
            Some(grower) if !(is_slow && speed.is_beyond_growth()) => Cause::Growth(grower),
            trigger if is_slow => Cause::SlowPass { speed, trigger },
            _ if leads && !is_measured => Cause::Slight,
            _ => Cause::Size,
        }
    }
}

fn size_at(hotspot: &Hotspot) -> Sum {
    hotspot.instructions.before.max(hotspot.instructions.after).into()
}
