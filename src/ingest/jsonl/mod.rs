//! Bytes to records. Knows nothing of harnesses, and opens nothing.

mod count;
mod digest;
mod edges;
mod lines;
#[cfg(any(test, fuzzing))]
pub(crate) mod properties;
mod read_at;
mod record;
mod salvage;
mod tail;

pub(crate) use count::LineCount;
pub(crate) use digest::{Digesting, digest};
pub(crate) use edges::EdgeHash;
pub(crate) use lines::{Line, Lines, next_line_start};
pub(crate) use read_at::ReadAt;
pub(crate) use record::write_record;
pub(crate) use salvage::{Piece, salvage};
pub(crate) use tail::start_of_last;

/// How much of a record past the limit is shown.
pub(crate) const EXCERPT_BYTES: usize = 4096;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Sizes that tests shrink, so that small files cross every seam.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The size of one read.
    pub buffer: usize,
    /// The longest line that is held in memory.
    pub record: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            buffer: 128 << 10,
            record: 128 << 20,
        }
    }
}

fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(u8::is_ascii_whitespace)
}

/// Where a file's text starts: after its byte order mark, if it has one.
pub(crate) fn text_start(source: &impl ReadAt, len: u64) -> std::io::Result<u64> {
    let mut head = [0; BYTE_ORDER_MARK.len()];
    if len >= head.len() as u64 {
        source.fill(&mut head, 0)?;
    }
    Ok(if head == BYTE_ORDER_MARK {
        head.len() as u64
    } else {
        0
    })
}
