//! A node's recent changes, which all the followers of its workspace read from.
//!
//! Only the last change to each transcript is held. A follower has just a sequence number and no
//! queue, so a slow follower costs no memory.

use std::collections::{BTreeMap, HashMap};

use crate::{
    model::Change,
    support::error::{Code, Result},
};

/// The oldest changes are evicted once all of them together take more than this.
const MAX_BUFFERED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct ChangeBuffer {
    /// Whether the node is connected. This is `None` until the first attempt is over.
    connection: Option<Result<()>>,
    /// The sequence number of the last change, connection or disconnection.
    sequence: u64,
    /// A follower whose sequence number is below this one has missed something.
    complete_from: u64,
    by_sequence: BTreeMap<u64, BufferedChange>,
    sequence_by_transcript: HashMap<String, u64>,
    bytes: usize,
}

pub(super) struct BufferedChange {
    pub transcript_id: String,
    pub change: Change,
    /// The size of the event that the change came in.
    pub bytes: usize,
}

impl ChangeBuffer {
    pub fn connection(&self) -> Option<&Result<()>> {
        self.connection.as_ref()
    }

    /// Records a connection or a failure. Returns true if the node went from one to the other, in
    /// which case followers must be woken.
    pub fn set_connection(&mut self, connection: Result<()>) -> bool {
        let has_changed = self.connection.as_ref().map(Result::is_ok) != Some(connection.is_ok());
        if has_changed {
            self.sequence += 1;
            self.complete_from = self.sequence;
        }
        self.connection = Some(connection);
        has_changed
    }

    /// Adds a change, in place of any earlier change to the same transcript.
    pub fn push(&mut self, change: BufferedChange) {
        self.sequence += 1;
        let id = change.transcript_id.clone();
        if let Some(earlier) = self.sequence_by_transcript.insert(id, self.sequence)
            && let Some(replaced) = self.by_sequence.remove(&earlier)
        {
            self.bytes -= replaced.bytes;
        }
        self.bytes += change.bytes;
        self.by_sequence.insert(self.sequence, change);
        self.evict_oldest();
    }

    fn evict_oldest(&mut self) {
        while self.bytes > MAX_BUFFERED_BYTES
            && let Some((sequence, evicted)) = self.by_sequence.pop_first()
        {
            self.sequence_by_transcript.remove(&evicted.transcript_id);
            self.bytes -= evicted.bytes;
            self.complete_from = self.complete_from.max(sequence);
        }
    }

    /// Returns the sequence number at which a new follower starts.
    pub fn starting_sequence(&self) -> u64 {
        match self.connection {
            // Start behind, so that the follower is told at once that the node is unreachable.
            Some(Err(_)) => 0,
            _ => self.sequence,
        }
    }

    pub fn has_anything_after(&self, seen: u64) -> bool {
        self.sequence > seen
    }

    /// Returns what a follower that has seen up to `seen` gets next, or `None` if it is up to date.
    pub fn next_after(&self, seen: u64, workspace: &str) -> Option<Delivery> {
        if seen >= self.complete_from {
            let (sequence, buffered) = self.by_sequence.range(seen + 1..).next()?;
            return Some(Delivery {
                sequence: *sequence,
                change: Some(buffered.change.clone()),
            });
        }
        let change = match &self.connection {
            // A server that is not loggia has no list, so nothing is missing from the caller's.
            Some(Err(error)) if error.code == Code::NotImplemented => None,
            Some(Err(_)) => Some(Change::Unreachable(workspace.into())),
            _ => Some(Change::Refresh(workspace.into())),
        };
        Some(Delivery {
            sequence: self.sequence,
            change,
        })
    }
}

/// One step of a follower through the buffer.
pub(super) struct Delivery {
    /// The follower's new sequence number.
    pub sequence: u64,
    /// This is `None` if the follower moves on without being told anything.
    pub change: Option<Change>,
}
