//! Work that follows a crash, when the heap may be locked or broken.

use std::ptr;

use super::clock::{INHERITED, process_time, thread_time};

/// Even a large log takes less. After that the copy is taken to be stuck.
const MOST_SECONDS: u32 = 2;

/// Does the work in a copy of this process, and waits for that. Whatever befalls the copy, the host ends as it
/// would have. It is safe in a signal handler.
pub fn in_a_copy(work: impl FnOnce()) {
    let times = (thread_time(), process_time());
    // SAFETY: the copy has this thread alone and never returns. Without `fork`'s handlers and without SIGCHLD,
    // neither the host nor the C library hears of it. The other calls take only what is here.
    unsafe {
        let copy = libc::syscall(libc::SYS_clone, 0, 0, 0, 0, 0);
        if copy == 0 {
            libc::prctl(libc::PR_SET_DUMPABLE, 0);
            for signal in
                [libc::SIGALRM, libc::SIGSEGV, libc::SIGBUS, libc::SIGABRT, libc::SIGILL, libc::SIGTRAP]
            {
                libc::signal(signal, libc::SIG_DFL);
            }
            libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), ptr::null_mut());
            libc::close(libc::STDERR_FILENO);
            libc::open(c"/dev/null".as_ptr(), libc::O_WRONLY);
            let _ = INHERITED.set(times);
            libc::alarm(MOST_SECONDS);
            super::fault::contain(work);
            libc::syscall(libc::SYS_exit_group, 0);
        } else if copy > 0 {
            while libc::syscall(libc::SYS_wait4, copy, 0, libc::__WALL, 0) < 0
                && *libc::__errno_location() == libc::EINTR
            {}
        }
    }
}
