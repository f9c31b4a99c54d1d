//! A clock that is read four times for each pass run, so the cheapest that is steady.

use std::time::Instant;

use crate::plugin::recorder::Ticker;

/// The processor's counter where it runs at one rate, measured against the system's clock over
/// the pipeline itself. Else the system's clock.
pub struct Clock {
    started: Instant,
    counter_at_start: Option<u64>,
}

impl Clock {
    pub fn start() -> Self {
        let is_steady = counter::is_steady();
        Self { started: Instant::now(), counter_at_start: is_steady.then(counter::read) }
    }

    #[cold]
    fn nanoseconds(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }
}

impl Ticker for Clock {
    #[inline]
    fn now(&self) -> u64 {
        match self.counter_at_start {
            Some(_) => counter::read(),
            None => self.nanoseconds(),
        }
    }

    fn is_counter(&self) -> bool {
        self.counter_at_start.is_some()
    }

    #[inline(always)]
    fn counter() -> u64 {
        counter::read()
    }

    fn nanoseconds_per_tick(&self) -> f64 {
        self.counter_at_start.map_or(1.0, |start| {
            self.started.elapsed().as_nanos() as f64 / counter::read().saturating_sub(start).max(1) as f64
        })
    }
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
