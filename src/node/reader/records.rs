//! Reads the last raw records of a transcript that a reader may see.

use super::local::LocalReader;
use crate::{
    ingest::{roots::OpenError, source::FileError},
    model::{ReadError, StreamedBody},
    node::raw_tail::{TailHead, TailLimits, TailSource},
    support::error::{Error, Result},
};

/// Returns the last `count` records as one JSON document, or all of them if `count` is 0.
pub(super) async fn read(reader: &LocalReader, id: &str, count: u64) -> Result<StreamedBody> {
    let transcript = reader.find(id).await?;
    let parts = reader.parts.clone();
    let open = move || {
        let location = transcript.location();
        let records = transcript
            .open(&parts.catalog.converted)
            .map_err(|error| match error {
                OpenError::Missing => Error::from(ReadError::NoSuchTranscript),
                OpenError::Unreadable(cause) => FileError::unreadable(&location, cause).into(),
            })?;
        let id = transcript.id().as_str();
        Ok(TailSource {
            head: TailHead::new(None, transcript.runtime(), id, &location),
            location,
            records,
        })
    };
    let limits = TailLimits {
        records: count,
        bytes: None,
    };
    reader.parts.raw_tails.read(open, limits).await
}
