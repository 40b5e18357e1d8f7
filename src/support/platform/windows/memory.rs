//! Stands in for the Unix function that adjusts the allocator.

/// Does nothing, because Windows gives large blocks back by itself.
pub(crate) fn limit_retained_memory() {}
