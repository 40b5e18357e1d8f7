//! How the archive asks a node which of its kept transcripts a caller sees.

use crate::{
    ingest::roots::SessionId,
    model::{SessionGroup, Visibility},
};

/// What decides whether a caller may read a transcript.
#[derive(Clone, Copy)]
pub(crate) struct Ancestry<'a> {
    pub runtime: &'a str,
    pub id: &'a str,
    /// The id of its top-level session, and the directory in which that started.
    pub top: &'a str,
    pub top_cwd: Option<&'a str>,
}

/// A copy is shown only if its file is gone and the caller may read it.
pub(crate) trait KeptFilter: Send + Sync {
    /// Returns whether the transcript's original file still exists.
    fn has_file(&self, id: &str) -> bool;

    /// Returns the transcripts whose files may have come or gone since the position `seen`, and the
    /// position to pass next time.
    fn changed_files(&self, seen: u64) -> (Vec<SessionId>, u64);

    fn admits_everything(&self) -> bool;

    fn visibility(&self, group: &SessionGroup) -> Visibility;

    /// Returns whether the caller may read the transcript.
    fn admits(&self, ancestry: Ancestry) -> bool;
}
