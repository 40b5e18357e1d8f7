//! Conditions on earlier records, under which a part becomes an entry.
//!
//! A harness sees one record at a time, and some records mean different things in different places.
//! It then gives a part for each meaning, and the index keeps the parts whose conditions hold.

use super::key::Key;
use crate::model::Kind;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Condition {
    If(Situation),
    Unless(Situation),
    /// The harness may write the same text in two forms, in either order. This part is `own`, and
    /// is dropped if `twin` came shortly before it.
    UnlessTwinSeen {
        own: Key,
        twin: Key,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Situation {
    TurnIsOpen,
    /// The last entry has one of these kinds.
    After(&'static [Kind]),
    /// The part with this key is in the latest turn, and that turn is open or was cut short.
    InUnfinishedTurn(Key),
    /// An earlier record was the session's own header.
    HasHeader,
}
