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

/// After many small blocks were freed. glibc would keep their pages for the threads that had them.
pub fn return_free_pages() {
    #[cfg(target_env = "gnu")]
    // SAFETY: the call takes no pointer, and touches no block that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}
