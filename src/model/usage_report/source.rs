//! Where a usage report gets its responses from.

use std::sync::Arc;

use async_trait::async_trait;

use super::{ResponseUsage, UsageQuery};
use crate::{
    model::SessionGroup,
    support::{error::Result, time::Time},
};

/// A transcript whose usage is counted.
pub(crate) struct UsageSource {
    pub id: Arc<str>,
    /// The id of its top-level session.
    pub top: Arc<str>,
    pub group: Arc<SessionGroup>,
    pub started: Option<Time>,
    pub updated: Option<Time>,
    /// This is needed only if the query is by session.
    pub title: Option<String>,
    /// This differs whenever the transcript's responses do.
    pub version: u64,
}

/// A place where transcripts' usage is recorded: their files, or an archive.
#[async_trait]
pub(crate) trait UsageStore: Sync {
    /// Returns the transcripts that the query covers.
    async fn usage_sources(&self, query: &UsageQuery) -> Result<Vec<UsageSource>>;

    /// Returns the responses of each transcript, or `None` for one that the caller has lost sight of.
    async fn responses(&self, ids: &[&str]) -> Result<Vec<Option<Vec<ResponseUsage>>>>;
}
