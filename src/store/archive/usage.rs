//! Reads the stored responses, for usage reports and to price the summaries of release 0.1.0.

use std::{cmp::Reverse, collections::HashSet};

use async_trait::async_trait;

use super::{ArchiveReader, StoredResponse, json::from_json, transcript::ArchivedTranscript};
use crate::{
    model::{PriceTotal, Prices, ResponseUsage, Summary, UsageQuery, UsageSource, UsageStore},
    store::db::sql,
    support::{error::Result, time::Time},
};

impl ArchiveReader {
    /// Gives a summary a list price if its node gave none.
    pub(super) async fn add_price(&self, summary: &mut Summary) -> Result<()> {
        let tokens = summary.usage.total();
        // Without this check, a session whose model has no price would be read at each change.
        let has_price = || {
            Prices::current()
                .price(summary.model.as_deref(), Time::now(), Default::default())
                .is_some()
        };
        if summary.list_price_usd.is_some() || tokens == 0 || !has_price() {
            return Ok(());
        }
        let key = (
            format!("{} {} {}", self.uid, summary.id, summary.total),
            tokens,
        );
        let price = match self.archive.prices.get(&key) {
            Some(price) => price,
            None => {
                let price = price_of_newest(self.responses(&summary.id).await?, tokens);
                self.archive.prices.insert(key, price);
                price
            }
        };
        summary.list_price_usd = price.usd();
        summary.partly_priced = price.is_partial();
        Ok(())
    }
}

/// Prices the newest responses, up to this many tokens. Any before them are copied history.
fn price_of_newest(mut responses: Vec<ResponseUsage>, tokens: u64) -> PriceTotal {
    // A response that grew was stored again, and its largest form comes first.
    responses.sort_by_key(|response| Reverse((response.time, response.tokens.usage.total())));
    let mut seen = HashSet::new();
    let mut remaining = tokens;
    let mut price = PriceTotal::default();
    for response in responses {
        if remaining > 0 && seen.insert(response.key) {
            remaining = remaining.saturating_sub(response.tokens.usage.total());
            price.add(
                None,
                Prices::current().price(response.model.as_deref(), response.time, response.tokens),
            );
        }
    }
    price
}

#[async_trait]
impl UsageStore for ArchiveReader {
    async fn usage_sources(&self, query: &UsageQuery) -> Result<Vec<UsageSource>> {
        let source_if_covered = |transcript: ArchivedTranscript| {
            let project = self.project(&transcript);
            let summary = transcript.metadata.summary;
            let is_covered =
                query
                    .filters
                    .matches(&summary.runtime, summary.cwd.as_deref(), || project.clone());
            is_covered.then_some(UsageSource {
                started: summary.started,
                updated: summary.updated,
                id: summary.id,
                top: transcript.metadata.top,
                title: summary.title,
                runtime: summary.runtime,
                cwd: summary.cwd,
                project,
            })
        };
        self.filter_map_all(source_if_covered).await
    }

    async fn responses(&self, id: &str) -> Result<Vec<ResponseUsage>> {
        let select = sql!(
            "SELECT responses FROM archive_usage WHERE workspace = $1 AND session = $2",
            &self.uid,
            id
        );
        let mut responses = Vec::new();
        for row in self.db.rows(select).await? {
            let stored: Vec<StoredResponse> = from_json(&row.get::<String>("responses")?)?;
            responses.extend(stored.into_iter().map(ResponseUsage::from));
        }
        Ok(responses)
    }
}
