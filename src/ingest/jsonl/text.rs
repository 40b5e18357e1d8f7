//! Recognises the bytes of a file that are not records: blank lines and a byte order mark.

use std::io;

use super::ReadAt;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub(super) fn is_blank(bytes: &[u8]) -> bool {
    bytes.iter().all(u8::is_ascii_whitespace)
}

/// Returns the offset at which a file's text starts, which is after any byte order mark.
pub(crate) fn text_start(source: &impl ReadAt, len: u64) -> io::Result<u64> {
    let mark_len = BYTE_ORDER_MARK.len() as u64;
    if len < mark_len {
        return Ok(0);
    }
    let mut first_bytes = [0; BYTE_ORDER_MARK.len()];
    source.fill(&mut first_bytes, 0)?;
    Ok(if first_bytes == BYTE_ORDER_MARK {
        mark_len
    } else {
        0
    })
}
