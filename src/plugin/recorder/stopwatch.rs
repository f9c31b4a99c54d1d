//! Self times, for one subtraction at each end of a run.
//!
//! The stopwatch stands still while we work, and when a run ends it is set back to where that run
//! began. So from a run's start to its end it gains that run's self time, and no more.
//!
//! The arithmetic wraps, as a move to another processor may set the clock back a little.

pub struct Stopwatch {
    start: u64,
    /// The time less the reading, while it runs.
    offset: u64,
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
        Self { start: now, offset: now }
    }

    #[inline(always)]
    pub fn pause(&self, now: u64) -> Pause {
        Pause { at: now, reading: now.wrapping_sub(self.offset) }
    }

    #[inline(always)]
    pub fn resume(&mut self, reading: u64, now: u64) {
        self.offset = now.wrapping_sub(reading);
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
            stopwatch.resume(reading, to);
            reading
        });
        [(inner, end), (outer, outer_end)].map(|(reading, [from, to])| {
            let ticks = stopwatch.pause(from).since(reading);
            stopwatch.resume(reading, to);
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
