//! Gives the token usage of the transcripts that a reader may see.

use async_trait::async_trait;

use super::local::LocalReader;
use crate::{
    model::{ResponseUsage, UsageQuery, UsageReport, UsageSource, UsageStore, add_up_usage},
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
        Ok(UsageReport {
            indexing,
            unreadable: self.parts.catalog.unreadable_count(),
            ..add_up_usage(&stores, query, self.workspace()).await?
        })
    }
}

#[async_trait]
impl UsageStore for LocalReader {
    async fn usage_sources(&self, query: &UsageQuery) -> Result<Vec<UsageSource>> {
        let mut sources = Vec::new();
        for (transcript, snapshot) in self.visible(self.parts.catalog.all()) {
            let facts = &snapshot.header.facts;
            // Tokens may be recorded some time after the last entry, so the file's time counts too.
            let last_written = snapshot.last_entry().max(snapshot.header.stat.modified());
            if last_written >= query.from
                && query
                    .filters
                    .matches(transcript.runtime(), facts.cwd.as_deref(), || {
                        self.project(&snapshot)
                    })
            {
                sources.push(UsageSource {
                    started: facts.started,
                    updated: facts.updated,
                    id: transcript.id().to_string(),
                    top: transcript.identity.top.to_string(),
                    title: self.parts.summaries.title(&transcript, &snapshot),
                    project: self.project(&snapshot),
                    runtime: transcript.runtime().into(),
                    cwd: facts.cwd.clone(),
                });
            }
        }
        Ok(sources)
    }

    async fn responses(&self, id: &str) -> Result<Vec<ResponseUsage>> {
        let catalog = &self.parts.catalog;
        self.read_unless_gone(id, |transcript| async move {
            catalog.responses(&transcript).await
        })
        .await
    }
}
