//! Reads the stored responses, for usage reports and to price the summaries of release 0.1.0.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use async_trait::async_trait;

use super::{
    ArchiveReader, StoredResponse,
    json::{from_json, to_json},
};
use crate::{
    model::{
        IndexView, PriceTotal, Prices, ResponseUsage, Summary, UsageQuery, UsageSource, UsageStore,
    },
    store::db::Statement,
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
                let responses = self.responses(&[&summary.id]).await?.pop().flatten();
                let price = price_of_newest(responses.unwrap_or_default(), tokens);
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
        let covered = self.view().await?.covered(&query.filters);
        let sources = covered.into_iter().map(|(stored, group)| UsageSource {
            id: stored.id.clone(),
            top: stored.top.clone(),
            group,
            started: stored.started,
            updated: stored.updated,
            title: stored.title.as_ref().filter(|_| query.by_session).cloned(),
            version: stored.revision,
        });
        Ok(sources.collect())
    }

    async fn responses(&self, ids: &[&str]) -> Result<Vec<Option<Vec<ResponseUsage>>>> {
        let text = format!(
            "SELECT session, responses FROM archive_usage WHERE workspace = $1 AND {}
             ORDER BY session, revision",
            self.db.in_json_array("session", "$2")
        );
        let select = Statement::assembled(text)
            .bind(&self.uid)
            .bind(to_json(&ids));
        let mut by_session: HashMap<String, Vec<ResponseUsage>> = HashMap::new();
        for row in self.db.rows(select).await? {
            let stored: Vec<StoredResponse> = from_json(&row.get::<String>("responses")?)?;
            let own = by_session.entry(row.get("session")?).or_default();
            own.extend(stored.into_iter().map(ResponseUsage::from));
        }
        let take = |id: &&str| Some(by_session.remove(*id).unwrap_or_default());
        Ok(ids.iter().map(take).collect())
    }
}
