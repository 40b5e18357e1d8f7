//! Stands in for the Unix functions that adjust the allocator.

/// Does nothing, because Windows gives large blocks back by itself.
pub(crate) fn limit_retained_memory() {}

/// Does nothing, for the same reason.
pub(crate) fn release_free_memory() {}
