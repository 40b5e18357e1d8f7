//! The limits on open streams and waits.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;

use crate::support::error::{Code, Result};

const FOR_ONE_WORKSPACE: usize = 2000;

#[derive(Default)]
struct Taken {
    all: usize,
    by_workspace: HashMap<String, usize>,
}

pub(super) struct StreamPermits {
    most: usize,
    taken: Arc<Mutex<Taken>>,
}

pub(super) struct StreamPermit {
    workspace: Option<String>,
    taken: Arc<Mutex<Taken>>,
}

impl StreamPermits {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            taken: Arc::default(),
        }
    }

    pub fn taken(&self) -> usize {
        self.taken.lock().all
    }

    pub fn take(&self, workspace: Option<String>) -> Result<StreamPermit> {
        let mut taken = self.taken.lock();
        if taken.all >= self.most {
            return Err(Code::Unavailable.with(format!(
                "{} streams and waits are open already; try again, or raise --max-streams.",
                self.most
            )));
        }
        if let Some(workspace) = &workspace {
            let its_own = taken.by_workspace.entry(workspace.clone()).or_default();
            if *its_own >= FOR_ONE_WORKSPACE {
                return Err(Code::Unavailable.with(format!("This workspace has {FOR_ONE_WORKSPACE} streams and waits open already; try again.")));
            }
            *its_own += 1;
        }
        taken.all += 1;
        Ok(StreamPermit {
            workspace,
            taken: self.taken.clone(),
        })
    }
}

impl Drop for StreamPermit {
    fn drop(&mut self) {
        let mut taken = self.taken.lock();
        taken.all -= 1;
        if let Some(workspace) = &self.workspace
            && let Some(its_own) = taken.by_workspace.get_mut(workspace)
        {
            *its_own -= 1;
            if *its_own == 0 {
                taken.by_workspace.remove(workspace);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_workspace_cannot_take_every_seat() {
        let stream_permits = StreamPermits::new(FOR_ONE_WORKSPACE + 1);
        let take = |workspace: &str| stream_permits.take(Some(workspace.into()));
        let mut held: Vec<_> = std::iter::from_fn(|| take("a").ok()).collect();
        assert_eq!(held.len(), FOR_ONE_WORKSPACE);
        held.push(take("b").unwrap());
        assert!(stream_permits.take(None).is_err());
        held.remove(0);
        assert!(take("a").is_ok());
    }
}
