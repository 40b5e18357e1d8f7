//! The interface through which all transcripts are read.
//!
//! Routes and MCP tools use only this trait, so they work in the same way on local files, a remote
//! node, the archive and a whole fleet.

use async_trait::async_trait;
use futures_util::stream::BoxStream;

use super::{
    Change, EditHistory, EditsQuery, Entry, Hits, Image, ListQuery, Listing, Memories, Outline,
    Overview, Page, PageQuery, SearchQuery, StreamedBody, Summary, UsageQuery, UsageReport,
};
use crate::support::{error::Result, memory_budget::Reserved};

/// What a page is read from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Target {
    /// The transcript with this id.
    Transcript(String),
    /// The transcript with this id, requested through the feed's route. Some remote workspaces have
    /// no other route.
    Session(String),
    /// The top-level transcript with the latest activity.
    Latest,
    /// A workspace's feed.
    Feed,
}

/// Reads transcripts on behalf of one caller, and returns only what that caller may see.
#[async_trait]
pub(crate) trait Reader: Send + Sync {
    async fn list(&self, query: &ListQuery) -> Result<Listing>;

    /// Counts every transcript that the list would have, whatever its `limit`.
    async fn overview(&self, query: &ListQuery) -> Result<Overview>;

    async fn summary(&self, id: &str) -> Result<Summary>;

    /// Returns a page of entries. If the query waits and there is no new entry, it waits for up to
    /// the query's `wait`. Polls, long polls and streams all use this method.
    async fn page(&self, target: &Target, page_query: &PageQuery) -> Result<Page>;

    /// Returns entry `n` without shortening it.
    async fn entry(&self, id: &str, n: u64) -> Result<Reserved<Entry>>;

    /// Returns one of the images of entry `n`. Both numbers count from 0.
    async fn image(&self, id: &str, n: u64, index: u64) -> Result<Reserved<Image>>;

    /// Returns the last `tail` of the harness's own records, or all of them if `tail` is 0.
    async fn records(&self, id: &str, tail: u64) -> Result<StreamedBody>;

    /// Returns a stream of the changes to the list of transcripts from now on.
    async fn changes(&self) -> Result<BoxStream<'static, Change>>;

    async fn memories(&self) -> Result<Memories>;

    async fn search(&self, query: &SearchQuery) -> Result<Hits>;

    async fn outline(&self, id: &str) -> Result<Outline>;

    async fn edits(&self, query: &EditsQuery) -> Result<EditHistory>;

    async fn usage(&self, query: &UsageQuery) -> Result<UsageReport>;
}
