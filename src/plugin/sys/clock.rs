//! Wall time and processor time.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// After this the rate of the counter is known to a few parts in a million.
const CALIBRATION: Duration = Duration::from_millis(20);

/// What a pipeline is timed with. It is read four times for each pass run.
pub trait Clock {
    /// The wall time, in ticks.
    fn now(&self) -> u64;
    /// Whether `counter` is the same as `now`.
    fn is_counter(&self) -> bool;
    /// The processor's own clock, which is read with no call.
    fn counter() -> u64;
    /// The ticks that this thread has spent on a processor since the clock started. It takes a
    /// system call.
    fn processor_time(&self) -> u64;
    fn nanoseconds_per_tick(&self) -> f64;
}

/// The processor's counter where it runs at one rate, measured against the system's clock since
/// the start. Else the system's clock.
pub struct SystemClock {
    started: Instant,
    pub(super) counter_at_start: Option<u64>,
    thread_time_at_start: Duration,
    /// Set once the counter has been measured for long enough.
    ticks_per_nanosecond: OnceLock<f64>,
}

impl SystemClock {
    pub fn start() -> Self {
        let (is_steady, thread_time_at_start) = (counter::is_steady(), thread_time());
        let started = Instant::now();
        Self {
            started,
            counter_at_start: is_steady.then(counter::read),
            thread_time_at_start,
            ticks_per_nanosecond: OnceLock::new(),
        }
    }

    #[cold]
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// How much of `elapsed` this thread has spent off the processor.
    pub fn waited(&self) -> Duration {
        self.elapsed().saturating_sub(thread_time().saturating_sub(self.thread_time_at_start))
    }
}

impl Clock for SystemClock {
    #[inline]
    fn now(&self) -> u64 {
        match self.counter_at_start {
            Some(_) => counter::read(),
            None => self.elapsed().as_nanos() as u64,
        }
    }

    fn is_counter(&self) -> bool {
        self.counter_at_start.is_some()
    }

    #[inline(always)]
    fn counter() -> u64 {
        counter::read()
    }

    fn processor_time(&self) -> u64 {
        let scale = self.ticks_per_nanosecond.get().copied().unwrap_or_else(|| {
            let scale = self.nanoseconds_per_tick().recip();
            if self.elapsed() > CALIBRATION {
                *self.ticks_per_nanosecond.get_or_init(|| scale)
            } else {
                scale
            }
        });
        ((nanoseconds(thread_time()) - nanoseconds(self.thread_time_at_start)) as f64 * scale) as u64
    }

    fn nanoseconds_per_tick(&self) -> f64 {
        self.counter_at_start.map_or(1.0, |start| {
            nanoseconds(self.elapsed()) as f64 / counter::read().saturating_sub(start).max(1) as f64
        })
    }
}

/// `process_time`, for hundreds of readings in a row. Each would take a system call, so for a moment
/// after one, too short for a rival's turn, it goes by the wall clock.
pub struct ProcessTimer {
    asked_at: Instant,
    answer: Duration,
    last: Duration,
}

impl ProcessTimer {
    const TRUSTED: Duration = Duration::from_micros(400);

    pub fn start() -> Self {
        let answer = process_time();
        Self { asked_at: Instant::now(), answer, last: answer }
    }

    /// It never goes back.
    pub fn now(&mut self) -> Duration {
        let mut since = self.asked_at.elapsed();
        if since > Self::TRUSTED {
            (self.answer, self.asked_at, since) = (process_time(), Instant::now(), Duration::ZERO);
        }
        self.last = self.last.max(self.answer + since);
        self.last
    }
}

/// In 64 bits, which turn into a float with one instruction.
fn nanoseconds(time: Duration) -> i64 {
    time.as_nanos() as i64
}

/// In a copy of the process, whose clocks start at 0: the thread's time and the process's when it was made.
pub(super) static INHERITED: OnceLock<(Duration, Duration)> = OnceLock::new();

/// The processor time of this thread.
pub fn thread_time() -> Duration {
    read(libc::CLOCK_THREAD_CPUTIME_ID) + INHERITED.get().map_or(Duration::ZERO, |times| times.0)
}

/// That of all threads, since the `fork`.
pub fn process_time() -> Duration {
    read(libc::CLOCK_PROCESS_CPUTIME_ID) + INHERITED.get().map_or(Duration::ZERO, |times| times.1)
}

pub(super) fn read(clock: libc::clockid_t) -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(target_arch = "x86_64")]
mod counter {
    use once_cell::sync::Lazy;

    /// The kernel has tested it, across processors and sleep states, if it offers it. A virtual
    /// machine often does that, and keeps time by another.
    pub fn is_steady() -> bool {
        static STEADY: Lazy<bool> = Lazy::new(|| {
            let sources = std::fs::read("/sys/devices/system/clocksource/clocksource0/available_clocksource");
            sources.is_ok_and(|names| names.split(u8::is_ascii_whitespace).any(|name| name == b"tsc"))
        });
        *STEADY
    }

    #[inline]
    pub fn read() -> u64 {
        // SAFETY: every x86-64 processor has the instruction, and it has no effect.
        unsafe { std::arch::x86_64::_rdtsc() }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod counter {
    pub fn is_steady() -> bool {
        false
    }

    pub fn read() -> u64 {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_short_waits_are_no_processor_time() {
        let mut timer = ProcessTimer::start();
        for _ in 0..50 {
            std::thread::sleep(ProcessTimer::TRUSTED / 4);
            assert!(timer.now() <= process_time() + ProcessTimer::TRUSTED);
        }
    }
}
