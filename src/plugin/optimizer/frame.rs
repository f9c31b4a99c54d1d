//! A run that has begun and not ended.

use super::passes::Kind;
use super::stopwatch::Pause;
use crate::plugin::collectors::{FunctionId, PassId};
use crate::plugin::llvm::{Ir, Unit};

pub struct Frame {
    pub pass: PassId,
    pub kind: Kind,
    pub scope: Scope,
    /// Set for a function or loop, and for an SCC of one function.
    pub function: Option<FunctionId>,
    pub order: u32,
    pub size_before: u32,
    /// For an SCC, where its members start in `Recorder::members`.
    pub first_member: u32,
    /// The time, and the stopwatch's reading, as it began.
    pub start: u64,
    pub reading: u64,
}

impl Frame {
    #[inline(always)]
    pub fn new(pass: PassId, kind: Kind, scope: Scope, function: Option<FunctionId>, pause: Pause) -> Self {
        let Pause { at: start, reading } = pause;
        Self { pass, kind, scope, function, order: 0, size_before: 0, first_member: 0, start, reading }
    }
}

/// The kind of a `Unit`.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Function,
    Loop,
    Scc,
    Module,
    Other,
}

impl<I: Ir> From<Unit<I>> for Scope {
    fn from(unit: Unit<I>) -> Self {
        match unit {
            Unit::Function(_) => Self::Function,
            Unit::Loop(_) => Self::Loop,
            Unit::Scc(_) => Self::Scc,
            Unit::Module => Self::Module,
            Unit::Other => Self::Other,
        }
    }
}
