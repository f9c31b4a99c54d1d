//! Self times, for one subtraction at each end of a run.
//!
//! The stopwatch stands still while we work, and when a run ends it is set back to where that run
//! began. So from a run's start to its end it gains that run's self time, and no more.
//!
//! Waits for a processor are taken out, so it gains processor time. That takes a system call, which is
//! made only after an interval between two callbacks that is long enough to hold a wait.
//!
//! The arithmetic wraps, as a move to another processor may set the clock back a little.

/// About 0.3 ms of a processor's counter, and less than any turn that the kernel gives a rival.
const LONG_TICKS: u64 = 800_000;
/// While no wait is found, what counts as long creeps up to this, about the length of a usual turn.
const LONGEST_TICKS: u64 = 8 * LONG_TICKS;
/// A wait of less than this is the difference between two clocks.
const LEAST_WAIT_TICKS: u64 = 40_000;

pub struct Stopwatch {
    start: u64,
    /// The time less the reading, while it runs.
    offset: u64,
    /// When it last stood still, unless that has been checked for a wait, and when it went on.
    unchecked_since: u64,
    resumed: u64,
    /// The time since the start less the processor time, when that was last read.
    waited: u64,
    long: u64,
}

#[derive(Clone, Copy)]
pub struct Pause {
    /// The time.
    pub at: u64,
    pub reading: u64,
}

/// What the clock gained, or 0 if it lost.
#[inline(always)]
pub fn gain(from: u64, to: u64) -> u64 {
    (to.wrapping_sub(from) as i64).max(0) as u64
}

impl Pause {
    #[inline(always)]
    pub fn since(self, reading: u64) -> u64 {
        gain(reading, self.reading)
    }
}

impl Stopwatch {
    /// It stands at 0.
    pub fn new(now: u64) -> Self {
        Self { start: now, offset: now, unchecked_since: now, resumed: now, waited: 0, long: LONG_TICKS }
    }

    pub fn at_start(&self) -> Pause {
        Pause { at: self.start, reading: 0 }
    }

    #[inline(always)]
    pub fn is_long(&self, from: u64, to: u64) -> bool {
        to.wrapping_sub(from) > self.long
    }

    #[inline(always)]
    pub fn has_run_long(&self, now: u64) -> bool {
        self.is_long(self.unchecked_since, now)
    }

    /// The waiting since the last call, as far as it fits between `since` and `now`.
    pub fn new_wait(&mut self, since: u64, now: u64, processor_time: u64) -> u64 {
        let waited = self.since_start(now).saturating_sub(processor_time);
        let wait = waited.saturating_sub(std::mem::replace(&mut self.waited, waited)).min(gain(since, now));
        let wait = if wait < LEAST_WAIT_TICKS { 0 } else { wait };
        // A short wait that was found anyway says that the processor is shared in short turns.
        self.long = match wait {
            0 | LONGEST_TICKS.. => (self.long + self.long / 16).min(LONGEST_TICKS),
            _ => LONG_TICKS,
        };
        wait
    }

    /// Returns the waiting since the last pause began: ours, while the stopwatch stood still, and the
    /// run's, by which the reading is set back.
    pub fn take_out_wait(&mut self, now: u64, processor_time: u64) -> (u64, u64) {
        let wait = self.new_wait(self.unchecked_since, now, processor_time);
        // What was left unchecked takes next to no work, so if it was long, it was a wait.
        let stood = Some(gain(self.unchecked_since, self.resumed)).filter(|&stood| stood > LONG_TICKS);
        let ours = stood.unwrap_or(0).min(wait);
        let runs = (wait - ours).min(gain(self.resumed, now));
        self.offset = self.offset.wrapping_add(runs);
        (wait - runs, runs)
    }

    #[inline(always)]
    pub fn pause(&self, now: u64) -> Pause {
        Pause { at: now, reading: now.wrapping_sub(self.offset) }
    }

    #[inline(always)]
    pub fn resume(&mut self, reading: u64, unchecked_since: u64, now: u64) {
        self.unchecked_since = unchecked_since;
        (self.offset, self.resumed) = (now.wrapping_sub(reading), now);
    }

    pub fn since_start(&self, time: u64) -> u64 {
        gain(self.start, time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The self times of a run and of one inside it. We work from each first time to the second.
    fn nested(outer_start: [u64; 2], start: [u64; 2], end: [u64; 2], outer_end: [u64; 2]) -> [u64; 2] {
        let mut stopwatch = Stopwatch::new(100);
        let [outer, inner] = [outer_start, start].map(|[from, to]| {
            let reading = stopwatch.pause(from).reading;
            stopwatch.resume(reading, from, to);
            reading
        });
        [(inner, end), (outer, outer_end)].map(|(reading, [from, to])| {
            let ticks = stopwatch.pause(from).since(reading);
            stopwatch.resume(reading, from, to);
            ticks
        })
    }

    #[test]
    fn a_run_gets_neither_our_time_nor_that_of_runs_inside_it() {
        assert_eq!(nested([103, 107], [115, 131], [163, 227], [355, 611]), [32, 8 + 128]);
    }

    #[test]
    fn a_clock_that_steps_back_makes_no_huge_time() {
        assert_eq!(nested([90, 91], [95, 96], [80, 81], [85, 86]), [0, 8]);
    }
}
