//! Creates the catalog and starts its background tasks.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, watch};

use super::{
    Catalog, core_count,
    discovery::{self, ChangeDetection},
    encoded_entries::EncodedEntries,
};
use crate::{
    ingest::{index::Checkpoints, roots::Root, source::ConvertedFiles},
    store::db::Db,
    support::tasks::Tasks,
};

/// How many more background refreshes than cores may run, since some are waiting for the disk.
const EXTRA_BACKGROUND_PERMITS: usize = 2;

#[derive(Clone, Copy)]
pub(crate) struct CatalogOptions {
    /// Whether to poll for changes instead of using filesystem events.
    pub poll: bool,
    /// Whether to keep the cached indexes of transcripts that are not found. A node that may not
    /// know all of the user's roots cannot tell that they were deleted.
    pub keeps_orphans: bool,
}

impl Catalog {
    /// Returns at once, while discovery and indexing go on in the background.
    pub fn start(
        db: Db,
        roots: Vec<Root>,
        checkpoints: Checkpoints,
        converted: ConvertedFiles,
        options: CatalogOptions,
        tasks: &Tasks,
    ) -> Arc<Self> {
        let catalog = Arc::new(Self {
            roots,
            journal: Arc::default(),
            progress: watch::Sender::default(),
            converted,
            keeps_orphans: options.keeps_orphans,
            watched: Arc::default(),
            db,
            checkpoints,
            encoded_entries: EncodedEntries::new(),
            digests: Default::default(),
            known: RwLock::default(),
            unreadable: Mutex::default(),
            missing: Default::default(),
            unpriced: Mutex::default(),
            removals: watch::Sender::default(),
            rescan: Default::default(),
            databases: Default::default(),
            warm: Mutex::default(),
            background_permits: Semaphore::new(core_count() + EXTRA_BACKGROUND_PERMITS),
        });
        let detection = if options.poll {
            ChangeDetection::PollingOnly
        } else {
            ChangeDetection::EventsAndPolling
        };
        discovery::start(catalog.clone(), detection, tasks);
        tokio::spawn(catalog.clone().complete_prices_when_loaded());
        let followed = catalog.clone();
        tasks.spawn_thread("databases", move || followed.follow_databases());
        let maintained = catalog.clone();
        tasks.spawn("index-maintenance", move || {
            maintained.clone().run_maintenance()
        });
        catalog
    }
}
