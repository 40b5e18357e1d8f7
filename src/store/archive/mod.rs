//! Entries that are stored in the database: pushed to a gateway, or kept by their node.

mod changes;
mod chunks;
mod format;
mod indexing;
mod intake;
mod notifier;
mod pages;
mod reader;
mod removal;
mod row;
mod store;
mod update;

use std::sync::Arc;

pub(crate) use format::{Generation, Removal, StoredResponse, StoredState, TranscriptMetadata};
pub(crate) use intake::InvalidUpdate;
use notifier::ChangeNotifier;
pub(crate) use reader::{ArchiveReader, KeptFilter};
use tokio::sync::{Mutex, Notify};
pub(crate) use update::{
    MAX_TRANSCRIPTS_IN_A_BATCH, Receipt, STORED_ENTRY_LIMIT, TranscriptUpdate, UpdateBatch,
};

use crate::{
    store::{audit::Audit, db::Db},
    support::{tasks::Tasks, time::Period},
};

/// What a node's own entries are stored under. No workspace has this uid.
pub(crate) const KEPT: &str = "kept";

#[derive(Clone, Copy)]
pub(crate) struct ArchivePolicy {
    /// For each pushed workspace, in bytes.
    pub quota: u64,
    pub keep_days: Option<u32>,
    pub stuck_after: Period,
    pub search: bool,
}

pub(crate) struct Archive {
    db: Db,
    audit: Audit,
    policy: ArchivePolicy,
    notifier: ChangeNotifier,

    /// Held while the search index is written.
    indexing: Mutex<()>,
    has_backlog: Notify,
}

impl Archive {
    pub fn start(db: Db, audit: Audit, policy: ArchivePolicy, tasks: &Tasks) -> Arc<Self> {
        let (notifier, indexing, has_backlog) = Default::default();
        let archive = Arc::new(Self {
            db,
            audit,
            policy,
            notifier,

            indexing,
            has_backlog,
        });
        if let Db::Postgres(postgres) = &archive.db {
            let (this, postgres) = (archive.clone(), postgres.clone());
            tasks.spawn("archive-notifications", move || {
                this.clone().keep_listening(postgres.clone())
            });
        }
        let this = archive.clone();
        tasks.spawn("archive-polling", move || this.clone().keep_polling());
        let this = archive.clone();
        tasks.spawn("archive-expiry", move || this.clone().keep_within_age());
        if policy.search {
            let this = archive.clone();
            tasks.spawn("archive-search-index", move || this.clone().keep_indexed());
        }
        archive
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("JSON is written to memory")
}

fn from_json<T: serde::de::DeserializeOwned>(text: &str) -> crate::support::error::Result<T> {
    serde_json::from_str(text).map_err(|error| {
        crate::support::error::Code::Internal
            .with(format!("What is stored cannot be read: {error}."))
    })
}
