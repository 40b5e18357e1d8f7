//! Reads a remote workspace by sending requests to its node and validating the answers.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use tokio::time::Instant;

use super::{
    error::UpstreamError,
    first_release,
    subscription::Subscriptions,
    upstream::{NodeRequest, REQUEST_TIMEOUT, Upstream},
    validate,
};
use crate::{
    fleet::protocol::routes::{NodeRoute, target_parameter},
    ingest::harness,
    model::{
        Change, EditHistory, EditsQuery, Entry, Hits, Image, ListQuery, Listing, MAX_PAGE_BYTES,
        Memories, Outline, Overview, Page, PageQuery, Reader, SearchQuery, StreamedBody, Summary,
        Target, UsageQuery, UsageReport,
    },
    store::access::Name,
    support::{error::Result, memory_budget::Reserved},
};

const MAX_ENTRY_OR_IMAGE_BYTES: usize = 32 << 20;
/// The internal route adds each line's position to a page that may already be full.
const MAX_INTERNAL_PAGE_BYTES: usize = MAX_PAGE_BYTES * 3 / 2;
/// This is the limit for usage, overviews, outlines and edits.
const MAX_REPORT_BYTES: usize = MAX_PAGE_BYTES * 16;
/// A list or a search may take this much more for each item that was asked for.
const BYTES_PER_LIST_ITEM: usize = 8 << 10;
/// A few summaries of a list may be far larger, because they name thousands of subagents.
const BYTES_FOR_LARGE_ITEMS: usize = 4 << 20;
/// A wait lasts at least this long even if the node answers at once, so that callers do not spin.
const MIN_WAIT: Duration = Duration::from_secs(1);

pub(super) struct RemoteReader {
    pub upstream: Upstream,
    pub subscriptions: Arc<Subscriptions>,
}

impl RemoteReader {
    fn workspace_id(&self) -> &Name {
        &self.upstream.workspace.id
    }

    /// Returns the workspace's runtime if loggia cannot read it and no server has registered to.
    async fn unsupported_runtime(&self) -> Result<Option<&str>> {
        let Upstream {
            access, workspace, ..
        } = &self.upstream;
        let Some(runtime) = workspace.runtime.as_deref() else {
            return Ok(None);
        };
        let is_supported =
            harness::for_runtime(runtime).is_some() || access.endpoint(workspace).await?.is_some();
        Ok((!is_supported).then_some(runtime))
    }

    async fn is_first_release(&self) -> Result<bool> {
        Ok(self.upstream.endpoint().await?.protocol == Some(1))
    }

    async fn fetch_page(&self, target: &Target, query: &PageQuery, wait: Duration) -> Result<Page> {
        // Use the feed's route where it is enough, since a server that is not loggia has no other.
        let needs_internal_route = query.streaming || matches!(target, Target::Transcript(_));
        let (route, max_bytes) = if needs_internal_route {
            (NodeRoute::Page, MAX_INTERNAL_PAGE_BYTES)
        } else {
            (NodeRoute::Feed, MAX_PAGE_BYTES)
        };
        let mut request = NodeRequest::new(route).allow_wait(wait);
        let mut parameters = query.to_query();
        if let Some(parameter) = target_parameter(target) {
            parameters.push(parameter);
            request = request.if_not_found(UpstreamError::NoSuchTranscript);
        }
        let request = request.query(parameters);
        let answer = self.upstream.fetch(request, max_bytes).await?;
        validate::page(&answer.body, query)
    }
}

fn max_list_bytes(items: usize) -> usize {
    BYTES_FOR_LARGE_ITEMS + items * BYTES_PER_LIST_ITEM
}

#[async_trait]
impl Reader for RemoteReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        if !query.is_known_to_first_release() && self.is_first_release().await? {
            return first_release::list(self, query).await;
        }
        let request = NodeRequest::new(NodeRoute::List).query(query.to_query());
        let max_bytes = max_list_bytes(query.limit);
        let answer = self.upstream.fetch(request, max_bytes).await?;
        let listing = validate::parse(&answer.body, "a list")?;
        validate::listing(listing, query, self.workspace_id())
    }

    async fn overview(&self, query: &ListQuery) -> Result<Overview> {
        if self.is_first_release().await? {
            return first_release::overview(self, query).await;
        }
        let request = NodeRequest::new(NodeRoute::Overview).query(query.to_query());
        let answer = self.upstream.fetch(request, MAX_REPORT_BYTES).await?;
        Ok(validate::overview(&validate::parse(
            &answer.body,
            "an overview",
        )?))
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        let request = NodeRequest::new(NodeRoute::Summary { id })
            .if_not_found(UpstreamError::NoSuchTranscript);
        let answer = self.upstream.fetch(request, MAX_PAGE_BYTES).await?;
        let mut summary: Summary = validate::parse(&answer.body, "a summary")?;
        summary.id = id.into();
        validate::summary(summary, self.workspace_id())
    }

    async fn page(&self, target: &Target, query: &PageQuery) -> Result<Page> {
        if let Some(runtime) = self.unsupported_runtime().await? {
            return Ok(Page::empty(runtime, false));
        }
        let started = Instant::now();
        let wait = if query.waits() {
            query.wait
        } else {
            Duration::ZERO
        };
        let page = self.fetch_page(target, query, wait).await?;
        if !page.has_updates() {
            tokio::time::sleep_until(started + wait.min(MIN_WAIT)).await;
        }
        Ok(page)
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Reserved<Entry>> {
        let request =
            NodeRequest::new(NodeRoute::Entry { id, n }).if_not_found(UpstreamError::NoSuchEntry);
        let (answer, reservation) = self
            .upstream
            .fetch_record(request, MAX_ENTRY_OR_IMAGE_BYTES)
            .await?;
        let value = validate::entry(&answer.body, id, n)?;
        Ok(Reserved { value, reservation })
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Reserved<Image>> {
        let request = NodeRequest::new(NodeRoute::Image { id, n, index })
            .if_not_found(UpstreamError::NoSuchImage);
        let (answer, reservation) = self
            .upstream
            .fetch_record(request, MAX_ENTRY_OR_IMAGE_BYTES)
            .await?;
        let media_type = answer
            .content_type
            .and_then(|declared| Image::served_type(declared.to_str().ok()?))
            .ok_or(UpstreamError::Malformed {
                expected: "an image",
            })?;
        let value = Image {
            media_type,
            bytes: answer.body.into(),
        };
        Ok(Reserved { value, reservation })
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        let request = NodeRequest::new(NodeRoute::Records { id })
            .query(vec![("tail", tail.to_string())])
            .if_not_found(UpstreamError::NoSuchTranscript);
        Ok(StreamedBody {
            first: Default::default(),
            rest: Some(self.upstream.stream(request, REQUEST_TIMEOUT).await?),
        })
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        let subscription = self.subscriptions.get_or_start(&self.upstream);
        subscription.wait_for_first_attempt().await?;
        Ok(subscription.follow())
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        if !query.is_known_to_first_release() && self.is_first_release().await? {
            return Err(UpstreamError::NodeTooOld.into());
        }
        let request = NodeRequest::new(NodeRoute::Search).query(query.to_query());
        let max_bytes = max_list_bytes(query.limit);
        let answer = self.upstream.fetch(request, max_bytes).await?;
        let hits = validate::parse(&answer.body, "a list of hits")?;
        validate::hits(hits, query, self.workspace_id())
    }

    async fn outline(&self, id: &str) -> Result<Outline> {
        if self.is_first_release().await? {
            return first_release::outline(self, id).await;
        }
        let request = NodeRequest::new(NodeRoute::Outline { id })
            .if_not_found(UpstreamError::NoSuchTranscript);
        let answer = self.upstream.fetch(request, MAX_REPORT_BYTES).await?;
        validate::outline(validate::parse(&answer.body, "an outline")?)
    }

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory> {
        if self.is_first_release().await? {
            return Err(UpstreamError::NodeTooOld.into());
        }
        let request = NodeRequest::new(NodeRoute::Edits).query(query.to_query());
        let answer = self.upstream.fetch(request, MAX_REPORT_BYTES).await?;
        validate::edits(
            validate::parse(&answer.body, "a list of edits")?,
            query,
            self.workspace_id(),
        )
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let is_new_query = query.by_session || !query.filters.is_known_to_first_release();
        if is_new_query && self.is_first_release().await? {
            return first_release::usage(self, query).await;
        }
        let request = NodeRequest::new(NodeRoute::Usage).query(query.to_query());
        let answer = self.upstream.fetch(request, MAX_REPORT_BYTES).await?;
        let report = validate::parse(&answer.body, "a report")?;
        Ok(validate::usage(report, self.workspace_id()))
    }

    async fn memories(&self) -> Result<Memories> {
        let request = NodeRequest::new(NodeRoute::Memories);
        let answer = self.upstream.fetch(request, MAX_PAGE_BYTES).await?;
        validate::parse(&answer.body, "a list of memories")
    }
}
