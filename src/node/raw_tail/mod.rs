//! A file's last records as one JSON document, made a piece at a time.

mod counts;
mod pieces;
mod recent;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, io, sync::Arc};

use bytes::Bytes;
use counts::LineCounts;
use futures_util::{Stream, StreamExt, stream};
use recent::{Asked, Recent};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    ingest::{
        jsonl::{EdgeHash, Limits, Lines, start_of_last, write_record},
        roots::Location,
        source::{FileError, MAX_READ_ATTEMPTS, Records, was_rewritten},
    },
    model::StreamedBody,
    node::registrations::WorkRef,
    support::{error::Result, time::Time},
};

/// A piece of the document ends at the first record past this many reads.
const READS_PER_PIECE: usize = 8;

/// How much of the file to give.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct TailLimits {
    /// 0 is all of them.
    pub records: u64,
    /// If set, the oldest records are left out to keep the document within this size.
    pub bytes: Option<usize>,
}

impl TailLimits {
    pub const DEFAULT_RECORDS: u64 = 200;
}

/// The document, less its `entries`.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct TailHead {
    #[serde(skip_serializing_if = "Option::is_none")]
    work_item: Option<WorkRef>,
    harness: String,
    harness_session_id: String,
    path: String,
    /// The file's non-blank lines.
    total_lines: u64,
    /// Whether some were left out.
    truncated: bool,
}

impl TailHead {
    pub fn new(
        work_item: Option<WorkRef>,
        harness: &str,
        session: &str,
        location: &Location,
    ) -> Self {
        Self {
            work_item,
            harness: harness.into(),
            harness_session_id: session.into(),
            path: location.path().display().to_string(),
            total_lines: 0,
            truncated: false,
        }
    }

    /// The document up to its first record.
    fn opening(&self) -> Vec<u8> {
        let mut json = serde_json::to_vec(self).expect("strings and numbers are written to memory");
        json.pop();
        json.extend_from_slice(b",\"entries\":[");
        json
    }
}

const CLOSING: &[u8] = b"]}";

pub(crate) struct RawTail {
    pub first: Bytes,
    /// `None` if `first` is the whole document, as it always is within `TailLimits::bytes`.
    pub rest: Option<Rest>,
}

/// What is remembered from one tail to the next.
#[derive(Default)]
pub(super) struct RawTails {
    counts: LineCounts,
    recent: Recent,
}

impl RawTails {
    /// Reads the tail of the records that `open` returns. It opens them again if they are rewritten meanwhile.
    pub async fn read(
        self: &Arc<Self>,
        open: impl Fn() -> Result<(TailHead, Location, Records)> + Send + 'static,
        limits: TailLimits,
    ) -> Result<StreamedBody> {
        let tails = self.clone();
        tokio::task::spawn_blocking(move || {
            for _ in 0..MAX_READ_ATTEMPTS {
                let (head, location, records) = open()?;
                if let Some(tail) = tails.begin(head, &location, records, limits)? {
                    return Ok(tail.into());
                }
            }
            Err(FileError::BeingRewritten.into())
        })
        .await?
    }

    /// `None` if the file was cut or rewritten meanwhile.
    fn begin(
        &self,
        head: TailHead,
        location: &Location,
        opened: Records,
        extent: TailLimits,
    ) -> Result<Option<RawTail>> {
        let asked = Asked {
            stat: opened.stat,
            extent,
            opening: head.opening(),
        };
        if let Some(first) = self.recent.get(&asked) {
            return Ok(Some(RawTail { first, rest: None }));
        }
        let (is_settled, limits) = (asked.stat.is_settled(Time::now()), Limits::default());
        let tail = match RawTail::read(head, location, opened, &self.counts, extent, limits) {
            Err(error) if was_rewritten(&error) => return Ok(None),
            outcome => outcome.map_err(|cause| FileError::unreadable(location, cause))?,
        };
        if is_settled && tail.rest.is_none() {
            self.recent.keep(asked, tail.first.clone());
        }
        Ok(Some(tail))
    }
}

impl RawTail {
    fn read(
        mut head: TailHead,
        location: &Location,
        opened: Records,
        counts: &LineCounts,
        extent: TailLimits,
        limits: Limits,
    ) -> io::Result<Self> {
        let counted = counts.count(location, &opened, limits)?;
        head.total_lines = counted.lines.total();
        head.truncated = (1..head.total_lines).contains(&extent.records);
        let mut range = counted.start..counted.edges.len;
        if head.truncated || extent.bytes.is_some() {
            let bytes = extent.bytes.map_or(u64::MAX, |bytes| bytes as u64);
            range.start = start_of_last(&opened, range.clone(), extent.records, bytes, limits)?;
        }
        let piece = limits.buffer * READS_PER_PIECE;
        let capacity = (range.end - range.start).min(piece as u64) as usize;
        let rest = Rest {
            file: opened,
            edges: counted.edges,
            lines: Lines::new(range, limits),
            piece,
            begun: false,
        };
        if let Some(bytes) = extent.bytes {
            return rest.within(head, bytes);
        }
        let opening = head.opening();
        let mut first = pieces::empty(opening.len() + capacity + CLOSING.len());
        first.extend_from_slice(&opening);
        rest.next(first)
    }
}

impl From<RawTail> for StreamedBody {
    fn from(tail: RawTail) -> Self {
        Self {
            first: tail.first,
            rest: tail.rest.map(|rest| rest.into_stream().boxed()),
        }
    }
}

/// The records that are still to be sent.
pub(crate) struct Rest {
    file: Records,
    edges: EdgeHash,
    lines: Lines,
    piece: usize,
    begun: bool,
}

impl Rest {
    fn next(mut self, mut piece: Vec<u8>) -> io::Result<RawTail> {
        let finished = loop {
            let Some(line) = self.lines.next(&self.file)? else {
                break true;
            };
            if std::mem::replace(&mut self.begun, true) {
                piece.push(b',');
            }
            write_record(&line, &mut piece);
            if piece.len() >= self.piece {
                break false;
            }
        };
        self.check()?;
        if finished {
            piece.extend_from_slice(CLOSING);
        }
        Ok(RawTail {
            first: pieces::lend(piece),
            rest: (!finished).then_some(self),
        })
    }

    fn within(mut self, mut head: TailHead, bytes: usize) -> io::Result<RawTail> {
        // `false` is the longer spelling.
        head.truncated = false;
        let room = bytes.saturating_sub(head.opening().len() + CLOSING.len());
        let (mut records, mut size) = (VecDeque::new(), 0);
        while let Some(line) = self.lines.next(&self.file)? {
            let mut record = Vec::new();
            write_record(&line, &mut record);
            size += record.len() + 1;
            records.push_back(record);
            while size > room {
                size -= records.pop_front().map_or(0, |oldest| oldest.len() + 1);
            }
        }
        self.check()?;
        head.truncated = (records.len() as u64) < head.total_lines;
        let document = [
            &head.opening(),
            &records.make_contiguous().join(&b','),
            CLOSING,
        ]
        .concat();
        Ok(RawTail {
            first: document.into(),
            rest: None,
        })
    }

    /// No piece is sent from a file that no longer holds what was counted.
    fn check(&self) -> io::Result<()> {
        if self.edges.matches_file(&self.file)? {
            Ok(())
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    /// Ends with an error if the file is cut or rewritten, so that two files are never spliced.
    fn into_stream(self) -> impl Stream<Item = io::Result<Bytes>> {
        stream::try_unfold(Some(self), |rest| async {
            let Some(rest) = rest else { return Ok(None) };
            let piece = pieces::empty(rest.piece);
            let tail = tokio::task::spawn_blocking(|| rest.next(piece)).await??;
            Ok(Some((tail.first, tail.rest)))
        })
    }
}
