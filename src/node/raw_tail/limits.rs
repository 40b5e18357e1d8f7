//! The limits that a caller sets on a raw tail.

/// How much of the end of a file to return.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct TailLimits {
    /// The most records to return, or 0 for all of them.
    pub records: u64,
    /// If set, the oldest records are left out to keep the document within this size.
    pub bytes: Option<usize>,
}

impl TailLimits {
    pub const DEFAULT_RECORDS: u64 = 200;
}
