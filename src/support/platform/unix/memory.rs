//! Adjusts the C library's allocator for a process that runs for weeks.

/// Makes large blocks go back to the system when they are freed. By default, glibc raises the size
/// from which it does so up to 32 MiB, and keeps eight heaps for each core. Call this before any
/// thread starts.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no safe function sets these options")]
pub(crate) fn limit_retained_memory() {
    // Pages and raw tails are smaller than this, and are allocated for every request.
    const MIN_MAPPED_BYTES: i32 = 1 << 20;
    const MAX_FREE_BYTES_PER_HEAP: i32 = 4 << 20;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    for (option, value) in [
        (libc::M_MMAP_THRESHOLD, MIN_MAPPED_BYTES),
        (libc::M_TRIM_THRESHOLD, MAX_FREE_BYTES_PER_HEAP),
        (libc::M_ARENA_MAX, cores as i32 + 1),
    ] {
        // SAFETY: `mallopt` takes only numbers, and no other thread is allocating yet.
        unsafe { libc::mallopt(option, value) };
    }
}

/// Gives freed memory back to the system. glibc does that by itself only at the end of a heap, so a
/// few lasting blocks can hold on to all that some large piece of work has freed.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code, reason = "no safe function does this")]
pub(crate) fn release_free_memory() {
    // SAFETY: `malloc_trim` takes only a number, and may be called from any thread.
    unsafe { libc::malloc_trim(0) };
}

/// Does nothing, because other allocators give memory back by themselves.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn release_free_memory() {}

/// Does nothing, because other allocators have no such options.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn limit_retained_memory() {}
