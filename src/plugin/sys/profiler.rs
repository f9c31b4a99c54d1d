//! The kernel's profiling timer, which signals whichever thread is at work, and that thread's stack.

use std::ffi::{c_int, c_void};
use std::time::Duration;
use std::{mem, ptr};

use super::clock::thread_time;

pub const MOST_FRAMES: usize = 128;

/// False if the host, or a profiler around it, already uses the signal.
pub fn start(period: Duration, handler: extern "C" fn(c_int)) -> bool {
    // The unwinder is loaded at its first use, which must not be in a handler.
    with_stack(|_| ());
    // SAFETY: all zeros is a valid `sigaction`, and the calls only read what they are given.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        if libc::sigaction(libc::SIGPROF, ptr::null(), &mut action) != 0
            || action.sa_sigaction != libc::SIG_DFL
        {
            return false;
        }
        (action.sa_sigaction, action.sa_flags) = (handler as usize, libc::SA_RESTART);
        libc::sigfillset(&mut action.sa_mask);
        libc::sigaction(libc::SIGPROF, &action, ptr::null_mut()) == 0 && set_period(period)
    }
}

/// It is safe in the handler.
pub fn set_period(period: Duration) -> bool {
    let time = libc::timeval { tv_sec: 0, tv_usec: period.subsec_micros().into() };
    let timer = libc::itimerval { it_interval: time, it_value: time };
    // SAFETY: the call only reads the times.
    unsafe { libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, ptr::null_mut::<c_void>()) == 0 }
}

/// Before glibc 2.35 the unwinder takes the loader's lock, which the interrupted code may hold.
pub fn unwinds_without_a_lock() -> bool {
    // SAFETY: the call reads a string that ends in NUL.
    !unsafe { libc::dlsym(libc::RTLD_DEFAULT, c"_dl_find_object".as_ptr()) }.is_null()
}

pub fn keeping_errno(work: impl FnOnce()) {
    // SAFETY: `errno` is in the C library's own static storage.
    unsafe {
        let errno = *libc::__errno_location();
        work();
        *libc::__errno_location() = errno;
    }
}

/// For the handler: shows `look` the innermost frames, of which the first few are the handler's own.
pub fn with_stack(look: impl FnOnce(&[*mut c_void])) {
    let mut frames = [ptr::null_mut(); MOST_FRAMES];
    // SAFETY: the call fills in at most that many.
    let count = unsafe { libc::backtrace(frames.as_mut_ptr(), MOST_FRAMES as c_int) };
    look(&frames[..count.max(0) as usize]);
}

/// The time that each sample stands for: that of its own thread, since that thread's last one.
pub struct Shares {
    /// Each thread's id and its processor time then, the newest last.
    threads: Vec<(i64, Duration)>,
}

impl Shares {
    /// While the thread at work is in another handler, the kernel signals one that sleeps. That has used less.
    const LEAST: Duration = Duration::from_micros(500);
    const MOST_THREADS: usize = 4096;

    pub fn start() -> Self {
        let mut threads = Vec::with_capacity(Self::MOST_THREADS);
        threads.push((thread_id(), thread_time()));
        Self { threads }
    }

    /// `None` if this thread has not been at work. It allocates nothing.
    pub fn take(&mut self, period: Duration) -> Option<Duration> {
        let (id, now) = (thread_id(), thread_time());
        if let Some((_, last)) = self.threads.iter_mut().rfind(|(known, _)| *known == id) {
            return Some(now.saturating_sub(mem::replace(last, now))).filter(|&time| time >= Self::LEAST);
        }
        if self.threads.len() == Self::MOST_THREADS {
            return (now >= Self::LEAST).then_some(period);
        }
        self.threads.push((id, now));
        // A whole period makes up for what follows a thread's last sample, and for threads that get none.
        (now >= Self::LEAST).then_some(now.max(period))
    }
}

fn thread_id() -> i64 {
    // SAFETY: the call has no effect.
    unsafe { libc::syscall(libc::SYS_gettid) }
}
