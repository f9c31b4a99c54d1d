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
mod functions;
mod history;
mod host;
mod ledger;
mod nearby;
mod passes;
mod records;
mod recount;
mod whereabouts;

pub use counts::{Counts, OpcodeNames};
pub use depth::{Block, Layout, Sizes};
pub use functions::FunctionId;
pub use host::{Deletion, Handle, Instruction, Ir, Link, Scopes, Source, Ticker, Unit};
pub use nearby::Tally;

use crate::format::{At, Collect, Statistic};
use history::Run;
use ledger::{Charge, Ledger};
use passes::{Kind, MANAGER, PassId};

/// A run that has begun and not ended.
struct Frame {
    pass: PassId,
    kind: Kind,
    unit: Unit,
    /// Set for a function or loop, and for an SCC of one function.
    function: Option<FunctionId>,
    order: u32,
    size_before: u32,
    start: u64,
    self_ticks: u64,
    /// Where its SCC's members start in `Recorder::members`.
    first_member: u32,
    span: u32,
}

/// One run, for the timeline.
struct Span {
    pass: PassId,
    depth: u16,
    function: Option<FunctionId>,
    /// Set if it differs from that at the end of the span before.
    new_module_size: Option<u32>,
    start: u64,
    end: u64,
}

pub struct Recorder<I, T> {
    ledger: Ledger<I>,
    ticker: T,
    collect: Collect,
    /// Whether changes are charged to passes. If not, the module is counted at both ends only.
    follows_changes: bool,
    frames: Vec<Frame>,
    /// The members that each open SCC began with: a pass can split or delete its SCC.
    members: Vec<FunctionId>,
    spans: Vec<Span>,
    size_in_timeline: u32,
    pass_runs: u32,
    /// `pass_runs` at the last recount of the whole module.
    recounted_at: u32,
    start: u64,
    /// The time up to which all is accounted for.
    accounted: u64,
    overhead: u64,
    /// Fixed by `finish`, so that a log that is written again has the same times.
    nanoseconds_per_tick: f64,
}

impl<I: Ir, T: Ticker> Recorder<I, T> {
    pub fn start(ir: I, ticker: T, collect: Collect) -> Self {
        use Statistic::*;
        let start = ticker.now();
        let ledger = Ledger::open(ir, collect);
        let mut recorder = Self {
            size_in_timeline: ledger.size,
            ledger,
            ticker,
            collect,
            follows_changes: collect.has(Passes) && collect.has(Opcodes)
                || collect.has(Functions)
                || collect.has(Hoisting)
                || collect.has(Timeline),
            frames: Vec::with_capacity(32),
            members: Vec::new(),
            spans: Vec::new(),
            pass_runs: 0,
            recounted_at: 0,
            start,
            accounted: start,
            overhead: 0,
            nanoseconds_per_tick: 0.0,
        };
        recorder.leave();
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
    }

    pub fn value_deleted(&mut self, token: u32) {
        self.ledger.nearby.deleted(token);
    }

    #[inline]
    pub fn begin_pass(&mut self, name: &'static [u8], unit: Unit) {
        self.enter();
        let pass = self.ledger.passes.id(name, false);
        let kind = self.ledger.passes.row(pass).kind;
        let inside_a_pass = self.frames.last().is_some_and(|parent| parent.kind == Kind::Pass);
        if self.follows_changes && (inside_a_pass || self.ledger.has_stale()) {
            self.charge_parent(unit, inside_a_pass);
        }
        let first_member = self.members.len();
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
        self.push(pass, kind, unit, function, first_member);
    }

    /// `scc` is what an SCC has become, unless the pass deleted it.
    #[inline]
    pub fn end_pass(&mut self, scc: Option<Handle>, reports_change: bool) {
        self.enter();
        let Some(frame) = self.frames.pop() else { return };
        let changes_found = self.ledger.changes_found;
        if self.follows_changes {
            self.recount_after(&frame, scc, reports_change);
        } else if self.frames.is_empty() && !self.ledger.functions.any_alive() {
            // `finish` needs a living function, to know that the module still exists.
            self.recount_module(self.charge_to(None));
        }
        self.members.truncate(frame.first_member as usize);
        let found_change = self.ledger.changes_found != changes_found;
        match frame.kind {
            Kind::Pass => self.account_pass(&frame, reports_change, found_change),
            Kind::Ours => self.overhead += frame.self_ticks,
            _ => self.ledger.passes.row(MANAGER).ticks += frame.self_ticks,
        }
        self.close(&frame);
    }

    #[inline]
    pub fn begin_analysis(&mut self, name: &'static [u8], unit: Unit) {
        self.enter();
        let analysis = self.ledger.passes.id(name, true);
        // A function that is new here may be half built, so it is not adopted yet.
        let function = match unit {
            Unit::Function(handle) => self.ledger.functions.find(handle),
            Unit::Loop(of_loop) => self.ledger.functions.find(self.ledger.ir.function_of(of_loop)),
            _ => None,
        };
        self.push(analysis, Kind::Analysis, unit, function, self.members.len());
    }

    #[inline]
    pub fn end_analysis(&mut self) {
        self.enter();
        let Some(frame) = self.frames.pop() else { return };
        let row = self.ledger.passes.row(frame.pass);
        row.runs += 1;
        row.ticks += frame.self_ticks;
        if let Some(id) = frame.function {
            self.ledger.functions.row(id).ticks += frame.self_ticks;
        }
        self.close(&frame);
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
        (self.spans, self.ledger.depth) = (Vec::new(), None);
        for row in &mut self.ledger.functions.rows {
            row.history.release();
            row.initial = None;
        }
    }

    /// Gives the time since `leave` to the innermost run.
    #[inline]
    fn enter(&mut self) {
        let ticks = self.advance();
        match self.frames.last_mut() {
            Some(frame) => frame.self_ticks += ticks,
            None => self.ledger.passes.row(MANAGER).ticks += ticks,
        }
    }

    /// Takes the time since `enter` on ourselves.
    #[inline]
    fn leave(&mut self) {
        self.overhead += self.advance();
    }

    #[inline]
    fn advance(&mut self) -> u64 {
        // A move to another processor can set the counter back a little.
        let now = self.ticker.now().max(self.accounted);
        now - std::mem::replace(&mut self.accounted, now)
    }

    #[inline(always)]
    fn push(
        &mut self,
        pass: PassId,
        kind: Kind,
        unit: Unit,
        function: Option<FunctionId>,
        first_member: usize,
    ) {
        let size_before = function.map_or(0, |id| self.ledger.functions.row(id).size);
        let span = self.spans.len() as u32;
        if self.collect.has(Statistic::Timeline) {
            self.open_span(pass, function);
        }
        let (order, first_member) = (self.pass_runs, first_member as u32);
        self.frames.push(Frame {
            pass,
            kind,
            unit,
            function,
            order,
            size_before,
            start: self.accounted,
            self_ticks: 0,
            first_member,
            span,
        });
        self.leave();
    }

    #[cold]
    fn open_span(&mut self, pass: PassId, function: Option<FunctionId>) {
        let (depth, start) = (self.frames.len() as u16, self.accounted);
        self.spans.push(Span { pass, depth, function, new_module_size: None, start, end: start });
    }

    #[inline]
    fn close(&mut self, frame: &Frame) {
        if let Some(span) = self.spans.get_mut(frame.span as usize) {
            span.end = self.accounted;
            span.new_module_size = Some(self.ledger.size).filter(|&size| size != self.size_in_timeline);
            self.size_in_timeline = self.ledger.size;
        }
        self.leave();
    }

    #[inline]
    fn account_pass(&mut self, frame: &Frame, reports_change: bool, found_change: bool) {
        let row = self.ledger.passes.row(frame.pass);
        row.runs += 1;
        row.changed += u64::from(reports_change || found_change);
        row.ticks += frame.self_ticks;
        if found_change && !reports_change {
            row.caught_understating();
        }
        if let Some(id) = frame.function
            && self.collect.has(Statistic::Functions)
        {
            let column = self.ledger.passes.column(frame.pass);
            let function = self.ledger.functions.row(id);
            function.ticks += frame.self_ticks;
            let run = Run {
                order: frame.order,
                ticks: frame.self_ticks,
                before: frame.size_before,
                after: function.size,
                any_growth_matters: matches!(frame.unit, Unit::Scc(_)),
            };
            function.history.add_run(column, &run);
        }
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
