//! Gives the outlines and the edits of the transcripts that a reader may see.

use std::sync::Arc;

use async_trait::async_trait;

use super::local::LocalReader;
use crate::{
    model::{Digest, Edit, EditHistory, EditSource, EditStore, EditsQuery, Outline, find_edits},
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
        Ok(EditHistory {
            indexing,
            unreadable: self.parts.catalog.unreadable_count(),
            ..find_edits(&stores, query, self.workspace()).await?
        })
    }
}

#[async_trait]
impl EditStore for LocalReader {
    async fn edit_sources(&self, _: &EditsQuery) -> Result<Vec<EditSource>> {
        let mut sources = Vec::new();
        for (transcript, snapshot) in self.visible(self.parts.catalog.all()) {
            let facts = &snapshot.header.facts;
            let (names, project) = (Some(facts.edited.names), self.project(&snapshot));
            if EditSource::is_needed(names, facts.cwd.as_deref(), project.as_deref()) {
                sources.push(EditSource {
                    id: transcript.id().to_string(),
                    top: transcript.identity.top.to_string(),
                    title: self.parts.summaries.title(&transcript, &snapshot),
                    cwd: facts.cwd.clone(),
                    project,
                    started: facts.started,
                    latest: facts.updated.unwrap_or(snapshot.header.stat.modified()),
                    names,
                    first_own_entry: facts.first_own_entry,
                });
            }
        }
        Ok(sources)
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
