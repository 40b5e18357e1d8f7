//! Gives the token usage of the transcripts that a reader may see.

use async_trait::async_trait;

use super::local::LocalReader;
use crate::{
    model::{ResponseUsage, UsageQuery, UsageReport, UsageSource, UsageStore, add_up_usage},
    support::error::{Code, Result},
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
            rows: add_up_usage(&stores, query, self.workspace()).await?,
            indexing,
            unreadable: self.parts.catalog.unreadable_count(),
            unreachable: None,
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
                && query.matches(transcript.runtime(), facts.cwd.as_deref())
            {
                sources.push(UsageSource {
                    started: facts.started,
                    updated: facts.updated,
                    id: transcript.id().to_string(),
                    runtime: transcript.runtime().into(),
                    cwd: facts.cwd.clone(),
                });
            }
        }
        Ok(sources)
    }

    async fn responses(&self, id: &str) -> Result<Vec<ResponseUsage>> {
        let catalog = &self.parts.catalog;
        let Some(transcript) = catalog.get(id) else {
            return Ok(Vec::new());
        };
        match catalog.responses(&transcript).await {
            Err(error) if error.code == Code::NotFound => Ok(Vec::new()),
            outcome => outcome,
        }
    }
}
