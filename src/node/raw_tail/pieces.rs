//! A pool of buffers for the pieces of a document.
//!
//! The buffers are reused because touching newly allocated memory took a fifth of a tail's time.

use bytes::Bytes;
use parking_lot::Mutex;

const MAX_POOLED_BUFFERS: usize = 16;
const MAX_POOLED_BUFFER_BYTES: usize = 2 << 20;

static POOL: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// Returns an empty buffer that can hold at least `capacity` bytes.
pub(super) fn take_buffer(capacity: usize) -> Vec<u8> {
    let mut buffer = POOL.lock().pop().unwrap_or_default();
    buffer.clear();
    buffer.reserve_exact(capacity);
    buffer
}

/// Wraps a buffer so that it returns to the pool when the last copy of the `Bytes` is dropped.
pub(super) fn into_bytes(buffer: Vec<u8>) -> Bytes {
    Bytes::from_owner(PooledBuffer(buffer))
}

struct PooledBuffer(Vec<u8>);

impl AsRef<[u8]> for PooledBuffer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for PooledBuffer {
    fn drop(&mut self) {
        let mut pool = POOL.lock();
        if pool.len() < MAX_POOLED_BUFFERS && self.0.capacity() <= MAX_POOLED_BUFFER_BYTES {
            pool.push(std::mem::take(&mut self.0));
        }
    }
}
