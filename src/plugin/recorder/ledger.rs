//! The books: each function's present counts, and the pass that made each change to them.
//!
//! Every recount books the whole difference from the last one, so the books balance whatever is
//! recounted when. Choosing well only decides who is charged, and what it costs.

use super::counts::{Counts, OPCODE_SLOTS, each_difference};
use super::depth::Depth;
use super::frame::{Frame, Scope};
use super::functions::{FunctionId, Functions};
use super::history::{Changes, Run, Summary};
use super::host::{Deletion, Handle, Ir, Unit};
use super::nearby::Nearby;
use super::passes::{MANAGER, PassId, Passes};
use crate::format::{At, Collect, Statistic};

/// The run that recounts are charged to.
#[derive(Clone, Copy)]
pub struct Charge {
    pub pass: PassId,
    pub order: u32,
    /// The function whose run the recorder notes itself, with its time.
    pub own_function: Option<FunctionId>,
}

pub struct Ledger<I> {
    pub ir: I,
    pub passes: Passes,
    pub functions: Functions,
    pub changes: Changes,
    pub nearby: Nearby,
    pub depth: Option<Box<Depth>>,
    /// The module's instructions.
    pub size: u32,
    /// Counts the recounts that found a difference.
    pub changes_found: u64,
    /// Functions that have lost their entry block, or are gone, since they were last counted.
    stale: Vec<FunctionId>,
    pub keeps_history: bool,
    is_recounting_module: bool,
}

impl<I: Ir> Ledger<I> {
    pub fn open(mut ir: I, collect: Collect) -> Self {
        let definitions = ir.functions_of(Unit::Module);
        let mut functions = Functions::expecting(definitions.len());
        let mut size = 0;
        for handle in definitions {
            let id = functions.adopt(handle, &mut ir);
            let (row, counts) = (&mut functions.rows[id as usize], &mut functions.counts[id as usize]);
            ir.count(handle, size, counts);
            functions.initial.push(counts.clone());
            row.size = counts.instructions();
            row.initial_size = row.size;
            size += row.size;
        }
        let mut depth = Depth::of(collect);
        depth.iter_mut().for_each(|depth| depth.survey(At::Before, &functions, &ir));
        Self {
            ir,
            depth,
            changes: Changes::default(),
            nearby: Nearby::default(),
            passes: Passes::new(),
            functions,
            size,
            changes_found: 0,
            stale: Vec::new(),
            is_recounting_module: false,
            keeps_history: collect.has(Statistic::Functions),
        }
    }

    pub fn deleted(&mut self, id: FunctionId, what: Deletion) {
        if what == Deletion::Function {
            self.functions.forget(id);
        }
        self.stale.push(id);
    }

    #[inline]
    pub fn has_stale(&self) -> bool {
        !self.stale.is_empty()
    }

    /// Comes after other recounts, which may find that a deleted function has a successor.
    pub fn recount_stale(&mut self, charge: Charge) {
        while let Some(id) = self.stale.pop() {
            self.ir.watch(id, self.functions.row(id).handle);
            self.recount(id, charge);
        }
    }

    pub fn recount(&mut self, id: FunctionId, charge: Charge) {
        let mut counts = Counts::ZERO;
        let row = self.functions.row(id);
        if let Some(handle) = row.handle {
            self.ir.count(handle, if self.is_recounting_module { self.size } else { row.size }, &mut counts);
        }
        self.book(id, &counts, charge);
    }

    pub fn recount_after_loop_pass(&mut self, id: FunctionId, charge: Charge) {
        let row = self.functions.row(id);
        match row.handle.and_then(|handle| self.nearby.count(id, handle, row.size, &mut self.ir)) {
            Some(counts) => self.book(id, &counts, charge),
            None => self.recount(id, charge),
        }
    }

    #[cold]
    pub fn end_loop_pipeline(&mut self, charge: Charge) {
        if let Some(id) = self.nearby.end(&mut self.ir) {
            self.recount(id, charge);
        }
    }

    #[inline]
    fn book(&mut self, id: FunctionId, counts: &Counts, charge: Charge) {
        let (row, old) = (&self.functions.rows[id as usize], &mut self.functions.counts[id as usize]);
        // A declaration has got a body.
        if old.blocks == 0 {
            self.ir.watch(id, row.handle);
        }
        if let Some(depth) = &mut self.depth {
            depth.follow(id, row.handle, charge.pass, &self.ir);
        }
        (old.blocks, old.debug_intrinsics) = (counts.blocks, counts.debug_intrinsics);
        if old.opcodes != counts.opcodes {
            self.book_difference(id, counts, charge);
        }
    }

    #[inline(never)]
    fn book_difference(&mut self, id: FunctionId, counts: &Counts, charge: Charge) {
        let room = self.functions.room();
        let (row, old) = (&mut self.functions.rows[id as usize], &mut self.functions.counts[id as usize]);
        let pass = self.passes.row(charge.pass);
        let mut deltas = pass.opcodes.take().unwrap_or_else(|| Box::new([0; OPCODE_SLOTS]));
        let mut cell = self.keeps_history.then(|| pass.cell(id, room));
        let before = row.size;
        each_difference(&old.opcodes, &counts.opcodes, |opcode| {
            let delta = counts.opcodes[opcode].wrapping_sub(old.opcodes[opcode]) as i32;
            row.size = row.size.wrapping_add_signed(delta);
            deltas[opcode] += i64::from(delta);
            cell.iter_mut().for_each(|cell| self.changes.add(cell, opcode, delta));
        });
        if let Some(cell) = cell.filter(|_| charge.own_function != Some(id)) {
            let any_growth_matters = charge.pass != MANAGER;
            cell.add(&Run { order: charge.order, ticks: 0, before, after: row.size, any_growth_matters });
        }
        (old.opcodes, pass.opcodes) = (counts.opcodes, Some(deltas));
        self.changes_found += 1;
        self.size = self.size - before + row.size;
    }

    /// Adds a run that took `ticks` to the pass and, if it had just one, to its function.
    #[inline]
    pub fn add_run(&mut self, frame: &Frame, ticks: u64) {
        let (pass, room) = (self.passes.row(frame.pass), self.functions.room());
        pass.add_run(ticks);
        let Some(id) = frame.function else { return };
        let function = self.functions.row(id);
        function.ticks += ticks;
        if self.keeps_history {
            let (order, before, any_growth_matters) =
                (frame.order, frame.size_before, frame.scope == Scope::Scc);
            pass.cell(id, room).add(&Run { order, ticks, before, after: function.size, any_growth_matters });
        }
    }

    /// Allocates nothing.
    pub fn summary(&self, id: FunctionId) -> Summary {
        let mut summary = self.functions.rows[id as usize].summary;
        for (row, pass) in self.passes.rows.iter().zip(0..) {
            row.cells.get(id as usize).into_iter().for_each(|cell| summary.add(pass, cell, &self.changes));
        }
        summary
    }

    /// Frees what only the log needed.
    pub fn release(&mut self) {
        let changes = std::mem::take(&mut self.changes);
        for (row, pass) in self.passes.rows.iter_mut().zip(0..) {
            for (function, cell) in self.functions.rows.iter_mut().zip(&std::mem::take(&mut row.cells)) {
                function.summary.add(pass, cell, &changes);
            }
        }
        self.functions.release();
        self.depth = None;
    }

    /// Recounts a function that may be new or renamed. `None` for a declaration that we don't follow.
    pub fn recount_handle(&mut self, handle: Handle, charge: Charge) -> Option<FunctionId> {
        let id = match self.functions.find(handle) {
            Some(id) => {
                self.functions.notice_renaming(id, &mut self.ir);
                id
            }
            None if self.ir.has_body(handle) => self.functions.adopt(handle, &mut self.ir),
            None => return None,
        };
        match self.functions.row(id).handle {
            Some(_) => self.recount(id, charge),
            None => self.stale.push(id),
        }
        Some(id)
    }

    pub fn recount_module(&mut self, charge: Charge) {
        self.is_recounting_module = true;
        let mut next = self.ir.first();
        while let Some(handle) = next {
            self.recount_handle(handle, charge);
            next = self.ir.next(handle);
        }
        self.is_recounting_module = false;
    }

    pub fn count_new_functions(&mut self, charge: Charge) {
        for handle in self.ir.functions_of(Unit::Module) {
            if self.functions.id_of(handle).is_none() {
                self.recount_handle(handle, charge);
            }
        }
    }

    /// Recounts a member of an SCC and, if it replaces another, its callers.
    pub fn recount_around(&mut self, member: Handle, charge: Charge) {
        let is_new = self.functions.find(member).is_none();
        self.recount_handle(member, charge);
        if is_new {
            for user in self.ir.users(member) {
                self.recount_handle(user, charge);
            }
        }
    }
}
