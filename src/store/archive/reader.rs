//! A view of one workspace in the archive, which finds the transcripts that its caller may see.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{
    Archive,
    kept_filter::{Ancestry, KeptFilter},
    sequence::Sequence,
    sessions::{StoredSession, WorkspaceIndex},
    transcript::{ArchivedTranscript, Origin, ROWS_PER_READ, select_transcripts},
};
use crate::{
    model::{
        DetachedWorktree, Entry, IndexView, ReadError, SessionGroup, SessionIndex, Summary,
        Visibility,
    },
    store::db::Db,
    support::{error::Result, time::Time},
};

#[derive(Clone)]
pub(crate) struct ArchiveReader {
    pub archive: Arc<Archive>,
    /// The archive's database, limited to the share of the caller's org.
    pub db: Db,
    /// The key under which the transcripts are stored: a workspace's uid, or `KEPT`.
    pub uid: String,
    /// The workspace id that summaries and links carry.
    pub workspace: Option<String>,
    /// The runtime that an empty page reports.
    pub runtime: Option<String>,
    /// This is `None` for a pushed workspace, all of whose transcripts are visible.
    pub kept_filter: Option<Arc<dyn KeptFilter>>,
}

impl ArchiveReader {
    pub(super) fn origin(&self) -> Origin {
        match self.kept_filter {
            Some(_) => Origin::Kept,
            None => Origin::Pushed,
        }
    }

    /// Returns whether a kept copy is hidden because its file still exists. This needs only the id,
    /// so it can rule out a transcript before its row is parsed.
    pub(super) fn has_file(&self, id: &str) -> bool {
        self.kept_filter
            .as_ref()
            .is_some_and(|filter| filter.has_file(id))
    }

    pub(super) fn is_visible(&self, transcript: &ArchivedTranscript) -> bool {
        !self.has_file(transcript.id()) && self.admits(transcript)
    }

    /// Returns whether the caller may read the transcript.
    pub(super) fn admits(&self, transcript: &ArchivedTranscript) -> bool {
        let metadata = &transcript.metadata;
        self.admits_ancestry(Ancestry {
            runtime: &metadata.summary.runtime,
            id: transcript.id(),
            top: &metadata.top,
            top_cwd: metadata.top_cwd.as_deref(),
        })
    }

    fn admits_ancestry(&self, ancestry: Ancestry) -> bool {
        let filter = self.kept_filter.as_ref();
        filter.is_none_or(|filter| filter.admits(ancestry))
    }

    fn admits_everything(&self) -> bool {
        let filter = self.kept_filter.as_ref();
        filter.is_none_or(|filter| filter.admits_everything())
    }

    /// Returns the transcript if it is stored and visible.
    pub(super) async fn find(&self, id: &str) -> Result<Option<ArchivedTranscript>> {
        let transcript = ArchivedTranscript::find(&self.db, &self.uid, id).await?;
        Ok(transcript.filter(|transcript| self.is_visible(transcript)))
    }

    /// Returns the transcript, or fails if it is not stored or not visible.
    pub(super) async fn require(&self, id: &str) -> Result<ArchivedTranscript> {
        Ok(self.find(id).await?.ok_or(ReadError::NoSuchTranscript)?)
    }

    /// Returns an entry if it is stored and its transcript is visible.
    pub(super) async fn find_entry(&self, id: &str, n: u64) -> Result<Option<Entry>> {
        match self.find(id).await? {
            Some(transcript) => self.transcript_entries(&transcript).entry(n).await,
            None => Ok(None),
        }
    }

    /// Returns the index of the workspace's transcripts as it is now, limited to the visible ones.
    pub(super) async fn view(&self) -> Result<View<'_>> {
        let indexes = &self.archive.indexes;
        let index = indexes.current(&self.db, &self.uid, self.kept_filter.as_deref());
        Ok(View {
            reader: self,
            index: index.await?,
        })
    }

    /// Returns the summaries of those of the transcripts that are still visible, in no order.
    pub(super) async fn summaries_of(
        &self,
        sessions: &[Arc<StoredSession>],
    ) -> Result<Vec<Summary>> {
        let ids: Vec<_> = sessions
            .iter()
            .map(|session| session.id.to_string())
            .collect();
        let mut summaries = Vec::new();
        for ids in ids.chunks(ROWS_PER_READ) {
            for row in self
                .db
                .rows(select_transcripts(&self.db, &self.uid, ids))
                .await?
            {
                let found = ArchivedTranscript::from_row(&row)?;
                let visible = found.filter(|transcript| self.is_visible(transcript));
                summaries
                    .extend(visible.map(|transcript| self.summarize(&transcript, Time::now())));
            }
        }
        Ok(summaries)
    }

    pub(super) fn summarize(&self, transcript: &ArchivedTranscript, now: Time) -> Summary {
        let stuck_after = self.archive.policy.stuck_after;
        let own_root =
            self.worktree_in_place_of_project(transcript.metadata.summary.cwd.as_deref());
        Summary {
            project: own_root
                .map(Into::into)
                .or_else(|| transcript.stored_project()),
            ..transcript.summary(now, stuck_after, self.workspace.as_deref(), self.origin())
        }
    }

    /// A kept worktree's stored project may have been learnt from other sessions. So a caller who may
    /// not read them all is told the worktree's own directory instead.
    fn worktree_in_place_of_project<'a>(&self, cwd: Option<&'a str>) -> Option<&'a str> {
        let worktree = DetachedWorktree::containing(cwd.filter(|_| !self.admits_everything())?)?;
        Some(worktree.root)
    }

    pub(super) fn transcript_entries<'a>(
        &'a self,
        transcript: &'a ArchivedTranscript,
    ) -> Sequence<'a> {
        Sequence {
            transcript: Some(transcript),
            ..self.feed_entries()
        }
    }

    pub(super) fn feed_entries(&self) -> Sequence<'_> {
        Sequence {
            db: &self.db,
            workspace: &self.uid,
            transcript: None,
        }
    }
}

pub(super) struct View<'a> {
    reader: &'a ArchiveReader,
    pub index: Arc<WorkspaceIndex>,
}

impl IndexView for View<'_> {
    type Session = Arc<StoredSession>;

    fn index(&self) -> &RwLock<SessionIndex<Arc<StoredSession>>> {
        &self.index.sessions
    }

    fn sees_everything(&self) -> bool {
        self.reader.admits_everything()
    }

    /// The copies of files that still exist are indexed for search too.
    fn search_index_has_others(&self) -> bool {
        self.reader.origin() == Origin::Kept
    }

    fn visibility(&self, group: &SessionGroup) -> Visibility {
        let filter = self.reader.kept_filter.as_ref();
        filter.map_or(Visibility::All, |filter| filter.visibility(group))
    }

    fn sees(&self, session: &Arc<StoredSession>) -> bool {
        !self.reader.has_file(&session.id)
            && self.reader.admits_ancestry(Ancestry {
                runtime: &session.runtime,
                id: &session.id,
                top: &session.top,
                top_cwd: session.top_cwd.as_deref(),
            })
    }

    fn project_of(&self, group: &SessionGroup) -> Option<Arc<str>> {
        let own_root = self
            .reader
            .worktree_in_place_of_project(group.cwd.as_deref());
        own_root.map(Into::into).or_else(|| group.project.clone())
    }
}
