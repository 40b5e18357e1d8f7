//! Checks the chains, and prunes them so that they can still be checked.

use std::time::Duration;

use anyhow::{bail, ensure};

use super::{AuditKey, Event, Link, store};
use crate::{
    store::db::{Db, Durability},
    support::time::Time,
};

const PRUNE_EVERY: Duration = Duration::from_secs(3600);
const DAY_MS: i64 = 86_400_000;

/// A walk along one chain, from its anchor.
struct Walk<'a> {
    db: &'a Db,
    key: &'a AuditKey,
    /// All is in order up to here.
    at: Link,
    begun: bool,
}

impl<'a> Walk<'a> {
    fn new(db: &'a Db, key: &'a AuditKey, chain: &str) -> Self {
        Self {
            db,
            key,
            at: Link::start(chain),
            begun: false,
        }
    }

    /// The next events, up to the first that is not in order. That one is the next call's error.
    async fn batch(&mut self) -> anyhow::Result<Vec<(Link, Event)>> {
        let chain = self.at.chain.clone();
        // The first batch takes in any row that was slipped in before the anchor.
        let mut events = store::after(
            self.db,
            &chain,
            if std::mem::replace(&mut self.begun, true) {
                self.at.seq
            } else {
                i64::MIN
            },
        )
        .await?;
        // Read second, since a service may be pruning meanwhile.
        if let Some((anchor, seal)) = store::anchor(self.db, &chain).await?
            && events
                .first()
                .is_none_or(|(first, _)| first.seq != self.at.seq + 1)
            && anchor.seq > self.at.seq
        {
            ensure!(
                seal == self.key.seal(&anchor),
                "the events of chain {chain} up to number {} were removed, and not by pruning",
                anchor.seq
            );
            self.at = anchor;
            events = store::after(self.db, &chain, i64::MIN).await?;
        }
        let sound = events.iter().take_while(|(link, event)| {
            let fits = self.key.next(&self.at, event) == *link;
            if fits {
                self.at = link.clone();
            }
            fits
        });
        match (sound.count(), events.first()) {
            (0, Some((link, event))) if link.seq > self.at.seq + 1 => {
                bail!(
                    "event number {} of chain {chain} was removed; it came before event {} of {}",
                    self.at.seq + 1,
                    event.id,
                    event.ts
                )
            }
            (0, Some((link, event))) => bail!(
                "event {} was changed; it is number {} of chain {chain}, dated {}",
                event.id,
                link.seq,
                event.ts
            ),
            (count, _) => events.truncate(count),
        }
        Ok(events)
    }
}

/// Gives each chain's head. Removal from a chain's end shows only against `saved` heads.
pub(crate) async fn verify(db: &Db, key: &AuditKey, saved: &[Link]) -> anyhow::Result<Vec<Link>> {
    let (ours, others): (Vec<_>, Vec<_>) = store::chains(db)
        .await?
        .into_iter()
        .partition(|chain| key.made(chain));
    let mut heads = Vec::new();
    for chain in ours {
        let mut walk = Walk::new(db, key, &chain);
        loop {
            let batch = walk.batch().await?;
            for head in saved.iter().filter(|head| head.chain == chain) {
                let replaced = batch
                    .iter()
                    .any(|(link, _)| link.seq == head.seq && link != head);
                ensure!(
                    !replaced,
                    "chain {chain} no longer leads to its saved head, number {}: its end was removed and written over",
                    head.seq
                );
            }
            if batch.is_empty() {
                break;
            }
        }
        heads.push(walk.at);
    }
    if let Some(chain) = others.first() {
        bail!(
            "chain {chain} was not written with this key; check LOGGIA_AUDIT_KEY, or audit.key in the data folder"
        );
    }
    for head in saved {
        let reached = heads
            .iter()
            .find(|now| now.chain == head.chain)
            .map_or(0, |now| now.seq);
        ensure!(
            reached >= head.seq,
            "events number {} to {} were removed from the end of chain {}",
            reached + 1,
            head.seq,
            head.chain
        );
    }
    Ok(heads)
}

pub(crate) async fn keep_pruned(db: Db, key: AuditKey, days: u32) -> anyhow::Result<()> {
    loop {
        let cutoff = Time(Time::now().0 - i64::from(days) * DAY_MS);
        for chain in store::chains(&db).await.unwrap_or_default() {
            if !key.made(&chain) {
                tracing::warn!(
                    "audit chain {chain} was written with another key, so it is neither verified nor pruned"
                );
            } else if let Err(error) = prune(&db, &key, &chain, cutoff).await {
                tracing::warn!("cannot prune the audit log: {error}");
            }
        }
        tokio::time::sleep(PRUNE_EVERY).await;
    }
}

/// Only events that verify are pruned, or backdating one would get it removed under a good seal.
async fn prune(db: &Db, key: &AuditKey, chain: &str, cutoff: Time) -> anyhow::Result<()> {
    let mut walk = Walk::new(db, key, chain);
    loop {
        let batch = walk.batch().await?;
        let Some((last, _)) = batch
            .iter()
            .take_while(|(_, event)| event.ts < cutoff)
            .last()
        else {
            return Ok(());
        };
        db.commit(Durability::Crash, store::prune_to(last, key.seal(last)))
            .await?;
        if *last != walk.at {
            return Ok(());
        }
    }
}
