//! One slow function: what each pass did to it, and why it was slow.

use passtat::format::hosts::HostKind;
use passtat::format::{Function, Hotspot, Phase, Stage, Text};

use crate::model::names::Id;
use crate::model::passes::adds_only_scaffolding;
use crate::model::recording::ModuleLog;
use crate::model::symbols;
use crate::query::Sum;
use crate::query::lasting::Remains;
use crate::query::time::Time;
use crate::query::time::totals::NOTICEABLE_NS;

/// What a busy pass takes for an instruction of ordinary code. Only its order of magnitude matters.
const USUAL_NS: f64 = 2_000.0;
/// A pass is slow at this many times its usual cost.
const SLOW: f64 = 5.0;
/// No growth accounts for this many times the usual cost.
const BEYOND_GROWTH: f64 = 250.0;
/// With fewer, another pass may well have been the slowest.
pub const LEAST_SAMPLES: u64 = 10;
/// A smaller function counts as this large, since one inlined call triples it.
const LEAST_START: Sum = 10;

/// One pass on one function.
#[derive(Clone)]
pub struct PassOnFunction {
    pub name: String,
    pub stage: Stage,
    /// The user's plugin that has the pass.
    pub library: Option<String>,
    /// Processor time, as is every figure here.
    pub time_ns: Sum,
    pub samples: Option<u64>,
    pub runs: u64,
    pub before: Sum,
    pub after: Sum,
    pub delta: Sum,
    pub opcodes: Vec<(String, Sum)>,
    /// The most of `delta` that can have lasted.
    lasting: Sum,
    order: u64,
}

impl PassOnFunction {
    fn of(hotspot: &Hotspot, remains: &Remains, library: Option<&Text>) -> Self {
        let mut opcodes: Vec<(String, Sum)> =
            hotspot.opcodes.iter().map(|(name, change)| (name.to_string(), change.into())).collect();
        opcodes.sort_by_key(|(_, change)| -change);
        let (before, after) = (hotspot.instructions_before.into(), hotspot.instructions_after.into());
        let delta = hotspot.delta.map_or(after - before, Into::into);
        Self {
            name: hotspot.name.to_string(),
            stage: hotspot.stage,
            library: library.map(Text::to_string),
            time_ns: Time::of(hotspot.time_ns, hotspot.wait_ns).cpu,
            samples: hotspot.samples,
            runs: hotspot.runs.unwrap_or(1),
            before,
            after,
            delta,
            opcodes,
            lasting: remains.lasting(&hotspot.name, delta, &hotspot.opcodes),
            order: hotspot.order.unwrap_or(u64::MAX),
        }
    }
}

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
        self.here >= SLOW * self.elsewhere.unwrap_or(0.0).max(USUAL_NS)
    }

    /// Whether something other than the count of instructions must set the time.
    pub fn is_beyond_growth(&self) -> bool {
        self.is_slow() && self.here >= BEYOND_GROWTH * USUAL_NS
    }
}

pub enum Cause {
    /// An earlier pass, or the slow one itself, grew the function.
    Growth(PassOnFunction),
    /// Growth that can't account for the time may still be what sets the pass off.
    SlowPass { speed: Speed, trigger: Option<PassOnFunction> },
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
    pub fn grower(&self) -> Option<&PassOnFunction> {
        match self {
            Self::Growth(grower) => Some(grower),
            Self::SlowPass { trigger, .. } => trigger.as_ref(),
            _ => None,
        }
    }
}

/// One function in one module.
pub struct Suspect {
    pub file: String,
    pub symbol: String,
    pub time: Time,
    pub initial: Sum,
    /// Whether this is its second time in the optimizer, in full LTO or ThinLTO.
    pub is_in_lto: bool,
    pub host: Option<HostKind>,
    /// Joins it to its step.
    pub process: Option<Vec<u8>>,
    /// Its size when the optimizer ended.
    pub last: Sum,
    pub(super) id: Id,
    pub(super) has_backend: bool,
    is_counted: bool,
    module_initial: Sum,
    module_last: Sum,
    passes: Vec<PassOnFunction>,
}

impl Suspect {
    pub(super) fn of(entry: &ModuleLog, function: &Function, id: Id, time: Time) -> Self {
        let log = entry.log;
        let remains = Remains::of(log, Some(&function.function));
        let hotspots = log.hotspots.iter().filter(|hotspot| hotspot.function == function.function);
        let library =
            |hotspot: &Hotspot| log.passes.iter().find(|pass| pass.name == hotspot.name)?.library.as_ref();
        Self {
            is_counted: log.module.only.is_none(),
            file: entry.file.to_owned(),
            id,
            symbol: String::from_utf8_lossy(symbols::without_promotion(function.function.as_bytes()))
                .into_owned(),
            time,
            initial: function.instructions_before.into(),
            is_in_lto: matches!(log.module.phase, Phase::Lto | Phase::ThinLto),
            host: log.module.host_kind(),
            process: log.module.process.as_ref().map(|token| token.as_bytes().to_vec()),
            last: function.instructions_after.into(),
            has_backend: log.module.backend_time_ns.is_some(),
            module_initial: log.module.instructions_before.into(),
            module_last: log.module.instructions_after.into(),
            passes: hotspots.map(|hotspot| PassOnFunction::of(hotspot, &remains, library(hotspot))).collect(),
        }
    }

    pub fn slowest(&self) -> Option<&PassOnFunction> {
        self.passes.iter().max_by_key(|pass| pass.time_ns)
    }

    /// The pass that at least tripled the function, if that growth was still there for the slowest pass.
    pub fn grower(&self) -> Option<&PassOnFunction> {
        let slowest = self.slowest()?;
        let size = slowest.before.max(slowest.after);
        // What was removed only afterwards was still there to be paid for.
        let paid_for = |pass: &PassOnFunction| pass.delta.min(pass.lasting + (size - self.last).max(0));
        let earlier = self
            .passes
            .iter()
            .filter(|pass| pass.order <= slowest.order && !adds_only_scaffolding(pass.name.as_bytes()));
        let grower = earlier.max_by_key(|pass| paid_for(pass))?;
        let from = if self.initial > 0 { self.initial.min(grower.before) } else { grower.before };
        let from = from.max(LEAST_START);
        (paid_for(grower) >= 2 * from && size >= 3 * from).then_some(grower)
    }

    pub fn size(&self) -> Sum {
        self.initial.max(self.last)
    }

    /// Whether it outgrew its whole module. Otherwise code may only have moved into it.
    pub(super) fn has_multiplied(&self) -> bool {
        self.passes.iter().any(|pass| pass.after > self.module_initial)
    }

    pub(super) fn is_its_whole_module(&self) -> bool {
        10 * self.last >= 9 * self.module_last
    }

    /// `elsewhere` is the slowest pass's cost for an instruction in the rest of the build.
    pub(super) fn cause(&self, elsewhere: Option<f64>) -> Cause {
        let Some(slowest) = self.slowest().filter(|_| self.time.cpu >= NOTICEABLE_NS) else {
            return Cause::Slight;
        };
        if !self.is_counted {
            return Cause::Uncounted;
        }
        let speed = Speed::of(slowest.time_ns, self.size().max(slowest.before).max(slowest.after), elsewhere);
        let is_measured =
            slowest.time_ns >= NOTICEABLE_NS && slowest.samples.is_none_or(|count| count >= LEAST_SAMPLES);
        let leads = slowest.time_ns * if elsewhere.is_some() { 3 } else { 2 } >= self.time.cpu;
        let is_slow = is_measured && (leads && speed.is_slow() || speed.is_beyond_growth());
        match self.grower().cloned() {
            Some(grower) if !(is_slow && speed.is_beyond_growth()) => Cause::Growth(grower),
            trigger if is_slow => Cause::SlowPass { speed, trigger },
            _ if leads && !is_measured => Cause::Slight,
            _ => Cause::Size,
        }
    }
}
