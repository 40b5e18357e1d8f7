//! The feeds that are running on this node.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use super::Feed;
use crate::{
    node::{catalog::Catalog, selection::Selection},
    store::db::Db,
    support::{error::Result, tasks::Tasks},
};

pub(in crate::node) struct Feeds {
    db: Db,
    catalog: Arc<Catalog>,
    tasks: Tasks,
    by_workspace_uid: Mutex<HashMap<String, Arc<Feed>>>,
}

impl Feeds {
    pub fn new(db: Db, catalog: Arc<Catalog>, tasks: Tasks) -> Self {
        Self {
            db,
            catalog,
            tasks,
            by_workspace_uid: Mutex::default(),
        }
    }

    pub fn get_or_start(&self, selection: Selection) -> Arc<Feed> {
        let mut feeds = self.by_workspace_uid.lock();
        let feed = feeds.entry(selection.uid.clone()).or_insert_with(|| {
            Feed::start(
                selection,
                self.db.clone(),
                self.catalog.clone(),
                &self.tasks,
            )
        });
        feed.clone()
    }

    /// Stops a workspace's feed and deletes its stored positions.
    pub async fn remove(&self, uid: &str) -> Result<()> {
        let Some(feed) = self.by_workspace_uid.lock().remove(uid) else {
            return Ok(());
        };
        feed.remove().await
    }
}
