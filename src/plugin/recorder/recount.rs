//! Decides what to count again after a run.

use super::ledger::Charge;
use super::passes::Kind;
use super::{Frame, Handle, Ir, Recorder, Ticker, Unit};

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

    #[inline]
    pub(super) fn recount_after(&mut self, frame: &Frame, scc: Option<Handle>, reports_change: bool) {
        let charge = self.charge_to(Some(frame));
        if self.ledger.nearby.is_in_use() && !matches!(frame.unit, Unit::Loop(_)) {
            self.ledger.end_loop_pipeline(charge);
        }
        if frame.kind == Kind::Pass {
            let row = self.ledger.passes.row(frame.pass);
            match (frame.unit, frame.function) {
                (Unit::Function(_), Some(id)) if reports_change || row.doubt(frame.size_before) => {
                    self.ledger.recount(id, charge);
                }
                (Unit::Loop(_), Some(id)) if reports_change || row.doubt(frame.size_before) => {
                    self.ledger.recount_after_loop_pass(id, charge);
                }
                (Unit::Scc(_), only) if row.stays_near_scc => {
                    let may_have_changed = reports_change || only.is_some() && row.doubt(frame.size_before);
                    if may_have_changed {
                        self.recount_scc(frame, scc, charge);
                    }
                }
                (Unit::Module | Unit::Scc(_), _) if reports_change || row.doubt(self.ledger.size) => {
                    self.recount_module(charge);
                }
                _ => {}
            }
        } else if frame.unit == Unit::Module && self.recounted_at != self.pass_runs {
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
