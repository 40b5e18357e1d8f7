//! What a transcript's index said at its last refresh, and the two forms in which that is held.

use std::sync::Arc;

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{ingest::index::IndexHeader, support::time::Time};

/// A larger snapshot is mostly text and lists, so packing it saves little and makes it slow to read.
const MAX_PACKED_BYTES: usize = 2048;

/// The index header as of the last refresh.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::node) struct IndexSnapshot {
    pub header: Arc<IndexHeader>,
    /// When this process last saw an entry appended.
    pub appended: Option<Time>,
    /// Whether the file appeared, or was replaced, while this process was running.
    pub is_newly_arrived: bool,
}

impl IndexSnapshot {
    /// Returns when the last entry arrived: when this process saw it appended, or else the time
    /// in its record, or else the file's modification time.
    pub fn last_entry(&self) -> Time {
        self.appended
            .or(self.header.facts.updated)
            .unwrap_or(self.header.stat.modified())
    }
}

/// The part of a snapshot that a usage report reads, which it does for every transcript.
#[derive(Serialize, Deserialize)]
pub(in crate::node) struct UsageFacts {
    pub started: Option<Time>,
    pub updated: Option<Time>,
    pub last_written: Time,
    /// This is [`IndexHeader::usage_version`].
    pub version: u64,
}

impl UsageFacts {
    fn of(snapshot: &IndexSnapshot) -> Self {
        let header = &snapshot.header;
        Self {
            started: header.facts.started,
            updated: header.facts.updated,
            // Tokens may be recorded some time after the last entry, so the file's time counts too.
            last_written: snapshot.last_entry().max(header.stat.modified()),
            version: header.usage_version(),
        }
    }
}

#[derive(Default)]
pub(super) enum SnapshotSlot {
    /// The transcript has not been indexed yet, or has been deleted.
    #[default]
    Empty,
    Shared {
        snapshot: Arc<IndexSnapshot>,
        /// The bytes that were last packed, which are used again if the next ones fit exactly. A
        /// task that goes through every transcript would otherwise leave a hole for each in the heap.
        buffer: Box<[u8]>,
    },
    /// A cold transcript's snapshot is encoded with postcard, which halves its size. Its
    /// [`UsageFacts`] come first, so that they can be read alone.
    Packed(Box<[u8]>),
}

impl SnapshotSlot {
    pub fn get(&self) -> Option<Arc<IndexSnapshot>> {
        match self {
            Self::Empty => None,
            Self::Shared { snapshot, .. } => Some(snapshot.clone()),
            Self::Packed(bytes) => Some(decode::<(UsageFacts, _)>(bytes).1),
        }
    }

    pub fn set(&mut self, snapshot: Arc<IndexSnapshot>) {
        let buffer = match std::mem::take(self) {
            Self::Empty => Box::default(),
            Self::Shared { buffer, .. } | Self::Packed(buffer) => buffer,
        };
        *self = Self::Shared { snapshot, buffer };
    }

    pub fn usage_facts(&self) -> Option<UsageFacts> {
        match self {
            Self::Empty => None,
            Self::Shared { snapshot, .. } => Some(UsageFacts::of(snapshot)),
            Self::Packed(bytes) => Some(decode(bytes)),
        }
    }

    /// Packs the snapshot if it is small and has this very header. Returns whether it did.
    pub fn pack(&mut self, header: &Arc<IndexHeader>) -> bool {
        let mut scratch = [0; MAX_PACKED_BYTES];
        if let Self::Shared { snapshot, buffer } = self
            && Arc::ptr_eq(&snapshot.header, header)
            && let Ok(bytes) =
                postcard::to_slice(&(UsageFacts::of(snapshot), snapshot), &mut scratch)
        {
            if buffer.len() == bytes.len() {
                buffer.copy_from_slice(bytes);
            } else {
                *buffer = Box::from(&*bytes);
            }
            *self = Self::Packed(std::mem::take(buffer));
            return true;
        }
        false
    }

    /// Undoes [`pack`](Self::pack), and returns the header. Returns `None` if it was not packed.
    pub fn unpack(&mut self) -> Option<Arc<IndexHeader>> {
        if !matches!(self, Self::Packed(_)) {
            return None;
        }
        let snapshot = self.get()?;
        self.set(snapshot.clone());
        Some(snapshot.header.clone())
    }
}

fn decode<T: DeserializeOwned>(packed: &[u8]) -> T {
    postcard::from_bytes(packed).expect("`pack` encoded these bytes")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn slot_with_cwd(cwd: &str) -> (SnapshotSlot, Arc<IndexHeader>) {
        let mut header = IndexHeader::default();
        header.facts.cwd = Some(cwd.into());
        header.facts.started = Some(Time(5));
        let header = Arc::new(header);
        let snapshot = IndexSnapshot {
            header: header.clone(),
            appended: Some(Time(9)),
            is_newly_arrived: true,
        };
        let mut slot = SnapshotSlot::Empty;
        slot.set(snapshot.into());
        (slot, header)
    }

    #[test]
    fn a_packed_snapshot_reads_the_same() {
        let (mut slot, header) = slot_with_cwd("/srv/shop");
        assert!(slot.pack(&header));
        let snapshot = slot.get().unwrap();
        assert_eq!(snapshot.header.facts, header.facts);
        assert_eq!(
            (snapshot.appended, snapshot.is_newly_arrived),
            (Some(Time(9)), true)
        );
        let usage = slot.usage_facts().unwrap();
        assert_eq!(
            (usage.started, usage.last_written, usage.version),
            (Some(Time(5)), Time(9), header.usage_version())
        );
        assert_eq!(slot.unpack().unwrap().facts, header.facts);
        assert!(slot.unpack().is_none() && slot.get().is_some());
    }

    #[test]
    fn a_slot_that_is_packed_again_holds_its_latest_snapshot() {
        let (mut slot, header) = slot_with_cwd("/srv/shop");
        assert!(slot.pack(&header));
        for cwd in ["/srv/mall", "/srv/market", "/srv"] {
            let (other, header) = slot_with_cwd(cwd);
            slot.set(other.get().unwrap());
            assert!(slot.pack(&header));
            assert_eq!(slot.get().unwrap().header.facts.cwd.as_deref(), Some(cwd));
        }
    }

    #[test]
    fn a_snapshot_that_is_large_or_has_another_header_is_not_packed() {
        let (mut slot, header) = slot_with_cwd(&"x".repeat(MAX_PACKED_BYTES));
        assert!(!slot.pack(&header));
        let (mut slot, header) = slot_with_cwd("/srv/shop");
        assert!(!slot.pack(&Arc::new(IndexHeader::clone(&header))));
    }
}
