//! The back end's time, from samples of what it is running.
//!
//! Each sample stands for one period, and the periods are scaled to the back end's wall time. So a
//! wait for the processor is spread over all passes, and doesn't fall on the one that it hit.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::recorder::{FunctionId, Handle};
use crate::format::names::{EMISSION, PASS_MANAGER};
use crate::format::{Hotspot, Log, Pass, Stage};

/// A signal handler can't allocate, so room for the samples is made first, by the module's size.
const INSTRUCTIONS_PER_STREAK: usize = 16;
const LEAST_STREAKS: usize = 1 << 12;
const MOST_STREAKS: usize = 1 << 16;
/// Beside each function's slowest pass, a log keeps the hotspots with this many samples.
const HOTSPOT_SAMPLES: u64 = 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    /// Outside the pass manager's run.
    Emission,
    Manager,
    Pass(Handle),
}

/// Samples in a row that saw the same.
struct Streak {
    activity: Activity,
    function: Option<FunctionId>,
    samples: u32,
    microseconds: u32,
}

#[derive(Clone, Copy, Default)]
struct Weight {
    samples: u64,
    microseconds: u64,
}

impl Weight {
    fn add(&mut self, streak: &Streak) {
        self.samples += u64::from(streak.samples);
        self.microseconds += u64::from(streak.microseconds);
    }
}

pub struct Samples {
    streaks: Vec<Streak>,
    taken: u64,
    started: Instant,
    /// When the present pass, and the present function, were first seen.
    pub pass_since: Instant,
    pub function_since: Instant,
}

impl Samples {
    pub fn new(instructions: usize) -> Self {
        let room = (instructions / INSTRUCTIONS_PER_STREAK).clamp(LEAST_STREAKS, MOST_STREAKS);
        let now = Instant::now();
        Self {
            streaks: Vec::with_capacity(room),
            taken: 0,
            started: now,
            pass_since: now,
            function_since: now,
        }
    }

    pub fn restart(&mut self) {
        self.streaks.clear();
        self.taken = 0;
        self.started = Instant::now();
    }

    /// Grows with the number of samples, which bounds both their cost and their room.
    pub fn period(&self) -> Duration {
        let (used, room) = (self.streaks.len(), self.streaks.capacity());
        Duration::from_millis(match self.taken {
            ..25 => 1,
            25..1_000 => 2,
            _ if used < room / 3 => 4,
            _ if used < room / 2 => 16,
            _ => 100,
        })
    }

    /// Allocates nothing: it runs in a signal handler.
    pub fn add(&mut self, activity: Activity, function: Option<FunctionId>, now: Instant) {
        let microseconds = self.period().as_micros() as u32;
        self.taken += 1;
        let is_full = self.streaks.len() == self.streaks.capacity();
        match self.streaks.last_mut() {
            Some(last) if (last.activity, last.function) == (activity, function) => {
                last.samples = last.samples.saturating_add(1);
                last.microseconds = last.microseconds.saturating_add(microseconds);
            }
            last => {
                if last.is_none_or(|last| last.function != function) {
                    self.function_since = now;
                }
                self.pass_since = now;
                if !is_full {
                    self.streaks.push(Streak { activity, function, samples: 1, microseconds });
                }
            }
        }
    }

    /// Adds the back end's passes and hotspots to a log, and returns each function's samples and time.
    /// `function_of` gives a function's name and size, unless functions aren't recorded.
    pub fn add_to<'a>(
        &self,
        log: &mut Log<'a>,
        ended: Instant,
        name_of: impl Fn(Handle) -> &'a [u8],
        function_of: impl Fn(FunctionId) -> Option<(&'a [u8], u32)>,
    ) -> BTreeMap<FunctionId, (u64, u64)> {
        let mut total = Weight::default();
        let mut passes: BTreeMap<&[u8], Weight> = BTreeMap::new();
        let mut functions: BTreeMap<FunctionId, (Weight, BTreeMap<&[u8], Weight>)> = BTreeMap::new();
        for streak in &self.streaks {
            let name = match streak.activity {
                Activity::Emission => EMISSION.as_bytes(),
                Activity::Manager => PASS_MANAGER.as_bytes(),
                Activity::Pass(pass) => name_of(pass),
            };
            total.add(streak);
            passes.entry(name).or_default().add(streak);
            if let Some(function) = streak.function {
                let (whole, by_pass) = functions.entry(function).or_default();
                whole.add(streak);
                by_pass.entry(name).or_default().add(streak);
            }
        }
        let time_ns = ended.duration_since(self.started).as_nanos();
        if passes.is_empty() {
            passes.insert(EMISSION.as_bytes(), Weight::default());
        }
        let nanoseconds = |weight: &Weight| {
            (time_ns * u128::from(weight.microseconds))
                .checked_div(total.microseconds.into())
                .unwrap_or(time_ns) as u64
        };
        log.module.backend_time_ns = Some(time_ns as u64);
        log.module.samples = Some(total.samples);
        log.passes.extend(passes.iter().map(|(&name, weight)| Pass {
            name: name.into(),
            stage: Stage::Backend,
            samples: Some(weight.samples),
            time_ns: nanoseconds(weight),
            ..Pass::default()
        }));
        for (&id, (_, by_pass)) in &functions {
            let Some((function, size)) = function_of(id) else { continue };
            let slowest = by_pass.iter().max_by_key(|(_, weight)| weight.microseconds).map(|(&name, _)| name);
            let kept = by_pass
                .iter()
                .filter(|&(&name, weight)| weight.samples >= HOTSPOT_SAMPLES || Some(name) == slowest);
            log.hotspots.extend(kept.map(|(&name, weight)| Hotspot {
                name: name.into(),
                stage: Stage::Backend,
                function: function.into(),
                instructions_before: size.into(),
                instructions_after: size.into(),
                samples: Some(weight.samples),
                time_ns: nanoseconds(weight),
                ..Hotspot::default()
            }));
        }
        functions.iter().map(|(&id, (whole, _))| (id, (whole.samples, nanoseconds(whole)))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_thin_out_under_one_long_pass_too() {
        let mut samples = Samples::new(0);
        let mut period_after = |count| {
            (0..count).for_each(|_| samples.add(Activity::Manager, None, Instant::now()));
            samples.period().as_millis()
        };
        assert_eq!([0, 100, 10_000].map(&mut period_after), [1, 2, 4]);
    }

    #[test]
    fn the_wall_time_is_shared_out_by_samples() {
        let pass = |address: usize| Activity::Pass(Handle(address.try_into().unwrap()));
        let mut samples = Samples::new(0);
        for (activity, function) in
            [(pass(1), Some(0)), (pass(1), Some(0)), (pass(2), Some(0)), (Activity::Emission, None)]
        {
            samples.add(activity, function, Instant::now());
        }
        let mut log = Log::default();
        let name_of = |pass: Handle| if pass.0.get() == 1 { &b"Greedy"[..] } else { b"Printer" };
        let functions =
            samples
                .add_to(&mut log, samples.started + Duration::from_nanos(400), name_of, |_| Some((b"f", 1)));
        let times: Vec<_> = log.passes.iter().map(|pass| (pass.name.to_string(), pass.time_ns)).collect();
        assert_eq!(times, [(EMISSION.into(), 100), ("Greedy".into(), 200), ("Printer".into(), 100)]);
        assert_eq!(functions[&0], (3, 300));
        assert_eq!(log.hotspots.iter().map(|hotspot| hotspot.time_ns).collect::<Vec<_>>(), [200]);
    }
}
