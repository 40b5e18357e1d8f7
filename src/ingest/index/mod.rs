//! What is known of one file: where each entry's record lies, and the gist of them all.

mod blocker;
mod call_links;
mod checkpoint;
mod fingerprint;
mod fold;
mod ledger;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod render;
mod scan;
mod summary_facts;
mod tables;
#[cfg(test)]
mod tests;

use std::io;

pub(crate) use checkpoint::{Checkpoints, LastLocation};
pub(crate) use fingerprint::Fingerprint;
pub(crate) use ledger::UsageLedger;
pub(crate) use render::Renderer;
use serde::{Deserialize, Serialize};
pub(crate) use summary_facts::SummaryFacts;
pub(crate) use tables::IndexTables;

use crate::{
    ingest::{
        harness::{Detail, Harness, Identity, Record},
        jsonl::{EdgeHash, Limits, ReadAt, next_line_start, text_start},
        roots::FileStat,
    },
    model::one_line,
    support::json::{decode_lossy, repair_surrogates},
};

pub(crate) const LINE_CHARACTERS: usize = 200;

/// Whose records these are.
#[derive(Clone, Copy)]
pub(crate) struct RecordParser<'a> {
    pub harness: &'static dyn Harness,
    pub identity: &'a Identity,
}

impl RecordParser<'_> {
    /// `None` if the bytes are not one record.
    fn read<T>(self, bytes: &[u8], detail: Detail, take: impl FnOnce(Record) -> T) -> Option<T> {
        self.harness
            .parse(
                &repair_surrogates(decode_lossy(bytes)),
                self.identity,
                detail,
            )
            .map(take)
    }
}

/// The small part of an index, which stays in memory.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct IndexHeader {
    /// The file as it was last seen.
    pub stat: FileStat,
    /// Whether any later change is sure to alter `stat`.
    pub settled: bool,
    /// The bytes that were folded in. An unfinished last line lies beyond them.
    pub fingerprint: Fingerprint,
    pub facts: SummaryFacts,
}

impl IndexHeader {
    /// Whether the file still begins with what was folded in.
    pub fn matches_file(&self, file: &impl ReadAt, stat: &FileStat) -> io::Result<bool> {
        let only_grew = stat.follows(&self.stat)
            && (self.settled
                || *stat != self.stat
                || self.fingerprint.len() > Fingerprint::CHEAP_TO_HASH);
        Ok(self.fingerprint.edges.matches_file(file)?
            && (only_grew || self.fingerprint.digest_matches(file)?))
    }

    /// Folds in what the file has gained. After an error the index is of no use, and
    /// `UnexpectedEof` means that the file was cut or rewritten meanwhile.
    pub fn extend(
        &mut self,
        tables: &mut IndexTables,
        file: &impl ReadAt,
        stat: FileStat,
        format: RecordParser,
        limits: Limits,
    ) -> io::Result<()> {
        if !self.may_have_gained(file, &stat)? {
            self.stat = stat;
            return Ok(());
        }
        let (known, whole) = (self.fingerprint, EdgeHash::of(file, stat.len)?);
        let start = if known.len() == 0 {
            text_start(file, stat.len)?
        } else {
            known.len()
        };
        let facts = &mut self.facts;
        let scan::Scanned { end, digest } =
            scan::scan(file, start..stat.len, format, limits, |item| {
                fold::add(facts, tables, item)
            })?;
        self.fingerprint = known.extended(file, end, digest)?;
        self.describe(tables, file, format)?;
        if !(known.edges.matches_file(file)? && whole.matches_file(file)?) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.stat = stat;
        Ok(())
    }

    /// A long record arrives in many writes. It is not read again until it could be whole.
    fn may_have_gained(&self, file: &impl ReadAt, stat: &FileStat) -> io::Result<bool> {
        let grew = stat.len > self.stat.len && stat.follows(&self.stat);
        if !grew
            || self.fingerprint.len() == self.stat.len
            || next_line_start(file, self.stat.len..stat.len)? < stat.len
        {
            return Ok(stat.len > self.fingerprint.len());
        }
        let mut last = [0];
        file.fill(&mut last, stat.len - 1)?;
        Ok(last[0] == b'}' || last[0].is_ascii_whitespace())
    }

    /// Reads the few entries whose text the gist quotes.
    fn describe(
        &mut self,
        tables: &IndexTables,
        file: &impl ReadAt,
        format: RecordParser,
    ) -> io::Result<()> {
        let mut renderer = Renderer::new(file, format, tables);
        let blocker_candidates = tables.blocker_candidates();
        if self.facts.blocker_candidates != blocker_candidates {
            (self.facts.blocker, self.facts.blocker_candidates) = (
                blocker_candidates.blocker(&mut renderer)?,
                blocker_candidates,
            );
        }
        self.facts.has_open_call = tables.last_open_call().is_some();
        let doing = tables.last_open_call().or(self.facts.total.checked_sub(1));
        for (quote, n) in [
            (&mut self.facts.opening, tables.opening()),
            (&mut self.facts.doing, doing),
        ] {
            if let Some(n) = n.filter(|n| quote.as_ref().is_none_or(|(quoted, _)| quoted != n)) {
                *quote = Some((n, one_line(&renderer.entry(n)?.content, LINE_CHARACTERS)));
            }
        }
        Ok(())
    }
}
