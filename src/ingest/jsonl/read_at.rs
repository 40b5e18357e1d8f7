//! Reads bytes at a given offset.
//!
//! Files are never memory-mapped, because a mapped file that shrinks would crash the process.

use std::io;

use crate::support::platform;

pub(crate) trait ReadAt: Sync {
    /// Fills `buffer` from `offset`. `UnexpectedEof` means that the file was truncated.
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()>;
}

impl ReadAt for std::fs::File {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        platform::read_exact_at(self, buffer, offset)
    }
}

#[cfg(any(test, fuzzing))]
impl ReadAt for Vec<u8> {
    fn fill(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let bytes = self.get(offset as usize..offset as usize + buffer.len());
        buffer.copy_from_slice(bytes.ok_or(io::ErrorKind::UnexpectedEof)?);
        Ok(())
    }
}
