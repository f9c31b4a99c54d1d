//! Keeps the time and the counts of one pipeline. It knows no LLVM, only `Ir` and `Clock`.
//!
//! Runs nest, and each moment belongs to the innermost, or to us:
//!
//! ```text
//! pass manager  ====--                            --====      (pass-manager)
//!   GVNPass           ======--            --======            GVNPass
//!     MemorySSA               ============                    MemorySSAAnalysis
//!                   --      --            --      --          Overhead
//! ```
//!
//! `start`, and each `begin_` and `end_` method, leaves the stopwatch paused until `resume`.

use super::frame::{Frame, Scope};
use super::ledger::{Charge, Ledger};
use super::passes::{Kind, MANAGER, UNATTRIBUTED};
use super::stopwatch::{Pause, Stopwatch, gain};
use crate::format::{Collect, Statistic};
use crate::plugin::collectors::{Event, FunctionId};
use crate::plugin::llvm::{Address, Deletion, Ir, Unit};
use crate::plugin::sys::clock::Clock;

pub struct Recorder<C> {
    pub(super) ledger: Ledger,
    pub(super) clock: C,
    pub(super) stopwatch: Stopwatch,
    /// The reading that the stopwatch is to go on from, and when it was paused.
    paused: Pause,
    /// The function that the fast path is open for.
    pub(super) fast_function: Option<(Address, FunctionId)>,
    may_open_fast_path: bool,
    pub(super) collect: Collect,
    /// Whether changes are charged to passes. If not, only outermost runs are followed by a count.
    pub(super) follows_changes: bool,
    pub(super) frames: Vec<Frame>,
    /// The members that each open SCC began with: a pass can split or delete its SCC.
    pub(super) members: Vec<FunctionId>,
    pub(super) pass_runs: u32,
    /// `pass_runs` at the last recount of the whole module.
    pub(super) recounted_at: u32,
    /// The pipeline's wall time, which ends with its last run.
    pub(super) elapsed: u64,
    /// How long we waited for a processor ourselves.
    pub(super) overhead_wait: u64,
    /// Set by `finish`.
    pub(super) nanoseconds_per_tick: f64,
}

impl<C: Clock> Recorder<C> {
    pub fn start(ir: impl Ir, clock: C, collect: Collect, must_follow_changes: bool) -> Self {
        use Statistic::{Functions, Opcodes, Passes, Verify};
        let stopwatch = Stopwatch::new(clock.now());
        Self {
            paused: stopwatch.at_start(),
            ledger: Ledger::open(ir, collect.has(Functions), collect.has(Verify)),
            may_open_fast_path: clock.is_counter(),
            fast_function: None,
            clock,
            stopwatch,
            collect,
            follows_changes: must_follow_changes
                || collect.has(Verify)
                || collect.has(Passes) && collect.has(Opcodes)
                || collect.has(Functions),
            frames: Vec::with_capacity(32),
            members: Vec::new(),
            pass_runs: 0,
            recounted_at: 0,
            elapsed: 0,
            overhead_wait: 0,
            nanoseconds_per_tick: 0.0,
        }
    }

    /// For a caller that has to see every run.
    pub fn close_fast_path(&mut self) {
        (self.may_open_fast_path, self.fast_function) = (false, None);
    }

    pub(super) fn keep_events(&mut self) {
        self.ledger.events = Some(Vec::new());
    }

    /// How many runs have begun and not ended.
    #[inline]
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    pub(super) fn is_in_outermost_module_run(&self) -> bool {
        matches!(self.frames[..], [Frame { scope: Scope::Module, .. }])
    }

    /// The passes that have run, without managers.
    pub fn pass_names(&self) -> impl Iterator<Item = &str> {
        self.ledger.passes.rows.iter().filter(|row| row.kind == Kind::Pass).map(|row| &*row.name)
    }

    pub fn deleted(&mut self, index: u32, what: Deletion) {
        self.ledger.deleted(index, what);
        self.fast_function = None;
    }

    pub(super) fn begin_pass<I: Ir>(&mut self, ir: I, name: &'static [u8], unit: Unit<I>) {
        let pause = self.pause();
        let (pass, kind) = self.ledger.passes.id(name, false);
        let inside_a_pass = self.frames.last().is_some_and(|parent| parent.kind == Kind::Pass);
        if self.follows_changes && (inside_a_pass || self.ledger.has_stale()) {
            self.charge_parent(ir, unit, inside_a_pass);
        }
        let first_member = self.members.len() as u32;
        let function = match unit {
            Unit::Function(function) => self.identify(ir, function),
            Unit::Loop(of_loop) => {
                self.ledger.loop_recount.begin_run(ir, of_loop);
                self.identify(ir, ir.function_of(of_loop))
            }
            Unit::Scc(scc) if kind == Kind::Pass => self.note_members(ir, scc),
            _ => None,
        };
        if self.ledger.passes.row(pass).is_distrusted() && self.follows_changes {
            self.count_before_run(ir, unit, first_member, function);
        }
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

    pub(super) fn end_pass<I: Ir>(
        &mut self,
        ir: I,
        scc: impl FnOnce() -> Option<I::Scc>,
        reports_change: bool,
    ) {
        let pause = self.pause();
        let Some(frame) = self.frames.pop() else { return };
        let has_changed = self.account_changes(ir, &frame, scc, reports_change);
        let ticks = pause.since(frame.reading);
        if has_changed {
            self.ledger.passes.row(frame.pass).changing_ticks += ticks;
            if let Some(id) = frame.function {
                self.ledger.functions.row(id).changer = Some(frame.pass);
            }
        }
        match frame.kind {
            Kind::Pass => self.ledger.add_run(&frame, ticks),
            Kind::Ours => {}
            _ => self.ledger.passes.row(MANAGER).ticks += ticks,
        }
        self.close(&frame, ticks, frame.kind == Kind::Pass && !has_changed);
    }

    pub(super) fn begin_analysis<I: Ir>(&mut self, ir: I, name: &'static [u8], unit: Unit<I>) {
        let pause = self.pause();
        let (analysis, _) = self.ledger.passes.id(name, true);
        // A function that is new here may be half built, so it is not adopted yet.
        let function = match unit {
            Unit::Function(function) => self.ledger.functions.find(ir.address(function)),
            Unit::Loop(of_loop) => self.ledger.functions.find(ir.address(ir.function_of(of_loop))),
            _ => None,
        };
        self.open(Frame::new(analysis, Kind::Analysis, unit.into(), function, pause));
    }

    pub(super) fn end_analysis(&mut self) {
        let pause = self.pause();
        let Some(frame) = self.frames.pop() else { return };
        let ticks = pause.since(frame.reading);
        self.ledger.passes.row(frame.pass).add_run(ticks);
        if let Some(id) = frame.function {
            self.ledger.functions.row(id).ticks += ticks;
        }
        self.close(&frame, ticks, false);
    }

    /// Ends the open runs after a crash. What they did to the IR is not counted, as that may be half done.
    pub(super) fn abandon(&mut self) {
        while !self.frames.is_empty() {
            let pause = self.pause();
            let Some(frame) = self.frames.pop() else { return };
            let ticks = pause.since(frame.reading);
            match frame.kind {
                Kind::Pass | Kind::Analysis => self.ledger.passes.row(frame.pass).add_run(ticks),
                _ => self.ledger.passes.row(MANAGER).ticks += ticks,
            }
            self.ledger.passes.row(frame.pass).changing_ticks += ticks;
            self.close(&frame, ticks, false);
            self.resume();
        }
    }

    /// Without the module, the counts stay as the last run left them: freeing it was no pass's work.
    pub(super) fn finish(&mut self, ir: Option<impl Ir>) {
        if let Some(ir) = ir {
            self.ledger.recount_module(ir, self.charge_to_nobody());
            self.ledger.recount_stale(ir, self.charge_to(None));
        }
        self.nanoseconds_per_tick = self.clock.nanoseconds_per_tick();
    }

    #[inline]
    fn pause(&mut self) -> Pause {
        let now = self.clock.now();
        if self.stopwatch.has_run_long(now) {
            self.charge_wait(now);
        }
        self.paused = self.stopwatch.pause(now);
        self.paused
    }

    #[cold]
    fn charge_wait(&mut self, now: u64) {
        let (ours, wait) = self.stopwatch.take_out_wait(now, self.clock.processor_time());
        self.overhead_wait += ours;
        match self.frames.last() {
            Some(frame) if frame.kind == Kind::Ours => self.overhead_wait += wait,
            frame => self.ledger.add_wait(frame, wait),
        }
    }

    #[inline(always)]
    pub(super) fn resume(&mut self) {
        let owes_recount =
            self.follows_changes && self.ledger.has_stale() || self.ledger.loop_recount.is_in_use();
        let is_clear = self.may_open_fast_path && !owes_recount && !self.frames.is_empty();
        self.fast_function = self.ledger.functions.last().filter(|_| is_clear);
        let (mut since, mut now) = (self.paused.at, self.clock.now());
        if self.stopwatch.is_long(since, now) {
            self.charge_own_wait(now);
            (since, now) = (now, self.clock.now());
        }
        if self.frames.is_empty() {
            // It leaves out a last look at the processor time, whose wait nothing would book.
            self.elapsed = self.stopwatch.since_start(if since == self.paused.at { now } else { since });
        }
        self.stopwatch.resume(self.paused.reading, since, now);
    }

    #[cold]
    fn charge_own_wait(&mut self, now: u64) {
        self.overhead_wait += self.stopwatch.new_wait(self.paused.at, now, self.clock.processor_time());
    }

    #[inline(always)]
    fn open(&mut self, frame: Frame) {
        if let Some(events) = &mut self.ledger.events {
            let time = self.stopwatch.since_start(frame.start);
            events.push(Event::Began { pass: frame.pass, function: frame.function, time });
        }
        self.frames.push(frame);
    }

    #[inline(always)]
    fn close(&mut self, frame: &Frame, ticks: u64, is_idle: bool) {
        if let Some(events) = &mut self.ledger.events {
            let time = self.stopwatch.since_start(self.paused.at);
            events.push(Event::Ended { module_size: self.ledger.size, time, ticks, is_idle });
        }
        self.paused.reading = frame.reading;
        if self.frames.is_empty() {
            // The stopwatch has the time between the last outermost run and this one.
            self.ledger.passes.row(MANAGER).ticks += gain(0, std::mem::take(&mut self.paused.reading));
        }
    }

    #[inline]
    pub(super) fn charge_to(&self, frame: Option<&Frame>) -> Charge {
        match frame {
            Some(frame) if frame.kind == Kind::Pass => {
                Charge { pass: frame.pass, order: frame.order, own_function: frame.function }
            }
            _ => Charge { pass: MANAGER, order: self.pass_runs, own_function: None },
        }
    }

    /// For what a sweep finds. Where changes are not followed, nobody was ever going to be named.
    pub(super) fn charge_to_nobody(&self) -> Charge {
        let pass = if self.follows_changes { UNATTRIBUTED } else { MANAGER };
        Charge { pass, order: self.pass_runs, own_function: None }
    }

    #[inline]
    fn identify<I: Ir>(&mut self, ir: I, function: I::Function) -> Option<FunctionId> {
        match self.ledger.functions.find(ir.address(function)) {
            Some(id) => Some(id),
            // A manager makes no function, so one of the passes before did.
            None => match self.frames.last().filter(|parent| parent.kind == Kind::Pass) {
                Some(parent) => self.ledger.recount_function(ir, function, self.charge_to(Some(parent))),
                None => self.ledger.recount_function(ir, function, self.charge_to_nobody()),
            },
        }
    }

    /// Returns the member, if there is only one.
    #[inline(never)]
    fn note_members<I: Ir>(&mut self, ir: I, scc: I::Scc) -> Option<FunctionId> {
        let first = self.members.len();
        for member in (0..).map_while(|index| ir.member(scc, index)) {
            let id = self.identify(ir, member);
            self.members.extend(id);
        }
        if let [only] = self.members[first..] { Some(only) } else { None }
    }
}
