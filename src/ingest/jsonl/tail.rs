//! Finds a file's last lines by reading from its end.

use std::{io, ops::Range};

use super::{Limits, ReadAt, is_blank};

/// Where the last `lines` non-blank lines of `range` start. Stops sooner, at the first line that
/// takes their size past `bytes`.
pub(crate) fn start_of_last(
    source: &impl ReadAt,
    range: Range<u64>,
    lines: u64,
    bytes: u64,
    limits: Limits,
) -> io::Result<u64> {
    let mut buffer = vec![0; (range.end - range.start).min(limits.buffer as u64) as usize];
    let (mut found, mut size) = (0, 0);
    // The line being walked ends at `line_end`, and `has_text` covers what was read of it.
    let (mut line_end, mut has_text) = (range.end, false);
    let mut offset = range.end;
    while offset > range.start {
        let block = &mut buffer[..(offset - range.start).min(limits.buffer as u64) as usize];
        offset -= block.len() as u64;
        source.fill(block, offset)?;
        let mut unread = block.len();
        for newline in memchr::memrchr_iter(b'\n', block) {
            let line_start = offset + newline as u64 + 1;
            if has_text || !is_blank(&block[newline + 1..unread]) {
                found += 1;
                size += line_end - line_start;
                if found == lines || size > bytes {
                    return Ok(line_start);
                }
            }
            (line_end, has_text, unread) = (line_start - 1, false, newline);
        }
        has_text = has_text || !is_blank(&block[..unread]);
    }
    Ok(range.start)
}
