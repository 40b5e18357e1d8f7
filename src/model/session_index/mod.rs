//! An index of transcripts in memory, so that a query's cost does not follow their number.
//!
//! `index` holds the transcripts in list order and by `group`, with `signatures` of their words and
//! of the files that they edited. `view` narrows a caller's query down to a few candidates, in the
//! same way for a node's files and for an archive.

mod group;
mod index;
mod signatures;
#[cfg(test)]
mod tests;
mod view;

pub(crate) use group::{Level, SessionGroup, directory_key};
pub(crate) use index::{NewSession, SessionIndex};
pub(crate) use view::{Grouped, IndexView, SearchedSessions, Visibility};
