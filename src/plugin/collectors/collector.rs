//! What an opt-in statistic is told, and how it adds to a log.

use std::collections::BTreeMap;

use crate::format::stream::Stream;
use crate::format::{At, Histogram};
use crate::plugin::llvm::{Address, Function, Module};

/// Each counts up from 0 within one pipeline.
pub type FunctionId = u32;
pub type PassId = u16;
pub type PositionId = usize;

/// What a collector costs the optimizer.
#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// A recount after each pass that changes the IR.
    pub recounts: bool,
    /// The start and end of every run, which closes the fast path.
    pub runs: bool,
    /// The module after the last pass. Where the host has freed it, the statistic is not recorded.
    pub final_module: bool,
    /// `Histogram` lines to add keys to.
    pub histograms: bool,
}

/// Times are in ticks from the start of the pipeline. What a collector does with one is our overhead.
pub enum Event {
    Began {
        pass: PassId,
        function: Option<FunctionId>,
        time: u64,
    },
    /// With `pipeline`, one of these two follows each `Began`: for a pass, and for an analysis.
    Entered {
        position: PositionId,
    },
    Requested {
        /// `None` for the module.
        unit: Option<Address>,
    },
    Ended {
        module_size: u32,
        time: u64,
        /// Its own processor time.
        ticks: u64,
        /// Whether it is a pass that changed nothing.
        is_idle: bool,
    },
    /// The innermost run has waited for a processor.
    Waited {
        ticks: u64,
    },
    /// By the innermost run. Nothing is told of a change whose author is not known.
    Changed {
        opcode: usize,
        delta: i32,
    },
    Invalidated {
        analysis: PassId,
        unit: Option<Address>,
        /// Whether the results for all functions go with it.
        holds_others: bool,
        /// Whether it is the doing of the run that has just ended, and not of the open one.
        is_after_pass: bool,
    },
    /// `pass` may have changed the function.
    Recounted {
        function: FunctionId,
        pass: PassId,
    },
}

/// A position as a log has it.
pub struct Place<'a> {
    pub id: PositionId,
    pub depth: u64,
    pub text: &'a str,
}

/// Turns ids and ticks into what a log says.
pub trait Labels {
    fn pass(&self, pass: PassId) -> &str;
    /// Its first symbol, or its last.
    fn function(&self, function: FunctionId, at: At) -> &[u8];
    /// In the order of the pipeline.
    fn places(&self) -> Vec<Place<'_>>;
    /// Whether functions get lines of their own.
    fn has_functions(&self) -> bool;
    fn nanoseconds(&self, ticks: u64) -> u64;
}

pub trait Collector {
    fn needs(&self) -> Needs;
    /// Shows one end of the pipeline, with the functions that have bodies. A later call for the
    /// same end replaces this one.
    fn survey<'a>(&mut self, _: At, _: Module<'a>, _: &[(FunctionId, Function<'a>)]) {}
    fn notice(&mut self, _: &Event, _: Module) {}
    /// Adds keys to a function's histogram, or to the module's.
    fn complete(&self, _: &mut Histogram, _: Option<FunctionId>) {}
    /// How many lines `write` will add.
    fn lines(&self, _: &dyn Labels) -> usize {
        0
    }
    fn write(&self, _: &dyn Labels, _: &mut Stream) {}
}

/// A figure for the module (`None`) and for each function, at both ends.
pub struct Surveys<T>([BTreeMap<Option<FunctionId>, T>; 2]);

impl<T> Default for Surveys<T> {
    fn default() -> Self {
        Self(Default::default())
    }
}

impl<T: Default> Surveys<T> {
    /// The module's figure is the functions', put together by `add`.
    pub fn take<'a>(
        &mut self,
        at: At,
        functions: &[(FunctionId, Function<'a>)],
        mut measure: impl FnMut(Function<'a>) -> T,
        add: fn(&mut T, &T),
    ) {
        let mut end: BTreeMap<_, _> =
            functions.iter().map(|&(id, function)| (Some(id), measure(function))).collect();
        let mut whole = T::default();
        end.values().for_each(|part| add(&mut whole, part));
        end.insert(None, whole);
        self.0[usize::from(at != At::Before)] = end;
    }

    pub fn at(&self, at: At) -> &BTreeMap<Option<FunctionId>, T> {
        &self.0[usize::from(at != At::Before)]
    }
}
