//! Defines `LocalReader`, and the lookups that limit each of its operations to its scope.

use std::sync::Arc;

use super::{parts::NodeParts, scope::Scope};
use crate::{
    model::{ListCursor, ReadError, Summary, limit_subagent_ids},
    node::catalog::{IndexSnapshot, Transcript},
    store::archive::ArchiveReader,
    support::error::{Code, Result},
};

/// Reads the transcripts on this machine that one caller may see.
#[derive(Clone)]
pub(crate) struct LocalReader {
    pub(super) parts: Arc<NodeParts>,
    pub(super) scope: Scope,
    /// Where a feed finds the entries whose files are gone.
    pub(super) kept: Option<Arc<ArchiveReader>>,
    is_for_gateway: bool,
}

impl LocalReader {
    pub(in crate::node) fn new(parts: Arc<NodeParts>, scope: Scope) -> Self {
        Self {
            parts,
            scope,
            kept: None,
            is_for_gateway: false,
        }
    }

    /// Returns a reader whose feed takes the entries of deleted files from `kept`.
    pub fn with_kept_entries(self, kept: ArchiveReader) -> Self {
        Self {
            kept: Some(kept.into()),
            ..self
        }
    }

    /// Returns a reader whose summaries stay within the size that a gateway accepts.
    pub fn for_gateway(self) -> Self {
        Self {
            is_for_gateway: true,
            ..self
        }
    }

    /// Returns the name of the workspace that this reader is limited to, if there is one.
    pub fn workspace(&self) -> Option<&str> {
        self.scope.workspace()
    }

    /// Returns whether some files may not have been found yet.
    pub fn is_indexing(&self) -> bool {
        self.parts.catalog.is_incomplete()
    }

    /// Keeps the transcripts that are in scope and indexed, and pairs each with its snapshot.
    pub(super) fn visible(
        &self,
        transcripts: impl IntoIterator<Item = Arc<Transcript>>,
    ) -> impl Iterator<Item = (Arc<Transcript>, Arc<IndexSnapshot>)> {
        transcripts
            .into_iter()
            .filter(|transcript| self.scope.includes(&self.parts, transcript))
            .filter_map(|transcript| transcript.snapshot().map(|snapshot| (transcript, snapshot)))
    }

    /// Finds a transcript that is in scope, and brings its index up to date.
    pub(super) async fn find(&self, id: &str) -> Result<Arc<Transcript>> {
        let catalog = &self.parts.catalog;
        let found = catalog.find(id).await;
        // An error may name the file, so it is returned only after the scope has been checked.
        let transcript = match &found {
            Ok(transcript) => transcript.clone(),
            Err(error) => match catalog.get(id) {
                Some(known) => known,
                None if error.code == Code::NotFound
                    && matches!(self.scope, Scope::Everything)
                    && catalog.unreadable_count() > 0 =>
                {
                    return Err(Code::NotFound.with(
                        "No such transcript was found, but some folders or files cannot be read; `loggia doctor` counts them.",
                    ));
                }
                None if error.code == Code::NotFound || matches!(self.scope, Scope::Everything) => {
                    return found;
                }
                None => {
                    return Err(Code::Unavailable
                        .with("loggia cannot read its transcripts at present; try again."));
                }
            },
        };
        if self.scope.selection().is_some() && !transcript.is_top_level() && catalog.is_indexing() {
            // A subagent's workspace depends on its top-level session, which the first pass may not
            // have reached. If that session cannot be read, the check below does without it.
            let _ = catalog.find(transcript.identity.top.as_str()).await;
        }
        if !self.scope.includes(&self.parts, &transcript) {
            return Err(ReadError::NoSuchTranscript.into());
        }
        found
    }

    pub(super) fn summarize(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> Summary {
        let summaries = &self.parts.summaries;
        let mut summary = summaries.summary(transcript, snapshot, self.workspace());
        if self.is_for_gateway {
            summary.subagent_count = limit_subagent_ids(&mut summary.subagents);
        }
        summary
    }

    /// Returns the transcript's position in a list. The most recently updated one sorts first.
    pub(super) fn list_cursor(
        &self,
        transcript: &Transcript,
        snapshot: &IndexSnapshot,
    ) -> ListCursor {
        let updated = snapshot.header.facts.updated;
        ListCursor::new(updated, transcript.id().as_str(), self.workspace())
    }
}
