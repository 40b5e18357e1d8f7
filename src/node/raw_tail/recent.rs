//! The last few documents, since pollers mostly ask again of a file that has not changed.

use std::collections::VecDeque;

use bytes::Bytes;
use parking_lot::Mutex;

use super::TailLimits;
use crate::ingest::roots::FileStat;

const MOST_KEPT: usize = 16;

/// Everything that decides a document.
#[derive(PartialEq)]
pub(super) struct Asked {
    pub stat: FileStat,
    pub extent: TailLimits,
    pub opening: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Recent(Mutex<VecDeque<(Asked, Bytes)>>);

impl Recent {
    pub fn get(&self, asked: &Asked) -> Option<Bytes> {
        self.0
            .lock()
            .iter()
            .find(|(kept, _)| kept == asked)
            .map(|(_, document)| document.clone())
    }

    pub fn keep(&self, asked: Asked, document: Bytes) {
        let mut kept = self.0.lock();
        kept.retain(|(older, _)| (older.extent, &older.opening) != (asked.extent, &asked.opening));
        kept.truncate(MOST_KEPT - 1);
        kept.push_front((asked, document));
    }
}
