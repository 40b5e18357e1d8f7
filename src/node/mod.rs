//! A node: the service that reads the transcripts on this machine.
//!
//! `catalog` knows every transcript, keeps its index current, and records each change in the
//! `journal`. `activity`, `feed` and `search` follow the journal. `registrations` links work items
//! to sessions, `selection` says which transcripts belong to a workspace, and `raw_tail` serves
//! records as they were written. `reader` combines all of these to answer requests, and `diagnosis`
//! reports on the roots. This file only starts the parts and connects them.

mod activity;
mod catalog;
mod diagnosis;
mod feed;
mod journal;
mod raw_tail;
mod reader;
mod registrations;
mod search;
mod selection;

use std::sync::Arc;

use activity::{ActivityParts, ActivitySettings, Daemons};
pub(crate) use activity::{Attention, HookReceiver, HookReport, PendingAnswer, ReportedProcess};
use catalog::Catalog;
pub(crate) use catalog::{CatalogOptions, Progress};
pub(crate) use diagnosis::{Diagnosis, RootReport, VersionReport, Watching};
use feed::Feeds;
use raw_tail::TailSource;
pub(crate) use raw_tail::{TailHead, TailLimits};
pub(crate) use reader::LocalReader;
use reader::{NodeParts, Scope, Sessions};
use registrations::RegisteredFiles;
pub(crate) use registrations::{HarnessSession, Registration, Registrations, Status, WorkRef};
pub(crate) use selection::Selection;
use tokio::sync::watch;

use crate::{
    ingest::roots::Root,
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
    pub attention: Arc<Attention>,
    pub hooks: Arc<HookReceiver>,
    daemons: Daemons,
    parts: Arc<NodeParts>,
    feeds: Feeds,
    registered_files: RegisteredFiles,
}

pub(crate) struct NodeSettings {
    pub roots: Vec<Root>,
    pub catalog: CatalogOptions,
    /// How long an open turn may be silent before it counts as stuck.
    pub stuck_after: Period,
    /// Whether to keep a search index.
    pub search: bool,
    pub allows_answers: bool,
}

impl Node {
    /// Starts the node's background tasks. It returns without waiting for the files to be indexed.
    pub async fn start(
        db: Db,
        audit: Audit,
        data_dir: &DataDir,
        settings: NodeSettings,
        tasks: &Tasks,
    ) -> Result<Arc<Self>> {
        let catalog = Catalog::start(
            db.clone(),
            settings.roots,
            data_dir,
            settings.catalog,
            tasks,
        );

        let registrations =
            Registrations::load(db.clone(), audit.clone(), catalog.journal.clone()).await?;
        let activity_settings = ActivitySettings {
            db: db.clone(),
            audit,
            data_dir,
            stuck_after: settings.stuck_after,
            allows_answers: settings.allows_answers,
        };
        let ActivityParts {
            summaries,
            attention,
            hooks,
            daemons,
        } = ActivityParts::start(
            catalog.clone(),
            registrations.clone(),
            activity_settings,
            tasks,
        )
        .await?;
        let search = settings.search.then(|| {
            search::start_indexing(catalog.clone(), summaries.clone(), data_dir.clone(), tasks)
        });
        let sessions = Arc::new(Sessions::new(catalog.clone(), summaries.clone()));
        let kept_up = sessions.clone();
        tasks.spawn("session-index", move || kept_up.clone().keep_up());
        Ok(Arc::new(Self {
            registrations: registrations.clone(),
            attention,
            hooks,
            daemons,
            feeds: Feeds::new(db, catalog.clone(), tasks.clone()),
            registered_files: RegisteredFiles::new(catalog.clone()),
            parts: Arc::new(NodeParts {
                catalog,
                registrations,
                summaries,
                sessions,
                usage: Default::default(),
                raw_tails: Arc::default(),
                search,
            }),
        }))
    }

    /// Returns the service's node, or an error for the caller if the service is only a gateway.
    pub fn require(node: &Option<Arc<Self>>) -> Result<Arc<Self>> {
        node.clone().ok_or_else(|| {
            Code::NotFound.with(
                "This service is a gateway, which has no registrations; ask the session's node.",
            )
        })
    }

    /// Subscribes to the progress of the first pass over the files.
    pub fn progress(&self) -> watch::Receiver<Progress> {
        self.parts.catalog.progress.subscribe()
    }

    pub async fn diagnose(&self) -> Result<Diagnosis> {
        diagnosis::diagnose(self.parts.catalog.clone(), self.daemons.clone()).await
    }

    /// Saves every index that has changed, so that the next start can resume from it.
    pub async fn save_indexes(&self) {
        self.parts.catalog.maintain_all(true).await;
    }

    pub fn read_everything(&self) -> LocalReader {
        LocalReader::new(self.parts.clone(), Scope::Everything)
    }

    /// Returns a reader of the registered sessions and their subagents.
    pub fn read_registered(&self) -> LocalReader {
        LocalReader::new(self.parts.clone(), Scope::Registered)
    }

    /// Returns a reader of a workspace's transcripts, without starting a feed.
    pub fn read_selected(&self, selection: Selection) -> LocalReader {
        LocalReader::new(self.parts.clone(), Scope::Selected(selection.into()))
    }

    /// Returns a reader of a workspace's transcripts and feed. The first call starts the feed.
    pub fn read_workspace(&self, selection: Selection) -> LocalReader {
        let feed = self.feeds.get_or_start(selection);
        LocalReader::new(self.parts.clone(), Scope::Workspace(feed))
    }

    /// Stops a workspace's feed and deletes its stored positions.
    pub async fn remove_feed(&self, uid: &str) -> Result<()> {
        self.feeds.remove(uid).await
    }

    /// Fills in each registration's `transcript_path` with the file that was found for it, or else
    /// the path where that file is expected.
    pub async fn with_transcript_paths(
        self: &Arc<Self>,
        mut registrations: Vec<Registration>,
    ) -> Result<Vec<Registration>> {
        let node = self.clone();
        Ok(tokio::task::spawn_blocking(move || {
            for registration in &mut registrations {
                registration.transcript_path = node.registered_files.path(&registration.session);
            }
            registrations
        })
        .await?)
    }

    /// Returns the last records of the session that is registered for `work_item`.
    pub async fn raw_tail(
        self: &Arc<Self>,
        work_item: WorkRef,
        limits: TailLimits,
        audit: &AuditDetails,
    ) -> Result<StreamedBody> {
        let (_, session) = self.registrations.resolve(&work_item)?;
        audit.set_session(&session.harness_session_id);
        let node = self.clone();
        let open = move || {
            let (location, records) = node.registered_files.open(&session)?;
            let head = TailHead::new(
                Some(work_item.clone()),
                &session.harness,
                &session.harness_session_id,
                &location,
            );
            Ok(TailSource {
                head,
                location,
                records,
            })
        };
        self.parts.raw_tails.read(open, limits).await
    }
}
