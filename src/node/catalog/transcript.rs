//! One transcript in the catalog.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicI64, Ordering},
};

use parking_lot::Mutex;
use tokio::sync::{RwLock, watch};

use super::{encoded_entries::CacheVersion, epoch::Epoch};
use crate::{
    ingest::{
        harness::{Harness, Identity, Origin},
        index::{IndexHeader, IndexTables, RecordParser},
        roots::{FileStat, Location, OpenError, SessionId},
        source::{ConvertedFiles, Records, TranscriptFiles},
    },
    support::time::Time,
};

const COLD_AFTER_MS: i64 = 60_000;

pub(in crate::node) struct Transcript {
    pub identity: Identity,
    pub harness: &'static dyn Harness,
    /// Never locked for long, so a list does not wait for indexing.
    pub(super) seen: Mutex<Seen>,
    /// Written to while the file is indexed, and read while entries are.
    pub(super) index_state: Arc<RwLock<IndexState>>,
    /// Followers subscribe. It is sent to when the entries change, or the file goes.
    pub wake: watch::Sender<()>,
    pub(super) cache_version: CacheVersion,
    /// Whether a look is already on its way.
    pub(super) queued: AtomicBool,
    /// Whether it is in the catalog's `warm` list.
    pub(super) warm: AtomicBool,
    last_used: AtomicI64,
}

pub(super) struct Seen {
    /// Its segments in order. There is always one.
    pub files: TranscriptFiles,
    /// `None` until it has been indexed.
    pub snapshot: Option<Arc<IndexSnapshot>>,
    /// `None` for a top-level transcript, and until a subagent's side file is found.
    pub origin: Option<Origin>,
}

/// The index's head at the last look.
pub(in crate::node) struct IndexSnapshot {
    pub header: IndexHeader,
    /// When this process last saw an entry appended.
    pub appended: Option<Time>,
}

#[derive(Default)]
pub(super) struct IndexState {
    /// `None` until it is indexed, and after a failure to.
    pub header: Option<IndexHeader>,
    /// `None` while they are only in the checkpoint.
    pub tables: Option<IndexTables>,
    /// How many of the file's bytes the checkpoint covers.
    pub saved: u64,
    pub unsaved: bool,
    pub epoch: Epoch,
    /// The file is gone. If it comes back, that is another `Transcript`.
    pub gone: bool,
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
            seen: Mutex::new(Seen {
                files: location.into(),
                snapshot: None,
                origin: None,
            }),
            index_state: Arc::default(),
            wake: watch::Sender::default(),
            cache_version: CacheVersion::new(),
            queued: AtomicBool::default(),
            warm: AtomicBool::default(),
            last_used: AtomicI64::default(),
        }
    }

    pub fn id(&self) -> &SessionId {
        &self.identity.id
    }

    pub fn runtime(&self) -> &'static str {
        self.harness.layout().runtime
    }

    pub fn is_of(&self, harness: &dyn Harness) -> bool {
        self.runtime() == harness.layout().runtime
    }

    pub fn is_top_level(&self) -> bool {
        self.identity.id == self.identity.top
    }

    pub fn parent(&self) -> Option<SessionId> {
        let other = || {
            self.seen
                .lock()
                .origin
                .as_ref()?
                .parent
                .clone()
                .filter(|parent| parent != self.id())
        };
        (!self.is_top_level()).then(|| {
            other()
                .or(self.identity.parent.clone())
                .unwrap_or_else(|| self.identity.top.clone())
        })
    }

    pub fn files(&self) -> TranscriptFiles {
        self.seen.lock().files.clone()
    }

    /// The file that is written to.
    pub fn location(&self) -> Location {
        let files = &self.seen.lock().files;
        files[files.len() - 1].clone()
    }

    pub fn open(&self, converted: &ConvertedFiles) -> Result<Records, OpenError> {
        self.files().open(self.id(), converted)
    }

    pub(super) fn stat(&self) -> Option<FileStat> {
        self.files().stat()
    }

    pub fn snapshot(&self) -> Option<Arc<IndexSnapshot>> {
        self.seen.lock().snapshot.clone()
    }

    pub fn format(&self) -> RecordParser<'_> {
        RecordParser {
            harness: self.harness,
            identity: &self.identity,
        }
    }

    /// Whether the file may differ from the view. It costs one `stat`.
    pub(super) fn is_stale(&self) -> bool {
        self.snapshot().is_none_or(|snapshot| {
            let known = snapshot.header.stat;
            !snapshot.header.settled
                || self
                    .stat()
                    .is_none_or(|now| now.with_len(known.len) != known)
        })
    }

    pub(super) fn is_followed(&self) -> bool {
        self.wake.receiver_count() > 0
    }

    pub(super) fn note_use(&self) {
        self.last_used.store(Time::now().0, Ordering::SeqCst);
    }

    pub(super) fn is_cold(&self) -> bool {
        !self.is_followed() && self.last_used.load(Ordering::SeqCst) < Time::now().0 - COLD_AFTER_MS
    }
}

impl IndexSnapshot {
    /// When the last entry was seen to be appended, else its record's time.
    pub fn last_entry(&self) -> Time {
        self.appended
            .or(self.header.facts.updated)
            .unwrap_or(self.header.stat.modified())
    }
}
