//! Timers that signal the thread that set them, on a real-time signal that the host doesn't use.

use std::ffi::{c_int, c_void};
use std::time::Duration;
use std::{mem, ptr};

use once_cell::sync::Lazy;

use super::context;

#[derive(Clone, Copy, PartialEq)]
pub enum AlarmClock {
    Wall,
    /// The processor time of the thread.
    ThreadTime,
}

pub struct Alarm {
    timer: libc::timer_t,
    period: Duration,
}

static SIGNAL: Lazy<Option<c_int>> = Lazy::new(|| {
    // Valgrind and qemu keep the highest ones.
    (libc::SIGRTMIN()..libc::SIGRTMAX() - 3).rev().find(|&signal| {
        // SAFETY: all zeros is a valid `sigaction`, and `ring` has the signature that SA_SIGINFO asks for.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut action) != 0 || action.sa_sigaction != libc::SIG_DFL
            {
                return false;
            }
            action.sa_sigaction = ring as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, ptr::null_mut()) == 0
        }
    })
});

/// A timer carries its thread's slot, with the clock in the lowest bit. A handler can't use
/// thread-local storage, whose first use after another library was loaded allocates.
extern "C" fn ring(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel filled in `info`, and only our timers use this signal. Slots are never freed.
    unsafe {
        if (*info).si_code != libc::SI_TIMER {
            return;
        }
        let errno = *libc::__errno_location();
        let value = (*info).si_value().sival_ptr;
        let clock = if value.addr() & 1 == 0 { AlarmClock::Wall } else { AlarmClock::ThreadTime };
        (*value.map_addr(|address| address & !1).cast::<context::Slot>())
            .interrupt(|pipeline| pipeline.tick(clock));
        *libc::__errno_location() = errno;
    }
}

impl Alarm {
    /// `None` where the system has no signal or timer to spare.
    pub fn start(clock: AlarmClock, period: Duration) -> Option<Self> {
        let slot = ptr::from_ref(context::Slot::of_this_thread()).cast_mut();
        let (id, bit) = if clock == AlarmClock::Wall {
            (libc::CLOCK_MONOTONIC, 0)
        } else {
            (libc::CLOCK_THREAD_CPUTIME_ID, 1)
        };
        let mut timer = ptr::null_mut();
        // SAFETY: all zeros is a valid `sigevent`, and the call only reads it and fills in `timer`.
        let status = unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
            event.sigev_signo = (*SIGNAL)?;
            event.sigev_value.sival_ptr = slot.map_addr(|address| address | bit).cast();
            libc::timer_create(id, &mut event, &mut timer)
        };
        let mut alarm = (status == 0).then(|| Self { timer, period: Duration::ZERO })?;
        alarm.set(period);
        Some(alarm)
    }

    /// A period of zero silences it.
    pub fn set(&mut self, period: Duration) {
        if mem::replace(&mut self.period, period) != period {
            let time =
                libc::timespec { tv_sec: period.as_secs() as _, tv_nsec: period.subsec_nanos().into() };
            // SAFETY: the timer is ours, and the call only reads the times.
            unsafe {
                libc::timer_settime(
                    self.timer,
                    0,
                    &libc::itimerspec { it_interval: time, it_value: time },
                    ptr::null_mut(),
                )
            };
        }
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        // SAFETY: the timer is ours, and is not used again.
        unsafe { libc::timer_delete(self.timer) };
    }
}
