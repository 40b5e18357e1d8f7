//! Finds a file's last lines by reading from its end.

use std::{io, ops::Range};

use super::{Limits, ReadAt, is_blank};

/// Returns the offset at which the last `max_lines` non-blank lines of `range` start. It stops
/// sooner if their size passes `max_bytes`, and includes the line that took it past.
pub(crate) fn start_of_last_lines(
    source: &impl ReadAt,
    range: Range<u64>,
    max_lines: u64,
    max_bytes: u64,
    limits: Limits,
) -> io::Result<u64> {
    let mut buffer = vec![0; (range.end - range.start).min(limits.buffer as u64) as usize];
    let mut found = 0;
    let mut size = 0;
    // The current line ends at `line_end`. It may span several blocks, and `has_text` says whether
    // it had any text in the blocks that were already read.
    let mut line_end = range.end;
    let mut has_text = false;
    let mut offset = range.end;
    while offset > range.start {
        let block = &mut buffer[..(offset - range.start).min(limits.buffer as u64) as usize];
        offset -= block.len() as u64;
        source.fill(block, offset)?;
        let mut unsearched = block.len();
        for newline in memchr::memrchr_iter(b'\n', block) {
            let line_start = offset + newline as u64 + 1;
            if has_text || !is_blank(&block[newline + 1..unsearched]) {
                found += 1;
                size += line_end - line_start;
                if found == max_lines || size > max_bytes {
                    return Ok(line_start);
                }
            }
            line_end = line_start - 1;
            has_text = false;
            unsearched = newline;
        }
        has_text = has_text || !is_blank(&block[..unsearched]);
    }
    Ok(range.start)
}
