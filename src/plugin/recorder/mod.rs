//! Keeps the time and the counts of one pipeline. It knows no LLVM, only `Ir` and `Ticker`.
//!
//! Runs nest, and each moment belongs to the innermost, or to us:
//!
//! ```text
//! pass manager  ====--                            --====      (pass-manager)
//!   GVNPass           ======--            --======            GVNPass
//!     MemorySSA               ============                    MemorySSAAnalysis
//!                   --      --            --      --          Overhead
//! ```

mod counts;
mod depth;
mod frame;
mod functions;
mod history;
mod host;
mod hotspots;
mod lane;
mod ledger;
mod nearby;
mod passes;
mod records;
mod recount;
mod stopwatch;
mod timeline;
mod whereabouts;

pub use counts::{Counts, OpcodeNames};
pub use depth::{Block, Layout, Sizes};
pub use functions::FunctionId;
pub use host::{Deletion, Handle, Instruction, Ir, Link, Scopes, Source, Ticker, Unit};
pub use nearby::Tally;

use crate::format::{At, Collect, Statistic};
use frame::Frame;
use lane::Lane;
use ledger::{Charge, Ledger};
use passes::{Kind, MANAGER};
use stopwatch::{Pause, Stopwatch, gain};
use timeline::Timeline;

pub struct Recorder<I, T> {
    ledger: Ledger<I>,
    ticker: T,
    stopwatch: Stopwatch,
    lane: Option<Lane>,
    may_open_lane: bool,
    collect: Collect,
    /// Whether changes are charged to passes. If not, the module is counted at both ends only.
    follows_changes: bool,
    frames: Vec<Frame>,
    /// The members that each open SCC began with: a pass can split or delete its SCC.
    members: Vec<FunctionId>,
    timeline: Option<Box<Timeline>>,
    pass_runs: u32,
    /// `pass_runs` at the last recount of the whole module.
    recounted_at: u32,
    /// The pipeline's time, which ends with its last run.
    elapsed: u64,
    /// Set by `finish`.
    nanoseconds_per_tick: f64,
}

impl<I: Ir, T: Ticker> Recorder<I, T> {
    pub fn start(ir: I, ticker: T, collect: Collect) -> Self {
        use Statistic::{Functions, Hoisting, Opcodes, Passes};
        let stopwatch = Stopwatch::new(ticker.now());
        let ledger = Ledger::open(ir, collect);
        let mut recorder = Self {
            timeline: collect.has(Statistic::Timeline).then(|| Box::new(Timeline::new(ledger.size))),
            ledger,
            may_open_lane: ticker.is_counter() && !collect.has(Statistic::Timeline),
            lane: None,
            ticker,
            stopwatch,
            collect,
            follows_changes: collect.has(Passes) && collect.has(Opcodes)
                || collect.has(Functions)
                || collect.has(Hoisting)
                || collect.has(Statistic::Timeline),
            frames: Vec::with_capacity(32),
            members: Vec::new(),
            pass_runs: 0,
            recounted_at: 0,
            elapsed: 0,
            nanoseconds_per_tick: 0.0,
        };
        recorder.resume(0);
        recorder
    }

    pub fn ir(&self) -> &I {
        &self.ledger.ir
    }

    pub fn ir_mut(&mut self) -> &mut I {
        &mut self.ledger.ir
    }

    /// How many runs have begun and not ended.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    #[inline]
    pub fn is_between_runs(&self) -> bool {
        self.frames.is_empty()
    }

    /// The passes that have run, without managers.
    pub fn pass_names(&self) -> impl Iterator<Item = &str> {
        self.ledger.passes.rows.iter().filter(|row| row.kind == Kind::Pass).map(|row| &*row.name)
    }

    pub fn deleted(&mut self, index: u32, what: Deletion) {
        self.ledger.deleted(index, what);
        self.lane = None;
    }

    pub fn value_deleted(&mut self, token: u32) {
        self.ledger.nearby.deleted(token);
    }

    pub fn begin_pass(&mut self, name: &'static [u8], unit: Unit) {
        let pause = self.pause();
        let (pass, kind) = self.ledger.passes.id(name, false);
        let inside_a_pass = self.frames.last().is_some_and(|parent| parent.kind == Kind::Pass);
        if self.follows_changes && (inside_a_pass || self.ledger.has_stale()) {
            self.charge_parent(unit, inside_a_pass);
        }
        let first_member = self.members.len() as u32;
        let function = match unit {
            Unit::Function(handle) => self.identify(handle),
            Unit::Loop(of_loop) => {
                self.ledger.nearby.begin_run(of_loop, &self.ledger.ir);
                self.identify(self.ledger.ir.function_of(of_loop))
            }
            Unit::Scc(scc) if kind == Kind::Pass => self.note_members(scc),
            _ => None,
        };
        self.pass_runs += u32::from(kind == Kind::Pass);
        let (order, size_before) =
            (self.pass_runs, function.map_or(0, |id| self.ledger.functions.row(id).size));
        self.open(Frame {
            order,
            size_before,
            first_member,
            ..Frame::new(pass, kind, unit.into(), function, pause)
        });
    }

    /// `scc` gives what an SCC has become, unless the pass deleted it.
    pub fn end_pass(&mut self, scc: impl FnOnce() -> Option<Handle>, reports_change: bool) {
        let pause = self.pause();
        let Some(frame) = self.frames.pop() else { return };
        self.settle(&frame, scc, reports_change);
        let ticks = pause.since(frame.reading);
        match frame.kind {
            Kind::Pass => self.ledger.add_run(&frame, ticks),
            Kind::Ours => {}
            _ => self.ledger.passes.row(MANAGER).ticks += ticks,
        }
        self.close(pause, &frame);
    }

    pub fn begin_analysis(&mut self, name: &'static [u8], unit: Unit) {
        let pause = self.pause();
        let (analysis, _) = self.ledger.passes.id(name, true);
        // A function that is new here may be half built, so it is not adopted yet.
        let function = match unit {
            Unit::Function(handle) => self.ledger.functions.find(handle),
            Unit::Loop(of_loop) => self.ledger.functions.find(self.ledger.ir.function_of(of_loop)),
            _ => None,
        };
        self.open(Frame::new(analysis, Kind::Analysis, unit.into(), function, pause));
    }

    pub fn end_analysis(&mut self) {
        let pause = self.pause();
        let Some(frame) = self.frames.pop() else { return };
        let ticks = pause.since(frame.reading);
        self.ledger.passes.row(frame.pass).add_run(ticks);
        if let Some(id) = frame.function {
            self.ledger.functions.row(id).ticks += ticks;
        }
        self.close(pause, &frame);
    }

    /// Takes the last count, and says whether the module still exists: a living function shows
    /// that, if the caller can't vouch for it. The pipeline's time ended with its last pass.
    pub fn finish(&mut self, is_vouched_for: bool) -> bool {
        let has_module = is_vouched_for || self.ledger.functions.any_alive();
        if has_module {
            self.ledger.recount_module(self.charge_to(None));
        }
        self.ledger.recount_stale(self.charge_to(None));
        if let Some(depth) = self.ledger.depth.as_mut().filter(|_| has_module) {
            depth.survey(At::After, &self.ledger.functions, &self.ledger.ir);
        }
        self.nanoseconds_per_tick = self.ticker.nanoseconds_per_tick();
        has_module
    }

    /// Frees what only the log needed, for the back end to use.
    pub fn release(&mut self) {
        self.timeline = None;
        self.ledger.release();
    }

    /// What no run has taken is ours.
    fn overhead(&self) -> u64 {
        self.elapsed.saturating_sub(self.ledger.passes.rows.iter().map(|row| row.ticks).sum())
    }

    #[inline]
    fn pause(&self) -> Pause {
        self.stopwatch.pause(self.ticker.now())
    }

    #[inline(always)]
    fn open(&mut self, frame: Frame) {
        if let Some(timeline) = &mut self.timeline {
            timeline.open(frame.pass, frame.function, self.stopwatch.since_start(frame.start));
        }
        let reading = frame.reading;
        self.frames.push(frame);
        self.resume(reading);
    }

    #[inline(always)]
    fn close(&mut self, pause: Pause, frame: &Frame) {
        if let Some(timeline) = &mut self.timeline {
            timeline.close(self.stopwatch.since_start(pause.at), self.ledger.size);
        }
        if self.frames.is_empty() {
            // The stopwatch has the time between the last outermost run and this one.
            self.ledger.passes.row(MANAGER).ticks += gain(0, frame.reading);
            self.elapsed = self.stopwatch.since_start(self.ticker.now());
            return self.resume(0);
        }
        self.resume(frame.reading);
    }

    #[inline(always)]
    fn resume(&mut self, reading: u64) {
        self.review_lane();
        self.stopwatch.resume(reading, self.ticker.now());
    }

    #[inline]
    fn charge_to(&self, frame: Option<&Frame>) -> Charge {
        match frame {
            Some(frame) if frame.kind == Kind::Pass => {
                Charge { pass: frame.pass, order: frame.order, own_function: frame.function }
            }
            _ => Charge { pass: MANAGER, order: self.pass_runs, own_function: None },
        }
    }

    #[inline]
    fn identify(&mut self, handle: Handle) -> Option<FunctionId> {
        match self.ledger.functions.find(handle) {
            Some(id) => Some(id),
            None => self.ledger.recount_handle(handle, self.charge_to(self.frames.last())),
        }
    }

    /// Returns the member, if there is only one.
    #[inline(never)]
    fn note_members(&mut self, scc: Handle) -> Option<FunctionId> {
        let first = self.members.len();
        let mut index = 0;
        while let Some(handle) = self.ledger.ir.member(scc, index) {
            let id = self.identify(handle);
            self.members.extend(id);
            index += 1;
        }
        if let [only] = self.members[first..] { Some(only) } else { None }
    }
}
