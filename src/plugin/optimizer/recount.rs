//! Decides what to count again after a run.

use super::frame::{Frame, Scope};
use super::ledger::Charge;
use super::passes::Kind;
use super::recorder::Recorder;
use crate::plugin::collectors::FunctionId;
use crate::plugin::llvm::{Ir, Unit};
use crate::plugin::sys::clock::Clock;

impl<C: Clock> Recorder<C> {
    /// Books what happened since the last run ended, so that the next one isn't charged with it.
    #[cold]
    pub(super) fn charge_parent<I: Ir>(&mut self, ir: I, next_unit: Unit<I>, inside_a_pass: bool) {
        let charge = self.charge_to(self.frames.last());
        match next_unit {
            Unit::Function(function) if inside_a_pass => {
                _ = self.ledger.recount_function(ir, function, charge)
            }
            Unit::Module | Unit::Scc(_) if inside_a_pass => self.recount_module(ir, charge),
            _ => {}
        }
        self.ledger.recount_stale(ir, charge);
    }

    /// Books what earlier passes left unreported, so that all that follows is the next one's doing.
    #[cold]
    pub(super) fn count_before_run<I: Ir>(
        &mut self,
        ir: I,
        unit: Unit<I>,
        first_member: u32,
        function: Option<FunctionId>,
    ) {
        let charge = self.charge_to_nobody();
        self.ledger.count_appended(ir, charge);
        match (unit, function) {
            (Unit::Module, _) if self.recounted_at != self.pass_runs => self.recount_module(ir, charge),
            (Unit::Scc(_), _) => self.recount_members(ir, first_member, charge),
            (_, Some(id)) if self.ledger.functions.row(id).counted_at == self.pass_runs => {}
            (Unit::Loop(_), Some(id)) => self.ledger.recount_after_loop_pass(ir, id, charge),
            (_, Some(id)) => self.ledger.recount(ir, id, charge),
            _ => {}
        }
    }

    /// Books what a run that has just ended did to the IR. Says whether it is a pass that changed something.
    #[inline]
    pub(super) fn account_changes<I: Ir>(
        &mut self,
        ir: I,
        frame: &Frame,
        scc: impl FnOnce() -> Option<I::Scc>,
        reports_change: bool,
    ) -> bool {
        let changes_found = self.ledger.changes_found;
        let mut is_its_doing = true;
        if self.follows_changes {
            let row = self.ledger.passes.row(frame.pass);
            let expects_change = reports_change && !row.keeps_instructions;
            is_its_doing = reports_change || row.is_distrusted() || self.was_counted_before(frame);
            self.recount_after(ir, frame, scc, expects_change, is_its_doing);
        } else if self.frames.is_empty() && reports_change {
            // This may be the last run, and the host may free the module before `finish`.
            let charge = self.charge_to(None);
            match frame.function {
                Some(id) => self.ledger.recount(ir, id, charge),
                None => self.recount_module(ir, charge),
            }
            self.ledger.recount_stale(ir, charge);
        }
        if frame.kind != Kind::Pass {
            return false;
        }
        if frame.scope == Scope::Scc {
            self.members.truncate(frame.first_member as usize);
        }
        let found_change = self.ledger.changes_found != changes_found;
        let (row, has_changed) =
            (self.ledger.passes.row(frame.pass), reports_change || found_change && is_its_doing);
        row.changed += u64::from(has_changed);
        if found_change && !reports_change {
            row.unreported += u64::from(is_its_doing);
            self.ledger.passes.distrust(frame.pass);
        }
        has_changed
    }

    /// Whether no other pass has run since the last count of what this one ran on.
    fn was_counted_before(&self, frame: &Frame) -> bool {
        let of_function = frame.function.map_or(0, |id| self.ledger.functions.rows[id as usize].counted_at);
        of_function.max(self.recounted_at) + 1 >= frame.order
    }

    #[inline]
    fn recount_after<I: Ir>(
        &mut self,
        ir: I,
        frame: &Frame,
        scc: impl FnOnce() -> Option<I::Scc>,
        expects_change: bool,
        is_its_doing: bool,
    ) {
        let own = self.charge_to(Some(frame));
        let charge = if is_its_doing && frame.kind == Kind::Pass { own } else { self.charge_to_nobody() };
        if self.ledger.loop_recount.is_in_use() && frame.scope != Scope::Loop {
            self.ledger.end_loop_pipeline(ir, charge);
        }
        if frame.kind == Kind::Pass {
            // That its own function was counted just before says nothing of the rest of the module.
            let nobody = self.charge_to_nobody();
            let row = self.ledger.passes.row(frame.pass);
            let of_new_functions = if expects_change || row.is_distrusted() { charge } else { nobody };
            match (frame.scope, frame.function) {
                (Scope::Function, Some(id)) if expects_change || row.verify_unchanged(frame.size_before) => {
                    self.ledger.recount(ir, id, charge);
                    self.ledger.count_appended(ir, of_new_functions);
                }
                (Scope::Loop, Some(id)) if expects_change || row.verify_unchanged(frame.size_before) => {
                    self.ledger.recount_after_loop_pass(ir, id, charge);
                    self.ledger.count_appended(ir, of_new_functions);
                }
                (Scope::Scc, only) if row.stays_near_scc || row.is_distrusted() && !expects_change => {
                    let may_have_changed = expects_change
                        || (only.is_some() || row.is_distrusted()) && row.verify_unchanged(frame.size_before);
                    if may_have_changed {
                        self.recount_scc(ir, frame, scc(), charge);
                    }
                }
                (Scope::Module | Scope::Scc, _)
                    if expects_change || row.verify_unchanged(self.ledger.size) =>
                {
                    self.recount_module(ir, charge);
                }
                _ => {}
            }
        } else if frame.scope == Scope::Module && self.recounted_at != self.pass_runs {
            // What the passes inside left unreported must not fall on the next module pass.
            self.recount_module(ir, charge);
        }
        if self.ledger.has_stale() {
            self.ledger.recount_stale(ir, own);
        }
    }

    fn recount_module(&mut self, ir: impl Ir, charge: Charge) {
        self.ledger.recount_module(ir, charge);
        self.recounted_at = self.pass_runs;
    }

    #[inline(never)]
    fn recount_scc<I: Ir>(&mut self, ir: I, frame: &Frame, scc: Option<I::Scc>, charge: Charge) {
        // New members go first: one may be the successor of an old member that is now empty.
        let mut index = 0;
        while let Some(member) = scc.and_then(|scc| ir.member(scc, index)) {
            if self.ledger.functions.find(ir.address(member)).is_none() {
                self.ledger.recount_around(ir, member, charge);
            }
            index += 1;
        }
        self.recount_members(ir, frame.first_member, charge);
        if self.ledger.passes.row(frame.pass).splits {
            self.ledger.count_new_functions(ir, charge);
        }
    }

    fn recount_members(&mut self, ir: impl Ir, first_member: u32, charge: Charge) {
        for &id in &self.members[first_member as usize..] {
            if let Some(member) = ir.watched(id) {
                self.ledger.recount_around(ir, member, charge);
            }
        }
    }
}
