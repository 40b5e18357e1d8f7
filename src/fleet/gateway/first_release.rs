//! Answers, from the routes that a node of release 0.1.0 has, the queries that it does not know.
//!
//! Such a node ignores unknown filters, so its answers would otherwise be wrong without a sign.

use super::error::UpstreamError;
use crate::{
    ingest::harness::asked_edits,
    model::{
        Anchor, Digest, Entry, ListQuery, Listing, Outline, Overview, PageQuery, Reader, Target,
        UsageQuery, UsageReport,
    },
    support::error::Result,
};

/// These limits keep a node that never ends its answers from keeping the gateway busy.
const MAX_LIST_PAGES: usize = 50;
const MAX_ENTRY_PAGES: usize = 500;

/// `node` must be given only queries that release 0.1.0 knows.
pub(super) async fn list(node: &dyn Reader, query: &ListQuery) -> Result<Listing> {
    let mut wider = without_new_filters(query);
    let mut found = Listing::default();
    for _ in 0..MAX_LIST_PAGES {
        let mut page = node.list(&wider).await?;
        wider.after = page.next.take().and_then(|next| next.parse().ok());
        page.transcripts.retain(|summary| query.matches(summary));
        found.transcripts.append(&mut page.transcripts);
        if wider.after.is_none() || found.transcripts.len() > query.limit {
            found.trim(query.limit);
            return Ok(Listing {
                indexing: page.indexing,
                unreadable: page.unreadable,
                ..found
            });
        }
    }
    Err(UpstreamError::NodeTooOld.into())
}

fn without_new_filters(query: &ListQuery) -> ListQuery {
    ListQuery {
        states: query.states.clone().filter(|states| states.0.len() == 1),
        filters: query.filters.for_first_release(),
        words: None,
        limit: ListQuery::MAX_LIMIT,
        ..query.clone()
    }
}

pub(super) async fn overview(node: &dyn Reader, query: &ListQuery) -> Result<Overview> {
    let mut pages = 0;
    let read_page = |page_query: ListQuery| {
        pages += 1;
        let is_too_long = pages > MAX_LIST_PAGES;
        async move {
            if is_too_long {
                return Err(UpstreamError::NodeTooOld.into());
            }
            let mut page = node.list(&without_new_filters(&page_query)).await?;
            page.transcripts.retain(|summary| query.matches(summary));
            Ok(page)
        }
    };
    Overview::from_pages(query, read_page).await
}

/// The node's entries have no edits, so those that its calls asked for are counted.
pub(super) async fn outline(node: &dyn Reader, id: &str) -> Result<Outline> {
    let cwd = node.summary(id).await?.cwd;
    let target = Target::Transcript(id.into());
    let mut query = PageQuery::at(Anchor::Since(0));
    let mut digest = Digest::default();
    for _ in 0..MAX_ENTRY_PAGES {
        let page = node.page(&target, &query).await?;
        if page.reset {
            return Err(UpstreamError::Interrupted.into());
        }
        for line in &page.lines {
            let malformed = |_| UpstreamError::Malformed {
                expected: "an entry",
            };
            let mut entry: Entry = serde_json::from_str(line.json.get()).map_err(malformed)?;
            entry.edits = asked_edits(&entry);
            entry.resolve_paths(cwd.as_deref());
            digest.add(&entry);
        }
        if !page.more {
            return Ok(Outline::of(&digest, &[]));
        }
        query.anchor = Anchor::Since(page.cursor);
        query.epoch = Some(page.epoch);
    }
    Ok(Outline {
        more: true,
        ..Outline::of(&digest, &[])
    })
}

/// The rows have no prices, because those depend on the size of each response.
pub(super) async fn usage(node: &dyn Reader, query: &UsageQuery) -> Result<UsageReport> {
    if query.by_session {
        return Err(UpstreamError::NodeTooOld.into());
    }
    let wider = UsageQuery {
        filters: query.filters.for_first_release(),
        ..query.clone()
    };
    let mut report = node.usage(&wider).await?;
    report.rows.retain(|row| {
        query
            .filters
            .matches(&row.runtime, row.cwd.as_deref(), || row.project.clone())
    });
    Ok(report.with_unpriced_named())
}
