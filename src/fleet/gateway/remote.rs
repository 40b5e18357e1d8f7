//! The reading interface over a workspace's node.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::stream::BoxStream;
use tokio::time::Instant;

use super::{
    link::Links,
    untrusted,
    upstream::{Ask, INTERNAL, PATIENCE, Upstream, failed},
};
use crate::{
    ingest::harness,
    model::{
        Change, Entry, Hits, Image, ListQuery, Listing, Memories, PAGE_LIMIT, Page, PageQuery,
        Reader, SearchQuery, StreamedBody, Summary, Target, UsageQuery, UsageReport,
    },
    support::error::Result,
};

/// The most that is held of one entry or image.
const WHOLE_LIMIT: usize = 32 << 20;
const BYTES_PER_SUMMARY: usize = 8 << 10;
/// A wait lasts at least this long, even if the node does not hold it.
const SHORTEST_WAIT: Duration = Duration::from_secs(1);
const NO_TRANSCRIPT: Option<&str> =
    Some("This workspace has no such transcript; check the id against its list.");

pub(super) struct RemoteReader {
    pub upstream: Upstream,
    pub links: Arc<Links>,
}

impl RemoteReader {
    async fn internal(
        &self,
        path: &str,
        query: Vec<(&'static str, String)>,
        missing: Option<&'static str>,
        limit: usize,
    ) -> Result<Vec<u8>> {
        Ok(self
            .upstream
            .fetch(
                Ask {
                    path: &format!("{INTERNAL}{path}"),
                    query,
                    missing,
                },
                Duration::ZERO,
                limit,
            )
            .await?
            .0)
    }
}

#[async_trait]
impl Reader for RemoteReader {
    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        let body = self
            .internal(
                "/transcripts",
                query.to_query(),
                None,
                PAGE_LIMIT + query.limit * BYTES_PER_SUMMARY,
            )
            .await?;
        let sent: Listing = untrusted::parse(&body, "a list")?;
        let checked = sent
            .transcripts
            .into_iter()
            .take(query.limit)
            .map(|summary| untrusted::summary(summary, &self.upstream.workspace.id));
        let mut transcripts = checked.collect::<Result<Vec<_>>>()?;
        // Or a node could keep a client paging for ever.
        transcripts.retain(|summary| {
            query
                .after
                .as_ref()
                .is_none_or(|after| summary.cursor() > *after)
        });
        transcripts.sort_by_cached_key(Summary::cursor);
        let next = sent
            .next
            .and(transcripts.last())
            .map(|last| last.cursor().to_string());
        Ok(Listing {
            transcripts,
            next,
            indexing: sent.indexing,
            unreachable: None,
        })
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        let body = self
            .internal(
                &format!("/transcripts/{id}"),
                Vec::new(),
                NO_TRANSCRIPT,
                PAGE_LIMIT,
            )
            .await?;
        untrusted::summary(
            Summary {
                id: id.into(),
                ..untrusted::parse(&body, "a summary")?
            },
            &self.upstream.workspace.id,
        )
    }

    async fn page(&self, target: &Target, page_query: &PageQuery) -> Result<Page> {
        let unreadable = self
            .upstream
            .workspace
            .runtime
            .as_deref()
            .filter(|runtime| harness::for_runtime(runtime).is_none());
        if let Some(runtime) = unreadable
            && self
                .upstream
                .access
                .endpoint(&self.upstream.workspace)
                .await?
                .is_none()
        {
            return Ok(Page::empty(runtime, false));
        }
        let (mut query, began) = (page_query.to_query(), Instant::now());
        let named = match target {
            Target::Transcript(id) => Some(("transcript", id.clone())),
            Target::Session(id) => Some(("session", id.clone())),
            Target::Latest => Some(("session", "latest".into())),
            Target::Feed => None,
        };
        let missing = named.as_ref().and(NO_TRANSCRIPT);
        query.extend(named);
        let (path, limit) = match page_query.streaming || matches!(target, Target::Transcript(_)) {
            // It adds the positions.
            true => (format!("{INTERNAL}/page"), PAGE_LIMIT * 3 / 2),
            false => ("/transcript".into(), PAGE_LIMIT),
        };
        let wait = if page_query.waits() {
            page_query.wait
        } else {
            Duration::ZERO
        };
        let page = untrusted::page(
            &self
                .upstream
                .fetch(
                    Ask {
                        path: &path,
                        query,
                        missing,
                    },
                    wait,
                    limit,
                )
                .await?
                .0,
            page_query,
        )?;
        if !page.has_updates() {
            tokio::time::sleep_until(began + wait.min(SHORTEST_WAIT)).await;
        }
        Ok(page)
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Entry> {
        let missing = Some("This workspace has no such transcript, or that has no such entry.");
        untrusted::entry(
            &self
                .internal(
                    &format!("/transcripts/{id}/lines/{n}"),
                    Vec::new(),
                    missing,
                    WHOLE_LIMIT,
                )
                .await?,
            id,
            n,
        )
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Image> {
        let path = format!("{INTERNAL}/transcripts/{id}/lines/{n}/images/{index}");
        let ask = Ask {
            path: &path,
            query: Vec::new(),
            missing: Some("This workspace has no such PNG, JPEG, GIF or WebP image."),
        };
        let (bytes, declared) = self
            .upstream
            .fetch(ask, Duration::ZERO, WHOLE_LIMIT)
            .await?;
        let media_type = declared.and_then(|declared| Image::served_type(declared.to_str().ok()?));
        Ok(Image {
            media_type: media_type
                .ok_or_else(|| failed("answered with something that is not an image"))?,
            bytes: bytes.into(),
        })
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        let ask = Ask {
            path: &format!("{INTERNAL}/transcripts/{id}/records"),
            query: vec![("tail", tail.to_string())],
            missing: NO_TRANSCRIPT,
        };
        Ok(StreamedBody {
            first: Default::default(),
            rest: Some(self.upstream.stream(ask, PATIENCE).await?),
        })
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        let link = self.links.to(&self.upstream);
        link.first_attempt().await?;
        Ok(link.follow())
    }

    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        let body = self
            .internal(
                "/search",
                query.to_query(),
                None,
                PAGE_LIMIT + query.limit * BYTES_PER_SUMMARY,
            )
            .await?;
        untrusted::hits(
            untrusted::parse(&body, "a list of hits")?,
            query,
            &self.upstream.workspace.id,
        )
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let mut report: UsageReport = untrusted::parse(
            &self
                .internal("/usage", query.to_query(), None, PAGE_LIMIT * 4)
                .await?,
            "a report",
        )?;
        report
            .rows
            .iter_mut()
            .for_each(|row| row.workspace = Some(self.upstream.workspace.id.to_string()));
        Ok(UsageReport {
            unreachable: None,
            ..report
        })
    }

    async fn memories(&self) -> Result<Memories> {
        untrusted::parse(
            &self
                .internal("/memories", Vec::new(), None, PAGE_LIMIT)
                .await?,
            "a list of memories",
        )
    }
}
