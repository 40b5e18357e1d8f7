//! The small part of an index, and the steps that add a file's new bytes to an index.

use std::{hash::BuildHasher, io};

use foldhash::quality::FixedState;
use serde::{Deserialize, Serialize};

use super::{
    Fingerprint, IndexTables, RecordParser, Renderer, SummaryFacts, blocker::find_blocker, fold,
    ledger::ResponseContext, quote::Quote, scan::scan, tokens,
};
use crate::{
    ingest::{
        harness::Labels,
        jsonl::{EdgeHash, Limits, ReadAt, next_line_start, text_start},
        roots::{FileStat, SessionId},
        source::Records,
    },
    model::Prices,
};

/// Up to this many indexed bytes are hashed again when a file's stat cannot rule out a rewrite.
const MAX_REHASH_BYTES: u64 = 256 << 10;

/// How a transcript's entries relate to those that were handed out earlier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Continuity {
    /// The earlier entries are unchanged, and there may be more after them.
    Same,
    /// The file still has the earlier bytes, but this version makes other entries from them.
    Renumbered,
    /// The file was rewritten.
    Unrelated,
}

/// The small part of an index, which stays in memory when the tables are unloaded.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct IndexHeader {
    /// The file's stat when it was last indexed.
    pub stat: FileStat,
    /// Whether any later change to the file is sure to alter `stat`. This is false just after a
    /// write, because a second write within the same clock tick gets the same timestamp.
    pub settled: bool,
    /// Identifies the bytes that are indexed. They do not include an unfinished last line.
    pub fingerprint: Fingerprint,
    pub facts: SummaryFacts,
    /// How many tokens were ever added from a session's totals, which are outside those bytes.
    pub tokens_from_totals: u64,
}

impl IndexHeader {
    /// Identifies all that an archive is sent. A session's totals can grow with no new record.
    pub fn archive_fingerprint(&self, numbering: u32) -> String {
        let text = self.fingerprint.to_text(numbering);
        match self.tokens_from_totals {
            0 => text,
            tokens => format!("{text}-{tokens:x}"),
        }
    }

    /// Returns a number that differs whenever the transcript's responses do.
    pub fn usage_version(&self) -> u64 {
        let facts = &self.facts;
        let counts = (self.tokens_from_totals, facts.usage.total(), &facts.model);
        FixedState::default().hash_one((self.fingerprint.digest, self.fingerprint.len(), counts))
    }

    /// Returns whether the file still begins with the bytes that were indexed.
    ///
    /// The first and last of those bytes are always compared. All of them are hashed only if
    /// `stat` suggests a change other than an append.
    pub fn matches_file(&self, file: &impl ReadAt, stat: &FileStat) -> io::Result<bool> {
        if !self.fingerprint.edges.matches_file(file)? {
            return Ok(false);
        }
        let stat_may_hide_rewrite = !self.settled && *stat == self.stat;
        let is_cheap_to_hash = self.fingerprint.len() <= MAX_REHASH_BYTES;
        if !stat.could_be_append_of(&self.stat) || (stat_may_hide_rewrite && is_cheap_to_hash) {
            return self.fingerprint.digest_matches(file);
        }
        Ok(true)
    }

    /// Says what has become of the entries that were made from the bytes of `earlier`, by a version
    /// of loggia that had the numbering `then`. The harness's numbering is `now`.
    pub fn continuity(
        &self,
        earlier: &Fingerprint,
        then: u32,
        now: u32,
        file: &Records,
    ) -> io::Result<Continuity> {
        if then > now {
            return Ok(Continuity::Unrelated);
        }
        if !earlier.is_prefix_of(&self.fingerprint, file)? {
            // A new version may convert the same document to other lines. If there are no more of
            // them than before, the document is taken to be unchanged.
            let is_converted_anew =
                then < now && file.labels.is_some() && self.fingerprint.len() <= earlier.len();
            return Ok(if is_converted_anew {
                Continuity::Renumbered
            } else {
                Continuity::Unrelated
            });
        }
        Ok(if self.facts.is_renumbered_since(then, earlier.len()) {
            Continuity::Renumbered
        } else {
            Continuity::Same
        })
    }

    /// Indexes the bytes that were appended to the file since the last call.
    ///
    /// After an error, both the header and the tables must be discarded. `UnexpectedEof` means
    /// that the file was truncated or rewritten while it was being read.
    pub fn extend(
        &mut self,
        tables: &mut IndexTables,
        file: &impl ReadAt,
        stat: FileStat,
        parser: RecordParser,
        limits: Limits,
    ) -> io::Result<()> {
        if !self.may_have_new_records(file, &stat)? {
            self.stat = stat;
            return Ok(());
        }
        let previous = self.fingerprint;
        let file_edges = EdgeHash::of(file, stat.len)?;
        let start = if previous.len() == 0 {
            text_start(file, stat.len)?
        } else {
            previous.len()
        };
        let facts = &mut self.facts;
        let scanned = scan(file, start..stat.len, parser, limits, |items| {
            fold::add_all(facts, tables, items)
        })?;
        self.fingerprint = previous.extended(file, scanned.end, scanned.digest)?;
        self.update_quoted_text(tables, file, parser)?;
        // If the file was rewritten during the scan, the index now mixes two versions of it.
        if !(previous.edges.matches_file(file)? && file_edges.matches_file(file)?) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.stat = stat;
        Ok(())
    }

    /// Adds what the harness says about the session outside its records.
    pub fn apply_labels(&mut self, tables: &mut IndexTables, id: &SessionId, mut labels: Labels) {
        let totals = std::mem::take(&mut labels.totals);
        self.facts.apply_labels(labels);
        let facts = &mut self.facts;
        let context = ResponseContext {
            // A total has no date of its own, and this one is the same whenever it is read.
            time: facts.started.or(Some(self.stat.modified())),
            position: facts.total,
            model: facts.model.as_deref(),
            is_total: true,
            ..ResponseContext::default()
        };
        let sum = tokens::add_totals(&mut tables.ledger, id, totals, facts.usage, context);
        let added = sum.minus(std::mem::replace(&mut facts.usage, sum));
        facts.price = tables.ledger.update_price();
        self.tokens_from_totals = self.tokens_from_totals.saturating_add(added.total());
    }

    /// Prices the responses that were read while the table of prices was loading. If there are any,
    /// it blocks until the table is loaded.
    pub fn complete_price(&mut self, tables: &mut IndexTables) {
        if tables.ledger.has_pending_prices() {
            Prices::wait_until_loaded();
            self.facts.price = tables.ledger.update_price();
        }
    }

    /// Returns whether a scan could find a new record. A long record arrives in many writes, and
    /// this check avoids parsing it again after each of them.
    fn may_have_new_records(&self, file: &impl ReadAt, stat: &FileStat) -> io::Result<bool> {
        let grew = stat.len > self.stat.len && stat.could_be_append_of(&self.stat);
        let had_unfinished_line = self.fingerprint.len() != self.stat.len;
        let continues_unfinished_line = grew
            && had_unfinished_line
            && next_line_start(file, self.stat.len..stat.len)? >= stat.len;
        if !continues_unfinished_line {
            return Ok(stat.len > self.fingerprint.len());
        }
        // The line can be a whole record only if it ends as a JSON object does.
        let mut last_byte = [0];
        file.fill(&mut last_byte, stat.len - 1)?;
        Ok(last_byte[0] == b'}' || last_byte[0].is_ascii_whitespace())
    }

    /// Reads the few entries whose text a summary shows, since the scan keeps no text.
    fn update_quoted_text(
        &mut self,
        tables: &IndexTables,
        file: &impl ReadAt,
        parser: RecordParser,
    ) -> io::Result<()> {
        let facts = &mut self.facts;
        let mut renderer = Renderer::new(file, parser, tables).without_edits();
        let candidates = tables.blocker_candidates();
        facts
            .awaited
            .update(tables, candidates.question, &mut renderer)?;
        if facts.blocker_candidates != candidates {
            facts.blocker = find_blocker(&candidates, &mut renderer)?;
            facts.blocker_candidates = candidates;
        }
        let open_call = tables.last_open_call();
        facts.has_open_call = open_call.is_some();
        facts.inline_subagent_working = tables.inline_subagents.is_any_working();
        facts.workflow_pending = tables.workflows.pending > 0;
        facts.last_entry_offset = tables.slots.last().map_or(0, |slot| slot.offset);
        facts.opening_is_copied = tables.opening.is_none() && tables.copied_opening.is_some();
        if let Some(n) = tables.opening.or(tables.copied_opening) {
            update_quote(&mut facts.opening, n, &mut renderer)?;
        }
        if let Some(n) = open_call.or(tables.last_shown()) {
            update_quote(&mut facts.doing, n, &mut renderer)?;
        }
        Ok(())
    }
}

/// Makes `quote` a quote of entry `n`, unless it is one already.
fn update_quote(
    quote: &mut Option<Quote>,
    n: u64,
    renderer: &mut Renderer<impl ReadAt>,
) -> io::Result<()> {
    if quote.as_ref().is_none_or(|quote| quote.n != n) {
        *quote = Some(Quote::new(n, &renderer.entry(n)?.content));
    }
    Ok(())
}
