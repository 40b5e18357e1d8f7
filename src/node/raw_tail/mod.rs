//! Serves a raw tail: a file's last records, as the harness wrote them, in one JSON document.
//!
//! `document` writes the JSON, which starts with a `head` and stays within the caller's `limits`.
//! Three files make repeated requests cheap: `recent` caches finished documents, `counts` remembers
//! line counts, and `pieces` reuses buffers. This file checks the cache, and retries a read if the
//! file is rewritten during it.

mod counts;
mod document;
mod head;
mod limits;
mod pieces;
mod recent;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use counts::LineCounts;
use document::RawTail;
pub(crate) use head::TailHead;
pub(crate) use limits::TailLimits;
use recent::{DocumentKey, RecentDocuments};
use tokio::sync::Semaphore;

use crate::{
    ingest::{
        jsonl::Limits,
        roots::Location,
        source::{FileError, MAX_READ_ATTEMPTS, Records, was_rewritten},
    },
    model::StreamedBody,
    support::{error::Result, time::Time},
};

/// A document is charged to the memory budget only once its first piece exists, so this bounds the
/// memory that a burst of requests takes before then.
static FIRST_PIECES: Semaphore = Semaphore::const_new(16);

/// An open transcript, and the head of the document that will be made from it.
pub(super) struct TailSource {
    pub head: TailHead,
    pub location: Location,
    pub records: Records,
}

/// Reads raw tails, and holds the caches that all requests share.
#[derive(Default)]
pub(super) struct RawTails {
    counts: LineCounts,
    recent: RecentDocuments,
}

impl RawTails {
    /// Reads the tail of the transcript that `open` returns. `open` runs on a blocking thread, and
    /// is called again if the file is rewritten while the first piece is read.
    pub async fn read(
        self: &Arc<Self>,
        open: impl Fn() -> Result<TailSource> + Send + 'static,
        limits: TailLimits,
    ) -> Result<StreamedBody> {
        let tails = self.clone();
        let permit = FIRST_PIECES.acquire().await;
        let read = move || {
            for attempt in 1..=MAX_READ_ATTEMPTS {
                if let Some(tail) = tails.read_first_piece(open()?, limits)? {
                    return Ok(tail.into());
                }
                tracing::debug!(attempt, "a file was rewritten while its tail was read");
            }
            Err(FileError::BeingRewritten.into())
        };
        // The permit goes with the work, which carries on if the caller hangs up.
        let (outcome, _permit) = tokio::task::spawn_blocking(move || (read(), permit)).await?;
        outcome
    }

    /// Returns `None` if the file was truncated or rewritten during the read.
    fn read_first_piece(&self, source: TailSource, limits: TailLimits) -> Result<Option<RawTail>> {
        let TailSource {
            head,
            location,
            records,
        } = source;
        let stat = records.stat;
        let key = DocumentKey {
            limits,
            opening: head.opening(),
        };
        if let Some(first) = self.recent.get(&key, stat) {
            return Ok(Some(RawTail { first, rest: None }));
        }
        // A file that was written a moment ago could change again and keep the same stat.
        let is_cacheable = stat.is_settled(Time::now());
        let read_limits = Limits::default();
        let tail = match RawTail::read(head, &location, records, &self.counts, limits, read_limits)
        {
            Ok(tail) => tail,
            Err(error) if was_rewritten(&error) => return Ok(None),
            Err(error) => return Err(FileError::unreadable(&location, error).into()),
        };
        if is_cacheable && tail.rest.is_none() {
            self.recent.insert(key, stat, tail.first.clone());
        }
        Ok(Some(tail))
    }
}
