//! The short way through the recorder, for the three runs in four that need nothing special: one
//! more pass or analysis on the same function, and no change to count.
//!
//! Each method does what its namesake in `mod.rs` does, or changes nothing and returns `None`. None
//! makes a call or can panic, which spares saving registers, and halves the cost.

use super::frame::{Frame, Scope};
use super::functions::FunctionId;
use super::history::Run;
use super::passes::{Kind, MANAGER};
use super::{Handle, Ir, Recorder, Ticker};

/// The function that the short way is open for.
#[derive(Clone, Copy)]
pub struct Lane {
    handle: Handle,
    function: FunctionId,
}

impl<I: Ir, T: Ticker> Recorder<I, T> {
    /// For a caller that has to see every run.
    pub fn close_lane_for_good(&mut self) {
        (self.may_open_lane, self.lane) = (false, None);
    }

    /// Ends each trip the long way.
    #[inline]
    pub(super) fn review_lane(&mut self) {
        let owes_recount = self.follows_changes && self.ledger.has_stale() || self.ledger.nearby.is_in_use();
        let is_clear = self.may_open_lane && !owes_recount;
        let last = self.ledger.functions.last().filter(|_| is_clear && !self.frames.is_empty());
        self.lane = last.map(|(handle, function)| Lane { handle, function });
    }

    #[inline(always)]
    pub fn try_begin_pass(&mut self, name: &[u8], on: Handle) -> Option<()> {
        let id = self.lane.filter(|lane| lane.handle == on)?.function;
        let pause = self.stopwatch.pause(T::counter());
        self.frames.last().filter(|parent| parent.kind == Kind::Manager)?;
        let (pass, kind) = self.ledger.passes.recent(name)?;
        let size_before = self.ledger.functions.rows.get(id as usize)?.size;
        let order = self.pass_runs + u32::from(kind == Kind::Pass);
        self.try_push(Frame {
            order,
            size_before,
            ..Frame::new(pass, kind, Scope::Function, Some(id), pause)
        })?;
        self.pass_runs = order;
        self.stopwatch.resume(pause.reading, T::counter());
        Some(())
    }

    #[inline(always)]
    pub fn try_end_pass(&mut self, reports_change: bool) -> Option<()> {
        self.lane?;
        let pause = self.stopwatch.pause(T::counter());
        let [_, .., frame] = &self.frames[..] else { return None };
        let (ticks, reading) = (pause.since(frame.reading), frame.reading);
        match (frame.kind, frame.scope) {
            (Kind::Pass, Scope::Function | Scope::Loop) if !reports_change => {
                let pass = self.ledger.passes.rows.get_mut(usize::from(frame.pass))?;
                let id = frame.function? as usize;
                let function = self.ledger.functions.rows.get_mut(id)?;
                let size = function.size;
                if size != frame.size_before || pass.is_doubted(size) && self.follows_changes {
                    return None;
                }
                let run =
                    Run { order: frame.order, ticks, before: size, after: size, any_growth_matters: false };
                match pass.cells.get_mut(id) {
                    Some(cell) => cell.add(&run),
                    None if self.ledger.keeps_history => return None,
                    None => {}
                }
                function.ticks += ticks;
                pass.add_run(ticks);
            }
            (Kind::Manager, Scope::Function | Scope::Loop | Scope::Scc) => {
                self.ledger.passes.rows.get_mut(usize::from(MANAGER))?.ticks += ticks;
            }
            _ => return None,
        }
        self.frames.pop();
        self.stopwatch.resume(reading, T::counter());
        Some(())
    }

    #[inline(always)]
    pub fn try_begin_analysis(&mut self, name: &[u8], on: Handle) -> Option<()> {
        let id = self.lane.filter(|lane| lane.handle == on)?.function;
        let pause = self.stopwatch.pause(T::counter());
        let (analysis, _) = self.ledger.passes.recent(name)?;
        self.try_push(Frame::new(analysis, Kind::Analysis, Scope::Function, Some(id), pause))?;
        self.stopwatch.resume(pause.reading, T::counter());
        Some(())
    }

    #[inline(always)]
    pub fn try_end_analysis(&mut self) -> Option<()> {
        self.lane?;
        let pause = self.stopwatch.pause(T::counter());
        let [_, .., frame] = &self.frames[..] else { return None };
        let (ticks, reading) = (pause.since(frame.reading), frame.reading);
        let analysis = self.ledger.passes.rows.get_mut(usize::from(frame.pass))?;
        self.ledger.functions.rows.get_mut(frame.function? as usize)?.ticks += ticks;
        analysis.add_run(ticks);
        self.frames.pop();
        self.stopwatch.resume(reading, T::counter());
        Some(())
    }

    #[inline(always)]
    fn try_push(&mut self, frame: Frame) -> Option<()> {
        (self.frames.len() != self.frames.capacity()).then(|| self.frames.push(frame))
    }
}
