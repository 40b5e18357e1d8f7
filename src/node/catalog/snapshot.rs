//! What a transcript's index said at its last refresh, and the two forms in which that is held.

use std::{
    io,
    sync::{Arc, Once},
};

use serde::{Deserialize, Serialize};

use crate::{
    ingest::index::IndexHeader,
    support::{
        scratch_file::{MAX_VALUE_BYTES, ScratchFile, StoredBytes},
        time::Time,
    },
};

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
#[derive(Clone, Copy)]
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

/// A cold transcript's snapshot, which is in a file, except for the facts that usage reports read.
pub(super) struct PackedSnapshot {
    bytes: StoredBytes,
    usage: UsageFacts,
}

impl PackedSnapshot {
    /// Returns `None` if the snapshot is too large, or cannot be written. It then stays in memory.
    pub fn write(snapshot: &IndexSnapshot, file: &Arc<ScratchFile>) -> Option<Self> {
        let mut buffer = [0; MAX_VALUE_BYTES];
        let bytes = file
            .store(postcard::to_slice(snapshot, &mut buffer).ok()?)
            .inspect_err(warn_once_of_failed_write)
            .ok()?;
        Some(Self {
            bytes,
            usage: UsageFacts::of(snapshot),
        })
    }

    fn read(&self) -> Option<Arc<IndexSnapshot>> {
        Some(postcard::from_bytes(&self.bytes.read()?).expect("`write` encoded these bytes"))
    }
}

fn warn_once_of_failed_write(cause: &io::Error) {
    static WARNED: Once = Once::new();
    WARNED.call_once(|| {
        tracing::warn!("cannot write summaries to the data folder, so they stay in memory: {cause}")
    });
}

#[derive(Default)]
pub(super) enum SnapshotSlot {
    /// The transcript has not been indexed yet, has been deleted, or has lost its packed snapshot.
    #[default]
    Empty,
    Shared(Arc<IndexSnapshot>),
    Packed(PackedSnapshot),
}

impl SnapshotSlot {
    /// A packed snapshot that cannot be read leaves the slot empty, so the next refresh makes another.
    pub fn get(&mut self) -> Option<Arc<IndexSnapshot>> {
        let snapshot = match self {
            Self::Empty => None,
            Self::Shared(snapshot) => Some(snapshot.clone()),
            Self::Packed(packed) => packed.read(),
        };
        if snapshot.is_none() {
            *self = Self::Empty;
        }
        snapshot
    }

    pub fn usage_facts(&self) -> Option<UsageFacts> {
        match self {
            Self::Empty => None,
            Self::Shared(snapshot) => Some(UsageFacts::of(snapshot)),
            Self::Packed(packed) => Some(packed.usage),
        }
    }

    /// Returns the snapshot if it is in memory, and has this very header.
    pub fn shared_with(&self, header: &Arc<IndexHeader>) -> Option<Arc<IndexSnapshot>> {
        match self {
            Self::Shared(snapshot) if Arc::ptr_eq(&snapshot.header, header) => {
                Some(snapshot.clone())
            }
            _ => None,
        }
    }

    /// Brings a packed snapshot into memory and returns its header, or `None` if it was not packed.
    pub fn unpack(&mut self) -> Option<Arc<IndexHeader>> {
        if !matches!(self, Self::Packed(_)) {
            return None;
        }
        let snapshot = self.get()?;
        *self = Self::Shared(snapshot.clone());
        Some(snapshot.header.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn snapshot_with_cwd(cwd: &str) -> IndexSnapshot {
        let mut header = IndexHeader::default();
        header.facts.cwd = Some(cwd.into());
        header.facts.started = Some(Time(5));
        IndexSnapshot {
            header: header.into(),
            appended: Some(Time(9)),
            is_newly_arrived: true,
        }
    }

    #[test]
    fn a_packed_snapshot_reads_the_same() {
        let folder = tempfile::tempdir().unwrap();
        let file = ScratchFile::new(folder.path().into(), |_| ());
        let original = snapshot_with_cwd("/srv/shop");
        let header = &original.header;
        let mut slot = SnapshotSlot::Packed(PackedSnapshot::write(&original, &file).unwrap());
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
        let unpacked = slot.unpack().unwrap();
        assert_eq!(unpacked.facts, header.facts);
        assert!(slot.unpack().is_none());
        assert!(slot.shared_with(&unpacked).is_some() && slot.shared_with(header).is_none());
    }

    #[test]
    fn a_snapshot_that_is_large_or_cannot_be_written_is_not_packed() {
        let folder = tempfile::tempdir().unwrap();
        let large = snapshot_with_cwd(&"x".repeat(MAX_VALUE_BYTES));
        assert!(
            PackedSnapshot::write(&large, &ScratchFile::new(folder.path().into(), |_| ()))
                .is_none()
        );
        let unwritable = ScratchFile::new(folder.path().join("missing"), |_| ());
        assert!(PackedSnapshot::write(&snapshot_with_cwd("/srv/shop"), &unwritable).is_none());
    }
}
