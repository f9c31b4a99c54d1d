//! The back end's time, from samples of what it is running.
//!
//! Each sample takes the wall time and the processor time since the one before, so a wait falls on
//! the pass that is seen next.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use crate::format::names::{EMISSION, PASS_MANAGER, UNDIVIDED};
use crate::format::{Hotspot, Log, Pass, Stage};
use crate::plugin::llvm::{Activity, Address};
use crate::plugin::sys::clock::thread_time;

/// A signal handler can't allocate, so room for the samples is made first, by the module's size.
const INSTRUCTIONS_PER_STREAK: usize = 16;
const LEAST_STREAKS: usize = 1 << 12;
const MOST_STREAKS: usize = 1 << 16;
const MOST_NAMES: usize = 512;
const NAME_BYTES: usize = 48 * MOST_NAMES;
/// Beside each function's slowest pass, a log keeps the hotspots with this many samples.
const HOTSPOT_SAMPLES: u64 = 2;
/// After this much work with no signal, a sample says nothing of what that work was.
const LONGEST_SILENCE: Duration = Duration::from_millis(250);
/// Less than this is the difference between two clocks.
const LEAST_WAIT: Duration = Duration::from_micros(20);

/// The place of `UNDIVIDED` in `Samples::names`.
const NO_NAME: u16 = 0;

/// The samples of a pass, of a function, or of both.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Weight {
    pub samples: u64,
    pub time_ns: u64,
    wait_ns: u64,
}

impl Weight {
    fn add(&mut self, other: &Self) {
        self.samples += other.samples;
        self.time_ns += other.time_ns;
        self.wait_ns += other.wait_ns;
    }

    pub fn wait_ns(&self) -> Option<u64> {
        Some(self.wait_ns).filter(|&wait_ns| wait_ns > 0)
    }
}

/// Samples in a row that saw the same.
struct Streak {
    name: u16,
    function: Option<Address>,
    weight: Weight,
}

/// The wall time since the start, and the thread's processor time.
type Moment = (Duration, Duration);

pub struct Samples {
    streaks: Vec<Streak>,
    /// A pass may not outlive its manager's run, so its name is copied.
    names: Vec<Range<usize>>,
    name_bytes: Vec<u8>,
    undivided: Weight,
    taken: u64,
    started: Instant,
    last: Moment,
    /// When the present pass, and the present function, were first seen.
    pass_since: Duration,
    function_since: Duration,
}

impl Samples {
    pub fn new(instructions: usize) -> Self {
        let room = (instructions / INSTRUCTIONS_PER_STREAK).clamp(LEAST_STREAKS, MOST_STREAKS);
        let mut samples = Self {
            streaks: Vec::with_capacity(room),
            names: Vec::with_capacity(MOST_NAMES),
            name_bytes: Vec::with_capacity(NAME_BYTES),
            undivided: Weight::default(),
            taken: 0,
            last: (Duration::ZERO, thread_time()),
            started: Instant::now(),
            pass_since: Duration::ZERO,
            function_since: Duration::ZERO,
        };
        samples.place_of(UNDIVIDED.as_bytes());
        samples
    }

    /// Leaves out the time so far. It comes before the first sample.
    pub fn start_again(&mut self) {
        (self.last, self.started) = ((Duration::ZERO, thread_time()), Instant::now());
    }

    /// Grows with the number of samples, which bounds both their cost and their room.
    pub fn period(&self) -> Duration {
        let (used, room) = (self.streaks.len(), self.streaks.capacity());
        Duration::from_millis(match self.taken {
            ..4 => 1,
            4..6 => 2,
            _ if used < room / 3 => 4,
            _ if used < room / 2 => 16,
            _ => 100,
        })
    }

    /// Returns how long this pass, and this function, have been seen. Allocates nothing.
    pub fn take(&mut self, activity: Activity, function: Option<Address>) -> (Duration, Duration) {
        self.add(activity, function, 1, (self.started.elapsed(), thread_time()));
        (self.last.0 - self.pass_since, self.last.0 - self.function_since)
    }

    /// What follows the last sample is the end of writing the object.
    pub fn end(&mut self) {
        self.end_at((self.started.elapsed(), thread_time()));
    }

    fn end_at(&mut self, now: Moment) {
        self.add(if self.streaks.is_empty() { Activity::Unknown } else { Activity::Emission }, None, 0, now);
    }

    fn add(&mut self, activity: Activity, function: Option<Address>, samples: u64, now: Moment) {
        let (time, work) = (now.0 - self.last.0, now.1.saturating_sub(self.last.1));
        let wait = Some(time.saturating_sub(work)).filter(|&wait| wait >= LEAST_WAIT).unwrap_or_default();
        let weight = Weight { samples, time_ns: time.as_nanos() as u64, wait_ns: wait.as_nanos() as u64 };
        (self.last, self.taken) = (now, self.taken + 1);
        let name = match activity {
            _ if work > LONGEST_SILENCE => NO_NAME,
            Activity::Unknown => NO_NAME,
            Activity::Emission => self.place_of(EMISSION.as_bytes()),
            Activity::Manager => self.place_of(PASS_MANAGER.as_bytes()),
            Activity::Pass(name) => self.place_of(name),
        };
        let is_full = self.streaks.len() == self.streaks.capacity();
        match self.streaks.last_mut() {
            Some(last) if (last.name, last.function) == (name, function) => last.weight.add(&weight),
            last => {
                if last.is_none_or(|last| last.function != function) {
                    self.function_since = now.0;
                }
                self.pass_since = now.0;
                if is_full || name == NO_NAME {
                    self.undivided.add(&Weight { samples: 0, ..weight });
                } else {
                    self.streaks.push(Streak { name, function, weight });
                }
            }
        }
    }

    fn name(&self, place: u16) -> &[u8] {
        &self.name_bytes[self.names[usize::from(place)].clone()]
    }

    fn place_of(&mut self, name: &[u8]) -> u16 {
        let (count, start) = (self.names.len(), self.name_bytes.len());
        (0..count as u16).find(|&place| self.name(place) == name).unwrap_or_else(|| {
            if count == MOST_NAMES || start + name.len() > NAME_BYTES {
                return NO_NAME;
            }
            self.name_bytes.extend_from_slice(name);
            self.names.push(start..start + name.len());
            count as u16
        })
    }

    /// Adds the back end's passes and hotspots to a log, and returns each function's weight by its
    /// index. `function_at` gives that index, the function's name and its size.
    pub fn add_to<'a>(
        &'a self,
        log: &mut Log<'a>,
        function_at: impl Fn(Address) -> Option<(usize, &'a [u8], u32)>,
    ) -> BTreeMap<usize, Weight> {
        let mut total = self.undivided;
        let mut passes: BTreeMap<&[u8], Weight> = BTreeMap::new();
        passes.extend((total.time_ns > 0).then_some((UNDIVIDED.as_bytes(), total)));
        let mut functions: BTreeMap<_, BTreeMap<&[u8], Weight>> = BTreeMap::new();
        for Streak { name, function, weight } in &self.streaks {
            total.add(weight);
            passes.entry(self.name(*name)).or_default().add(weight);
            if let Some(function) = function.and_then(&function_at) {
                functions.entry(function).or_default().entry(self.name(*name)).or_default().add(weight);
            }
        }
        (log.module.backend_time_ns, log.module.backend_wait_ns) = (Some(total.time_ns), total.wait_ns());
        log.module.samples = Some(total.samples);
        log.passes.extend(passes.iter().map(|(&name, weight)| Pass {
            name: name.into(),
            stage: Stage::Backend,
            samples: Some(weight.samples),
            time_ns: weight.time_ns,
            wait_ns: weight.wait_ns(),
            ..Pass::default()
        }));
        let mut wholes: BTreeMap<usize, Weight> = BTreeMap::new();
        for ((index, function, size), by_pass) in functions {
            by_pass.values().for_each(|weight| wholes.entry(index).or_default().add(weight));
            let slowest = by_pass.iter().max_by_key(|(_, weight)| weight.time_ns - weight.wait_ns);
            let kept =
                by_pass.iter().filter(|&pass| pass.1.samples >= HOTSPOT_SAMPLES || Some(pass) == slowest);
            log.hotspots.extend(kept.map(|(&name, weight)| Hotspot {
                name: name.into(),
                stage: Stage::Backend,
                function: function.into(),
                instructions_before: size.into(),
                instructions_after: size.into(),
                samples: Some(weight.samples),
                time_ns: weight.time_ns,
                wait_ns: weight.wait_ns(),
                ..Hotspot::default()
            }));
        }
        wholes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GREEDY: Activity = Activity::Pass(b"Greedy");
    const PRINTER: Activity = Activity::Pass(b"Printer");

    /// Each moment is the milliseconds of wall and of processor time since the start.
    fn sampled(seen: &[(Activity, [u64; 2])], end: [u64; 2]) -> Samples {
        let moment = |[wall, work]: [u64; 2]| (Duration::from_millis(wall), Duration::from_millis(work));
        let mut samples = Samples { last: moment([0, 0]), ..Samples::new(0) };
        let function = Some(Address(std::num::NonZeroUsize::MIN));
        seen.iter().for_each(|&(activity, at)| samples.add(activity, function, 1, moment(at)));
        samples.end_at(moment(end));
        samples
    }

    fn passes(samples: &Samples) -> String {
        let mut log = Log::default();
        samples.add_to(&mut log, |_| None);
        assert_eq!(log.module.backend_time_ns, Some(samples.last.0.as_nanos() as u64));
        let shown = |pass: &Pass| {
            format!("{} {}-{}", pass.name, pass.time_ns / 1_000_000, pass.wait_ns.unwrap_or(0) / 1_000_000)
        };
        log.passes.iter().map(shown).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn samples_thin_out_under_one_long_pass_too() {
        let mut samples = Samples::new(0);
        let mut period_after = |count| {
            (0..count).for_each(|_| _ = samples.take(Activity::Manager, None));
            samples.period().as_millis()
        };
        assert_eq!([0, 4, 10_000].map(&mut period_after), [1, 2, 4]);
    }

    #[test]
    fn a_wait_stays_with_the_pass_that_is_seen_next_and_does_not_make_it_the_slowest() {
        let samples = sampled(&[(GREEDY, [3, 3]), (PRINTER, [44, 4])], [46, 6]);
        assert_eq!(passes(&samples), "(set-up and emission) 2-0, Greedy 3-0, Printer 41-40");
        let mut log = Log::default();
        let functions = samples.add_to(&mut log, |_| Some((7, b"f", 1)));
        assert_eq!(functions[&7], Weight { samples: 2, time_ns: 44_000_000, wait_ns: 40_000_000 });
        assert_eq!(
            log.hotspots.iter().map(|hotspot| hotspot.name.to_string()).collect::<Vec<_>>(),
            ["Greedy"]
        );
    }

    #[test]
    fn time_without_usable_samples_goes_to_no_pass() {
        assert_eq!(passes(&sampled(&[], [90, 80])), "(undivided) 90-10");
        assert_eq!(passes(&sampled(&[(Activity::Unknown, [1, 1])], [2, 2])), "(undivided) 2-0");
        assert_eq!(
            passes(&sampled(&[(GREEDY, [1, 1]), (PRINTER, [901, 901])], [1401, 1401])),
            "(undivided) 1400-0, Greedy 1-0"
        );
    }
}
