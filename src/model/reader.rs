//! The one reading interface. Routes and tools are written against it, and a reader shows only
//! what its caller may see.

use std::{io, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};
use tokio::{sync::watch, time::Instant};
use utoipa::ToSchema;

use super::{
    Anchor, Entry, Hits, ListQuery, Listing, Page, PageQuery, SearchQuery, Summary, UsageQuery,
    UsageReport,
};
use crate::support::{
    error::Result,
    json::{UnknownFields, keep_unknown_fields},
    time::Time,
};

/// What a page is read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    Transcript(String),
    /// The same, asked of the feed's route, which is all that some workspaces have.
    Session(String),
    /// The top-level transcript with the latest activity.
    Latest,
    /// A workspace's feed.
    Feed,
}

#[derive(Clone, Debug)]
pub(crate) enum Change {
    Summary(Box<Summary>),
    Gone(Gone),
    /// This workspace's changes have stopped coming.
    Unreachable(String),
    /// This workspace came back or was removed, or some of its changes were missed: list it again.
    Refresh(String),
}

impl Change {
    /// The least time between two changes to one transcript.
    pub const PAUSE: Duration = Duration::from_millis(100);
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Gone {
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workspace: Option<String>,
}

/// A body that may be too large to hold.
pub(crate) struct StreamedBody {
    pub first: Bytes,
    pub rest: Option<BoxStream<'static, io::Result<Bytes>>>,
}

pub(crate) struct Image {
    pub media_type: &'static str,
    pub bytes: Bytes,
}

impl Image {
    /// None of these can hold a script.
    pub fn served_type(declared: &str) -> Option<&'static str> {
        ["image/png", "image/jpeg", "image/gif", "image/webp"]
            .into_iter()
            .find(|served| *served == declared)
    }
}

/// A note that the harness keeps for itself.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(remote = "Self")]
pub(crate) struct Memory {
    /// The project's folder, `/`, and the note's file name.
    pub id: String,
    pub scope: String,
    pub content: String,
    pub updated: Time,
    /// The note's whole size in bytes, where it was shortened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut: Option<u64>,
    /// What a newer node sent that this version does not know.
    #[serde(flatten, skip_deserializing)]
    #[schema(ignore)]
    pub unknown_fields: UnknownFields,
}
keep_unknown_fields!(Memory);

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub(crate) struct Memories {
    pub entries: Vec<Memory>,
    /// Notes were left out to keep within the size limit.
    #[serde(default, skip_serializing_if = "super::is_default")]
    pub more: bool,
}

#[async_trait]
pub(crate) trait Reader: Send + Sync {
    async fn list(&self, query: &ListQuery) -> Result<Listing>;

    async fn summary(&self, id: &str) -> Result<Summary>;

    /// Holds a `Since` for up to the window's `wait`. Polls, waits and streams all come through here.
    async fn page(&self, target: &Target, page_query: &PageQuery) -> Result<Page>;

    /// One entry, uncut.
    async fn entry(&self, id: &str, n: u64) -> Result<Entry>;

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Image>;

    /// The last `tail` records, or all of them for 0.
    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody>;

    /// What changes from now on.
    async fn changes(&self) -> Result<BoxStream<'static, Change>>;

    async fn memories(&self) -> Result<Memories>;

    async fn search(&self, query: &SearchQuery) -> Result<Hits>;

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport>;
}

/// Reads a page, and again at each wake-up until it has news or the wait is over.
pub(crate) async fn wait_for_updates<F: Future<Output = Result<Page>>>(
    page_query: &PageQuery,
    wake: Option<watch::Receiver<()>>,
    read: impl Fn(PageQuery) -> F,
) -> Result<Page> {
    let mut page = read(page_query.clone()).await?;
    let Some(mut wake) = wake else {
        return Ok(page);
    };
    let (deadline, start) = (Instant::now() + page_query.wait, page.start);
    while !page.has_updates() && Instant::now() < deadline {
        let _ = tokio::time::timeout_at(deadline, wake.changed()).await;
        page = read(PageQuery {
            anchor: Anchor::Since(page.cursor),
            epoch: Some(page.epoch),
            ..page_query.clone()
        })
        .await?;
        page.start = page.start.min(start);
    }
    Ok(page)
}

/// Finds the transcript that `session=latest` stands for. If there is none yet and the query waits,
/// it waits for the first.
///
/// Returns the transcript's id, and the query with whatever is left of its wait.
pub(crate) async fn wait_for_latest<T, F: Future<Output = Result<Option<String>>>>(
    query: &PageQuery,
    mut wake: watch::Receiver<T>,
    find_latest: impl Fn() -> F,
) -> Result<Option<(String, PageQuery)>> {
    let deadline = Instant::now() + query.wait;
    loop {
        if let Some(id) = find_latest().await? {
            let wait = deadline.saturating_duration_since(Instant::now());
            return Ok(Some((
                id,
                PageQuery {
                    wait,
                    ..query.clone()
                },
            )));
        }
        let woken = query.waits()
            && matches!(
                tokio::time::timeout_at(deadline, wake.changed()).await,
                Ok(Ok(()))
            );
        if !woken {
            return Ok(None);
        }
    }
}
