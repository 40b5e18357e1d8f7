//! The Server-Sent Events of a stream of changes.

use strum::{Display, EnumString};

/// The bytes that end each event.
pub(crate) const EVENT_SEPARATOR: &[u8] = b"\n\n";

/// The name of an event. `model::Change` documents what each one means.
///
/// A node sends only `summary` and `gone`. A gateway adds the others for its own callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum ChangeEvent {
    Summary,
    Gone,
    Unreachable,
    Refresh,
}

impl ChangeEvent {
    /// Splits one event, given without its separator, into its name and its JSON data. Returns
    /// `None` for a comment, and for an event that this version does not know.
    ///
    /// Only loggia is asked for changes, so this reads just the one layout that loggia writes.
    pub fn split(event: &[u8]) -> Option<(Self, &[u8])> {
        let rest = event.strip_prefix(b"event: ")?;
        let (name, rest) = rest.split_at(memchr::memchr(b'\n', rest)?);
        let data = rest.strip_prefix(b"\ndata: ")?;
        let name = str::from_utf8(name).ok()?.parse().ok()?;
        Some((name, data))
    }
}
