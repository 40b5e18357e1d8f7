//! Reads a transcript's entries for a regular expression, and parses as few records as it can.

use std::{io, ops::Range, sync::Arc};

use super::{Catalog, Transcript, read::searched_entry, transcript::Need};
use crate::{
    ingest::{
        index::{IndexHeader, IndexTables, RecordFilter, Renderer},
        source::{FileError, MAX_READ_ATTEMPTS, Records},
    },
    model::{Block, ENTRIES_PER_BLOCK, Entry, Expression, Match, ReadError},
    support::error::Result,
};

impl Catalog {
    pub async fn blocks(self: &Arc<Self>, transcript: &Arc<Transcript>) -> Result<Vec<Block>> {
        let snapshot = transcript.snapshot().ok_or(ReadError::NoSuchTranscript)?;
        let facts = &snapshot.header.facts;
        // Most transcripts are one block, and their tables need not be loaded to say so.
        if facts.total <= ENTRIES_PER_BLOCK {
            return Ok(vec![Block {
                entries: 0..facts.total,
                times: facts.started.zip(facts.updated),
            }]);
        }
        let state = self.lock_index(transcript, Need::Tables).await?;
        Ok(state.expect_loaded().1.blocks())
    }

    pub async fn matches(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        entries: Range<u64>,
        expression: &Expression,
    ) -> Result<Vec<Match>> {
        if self
            .rules_out_whole_file(transcript, &entries, expression)
            .await?
        {
            return Ok(Vec::new());
        }
        for _ in 0..MAX_READ_ATTEMPTS {
            // A copy of the index is read, so that a slow expression does not hold up followers.
            let excerpt = self.excerpt(transcript, entries.clone()).await?;
            let (owned_transcript, entries, expression) =
                (transcript.clone(), entries.clone(), expression.clone());
            let read = move |file: &Records, header: &IndexHeader, excerpt: &IndexTables| {
                let entries = entries.start..entries.end.min(header.facts.total);
                find_matches(&owned_transcript, file, excerpt, entries, &expression)
            };
            if let Some(matches) = self
                .read_indexed(
                    transcript,
                    excerpt,
                    |(header, tables)| (header, tables),
                    read,
                )
                .await?
            {
                return Ok(matches);
            }
        }
        Err(FileError::BeingRewritten.into())
    }

    /// Returns true if `entries` are all of the transcript's and cannot match. It needs no tables.
    async fn rules_out_whole_file(
        self: &Arc<Self>,
        transcript: &Arc<Transcript>,
        entries: &Range<u64>,
        expression: &Expression,
    ) -> Result<bool> {
        let total = transcript
            .snapshot()
            .map(|snapshot| snapshot.header.facts.total);
        if entries.start > 0 || total != Some(entries.end) {
            return Ok(false);
        }
        let (catalog, transcript, expression) =
            (self.clone(), transcript.clone(), expression.clone());
        // If the file cannot be read, the full search of it says why.
        let check = move || {
            let file = transcript.open(&catalog.converted).ok()?;
            let filter = RecordFilter::new(&expression, transcript.harness);
            filter.may_match(&file, 0..file.stat.len).ok()
        };
        Ok(tokio::task::spawn_blocking(check).await? == Some(false))
    }
}

/// `tables` is an excerpt that has only `entries`.
fn find_matches(
    transcript: &Transcript,
    file: &Records,
    tables: &IndexTables,
    entries: Range<u64>,
    expression: &Expression,
) -> io::Result<Vec<Match>> {
    let filter = RecordFilter::new(expression, transcript.harness);
    let mut matches = Vec::new();
    if !filter.may_match(
        file,
        tables.extent(0..entries.end.saturating_sub(entries.start)),
    )? {
        return Ok(matches);
    }
    let mut renderer = Renderer::new(file, transcript.parser(), tables).without_edits();
    // One record can give very many entries, and is checked only once.
    let mut last_check = (0..0, false);
    for (index, n) in (0..).zip(entries) {
        let record = tables.extent(index..index + 1);
        if record != last_check.0 {
            last_check = (record.clone(), filter.may_match(file, record)?);
        }
        if last_check.1 {
            let entry = searched_entry(transcript, &mut renderer, index)?;
            matches.extend(expression.find_in(&Entry { n, ..entry }));
        }
    }
    Ok(matches)
}
