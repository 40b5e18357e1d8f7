//! Searching this machine's transcripts.

mod indexer;

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use parking_lot::RwLock;

use super::{LocalReader, catalog::Catalog, scope::Scope};
use crate::{
    model::{Hits, ReadError, SearchQuery},
    store::{
        data_dir::DataDir,
        db::DbError,
        search::{Index, Within},
    },
    support::{
        error::{Error, Result},
        tasks::Tasks,
    },
};

#[derive(Default)]
pub(super) struct Search {
    /// `None` until it is opened, and while it is made again.
    index: RwLock<Option<Index>>,
    caught_up: AtomicBool,
    is_corrupt: AtomicBool,
    wake: tokio::sync::Notify,
}

impl Search {
    pub fn start(catalog: Arc<Catalog>, data_dir: DataDir, tasks: &Tasks) -> Arc<Self> {
        let search = Arc::new(Self::default());
        let shared = search.clone();
        tasks.spawn_thread("search-index", move || {
            indexer::run(&shared, &catalog, &data_dir)
        });
        search
    }

    /// Whether the error says that the index must be made again.
    fn note(&self, error: &Error) -> bool {
        let is_corrupt = matches!(error.downcast_ref(), Some(DbError::Corrupt));
        if is_corrupt {
            self.is_corrupt.store(true, Ordering::SeqCst);
            self.wake.notify_one();
        }
        is_corrupt
    }
}

pub(super) async fn find(reader: &LocalReader, query: &SearchQuery) -> Result<Hits> {
    let node = &reader.node;
    let search = node.search.as_ref().ok_or(ReadError::SearchDisabled)?;
    let (indexing, index) = (
        !search.caught_up.load(Ordering::SeqCst),
        search.index.read().clone(),
    );
    let not_yet = Hits {
        indexing: true,
        ..Hits::default()
    };
    let Some(index) = index else {
        return Ok(not_yet);
    };
    let sessions = (query.has_filters() || !matches!(reader.scope, Scope::Everything)).then(|| {
        let visible = reader.visible(node.catalog.all());
        let covered = visible.filter(|(each, snapshot)| {
            query.matches(
                each.id().as_str(),
                each.runtime(),
                snapshot.header.facts.cwd.as_deref(),
            )
        });
        covered
            .map(|(transcript, _)| transcript.id().to_string())
            .collect()
    });
    let read = |session: String, n| async move {
        let transcript = reader.find(&session).await.ok()?;
        let entry = node.catalog.entry(&transcript, n).await.ok()?;
        let (transcript, snapshot) = reader.visible([transcript]).next()?;
        Some((entry, node.title(&transcript, &snapshot)))
    };
    match index
        .search(
            query,
            Within {
                owner: "",
                sessions,
                workspace: reader.scope.workspace(),
            },
            read,
        )
        .await
    {
        Err(error) if search.note(&error) => Ok(not_yet),
        found => Ok(Hits { indexing, ..found? }),
    }
}
