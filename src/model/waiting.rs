//! Long polling, shared by the implementations of [`Reader::page`](super::Reader::page).

use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::{Anchor, Page, PageQuery};
use crate::support::error::Result;

/// Reads a page, and reads again each time that `wake` fires, until the page has updates or the
/// query's wait is over. Without a `wake`, it reads only once.
pub(crate) async fn wait_for_updates<T, F: Future<Output = Result<Page>>>(
    query: &PageQuery,
    wake: Option<watch::Receiver<T>>,
    read: impl Fn(PageQuery) -> F,
) -> Result<Page> {
    // A read's future takes kilobytes. In a box, it takes none of a waiting follower's memory.
    let read = |query| Box::pin(read(query));
    let mut page = read(query.clone()).await?;
    let Some(mut wake) = wake else {
        return Ok(page);
    };
    let deadline = Instant::now() + query.wait;
    while !page.has_updates() && Instant::now() < deadline {
        // The result does not matter, because the page is read again even after a timeout.
        let _ = timeout_at(deadline, wake.changed()).await;
        if page.is_placeholder() {
            page = read(query.clone()).await?;
            continue;
        }
        // Continue from the cursor, so that entries which were filtered out are not read again.
        let earlier_start = page.start;
        let next_query = PageQuery {
            anchor: Anchor::Since(page.cursor),
            epoch: Some(page.epoch),
            ..query.clone()
        };
        page = read(next_query).await?;
        page.start = page.start.min(earlier_start);
    }
    Ok(page)
}
