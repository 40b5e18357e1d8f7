//! Reads stored entries for a regular expression.

use std::ops::Range;

use async_trait::async_trait;

use super::{
    ArchiveReader,
    chunks::{UnpackedChunk, line_json},
    json::from_json,
};
use crate::{
    model::{
        Block, ENTRIES_PER_BLOCK, Entry, Expression, IndexView, Match, ScanSource, ScanStore,
        SearchQuery,
    },
    store::db::sql,
    support::error::Result,
};

/// A block is read at once, and a chunk can hold one entry of several megabytes.
const MAX_CHUNKS_PER_BLOCK: u64 = 32;

#[async_trait]
impl ScanStore for ArchiveReader {
    async fn scan_sources(&self, query: &SearchQuery) -> Result<Vec<ScanSource>> {
        let covered = self.view().await?.covered_by_search(query);
        let sources = covered.iter().map(|session| ScanSource {
            id: session.id.to_string(),
            title: session.title.clone(),
            updated: session.updated.unwrap_or_default(),
        });
        Ok(sources.collect())
    }

    async fn blocks(&self, id: &str) -> Result<Vec<Block>> {
        let Some(transcript) = self.find(id).await? else {
            return Ok(Vec::new());
        };
        let select = sql!(
            "SELECT first, entries, earliest, latest FROM archive_chunks
             WHERE workspace = $1 AND session = $2 AND edition = $3 ORDER BY first",
            &self.uid,
            id,
            transcript.generation.number
        );
        let summary = &transcript.metadata.summary;
        let mut blocks: Vec<Block> = Vec::new();
        let mut chunks_in_last = 0;
        for row in self.db.rows(select).await? {
            let first = row.unsigned("first")?;
            let end = first + row.unsigned("entries")?;
            let times = row.time("earliest")?.zip(row.time("latest")?);
            let times = times.or(summary.started.zip(summary.updated));
            match blocks.last_mut() {
                Some(last)
                    if chunks_in_last < MAX_CHUNKS_PER_BLOCK
                        && end - last.entries.start <= ENTRIES_PER_BLOCK =>
                {
                    last.entries.end = end;
                    last.times = last
                        .times
                        .zip(times)
                        .map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
                    chunks_in_last += 1;
                }
                _ => {
                    blocks.push(Block {
                        entries: first..end,
                        times,
                    });
                    chunks_in_last = 1;
                }
            }
        }
        Ok(blocks)
    }

    async fn matches(
        &self,
        id: &str,
        entries: Range<u64>,
        expression: &Expression,
    ) -> Result<Vec<Match>> {
        let Some(transcript) = self.find(id).await? else {
            return Ok(Vec::new());
        };
        let select = sql!(
            "SELECT body FROM archive_chunks
             WHERE workspace = $1 AND session = $2 AND edition = $3 AND first >= $4 AND first < $5",
            &self.uid,
            id,
            transcript.generation.number,
            entries.start,
            entries.end
        );
        let rows = self.db.rows(select).await?;
        let bodies = rows
            .iter()
            .map(|row| row.get("body"))
            .collect::<Result<Vec<_>>>()?;
        let expression = expression.clone();
        tokio::task::spawn_blocking(move || find_matches(&bodies, &expression)).await?
    }

    async fn first_entry(&self, id: &str) -> Result<Option<Entry>> {
        self.find_entry(id, 0).await
    }
}

fn find_matches(bodies: &[Vec<u8>], expression: &Expression) -> Result<Vec<Match>> {
    let mut matches = Vec::new();
    for body in bodies {
        for json in UnpackedChunk::new(0, body)?.text.lines().map(line_json) {
            if expression.may_match_json(json.as_bytes()) {
                matches.extend(expression.find_in(&from_json(json)?));
            }
        }
    }
    Ok(matches)
}
