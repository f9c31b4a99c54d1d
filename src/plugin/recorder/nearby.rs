//! Counts what a loop pass changed without walking its whole function, which over many loops
//! would be quadratic.
//!
//! Every instruction is watched, so a deletion is heard wherever it happens. New instructions are
//! looked for in and around the loop, and from there along operands, uses and edges. A full
//! recount at the end of the loop pipeline books anything that was missed.

use rustc_hash::FxHashSet;

use super::counts::Counts;
use super::functions::FunctionId;
use super::host::{Handle, Ir, Link};

/// Watching an instruction costs about as much as counting it this often.
const RECOUNTS_BEFORE_WATCHING: u32 = 16;
const LEAST_INSTRUCTIONS: u32 = 1000;

/// What a value adds to the counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Tally {
    Block,
    Opcode(u32),
    DebugIntrinsic,
}

struct Watched {
    function: FunctionId,
    counts: Counts,
    /// By token. A deleted value's address is forgotten, as a new one may get it.
    values: Vec<(Handle, Tally)>,
    known: FxHashSet<Handle>,
    /// The blocks in and around the loop, as the run began.
    region: Vec<Handle>,
}

/// Lasts for one loop pipeline on one function.
#[derive(Default)]
pub struct Nearby {
    recounts: u32,
    watched: Option<Box<Watched>>,
}

impl Nearby {
    #[inline]
    pub fn is_in_use(&self) -> bool {
        self.recounts > 0
    }

    #[inline]
    pub fn begin_run(&mut self, on: Handle, ir: &impl Ir) {
        if let Some(watched) = &mut self.watched {
            watched.region = ir.blocks_around(on);
        }
    }

    /// The function's counts after a loop pass, or `None` if a full recount is still cheaper.
    pub fn count(&mut self, id: FunctionId, function: Handle, size: u32, ir: &mut impl Ir) -> Option<Counts> {
        self.recounts += u32::from(size >= LEAST_INSTRUCTIONS);
        if self.watched.is_none() && self.recounts > RECOUNTS_BEFORE_WATCHING {
            let mut watched = Watched {
                function: id,
                counts: Counts::ZERO,
                values: Vec::new(),
                known: FxHashSet::default(),
                region: Vec::new(),
            };
            for block in ir.blocks_of(function) {
                watched.notice(block, Tally::Block, ir);
                ir.instructions_of(block)
                    .into_iter()
                    .for_each(|(instruction, tally)| _ = watched.notice(instruction, tally, ir));
            }
            self.watched = Some(Box::new(watched));
        }
        let watched = self.watched.as_mut().filter(|watched| watched.function == id)?;
        watched.search(ir);
        Some(watched.counts.clone())
    }

    pub fn deleted(&mut self, token: u32) {
        if let Some(watched) = &mut self.watched {
            let (value, tally) = watched.values[token as usize];
            watched.known.remove(&value);
            *watched.counter(tally) -= 1;
        }
    }

    /// Returns the function that was watched, which is now to be recounted.
    pub fn end(&mut self, ir: &mut impl Ir) -> Option<FunctionId> {
        let watched = std::mem::take(self).watched?;
        ir.forget_values();
        Some(watched.function)
    }
}

impl Watched {
    fn counter(&mut self, tally: Tally) -> &mut u32 {
        match tally {
            Tally::Block => &mut self.counts.blocks,
            Tally::Opcode(opcode) => &mut self.counts.opcodes[opcode as usize],
            Tally::DebugIntrinsic => &mut self.counts.debug_intrinsics,
        }
    }

    /// Says whether the value is new.
    fn notice(&mut self, value: Handle, tally: Tally, ir: &mut impl Ir) -> bool {
        let is_new = self.known.insert(value);
        if is_new {
            ir.watch_value(self.values.len() as u32, value);
            self.values.push((value, tally));
            *self.counter(tally) += 1;
        }
        is_new
    }

    fn search(&mut self, ir: &mut impl Ir) {
        let mut pending = std::mem::take(&mut self.region);
        pending.retain(|block| self.known.contains(block));
        let mut searched = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if !searched.insert(block) {
                continue;
            }
            let is_new_block = self.notice(block, Tally::Block, ir);
            // A new block's neighbours have new terminators and phis.
            let mut follow = |known: &FxHashSet<Handle>, is_from_new: bool, Link { value, block }| {
                if !known.contains(&value) || is_from_new && value == block {
                    pending.push(block);
                }
            };
            ir.each_user(block, |link| follow(&self.known, false, link));
            for (instruction, tally) in ir.instructions_of(block) {
                let is_new = self.notice(instruction, tally, ir);
                ir.each_operand(instruction, |link| follow(&self.known, is_new || is_new_block, link));
                ir.each_user(instruction, |link| follow(&self.known, false, link));
            }
        }
    }
}
