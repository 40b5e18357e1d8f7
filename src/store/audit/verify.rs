//! Checks that no audit event has been changed or removed.

use anyhow::{bail, ensure};

use super::{AuditKey, Link, store, walk::ChainWalk};
use crate::store::db::Db;

/// Verifies every chain, and returns the last link of each, which is called its head. The removal
/// of events from the end of a chain can be detected only against heads `saved` by an earlier run.
pub(crate) async fn verify(db: &Db, key: &AuditKey, saved: &[Link]) -> anyhow::Result<Vec<Link>> {
    let (own_chains, foreign_chains): (Vec<_>, Vec<_>) = store::chain_names(db)
        .await?
        .into_iter()
        .partition(|chain| key.owns_chain(chain));
    let mut heads = Vec::new();
    for chain in own_chains {
        heads.push(verify_chain(db, key, &chain, saved).await?);
    }
    if let Some(chain) = foreign_chains.first() {
        bail!(
            "chain {chain} was not written with this key; \
             check LOGGIA_AUDIT_KEY, or audit.key in the data folder"
        );
    }
    for saved_head in saved {
        let reached = heads
            .iter()
            .find(|head| head.chain == saved_head.chain)
            .map_or(0, |head| head.seq);
        ensure!(
            reached >= saved_head.seq,
            "events number {} to {} were removed from the end of chain {}",
            reached + 1,
            saved_head.seq,
            saved_head.chain
        );
    }
    Ok(heads)
}

/// Verifies one chain, and returns its head.
async fn verify_chain(
    db: &Db,
    key: &AuditKey,
    chain: &str,
    saved: &[Link],
) -> anyhow::Result<Link> {
    let mut walk = ChainWalk::new(db, key, chain);
    loop {
        let batch = walk.next_batch().await?;
        let (Some(first), Some(last)) = (batch.first(), batch.last()) else {
            return Ok(walk.verified);
        };
        if let Some(id) = store::find_unindexed(db, &first.link, &last.link).await? {
            bail!("event {id} was hidden from the session filter, by a change to event_sessions");
        }
        for head in saved.iter().filter(|head| head.chain == chain) {
            let is_replaced = batch
                .iter()
                .any(|stored| stored.link.seq == head.seq && stored.link != *head);
            ensure!(
                !is_replaced,
                "chain {chain} no longer leads to its saved head, number {}: \
                 its end was removed and written over",
                head.seq
            );
        }
    }
}

/// Returns whether some events were written with another key than `key`.
pub(crate) async fn has_foreign_chain(db: &Db, key: &AuditKey) -> anyhow::Result<bool> {
    let chains = store::chain_names(db).await?;
    Ok(chains.iter().any(|chain| !key.owns_chain(chain)))
}
