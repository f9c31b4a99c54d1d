//! The fast path, for the three runs in four that need nothing special: one more pass or analysis
//! on the same function, a short time since the last callback, and no change to count.
//!
//! Each method does what its namesake in `recorder.rs` and `resume` do, or changes nothing and returns
//! `None`. None makes a call or can panic, which spares saving registers, and halves the cost.

use super::frame::{Frame, Scope};
use super::history::PassRun;
use super::passes::{Kind, MANAGER};
use super::recorder::Recorder;
use super::stopwatch::Pause;
use crate::plugin::llvm::Address;
use crate::plugin::sys::clock::Clock;

impl<C: Clock> Recorder<C> {
    #[inline(always)]
    fn try_pause(&self) -> Option<Pause> {
        let now = C::counter();
        (!self.stopwatch.has_run_long(now)).then(|| self.stopwatch.pause(now))
    }

    #[inline(always)]
    pub fn try_begin_pass(&mut self, name: &[u8], on: Address) -> Option<()> {
        let id = self.fast_function.filter(|open| open.0 == on)?.1;
        let pause = self.try_pause()?;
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
        self.stopwatch.resume(pause.reading, pause.at, C::counter());
        Some(())
    }

    #[inline(always)]
    pub fn try_end_pass(&mut self, reports_change: bool) -> Option<()> {
        self.fast_function?;
        let pause = self.try_pause()?;
        let [_, .., frame] = &self.frames[..] else { return None };
        let (ticks, reading) = (pause.since(frame.reading), frame.reading);
        match (frame.kind, frame.scope) {
            (Kind::Pass, Scope::Function | Scope::Loop) if !reports_change => {
                let pass = self.ledger.passes.rows.get_mut(usize::from(frame.pass))?;
                let id = frame.function? as usize;
                let function = self.ledger.functions.rows.get_mut(id)?;
                let size = function.size;
                if size != frame.size_before || pass.must_verify(size) && self.follows_changes {
                    return None;
                }
                let run = PassRun {
                    order: frame.order,
                    ticks,
                    before: size,
                    after: size,
                    any_growth_matters: false,
                };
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
        self.stopwatch.resume(reading, pause.at, C::counter());
        Some(())
    }

    #[inline(always)]
    pub fn try_begin_analysis(&mut self, name: &[u8], on: Address) -> Option<()> {
        let id = self.fast_function.filter(|open| open.0 == on)?.1;
        let pause = self.try_pause()?;
        let (analysis, _) = self.ledger.passes.recent(name)?;
        self.try_push(Frame::new(analysis, Kind::Analysis, Scope::Function, Some(id), pause))?;
        self.stopwatch.resume(pause.reading, pause.at, C::counter());
        Some(())
    }

    #[inline(always)]
    pub fn try_end_analysis(&mut self) -> Option<()> {
        self.fast_function?;
        let pause = self.try_pause()?;
        let [_, .., frame] = &self.frames[..] else { return None };
        let (ticks, reading) = (pause.since(frame.reading), frame.reading);
        let analysis = self.ledger.passes.rows.get_mut(usize::from(frame.pass))?;
        self.ledger.functions.rows.get_mut(frame.function? as usize)?.ticks += ticks;
        analysis.add_run(ticks);
        self.frames.pop();
        self.stopwatch.resume(reading, pause.at, C::counter());
        Some(())
    }

    #[inline(always)]
    fn try_push(&mut self, frame: Frame) -> Option<()> {
        (self.frames.len() != self.frames.capacity()).then(|| self.frames.push(frame))
    }
}
