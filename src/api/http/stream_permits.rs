//! Limits how many streams and waits are open at once: in total, for each org and for each
//! workspace.

use std::{collections::HashMap, hash::Hash, sync::Arc};

use parking_lot::Mutex;

use crate::{
    store::access::Name,
    support::error::{Code, Failure, Result},
};

/// This keeps one workspace's followers from using up the permits of all the others.
const MAX_PER_WORKSPACE: usize = 2000;

#[derive(Debug, thiserror::Error)]
enum TooManyStreams {
    #[error("{max} streams and waits are open already; try again, or raise --max-streams.")]
    Total { max: usize },
    #[error(
        "This org has {max} streams and waits open already; try again, or raise --max-streams."
    )]
    Org { max: usize },
    #[error("This workspace has {MAX_PER_WORKSPACE} streams and waits open already; try again.")]
    Workspace,
}

impl Failure for TooManyStreams {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

/// Whose limits a stream counts against.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct StreamOwner {
    pub org: String,
    /// The workspace that the route names, or else the one to which the caller is limited.
    pub workspace: Option<Name>,
}

/// How many permits are in use.
#[derive(Default)]
struct Counts {
    total: usize,
    by_org: HashMap<String, usize>,
    by_owner: HashMap<StreamOwner, usize>,
}

pub(super) struct StreamPermits {
    max_total: usize,
    counts: Arc<Mutex<Counts>>,
}

/// The right to keep one stream or wait open. Dropping it releases it.
pub(super) struct StreamPermit {
    owner: StreamOwner,
    counts: Arc<Mutex<Counts>>,
}

impl StreamPermits {
    pub fn new(max_total: usize) -> Self {
        Self {
            max_total,
            counts: Arc::default(),
        }
    }

    pub fn in_use(&self) -> usize {
        self.counts.lock().total
    }

    /// Takes a permit, or fails at once if a limit has been reached. Where there are several orgs,
    /// none may take the last tenth of the permits.
    pub fn acquire(&self, owner: StreamOwner, has_several_orgs: bool) -> Result<StreamPermit> {
        let mut counts = self.counts.lock();
        let max_per_org = (self.max_total - self.max_total.div_ceil(10)).max(1);
        if counts.total >= self.max_total {
            return Err(TooManyStreams::Total {
                max: self.max_total,
            }
            .into());
        }
        if has_several_orgs && counts.by_org.get(&owner.org) >= Some(&max_per_org) {
            return Err(TooManyStreams::Org { max: max_per_org }.into());
        }
        if owner.workspace.is_some() && counts.by_owner.get(&owner) >= Some(&MAX_PER_WORKSPACE) {
            return Err(TooManyStreams::Workspace.into());
        }
        counts.total += 1;
        *counts.by_org.entry(owner.org.clone()).or_default() += 1;
        *counts.by_owner.entry(owner.clone()).or_default() += 1;
        Ok(StreamPermit {
            owner,
            counts: self.counts.clone(),
        })
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        counts.total -= 1;
        decrement(&mut counts.by_org, &self.owner.org);
        decrement(&mut counts.by_owner, &self.owner);
    }
}

fn decrement<K: Hash + Eq>(counts: &mut HashMap<K, usize>, key: &K) {
    match counts.get_mut(key) {
        Some(count) if *count > 1 => *count -= 1,
        _ => drop(counts.remove(key)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn take_all(permits: &StreamPermits, org: &str, workspace: Option<&str>) -> Vec<StreamPermit> {
        let owner = StreamOwner {
            org: org.into(),
            workspace: workspace.map(|id| id.parse().unwrap()),
        };
        std::iter::from_fn(|| permits.acquire(owner.clone(), true).ok()).collect()
    }

    #[test]
    fn neither_a_workspace_nor_an_org_can_take_every_permit() {
        let permits = StreamPermits::new(5000);
        let mut workspace = take_all(&permits, "acme", Some("shop"));
        let org = take_all(&permits, "acme", None);
        let other_org = take_all(&permits, "other", Some("shop"));
        assert_eq!(
            [workspace.len(), org.len(), other_org.len()],
            [2000, 2500, 500]
        );
        workspace.pop();
        assert_eq!(take_all(&permits, "acme", Some("shop")).len(), 1);
    }
}
