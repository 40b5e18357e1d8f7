//! How much of a source is in the search index, as its row in `search_sources` records it.

use xxhash_rust::xxh3::xxh3_64;

use crate::{store::db::Row, support::error::Result};

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    /// How many of the source's first entries are indexed.
    pub indexed: u64,
    /// Identifies the text that they came from, in any form without a space that the indexer likes.
    pub fingerprint: String,
    /// The [`title_hash`] of the title that is indexed.
    pub title: u64,
    /// The directory's key that the entries are indexed with.
    pub directory: u32,
}

/// Returns 0 if there is no title.
pub(crate) fn title_hash(title: Option<&str>) -> u64 {
    title.map_or(0, |title| xxh3_64(title.as_bytes()))
}

impl Progress {
    pub fn from_row(row: &Row) -> Result<Self> {
        let mark: String = row.get("mark")?;
        let mut fields = mark.split(' ');
        let mut next_field = || fields.next().unwrap_or_default();
        Ok(Self {
            indexed: row.unsigned("indexed")?,
            fingerprint: next_field().into(),
            title: next_field().parse().unwrap_or_default(),
            directory: next_field().parse().unwrap_or_default(),
        })
    }

    /// Returns the value of the `mark` column.
    pub(super) fn mark(&self) -> String {
        format!("{} {} {}", self.fingerprint, self.title, self.directory)
    }
}
