//! The reading interface over this machine's files, within a scope.

use std::sync::Arc;

use super::{NodeParts, scope::Scope};
use crate::{
    ingest::harness::{
        CLAUDE_CODE, {self},
    },
    model::{ListCursor, Page, PageQuery, ReadError, State, wait_for_updates},
    node::{
        catalog::{IndexSnapshot, Transcript},
        feed::Feed,
    },
    support::error::Result,
};

#[derive(Clone)]
pub(crate) struct LocalReader {
    pub(in crate::node) node: Arc<NodeParts>,
    pub(in crate::node) scope: Scope,
}

impl LocalReader {
    pub fn workspace(&self) -> Option<&str> {
        self.scope.workspace()
    }

    pub fn is_indexing(&self) -> bool {
        self.node.catalog.is_indexing()
    }
    /// Those that are indexed and in scope.
    pub(super) fn visible(
        &self,
        transcripts: impl IntoIterator<Item = Arc<Transcript>>,
    ) -> impl Iterator<Item = (Arc<Transcript>, Arc<IndexSnapshot>)> {
        let admitted = transcripts
            .into_iter()
            .filter(|transcript| self.scope.admits(&self.node, transcript));
        admitted
            .filter_map(|transcript| transcript.snapshot().map(|snapshot| (transcript, snapshot)))
    }

    /// The scope is checked before an error is told, since that names the file.
    pub(super) async fn find(&self, id: &str) -> Result<Arc<Transcript>> {
        let catalog = &self.node.catalog;
        let found = catalog.find(id).await;
        let transcript = found
            .clone()
            .ok()
            .or_else(|| catalog.get(id))
            .ok_or(ReadError::NoSuchTranscript)?;
        if self.scope.selection().is_some() && !transcript.is_top_level() && catalog.is_indexing() {
            let _ = catalog.find(transcript.identity.top.as_str()).await;
        }
        if self.scope.admits(&self.node, &transcript) {
            found
        } else {
            Err(ReadError::NoSuchTranscript.into())
        }
    }

    pub(super) async fn latest(&self) -> Option<Arc<Transcript>> {
        self.node.catalog.wait_for_first_pass().await;
        let candidates = self
            .visible(self.node.catalog.all())
            .filter(|(transcript, _)| transcript.is_top_level());
        candidates
            .min_by_key(|(transcript, snapshot)| self.place(transcript, snapshot))
            .map(|(transcript, _)| transcript)
    }

    pub(super) fn place(&self, transcript: &Transcript, snapshot: &IndexSnapshot) -> ListCursor {
        ListCursor::new(
            snapshot.header.facts.updated,
            transcript.id().as_str(),
            self.scope.workspace(),
        )
    }

    pub(super) fn state(&self, transcript: &Transcript) -> State {
        transcript.snapshot().map_or(State::Ended, |snapshot| {
            self.node
                .summaries
                .derive_state(transcript, &snapshot)
                .state
        })
    }

    pub(super) fn empty_page(&self) -> Page {
        let runtime = match &self.scope {
            Scope::Workspace(feed) => feed.selection.runtime.as_deref(),
            _ => None,
        };
        Page::empty(
            runtime.unwrap_or(CLAUDE_CODE),
            runtime.is_none_or(|runtime| harness::for_runtime(runtime).is_some()),
        )
    }

    pub(super) async fn transcript_page(&self, id: &str, page_query: &PageQuery) -> Result<Page> {
        let transcript = match self.node.catalog.get(id).filter(|_| page_query.following) {
            Some(known) => known,
            None => self.find(id).await?,
        };
        let wake = page_query.waits().then(|| transcript.wake.subscribe());
        let read = |page_query: PageQuery| {
            let transcript = &transcript;
            async move {
                let page = self.node.catalog.page(transcript, &page_query).await;
                // Checked each time: a rewritten file, or a replaced registration, may have left the scope.
                if !self.scope.admits(&self.node, transcript) {
                    return Err(ReadError::NoSuchTranscript.into());
                }
                Ok(page?.finish(transcript.runtime(), self.state(transcript) != State::Ended))
            }
        };
        wait_for_updates(page_query, wake, read).await
    }

    pub(super) async fn feed_page(&self, feed: &Arc<Feed>, page_query: &PageQuery) -> Result<Page> {
        let wake = page_query.waits().then(|| feed.follow());
        if !page_query.following {
            feed.refresh().await?;
        }
        let read = |page_query: PageQuery| async move {
            let page = feed.page(&page_query).await?;
            let recent = feed.recent();
            let Some((current, others)) = recent.split_first() else {
                return Ok(page.finish(&self.empty_page().runtime, feed.is_empty()));
            };
            let live = self.state(current) != State::Ended
                || others
                    .iter()
                    .any(|other| self.state(other) == State::Working);
            Ok(page.finish(current.runtime(), live))
        };
        wait_for_updates(page_query, wake, read).await
    }
}
