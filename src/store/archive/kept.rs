//! The reads that only a node's own archive needs, to stand in for files that are gone.

use std::{ops::Range, sync::Arc};

use super::{
    ArchiveReader, KEPT, json::to_json, sessions::StoredSession, transcript::ArchivedTranscript,
};
use crate::{
    model::{IndexView, ListQuery, PageBuilder},
    store::db::{Db, Statement},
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
        let (view, everything) = (self.view().await?, ListQuery::default());
        let mut newest_first = view.list_candidates(&everything).flatten();
        let latest = newest_first.find(|session| session.top == session.id);
        let is_later =
            |session: &Arc<StoredSession>| Some(session.updated.unwrap_or_default()) > time;
        Ok(latest
            .filter(is_later)
            .map(|session| session.id.to_string()))
    }
}

/// Returns those of the transcripts that the node's own archive holds.
pub(crate) async fn kept_among(db: &Db, ids: &[&str]) -> Result<Vec<String>> {
    let text = format!(
        "SELECT session FROM archive_transcripts WHERE workspace = $1 AND card IS NOT NULL AND {}",
        db.in_json_array("session", "$2")
    );
    let select = Statement::assembled(text).bind(KEPT).bind(to_json(&ids));
    let rows = db.rows(select).await?;
    rows.iter().map(|row| row.get("session")).collect()
}
