//! The recorder on made-up timelines. Time passes only where a test or a count says so, so every
//! figure is known beforehand, our own overhead included.

use std::cell::{Cell, RefCell};
use std::num::NonZeroUsize;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::recorder::Recorder;
use super::records::Records;
use crate::format::{Collect, Log, Module};
use crate::plugin::llvm::{Address, Counts, Deletion, Ir, OpcodeNames, Unit};
use crate::plugin::sys::clock::Clock;

const MS: u64 = 1_000_000;
/// What it takes to count one function.
const COUNT: u64 = 1_000;

thread_local! {
    /// Wall time and processor time.
    static TIME: Cell<(u64, u64)> = const { Cell::new((0, 0)) };
    /// A wait that comes just after the next reading of the clock.
    static PREEMPTION: Cell<u64> = const { Cell::new(0) };
}

fn spend(work: u64, wait: u64) {
    TIME.set((TIME.get().0 + work + wait, TIME.get().1 + work));
}

struct FakeClock;

impl Clock for FakeClock {
    fn now(&self) -> u64 {
        Self::counter()
    }

    fn is_counter(&self) -> bool {
        true
    }

    fn counter() -> u64 {
        let now = TIME.get().0;
        spend(0, PREEMPTION.take());
        now
    }

    fn processor_time(&self) -> u64 {
        TIME.get().1
    }

    fn nanoseconds_per_tick(&self) -> f64 {
        1.0
    }
}

/// Two functions, `f` and `g`, made of `add` alone.
#[derive(Default)]
struct FakeIr {
    sizes: RefCell<[Option<u32>; 2]>,
    counted: Cell<u64>,
    /// How long the next count waits for a processor.
    wait: Cell<u64>,
}

impl Ir for &FakeIr {
    type Function = usize;
    type Scc = usize;
    type Loop = usize;

    fn address(self, function: usize) -> Address {
        Address(NonZeroUsize::MIN.saturating_add(function))
    }

    fn first(self) -> Option<usize> {
        self.watched(0).or(self.watched(1))
    }

    fn next(self, function: usize) -> Option<usize> {
        self.watched(function as u32 + 1)
    }

    fn last(self) -> Option<usize> {
        self.watched(1).or(self.watched(0))
    }

    fn previous(self, function: usize) -> Option<usize> {
        self.watched(function.checked_sub(1)? as u32)
    }

    fn member(self, scc: usize, index: usize) -> Option<usize> {
        (index == 0).then_some(scc)
    }

    fn function_of(self, of_loop: usize) -> usize {
        of_loop
    }

    fn users(self, _: usize) -> Vec<usize> {
        Vec::new()
    }

    fn name(&self, function: usize) -> &[u8] {
        [b"f", b"g"][function]
    }

    fn has_body(self, _: usize) -> bool {
        true
    }

    fn is_available_externally(self, _: usize) -> bool {
        false
    }

    fn count(self, function: usize, _: u32, counts: &mut Counts) {
        spend(COUNT, self.wait.take());
        self.counted.set(self.counted.get() + 1);
        (counts.opcodes[1], counts.blocks) = (self.sizes.borrow()[function].unwrap(), 1);
    }

    fn watch(self, _: u32, _: Option<usize>) {}

    fn watched(self, index: u32) -> Option<usize> {
        self.sizes.borrow().get(index as usize)?.map(|_| index as usize)
    }

    fn keep_live_counts(self, _: Option<usize>) {}

    fn expect_changes_around(self, _: usize) {}

    fn live_counts(self) -> Option<Counts> {
        None
    }
}

#[derive(Clone, Debug)]
enum Step {
    /// A pass or manager on a function, or on the module.
    Pass(&'static str, Option<usize>, Vec<Step>),
    Analysis(&'static str, usize, Vec<Step>),
    Work(u64),
    Wait(u64),
    Grow(usize, u32),
    Delete(usize),
    WaitInNextCount(u64),
    WaitInNextCallback(u64),
}
use Step::*;

struct Host<'a> {
    ir: &'a FakeIr,
    recorder: Recorder<FakeClock>,
    fast_callbacks: u32,
}

impl<'a> Host<'a> {
    /// Takes the fast path if it can, as the real callbacks do.
    fn call(
        &mut self,
        fast: impl FnOnce(&mut Recorder<FakeClock>) -> Option<()>,
        slow: impl FnOnce(&mut Recorder<FakeClock>),
    ) {
        if fast(&mut self.recorder).is_some() {
            return self.fast_callbacks += 1;
        }
        slow(&mut self.recorder);
        self.recorder.resume();
    }

    /// Says whether the steps changed the IR.
    fn play(&mut self, steps: &[Step]) -> bool {
        let (ir, mut has_changed) = (self.ir, false);
        for step in steps {
            match *step {
                Pass(name, on, ref inner) => {
                    let (name, unit) = (name.as_bytes(), on.map_or(Unit::Module, Unit::Function));
                    self.call(
                        |fast| fast.try_begin_pass(name, ir.address(on?)),
                        |slow| slow.begin_pass(ir, name, unit),
                    );
                    let change = self.play(inner);
                    self.call(|fast| fast.try_end_pass(change), |slow| slow.end_pass(ir, || None, change));
                    has_changed |= change;
                }
                Analysis(name, on, ref inner) => {
                    let (name, unit) = (name.as_bytes(), Unit::Function(on));
                    self.call(
                        |fast| fast.try_begin_analysis(name, ir.address(on)),
                        |slow| slow.begin_analysis(ir, name, unit),
                    );
                    self.play(inner);
                    self.call(Recorder::try_end_analysis, Recorder::end_analysis);
                }
                Work(time) => spend(time, 0),
                Wait(time) => spend(0, time),
                Grow(function, more) => {
                    *ir.sizes.borrow_mut()[function].as_mut().unwrap() += more;
                    has_changed = true;
                }
                Delete(function) => {
                    ir.sizes.borrow_mut()[function] = None;
                    self.recorder.deleted(function as u32, Deletion::Function);
                    has_changed = true;
                }
                WaitInNextCount(time) => ir.wait.set(time),
                WaitInNextCallback(time) => PREEMPTION.set(time),
            }
        }
        has_changed
    }
}

struct Outcome {
    log: Log<'static>,
    /// The functions counted before the last run ended.
    counted: u64,
    fast_callbacks: u32,
}

/// The module is gone at the end, so the last run's counts are the last.
fn record(steps: &[Step], collect: &str, has_fast_path: bool) -> Outcome {
    TIME.set((0, 0));
    let ir = &FakeIr { sizes: [Some(400), Some(10)].into(), ..FakeIr::default() };
    let mut recorder = Recorder::start(ir, FakeClock, Collect::from_setting(collect).0, false);
    if !has_fast_path {
        recorder.close_fast_path();
    }
    recorder.resume();
    let mut host = Host { ir, recorder, fast_callbacks: 0 };
    host.play(steps);
    host.recorder.finish(None::<&FakeIr>);
    let (names, mut text) = (OpcodeNames::new(|opcode| (opcode == 1).then_some("add")), Vec::new());
    let pipeline = super::pipeline::Pipeline::new(Vec::new());
    let records = Records::new(&host.recorder, &pipeline, &names, false, Vec::new());
    records.write(&mut text, &"a".into(), &records.module(Module::default())).unwrap();
    Outcome {
        log: Log::parse(text.leak()).unwrap(),
        counted: ir.counted.get(),
        fast_callbacks: host.fast_callbacks,
    }
}

fn on_module(steps: Vec<Step>) -> Step {
    Pass("ModuleToFunctionPassAdaptor", None, steps)
}

/// Each pass's and analysis's name, time and wait.
fn times(log: &Log) -> Vec<(String, u64, u64)> {
    let passes = log.passes.iter().map(|pass| (&pass.name, pass.time_ns, pass.wait_ns));
    let analyses = log.analyses.iter().map(|analysis| (&analysis.name, analysis.time_ns, analysis.wait_ns));
    passes.chain(analyses).map(|(name, time, wait)| (name.to_string(), time, wait.unwrap_or(0))).collect()
}

fn row(name: &str, time: u64, wait: u64) -> (String, u64, u64) {
    (name.to_owned(), time, wait)
}

#[test]
fn each_moment_goes_to_the_innermost_run_and_our_counts_to_no_run() {
    let gvn = Pass("GVN", Some(0), vec![Work(10), Analysis("SSA", 0, vec![Work(200)]), Grow(0, 5), Work(20)]);
    let steps =
        [Work(1), on_module(vec![Work(2), gvn, Work(4), Pass("DCE", Some(1), vec![Work(7)])]), Work(9)];
    let Outcome { log, counted, .. } = record(&steps, "", true);
    assert_eq!(
        times(&log),
        [row("(pass-manager)", 7, 0), row("DCE", 7, 0), row("GVN", 30, 0), row("SSA", 200, 0)]
    );
    // Both at the start, `f` after its change, `g` to check on DCE, and both after the adaptor.
    assert_eq!((counted, log.module.overhead_ns, log.module.time_ns), (6, 6 * COUNT, 244 + 6 * COUNT));
    assert_eq!(log.functions.iter().map(|function| function.time_ns).collect::<Vec<_>>(), [230, 7]);
    assert_eq!((log.passes[2].delta, log.module.instructions_after), (Some(5), 415));
}

#[test]
fn a_wait_is_booked_where_it_happened_and_makes_no_hotspot() {
    let steps = [on_module(vec![
        Pass("Busy", Some(0), vec![Work(3 * MS), WaitInNextCount(5 * MS), Grow(0, 1)]),
        Wait(7 * MS),
        Pass("Preempted", Some(0), vec![Work(MS), Wait(40 * MS), Analysis("SSA", 0, vec![Wait(8 * MS)])]),
    ])];
    let Outcome { log, counted, .. } = record(&steps, "", true);
    assert_eq!(
        times(&log),
        [
            row("(pass-manager)", 7 * MS, 7 * MS),
            row("Busy", 3 * MS, 0),
            row("Preempted", 41 * MS, 40 * MS),
            row("SSA", 8 * MS, 8 * MS)
        ]
    );
    let Module { wait_ns, overhead_ns, overhead_wait_ns, .. } = log.module;
    assert_eq!(
        (wait_ns, overhead_wait_ns, overhead_ns),
        (Some(60 * MS), Some(5 * MS), 5 * MS + counted * COUNT)
    );
    assert_eq!((log.functions[0].time_ns, log.functions[0].wait_ns), (52 * MS, Some(48 * MS)));
    let hotspot = log.hotspots.iter().find(|hotspot| hotspot.name == "Preempted").unwrap();
    assert_eq!((hotspot.time_ns, hotspot.wait_ns), (41 * MS, Some(40 * MS)));
}

#[test]
fn a_wait_inside_the_fast_path_is_ours_and_takes_nothing_from_a_pass() {
    let run = |inner| Pass("A", Some(0), inner);
    let steps =
        [on_module(vec![run(vec![]), run(vec![WaitInNextCallback(30 * MS)]), run(vec![Work(2 * MS)])])];
    let Outcome { log, fast_callbacks, .. } = record(&steps, "", true);
    assert_eq!(times(&log), [row("(pass-manager)", 0, 0), row("A", 2 * MS, 0)]);
    assert!(fast_callbacks >= 2 && log.module.overhead_wait_ns == Some(30 * MS));
}

#[test]
fn freeing_the_module_is_no_change_whatever_is_collected() {
    for collect in ["", "opcodes", "passes"] {
        let steps = [on_module(vec![Pass("Grower", Some(1), vec![Grow(1, 3)])]), Delete(0), Delete(1)];
        assert_eq!(record(&steps, collect, true).log.module.instructions_after, 413, "{collect}");
    }
}

fn any_pass(function: usize) -> impl Strategy<Value = Step> {
    let time = || prop_oneof![8 => (1..5_000u64).prop_map(Work), 1 => (MS..9 * MS).prop_map(Work), 1 => (7 * MS..40 * MS).prop_map(Wait)];
    let analysis = (prop::sample::select(&["SSA", "Loops"][..]), vec(time(), 0..3))
        .prop_map(move |(name, inner)| Analysis(name, function, inner));
    let inner =
        prop_oneof![6 => time(), 2 => analysis, 1 => (1..9u32).prop_map(move |more| Grow(function, more))];
    (prop::sample::select(&["A", "B", "C"][..]), vec(inner, 0..4))
        .prop_map(move |(name, inner)| Pass(name, Some(function), inner))
}

/// The processor time and the wait that the steps spend in runs of one name.
fn spent_in(steps: &[Step], wanted: &str, is_inside: bool) -> (u64, u64) {
    let of_step = |step: &Step| match step {
        Pass(name, _, inner) | Analysis(name, _, inner) => spent_in(inner, wanted, *name == wanted),
        Work(time) if is_inside => (*time, 0),
        Wait(time) if is_inside => (0, *time),
        _ => (0, 0),
    };
    steps.iter().map(of_step).fold((0, 0), |sum, part| (sum.0 + part.0, sum.1 + part.1))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_fast_path_and_the_slow_path_write_the_same_true_log(f in vec(any_pass(0), 20..40), g in vec(any_pass(1), 0..9)) {
        let steps = [on_module(vec![Pass("PassManager", Some(0), f), Pass("PassManager", Some(1), g)])];
        let [fast, slow] = [true, false].map(|has_fast_path| record(&steps, "", has_fast_path));
        prop_assert!(fast.fast_callbacks > 10 && slow.fast_callbacks == 0);
        prop_assert_eq!(&fast.log, &slow.log);
        prop_assert_eq!(fast.log.module.overhead_ns, fast.counted * COUNT);
        for (name, time, wait) in times(&fast.log) {
            prop_assert_eq!((time - wait, wait), spent_in(&steps, &name, false), "{}", name);
        }
    }
}
