//! Makes searches, usage reports and reviews take turns by org, since each can keep a core and a
//! database connection busy for seconds.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use crate::{
    model::{
        Change, EditHistory, EditsQuery, Entry, Hits, Image, ListQuery, Listing, Memories, Outline,
        Overview, Page, PageQuery, Reader, SearchQuery, StreamedBody, Summary, Target, UsageQuery,
        UsageReport,
    },
    support::{
        error::{Code, Result},
        fair_limit::{FairLimit, FairPermit},
        memory_budget::Reserved,
    },
};

/// Both are fewer than the connections that orgs share, so other reads are always served.
const MAX_RUNNING: usize = 3;
const MAX_RUNNING_PER_ORG: usize = 2;
const MAX_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Turns(Arc<FairLimit>);

impl Turns {
    pub fn new() -> Self {
        Self(FairLimit::new(MAX_RUNNING, MAX_RUNNING_PER_ORG).into())
    }

    /// Returns a reader whose costly reads wait for a turn of this org.
    pub fn apply_to(&self, reader: impl Reader + 'static, org: &str) -> Arc<dyn Reader> {
        Arc::new(TurnTakingReader {
            reader,
            turns: self.clone(),
            org: org.into(),
        })
    }
}

struct TurnTakingReader<R> {
    reader: R,
    turns: Turns,
    org: String,
}

impl<R> TurnTakingReader<R> {
    async fn wait_for_turn(&self) -> Result<FairPermit> {
        let turn = tokio::time::timeout(MAX_WAIT, self.turns.0.acquire(&self.org, 1));
        turn.await.map_err(|_| {
            Code::Unavailable.with("Too many searches and reports are running; try again.")
        })
    }
}

#[async_trait]
impl<R: Reader> Reader for TurnTakingReader<R> {
    async fn search(&self, query: &SearchQuery) -> Result<Hits> {
        let _turn = self.wait_for_turn().await?;
        self.reader.search(query).await
    }

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport> {
        let _turn = self.wait_for_turn().await?;
        self.reader.usage(query).await
    }

    async fn outline(&self, id: &str) -> Result<Outline> {
        let _turn = self.wait_for_turn().await?;
        self.reader.outline(id).await
    }

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory> {
        let _turn = self.wait_for_turn().await?;
        self.reader.edits(query).await
    }

    async fn overview(&self, query: &ListQuery) -> Result<Overview> {
        self.reader.overview(query).await
    }

    async fn list(&self, query: &ListQuery) -> Result<Listing> {
        self.reader.list(query).await
    }

    async fn summary(&self, id: &str) -> Result<Summary> {
        self.reader.summary(id).await
    }

    async fn page(&self, target: &Target, query: &PageQuery) -> Result<Page> {
        self.reader.page(target, query).await
    }

    async fn entry(&self, id: &str, n: u64) -> Result<Reserved<Entry>> {
        self.reader.entry(id, n).await
    }

    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Reserved<Image>> {
        self.reader.image(id, n, index).await
    }

    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody> {
        self.reader.records(id, tail).await
    }

    async fn changes(&self) -> Result<BoxStream<'static, Change>> {
        self.reader.changes().await
    }

    async fn memories(&self) -> Result<Memories> {
        self.reader.memories().await
    }
}
