//! The kernel's profiling timer, which signals whichever thread is at work, and that thread's stack.

use std::ffi::{c_int, c_void};
use std::time::Duration;
use std::{mem, ptr};

/// The handler's own, and the kernel's return from it.
const OWN_FRAMES: usize = 3;
const MOST_FRAMES: usize = 128;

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
        let time = libc::timeval { tv_sec: 0, tv_usec: period.subsec_micros().into() };
        let timer = libc::itimerval { it_interval: time, it_value: time };
        libc::sigaction(libc::SIGPROF, &action, ptr::null_mut()) == 0
            && libc::syscall(libc::SYS_setitimer, libc::ITIMER_PROF, &timer, ptr::null_mut::<c_void>()) == 0
    }
}

/// For the handler: shows `look` the interrupted code's innermost frames, and leaves `errno` as it was.
#[inline(never)]
pub fn with_stack(look: impl FnOnce(&[*mut c_void])) {
    let mut frames = [ptr::null_mut(); MOST_FRAMES];
    // SAFETY: the call fills in at most that many. `errno` is in the C library's own static storage.
    unsafe {
        let errno = *libc::__errno_location();
        let count = libc::backtrace(frames.as_mut_ptr(), MOST_FRAMES as c_int);
        look(frames.get(OWN_FRAMES..count as usize).unwrap_or_default());
        *libc::__errno_location() = errno;
    }
}
