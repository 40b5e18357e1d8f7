//! The reads that only a node's own archive needs, to stand in for files that are gone.

use std::ops::Range;

use super::{ArchiveReader, reader::ROWS_PER_READ, transcript::ArchivedTranscript};
use crate::{
    model::PageBuilder,
    store::db::sql,
    support::{error::Result, time::Time},
};

impl ArchiveReader {
    /// Adds a transcript's entries to a page of a local feed, in which `positions` stand for the
    /// entries from number `first` on. Returns false if the transcript is not kept in this epoch.
    pub async fn fill_feed_page(
        &self,
        id: &str,
        epoch: &str,
        positions: Range<u64>,
        first: u64,
        page: &mut PageBuilder,
    ) -> Result<bool> {
        let found = ArchivedTranscript::find(&self.db, &self.uid, id).await?;
        // The file may have come back meanwhile, so its existence does not hide the copy here.
        let Some(transcript) =
            found.filter(|found| found.generation.epoch == epoch && self.admits(found))
        else {
            return Ok(false);
        };
        let entries = self.transcript_entries(&transcript);
        let kept_end = positions
            .end
            .min(positions.start + transcript.generation.total.saturating_sub(first));
        let next_in = |page: &PageBuilder, range: Range<u64>| {
            page.next_position().filter(|next| range.contains(next))
        };
        while let Some(position) = next_in(page, positions.clone()) {
            if position >= kept_end {
                page.skip_missing(kept_end..positions.end);
                continue;
            }
            let n = position - positions.start + first;
            let Some(chunk) = entries.chunks_from(n, 1).await?.pop() else {
                return Ok(false);
            };
            let lines: Vec<_> = chunk.text.lines().collect();
            let line_at = |position: u64| {
                lines.get((position - positions.start + first).checked_sub(chunk.start)? as usize)
            };
            if line_at(position).is_none() {
                return Ok(false);
            }
            while let Some(line) = next_in(page, positions.start..kept_end).and_then(line_at) {
                entries.add_line(page, line)?;
            }
        }
        Ok(true)
    }

    /// Returns the id of the top-level transcript with the latest activity, if that is after `time`.
    pub async fn latest_after(&self, time: Option<Time>) -> Result<Option<String>> {
        let (mut updated, mut session) = (Time(i64::MAX), String::new());
        loop {
            let select = sql!(
                "SELECT * FROM archive_transcripts
                 WHERE workspace = $1 AND parent = '' AND card IS NOT NULL AND updated > $2
                 AND updated <= $3 AND (updated < $3 OR session > $4)
                 ORDER BY updated DESC, session LIMIT $5",
                &self.uid,
                time.unwrap_or(Time(i64::MIN)),
                updated,
                &session,
                ROWS_PER_READ as u64,
            );
            let rows = self.db.rows(select).await?;
            for row in &rows {
                (updated, session) = (Time(row.get("updated")?), row.get("session")?);
                if !self.has_file(&session)
                    && let Some(transcript) = ArchivedTranscript::from_row(row)?
                    && transcript.metadata.summary.parent.is_none()
                    && self.admits(&transcript)
                {
                    return Ok(Some(session));
                }
            }
            if rows.len() < ROWS_PER_READ {
                return Ok(None);
            }
        }
    }
}
