//! The trait that each kind of file implements.

use std::io;

use super::{converted::ConvertedFiles, records::Records};
use crate::ingest::{
    harness::Identity,
    roots::{FileStat, Location, OpenError, SessionId},
};

/// A kind of file that holds transcripts.
///
/// A database holds many transcripts, and any other kind of file holds one.
pub(super) trait Source: Sync {
    /// Lists the transcripts that the file holds. It is empty if they cannot be identified yet.
    fn transcripts(&self, file: &Location) -> io::Result<Vec<Identity>>;

    fn holds(&self, file: &Location, transcript: &SessionId) -> io::Result<bool> {
        Ok(self
            .transcripts(file)?
            .iter()
            .any(|found| found.id == *transcript))
    }

    /// Returns whether the file may exist but cannot be read.
    fn is_unreadable(&self, file: &Location) -> bool {
        file.fails_to_open()
    }

    /// Returns a value that changes whenever the transcript may have changed, or `None` if it is
    /// gone or that cannot be told. It is called for every request, so it must be cheap.
    fn stat(&self, file: &Location, _transcript: &SessionId) -> Option<FileStat> {
        file.stat()
    }

    /// Opens one transcript's records.
    ///
    /// While the harness only adds to the conversation, a later call must return the same bytes
    /// followed by new ones. Any other change counts as a rewrite, and gives the transcript a new
    /// epoch. A source whose file is not already in this form writes a copy to `converted`.
    fn open(
        &self,
        file: &Location,
        transcript: &SessionId,
        converted: &ConvertedFiles,
    ) -> Result<Records, OpenError>;
}
