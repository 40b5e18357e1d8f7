//! Keeps the indexer's low priority from spreading to other threads.

use tokio::{runtime::Handle, task::JoinError};

/// Blocks while `work` runs on the runtime's own threads. A database connection has a thread, which
/// inherits the priority of whoever opens it, so the indexer's thread must open none that searches
/// use.
pub(super) fn run_at_normal_priority<T: Send + 'static>(
    work: impl Future<Output = T> + Send + 'static,
) -> Result<T, JoinError> {
    let runtime = Handle::current();
    runtime.block_on(runtime.spawn(work))
}
