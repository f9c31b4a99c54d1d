//! Decides what to count again after a run.

use super::frame::{Frame, Scope};
use super::ledger::Charge;
use super::passes::Kind;
use super::recorder::Recorder;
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

    /// Books what a run that has just ended did to the IR.
    #[inline]
    pub(super) fn account_changes<I: Ir>(
        &mut self,
        ir: I,
        frame: &Frame,
        scc: impl FnOnce() -> Option<I::Scc>,
        reports_change: bool,
    ) {
        let changes_found = self.ledger.changes_found;
        if self.follows_changes {
            let expects_change = reports_change && !self.ledger.passes.row(frame.pass).keeps_instructions;
            self.recount_after(ir, frame, scc, expects_change);
        } else if self.frames.is_empty() && reports_change {
            // This may be the last run, and the host may free the module before `finish`.
            let charge = self.charge_to(None);
            match frame.function {
                Some(id) => self.ledger.recount(ir, id, charge),
                None => self.recount_module(ir, charge),
            }
            self.ledger.recount_stale(ir, charge);
        }
        if frame.kind == Kind::Pass {
            if frame.scope == Scope::Scc {
                self.members.truncate(frame.first_member as usize);
            }
            let found_change = self.ledger.changes_found != changes_found;
            let row = self.ledger.passes.row(frame.pass);
            row.changed += u64::from(reports_change || found_change);
            if found_change && !reports_change {
                row.caught_understating();
            }
        }
    }

    #[inline]
    fn recount_after<I: Ir>(
        &mut self,
        ir: I,
        frame: &Frame,
        scc: impl FnOnce() -> Option<I::Scc>,
        expects_change: bool,
    ) {
        let charge = self.charge_to(Some(frame));
        if self.ledger.loop_recount.is_in_use() && frame.scope != Scope::Loop {
            self.ledger.end_loop_pipeline(ir, charge);
        }
        if frame.kind == Kind::Pass {
            let row = self.ledger.passes.row(frame.pass);
            match (frame.scope, frame.function) {
                (Scope::Function, Some(id)) if expects_change || row.verify_unchanged(frame.size_before) => {
                    self.ledger.recount(ir, id, charge);
                }
                (Scope::Loop, Some(id)) if expects_change || row.verify_unchanged(frame.size_before) => {
                    self.ledger.recount_after_loop_pass(ir, id, charge);
                }
                (Scope::Scc, only) if row.stays_near_scc => {
                    let may_have_changed =
                        expects_change || only.is_some() && row.verify_unchanged(frame.size_before);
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
            self.ledger.recount_stale(ir, charge);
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
        for &id in &self.members[frame.first_member as usize..] {
            if let Some(member) = ir.watched(id) {
                self.ledger.recount_around(ir, member, charge);
            }
        }
        if self.ledger.passes.row(frame.pass).splits {
            self.ledger.count_new_functions(ir, charge);
        }
    }
}
