//! A view of one workspace in the archive, which finds the transcripts that its caller may see.

use std::sync::Arc;

use super::{
    Archive, TranscriptMetadata,
    sequence::Sequence,
    transcript::{ArchivedTranscript, Origin, select_transcripts},
};
use crate::{
    model::{DetachedWorktree, Entry, ReadError, SearchQuery, Summary, project_from_path},
    store::db::{Db, sql},
    support::{error::Result, time::Time},
};

/// How many transcripts' rows are loaded at once when many must be examined.
pub(super) const ROWS_PER_READ: usize = 500;

/// Decides which of a node's kept transcripts a caller sees. A copy is shown only if its file is
/// gone and the caller may read it.
pub(crate) trait KeptFilter: Send + Sync {
    /// Returns whether the transcript's original file still exists.
    fn has_file(&self, id: &str) -> bool;

    fn admits_everything(&self) -> bool;

    /// Returns whether the caller may read the transcript.
    fn admits(&self, metadata: &TranscriptMetadata) -> bool;
}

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
        let filter = self.kept_filter.as_ref();
        filter.is_none_or(|filter| filter.admits(&transcript.metadata))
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

    /// Converts each visible transcript that a search covers.
    pub(super) async fn covered_by<T>(
        &self,
        query: &SearchQuery,
        convert: impl Fn(ArchivedTranscript) -> T,
    ) -> Result<Vec<T>> {
        let convert_if_covered = |transcript: ArchivedTranscript| {
            let summary = &transcript.metadata.summary;
            let project = || self.project(&transcript);
            let is_covered = query.matches(
                &summary.id,
                &summary.runtime,
                summary.cwd.as_deref(),
                project,
            );
            is_covered.then(|| convert(transcript))
        };
        match &query.session {
            Some(id) => Ok(Vec::from_iter(
                self.find(id).await?.and_then(convert_if_covered),
            )),
            None => self.filter_map_all(convert_if_covered).await,
        }
    }

    /// Passes every visible transcript to `pick`, and collects the values that it returns.
    pub(super) async fn filter_map_all<T>(
        &self,
        pick: impl Fn(ArchivedTranscript) -> Option<T>,
    ) -> Result<Vec<T>> {
        let db = &self.db;
        let select_ids = sql!(
            "SELECT session FROM archive_transcripts WHERE workspace = $1",
            &self.uid
        );
        let mut ids = Vec::new();
        for row in db.rows(select_ids).await? {
            let id: String = row.get("session")?;
            if !self.has_file(&id) {
                ids.push(id);
            }
        }
        let mut picked = Vec::new();
        for ids in ids.chunks(ROWS_PER_READ) {
            for row in db.rows(select_transcripts(db, &self.uid, ids)).await? {
                if let Some(transcript) = ArchivedTranscript::from_row(&row)?
                    && self.is_visible(&transcript)
                    && let Some(value) = pick(transcript)
                {
                    picked.push(value);
                }
            }
        }
        Ok(picked)
    }

    pub(super) fn summarize(&self, transcript: &ArchivedTranscript, now: Time) -> Summary {
        let stuck_after = self.archive.policy.stuck_after;
        Summary {
            project: self.project(transcript),
            ..transcript.summary(now, stuck_after, self.workspace.as_deref(), self.origin())
        }
    }

    /// Release 0.1.0 stored no project. A kept worktree's project may have been learnt from other
    /// sessions, so it is given only to a caller who may read them all.
    pub(super) fn project(&self, transcript: &ArchivedTranscript) -> Option<String> {
        let summary = &transcript.metadata.summary;
        let cwd = summary.cwd.as_deref()?;
        let is_limited = self
            .kept_filter
            .as_ref()
            .is_some_and(|filter| !filter.admits_everything());
        match (DetachedWorktree::containing(cwd), &summary.project) {
            (Some(worktree), _) if is_limited => Some(worktree.root.into()),
            (_, Some(project)) => Some(project.clone()),
            (_, None) => Some(project_from_path(cwd)),
        }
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
