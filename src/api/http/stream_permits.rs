//! Limits how many streams and waits are open at once, in total and for each workspace.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::support::error::{Code, Failure, Result};

/// This keeps one workspace's followers from using up the permits of all the others.
const MAX_PER_WORKSPACE: usize = 2000;

#[derive(Debug, thiserror::Error)]
enum TooManyStreams {
    #[error("{max} streams and waits are open already; try again, or raise --max-streams.")]
    InTotal { max: usize },
    #[error("This workspace has {MAX_PER_WORKSPACE} streams and waits open already; try again.")]
    InWorkspace,
}

impl Failure for TooManyStreams {
    fn code(&self) -> Code {
        Code::Unavailable
    }
}

/// How many permits are in use.
#[derive(Default)]
struct Counts {
    total: usize,
    by_workspace: HashMap<String, usize>,
}

pub(super) struct StreamPermits {
    max_total: usize,
    counts: Arc<Mutex<Counts>>,
}

/// The right to keep one stream or wait open. Dropping it releases it.
pub(super) struct StreamPermit {
    workspace: Option<String>,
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

    /// Takes a permit, or fails at once if a limit has been reached.
    pub fn acquire(&self, workspace: Option<String>) -> Result<StreamPermit> {
        let mut counts = self.counts.lock();
        if counts.total >= self.max_total {
            return Err(TooManyStreams::InTotal {
                max: self.max_total,
            }
            .into());
        }
        if let Some(workspace) = &workspace {
            let in_workspace = counts.by_workspace.entry(workspace.clone()).or_default();
            if *in_workspace >= MAX_PER_WORKSPACE {
                return Err(TooManyStreams::InWorkspace.into());
            }
            *in_workspace += 1;
        }
        counts.total += 1;
        Ok(StreamPermit {
            workspace,
            counts: self.counts.clone(),
        })
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        let mut counts = self.counts.lock();
        counts.total -= 1;
        if let Some(workspace) = &self.workspace
            && let Some(in_workspace) = counts.by_workspace.get_mut(workspace)
        {
            *in_workspace -= 1;
            if *in_workspace == 0 {
                counts.by_workspace.remove(workspace);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_workspace_cannot_take_every_permit() {
        let stream_permits = StreamPermits::new(MAX_PER_WORKSPACE + 1);
        let acquire = |workspace: &str| stream_permits.acquire(Some(workspace.into()));
        let mut held: Vec<_> = std::iter::from_fn(|| acquire("a").ok()).collect();
        assert_eq!(held.len(), MAX_PER_WORKSPACE);
        held.push(acquire("b").unwrap());
        assert!(stream_permits.acquire(None).is_err());
        held.remove(0);
        assert!(acquire("a").is_ok());
    }
}
