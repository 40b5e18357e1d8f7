//! A transcript's records as one sequence of bytes, however many files they come from.

use std::{fs::File, io, ops::Range, sync::Arc};

use crate::ingest::{
    harness::Labels,
    jsonl::{ReadAt, text_start},
    roots::FileStat,
};

/// Open records, one on each line, which can be read at any offset.
pub(crate) struct Records {
    /// The combined stat of the files when they were opened. Its `len` is that of the records.
    pub stat: FileStat,
    /// What the store says outside its records. It is `None` for a log.
    pub labels: Option<Labels>,
    earlier: Vec<Piece>,
    /// Reads may go past the end of this piece's `text`, since its file may have grown.
    last: Piece,
}

/// The bytes that one file contributes.
struct Piece {
    file: Arc<File>,
    /// This leaves out a byte order mark, except in the first file.
    text: Range<u64>,
    /// The file ends without a newline and another follows, so a newline is inserted between them.
    lacks_newline: bool,
}

impl Records {
    pub(super) fn new(file: Arc<File>, stat: FileStat) -> Self {
        Self {
            stat,
            labels: None,
            earlier: Vec::new(),
            last: Piece {
                file,
                text: 0..stat.len,
                lacks_newline: false,
            },
        }
    }

    /// Adds the records of one more file after these.
    pub(super) fn followed_by(mut self, mut next: Self) -> io::Result<Self> {
        let mut last_byte = *b"\n";
        if !self.last.text.is_empty() {
            self.last
                .file
                .fill(&mut last_byte, self.last.text.end - 1)?;
        }
        self.last.lacks_newline = last_byte != *b"\n";
        next.last.text.start = text_start(&*next.last.file, next.stat.len)?;

        let stat = self.stat.followed_by(next.stat);
        let len = stat.len + u64::from(self.last.lacks_newline) - next.last.text.start;
        self.earlier.push(self.last);
        Ok(Self {
            stat: stat.with_len(len),
            labels: next.labels,
            earlier: self.earlier,
            last: next.last,
        })
    }
}

impl ReadAt for Records {
    fn fill(&self, mut buffer: &mut [u8], mut offset: u64) -> io::Result<()> {
        // `offset` is kept relative to the start of the current piece.
        for piece in &self.earlier {
            let piece_len = piece.text.end - piece.text.start;
            let wanted = piece_len.saturating_sub(offset).min(buffer.len() as u64);
            let (from_piece, rest) = buffer.split_at_mut(wanted as usize);
            piece.file.fill(from_piece, piece.text.start + offset)?;
            buffer = rest;
            offset = offset.saturating_sub(piece_len);

            if piece.lacks_newline && offset > 0 {
                offset -= 1;
            } else if piece.lacks_newline && !buffer.is_empty() {
                buffer[0] = b'\n';
                buffer = &mut buffer[1..];
            }
        }
        self.last.file.fill(buffer, self.last.text.start + offset)
    }
}
