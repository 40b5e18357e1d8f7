//! A node: the service that reads the transcripts on this machine.
//!
//! `catalog` knows every transcript and keeps its index current, and records each change in the
//! `journal`. `activity`, `feed` and `search` follow the journal. `registrations` ties work items to
//! sessions, and `raw_tail` serves records as they were written. `reader` combines all of these to
//! answer requests. This file only starts the parts and connects them.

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

use activity::{Summaries, start_monitor};
use catalog::Catalog;
pub(crate) use catalog::Progress;
pub(crate) use diagnosis::{Diagnosis, Watching};
use feed::Feeds;
pub(crate) use raw_tail::{TailHead, TailLimits};
pub(crate) use reader::LocalReader;
use reader::{NodeParts, Scope};
use registrations::RegisteredFiles;
pub(crate) use registrations::{HarnessSession, Registration, Registrations, Status, WorkRef};
pub(crate) use selection::Selection;
use tokio::sync::watch;

use crate::{
    ingest::{index::Checkpoints, roots::Root, source::ConvertedFiles},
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
    parts: Arc<NodeParts>,
    feeds: Feeds,
    files: RegisteredFiles,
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
            ConvertedFiles::new(data_dir.path()),
            settings.poll,
            tasks,
        );

        let search = settings
            .search
            .then(|| search::start_indexing(catalog.clone(), data_dir.clone(), tasks));
        let registrations = Registrations::load(db.clone(), audit, catalog.journal.clone()).await?;
        let summaries = Arc::new(Summaries::new(
            catalog.clone(),
            registrations.clone(),
            settings.stuck_after,
        ));
        start_monitor(summaries.clone(), tasks);
        Ok(Arc::new(Self {
            registrations: registrations.clone(),
            feeds: Feeds::new(db, catalog.clone(), tasks.clone()),
            files: RegisteredFiles::new(catalog.clone()),
            parts: Arc::new(NodeParts {
                catalog,
                registrations,
                summaries,
                raw_tails: Arc::default(),
                search,
            }),
        }))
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
        self.parts.catalog.progress.subscribe()
    }

    pub async fn diagnose(&self) -> Result<Diagnosis> {
        diagnosis::diagnose(self.parts.catalog.clone()).await
    }

    pub async fn save_indexes(&self) {
        self.parts.catalog.maintain_all(true).await;
    }

    pub fn read_everything(&self) -> LocalReader {
        LocalReader {
            node: self.parts.clone(),
            scope: Scope::Everything,
        }
    }

    pub fn read_registered(&self) -> LocalReader {
        LocalReader {
            node: self.parts.clone(),
            scope: Scope::Registered,
        }
    }

    pub fn read_selected(&self, selection: Selection) -> LocalReader {
        LocalReader {
            node: self.parts.clone(),
            scope: Scope::Selected(selection.into()),
        }
    }

    /// The first call starts the workspace's feed.
    pub fn read_workspace(&self, selection: Selection) -> LocalReader {
        LocalReader {
            node: self.parts.clone(),
            scope: Scope::Workspace(self.feeds.get_or_start(selection)),
        }
    }

    pub async fn remove_feed(&self, uid: &str) -> Result<()> {
        self.feeds.remove(uid).await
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
        let node = self.clone();
        let open = move || {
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
        self.parts.raw_tails.read(open, extent).await
    }
}
