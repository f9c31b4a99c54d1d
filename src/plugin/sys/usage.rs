//! What the kernel has counted for this process. It is safe in a signal handler.

use std::time::Duration;

fn usage(whose: libc::c_int) -> libc::rusage {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(whose, &mut usage);
        usage
    }
}

pub fn peak_memory_bytes() -> u64 {
    usage(libc::RUSAGE_SELF).ru_maxrss as u64 * 1024
}

/// The processor time of the children that it has waited for.
pub fn time_of_children() -> Duration {
    let (usage, time) = (usage(libc::RUSAGE_CHILDREN), |time: libc::timeval| {
        Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)
    });
    time(usage.ru_utime) + time(usage.ru_stime)
}
