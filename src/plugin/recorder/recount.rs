//! Decides what to count again after a run.

use super::frame::{Frame, Scope};
use super::ledger::Charge;
use super::passes::Kind;
use super::{Handle, Ir, Recorder, Ticker, Unit};

impl<I: Ir, T: Ticker> Recorder<I, T> {
    /// Books what happened since the last run ended, so that the next one isn't charged with it.
    #[cold]
    pub(super) fn charge_parent(&mut self, next_unit: Unit, inside_a_pass: bool) {
        let charge = self.charge_to(self.frames.last());
        match next_unit {
            Unit::Function(handle) if inside_a_pass => drop(self.ledger.recount_handle(handle, charge)),
            Unit::Module | Unit::Scc(_) if inside_a_pass => self.recount_module(charge),
            _ => {}
        }
        self.ledger.recount_stale(charge);
    }

    /// Books what a run that has just ended did to the IR.
    #[inline]
    pub(super) fn settle(
        &mut self,
        frame: &Frame,
        scc: impl FnOnce() -> Option<Handle>,
        reports_change: bool,
    ) {
        let changes_found = self.ledger.changes_found;
        if self.follows_changes {
            let expects_change = reports_change && !self.ledger.passes.row(frame.pass).keeps_instructions;
            self.recount_after(frame, scc, expects_change);
        } else if self.frames.is_empty() && !self.ledger.functions.any_alive() {
            // `finish` needs a living function, to know that the module still exists.
            self.recount_module(self.charge_to(None));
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
    fn recount_after(&mut self, frame: &Frame, scc: impl FnOnce() -> Option<Handle>, expects_change: bool) {
        let charge = self.charge_to(Some(frame));
        if self.ledger.nearby.is_in_use() && frame.scope != Scope::Loop {
            self.ledger.end_loop_pipeline(charge);
        }
        if frame.kind == Kind::Pass {
            let row = self.ledger.passes.row(frame.pass);
            match (frame.scope, frame.function) {
                (Scope::Function, Some(id)) if expects_change || row.doubt(frame.size_before) => {
                    self.ledger.recount(id, charge);
                }
                (Scope::Loop, Some(id)) if expects_change || row.doubt(frame.size_before) => {
                    self.ledger.recount_after_loop_pass(id, charge);
                }
                (Scope::Scc, only) if row.stays_near_scc => {
                    let may_have_changed = expects_change || only.is_some() && row.doubt(frame.size_before);
                    if may_have_changed {
                        self.recount_scc(frame, scc(), charge);
                    }
                }
                (Scope::Module | Scope::Scc, _) if expects_change || row.doubt(self.ledger.size) => {
                    self.recount_module(charge);
                }
                _ => {}
            }
        } else if frame.scope == Scope::Module && self.recounted_at != self.pass_runs {
            // What the passes inside left unreported must not fall on the next module pass.
            self.recount_module(charge);
        }
        if self.ledger.has_stale() {
            self.ledger.recount_stale(charge);
        }
    }

    pub(super) fn recount_module(&mut self, charge: Charge) {
        self.ledger.recount_module(charge);
        self.recounted_at = self.pass_runs;
    }

    #[inline(never)]
    fn recount_scc(&mut self, frame: &Frame, scc: Option<Handle>, charge: Charge) {
        // New members go first: one may be the successor of an old member that is now empty.
        let mut index = 0;
        while let Some(member) = scc.and_then(|scc| self.ledger.ir.member(scc, index)) {
            if self.ledger.functions.find(member).is_none() {
                self.ledger.recount_around(member, charge);
            }
            index += 1;
        }
        for &id in &self.members[frame.first_member as usize..] {
            if let Some(member) = self.ledger.functions.row(id).handle {
                self.ledger.recount_around(member, charge);
            }
        }
        if self.ledger.passes.row(frame.pass).splits {
            self.ledger.count_new_functions(charge);
        }
    }
}
