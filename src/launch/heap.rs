//! This program's own heap.

/// Once a large block is freed, glibc serves the next ones from its heap, where growing tables leave
/// holes: a tenth of a reader's memory. A fixed threshold has each go back to the system.
pub fn return_large_blocks() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the calls take no pointer, and only tune the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 4 << 20);
    }
}
