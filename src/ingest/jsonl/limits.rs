//! The sizes that bound how much memory reading a file takes.

/// How many bytes are shown of a line that is too long or is damaged.
pub(crate) const EXCERPT_BYTES: usize = 4096;

/// Sizes in bytes. Tests make them tiny, so that even a small file crosses many buffer boundaries.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The size of one read.
    pub buffer: usize,
    /// The longest line that is held in memory.
    pub record: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            buffer: 128 << 10,
            record: 128 << 20,
        }
    }
}
