//! A node: the registrations, and the transcripts on this machine.

mod data_dir;
mod raw_tail;
mod registered_files;
mod registrations;
mod work_ref;

use std::sync::Arc;

pub(crate) use data_dir::{Address, DataDir};
use raw_tail::LineCounts;
pub(crate) use raw_tail::{Extent, RawTail, TailHead};
use registered_files::RegisteredFiles;
pub(crate) use registrations::{HarnessSession, Registration, Registrations, Status};
pub(crate) use work_ref::WorkRef;

use crate::{
    audit::{Audit, Note},
    db::Db,
    error::{Code, Result},
    roots::Root,
};

pub(crate) struct Node {
    pub registrations: Arc<Registrations>,
    files: RegisteredFiles,
    counts: LineCounts,
}

impl Node {
    pub async fn start(db: Db, audit: Audit, roots: Vec<Root>) -> Result<Arc<Self>> {
        let registrations = Registrations::load(db, audit).await?;
        Ok(Arc::new(Self {
            registrations,
            files: RegisteredFiles::new(roots),
            counts: LineCounts::default(),
        }))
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
        extent: Extent,
        note: &Note,
    ) -> Result<RawTail> {
        let (_, session) = self.registrations.resolve(&work_item)?;
        note.session(&session.harness_session_id);
        let node = self.clone();
        tokio::task::spawn_blocking(move || {
            // A file that is rewritten under the reader is read again from its new start.
            for _ in 0..3 {
                let (location, opened) = node.files.open(&session)?;
                let head = TailHead::new(
                    Some(work_item.clone()),
                    &session.harness,
                    &session.harness_session_id,
                    &location,
                );
                if let Some(tail) = RawTail::begin(
                    head,
                    &location,
                    opened,
                    &node.counts,
                    extent,
                    Default::default(),
                )? {
                    return Ok(tail);
                }
            }
            Err(Code::Unavailable.with("The transcript's file is being rewritten; try again."))
        })
        .await?
    }
}
