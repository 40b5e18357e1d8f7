//! Defines `LocalReader`, and the lookups that limit each of its operations to its scope.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{parts::NodeParts, projects::Projects, scope::Scope};
use crate::{
    ingest::roots::SessionId,
    model::{
        IndexView, ListCursor, ReadError, SessionGroup, SessionIndex, State, Summary, Visibility,
        limit_subagent_ids,
    },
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
    projects: Arc<Projects>,
    is_for_gateway: bool,
}

impl LocalReader {
    pub(in crate::node) fn new(parts: Arc<NodeParts>, scope: Scope) -> Self {
        Self {
            parts,
            scope,
            kept: None,
            projects: Arc::default(),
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

    /// Fails if a query names a transcript that cannot be read, which must not seem to be empty.
    pub(super) async fn check_readable(&self, id: Option<&str>) -> Result<()> {
        let Some(id) = id else {
            return Ok(());
        };
        match self.find(id).await {
            Err(error) if error.code != Code::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    /// Runs `read` on a transcript that was listed a moment ago. If it has since been deleted or
    /// has left the scope, the result is the default.
    pub(super) async fn read_unless_gone<T: Default, F: Future<Output = Result<T>>>(
        &self,
        id: &str,
        read: impl FnOnce(Arc<Transcript>) -> F,
    ) -> Result<T> {
        let Some(transcript) = self.parts.catalog.get(id) else {
            return Ok(T::default());
        };
        match read(transcript.clone()).await {
            Err(error) if error.code == Code::NotFound => Ok(T::default()),
            _ if !self.scope.includes(&self.parts, &transcript) => Ok(T::default()),
            outcome => outcome,
        }
    }

    /// Returns the index of all transcripts as it is now, limited to the reader's scope.
    pub(super) fn view(&self) -> View<'_> {
        View {
            reader: self,
            index: self.parts.sessions.current(),
        }
    }

    pub(super) fn project(&self, snapshot: &IndexSnapshot) -> Option<String> {
        let facts = &snapshot.header.facts;
        let recorded = facts.recorded_project()?;
        Some(
            self.resolve_project(&recorded, facts.repository)
                .unwrap_or(recorded),
        )
    }

    fn resolve_project(&self, recorded: &str, repository: Option<u64>) -> Option<String> {
        self.projects
            .of_worktree(recorded, repository, || self.view().groups_by_age())
    }

    /// Returns a summary that tells nothing of the sessions outside the reader's scope.
    pub(super) fn summary_in(
        &self,
        workspace: Option<&str>,
        transcript: &Transcript,
        snapshot: &IndexSnapshot,
    ) -> Summary {
        let summaries = &self.parts.summaries;
        let is_visible = |id: &SessionId| {
            self.visible(self.parts.catalog.get(id.as_str()))
                .next()
                .is_some()
        };
        let summary = summaries.summary(transcript, snapshot, workspace);
        let conflicts = if summary.state == State::Ended {
            Vec::new()
        } else {
            summaries.conflicts(transcript.id(), is_visible)
        };
        Summary {
            project: self.project(snapshot),
            conflicts,
            ..summary
        }
    }

    /// Returns a summary for the answer to a request.
    pub(super) fn summarize(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> Summary {
        // A stream may look at the count at any moment while the summary is being made.
        transcript.count_summary_request();
        let summary = self.summarize_for_stream(transcript, snapshot);
        transcript.count_summary_request();
        summary
    }

    pub(super) fn summarize_for_stream(
        &self,
        transcript: &Transcript,
        snapshot: &IndexSnapshot,
    ) -> Summary {
        let mut summary = self.summary_in(self.workspace(), transcript, snapshot);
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

pub(super) struct View<'a> {
    reader: &'a LocalReader,
    index: &'a RwLock<SessionIndex<Arc<Transcript>>>,
}

impl IndexView for View<'_> {
    type Session = Arc<Transcript>;

    fn index(&self) -> &RwLock<SessionIndex<Arc<Transcript>>> {
        self.index
    }

    fn sees_everything(&self) -> bool {
        matches!(self.reader.scope, Scope::Everything)
    }

    fn visibility(&self, group: &SessionGroup) -> Visibility {
        self.reader.scope.visibility(group)
    }

    fn sees(&self, transcript: &Arc<Transcript>) -> bool {
        self.reader.scope.includes(&self.reader.parts, transcript)
    }

    fn project_of(&self, group: &SessionGroup) -> Option<Arc<str>> {
        let recorded = group.project.as_ref()?;
        let resolved = self.reader.resolve_project(recorded, group.repository);
        Some(resolved.map_or_else(|| recorded.clone(), Into::into))
    }
}
