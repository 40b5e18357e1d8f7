//! The trait that each kind of file implements.

use std::io;

use super::{converted::ConvertedFiles, records::Records};
use crate::ingest::{
    harness::Identity,
    roots::{FileStat, Location, OpenError, SessionId},
};

/// A kind of file that holds transcripts.
///
/// A log or a document holds one transcript. The methods do not assume that, so that a database
/// which holds many can be a source too.
pub(super) trait Source: Sync {
    /// Lists the transcripts that the file holds. It is empty if they cannot be identified yet.
    fn transcripts(&self, file: &Location) -> io::Result<Vec<Identity>>;

    /// Returns a value that changes whenever the file's records may have changed, or `None` if the
    /// file is gone. It is called for every request, so it must be cheap.
    fn stat(&self, file: &Location) -> Option<FileStat> {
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
