//! What is known of one file: where each entry's record lies, and the gist of them all.

mod checkpoint;
mod fold;
mod gist;
mod hindrance;
mod ledger;
mod mark;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod render;
mod scan;
mod tables;
#[cfg(test)]
mod tests;
mod ties;

use std::io;

pub(crate) use checkpoint::{Checkpoints, Whereabouts};
pub(crate) use gist::Gist;
pub(crate) use ledger::Ledger;
pub(crate) use mark::Mark;
pub(crate) use render::Renderer;
use serde::{Deserialize, Serialize};
pub(crate) use tables::Tables;

use crate::{
    ingest::{
        harness::{Detail, Harness, Identity, Record},
        jsonl::{Edges, Limits, Source, next_line_start, text_start},
        roots::Stamp,
    },
    model::one_line,
    support::json::{mend_surrogates, to_text},
};

/// Raise it when the same bytes would give other entries or other numbers. That starts new epochs.
pub(crate) const NUMBERING: i64 = 1;
pub(crate) const LINE_CHARACTERS: usize = 200;

/// Whose records these are.
#[derive(Clone, Copy)]
pub(crate) struct Format<'a> {
    pub harness: &'static dyn Harness,
    pub identity: &'a Identity,
}

impl Format<'_> {
    /// `None` if the bytes are not one record.
    fn read<T>(self, bytes: &[u8], detail: Detail, take: impl FnOnce(Record) -> T) -> Option<T> {
        self.harness
            .read(&mend_surrogates(to_text(bytes)), self.identity, detail)
            .map(take)
    }
}

/// The small part of an index, which stays in memory.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    /// The file as it was last seen.
    pub stamp: Stamp,
    /// Whether any later change is sure to alter `stamp`.
    pub settled: bool,
    /// The bytes that were folded in. An unfinished last line lies beyond them.
    pub mark: Mark,
    pub gist: Gist,
}

impl Head {
    /// Whether the file still begins with what was folded in.
    pub fn holds_in(&self, file: &impl Source, stamp: &Stamp) -> io::Result<bool> {
        let only_grew = stamp.follows(&self.stamp)
            && (self.settled || *stamp != self.stamp || self.mark.len() > Mark::CHEAP_TO_HASH);
        Ok(self.mark.edges.hold_in(file)? && (only_grew || self.mark.hashes_alike(file)?))
    }

    /// Folds in what the file has gained. After an error the index is of no use, and
    /// `UnexpectedEof` means that the file was cut or rewritten meanwhile.
    pub fn extend(
        &mut self,
        tables: &mut Tables,
        file: &impl Source,
        stamp: Stamp,
        format: Format,
        limits: Limits,
    ) -> io::Result<()> {
        if !self.may_have_gained(file, &stamp)? {
            self.stamp = stamp;
            return Ok(());
        }
        let (known, whole) = (self.mark, Edges::of(file, stamp.len)?);
        let start = if known.len() == 0 {
            text_start(file, stamp.len)?
        } else {
            known.len()
        };
        let gist = &mut self.gist;
        let scan::Scanned { end, digest } =
            scan::scan(file, start..stamp.len, format, limits, |item| {
                fold::add(gist, tables, item)
            })?;
        self.mark = known.extended(file, end, digest)?;
        self.describe(tables, file, format)?;
        if !(known.edges.hold_in(file)? && whole.hold_in(file)?) {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        self.stamp = stamp;
        Ok(())
    }

    /// A long record arrives in many writes. It is not read again until it could be whole.
    fn may_have_gained(&self, file: &impl Source, stamp: &Stamp) -> io::Result<bool> {
        let grew = stamp.len > self.stamp.len && stamp.follows(&self.stamp);
        if !grew
            || self.mark.len() == self.stamp.len
            || next_line_start(file, self.stamp.len..stamp.len)? < stamp.len
        {
            return Ok(stamp.len > self.mark.len());
        }
        let mut last = [0];
        file.fill(&mut last, stamp.len - 1)?;
        Ok(last[0] == b'}' || last[0].is_ascii_whitespace())
    }

    /// Reads the few entries whose text the gist quotes.
    fn describe(&mut self, tables: &Tables, file: &impl Source, format: Format) -> io::Result<()> {
        let mut renderer = Renderer::new(file, format, tables);
        let suspects = tables.suspects();
        if self.gist.suspects != suspects {
            (self.gist.obstacle, self.gist.suspects) =
                (suspects.obstacle(&mut renderer)?, suspects);
        }
        self.gist.has_open_call = tables.last_open_call().is_some();
        let doing = tables.last_open_call().or(self.gist.total.checked_sub(1));
        for (quote, n) in [
            (&mut self.gist.opening, tables.opening()),
            (&mut self.gist.doing, doing),
        ] {
            if let Some(n) = n.filter(|n| quote.as_ref().is_none_or(|(quoted, _)| quoted != n)) {
                *quote = Some((n, one_line(&renderer.entry(n)?.content, LINE_CHARACTERS)));
            }
        }
        Ok(())
    }
}
