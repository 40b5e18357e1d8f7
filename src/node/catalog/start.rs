//! Creates the catalog and starts its background tasks.

use std::sync::{Arc, Once};

use parking_lot::{Mutex, RwLock};
use tokio::sync::{Semaphore, watch};

use super::{
    Catalog, core_count,
    discovery::{self, ChangeDetection},
    encoded_entries::EncodedEntries,
    rescan::Rescan,
};
use crate::{
    ingest::{index::Checkpoints, roots::Root, source::ConvertedFiles},
    store::{data_dir::DataDir, db::Db},
    support::{scratch_file::ScratchFile, tasks::Tasks},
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
        data_dir: &DataDir,
        options: CatalogOptions,
        tasks: &Tasks,
    ) -> Arc<Self> {
        let rescan = Arc::new(Rescan::default());
        let catalog = Arc::new(Self {
            roots,
            journal: Arc::default(),
            progress: watch::Sender::default(),
            converted: ConvertedFiles::new(data_dir.path()),
            keeps_orphans: options.keeps_orphans,
            watched: Arc::default(),
            db,
            checkpoints: Checkpoints::new(data_dir.checkpoints_dir()),
            packed_snapshots: file_for_snapshots(data_dir, rescan.clone()),
            encoded_entries: EncodedEntries::new(),
            digests: Default::default(),
            known: RwLock::default(),
            unreadable: Mutex::default(),
            missing: Default::default(),
            unpriced: Mutex::default(),
            removals: watch::Sender::default(),
            rescan,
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

/// A full scan refreshes every transcript that has no snapshot, which restores any that were lost.
fn file_for_snapshots(data_dir: &DataDir, rescan: Arc<Rescan>) -> Arc<ScratchFile> {
    let warned = Once::new();
    ScratchFile::new(data_dir.path().into(), move |cause| {
        rescan.request();
        warned.call_once(|| {
            tracing::warn!(
                "cannot read a summary from the data folder, and will make it again: {cause}"
            );
        });
    })
}
