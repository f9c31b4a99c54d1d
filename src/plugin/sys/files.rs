//! The calls on files that `std` doesn't offer, or not without allocating.

use std::ffi::{CStr, CString};
use std::fs::File;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// As set by `ulimit -f`.
pub fn file_size_limit() -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the call only fills in `limit`.
    let status = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    (status == 0 && limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
}

/// The lock tells readers that the process is alive.
pub fn create_locked(path: &CStr) -> Option<File> {
    // SAFETY: the path ends in NUL, and a new descriptor is ours alone.
    unsafe {
        let descriptor =
            libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL | libc::O_CLOEXEC, 0o666);
        (descriptor >= 0).then(|| {
            libc::flock(descriptor, libc::LOCK_EX | libc::LOCK_NB);
            File::from_raw_fd(descriptor)
        })
    }
}

pub fn make_directory(path: &CStr) {
    // SAFETY: the path ends in NUL.
    unsafe { libc::mkdir(path.as_ptr(), 0o777) };
}

pub fn remove_file(path: &CStr) {
    // SAFETY: the path ends in NUL.
    unsafe { libc::unlink(path.as_ptr()) };
}

/// Swaps two files at once. Renaming one over the other makes ext4 write it out there and then.
pub fn exchange(a: &Path, b: &Path) -> bool {
    let [Ok(a), Ok(b)] = [a, b].map(|path| CString::new(path.as_os_str().as_bytes())) else { return false };
    // SAFETY: both paths end in NUL.
    unsafe {
        libc::syscall(
            libc::SYS_renameat2,
            libc::AT_FDCWD,
            a.as_ptr(),
            libc::AT_FDCWD,
            b.as_ptr(),
            libc::RENAME_EXCHANGE,
        ) == 0
    }
}
