//! Lets the indexer's low-priority thread do work that others may be waiting for.

use tokio::{runtime::Handle, task::JoinError};

/// Blocks while `work` runs on the runtime's own threads. A database connection has a thread, which
/// inherits the priority of whoever opens it, so none that searches will use may be opened here.
pub(super) fn run_at_normal_priority<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, JoinError> {
    let runtime = Handle::current();
    runtime.block_on(runtime.spawn(work))
}
