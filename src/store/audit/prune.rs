//! Removes old audit events in a way that lets the rest of each chain still be verified.

use std::time::Duration;

use super::{AuditKey, store, walk::ChainWalk};
use crate::{
    store::db::{Db, Durability},
    support::time::{DAY_MS, Time},
};

const PRUNE_INTERVAL: Duration = Duration::from_secs(3600);

/// Runs for ever, periodically removing the events that are more than `days` old.
pub(crate) async fn run_pruning(db: Db, key: AuditKey, days: u32) -> anyhow::Result<()> {
    loop {
        let cutoff = Time(Time::now().0 - i64::from(days) * DAY_MS);
        let chains = store::chain_names(&db).await.unwrap_or_else(|error| {
            tracing::debug!(%error, "cannot list the audit chains to prune");
            Vec::new()
        });
        for chain in chains {
            if !key.owns_chain(&chain) {
                tracing::warn!(
                    "audit chain {chain} was written with another key, \
                     so it is neither verified nor pruned"
                );
            } else if let Err(error) = prune_chain(&db, &key, &chain, cutoff).await {
                tracing::warn!("cannot prune the audit log: {error}");
            }
        }
        tokio::time::sleep(PRUNE_INTERVAL).await;
    }
}

/// Removes a chain's events from before `cutoff`. Each is verified first, or else someone could
/// backdate an event and have it removed under a valid seal.
async fn prune_chain(db: &Db, key: &AuditKey, chain: &str, cutoff: Time) -> anyhow::Result<()> {
    let mut walk = ChainWalk::new(db, key, chain);
    loop {
        let batch = walk.next_batch().await?;
        let expired = batch.iter().take_while(|stored| stored.event.ts < cutoff);
        let Some(last) = expired.last().map(|stored| &stored.link) else {
            return Ok(());
        };
        db.commit(
            Durability::Crash,
            store::prune_through(last, key.seal(last)),
        )
        .await?;
        tracing::debug!(chain, through = last.seq, "pruned audit events");
        let reached_newer_events = *last != walk.verified;
        if reached_newer_events {
            return Ok(());
        }
    }
}
