//! Creates the archive and starts its background tasks.

use std::sync::Arc;

use quick_cache::sync::Cache;
use tokio::sync::{Mutex, Notify};

use super::{Archive, ArchivePolicy, notifier::ChangeNotifier};
use crate::{
    store::{audit::Audit, db::Db},
    support::tasks::Tasks,
};

const MAX_CACHED_PRICES: usize = 20_000;

impl Archive {
    pub fn start(db: Db, audit: Audit, policy: ArchivePolicy, tasks: &Tasks) -> Arc<Self> {
        let archive = Arc::new(Self {
            notifier: ChangeNotifier::new(db.clone()),
            db,
            audit,
            policy,
            index_mutex: Mutex::default(),
            backlog_added: Notify::new(),
            indexes: Default::default(),
            digests: Default::default(),
            prices: Cache::new(MAX_CACHED_PRICES),
        });
        if let Some(postgres) = archive.db.as_postgres() {
            let notifier = archive.notifier.clone();
            let postgres = postgres.clone();
            tasks.spawn("archive-notifications", move || {
                notifier.clone().run_listener(postgres.clone())
            });
        }
        let notifier = archive.notifier.clone();
        tasks.spawn("archive-polling", move || notifier.clone().run_poller());
        let this = archive.clone();
        tasks.spawn("archive-expiry", move || this.clone().run_expiry());
        if policy.search {
            let this = archive.clone();
            tasks.spawn("archive-search-index", move || this.clone().run_indexer());
        }
        archive
    }
}
