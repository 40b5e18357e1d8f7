//! A node: the registrations, and the transcripts on this machine.

mod catalog;
mod changes;
mod clock;
mod content;
mod diagnosis;
mod errors;
mod feed;
mod memories;
mod outgoing;
mod processes;
mod raw_tail;
mod reader;
mod registered_files;
mod registrations;
mod scope;
mod search;
mod summaries;
mod titles;
mod work_ref;

use std::{collections::HashMap, sync::Arc};

use catalog::Catalog;
pub(crate) use catalog::Progress;
use content::{Content, Unpacker};
pub(crate) use diagnosis::{Diagnosis, Watching};
use errors::{MAX_READ_ATTEMPTS, being_rewritten};
use feed::Feed;
use parking_lot::Mutex;
use processes::Processes;
use raw_tail::RawTails;
pub(crate) use raw_tail::{TailHead, TailLimits};
pub(crate) use reader::LocalReader;
use registered_files::RegisteredFiles;
pub(crate) use registrations::{HarnessSession, Registration, Registrations, Status};
use scope::Scope;
pub(crate) use scope::Selection;
use search::Search;
use titles::Titles;
use tokio::sync::watch;
pub(crate) use work_ref::WorkRef;

use crate::{
    ingest::{
        index::Checkpoints,
        roots::{Location, Root},
    },
    model::StreamedBody,
    store::{
        audit::{Audit, AuditDetails},
        data_dir::DataDir,
        db::Db,
    },
    support::{
        error::{Code, Result},
        tasks::Tasks,
        time::Period,
    },
};

pub(crate) struct Node {
    pub registrations: Arc<Registrations>,
    db: Db,
    catalog: Arc<Catalog>,
    /// By their workspaces' uids.
    feeds: Mutex<HashMap<String, Arc<Feed>>>,
    files: RegisteredFiles,
    raw_tails: RawTails,
    processes: Processes,
    titles: Titles,
    search: Option<Arc<Search>>,
    tasks: Tasks,
    stuck_after: Period,
}

pub(crate) struct Settings {
    pub roots: Vec<Root>,
    /// Use no filesystem events.
    pub poll: bool,
    pub stuck_after: Period,
    pub search: bool,
}

impl Node {
    pub async fn start(
        db: Db,
        audit: Audit,
        data_dir: &DataDir,
        settings: Settings,
        tasks: &Tasks,
    ) -> Result<Arc<Self>> {
        let catalog = Catalog::start(
            db.clone(),
            settings.roots,
            Checkpoints::new(data_dir.indexes()),
            Unpacker::new(data_dir.path()),
            settings.poll,
            tasks,
        );

        let node = Arc::new(Self {
            search: settings
                .search
                .then(|| Search::start(catalog.clone(), data_dir.clone(), tasks)),
            registrations: Registrations::load(db.clone(), audit, catalog.journal.clone()).await?,
            db,
            files: RegisteredFiles::new(catalog.clone()),
            catalog,
            feeds: Mutex::default(),
            titles: Titles::default(),
            raw_tails: RawTails::default(),
            processes: Processes::default(),
            stuck_after: settings.stuck_after,
            tasks: tasks.clone(),
        });
        clock::start(node.clone(), tasks);
        Ok(node)
    }

    /// The node of a service that may be a gateway alone.
    pub fn of(service: &Option<Arc<Self>>) -> Result<Arc<Self>> {
        service.clone().ok_or_else(|| {
            Code::NotFound.with(
                "This service is a gateway, which has no registrations; ask the session's node.",
            )
        })
    }

    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.catalog.progress.subscribe()
    }

    pub async fn save_indexes(&self) {
        self.catalog.maintain_all(true).await;
    }

    pub fn read_everything(self: &Arc<Self>) -> LocalReader {
        LocalReader {
            node: self.clone(),
            scope: Scope::Everything,
        }
    }

    pub fn read_registered(self: &Arc<Self>) -> LocalReader {
        LocalReader {
            node: self.clone(),
            scope: Scope::Registered,
        }
    }

    pub fn read_selected(self: &Arc<Self>, selection: Selection) -> LocalReader {
        LocalReader {
            node: self.clone(),
            scope: Scope::Selected(selection.into()),
        }
    }

    /// The first call starts the workspace's feed.
    pub fn read_workspace(self: &Arc<Self>, selection: Selection) -> LocalReader {
        let mut feeds = self.feeds.lock();
        let feed = feeds.entry(selection.uid.clone()).or_insert_with(|| {
            Feed::start(
                selection,
                self.db.clone(),
                self.catalog.clone(),
                &self.tasks,
            )
        });
        LocalReader {
            node: self.clone(),
            scope: Scope::Workspace(feed.clone()),
        }
    }

    pub async fn remove_feed(&self, uid: &str) -> Result<()> {
        let Some(feed) = self.feeds.lock().remove(uid) else {
            return Ok(());
        };
        feed.remove().await
    }

    /// The registrations, each with the file found for it or else the path derived.
    pub async fn registered(
        self: &Arc<Self>,
        mut registrations: Vec<Registration>,
    ) -> Result<Vec<Registration>> {
        let node = self.clone();
        Ok(tokio::task::spawn_blocking(move || {
            for registration in &mut registrations {
                registration.transcript_path = node.files.path(&registration.session);
            }
            registrations
        })
        .await?)
    }

    /// The last records of the session that `work_item` stands for.
    pub async fn raw_tail(
        self: &Arc<Self>,
        work_item: WorkRef,
        extent: TailLimits,
        note: &AuditDetails,
    ) -> Result<StreamedBody> {
        let (_, session) = self.registrations.resolve(&work_item)?;
        note.session(&session.harness_session_id);
        let open = move |node: &Self| {
            let (location, opened) = node.files.open(&session)?;
            Ok((
                TailHead::new(
                    Some(work_item.clone()),
                    &session.harness,
                    &session.harness_session_id,
                    &location,
                ),
                location,
                opened,
            ))
        };
        self.tail_of(open, extent).await
    }

    async fn tail_of(
        self: &Arc<Self>,
        open: impl Fn(&Self) -> Result<(TailHead, Location, Content)> + Send + 'static,
        extent: TailLimits,
    ) -> Result<StreamedBody> {
        let node = self.clone();
        tokio::task::spawn_blocking(move || {
            for _ in 0..MAX_READ_ATTEMPTS {
                let (head, location, opened) = open(&node)?;
                if let Some(tail) = node.raw_tails.begin(head, &location, opened, extent)? {
                    return Ok(tail.into());
                }
            }
            Err(being_rewritten())
        })
        .await?
    }
}
