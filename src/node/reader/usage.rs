//! Gives the token usage of the transcripts that a reader may see.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::try_join_all;

use super::local::LocalReader;
use crate::{
    model::{
        Grouped, IndexView, ResponseUsage, UsageQuery, UsageReport, UsageSource, UsageStore,
        add_up_usage,
    },
    node::catalog::Transcript,
    support::error::Result,
};

impl LocalReader {
    /// Adds up the usage in the files, and in `kept` if it is given.
    pub async fn usage_with(
        &self,
        kept: Option<&dyn UsageStore>,
        query: &UsageQuery,
    ) -> Result<UsageReport> {
        let indexing = self.is_indexing();
        let mut stores: Vec<&dyn UsageStore> = vec![self];
        stores.extend(kept);
        let report = add_up_usage(&stores, &self.parts.usage, query, self.workspace()).await?;
        Ok(UsageReport {
            indexing: indexing || self.is_indexing(),
            unreadable: self.parts.catalog.unreadable_count(),
            ..report
        })
    }
}

#[async_trait]
impl UsageStore for LocalReader {
    async fn usage_sources(&self, query: &UsageQuery) -> Result<Vec<UsageSource>> {
        let to_source = |(transcript, group): Grouped<Arc<Transcript>>| {
            let facts = transcript.usage_facts()?;
            let title = || {
                self.parts
                    .summaries
                    .title(&transcript, &*transcript.snapshot()?)
            };
            (facts.last_written >= query.from).then(|| UsageSource {
                id: transcript.id().to_shared(),
                top: transcript.identity.top.to_shared(),
                group,
                started: facts.started,
                updated: facts.updated,
                title: query.by_session.then(title).flatten(),
                version: facts.version,
            })
        };
        let covered = self.view().covered(&query.filters);
        Ok(covered.into_iter().filter_map(to_source).collect())
    }

    async fn responses(&self, ids: &[&str]) -> Result<Vec<Option<Vec<ResponseUsage>>>> {
        let catalog = &self.parts.catalog;
        let read = |transcript| async move { catalog.responses(&transcript).await.map(Some) };
        try_join_all(ids.iter().map(|id| self.read_unless_gone(id, read))).await
    }
}
