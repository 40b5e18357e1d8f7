//! Buffers for the document's pieces. They are used again, since fresh pages cost a fifth of a tail's time.

use bytes::Bytes;
use parking_lot::Mutex;

const MOST_KEPT: usize = 16;
const LARGEST_KEPT: usize = 2 << 20;

static SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

pub(super) fn empty(capacity: usize) -> Vec<u8> {
    let mut buffer = SPARE.lock().pop().unwrap_or_default();
    buffer.clear();
    buffer.reserve_exact(capacity);
    buffer
}

/// The buffer comes back once its bytes have been sent.
pub(super) fn lend(buffer: Vec<u8>) -> Bytes {
    Bytes::from_owner(Lent(buffer))
}

struct Lent(Vec<u8>);

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        let mut spare = SPARE.lock();
        if spare.len() < MOST_KEPT && self.0.capacity() <= LARGEST_KEPT {
            spare.push(std::mem::take(&mut self.0));
        }
    }
}
