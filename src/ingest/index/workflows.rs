//! Counts the workflows that a session has started and that are still running.

use serde::{Deserialize, Serialize};

use super::recent::Recent;
use crate::ingest::harness::Key;

/// How many running workflows are remembered by id.
const MAX_STARTED: usize = 64;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Workflows {
    /// The number that the harness last reported, less those that have ended since.
    pub pending: u64,
    /// This is `None` until a record names a workflow.
    started: Option<Recent<Key, MAX_STARTED>>,
}

impl Workflows {
    pub fn start(&mut self, task: Key) {
        self.started.get_or_insert_default().push(task);
    }

    /// If no record has named a workflow, any task that ends is taken to be one.
    pub fn end_task(&mut self, task: Key) {
        let is_workflow = self
            .started
            .as_mut()
            .is_none_or(|started| started.take(|id| *id == task).is_some());
        self.pending = self.pending.saturating_sub(is_workflow.into());
    }
}
