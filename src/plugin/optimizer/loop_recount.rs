//! Decides when a loop pass is followed by live counts, and not by a walk of its whole function, which
//! over many loops would be quadratic. A full recount at the end of the loop pipeline books anything
//! that they missed.

use crate::plugin::collectors::FunctionId;
use crate::plugin::llvm::{Counts, Ir};

/// Watching an instruction costs about as much as counting it this often.
const RECOUNTS_BEFORE_WATCHING: u32 = 16;
const LEAST_INSTRUCTIONS: u32 = 1000;

/// Lasts for one loop pipeline on one function.
#[derive(Default)]
pub struct LoopRecount {
    recounts: u32,
    watched: Option<FunctionId>,
}

impl LoopRecount {
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.recounts > 0
    }

    #[inline]
    pub fn begin_run<I: Ir>(&mut self, ir: I, on: I::Loop) {
        if self.watched.is_some() {
            ir.expect_changes_around(on);
        }
    }

    /// The function's counts after a loop pass, or `None` if a full recount is still cheaper.
    pub fn count(&mut self, ir: impl Ir, id: FunctionId, size: u32) -> Option<Counts> {
        self.recounts += u32::from(size >= LEAST_INSTRUCTIONS);
        if self.watched.is_none() && self.recounts > RECOUNTS_BEFORE_WATCHING {
            ir.keep_live_counts(ir.watched(id));
            self.watched = Some(id);
        }
        self.watched.filter(|&watched| watched == id).and_then(|_| ir.live_counts())
    }

    /// Returns the function that was watched, which is now to be recounted.
    pub fn end(&mut self, ir: impl Ir) -> Option<FunctionId> {
        std::mem::take(self).watched.inspect(|_| ir.keep_live_counts(None))
    }
}
