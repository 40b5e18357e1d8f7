//! Reads one audit chain from its start, and checks each event against the one before it.

use anyhow::{anyhow, ensure};

use super::{
    AuditKey, Link,
    store::{self, LinkedEvent},
};
use crate::store::db::Db;

/// A sequence number below every real or forged one, for reading a chain from its first row.
const BEFORE_ALL: i64 = i64::MIN;

pub(super) struct ChainWalk<'a> {
    db: &'a Db,
    key: &'a AuditKey,
    /// The chain is intact up to and including this link.
    pub verified: Link,
    has_started: bool,
}

impl<'a> ChainWalk<'a> {
    pub fn new(db: &'a Db, key: &'a AuditKey, chain: &str) -> Self {
        Self {
            db,
            key,
            verified: Link::start(chain),
            has_started: false,
        }
    }

    /// Returns the next intact events, or none at the end of the chain. A batch stops before a
    /// damaged event, which the following call then reports as an error.
    pub async fn next_batch(&mut self) -> anyhow::Result<Vec<LinkedEvent>> {
        let mut events = self.read_batch().await?;
        let mut intact = 0;
        for LinkedEvent { link, event } in &events {
            if self.key.next_link(&self.verified, event) != *link {
                break;
            }
            self.verified = link.clone();
            intact += 1;
        }
        if intact == 0
            && let Some(damaged) = events.first()
        {
            return Err(self.describe_damage(damaged));
        }
        events.truncate(intact);
        Ok(events)
    }

    /// Reads the next events, and skips ahead to the chain's anchor if earlier ones were pruned.
    async fn read_batch(&mut self) -> anyhow::Result<Vec<LinkedEvent>> {
        let chain = self.verified.chain.clone();
        // The first batch must include any row that was forged with a number before the anchor's.
        let after = if self.has_started {
            self.verified.seq
        } else {
            BEFORE_ALL
        };
        self.has_started = true;
        let events = store::events_after(self.db, &chain, after).await?;
        // The anchor is read after the events, because a service may be pruning meanwhile.
        let Some(anchor) = store::anchor(self.db, &chain).await? else {
            return Ok(events);
        };
        let is_contiguous = events
            .first()
            .is_some_and(|first| first.link.seq == self.verified.seq + 1);
        if is_contiguous || anchor.last_pruned.seq <= self.verified.seq {
            return Ok(events);
        }
        ensure!(
            anchor.seal == self.key.seal(&anchor.last_pruned),
            "the events of chain {chain} up to number {} were removed, and not by pruning",
            anchor.last_pruned.seq
        );
        self.verified = anchor.last_pruned;
        Ok(store::events_after(self.db, &chain, BEFORE_ALL).await?)
    }

    fn describe_damage(&self, damaged: &LinkedEvent) -> anyhow::Error {
        let LinkedEvent { link, event } = damaged;
        let chain = &self.verified.chain;
        let expected = self.verified.seq + 1;
        if link.seq > expected {
            anyhow!(
                "event number {expected} of chain {chain} was removed; \
                 it came before event {} of {}",
                event.id,
                event.ts
            )
        } else {
            anyhow!(
                "event {} was changed; it is number {} of chain {chain}, dated {}",
                event.id,
                link.seq,
                event.ts
            )
        }
    }
}
