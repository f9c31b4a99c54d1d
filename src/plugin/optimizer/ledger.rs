//! The books: each function's present counts, and the pass that made each change to them.
//!
//! Every recount books the whole difference from the last one, so the books balance whatever is
//! recounted when. Choosing well only decides who is charged, and what it costs.

use rustc_hash::FxHashMap;

use super::frame::{Frame, Scope};
use super::functions::Functions;
use super::history::{Changes, PassRun, Summary};
use super::loop_recount::LoopRecount;
use super::passes::{Kind, MANAGER, Passes, UNATTRIBUTED};
use crate::plugin::collectors::{Event, FunctionId, PassId};
use crate::plugin::llvm::{Address, Counts, Deletion, Ir, OPCODE_SLOTS, Unit, each_difference};

/// The run that recounts are charged to.
#[derive(Clone, Copy)]
pub struct Charge {
    pub pass: PassId,
    pub order: u32,
    /// The function whose run the recorder notes itself, with its time.
    pub own_function: Option<FunctionId>,
}

pub struct Ledger {
    pub passes: Passes,
    pub functions: Functions,
    pub changes: Changes,
    pub loop_recount: LoopRecount,
    /// The few hotspots that waited for a processor, and how long.
    pub hotspot_waits: FxHashMap<(PassId, FunctionId), u64>,
    /// What the collectors have yet to hear, if there are any.
    pub events: Option<Vec<Event>>,
    /// The module's instructions.
    pub size: u32,
    /// Counts the recounts that found a difference.
    pub changes_found: u64,
    /// Functions that have lost their entry block, or are gone, since they were last counted.
    stale: Vec<FunctionId>,
    /// The module's last function, when we last looked.
    last: Option<Address>,
    pub keeps_history: bool,
    is_recounting_module: bool,
}

impl Ledger {
    pub fn open(ir: impl Ir, keeps_history: bool, distrusts_all: bool) -> Self {
        let definitions = ir.functions_of(Unit::Module);
        let mut functions = Functions::expecting(definitions.len());
        let mut size = 0;
        for function in definitions {
            let id = functions.adopt(ir, function);
            let (row, counts) = (&mut functions.rows[id as usize], &mut functions.counts[id as usize]);
            ir.count(function, size, counts);
            functions.initial.push(counts.clone());
            row.size = counts.instructions();
            row.initial_size = row.size;
            size += row.size;
        }
        Self {
            hotspot_waits: FxHashMap::default(),
            events: None,
            changes: Changes::default(),
            loop_recount: LoopRecount::default(),
            passes: Passes::new(distrusts_all),
            functions,
            size,
            changes_found: 0,
            stale: Vec::new(),
            last: ir.last().map(|function| ir.address(function)),
            is_recounting_module: false,
            keeps_history,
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
    pub fn recount_stale(&mut self, ir: impl Ir, charge: Charge) {
        while let Some(id) = self.stale.pop() {
            ir.watch(id, ir.watched(id));
            self.recount(ir, id, charge);
        }
    }

    pub fn recount(&mut self, ir: impl Ir, id: FunctionId, charge: Charge) {
        let mut counts = Counts::ZERO;
        if let Some(function) = ir.watched(id) {
            let sweep = if self.is_recounting_module { self.size } else { self.functions.row(id).size };
            ir.count(function, sweep, &mut counts);
        }
        self.book(ir, id, &counts, charge);
    }

    pub fn recount_after_loop_pass(&mut self, ir: impl Ir, id: FunctionId, charge: Charge) {
        match self.loop_recount.count(ir, id, self.functions.rows[id as usize].size) {
            Some(counts) => self.book(ir, id, &counts, charge),
            None => self.recount(ir, id, charge),
        }
    }

    #[cold]
    pub fn end_loop_pipeline(&mut self, ir: impl Ir, charge: Charge) {
        if let Some(id) = self.loop_recount.end(ir) {
            self.recount(ir, id, charge);
        }
    }

    #[inline]
    fn book(&mut self, ir: impl Ir, id: FunctionId, counts: &Counts, charge: Charge) {
        self.functions.row(id).counted_at = charge.order;
        let old = &mut self.functions.counts[id as usize];
        // A declaration has got a body.
        if old.blocks == 0 {
            ir.watch(id, ir.watched(id));
        }
        if let Some(events) = &mut self.events {
            events.push(Event::Recounted { function: id, pass: charge.pass });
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
        row.changer = Some(charge.pass).filter(|&pass| pass > UNATTRIBUTED);
        if let Some(events) = self.events.as_mut().filter(|_| charge.pass != UNATTRIBUTED) {
            each_difference(&old.opcodes, &counts.opcodes, |opcode| {
                let delta = counts.opcodes[opcode].wrapping_sub(old.opcodes[opcode]) as i32;
                events.push(Event::Changed { opcode, delta });
            });
        }
        each_difference(&old.opcodes, &counts.opcodes, |opcode| {
            let delta = counts.opcodes[opcode].wrapping_sub(old.opcodes[opcode]) as i32;
            row.size = row.size.wrapping_add_signed(delta);
            deltas[opcode] += i64::from(delta);
            cell.iter_mut().for_each(|cell| self.changes.add(cell, opcode, delta));
        });
        if let Some(cell) = cell.filter(|_| charge.own_function != Some(id)) {
            let any_growth_matters = charge.pass > UNATTRIBUTED;
            cell.add(&PassRun { order: charge.order, ticks: 0, before, after: row.size, any_growth_matters });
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
            pass.cell(id, room).add(&PassRun {
                order,
                ticks,
                before,
                after: function.size,
                any_growth_matters,
            });
        }
    }

    /// Charges the run that is open, as its processor time will be.
    pub fn add_wait(&mut self, frame: Option<&Frame>, wait: u64) {
        self.events.iter_mut().for_each(|events| events.push(Event::Waited { ticks: wait }));
        let Some(frame) = frame.filter(|frame| frame.kind != Kind::Manager) else {
            return self.passes.row(MANAGER).wait += wait;
        };
        self.passes.row(frame.pass).wait += wait;
        if let Some(id) = frame.function.filter(|_| wait > 0) {
            self.functions.row(id).wait += wait;
            *self.hotspot_waits.entry((frame.pass, id)).or_default() += wait;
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
    }

    /// Recounts a function that may be new or renamed. `None` for a declaration that we don't follow.
    pub fn recount_function<I: Ir>(
        &mut self,
        ir: I,
        function: I::Function,
        charge: Charge,
    ) -> Option<FunctionId> {
        let id = match self.functions.find(ir.address(function)) {
            Some(id) => {
                self.functions.notice_renaming(ir, id);
                id
            }
            None if ir.has_body(function) => self.functions.adopt(ir, function),
            None => return None,
        };
        match self.functions.row(id).address {
            Some(_) => self.recount(ir, id, charge),
            None => self.stale.push(id),
        }
        Some(id)
    }

    pub fn recount_module(&mut self, ir: impl Ir, charge: Charge) {
        self.is_recounting_module = true;
        let mut next = ir.first();
        while let Some(function) = next {
            self.recount_function(ir, function, charge);
            next = ir.next(function);
        }
        self.is_recounting_module = false;
    }

    /// Counts the functions that were added at the module's end, where clones and outlined code go.
    #[inline]
    pub fn count_appended<I: Ir>(&mut self, ir: I, charge: Charge) {
        let mut next = ir.last();
        let known = std::mem::replace(&mut self.last, next.map(|function| ir.address(function)));
        while let Some(function) = next.filter(|&function| Some(ir.address(function)) != known) {
            if self.functions.id_of(ir.address(function)).is_some() {
                return;
            }
            self.recount_function(ir, function, charge);
            next = ir.previous(function);
        }
    }

    pub fn count_new_functions(&mut self, ir: impl Ir, charge: Charge) {
        for function in ir.functions_of(Unit::Module) {
            if self.functions.id_of(ir.address(function)).is_none() {
                self.recount_function(ir, function, charge);
            }
        }
    }

    /// Recounts a member of an SCC and, if it replaces another, its callers.
    pub fn recount_around<I: Ir>(&mut self, ir: I, member: I::Function, charge: Charge) {
        let is_new = self.functions.find(ir.address(member)).is_none();
        self.recount_function(ir, member, charge);
        if is_new {
            for user in ir.users(member) {
                self.recount_function(ir, user, charge);
            }
        }
    }
}
