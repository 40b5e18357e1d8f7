//! The two levels of detail at which a record can be parsed.

/// How much of each entry the caller needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Enough to index the entry. Its content and a tool's input may be left out, which saves
    /// decoding them.
    Outline,
    /// Everything that is needed to show the entry.
    Full,
}
