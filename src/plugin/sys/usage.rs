//! What the kernel has counted for this process. It is safe in a signal handler.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

/// `getrusage`'s peak survives `exec`, so up to this it may be that of whoever started the compiler.
static INHERITED_PEAK: AtomicU64 = AtomicU64::new(0);

fn usage(whose: libc::c_int) -> libc::rusage {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(whose, &mut usage);
        usage
    }
}

pub fn note_inherited_peak() {
    INHERITED_PEAK.store(usage(libc::RUSAGE_SELF).ru_maxrss as u64, Ordering::Relaxed);
}

pub fn peak_memory_bytes() -> u64 {
    let peak = usage(libc::RUSAGE_SELF).ru_maxrss as u64;
    1024 * if peak > INHERITED_PEAK.load(Ordering::Relaxed) { peak } else { own_peak().unwrap_or(peak) }
}

/// In kibibytes. It is always this program's own, and dearer to ask for.
fn own_peak() -> Option<u64> {
    let mut status = [0u8; 2048];
    // SAFETY: the path ends in NUL, and the read stays within the buffer.
    let length = unsafe {
        let file = libc::open(c"/proc/self/status".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
        let length = libc::read(file, status.as_mut_ptr().cast(), status.len());
        libc::close(file);
        usize::try_from(length).ok()?
    };
    let line = status[..length].split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(b"VmHWM:"))?;
    str::from_utf8(line.strip_suffix(b"kB")?).ok()?.trim().parse().ok()
}

/// The processor time of the children that it has waited for.
pub fn time_of_children() -> Duration {
    let (usage, time) = (usage(libc::RUSAGE_CHILDREN), |time: libc::timeval| {
        Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000)
    });
    time(usage.ru_utime) + time(usage.ru_stime)
}
