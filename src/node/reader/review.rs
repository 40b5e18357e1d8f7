//! Gives the outlines and the edits of the transcripts that a reader may see.

use std::sync::Arc;

use async_trait::async_trait;

use super::local::LocalReader;
use crate::{
    ingest::roots::SessionId,
    model::{
        Digest, Edit, EditHistory, EditSource, EditStore, EditsQuery, Grouped, IndexView, Outline,
        Worktree, find_edits,
    },
    node::catalog::Transcript,
    support::error::Result,
};

pub(super) async fn outline(reader: &LocalReader, id: &str) -> Result<Outline> {
    let catalog = &reader.parts.catalog;
    let transcript = reader.find(id).await?;
    let digest = catalog.digest(&transcript).await?;
    Ok(Outline::of(
        &digest,
        &catalog.subagent_links(&transcript).await?,
    ))
}

impl LocalReader {
    /// Finds the edits in the files, and in `kept` if it is given.
    pub async fn edits_with(
        &self,
        kept: Option<&dyn EditStore>,
        query: &EditsQuery,
    ) -> Result<EditHistory> {
        self.check_readable(query.session.as_deref()).await?;
        let indexing = self.is_indexing();
        let mut stores: Vec<&dyn EditStore> = vec![self];
        stores.extend(kept);
        let history = find_edits(&stores, query, self.workspace()).await?;
        Ok(EditHistory {
            indexing: indexing || self.is_indexing(),
            unreadable: self.parts.catalog.unreadable_count(),
            ..history
        })
    }
}

#[async_trait]
impl EditStore for LocalReader {
    async fn known_worktrees(&self) -> Result<Vec<Worktree>> {
        Ok(self.view().worktrees())
    }

    async fn edit_sources(
        &self,
        path: Option<&str>,
        session: Option<&str>,
    ) -> Result<Vec<EditSource>> {
        let to_source = |(transcript, group): Grouped<Arc<Transcript>>| {
            let ids = [transcript.id(), &transcript.identity.top].map(SessionId::as_str);
            let snapshot = transcript
                .snapshot()
                .filter(|_| session.is_none_or(|session| ids.contains(&session)))?;
            let facts = &snapshot.header.facts;
            (!facts.edited.names.is_empty()).then(|| EditSource {
                id: transcript.id().to_string(),
                title: self.parts.summaries.title(&transcript, &snapshot),
                group,
                started: facts.started,
                latest: facts.updated.unwrap_or(snapshot.header.stat.modified()),
                first_own_entry: facts.first_own_entry,
            })
        };
        let candidates = self.view().may_have_edited(path);
        Ok(candidates.into_iter().filter_map(to_source).collect())
    }

    async fn digest(&self, id: &str) -> Result<Option<Arc<Digest>>> {
        let catalog = &self.parts.catalog;
        self.read_unless_gone(id, |transcript| async move {
            catalog.digest(&transcript).await.map(Some)
        })
        .await
    }

    async fn edits_of_entry(&self, id: &str, n: u64) -> Result<Vec<Edit>> {
        let catalog = &self.parts.catalog;
        self.read_unless_gone(id, |transcript| async move {
            catalog.edits_of_entry(&transcript, n).await
        })
        .await
    }
}
