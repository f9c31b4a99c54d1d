//! The books: each function's present counts, and the pass that made each change to them.
//!
//! Every recount books the whole difference from the last one, so the books balance whatever is
//! recounted when. Choosing well only decides who is charged, and what it costs.

use super::counts::{Counts, OPCODE_SLOTS};
use super::depth::Depth;
use super::functions::{FunctionId, Functions};
use super::history::Run;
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
    pub nearby: Nearby,
    pub depth: Option<Box<Depth>>,
    /// The module's instructions.
    pub size: u32,
    /// Counts the recounts that found a difference.
    pub changes_found: u64,
    /// Functions that have lost their entry block, or are gone, since they were last counted.
    stale: Vec<FunctionId>,
    keeps_history: bool,
}

impl<I: Ir> Ledger<I> {
    pub fn open(mut ir: I, collect: Collect) -> Self {
        let mut functions = Functions::default();
        let definitions = ir.functions_of(Unit::Module);
        functions.rows.reserve_exact(definitions.len());
        let mut size = 0;
        for handle in definitions {
            let id = functions.adopt(handle, &mut ir);
            let row = functions.row(id);
            row.counts = ir.count(handle);
            row.initial = Some(Box::new(row.counts.clone()));
            row.size = row.counts.instructions();
            row.initial_size = row.size;
            size += row.size;
        }
        let mut depth = Depth::of(collect);
        depth.iter_mut().for_each(|depth| depth.survey(At::Before, &functions, &ir));
        Self {
            ir,
            depth,
            nearby: Nearby::default(),
            passes: Passes::new(),
            functions,
            size,
            changes_found: 0,
            stale: Vec::new(),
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
        match self.functions.row(id).handle {
            Some(handle) => self.book(id, &self.ir.count(handle), charge),
            None => self.book(id, &Counts::ZERO, charge),
        }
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
        let row = self.functions.row(id);
        // A declaration has got a body.
        if row.counts.blocks == 0 {
            self.ir.watch(id, row.handle);
        }
        if let Some(depth) = &mut self.depth {
            depth.follow(id, row.handle, charge.pass, &self.ir);
        }
        if row.counts != *counts {
            self.book_difference(id, counts, charge);
        }
    }

    fn book_difference(&mut self, id: FunctionId, counts: &Counts, charge: Charge) {
        let row = self.functions.row(id);
        let deltas = self.passes.row(charge.pass).opcodes.get_or_insert_with(|| Box::new([0; OPCODE_SLOTS]));
        let before = row.size;
        let mut differs = false;
        row.counts.each_change(counts, |opcode, delta| {
            differs = true;
            row.size = row.size.wrapping_add_signed(delta);
            deltas[opcode] += i64::from(delta);
            if self.keeps_history {
                row.history.add_change(charge.pass, opcode, delta);
            }
        });
        (row.counts.blocks, row.counts.debug_intrinsics) = (counts.blocks, counts.debug_intrinsics);
        if !differs {
            return;
        }
        row.counts.opcodes = counts.opcodes;
        self.changes_found += 1;
        self.size = self.size - before + row.size;
        if self.keeps_history && charge.own_function != Some(id) {
            let any_growth_matters = charge.pass != MANAGER;
            let run = Run { order: charge.order, ticks: 0, before, after: row.size, any_growth_matters };
            row.history.add_run(self.passes.column(charge.pass), &run);
        }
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
        let mut next = self.ir.first();
        while let Some(handle) = next {
            self.recount_handle(handle, charge);
            next = self.ir.next(handle);
        }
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
