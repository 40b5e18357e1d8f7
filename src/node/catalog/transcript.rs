//! One transcript in the catalog: its files, its index, and the locks that guard them.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, AtomicI64, AtomicU32, Ordering},
};

use parking_lot::Mutex;
use tokio::sync::{OwnedRwLockReadGuard, RwLock, watch};

use super::{
    encoded_entries::CacheVersion,
    epoch::Epoch,
    snapshot::{IndexSnapshot, PackedSnapshot, SnapshotSlot, UsageFacts},
};
use crate::{
    ingest::{
        harness::{Harness, Identity, Key, Origin},
        index::{IndexHeader, IndexTables, RecordParser},
        roots::{FileStat, Location, OpenError, SessionId},
        source::{ConvertedFiles, Records, TranscriptFiles, is_database},
    },
    support::{scratch_file::ScratchFile, time::Time},
};

/// A transcript without followers is cold, and may be unloaded, once it is unused for this long.
const COLD_AFTER_MS: i64 = 60_000;

pub(in crate::node) struct Transcript {
    pub identity: Identity,
    pub harness: &'static dyn Harness,
    /// This lock is held no longer than it takes to read a packed snapshot, so listing transcripts
    /// never waits for indexing.
    pub(super) metadata: Mutex<Metadata>,
    /// Indexing holds the write lock, and reading entries holds the read lock.
    pub(super) index_state: Arc<RwLock<IndexState>>,
    /// This is made for the first follower, since it is large and most transcripts never have one.
    followers: OnceLock<watch::Sender<()>>,
    pub(super) cache_version: CacheVersion,
    /// Whether a background refresh is scheduled and has not started yet.
    pub(super) refresh_scheduled: AtomicBool,
    /// Whether the transcript is in the catalog's `warm` list.
    pub(super) in_warm_list: AtomicBool,
    /// Whether every folder has been listed since the transcript's file went missing.
    pub(super) was_searched_for: AtomicBool,
    last_used_ms: AtomicI64,
    summary_requests: AtomicU32,
}

/// What can be read about a transcript while it is being indexed.
pub(super) struct Metadata {
    /// The transcript's files in order. There is always at least one.
    pub files: TranscriptFiles,
    /// The files that have the transcript's id, and are not served.
    pub other_copies: Vec<OtherCopy>,
    pub snapshot: SnapshotSlot,
    /// This is `None` for a top-level transcript, and until a subagent's side file is found.
    pub origin: Option<Box<Origin>>,
}

#[derive(Clone)]
pub(super) struct OtherCopy {
    pub file: Location,
    /// The file's stat when it was last compared with the served files, and the outcome.
    pub compared: Option<(FileStat, Verdict)>,
}

/// Why a copy is not served.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The served files have all of its conversation, if it has any.
    Behind,
    /// It has a conversation that the served files do not begin with.
    Different,
    Unreadable,
}

#[derive(Default)]
pub(super) struct IndexState {
    /// This is `None` until the transcript is indexed, after indexing has failed, and from when the
    /// snapshot is packed until the next update.
    pub header: Option<Arc<IndexHeader>>,
    /// This is also `None` while the tables are only in the checkpoint.
    pub tables: Option<Box<IndexTables>>,
    /// How many of the file's bytes the checkpoint covers.
    pub saved_bytes: u64,
    pub has_unsaved_changes: bool,
    pub epoch: Epoch,
    /// Whether the files are gone. If they come back, they get a new `Transcript`.
    pub deleted: bool,
}

/// A read lock on an index, which keeps it from changing.
pub(super) type IndexGuard = OwnedRwLockReadGuard<IndexState>;

/// What a caller needs from an index. Every level includes the header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    Summary,
    /// The tables must be in memory.
    Tables,
    /// The epoch must be committed, so that positions may be handed out.
    Positions,
    /// Both the tables and a committed epoch are needed.
    Entries,
}

impl Need {
    pub fn includes_tables(self) -> bool {
        matches!(self, Self::Tables | Self::Entries)
    }

    pub fn includes_positions(self) -> bool {
        matches!(self, Self::Positions | Self::Entries)
    }
}

impl IndexState {
    /// Returns whether everything in `need` is ready. The index may still be behind its file.
    pub fn satisfies(&self, need: Need) -> bool {
        let Some(header) = &self.header else {
            return false;
        };
        (!need.includes_positions() || self.epoch.committed_name(header.facts.total).is_some())
            && (!need.includes_tables() || self.tables.is_some())
    }

    pub fn mark_saved(&mut self, bytes: u64) {
        self.saved_bytes = bytes;
        self.has_unsaved_changes = false;
    }

    /// Returns the header and the tables, if both are in memory.
    pub fn loaded(&self) -> Option<(&IndexHeader, &IndexTables)> {
        self.header.as_deref().zip(self.tables.as_deref())
    }

    /// Returns the header, if the tables are in memory too and no price is still to be added.
    pub fn ready_to_save(&self) -> Option<&IndexHeader> {
        let (header, tables) = self.loaded()?;
        (!tables.ledger.has_pending_prices()).then_some(header)
    }

    /// Panics unless the index was locked with a [`Need`] that includes the tables.
    pub fn expect_loaded(&self) -> (&IndexHeader, &IndexTables) {
        self.loaded().expect("the index was locked with its tables")
    }
}

impl Transcript {
    pub(super) fn new(
        identity: Identity,
        harness: &'static dyn Harness,
        location: Location,
    ) -> Self {
        Self {
            identity,
            harness,
            metadata: Mutex::new(Metadata {
                files: location.into(),
                other_copies: Vec::new(),
                snapshot: SnapshotSlot::Empty,
                origin: None,
            }),
            index_state: Arc::default(),
            followers: OnceLock::new(),
            cache_version: CacheVersion::new(),
            refresh_scheduled: AtomicBool::default(),
            in_warm_list: AtomicBool::default(),
            was_searched_for: AtomicBool::default(),
            last_used_ms: AtomicI64::default(),
            summary_requests: AtomicU32::default(),
        }
    }

    pub fn id(&self) -> &SessionId {
        &self.identity.id
    }

    pub fn runtime(&self) -> &'static str {
        self.harness.layout().runtime
    }

    /// Returns whether this harness wrote the transcript.
    pub fn has_harness(&self, harness: &dyn Harness) -> bool {
        self.runtime() == harness.layout().runtime
    }

    pub fn is_top_level(&self) -> bool {
        self.identity.id == self.identity.top
    }

    /// Returns a subagent's parent: the one that its side file names, or else the one that its
    /// transcript names, or else its top-level session.
    pub fn parent(&self) -> Option<SessionId> {
        if self.is_top_level() {
            return None;
        }
        let parent = self
            .parent_from_origin()
            .or_else(|| self.identity.parent.clone())
            .unwrap_or_else(|| self.identity.top.clone());
        Some(parent)
    }

    fn parent_from_origin(&self) -> Option<SessionId> {
        let parent = self.metadata.lock().origin.as_ref()?.parent.clone();
        parent.filter(|parent| parent != self.id())
    }

    pub(super) fn has_origin(&self) -> bool {
        self.metadata.lock().origin.is_some()
    }

    pub fn files(&self) -> TranscriptFiles {
        self.metadata.lock().files.clone()
    }

    pub(super) fn other_copies(&self) -> Vec<OtherCopy> {
        self.metadata.lock().other_copies.clone()
    }

    /// Lists the files that have the transcript's id, and are not served.
    pub fn passed_over_files(&self) -> Vec<Location> {
        self.other_copies()
            .into_iter()
            .map(|copy| copy.file)
            .collect()
    }

    /// Returns whether this file is known to be a stub or a stale copy of the transcript.
    pub fn is_stale_copy(&self, file: &Location) -> bool {
        self.metadata
            .lock()
            .other_copies
            .iter()
            .any(|copy| copy.file == *file && matches!(copy.compared, Some((_, Verdict::Behind))))
    }

    pub(super) fn record_comparison(&self, file: &Location, stat: FileStat, verdict: Verdict) {
        for copy in &mut self.metadata.lock().other_copies {
            if copy.file == *file {
                copy.compared = Some((stat, verdict));
            }
        }
    }

    /// Makes the next refresh compare every copy again, because the served records were replaced.
    pub(super) fn forget_comparisons(&self) {
        for copy in &mut self.metadata.lock().other_copies {
            copy.compared = None;
        }
    }

    /// Returns the keys under which a parent's records may report that this subagent has stopped.
    pub fn subagent_keys(&self) -> [Option<Key>; 2] {
        let metadata = self.metadata.lock();
        let call = metadata
            .origin
            .as_ref()
            .and_then(|origin| origin.call.as_ref());
        [Some(Key::of(self.id().as_str())), call.map(Key::of)]
    }

    /// Returns the last of the transcript's files, which is the one that the harness writes to.
    pub fn location(&self) -> Location {
        let files = &self.metadata.lock().files;
        files[files.len() - 1].clone()
    }

    pub fn open(&self, converted: &ConvertedFiles) -> Result<Records, OpenError> {
        self.files().open(self.id(), converted)
    }

    pub(super) fn stat(&self) -> Option<FileStat> {
        self.files().stat(self.id())
    }

    /// This reads a file if the snapshot is packed. If that fails, it is `None` until the next refresh.
    pub fn snapshot(&self) -> Option<Arc<IndexSnapshot>> {
        self.metadata.lock().snapshot.get()
    }

    /// Unlike [`snapshot`](Self::snapshot), this reads no file.
    pub fn has_snapshot(&self) -> bool {
        !matches!(self.metadata.lock().snapshot, SnapshotSlot::Empty)
    }

    pub fn usage_facts(&self) -> Option<UsageFacts> {
        self.metadata.lock().snapshot.usage_facts()
    }

    /// Shrinks an index without tables to a packed snapshot, which it writes to `file`. The next
    /// update unpacks the header, and loads the epoch from the database again.
    pub(super) fn pack(&self, state: &mut IndexState, file: &Arc<ScratchFile>) {
        let (Some(header), None) = (&state.header, &state.tables) else {
            return;
        };
        // A write can wait for the disk, so `metadata` is not locked meanwhile.
        let snapshot = self.metadata.lock().snapshot.shared_with(header);
        let Some(packed) = snapshot.and_then(|snapshot| PackedSnapshot::write(&snapshot, file))
        else {
            return;
        };
        let slot = &mut self.metadata.lock().snapshot;
        // If the transcript was marked as stale meanwhile, its snapshot has another header.
        if slot.shared_with(header).is_some() {
            *slot = SnapshotSlot::Packed(packed);
            state.header = None;
            state.epoch = Epoch::Unloaded;
        }
    }

    /// Returns the parser for this transcript's records.
    pub fn parser(&self) -> RecordParser<'_> {
        RecordParser {
            harness: self.harness,
            identity: &self.identity,
        }
    }

    /// Returns whether the files may have changed since the snapshot. It costs a `stat` of each.
    pub(super) fn is_stale(&self) -> bool {
        let Some(snapshot) = self.snapshot() else {
            return true;
        };
        let has_changed = |copy: &OtherCopy| {
            copy.compared
                .is_none_or(|(compared, _)| copy.file.stat() != Some(compared))
        };
        if !snapshot.header.settled || self.other_copies().iter().any(has_changed) {
            return true;
        }
        self.stat()
            .is_none_or(|current| !current.is_source_of(&snapshot.header.stat))
    }

    /// Makes the next refresh read the records, whatever their stat says.
    pub(super) fn mark_stale(&self) {
        let slot = &mut self.metadata.lock().snapshot;
        if let Some(mut snapshot) = slot.get() {
            Arc::make_mut(&mut Arc::make_mut(&mut snapshot).header).settled = false;
            *slot = SnapshotSlot::Shared(snapshot);
        }
    }

    pub(super) fn is_in_database(&self) -> bool {
        self.metadata.lock().files.iter().any(is_database)
    }

    /// Returns a receiver that wakes when the file changes or is deleted.
    pub fn follow(&self) -> watch::Receiver<()> {
        self.followers.get_or_init(Default::default).subscribe()
    }

    pub(super) fn wake_followers(&self) {
        if let Some(followers) = self.followers.get() {
            followers.send_replace(());
        }
    }

    pub(super) fn is_followed(&self) -> bool {
        let followers = self.followers.get();
        followers.is_some_and(|followers| followers.receiver_count() > 0)
    }

    pub fn count_summary_request(&self) {
        self.summary_requests.fetch_add(1, Ordering::SeqCst);
    }

    /// Returns a number that changes whenever a request is answered from the transcript's state.
    pub fn summary_requests(&self) -> u32 {
        self.summary_requests.load(Ordering::SeqCst)
    }

    /// Keeps the transcript from going cold for another `COLD_AFTER_MS`.
    pub(super) fn mark_used(&self) {
        self.last_used_ms.store(Time::now().0, Ordering::SeqCst);
    }

    pub(super) fn is_cold(&self) -> bool {
        !self.is_followed()
            && self.last_used_ms.load(Ordering::SeqCst) < Time::now().0 - COLD_AFTER_MS
    }
}
