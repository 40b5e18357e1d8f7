//! Writes lines to a file at given offsets, since readers share the file and its position.

use std::{
    fs::File,
    io, mem,
    ops::Range,
    sync::Arc,
    thread::{self, JoinHandle},
};

use crate::support::platform;

/// This much takes far longer to write than a thread takes to start.
const BUFFER_BYTES: usize = 1 << 20;

/// A full buffer is written by another thread, while the caller fills the next.
pub(super) struct LineWriter {
    file: Arc<File>,
    /// Where the buffer's first byte belongs.
    offset: u64,
    buffer: Vec<u8>,
    /// The write of the previous buffer, which gives that buffer back.
    writing: Option<JoinHandle<io::Result<Vec<u8>>>>,
    failure: Option<io::Error>,
}

impl LineWriter {
    pub fn new(file: Arc<File>, offset: u64) -> Self {
        Self {
            file,
            offset,
            buffer: Vec::new(),
            writing: None,
            failure: None,
        }
    }

    /// Returns the line's place in the file. A failure to write it is reported by `finish`.
    pub fn add_line(&mut self, line: &[u8]) -> Range<u64> {
        let start = self.offset + self.buffer.len() as u64;
        self.buffer.extend_from_slice(line);
        self.buffer.push(b'\n');
        if self.buffer.len() >= BUFFER_BYTES
            && let Err(error) = self.start_writing()
        {
            self.failure.get_or_insert(error);
            self.buffer.clear();
        }
        start..start + line.len() as u64 + 1
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.failure.take().map_or(Ok(()), Err)?;
        self.wait_for_write()?;
        platform::write_all_at(&self.file, &self.buffer, self.offset)
    }

    fn start_writing(&mut self) -> io::Result<()> {
        let mut spare = self.wait_for_write()?;
        spare.clear();
        let full = mem::replace(&mut self.buffer, spare);
        let (file, offset) = (self.file.clone(), self.offset);
        self.offset += full.len() as u64;
        let write = move || platform::write_all_at(&file, &full, offset).map(|()| full);
        // The system's own error is `WouldBlock`, which would pass for a store that is locked.
        let spawned = thread::Builder::new().spawn(write);
        self.writing = Some(spawned.map_err(io::Error::other)?);
        Ok(())
    }

    /// Returns the buffer that was being written, or a new one.
    fn wait_for_write(&mut self) -> io::Result<Vec<u8>> {
        match self.writing.take() {
            Some(writing) => writing.join().expect("a write does not panic"),
            None => Ok(Vec::new()),
        }
    }
}

impl Drop for LineWriter {
    /// After a failed read, the next writer starts at the same offset, and must not be overwritten.
    fn drop(&mut self) {
        _ = self.wait_for_write();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ingest::jsonl::ReadAt;

    fn lines() -> impl Iterator<Item = String> {
        (0..3500).map(|n| format!("{n:01000}"))
    }

    #[test]
    fn lines_of_several_buffers_lie_where_they_were_said_to() {
        let file = Arc::new(tempfile::tempfile().unwrap());
        let mut writer = LineWriter::new(file.clone(), 7);
        let extents = Vec::from_iter(lines().map(|line| writer.add_line(line.as_bytes())));
        writer.finish().unwrap();
        for (line, extent) in lines().zip(extents) {
            let mut found = vec![0; (extent.end - extent.start) as usize];
            file.fill(&mut found, extent.start).unwrap();
            assert_eq!(found, format!("{line}\n").as_bytes());
        }
    }

    #[test]
    #[expect(clippy::disallowed_methods, reason = "this is the test's own file")]
    fn a_write_that_fails_on_the_other_thread_is_reported() {
        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let mut writer = LineWriter::new(File::open(&path).unwrap().into(), 0);
        // This fills the buffer, so nothing is left for `finish` to write itself.
        writer.add_line(&vec![b'x'; BUFFER_BYTES]);
        assert!(writer.finish().is_err());
    }
}
