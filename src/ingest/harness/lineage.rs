//! How a record shows whether it is its transcript's own, or a copy of earlier history.
//!
//! Forks, subagents and compactions copy records. Every sign here is found in the transcript's own
//! file, so it works even if the original is gone. `index::history` acts on the signs.

use crate::support::time::Time;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Lineage {
    /// The record is a copy, and is not shown.
    HiddenCopy,
    /// The record and all before it are copies, which are shown.
    CopiedUpToHere,
    /// The record carries another session's id. It proves to be a copy once an `OwnSession` record
    /// follows. Otherwise the file was only renamed.
    OtherSession,
    OwnSession,
    /// The session was forked at this time, so records with an earlier time are copies, which are
    /// shown.
    ForkedAt(Time),
    /// The record is the session's own header, and the session was created at this time.
    Header(Option<Time>),
    /// The record is another session's header. It begins a copy whose records have new times, and
    /// are not shown.
    CopiedHeader,
    /// The record begins a turn that first ran at this time. The first turn that is not older than
    /// the session ends the copy.
    TurnDated(Time),
    /// The record causes a turn, and comes before that turn's own date. It ends the copy if the time
    /// given here is not older than the session, or if it has none and was written after a pause.
    BeforeTurn(Option<Time>),
    /// Later records with exactly this record's time repeat earlier ones under new ids.
    ReplayBegins,
    ReplayEnds,
}
