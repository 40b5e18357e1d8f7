//! One transcript in the catalog.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicI64, Ordering},
};

use parking_lot::Mutex;
use tokio::sync::{RwLock, watch};

use super::{encodings::EncodingTag, epoch::Epoch};
use crate::{
    ingest::{
        harness::{Harness, Identity, Origin},
        index::{Format, Head, Tables},
        roots::{Location, SessionId, Stamp},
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
    pub(super) work: Arc<RwLock<Work>>,
    /// Followers subscribe. It is sent to when the entries change, or the file goes.
    pub wake: watch::Sender<()>,
    pub(super) encoding_tag: EncodingTag,
    /// Whether a look is already on its way.
    pub(super) queued: AtomicBool,
    /// Whether it is in the catalog's `warm` list.
    pub(super) warm: AtomicBool,
    last_used: AtomicI64,
}

pub(super) struct Seen {
    /// Its segments in order. There is always one.
    pub files: Arc<[Location]>,
    /// `None` until it has been indexed.
    pub view: Option<Arc<View>>,
    /// `None` for a top-level transcript, and until a subagent's side file is found.
    pub origin: Option<Origin>,
}

/// The index's head at the last look.
pub(in crate::node) struct View {
    pub head: Head,
    /// When this process last saw an entry appended.
    pub appended: Option<Time>,
}

#[derive(Default)]
pub(super) struct Work {
    /// `None` until it is indexed, and after a failure to.
    pub head: Option<Head>,
    /// `None` while they are only in the checkpoint.
    pub tables: Option<Tables>,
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
                files: [location].into(),
                view: None,
                origin: None,
            }),
            work: Arc::default(),
            wake: watch::Sender::default(),
            encoding_tag: EncodingTag::new(),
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

    pub fn files(&self) -> Arc<[Location]> {
        self.seen.lock().files.clone()
    }

    /// The file that is written to.
    pub fn location(&self) -> Location {
        let files = &self.seen.lock().files;
        files[files.len() - 1].clone()
    }

    pub(super) fn stamp(&self) -> Option<Stamp> {
        self.files()
            .iter()
            .map(Location::stamp)
            .reduce(|all, next| Some(all?.then(next?)))?
    }

    pub fn view(&self) -> Option<Arc<View>> {
        self.seen.lock().view.clone()
    }

    pub fn format(&self) -> Format<'_> {
        Format {
            harness: self.harness,
            identity: &self.identity,
        }
    }

    /// Whether the file may differ from the view. It costs one `stat`.
    pub(super) fn is_stale(&self) -> bool {
        self.view().is_none_or(|view| {
            let known = view.head.stamp;
            !view.head.settled
                || self
                    .stamp()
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

impl View {
    /// When the last entry was seen to be appended, else its record's time.
    pub fn last_entry(&self) -> Time {
        self.appended
            .or(self.head.gist.updated)
            .unwrap_or(self.head.stamp.modified())
    }
}
